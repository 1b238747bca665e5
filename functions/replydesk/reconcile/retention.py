"""Deletes mail that is older than `retention_days`. A thread goes whole or stays whole.

One conditional write deletes the thread's item, and fails if the customer has written since. From then on its
emails belong to no thread, so whichever sweep meets them deletes them, even if a new thread has taken the same id.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, islice, takewhile

from replydesk.domain.batches import batched
from replydesk.domain.chores import ExpiryDue
from replydesk.domain.ledger import FINISHED
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.reconcile import troubles
from replydesk.runtime import erasure, telemetry
from replydesk.runtime.desk import Desk

BUDGET = timedelta(seconds=40)
"""A third of the function's time. What is left over is queued in shares, which run side by side."""

_KEPT = datetime.min.replace(tzinfo=UTC)
"""The beginning of a thread that cannot be read, so that none of its runs is taken for an earlier thread's."""
_BATCH = 25
_SHARE = 10
# Enough for 1.4 million a day. A larger backlog would hold up SES's events, which use the same queue.
_MOST_SHARED = 15_000
# A longer time would reach back past what a date can hold.
_MOST_DAYS = 100_000


def expire(desk: Desk) -> None:
    started = desk.now()

    def has_time(_: object = None) -> bool:
        return desk.now() - started < BUDGET

    _finish(takewhile(has_time, desk.runs.being_erased()), desk)
    if cutoff := cutoff_now(desk):
        for thread in takewhile(has_time, desk.threads.recent(until=cutoff)):
            with troubles.contained(thread.emails[-1] if thread.emails else None):
                _delete(takewhile(has_time, _end_thread(thread, cutoff, desk)), desk)
        shelves = (desk.runs.on_shelf(shelf, until=cutoff, unreadable=troubles.note) for shelf in FINISHED)
        old = chain.from_iterable(shelves)
        _delete(_threadless(takewhile(has_time, old), cutoff, desk), desk)
        if not has_time():
            _share_out(cutoff, desk)


def expire_share(share: ExpiryDue, desk: Desk) -> None:
    """The setting is read again, since it may have been raised while the share waited."""
    if cutoff := cutoff_now(desk):
        for thread in desk.threads.get_many(share.thread_ids):
            _delete(_end_thread(thread, cutoff, desk), desk)
        _delete(_threadless(desk.runs.get_many(share.email_ids), cutoff, desk), desk)


def cutoff_now(desk: Desk) -> datetime | None:
    days = desk.live_settings().retention_days
    return desk.now() - timedelta(days=min(days, _MOST_DAYS)) if days else None


def _share_out(cutoff: datetime, desk: Desk) -> None:
    for thread_ids in _shares(desk.threads.ids(until=cutoff)):
        desk.queues.send(ExpiryDue(thread_ids=thread_ids))
    for shelf in FINISHED:
        for email_ids in _shares(desk.runs.ids_on_shelf(shelf, until=cutoff)):
            desk.queues.send(ExpiryDue(email_ids=email_ids))


def _shares(ids: Iterable[str]) -> Iterator[tuple[str, ...]]:
    return batched(islice(ids, _MOST_SHARED), _SHARE)


def _end_thread(thread: Thread, cutoff: datetime, desk: Desk) -> list[Run]:
    """Delete the thread's item if all of it is due, and return the runs that are left without a thread."""
    runs = {run.email_id: run for run in _members(thread, desk)}
    # Thank-yous, duplicates and staff commands belong to a thread without joining it, as does mail just past intake.
    for customer_key in {key for run in runs.values() if (key := run.customer_key)}:
        theirs = desk.runs.of_customer(customer_key)
        runs |= {run.email_id: run for run in theirs if run.thread_id == thread.thread_id}
    if all(_is_due(run, cutoff) for run in runs.values()) and desk.threads.delete(thread.thread_id, idle_since=cutoff):
        return list(runs.values())
    return []


def _threadless(runs: Iterable[Run], cutoff: datetime, desk: Desk) -> Iterator[Run]:
    began: dict[str | None, datetime | None] = {None: None}
    for run in runs:
        if (thread_id := run.thread_id) not in began:
            began[thread_id] = _KEPT
            with troubles.contained(run.email_id):
                began[thread_id] = _beginning(desk.threads.of(run), desk)
        # A run from before a thread's first email was left by an earlier thread of that id.
        beginning = began[thread_id]
        if _is_due(run, cutoff) and (beginning is None or run.event.received_at < beginning):
            yield run


def _beginning(thread: Thread | None, desk: Desk) -> datetime | None:
    return min((run.event.received_at for run in _members(thread, desk)), default=None) if thread else None


def _members(thread: Thread, desk: Desk) -> Iterator[Run]:
    return desk.runs.get_many([*thread.emails, *thread.staff_emails])


def _is_due(run: Run, cutoff: datetime) -> bool:
    return run.shelf in FINISHED and run.moved_at <= cutoff


def _delete(runs: Iterable[Run], desk: Desk) -> None:
    # An operator may have sent one through again just now, and then it stays.
    _finish(filter(None, (desk.runs.begin_erasing(run, unless_moved=True) for run in runs)), desk)


def _finish(tombstones: Iterator[Run], desk: Desk) -> None:
    for batch in batched(tombstones, _BATCH):
        erasure.finish(batch, desk)
        telemetry.logger().info("Expired", extra={"emails": len(batch)})
