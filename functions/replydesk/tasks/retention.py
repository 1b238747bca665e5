"""Deletes mail that is older than `retention_days`. A thread is deleted whole, or not at all.

One conditional write deletes the thread's item, and fails if the customer has written since. After that its emails
belong to no thread, so any sweep that meets them deletes them, even if a new thread has taken the same id.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, islice, takewhile

from replydesk.domain.backports import batched
from replydesk.domain.run import FINISHED, Run
from replydesk.domain.tasks import ExpiryDue
from replydesk.domain.thread import Thread
from replydesk.domain.unanswered import UNANSWERED
from replydesk.runtime import erasure, telemetry
from replydesk.runtime.services import Services
from replydesk.store.question_vectors import QuestionVectors
from replydesk.tasks import sweep_errors

BUDGET = timedelta(seconds=40)
"""How long one sweep spends deleting: a third of the function's time. The rest is queued as `ExpiryDue` tasks."""

_UNKNOWN_START = datetime.min.replace(tzinfo=UTC)
"""Stands for the start of a thread that cannot be read. No email is older, so all of that thread's emails are kept."""
_BATCH = 25
_IDS_PER_TASK = 10
# The most threads that one sweep queues, which is 1.4 million a day. More would delay SES's events on the same queue.
_MAX_QUEUED = 15_000
# A longer retention would reach back past the earliest date that Python can hold.
_MAX_DAYS = 100_000


def delete_expired_mail(services: Services) -> None:
    """Finish any interrupted erasures, and then delete old threads and old mail that has no thread."""
    started = services.now()

    def has_time(_: object = None) -> bool:
        return services.now() - started < BUDGET

    _finish(takewhile(has_time, services.runs.being_erased()), services)
    if cutoff := retention_cutoff(services):
        for thread in takewhile(has_time, services.threads.recent(until=cutoff)):
            with sweep_errors.logging_errors(thread.emails[-1] if thread.emails else None):
                _delete(takewhile(has_time, _end_thread(thread, cutoff, services)), services)
        by_status = (
            services.runs.with_status(status, until=cutoff, unreadable=sweep_errors.report_sweep_error)
            for status in FINISHED
        )
        old = chain.from_iterable(by_status)
        _delete(_threadless(takewhile(has_time, old), cutoff, services), services)
        if not has_time():
            _queue_the_rest(cutoff, services)


def delete_expired_batch(task: ExpiryDue, services: Services) -> None:
    """Delete one queued batch. The setting is read again, since it may have been raised while the task waited."""
    if cutoff := retention_cutoff(services):
        for thread in services.threads.get_many(task.thread_ids):
            _delete(_end_thread(thread, cutoff, services), services)
        _delete(_threadless(services.runs.get_many(task.email_ids), cutoff, services), services)


def retention_cutoff(services: Services) -> datetime | None:
    """The time before which mail is due for deletion. None if mail is kept for ever."""
    days = services.live_settings().retention_days
    return services.now() - timedelta(days=min(days, _MAX_DAYS)) if days else None


def _queue_the_rest(cutoff: datetime, services: Services) -> None:
    for thread_ids in _task_batches(services.threads.ids(until=cutoff)):
        services.queues.send(ExpiryDue(thread_ids=thread_ids))
    for status in FINISHED:
        for email_ids in _task_batches(services.runs.ids_with_status(status, until=cutoff)):
            services.queues.send(ExpiryDue(email_ids=email_ids))


def _task_batches(ids: Iterable[str]) -> Iterator[tuple[str, ...]]:
    return batched(islice(ids, _MAX_QUEUED), _IDS_PER_TASK)


def _end_thread(thread: Thread, cutoff: datetime, services: Services) -> list[Run]:
    """Delete the thread's item if all its emails are due, and return their runs. Otherwise return none."""
    runs = {run.email_id: run for run in _members(thread, services)}
    # Thank-yous, duplicates and staff commands belong to a thread without joining it, as does mail just past intake.
    for customer_key in {key for run in runs.values() if (key := run.customer_key)}:
        theirs = services.runs.of_customer(customer_key)
        runs |= {run.email_id: run for run in theirs if run.thread_id == thread.thread_id}
    if all(_is_due(run, cutoff) for run in runs.values()) and services.threads.delete(
        thread.thread_id, idle_since=cutoff
    ):
        erasure.delete_unfinished_staff_work(thread, services)
        return list(runs.values())
    return []


def _threadless(runs: Iterable[Run], cutoff: datetime, services: Services) -> Iterator[Run]:
    """Of these runs, those that are due and that belong to no existing thread."""
    began: dict[str | None, datetime | None] = {None: None}
    for run in runs:
        if (thread_id := run.thread_id) not in began:
            began[thread_id] = _UNKNOWN_START
            with sweep_errors.logging_errors(run.email_id):
                began[thread_id] = _beginning(services.threads.of(run), services)
        # A run that is older than its thread's first email was left by a deleted thread with the same id.
        beginning = began[thread_id]
        if _is_due(run, cutoff) and (beginning is None or run.event.received_at < beginning):
            yield run


def _beginning(thread: Thread | None, services: Services) -> datetime | None:
    return min((run.event.received_at for run in _members(thread, services)), default=None) if thread else None


def _members(thread: Thread, services: Services) -> Iterator[Run]:
    return services.runs.get_many([*thread.emails, *thread.staff_emails])


def _is_due(run: Run, cutoff: datetime) -> bool:
    return run.status in FINISHED and run.moved_at <= cutoff


def _delete(runs: Iterable[Run], services: Services) -> None:
    def begin_erasing(run: Run) -> Run | None:
        if run.reason in UNANSWERED:
            QuestionVectors(services.bucket).delete()
        # A run that has changed since it was read is kept: an operator may have just retried it.
        return services.runs.begin_erasing(run, unless_moved=True)

    _finish(filter(None, map(begin_erasing, runs)), services)


def _finish(tombstones: Iterator[Run], services: Services) -> None:
    for batch in batched(tombstones, _BATCH):
        erasure.finish_erasing(batch, services)
        telemetry.logger().info("Expired", extra={"emails": len(batch)})
