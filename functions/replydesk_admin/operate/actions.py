"""Lists action calls: what was proposed, who approved it, when it ran and how it ended."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain
from typing import NamedTuple, get_args

from replydesk.actions.proposals import current_proposal
from replydesk.actions.wording import summary_of
from replydesk.domain.actions import CallStatus, CallSummary, call_key
from replydesk.domain.backports import batched
from replydesk.domain.context import EmailContext
from replydesk.domain.directory import Listing
from replydesk.domain.ledger import LedgerLine
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.readmodel import ledger
from replydesk.runtime.services import Services
from replydesk_admin.operate import views
from replydesk_admin.operate.mail_search import thread_listings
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

    Where the ledger and the directory are enough to tell a call's status, filtering does not read the call's run. Runs
    are read for the rows that are shown, and for calls that could have more than one status.
    """
    lines = _proposal_lines(services, since, until)
    threads = thread_listings(services) if status in _NOT_RUN else {}
    stored: dict[str, dict[str, views.ActionRecord]] = {}

    def fetch(email_ids: Iterable[str]) -> None:
        unread = [email_id for email_id in email_ids if email_id not in stored]
        stored.update({email_id: {} for email_id in unread} | _read_actions(unread, services))

    def keys(line: LedgerLine, wanted: CallStatus | None) -> list[str]:
        """Return the keys of one email's calls that have the wanted status, reading its run only if necessary."""
        possible = [
            _possible_statuses(call_summary, line, threads.get(str(line.thread_id))) for call_summary in line.actions
        ]
        likely = {at: each for at, each in enumerate(possible) if wanted is None or wanted in each}
        if not likely or (line.proposal and all(wanted is None or len(each) == 1 for each in likely.values())):
            return [call_key(str(line.proposal), at) for at in likely]
        fetch([line.email_id])
        return [key for key, action in stored[line.email_id].items() if wanted in (None, action.status)]

    def calls() -> Iterator[_CallLocation]:
        with_unknown_outcome = [
            line for line in lines if any(call_summary.status == "unknown" for call_summary in line.actions)
        ]
        first: Iterable[tuple[LedgerLine, CallStatus | None]] = ((line, "unknown") for line in with_unknown_outcome)
        seen = set()
        for line, wanted in chain(first if status in (None, "unknown") else (), ((line, status) for line in lines)):
            for key in keys(line, wanted):
                if key not in seen:
                    seen.add(key)
                    yield _CallLocation(key, line.email_id)

    def read(found: Iterable[_CallLocation]) -> Iterator[views.ActionRecord]:
        for batch in batched(found, _BATCH):
            fetch(call.email_id for call in batch)
            actions = (stored[call.email_id].get(call.key) for call in batch)
            yield from (action for action in actions if action and status in (None, action.status))

    return LazyRows(lambda _: calls(), read)


def _proposal_lines(services: Services, since: datetime | None, until: datetime | None) -> list[LedgerLine]:
    """Return one ledger line for each proposal, newest first.

    A proposal that the customer confirmed belongs to two emails. The later email's line is used, since it has the
    outcome.
    """
    lines = [line for line in ledger.lines(services, since, details=True) if line.actions]
    latest = {line.proposal or line.email_id: line for line in reversed(lines)}
    within = (line.proposal or line.email_id for line in lines if line.received_at <= (until or line.received_at))
    return [latest[name] for name in dict.fromkeys(within)]


def _possible_statuses(call_summary: CallSummary, line: LedgerLine, thread: Listing | None) -> tuple[CallStatus, ...]:
    """Return the statuses that a call could have now, going only by the ledger and the directory.

    A call that the ledger shows as proposed may have ended since. But if nobody has approved it, it cannot have run.
    """
    if call_summary.status != "proposed":
        return (call_summary.status,)
    if not (line.proposal and line.reason in (Reason.CONFIRMING, Reason.ACTION_REVIEW)):
        return get_args(CallStatus)
    if thread is None:
        return _NOT_RUN
    if line.reason is Reason.ACTION_REVIEW:
        return ("proposed",) if thread.last_email == line.email_id else ("void",)
    if thread.last_email == line.email_id:
        return ("void",) if thread.stale else ("proposed",)
    # The customer has written again. If that email is still being processed, it may yet confirm the call.
    return _NOT_RUN if thread.status == "open" and thread.last_email not in thread.drafts else ("void",)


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
        )
        for at, call in enumerate(proposal.calls)
    ]
