"""The queries behind reports, `stats` and the weekly summary.

The database does the counting, so a query returns one row for each group however much mail there is. Only plain SQL is
used, since SQLite has no percentiles or time zones, and Aurora DSQL documents few window functions.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Row, Subquery, case, func, literal, select, type_coerce

from replydesk.domain.context import Usage
from replydesk.domain.outcomes import Outcome
from replydesk.domain.report import (
    WAIT_BANDS,
    GroupFigures,
    Period,
    PeriodFigures,
    Responder,
    ThreadCounts,
    ThreadReport,
    WaitTimes,
)
from replydesk.domain.resolution import Resolution
from replydesk.domain.topics import Topics
from replydesk.readmodel import segments
from replydesk.readmodel.schema import (
    TOKEN_COUNTS,
    actions,
    damaged_emails,
    emails,
    microseconds,
    resolution_at,
    threads,
    token_usage,
)
from replydesk.readmodel.segments import UNFINISHED, Condition, within

_DAY = 86_400_000_000
_EPOCH_DAY = date(1970, 1, 1)
_OUTCOME = func.coalesce(emails.c.outcome, UNFINISHED)
_ALWAYS_IN_THREAD = [
    each.value for each in (Outcome.REPLIED, Outcome.ESCALATED, Outcome.REVIEW, Outcome.MERGED, Outcome.CLOSED)
]

Keys = dict[str, ColumnElement[Any]]
Groups = Sequence[Row[Any]]


class TimeRange(NamedTuple):
    """The time from `start` until before `end`, and how it is split into days."""

    start: datetime | None
    end: datetime | None
    period: Period | None = None
    """If it is set, days are the company's. Otherwise they are UTC days."""
    is_one_day: bool = False
    """Count all of it as one day, which is cheaper where only totals are wanted."""

    @classmethod
    def of(cls, period: Period) -> "TimeRange":
        return cls(period.start, period.end, period)

    def includes(self, moment: ColumnElement[datetime]) -> Condition:
        return within(moment, self.start, self.end)

    def day_number(self, moment: ColumnElement[datetime]) -> ColumnElement[int]:
        """The day that a time falls on, counted from 1 January 1970.

        A period is cut where the clocks change. Within each stretch, days are equally long, so a division finds them.
        """
        time, period = type_coerce(moment, BigInteger), self.period
        if self.is_one_day:
            return _big(0)
        if period is None:
            return time // _big(_DAY)
        stretches = []
        for length, days in groupby(
            period.days, lambda day: period.start_of(day + timedelta(1)) - period.start_of(day)
        ):
            first, *rest = days
            start, day_length = microseconds(period.start_of(first)), length // timedelta(microseconds=1)
            number = (time - _big(start)) // _big(day_length or _DAY) + (first - _EPOCH_DAY).days
            stretches.append((time < _big(start + day_length * (1 + len(rest))), number))
        return case(*stretches)


class EmailGroup(NamedTuple):
    day: date
    outcome: str
    reason: str | None
    department: str | None
    emails: int


class TokenGroup(NamedTuple):
    day: date
    release: str | None
    usage: Usage


class CallGroup(NamedTuple):
    name: str
    status: str
    calls: int
    threads: int


def thread_report(connection: Connection, period: Period, topics: Topics, now: datetime) -> ThreadReport:
    """Report on the threads that began in a period, and in the one before it, as they stand now."""
    current, previous = (_thread_groups(connection, TimeRange.of(each), now) for each in (period, period.previous))
    span, by_day = TimeRange.of(period), {day: dict.fromkeys(map(str, Resolution), 0) for day in period.days}
    keys: Keys = {"day": span.day_number(threads.c.started_at), "resolution": resolution_at(now)}
    for row in _grouped(connection, keys, span.includes(threads.c.started_at)):
        by_day[_day(row.day)][row.resolution] = row.total
    return ThreadReport(
        timezone=str(period.zone),
        current=_period_figures(connection, period, current),
        previous=_period_figures(connection, period.previous, previous),
        topics=_compared(current, previous, lambda row: row.topic and topics.name(row.topic)),
        departments=_compared(current, previous, lambda row: row.department),
        resolutions_by_day=by_day,
    )


