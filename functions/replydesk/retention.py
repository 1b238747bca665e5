"""Deletes mail that is older than `retention_days`. A thread goes whole or stays whole.

One conditional write deletes the thread's item, and fails if the customer has written since. From then on its
emails belong to no thread, so whichever sweep meets them deletes them, even if a new thread has taken the same id.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import chain, islice, takewhile
from typing import TypeVar

from replydesk import erasure, telemetry
from replydesk.desk import Desk
from replydesk.run import Run, Shelf
from replydesk.thread import Thread

BUDGET = timedelta(seconds=40)
"""A third of the function's time. What is left over waits for the next sweep."""

T = TypeVar("T")

_FINISHED = (Shelf.DONE, Shelf.ASIDE)
_BATCH = 25
# A longer time would reach back past what a date can hold.
_MOST_DAYS = 100_000


def expire(desk: Desk) -> None:
    started = desk.now()

    def in_time(items: Iterable[T]) -> Iterator[T]:
        return takewhile(lambda _: desk.now() - started < BUDGET, items)

    deleted = _finish(in_time(desk.runs.being_erased()), desk)
    if days := desk.live_settings().retention_days:
        cutoff = started - timedelta(days=min(days, _MOST_DAYS))
        for thread in in_time(desk.threads.recent(until=cutoff)):
            deleted += _delete(in_time(_end_thread(thread, cutoff, desk)), desk)
        old = chain.from_iterable(desk.runs.on_shelf(shelf, until=cutoff) for shelf in _FINISHED)
        deleted += _delete(_threadless(in_time(old), cutoff, desk), desk)
    if deleted:
        telemetry.logger().info("Expired", extra={"emails": deleted})


def _end_thread(thread: Thread, cutoff: datetime, desk: Desk) -> list[Run]:
    """Delete the thread's item if all of it is due, and return the runs that are left without a thread."""
    runs = {run.email_id: run for run in _members(thread, desk)}
    # Thank-yous, duplicates and staff commands belong to a thread without joining it, as does mail just past intake.
    for customer_key in {key for run in runs.values() if (key := run.event.customer_key)}:
        theirs = desk.runs.of_customer(customer_key)
        runs |= {run.email_id: run for run in theirs if run.event.thread_id == thread.thread_id}
    if all(_is_due(run, cutoff) for run in runs.values()) and desk.threads.delete(thread.thread_id, idle_since=cutoff):
        return list(runs.values())
    return []


def _threadless(runs: Iterable[Run], cutoff: datetime, desk: Desk) -> Iterator[Run]:
    began: dict[str | None, datetime | None] = {None: None}
    for run in runs:
        if (thread_id := run.event.thread_id) not in began:
            began[thread_id] = _beginning(desk.threads.get(thread_id), desk)
        # A run from before a thread's first email was left by an earlier thread of that id.
        beginning = began[thread_id]
        if _is_due(run, cutoff) and (beginning is None or run.event.received_at < beginning):
            yield run


def _beginning(thread: Thread | None, desk: Desk) -> datetime | None:
    return min((run.event.received_at for run in _members(thread, desk)), default=None) if thread else None


def _members(thread: Thread, desk: Desk) -> Iterator[Run]:
    return desk.runs.get_many([*thread.emails, *thread.staff_emails])


def _is_due(run: Run, cutoff: datetime) -> bool:
    return run.shelf in _FINISHED and run.moved_at <= cutoff


def _delete(runs: Iterable[Run], desk: Desk) -> int:
    # An operator may have sent one through again just now, and then it stays.
    return _finish(filter(None, (desk.runs.begin_erasing(run, unless_moved=True) for run in runs)), desk)


def _finish(tombstones: Iterator[Run], desk: Desk) -> int:
    finished = 0
    while batch := list(islice(tombstones, _BATCH)):
        erasure.finish(batch, desk)
        finished += len(batch)
    return finished
