"""How a proposal stands. Its dossier holds the endings that were stored; the thread says what else may have run."""

from collections.abc import Iterable
from typing import TypeVar

from replydesk.domain.actions import ActionCall, Proposal
from replydesk.domain.dossier import TOOL, Dossier, Passage
from replydesk.domain.events import ContextRetrieved, EmailRouted, Read
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.runtime.desk import Desk

E = TypeVar("E", bound=Read)

_RULES_SHOWN = 3
_ENDINGS = {
    "proposed": "waiting",
    "done": "done",
    "refused": "refused, so nothing changed",
    "unknown": "MAY OR MAY NOT HAVE HAPPENED",
    "void": "not run",
}


def record(event: E, dossier: Dossier, proposal: Proposal, desk: Desk) -> E:
    return desk.dossiers.put(event, dossier.model_copy(update={"proposal": proposal})).knowing(actions=proposal.marks)


def standing(run: Run, dossier: Dossier, thread: Thread, desk: Desk) -> Proposal | None:
    """An email's proposal as it is now. `thread` must have been read before `run`, or be closed to its claims."""
    if (proposal := dossier.proposal) is None:
        return None
    if run.reason is Reason.CONFIRMING:
        return _after_asking(proposal, thread, desk)
    is_over = run.ended or thread.is_overtaken(run.email_id) or run.email_id in thread.handed
    return proposal.closed(thread.acted) if is_over else proposal


def account(proposals: Iterable[Proposal | None]) -> str:
    """For staff: each call exactly as proposed, who approved it, and how it ended."""
    distinct = {proposal.hash: proposal for proposal in proposals if proposal}
    return "\n".join(_line(call, proposal) for proposal in distinct.values() for call in proposal.calls)


def grounds(dossier: Dossier) -> tuple[Passage, ...]:
    """What a reviewer is shown: a draft's sources, or for an action every look-up and the nearest of the rules."""
    if dossier.draft:
        return dossier.draft.citations
    looked_up = (Passage(document=TOOL + it.name, headings=(it.call,), text=it.text) for it in dossier.look_ups)
    return (*looked_up, *dossier.passages[:_RULES_SHOWN])


def _after_asking(proposal: Proposal, thread: Thread, desk: Desk) -> Proposal:
    """Only the very next email can say yes, and then the proposal goes on in that email's run."""
    following = thread.emails[thread.emails.index(proposal.email_id) + 1 :]
    if not following:
        return proposal.closed() if thread.is_stale(proposal.email_id) else proposal
    if (answer := desk.runs.get(following[0])) is None:
        return proposal.closed(thread.acted)
    if isinstance(answer.event, EmailRouted | ContextRetrieved) and not answer.actions:
        return proposal
    later = standing(answer, desk.dossiers.of(answer), thread, desk) if answer.actions else None
    return later if later and later.hash == proposal.hash else proposal.closed()


def _line(call: ActionCall, proposal: Proposal) -> str:
    facts = [_ENDINGS[call.status]]
    if proposal.approved_by:
        facts.append(f"approved by {proposal.approved_by}")
    if call.ran_at:
        facts.append(f"called {call.ran_at:%Y-%m-%d %H:%M:%S} UTC")
    said = "".join(f"\n    {line}" for line in call.result.splitlines())
    return f"{call}\n  {'; '.join(facts)}{said}"
