"""Decides how a draft ends. A reply is sent only if it passes the checks in code and then the judge.

The model gets one chance to repair a rejected reply. A method that returns `DraftResult | str` returns either the
draft's final result, or feedback to send to the model for another turn.
"""

import re
from collections.abc import Callable

from pydantic import ValidationError

from replydesk.agent.drafting.checks.draft import MAX_PROBLEMS, check_draft
from replydesk.agent.drafting.job import DraftJob
from replydesk.agent.drafting.judge import judge
from replydesk.agent.drafting.overlap import borrows_wording
from replydesk.agent.drafting.proposing import Proposer
from replydesk.agent.drafting.schemas import HandOver, SubmitReply, wrong_arguments
from replydesk.agent.drafting.sources import Sources
from replydesk.domain.context import Draft, DraftResult
from replydesk.domain.outcomes import Reason
from replydesk.domain.text import without_surrogates
from replydesk.llm.chat import Chat
from replydesk.llm.messages import ToolCall
from replydesk.tools.results import describe_validation_error

MAX_NOTE = 1000

# A short first line that does not end as a sentence does, in any language.
_GREETING = re.compile(r"[^\n]{0,60}[^\s.?。？؟][ \t]*(?:\n+|\Z)")


class Gate:
    def __init__(
        self, job: DraftJob, chat: Chat, sources: Sources, proposer: Proposer, find_leaks: Callable[[str], list[str]]
    ) -> None:
        """`find_leaks` returns the problems of a reply that copies our instructions."""
        self._find_leaks = find_leaks
        self._job, self._chat, self._sources, self._proposer = job, chat, sources, proposer
        self._draft: Draft | None = None
        self._problem_count = MAX_PROBLEMS
        self._has_retried = False
        self._assumed = ""
        self.rejection = ""
        """Why a submitted reply was rejected. Empty until one is."""
        self.judges_remark = ""
        """What the judge said was wrong. It may hold the very words that the repair needs."""

    def submit(self, call: ToolCall, *, plain_text: bool) -> DraftResult | str:
        """Handle a call to `submit_reply`. `plain_text` means that the model wrote the reply without calling a tool."""
        try:
            arguments = SubmitReply.model_validate(call.arguments and {"citations": [], **call.arguments})
        except ValidationError as error:
            return self.retry_once(
                "The model's reply could not be read.", wrong_arguments(describe_validation_error(error))
            )
        if self._proposer.calls and arguments.kind != "question":
            self._assumed, reply = arguments.assumed[:MAX_NOTE], _with_assumption(arguments)
            if not self._proposer.customer_confirms or (self.can_propose_without_reply and not reply):
                return self.propose()
            arguments = arguments.model_copy(update={"reply": reply, "kind": "proposal", "left_open": ""})
        elif self._job.context.for_staff:
            return self._draft_for_staff(arguments, Reason.NEEDS_PERSON, "")
        draft, problems = self._check_in_code(arguments, plain_text=plain_text)
        problems = [*self._kind_problems(arguments), *problems]
        # A failed repair can be far worse than the first attempt, so keep the draft with fewer problems for staff.
        better = bool(draft.text) and len(problems) <= self._problem_count
        if better:
            self._draft, self._problem_count = draft, len(problems)
        if not problems:
            proposed = str(self._proposer) if draft.kind == "proposal" else ""
            verdict = judge(self._chat, draft, self._job, self._sources, proposed)
            if verdict is None:
                return self.give_up(Reason.MODEL_ERROR, "The judge gave no verdict that could be read.")
            problems, self.judges_remark = verdict.objections, verdict.problem
        if not problems:
            note = draft.left_open and f"The draft tells the customer that a person has this part: {draft.left_open}"
            if draft.kind == "proposal":
                return self.propose().model_copy(update={"draft": draft})
            return DraftResult(draft=draft, note=note)
        return self._reject(draft, problems, better=better, plain_text=plain_text)

    def hand_over(self, call: ToolCall) -> DraftResult:
        """Handle a call to `hand_over`."""
        try:
            arguments = HandOver.model_validate(call.arguments)
        except ValidationError:
            arguments = HandOver(reason=str((call.arguments or {}).get("reason") or "no reason given."))
        # A hand-over for missing facts does not cancel a proposal. The reply after the actions hands that part over.
        if not arguments.needs_person and self.can_propose_without_reply:
            return self.propose()
        reason = Reason.NEEDS_PERSON if arguments.needs_person else Reason.NO_ANSWER
        reason, note = Reason.UNGROUNDED if self.rejection else reason, f"The model handed over: {arguments.reason}"
        if arguments.draft.strip() and not self._draft:
            return self._draft_for_staff(SubmitReply(reply=arguments.draft, citations=[], kind="answer"), reason, note)
        return self.give_up(reason, note)

    def propose(self) -> DraftResult:
        """End with the proposed calls and no reply from the model. Our own code describes the calls to the approver."""
        return DraftResult(calls=self._proposer.calls, assumed=self._assumed)

    def retry_once(self, note: str, advice: str) -> DraftResult | str:
        """Handle output that cannot be used at all: return `advice` the first time, and give up with `note` after."""
        again, self._has_retried = self._has_retried, True
        return self.give_up(Reason.MODEL_ERROR, note) if again else advice

    def give_up(self, reason: Reason, note: str) -> DraftResult:
        """Hand the email to staff, with the best draft so far and a note of what went wrong."""
        if self._proposer.calls:
            note += f" It had proposed, and nothing ran: {self._proposer}"
        note = " ".join(without_surrogates(f"{self.rejection} {note}").split())[:MAX_NOTE]
        return DraftResult(draft=self._draft, reason=reason, note=note)

    @property
    def can_propose_without_reply(self) -> bool:
        """Whether there is a proposal that can go ahead with no reply from the model.

        A bare request to confirm may be the last email that the customer gets, so it is not enough if they asked more
        questions than there are calls.
        """
        calls, asked = self._proposer.calls, sum(len(turn.questions) for turn in self._job.context.unanswered)
        return bool(calls) and not (self._proposer.customer_confirms and asked > len(calls))

    def _check_in_code(self, arguments: SubmitReply, *, plain_text: bool) -> tuple[Draft, list[str]]:
        job, follows = self._job, ""
        if arguments.kind == "proposal" and _GREETING.fullmatch(arguments.reply):
            # A greeting alone would fail as an empty reply, so it is checked with the line that code puts after it.
            follows = "\n\n" + job.settings.phrases(job.context.triage.language).proposal
        citations = self._with_action_descriptions(arguments)
        submitted = arguments.model_copy(update={"reply": arguments.reply + follows, "citations": citations})
        draft, problems = check_draft(
            submitted, self._sources, job.context, job.settings, infer_citations=plain_text, earlier=job.earlier
        )
        changes = {"text": draft.text.removesuffix(follows), "kind": arguments.kind, "left_open": arguments.left_open}
        draft = draft.model_copy(update=changes)
        return draft, [*self._find_leaks(draft.text), *problems][:MAX_PROBLEMS]

    def _with_action_descriptions(self, arguments: SubmitReply) -> list[str]:
        """Return the citations, with the description of each action that the reply cites, explains or proposes."""
        citations, descriptions = list(arguments.citations), self._job.action_descriptions
        proposed = () if _GREETING.fullmatch(arguments.reply) else [call.name for call in self._proposer.calls]
        for name in (action.name for action in self._job.offered):
            if name in citations or name in proposed or borrows_wording(arguments.reply, descriptions[name].text):
                citations = [*(each for each in citations if each != name), self._sources.admit(descriptions[name])]
        return citations

    def _kind_problems(self, arguments: SubmitReply) -> list[str]:
        """Return the reasons why a reply of this kind may not be sent now, however well it is written."""
        match arguments.kind:
            case "question" if why := self._job.why_not_ask:
                return [f"It may not ask back, since {why}."]
            case "partial" if not arguments.left_open:
                return ["A partial answer must say in left_open what it leaves for a person."]
            case "proposal" if not self._proposer.calls:
                return ["No action has been proposed."]
        return []

    def _reject(self, draft: Draft, problems: list[str], *, better: bool, plain_text: bool) -> DraftResult | str:
        """Ask the model for a repair, or end the draft if this was the repair."""
        was_repair = bool(self.rejection)
        if better or not was_repair:
            self.rejection = " ".join(problems)
        if not was_repair:
            how = "write only the corrected reply" if plain_text else "call submit_reply with a corrected reply"
            return f"Not sent. {self.rejection}\nYou have one more try: {how}, or call hand_over."
        if draft.kind == "proposal" and self.can_propose_without_reply:
            return self.propose()
        return self.give_up(Reason.UNGROUNDED, "A second try failed its checks too.")

    def _draft_for_staff(self, arguments: SubmitReply, reason: Reason, note: str) -> DraftResult:
        """Hand over with a draft for staff to start from. They will read it, so it is neither judged nor repaired."""
        draft, problems = self._check_in_code(arguments, plain_text=True)
        self._draft = draft if draft.text else None
        return self.give_up(reason, " ".join([note, "The draft has not been judged: read it first.", *problems]))


def _with_assumption(arguments: SubmitReply) -> str:
    """The reply, with what the model assumed as the first thing after the greeting."""
    reply = arguments.reply.strip()
    if not arguments.assumed:
        return reply
    reply = reply.replace(arguments.assumed, "", 1)
    greeting = found[0] if (found := _GREETING.match(reply)) else ""
    assumed = arguments.assumed.removeprefix(greeting.strip()).strip()  # The model may greet in both.
    return "\n\n".join(filter(None, [greeting.strip(), assumed, reply.removeprefix(greeting).strip()]))
