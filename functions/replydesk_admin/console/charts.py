"""Lays out the column charts of the reports page.

Positions and sizes are percentages, so that the SVG fits any width while its text keeps its size.
"""

import math
from collections.abc import Callable, Mapping
from datetime import date
from typing import NamedTuple

from replydesk.domain.backports import batched
from replydesk.domain.report import RESOLUTION_LABELS
from replydesk_admin.console.report_tables import threads_link
from replydesk_admin.operate.formatting import format_dollars
from replydesk_admin.operate.reports import Report

_MAX_DATE_LABELS = 5
_MAX_DAILY_COLUMNS = 92


class BarSegment(NamedTuple):
    series: str
    value: str
    y: float
    height: float


class Column(NamedTuple):
    first_day: date
    last_day: date
    x: float
    width: float
    segments: list[BarSegment]
    labelled: bool

    def link(self, resolution: str) -> str:
        return threads_link(self.first_day, self.last_day, resolution=resolution)


class Chart(NamedTuple):
    unit: str
    """What one column covers: `day`, or in a long period `week`."""
    columns: list[Column]
    ticks: list[tuple[float, str]]


def resolutions_chart(report: Report) -> Chart:
    days = {
        day: {str(each): counts[each] for each in RESOLUTION_LABELS}
        for day, counts in report.resolutions_by_day.items()
    }
    return _chart(days, lambda number: f"{number:,.0f}", smallest_step=1)


def cost_chart(report: Report) -> Chart:
    spent = {each.day: each.cost for each in report.mail_by_day}
    days = {day: {"cost": spent.get(day) or 0} for day in report.resolutions_by_day}
    return _chart(days, format_dollars, smallest_step=0.0001)


def _chart(days: Mapping[date, Mapping[str, float]], text: Callable[[float], str], smallest_step: float) -> Chart:
    is_weekly = len(days) > _MAX_DAILY_COLUMNS
    # Weeks are counted back from the last day, so that the one that is cut short is the oldest.
    spans = [(span[-1], span[0], span) for span in batched(sorted(days, reverse=True), 7 if is_weekly else 1)][::-1]
    sums = [{name: sum(days[day][name] for day in span) for name in days[first]} for first, _, span in spans]
    step = _round_up(max(smallest_step, max(sum(values.values()) for values in sums) / 2))
    slot, every = 100 / len(spans), math.ceil(len(spans) / _MAX_DATE_LABELS)
    columns = [
        Column(
            first_day=first,
            last_day=last,
            x=round((place + 0.15) * slot, 3),
            width=round(0.7 * slot, 3),
            segments=_stack_segments(sums[place], 2 * step, text),
            labelled=(len(spans) - 1 - place) % every == 0,
        )
        for place, (first, last, _) in enumerate(spans)
    ]
    ticks = [(100.0 - 50 * line, text(line * step)) for line in range(3)]
    return Chart("week" if is_weekly else "day", columns, ticks)


def _stack_segments(values: Mapping[str, float], top: float, text: Callable[[float], str]) -> list[BarSegment]:
    segments, y = [], 100.0
    for series, value in values.items():
        if value:
            y -= (height := 100 * value / top)
            segments.append(BarSegment(series, text(value), round(y, 3), round(height, 3)))
    return segments


def _round_up(number: float) -> float:
    """Rounds up to one significant digit, so that the axis reads 30 and 60 rather than 27 and 54."""
    unit = 10.0 ** math.floor(math.log10(number))
    return math.ceil(round(number / unit, 9)) * unit
