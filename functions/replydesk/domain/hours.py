"""Parses staff's working hours, as in `Mon-Fri 09:00-17:00, Sat 10:00-14:00`, and measures time in them."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = "|".join(_DAYS)
_TIME = r"(?:[01]?\d|2[0-3]):[0-5]\d"
_SHIFT = re.compile(rf"({_DAY})(?: ?[-–] ?({_DAY}))? ({_TIME}) ?[-–] ?({_TIME}|24:00)", re.ASCII)
_WEEK = timedelta(weeks=1)


class Shift(NamedTuple):
    """One stretch of work in a week. Both times are counted from 00:00 on Monday."""

    start: timedelta
    end: timedelta


class HoursChange(NamedTuple):
    """Whether staff are at work now, and when that next changes."""

    open_now: bool
    at: datetime


def shifts(hours: str) -> Iterator[Shift]:
    """Parse the `hours` setting. A shift that ends at or before its start runs past midnight. Raises ValueError."""
    for part in re.split("[,;]", hours.lower()):
        if not (found := _SHIFT.fullmatch(" ".join(part.split()))):
            raise ValueError(f"{hours!r} is not days and times. Write it like Mon-Fri 09:00-17:00, Sat 10:00-14:00")
        first, last = _DAYS.index(found[1]), _DAYS.index(found[2] or found[1])
        start, end = _since_midnight(found[3]), _since_midnight(found[4])
        for day in range(first, first + (last - first) % 7 + 1):
            yield Shift(timedelta(day % 7) + start, timedelta(day % 7 + (end <= start)) + end)


def next_change(hours: str, now: datetime) -> HoursChange | None:
    """Find when staff next stop or start work, in the time zone of `now`. None if they work round the clock."""
    monday = now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(now.weekday())
    spans = [(monday + week * _WEEK, shift) for week in (-1, 0, 1, 2) for shift in sorted(shifts(hours))]
    until = now
    for start, end in ((week + shift.start, week + shift.end) for week, shift in spans):
        if start > until:
            return HoursChange(True, until) if until > now else HoursChange(False, start)
        until = max(until, end)
    return None


def has_worked(hours: str | None, since: datetime, now: datetime, target: timedelta) -> bool:
    """Whether more than `target` of working time lies between two moments. Without `hours`, all time counts.

    Shifts follow the clock in the time zone of `now`, so a night shift is an hour longer or shorter when it changes.
    """
    counted_to, end = since.astimezone(UTC), now.astimezone(UTC)
    if not hours:
        return end - counted_to > target
    local, week = since.astimezone(now.tzinfo), sorted(shifts(hours))
    # The last shift of the week before may run past midnight on Sunday.
    monday = local.replace(hour=0, minute=0, second=0, microsecond=0, fold=0) - timedelta(local.weekday()) - _WEEK
    while monday < end and target >= timedelta(0):
        for shift in week:
            start = max(counted_to, (monday + shift.start).astimezone(UTC))
            stop = min(end, (monday + shift.end).astimezone(UTC))
            if start < stop:
                target, counted_to = target - (stop - start), stop
        monday += _WEEK
    return target < timedelta(0)


def _since_midnight(time: str) -> timedelta:
    hour, minute = time.split(":")
    return timedelta(hours=int(hour), minutes=int(minute))
