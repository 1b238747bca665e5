"""Drafting with a chat model: a bounded tool loop whose only way to a customer is through the checks and the judge."""

from pathlib import Path

from llama_index.core.llms import ChatMessage
from pydantic import ValidationError

from replydesk.company.answers import what_is_wrong
from replydesk.company.code import SlowToLoad
from replydesk.domain.deadline import Deadline, OutOfTime
from replydesk.domain.documents import Library
from replydesk.domain.dossier import Dossier, Draft, Drafted
from replydesk.domain.errors import PermanentFault, UserError
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.models.calls import Call
from replydesk.models.chat import Answer, Chat, form_tool
from replydesk.models.drafting import prompt
from replydesk.models.drafting.checks import MAX_PROBLEMS, check
from replydesk.models.drafting.company_tools import load_tools
from replydesk.models.drafting.forms import HandOver, SubmitReply
from replydesk.models.drafting.judge import judge
from replydesk.models.drafting.shelf import Shelf
from replydesk.models.drafting.sources import Sources
from replydesk.models.drafting.toolbox import OverBudget, Toolbox, wrong_arguments

MAX_NOTE = 1000


def write(dossier: Dossier, settings: Settings, library: Library, department: str, tools_file: Path | None) -> Drafted:
    """A checked reply, or the reason why a person gets the email. A model that fails raises a fault."""
    limits = settings.drafting
    deadline = Deadline(limits.deadline)
    try:
        company = load_tools(tools_file, limits.deadline)
    except SlowToLoad:
        return Drafted(reason=Reason.OUT_OF_BUDGET, note="Loading tools.py took all the time that a draft has.")
    except UserError as error:
        raise PermanentFault(str(error)) from error
    sources = Sources()
    customer = None if dossier.email.doubt else dossier.email.customer
    toolbox = Toolbox(Shelf(library, settings, department), company, customer, sources, limits.calls_per_tool)
    return _Loop(dossier, settings, sources, toolbox, deadline).run()


class _Loop:
    """Each handler returns the loop's result, or the words that send the model round again."""

    def __init__(self, dossier: Dossier, settings: Settings, sources: Sources, toolbox: Toolbox, deadline: Deadline):
        self._dossier, self._settings, self._sources = dossier, settings, sources
        self._toolbox, self._deadline = toolbox, deadline
        self._chat = Chat(settings.model, deadline)
        self._tools = [form_tool("submit_reply", SubmitReply), form_tool("hand_over", HandOver)]
        self._tools += [form_tool(name, form) for name, form in toolbox.forms.items()]
        self._messages = [
            ChatMessage(role="system", content=prompt.instructions(settings)),
            ChatMessage(role="user", content=prompt.task(dossier, sources.show(dossier.passages))),
        ]
        self._draft: Draft | None = None
        self._flaws = MAX_PROBLEMS
        self._rejection = ""
        self._stumbled = False

    def run(self) -> Drafted:
        limits = self._settings.drafting
        try:
            for _ in range(limits.max_turns):
                if result := self._turn(self._chat.ask(self._messages, self._tools)):
                    return result
        except OutOfTime:
            return self._end(Reason.OUT_OF_BUDGET, f"No checked reply within {limits.deadline:g} s.")
        except OverBudget as tool:
            return self._end(Reason.OUT_OF_BUDGET, f"The model called {tool} more than {limits.calls_per_tool} times.")
        if self._rejection:
            return self._end(Reason.UNGROUNDED, "No turn was left for a repair.")
        return self._end(Reason.OUT_OF_BUDGET, f"No reply within {limits.max_turns} turns.")

    def _turn(self, answer: Answer) -> Drafted | None:
        if not answer.finished or not (answer.calls or answer.text):
            return self._discard("was empty" if answer.finished else "was cut off or filtered")
        self._messages.append(answer.message)
        calls = answer.calls or (Call("submit_reply", {"reply": answer.text, "citations": []}),)
        # A model that both replies and hands over has its doubts, so the hand-over wins.
        ending = next((call for name in ("hand_over", "submit_reply") for call in calls if call.name == name), None)
        outcome: Drafted | str
        for call in calls:
            if ending is None:
                outcome = self._toolbox.run(call, self._deadline)
            elif call is ending:
                outcome = self._hand_over(call) if call.name == "hand_over" else self._submit(call, not answer.calls)
            else:
                outcome = "Not run: make no other call together with submit_reply."
            if isinstance(outcome, Drafted):
                return outcome
            role, reference = ("tool", {"tool_call_id": call.id}) if call.id else ("user", {})
            self._messages.append(ChatMessage(role=role, content=outcome, additional_kwargs=reference))
        return None

    def _hand_over(self, call: Call) -> Drafted:
        try:
            form = HandOver.model_validate(call.arguments)
        except ValidationError:
            form = HandOver(reason=str((call.arguments or {}).get("reason") or "no reason given."), needs_person=False)
        reason = Reason.NEEDS_PERSON if form.needs_person else Reason.NO_ANSWER
        return self._end(Reason.UNGROUNDED if self._rejection else reason, f"The model handed over: {form.reason}")

    def _submit(self, call: Call, plain_text: bool) -> Drafted | str:
        try:
            form = SubmitReply.model_validate(call.arguments and {"citations": [], **call.arguments})
        except ValidationError as error:
            return self._stumble("The model's reply could not be read.", wrong_arguments(what_is_wrong(error)))
        draft, problems = check(form, self._sources, self._dossier, self._settings, infer_citations=plain_text)
        # A failed repair can be far worse than the first try. Staff get whichever code found less wrong with.
        better = bool(draft.text) and len(problems) <= self._flaws
        if better:
            self._draft, self._flaws = draft, len(problems)
        if not problems:
            verdict = judge(self._chat, draft, self._dossier, self._sources)
            if verdict is None:
                return self._end(Reason.MODEL_ERROR, "The judge gave no verdict that could be read.")
            problems = verdict.objections
        if not problems:
            return Drafted(draft=draft)
        was_repair = bool(self._rejection)
        if better or not was_repair:
            self._rejection = " ".join(problems)
        if was_repair:
            return self._end(Reason.UNGROUNDED, "The repair failed too.")
        how = "write only the mended reply" if plain_text else "call submit_reply with a mended reply"
        return f"Not sent. {self._rejection}\nYou have one more try: {how}, or call hand_over."

    def _stumble(self, note: str, advice: str) -> Drafted | str:
        """Output that cannot be used at all is forgiven once."""
        again, self._stumbled = self._stumbled, True
        return self._end(Reason.MODEL_ERROR, note) if again else advice

    def _discard(self, fault: str) -> Drafted | None:
        """A broken turn stays out of the history, since a server may refuse to take it back."""
        outcome = self._stumble(f"The model's output {fault}.", f"Your output {fault}. Give a short, whole answer.")
        if isinstance(outcome, Drafted):
            return outcome
        # Not a message of its own: many chat templates refuse two user turns in a row.
        self._messages[-1].content = f"{self._messages[-1].content}\n\n{outcome}"
        return None

    def _end(self, reason: Reason, note: str) -> Drafted:
        note = " ".join(f"{self._rejection} {note}".encode(errors="replace").decode().split())[:MAX_NOTE]
        return Drafted(draft=self._draft, reason=reason, note=note)
