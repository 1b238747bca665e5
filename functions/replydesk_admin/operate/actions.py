"""Lists action calls: what was proposed, who approved it, when it ran and how it ended."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, get_args

from sqlalchemy import Row

from replydesk.actions.proposals import current_proposal
from replydesk.actions.wording import summary_of
from replydesk.domain.actions import CallStatus, call_key
from replydesk.domain.backports import batched
from replydesk.domain.context import EmailContext
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.thread import Thread
from replydesk.readmodel import lists
from replydesk.runtime.services import Services
from replydesk_admin.operate import views
from replydesk_admin.operate.paging import LazyRows

_BATCH = 100
_NOT_RUN: tuple[CallStatus, ...] = ("proposed", "void")


class _CallLocation(NamedTuple):
    key: str
    email_id: str


def list_actions(
    services: Services, status: CallStatus | None = None, since: datetime | None = None, until: datetime | None = None
) -> LazyRows[views.ActionRecord]:
    """List the calls in a period: first those whose outcome is unknown, and then the rest, newest first.

    Where the read model is enough to tell a call's status, filtering does not read the call's run. Runs are read for
    the rows that are shown, and for calls that could have more than one status.
    """
    stored: dict[str, dict[str, views.ActionRecord]] = {}

    def fetch(email_ids: Iterable[str]) -> None:
        unread = [email_id for email_id in email_ids if email_id not in stored]
        stored.update({email_id: {} for email_id in unread} | _read_actions(unread, services))

    def located(calls: Sequence[Row[Any]], wanted: CallStatus | None) -> list[_CallLocation]:
        """Return one proposal's calls that have the wanted status, reading its run only if necessary."""
        email_id, proposal = calls[0].email_id, calls[0].proposal
        possible = {call.position: _possible_statuses(call) for call in calls}
        likely = {at: each for at, each in possible.items() if wanted is None or wanted in each}
        if not likely or (proposal and all(wanted is None or len(each) == 1 for each in likely.values())):
            return [_CallLocation(call_key(str(proposal), at), email_id) for at in likely]
        fetch([email_id])
        return [_CallLocation(key, email_id) for key, it in stored[email_id].items() if wanted in (None, it.status)]

    def calls() -> Iterator[_CallLocation]:
        unknown = lists.proposals(services, ["unknown"], since, until) if status in (None, "unknown") else ()
        first = dict.fromkeys(call for each in unknown for call in located(each, "unknown"))
        yield from first
        # A call that is stored as proposed may have ended in any way since.
        for each in lists.proposals(services, status and {status, "proposed"}, since, until):
            yield from (call for call in located(each, status) if call not in first)

    def read(found: Iterable[_CallLocation]) -> Iterator[views.ActionRecord]:
        for batch in batched(found, _BATCH):
            fetch(call.email_id for call in batch)
            actions = (stored[call.email_id].get(call.key) for call in batch)
            yield from (action for action in actions if action and status in (None, action.status))

    return LazyRows(lambda _: calls(), read)


def _possible_statuses(call: Row[Any]) -> tuple[CallStatus, ...]:
    """Return the statuses that a call could have now, going only by the read model.

    A call that is stored as proposed may have ended since. But if nobody has approved it, it cannot have run.
    """
    if call.status != "proposed":
        return (call.status,)
    if not (call.proposal and call.reason in (Reason.CONFIRMING, Reason.ACTION_REVIEW)):
        return get_args(CallStatus)
    if call.thread_status is None:
        return _NOT_RUN
    if call.reason == Reason.ACTION_REVIEW:
        return ("proposed",) if call.last_email == call.email_id else ("void",)
    if call.last_email == call.email_id:
        return ("void",) if call.is_stale else ("proposed",)
    # The customer has written again. If that email is still being processed, it may yet confirm the call.
    return _NOT_RUN if call.thread_status == "open" and call.last_email_status != RunStatus.REVIEW else ("void",)


def _read_actions(email_ids: Iterable[str], services: Services) -> dict[str, dict[str, views.ActionRecord]]:
    """Read the calls of these emails, by email id and then by the call's key."""
    runs = list(services.runs.get_many(email_ids))
    threads = {thread.thread_id: thread for thread in services.threads.get_many(str(run.thread_id) for run in runs)}
    found = [actions_in(run, services.contexts.of(run), threads.get(str(run.thread_id)), services) for run in runs]
    return {run.email_id: {each.key: each for each in its} for run, its in zip(runs, found, strict=True)}


def actions_by_email(services: Services, email_ids: Iterable[str]) -> dict[str, list[views.ActionRecord]]:
    """Return the calls of each of these emails that has any. Other ids are ignored."""
    proposing = [run.email_id for run in services.runs.get_many(email_ids) if run.actions]
    return {email_id: [*calls.values()] for email_id, calls in _read_actions(proposing, services).items()}


def actions_of(run: Run, context: EmailContext, services: Services) -> list[views.ActionRecord]:
    """Return the calls that were proposed for an email, each with its current status."""
    return actions_in(run, context, services.threads.of(run), services) if context.proposal else []


def actions_in(run: Run, context: EmailContext, thread: Thread | None, services: Services) -> list[views.ActionRecord]:
    """Like `actions_of`, for a caller that has already read the email's thread."""
    proposal = thread and current_proposal(run, context, thread, services)
    if not (thread and proposal):
        return []
    # Once the calls are approved, what a reviewer rejects is the reply about them.
    rejected_by = None if proposal.approved_by else run.rejected_by
    return [
        views.ActionRecord(
            key=proposal.key(at),
            email_id=proposal.email_id,
            thread_id=thread.thread_id,
            customer=thread.customer,
            name=call.name,
            arguments=call.arguments,
            call=str(call),
            summary=summary_of(call, context.look_ups),
            status=call.status,
            result=call.result or None,
            approval=proposal.approval,
            why_staff=list(proposal.why_staff),
            approved_by=proposal.approved_by,
            approved_at=proposal.approved_at,
            ran_at=call.ran_at,
            rejected_by=rejected_by,
            rejected_why=context.rejected_why or None if rejected_by else None,
        )
        for at, call in enumerate(proposal.calls)
    ]
