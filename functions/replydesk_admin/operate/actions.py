"""The record of actions: what was proposed, who approved, when it ran and how it ended."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, pairwise
from typing import NamedTuple, get_args

from replydesk.conversation import ledger
from replydesk.conversation.proposals import standing
from replydesk.domain.actions import Mark, Status, call_key
from replydesk.domain.batches import batched
from replydesk.domain.directory import Listing
from replydesk.domain.dossier import Dossier
from replydesk.domain.ledger import Line
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.runtime.desk import Desk
from replydesk_admin.operate import views
from replydesk_admin.operate.finding import thread_listings
from replydesk_admin.operate.paging import Found

_BATCH = 100
_NOT_RUN: tuple[Status, ...] = ("proposed", "void")


class _Call(NamedTuple):
    key: str
    email_id: str


def list_actions(
    desk: Desk, status: Status | None = None, since: datetime | None = None, until: datetime | None = None
) -> Found[views.Action]:
    """Those with an unknown ending first, and then the newest. The lists say which, wherever they can be sure."""
    lines = _proposals(desk, since, until)
    threads = thread_listings(desk) if status in _NOT_RUN else {}
    stored: dict[str, dict[str, views.Action]] = {}

    def fetch(email_ids: Iterable[str]) -> None:
        unread = [email_id for email_id in email_ids if email_id not in stored]
        stored.update({email_id: {} for email_id in unread} | _read(unread, desk))

    def keys(line: Line, wanted: Status | None) -> list[str]:
        possible = [_possible(mark, line, threads.get(str(line.thread_id))) for mark in line.actions]
        likely = {at: each for at, each in enumerate(possible) if wanted is None or wanted in each}
        if not likely or (line.proposal and all(wanted is None or len(each) == 1 for each in likely.values())):
            return [call_key(str(line.proposal), at) for at in likely]
        fetch([line.email_id])
        return [key for key, action in stored[line.email_id].items() if wanted in (None, action.status)]

    def calls() -> Iterator[_Call]:
        in_doubt = [line for line in lines if any(mark.status == "unknown" for mark in line.actions)]
        first: Iterable[tuple[Line, Status | None]] = ((line, "unknown") for line in in_doubt)
        seen = set()
        for line, wanted in chain(first if status in (None, "unknown") else (), ((line, status) for line in lines)):
            for key in keys(line, wanted):
                if key not in seen:
                    seen.add(key)
                    yield _Call(key, line.email_id)

    def read(found: Iterable[_Call]) -> Iterator[views.Action]:
        for batch in batched(found, _BATCH):
            fetch(call.email_id for call in batch)
            actions = (stored[call.email_id].get(call.key) for call in batch)
            yield from (action for action in actions if action and status in (None, action.status))

    return Found(lambda _: calls(), read)


def _proposals(desk: Desk, since: datetime | None, until: datetime | None) -> list[Line]:
    """Newest first. One that a customer confirmed belongs to two emails, and the later has its ending."""
    lines = [line for line in ledger.lines(desk, since, details=True) if line.actions]
    latest = {line.proposal or line.email_id: line for line in reversed(lines)}
    within = (line.proposal or line.email_id for line in lines if line.received_at <= (until or line.received_at))
    return [latest[name] for name in dict.fromkeys(within)]


def _possible(mark: Mark, line: Line, thread: Listing | None) -> tuple[Status, ...]:
    """A call that is marked as proposed may have ended since. If nobody has said yes, it has not run."""
    if mark.status != "proposed":
        return (mark.status,)
    if not (line.proposal and line.reason in (Reason.CONFIRMING, Reason.ACTION_REVIEW)):
        return get_args(Status)
    if thread is None:
        return _NOT_RUN
    if line.reason is Reason.ACTION_REVIEW:
        return ("proposed",) if thread.last_email == line.email_id else ("void",)
    if thread.last_email == line.email_id:
        return ("void",) if thread.stale else ("proposed",)
    # An answer that is still on its way may be a yes.
    return _NOT_RUN if thread.status == "open" and thread.last_email not in thread.drafts else ("void",)


def _read(email_ids: Iterable[str], desk: Desk) -> dict[str, dict[str, views.Action]]:
    runs = list(desk.runs.get_many(email_ids))
    threads = {thread.thread_id: thread for thread in desk.threads.get_many(str(run.thread_id) for run in runs)}
    asked = {run.email_id for run in runs if run.reason is Reason.CONFIRMING}
    answers = (answer for each in threads.values() for first, answer in pairwise(each.emails) if first in asked)
    with desk.table.reading_ahead(*map(desk.runs.key, answers)):
        found = [actions_in(run, desk.dossiers.of(run), threads.get(str(run.thread_id)), desk) for run in runs]
    return {run.email_id: {each.key: each for each in its} for run, its in zip(runs, found, strict=True)}


def actions_of(run: Run, dossier: Dossier, desk: Desk) -> list[views.Action]:
    return actions_in(run, dossier, desk.threads.of(run), desk) if dossier.proposal else []


def actions_in(run: Run, dossier: Dossier, thread: Thread | None, desk: Desk) -> list[views.Action]:
    proposal = thread and standing(run, dossier, thread, desk)
    if not (thread and proposal):
        return []
    return [
        views.Action(
            key=proposal.key(at),
            email_id=proposal.email_id,
            thread_id=thread.thread_id,
            customer=thread.customer,
            name=call.name,
            arguments=call.arguments,
            call=str(call),
            status=call.status,
            result=call.result or None,
            approval=proposal.approval,
            approved_by=proposal.approved_by,
            approved_at=proposal.approved_at,
            ran_at=call.ran_at,
        )
        for at, call in enumerate(proposal.calls)
    ]
