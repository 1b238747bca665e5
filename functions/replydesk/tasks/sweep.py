"""The scheduled sweep. It queues again what has stalled, queues the tasks that are due, deletes old mail, and repairs
the read model. It makes no decision about an email itself.
"""

import sys
from datetime import timedelta

from replydesk.domain import ids
from replydesk.domain.backports import batched
from replydesk.domain.events import AwaitingReview, Event
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.tasks import DigestDue, FillDue, HeldMailDue, ReviewOverdue
from replydesk.readmodel import rebuild
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services
from replydesk.tasks import retention, sweep_errors, weekly_summary
from replydesk.tasks.all_clear import follow_up_incidents
from replydesk.threads.review import time_in_review

STALLED_AFTER = timedelta(minutes=30)
QUEUED_AGAIN_AFTER = timedelta(hours=8)
"""How long the sweep waits to queue the same work again. Work that keeps failing leaves a dead letter each time."""
_HELD_PER_MAIL = 50


def sweep(services: Services) -> None:
    queueing = (_republish_stalled, _follow_up_reviews, _queue_held_mail, _queue_digest, follow_up_incidents)
    for part in (
        *queueing,
        retention.delete_expired_mail,
        _delete_expired_previews,
        _queue_weekly_summary,
        rebuild.fill_or_repair,
    ):
        with sweep_errors.logging_errors():
            part(services)


def continue_fill(_: FillDue, services: Services) -> None:
    """Carry on filling the read model from the table, after an upgrade or `replydesk database rebuild`."""
    rebuild.continue_fill(services)


def _republish_stalled(services: Services) -> None:
    cutoff = services.now() - STALLED_AFTER
    runs = services.runs.with_status(RunStatus.OPEN, until=cutoff, unreadable=sweep_errors.report_sweep_error)
    stalled = [run for run in runs if run.moved_at <= cutoff]
    telemetry.count("Stalled", len(stalled))
    for run in stalled:
        with sweep_errors.logging_errors(run.email_id):
            _queue(run.event, services, run.email_id, run.revision)


def _follow_up_reviews(services: Services) -> None:
    for run in services.runs.with_status(RunStatus.REVIEW, unreadable=sweep_errors.report_sweep_error):
        with sweep_errors.logging_errors(run.email_id):
            _follow_up(run, services)


def _follow_up(run: Run, services: Services) -> None:
    if isinstance(waiting := run.event, AwaitingReview):
        timers = services.settings(waiting.release).review
        hours = (services.now() - waiting.since) / timedelta(hours=1)
        if hours >= min(timers.remind_after_hours, timers.escalate_after_hours):
            # A snooze may have stopped the clock. Finding out costs a read, so do that only for a draft that seems due.
            hours = time_in_review(waiting, services) / timedelta(hours=1)
        timed_out = hours >= timers.escalate_after_hours
        if timed_out or (hours >= timers.remind_after_hours and not waiting.reminded):
            _queue(ReviewOverdue(email_id=run.email_id), services, run.email_id, run.revision, timed_out)


def _queue_held_mail(services: Services) -> None:
    held = (
        run.email_id for run in services.runs.with_status(RunStatus.HELD, unreadable=sweep_errors.report_sweep_error)
    )
    for email_ids in batched(held, _HELD_PER_MAIL):
        _queue(HeldMailDue(email_ids=email_ids), services, *email_ids)


def _queue_digest(services: Services) -> None:
    digest, now = services.live_settings().digest, services.now()
    due = DigestDue(day=now.date() - timedelta(days=1))
    if digest.enabled and now.hour >= digest.hour and not services.counters.last_incremented(due.counter_name):
        _queue(due, services, due.day)


def _delete_expired_previews(services: Services) -> None:
    services.previews.delete_expired(services.now())


def _queue_weekly_summary(services: Services) -> None:
    if due := weekly_summary.summary_to_send(services):
        _queue(due, services, due.monday)


def _queue(event: Event, services: Services, *dedupe_key: object) -> None:
    """Queue the event, unless the sweep has recently done so for the same `dedupe_key`.

    That is recorded after the event is queued, so a crash in between only queues it twice.
    """
    counter_name = f"swept#{ids.hash_parts(event.kind, *map(str, dedupe_key))}"
    last = services.counters.last_incremented(counter_name)
    if last is None or services.now() - last >= QUEUED_AGAIN_AFTER:
        services.queues.send(event)
        services.counters.increment(counter_name, services.now(), limit=sys.maxsize)
