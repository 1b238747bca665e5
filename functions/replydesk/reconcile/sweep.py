"""The scheduled sweep decides nothing. It queues what has stalled and the chores that are due, then expires mail."""

from datetime import timedelta

from replydesk.domain.batches import batched
from replydesk.domain.chores import DigestDue, HeldMailDue, ReviewOverdue
from replydesk.domain.events import AwaitingReview
from replydesk.domain.run import Shelf
from replydesk.reconcile import retention
from replydesk.runtime import telemetry
from replydesk.runtime.desk import Desk

STALLED_AFTER = timedelta(minutes=30)
_HELD_PER_MAIL = 50


def sweep(desk: Desk) -> None:
    _republish_stalled(desk)
    _follow_up_reviews(desk)
    _release_held(desk)
    _queue_digest(desk)
    retention.expire(desk)


def _republish_stalled(desk: Desk) -> None:
    cutoff = desk.now() - STALLED_AFTER
    stalled = [run for run in desk.runs.on_shelf(Shelf.OPEN, until=cutoff) if run.moved_at <= cutoff]
    telemetry.count("Stalled", len(stalled))
    for run in stalled:
        desk.queues.publish(run)


def _follow_up_reviews(desk: Desk) -> None:
    for run in desk.runs.on_shelf(Shelf.REVIEW):
        if isinstance(waiting := run.event, AwaitingReview):
            timers = desk.settings(waiting.release).review
            hours = (desk.now() - waiting.since) / timedelta(hours=1)
            if hours >= timers.escalate_after_hours or (hours >= timers.remind_after_hours and not waiting.reminded):
                desk.queues.send(ReviewOverdue(email_id=run.email_id))


def _release_held(desk: Desk) -> None:
    held = (run.email_id for run in desk.runs.on_shelf(Shelf.HELD))
    for email_ids in batched(held, _HELD_PER_MAIL):
        desk.queues.send(HeldMailDue(email_ids=email_ids))


def _queue_digest(desk: Desk) -> None:
    digest, now = desk.live_settings().digest, desk.now()
    due = DigestDue(day=now.date() - timedelta(days=1))
    if digest.enabled and now.hour >= digest.hour and not desk.switches.counted_at(due.mark):
        desk.queues.send(due)
