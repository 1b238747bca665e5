"""Stores a proposal, works out its present status, and describes it for staff."""

from collections.abc import Iterable
from textwrap import indent
from typing import TypeVar

from replydesk.actions.look_up_fields import fields_text, look_up_title
from replydesk.actions.wording import summary_of
from replydesk.domain.actions import ActionCall, Proposal
from replydesk.domain.context import TOOL_PREFIX, EmailContext, LookUp, Passage
from replydesk.domain.events import ContextRetrieved, EmailRouted, ParsedEvent
from replydesk.domain.outcomes import Reason
from replydesk.domain.quantities import format_utc
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.runtime.services import Services

E = TypeVar("E", bound=ParsedEvent)

_PASSAGES_SHOWN = 3
_STATUS_LABELS = {
    "proposed": "waiting",
    "done": "done",
    "refused": "refused, so nothing changed",
    "unknown": "MAY OR MAY NOT HAVE HAPPENED",
    "void": "not run",
}


def store_proposal(event: E, context: EmailContext, proposal: Proposal, services: Services) -> E:
    """Store the context with this proposal, and return the event with its `actions` updated to match."""
    return services.contexts.put(event, context.model_copy(update={"proposal": proposal})).with_fields(
        actions=proposal.call_summaries
    )


def current_proposal(run: Run, context: EmailContext, thread: Thread, services: Services) -> Proposal | None:
    """An email's proposal, with the status that each call has now.

    The context holds the results that were stored, and the thread says which other calls were claimed and so may have
    run. Read `thread` before `run`, or a call that ends in between would look as if its result were unknown.
    """
    if (proposal := context.proposal) is None:
        return None
    if run.reason is Reason.CONFIRMING:
        return _after_asking(proposal, thread, services)
    is_over = run.ended or thread.is_overtaken(run.email_id) or run.email_id in thread.handed_over
    return proposal.closed(thread.claimed_calls) if is_over else proposal


def describe_for_staff(proposals: Iterable[Proposal | None]) -> str:
    """List each call in words and exactly as it was proposed, with who approved it and how it ended."""
    distinct = {proposal.hash: proposal for proposal in proposals if proposal}
    return "\n".join(_line(call, proposal) for proposal in distinct.values() for call in proposal.calls)


def describe_look_ups(look_ups: Iterable[LookUp]) -> str:
    """List what was looked up, as labelled fields."""
    return "\n\n".join(
        f"{look_up_title(each)}{f', on {each.on}' if each.on else ''}\n{indent(fields_text(each.text), '  ')}"
        for each in look_ups
    )


def sources_for_reviewer(context: EmailContext) -> tuple[Passage, ...]:
    """What a reviewer is shown: a draft's citations, or for an action every look-up and the top passages."""
    if context.draft:
        return context.draft.citations
    looked_up = (Passage(document=TOOL_PREFIX + it.name, headings=(it.call,), text=it.text) for it in context.look_ups)
    return (*looked_up, *context.passages[:_PASSAGES_SHOWN])


def _after_asking(proposal: Proposal, thread: Thread, services: Services) -> Proposal:
    """The status of a proposal that the customer was asked to confirm.

    Only the very next email can say yes. If it does, the calls are made in that email's run, so we look there.
    """
    following = thread.emails[thread.emails.index(proposal.email_id) + 1 :]
    if not following:
        return proposal.closed() if thread.is_stale(proposal.email_id) else proposal
    if (answer := services.runs.get(following[0])) is None:
        return proposal.closed(thread.claimed_calls)
    if isinstance(answer.event, EmailRouted | ContextRetrieved) and not answer.actions:
        return proposal
    later = current_proposal(answer, services.contexts.of(answer), thread, services) if answer.actions else None
    return later if later and later.hash == proposal.hash else proposal.closed()


def _line(call: ActionCall, proposal: Proposal) -> str:
    facts = [_STATUS_LABELS[call.status]]
    if proposal.approved_by:
        facts.append(f"approved by {proposal.approved_by}")
    if call.ran_at:
        facts.append(f"called {format_utc(call.ran_at, seconds=True)}")
    said = "".join(f"\n    {line}" for line in call.result.splitlines())
    words = summary_of(call).replace("\n", "\n  - ")
    return f"{words}\n  Exact call: {call}\n  {'; '.join(facts)}{said}"
