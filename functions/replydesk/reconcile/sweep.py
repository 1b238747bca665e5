"""The scheduled sweep decides nothing. It queues what has stalled or is due, expires mail and keeps the lists."""

import sys
from datetime import timedelta

from replydesk.domain import ids
from replydesk.domain.batches import batched
from replydesk.domain.chores import DigestDue, HeldMailDue, ReviewOverdue
from replydesk.domain.events import AwaitingReview, Event
from replydesk.domain.run import Run, Shelf
from replydesk.reconcile import directory, ledger, retention, troubles
from replydesk.runtime import telemetry
from replydesk.runtime.desk import Desk

STALLED_AFTER = timedelta(minutes=30)
QUEUED_AGAIN_AFTER = timedelta(hours=8)
"""Work that keeps failing leaves a dead letter each time that it is queued."""
_HELD_PER_MAIL = 50


def sweep(desk: Desk) -> None:
    chores = (_republish_stalled, _follow_up_reviews, _release_held, _queue_digest)
    for part in (*chores, retention.expire, ledger.update, directory.update):
        with troubles.contained():
            part(desk)


def _republish_stalled(desk: Desk) -> None:
    cutoff = desk.now() - STALLED_AFTER
    runs = desk.runs.on_shelf(Shelf.OPEN, until=cutoff, unreadable=troubles.note)
    stalled = [run for run in runs if run.moved_at <= cutoff]
    telemetry.count("Stalled", len(stalled))
    for run in stalled:
        with troubles.contained(run.email_id):
            _queue(run.event, desk, run.email_id, run.revision)


def _follow_up_reviews(desk: Desk) -> None:
    for run in desk.runs.on_shelf(Shelf.REVIEW, unreadable=troubles.note):
        with troubles.contained(run.email_id):
            _follow_up(run, desk)


def _follow_up(run: Run, desk: Desk) -> None:
    if isinstance(waiting := run.event, AwaitingReview):
        timers = desk.settings(waiting.release).review
        hours = (desk.now() - waiting.since) / timedelta(hours=1)
        timed_out = hours >= timers.escalate_after_hours
        if timed_out or (hours >= timers.remind_after_hours and not waiting.reminded):
            _queue(ReviewOverdue(email_id=run.email_id), desk, run.email_id, run.revision, timed_out)


def _release_held(desk: Desk) -> None:
    held = (run.email_id for run in desk.runs.on_shelf(Shelf.HELD, unreadable=troubles.note))
    for email_ids in batched(held, _HELD_PER_MAIL):
        _queue(HeldMailDue(email_ids=email_ids), desk, *email_ids)


def _queue_digest(desk: Desk) -> None:
    digest, now = desk.live_settings().digest, desk.now()
    due = DigestDue(day=now.date() - timedelta(days=1))
    if digest.enabled and now.hour >= digest.hour and not desk.switches.counted_at(due.mark):
        _queue(due, desk, due.day)


def _queue(event: Event, desk: Desk, *occasion: object) -> None:
    """Unless the sweep has lately queued it for the same occasion. The mark comes last, so a crash costs a repeat."""
    mark = f"swept#{ids.digest(event.kind, *map(str, occasion))}"
    last = desk.switches.counted_at(mark)
    if last is None or desk.now() - last >= QUEUED_AGAIN_AFTER:
        desk.queues.send(event)
        desk.switches.count(mark, desk.now(), limit=sys.maxsize)
