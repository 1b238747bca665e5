"""The layout of the column charts on the reports page."""

from datetime import date
from types import SimpleNamespace

import pytest

from replydesk.domain.resolution import Resolution
from replydesk_admin.console import charts


def report(*days, cost=0.0):
    """The parts of a report that the charts read, with a count for each resolution on each day from 1 March."""
    counts = {date(2027, 3, n): dict.fromkeys(map(str, Resolution), 0) | day for n, day in enumerate(days, 1)}
    first_day = SimpleNamespace(day=date(2027, 3, 1), cost=cost)
    return SimpleNamespace(resolutions_by_day=counts, mail_by_day=[first_day])


def test_columns_stack_to_scale_and_a_day_with_no_mail_keeps_its_place():
    chart = charts.resolutions_chart(report({"confirmed": 30, "by_staff": 15, "open": 6}, {}, {"assumed": 6}))

    assert chart.ticks == [(100, "0"), (50, "30"), (0, "60")]
    assert [column.segments for column in chart.columns] == [
        [("confirmed", "30", 50, 50), ("by_staff", "15", 25, 25), ("open", "6", 15, 10)],
        [],
        [("assumed", "6", 90, 10)],
    ]


@pytest.mark.parametrize(
    ("cost", "axis"),
    [
        (0.0, "$0.00 $0.0001 $0.0002"),
        (0.017, "$0.00 $0.009 $0.018"),
        (0.6, "$0.00 $0.30 $0.60"),
        (1500, "$0.00 $800.00 $1,600.00"),
    ],
)
def test_the_cost_axis_is_never_rounded(cost, axis):
    chart = charts.cost_chart(report({}, cost=cost))
    assert " ".join(text for _, text in chart.ticks) == axis
