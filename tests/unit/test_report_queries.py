"""The report's queries, on rows written straight into each database."""

import math
import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from statistics import median
from zoneinfo import ZoneInfo

import pytest

from replydesk.domain.quantities import percent
from replydesk.domain.report import Period
from replydesk.domain.topics import Topics
from replydesk.readmodel import reports, schema

NOW = datetime(2027, 12, 31, tzinfo=UTC)
WEEK = Period(date(2027, 3, 8), date(2027, 3, 14), ZoneInfo("UTC"))


def thread_report(database, rows, period=WEEK, topics=None):
    usual = {"status": "answered", "ago": 0, "resolution": "open", "waits_for_staff": False, "started_at": period.start}
    usual |= {"is_stale": False, "needs_backfill": False, "heading": ""}
    usual |= dict.fromkeys({name for row in rows for name in row} - usual.keys())
    values = [usual | row | {"thread_id": f"t{number}"} for number, row in enumerate(rows)]
    database.write(lambda connection: connection.execute(schema.threads.insert(), values))
    return database.read(lambda connection: reports.thread_report(connection, period, topics or Topics(), NOW))


@pytest.mark.parametrize(
    ("zone", "last_day"),
    [
        ("America/New_York", date(2027, 3, 16)),
        ("Europe/Berlin", date(2027, 10, 31)),
        ("Australia/Lord_Howe", date(2027, 4, 6)),  # Its clocks move by half an hour.
        ("America/Santiago", date(2027, 9, 7)),  # Its clocks move at midnight.
        ("Asia/Kathmandu", date(2027, 1, 2)),
    ],
)
def test_threads_fall_on_the_companys_days_when_the_clocks_change(database, zone, last_day):
    period = Period.ending(last_day, 5, ZoneInfo(zone))
    edges = [period.start_of(day) for day in (*period.previous.days, *period.days, last_day + timedelta(1))]
    times = [edge + offset for edge in edges for offset in (-timedelta.resolution, timedelta(), timedelta(hours=23.5))]
    expected = Counter(time.astimezone(period.zone).date() for time in times)

    report = thread_report(database, [{"started_at": time} for time in times], period)

    assert {day: counts["open"] for day, counts in report.resolutions_by_day.items()} == {
        day: expected[day] for day in period.days
    }
    assert report.current.threads == sum(expected[day] for day in period.days)
    assert report.previous.threads == sum(expected[day] for day in period.previous.days)


@pytest.mark.parametrize("count", [1, 2, 10, 51])
def test_waits_have_their_exact_median_and_ninetieth_percentile(database, count):
    waits = sorted(random.Random(count).choices(range(0, 40 * 86_400_000, 86_400_000), k=count))
    report = thread_report(database, [{"staff_wait_ms": wait} for wait in reversed(waits)] + [{}])
    staff = report.current.staff_wait
    assert (staff.threads, staff.median_seconds) == (count, median(waits) / 1000)
    assert staff.p90_seconds == waits[math.ceil(0.9 * count) - 1] / 1000
    assert report.current.agent_wait.median_seconds is None


def test_a_wait_on_the_edge_of_two_bands_is_in_the_longer_one(database):
    report = thread_report(database, [{"agent_wait_ms": wait} for wait in (0, 59_999, 60_000, 86_400_000)])
    assert list(report.current.agent_wait.bands.values()) == [2, 1, 0, 0, 0, 1]


def test_silence_is_judged_when_the_report_is_read(database):
    rows = [
        {"resolution": resolution, "resolution_from": NOW + timedelta(seconds=offset)}
        for resolution in ("assumed", "abandoned")
        for offset in (0, 1)
    ]
    now = thread_report(database, rows).current
    assert [now.resolutions[each] for each in ("assumed", "abandoned", "open", "confirmed")] == [1, 1, 2, 0]
    assert now.answered_recently == 1


def test_merged_topics_are_one_row_and_one_that_vanished_is_still_listed(database):
    topics = Topics(names={"refund": "Refunds", "money back": "Refunds", "outage": "Outage"})
    rows = [
        {"topic": "refund", "rating": True},
        {"topic": "money back", "rating": False, "person_reason": "rated_unhelpful"},
        {"topic": "outage", "started_at": WEEK.previous.start},
        *[{}] * 3,
    ]
    report = thread_report(database, rows, topics=topics)
    sizes = [(each.name, each.current.threads, each.previous.threads) for each in report.topics]
    assert sizes == [("Refunds", 2, 0), ("Outage", 0, 1), (None, 3, 0)]
    [refunds] = report.growing_topics
    assert (refunds.current.helpful, refunds.current.unhelpful) == (1, 1)
    assert report.topics_needing_people == [refunds]


def test_a_share_is_never_rounded_to_all_or_nothing():
    assert [percent(part, 1000) for part in (0, 1, 500, 999, 1000)] == ["0%", "<1%", "50%", ">99%", "100%"]
