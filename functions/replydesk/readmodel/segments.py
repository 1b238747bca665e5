"""A segment is the set of threads behind one figure of a report, which the figure links to."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, and_, select, true

from replydesk.domain.outcomes import Reason
from replydesk.domain.report import WAIT_BANDS, Period, Responder, WaitBand
from replydesk.domain.resolution import Resolution
from replydesk.readmodel.schema import actions, ago, emails, threads

ANY = "any"
UNFINISHED = "unfinished"
"""Counted as the outcome of an email that has none yet, so that the outcomes add up to the number of emails."""

WAIT_COLUMNS = {"agent": threads.c.agent_wait_ms, "staff": threads.c.staff_wait_ms}

Condition = ColumnElement[bool]
_MILLISECOND = timedelta(milliseconds=1)


@dataclass(frozen=True)
class Segment:
    """The threads that began in a period and meet every other condition that is set.

    With `outcome` or `action`, the period is that of an email or a call, whenever its thread began.
    """

    period: Period
    rating: Literal["helpful", "unhelpful", "any"] | None = None
    needed_person: Reason | Literal["any"] | None = None
    waiting_for_staff: bool = False
    answered_recently: bool = False
    no_topic: bool = False
    replied_by: Responder | None = None
    wait: str | None = None
    """A key of `WAIT_BANDS`: how long the reply from `replied_by` took."""
    outcome: str | None = None
    action: str | None = None
    ending: str | None = None
    """The status of the call to `action`."""

    def conditions(self, now: datetime) -> list[Condition]:
        rating, reason = threads.c.rating, threads.c.person_reason
        optional = (
            (self.rating, rating.is_not(None) if self.rating == ANY else rating == (self.rating == "helpful")),
            (self.needed_person, reason.is_not(None) if self.needed_person == ANY else reason == self.needed_person),
            (self.waiting_for_staff, threads.c.waits_for_staff),
            (self.answered_recently, is_answered_recently(now)),
            (self.no_topic, threads.c.topic.is_(None)),
        )
        conditions = [self._in_period(), *(condition for is_set, condition in optional if is_set)]
        if self.replied_by:
            wait = WAIT_COLUMNS[self.replied_by]
            conditions.append(is_in_band(wait, WAIT_BANDS[self.wait]) if self.wait else wait.is_not(None))
        return conditions

    def _in_period(self) -> Condition:
        start, end = self.period.start, self.period.end
        if self.action:
            calls = select(actions.c.thread_id).where(actions.c.name == self.action, is_counted_call(start, end))
            return threads.c.thread_id.in_(calls.where(actions.c.status == self.ending) if self.ending else calls)
        if self.outcome:
            mail = select(emails.c.thread_id).where(within(emails.c.received_at, start, end))
            ended_so = emails.c.outcome == (None if self.outcome == UNFINISHED else self.outcome)
            return threads.c.thread_id.in_(mail.where(ended_so))
        return within(threads.c.started_at, start, end)


def within(moment: ColumnElement[datetime], start: datetime | None, end: datetime | None) -> Condition:
    """Select the times from `start` until before `end`. Either may be left open."""
    return and_(moment >= start if start else true(), moment < end if end else true())


def is_answered_recently(now: datetime) -> Condition:
    return and_(threads.c.resolution == Resolution.ASSUMED.value, threads.c.resolution_from > now)


def is_in_band(wait: ColumnElement[int], band: WaitBand) -> Condition:
    long_enough = wait >= band.start // _MILLISECOND
    return and_(long_enough, wait < band.end // _MILLISECOND) if band.end else long_enough


def is_counted_call(start: datetime | None, end: datetime | None) -> Condition:
    """Select the calls from `start` until before `end`. One that is put to a customer counts with their answer only."""
    is_not_an_offer = actions.c.reason.is_(None) | (actions.c.reason != Reason.CONFIRMING.value)
    from_start = actions.c.ago <= ago(start) if start else true()
    return and_(is_not_an_offer, from_start, actions.c.ago > ago(end) if end else true())