def resolutions_and_topics(
    connection: Connection, span: TimeRange, topics: Topics, now: datetime
) -> tuple[dict[str, int], dict[str, int]]:
    """Count the threads that began in a range of time, by resolution and by the present name of their topic."""
    keys = {"resolution": resolution_at(now), "topic": threads.c.topic}
    rows = _grouped(connection, keys, span.includes(threads.c.started_at))
    by_topic = totals((row.topic and topics.name(row.topic), row.total) for row in rows)
    return totals((row.resolution, row.total) for row in rows), by_topic


def email_groups(connection: Connection, span: TimeRange) -> list[EmailGroup]:
    day = span.day_number(emails.c.received_at)
    keys: Keys = {"day": day, "outcome": _OUTCOME, "reason": emails.c.reason, "department": emails.c.department}
    rows = _grouped(connection, keys, span.includes(emails.c.received_at))
    return [EmailGroup(_day(row.day), row.outcome, row.reason, row.department, row.total) for row in rows]


def threads_by_outcome(connection: Connection, span: TimeRange) -> dict[str, int]:
    """Count the threads that had an email with each outcome. Spam and most automatic mail are in no thread."""
    keys = {"outcome": _OUTCOME, "thread_id": emails.c.thread_id}
    # Looking a thread up costs more than all the rest, so it is done only for emails that may not have started one.
    stored = select(threads.c.thread_id).where(threads.c.thread_id == emails.c.thread_id).scalar_subquery()
    in_thread = case((emails.c.outcome.in_(_ALWAYS_IN_THREAD), emails.c.thread_id), else_=stored).is_not(None)
    pairs = select(*_labelled(keys)).where(span.includes(emails.c.received_at), in_thread).distinct().subquery()
    return totals(connection.execute(select(pairs.c.outcome, func.count()).group_by(pairs.c.outcome)))


def token_groups(connection: Connection, span: TimeRange) -> list[TokenGroup]:
    """Add up tokens by day, model and release, since a release's settings give its models' prices."""
    day = span.day_number(token_usage.c.received_at).label("day")
    used = select(day, token_usage).where(span.includes(token_usage.c.received_at)).subquery()
    keys = (used.c.day, used.c.release, used.c.model)
    rows = connection.execute(select(*keys, *(func.sum(used.c[name]) for name in TOKEN_COUNTS)).group_by(*keys))
    return [
        TokenGroup(_day(number), release, Usage(step="", model=model, **dict(zip(TOKEN_COUNTS, sums, strict=True))))
        for number, release, model, *sums in rows
    ]


def call_groups(connection: Connection, span: TimeRange) -> list[CallGroup]:
    keys = (actions.c.name, actions.c.status)
    counts = select(*keys, func.count(), func.count(actions.c.thread_id.distinct())).group_by(*keys)
    rows = connection.execute(counts.where(segments.is_counted_call(span.start, span.end)))
    return sorted((CallGroup(*row) for row in rows), key=lambda each: (-each.calls, each.name, each.status))


def seconds_to_reply(connection: Connection, span: TimeRange, replies: int) -> dict[str, float] | None:
    """The median and the 95th percentile of the time from receipt to reply. `replies` is how many there were."""
    if not replies:
        return None
    taken = type_coerce(emails.c.moved_at, BigInteger) - type_coerce(emails.c.received_at, BigInteger)
    replied = span.includes(emails.c.received_at) & (emails.c.outcome == Outcome.REPLIED.value)
    found = connection.execute(select(*_middle_and_percentile(_ranked(taken, replied), replies, 95))).one()
    # SES's clock may be ahead of ours.
    low, high, p95 = (max(0, each) / 1e6 for each in found)
    return {"median": round((low + high) / 2, 3), "p95": round(p95, 3)}


def damaged_email_ids(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(damaged_emails.c.email_id)))


def totals(counts: Iterable[tuple[str | None, int]]) -> dict[str, int]:
    """Add up the counts of each value, largest first, ignoring None."""
    sums: Counter[str] = Counter()
    for value, count in counts:
        if value:
            sums[value] += count
    return dict(sorted(sums.items(), key=lambda each: (-each[1], each[0])))


def _thread_groups(connection: Connection, span: TimeRange, now: datetime) -> Groups:
    stored = ("topic", "department", "rating", "person_reason", "waits_for_staff")
    keys: Keys = {"resolution": resolution_at(now), "is_recent": segments.is_answered_recently(now)}
    keys |= {name: threads.c[name] for name in stored}
    return _grouped(connection, keys, span.includes(threads.c.started_at), **segments.WAIT_COLUMNS)


