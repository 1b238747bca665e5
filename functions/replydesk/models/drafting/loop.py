"""Drafting with a chat model: a bounded tool loop whose only way to a customer is through the gate."""

from pathlib import Path

from llama_index.core.llms import ChatMessage

from replydesk.company.code import SlowToLoad
from replydesk.domain.deadline import Deadline, OutOfTime
from replydesk.domain.dossier import Drafted
from replydesk.domain.errors import PermanentFault, UserError
from replydesk.domain.outcomes import Reason
from replydesk.models.calls import Call
from replydesk.models.chat import Answer, Chat, form_tool
from replydesk.models.drafting import prompt
from replydesk.models.drafting.company_tools import CompanyTool, load_tools
from replydesk.models.drafting.forms import HandOver, SubmitReply
from replydesk.models.drafting.gate import Gate
from replydesk.models.drafting.job import Job
from replydesk.models.drafting.proposing import Proposer
from replydesk.models.drafting.shelf import Shelf
from replydesk.models.drafting.sources import Sources
from replydesk.models.drafting.toolbox import OverBudget, Toolbox

# A model that both replies and hands over has its doubts, so the hand-over wins.
_ENDINGS = ("hand_over", "submit_reply")


def write(job: Job, shelf: Shelf, tools_file: Path | None) -> Drafted:
    """A checked reply, a proposal, or the reason why a person gets the email. A model that fails raises a fault."""
    bounds = job.bounds(has_tools=bool(tools_file and tools_file.exists()))
    deadline = Deadline(bounds.seconds)
    try:
        company = load_tools(tools_file, bounds.seconds)
    except SlowToLoad:
        return Drafted(reason=Reason.OUT_OF_BUDGET, note="Loading tools.py took all the time that a draft has.")
    except UserError as error:
        raise PermanentFault(str(error)) from error
    return _Loop(job, shelf, company, deadline).run()


class _Loop:
    """Each handler returns the loop's result, or the words that send the model round again."""

    def __init__(self, job: Job, shelf: Shelf, company: tuple[CompanyTool, ...], deadline: Deadline) -> None:
        sources = Sources()
        self._bounds = job.bounds(has_tools=bool(company))
        self._chat = Chat(job.settings.model, deadline, job.dossier.enclosures)
        self._toolbox = Toolbox(job, shelf, company, sources, self._bounds, deadline)
        self._proposer = Proposer(job, self._toolbox)
        self._gate = Gate(job, self._chat, sources, self._proposer)
        self._tools = [form_tool("submit_reply", SubmitReply), form_tool("hand_over", HandOver)]
        self._tools += [form_tool(name, form) for name, form in (self._toolbox.forms | self._proposer.forms).items()]
        self._messages = [
            ChatMessage(role="system", content=prompt.instructions(job, self._bounds)),
            ChatMessage(role="user", content=prompt.task(job, sources.open(job.dossier))),
        ]

    def run(self) -> Drafted:
        return self._converse().model_copy(update={"look_ups": self._toolbox.look_ups})

    def _converse(self) -> Drafted:
        try:
            for _ in range(self._bounds.turns):
                if result := self._turn(self._chat.ask(self._messages, self._tools)):
                    return result
        except OutOfTime:
            return self._gate.give_up(Reason.OUT_OF_BUDGET, f"No checked reply within {self._bounds.seconds:g} s.")
        except OverBudget as spent:
            return self._gate.give_up(Reason.OUT_OF_BUDGET, str(spent))
        if self._gate.rejection:
            return self._gate.give_up(Reason.UNGROUNDED, "No turn was left for a repair.")
        return self._gate.give_up(Reason.OUT_OF_BUDGET, f"No reply within {self._bounds.turns} turns.")

    def _turn(self, answer: Answer) -> Drafted | None:
        if answer.finished and self._proposer.is_complete(answer):
            return self._gate.propose() if self._gate.may_stand_alone else self._discard("was empty")
        if not answer.finished or not (answer.calls or answer.text):
            return self._discard("was empty" if answer.finished else "was cut off or filtered")
        self._messages.append(answer.message)
        calls = answer.calls or (Call("submit_reply", {"reply": answer.text, "citations": []}),)
        outcomes = self._work(calls, plain_text=not answer.calls)
        if isinstance(outcomes, Drafted):
            return outcomes
        for call, outcome in zip(calls, outcomes, strict=True):
            role, reference = ("tool", {"tool_call_id": call.id}) if call.id else ("user", {})
            self._messages.append(ChatMessage(role=role, content=outcome, additional_kwargs=reference))
        return None

    def _work(self, calls: tuple[Call, ...], *, plain_text: bool) -> Drafted | list[str]:
        """Actions may come in the same turn as the ending. A look-up may not, since nobody would read its result."""
        ending = next((call for name in _ENDINGS for call in calls if call.name == name), None)
        refusals = self._proposer.refusals
        outcomes = [
            self._proposer.run(call)
            if call.name in self._proposer.forms
            else self._toolbox.run(call)
            if ending is None
            else "Not run: look nothing up together with submit_reply."
            for call in calls
        ]
        if ending is None:
            return outcomes
        outcome: Drafted | str
        if ending.name == "hand_over":
            outcome = self._gate.hand_over(ending)
        elif self._proposer.refusals > refusals:
            outcome = "Not sent: an action of this turn was not proposed. Mend that, and submit again."
        else:
            outcome = self._gate.submit(ending, plain_text=plain_text)
        if isinstance(outcome, Drafted):
            return outcome
        return [outcome if call is ending else said for call, said in zip(calls, outcomes, strict=True)]

    def _discard(self, fault: str) -> Drafted | None:
        """A broken turn stays out of the history, since a server may refuse to take it back."""
        advice = f"Your output {fault}. Give a short, whole answer."
        outcome = self._gate.stumble(f"The model's output {fault}.", advice)
        if isinstance(outcome, Drafted):
            return outcome
        # Not a message of its own: many chat templates refuse two user turns in a row.
        self._messages[-1].content = f"{self._messages[-1].content}\n\n{outcome}"
        return None