def _thread_counts(rows: Groups) -> ThreadCounts:
    reasons = totals((row.person_reason, row.total) for row in rows)
    return ThreadCounts(
        threads=sum(row.total for row in rows),
        resolutions=dict.fromkeys(map(str, Resolution), 0) | totals((row.resolution, row.total) for row in rows),
        answered_recently=sum(row.total for row in rows if row.is_recent),
        helpful=sum(row.total for row in rows if row.rating),
        unhelpful=sum(row.total for row in rows if row.rating is False),
        needed_person=sum(reasons.values()),
        person_reasons=reasons,
        waiting_for_staff=sum(row.total for row in rows if row.waits_for_staff),
    )


def _period_figures(connection: Connection, period: Period, rows: Groups) -> PeriodFigures:
    return PeriodFigures(
        **dict(_thread_counts(rows)),
        first_day=period.first_day,
        last_day=period.last_day,
        agent_wait=_wait_times(connection, period, "agent", rows),
        staff_wait=_wait_times(connection, period, "staff", rows),
    )


def _compared(current: Groups, previous: Groups, name_of: Callable[[Row[Any]], str | None]) -> list[GroupFigures]:
    """Split both periods' threads by a name. The largest group comes first, and the one with no name last."""
    by_name: defaultdict[str | None, tuple[list[Row[Any]], list[Row[Any]]]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((current, previous)):
        for row in rows:
            by_name[name_of(row)][side].append(row)
    groups = (
        GroupFigures(name=name, current=_thread_counts(now), previous=_thread_counts(before))
        for name, (now, before) in by_name.items()
    )
    return sorted(groups, key=lambda each: (not each.name, -each.current.threads, each.name))


def _wait_times(connection: Connection, period: Period, responder: Responder, rows: Groups) -> WaitTimes:
    if not (count := sum(getattr(row, responder) for row in rows)):
        return WaitTimes(threads=0, median_seconds=None, p90_seconds=None, bands=dict.fromkeys(WAIT_BANDS, 0))
    wait = segments.WAIT_COLUMNS[responder]
    ranked = _ranked(wait, within(threads.c.started_at, period.start, period.end) & wait.is_not(None))
    in_bands = (func.count(case((segments.is_in_band(ranked.c.value, band), 1))) for band in WAIT_BANDS.values())
    low, high, p90, *bands = connection.execute(select(*_middle_and_percentile(ranked, count, 90), *in_bands)).one()
    return WaitTimes(
        threads=count,
        median_seconds=(low + high) / 2 / 1000,
        p90_seconds=p90 / 1000,
        bands=dict(zip(WAIT_BANDS, bands, strict=True)),
    )


def _ranked(value: ColumnElement[int], where: Condition) -> Subquery:
    return select(value.label("value"), func.rank().over(order_by=value).label("place")).where(where).subquery()


def _middle_and_percentile(ranked: Subquery, count: int, percent: int) -> list[ColumnElement[int]]:
    """The two middle values of `count` ranked rows, and a percentile. Equal values share the first of their places."""
    places = ((count + 1) // 2, count // 2 + 1, math.ceil(count * percent / 100))
    return [func.max(case((ranked.c.place <= place, ranked.c.value))) for place in places]


def _grouped(connection: Connection, keys: Keys, where: Condition, **counted: ColumnElement[Any]) -> Groups:
    """Count the rows that match as `total`, for each combination of the keys, and the values that `counted` has.

    The keys are worked out in a subquery, as PostgreSQL cannot match a grouped expression that has parameters.
    """
    rows = select(*_labelled(keys | counted)).where(where).subquery()
    groups = [rows.c[name] for name in keys]
    counts = [func.count().label("total"), *(func.count(rows.c[name]).label(name) for name in counted)]
    return connection.execute(select(*groups, *counts).group_by(*groups)).all()


def _labelled(keys: Keys) -> list[ColumnElement[Any]]:
    return [value.label(name) for name, value in keys.items()]


def _big(number: int) -> ColumnElement[int]:
    return literal(number, BigInteger)


def _day(number: int) -> date:
    return _EPOCH_DAY + timedelta(number)
