"""Waits are counted in working hours."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from replydesk.domain.hours import has_worked


@pytest.mark.parametrize(
    ("hours", "since", "now", "worked"),
    [
        ("Mon-Fri 09:00-17:00", "03-26T16:00", "03-29T10:00", 2),
        ("Mon-Fri 09:00-17:00", "03-27T10:00", "03-29T09:00", 0),
        ("Mon-Fri 09:00-17:00", "03-01T00:00", "03-29T00:00", 160),
        ("Mon 09:00-17:00, Mon 10:00-18:00", "03-01T00:00", "03-02T00:00", 9),
        ("Sun 22:00-06:00", "03-01T01:00", "03-01T12:00", 5),
        ("Sat 22:00-06:00", "03-27T12:00", "03-28T12:00", 7),
        ("Sat 22:00-06:00", "10-30T12:00", "10-31T12:00", 9),
        (None, "03-27T12:00", "03-28T12:00", 23),
    ],
)
def test_working_time_skips_closed_hours_and_follows_daylight_saving(hours, since, now, worked):
    start, end = (datetime.fromisoformat(f"2027-{it}").replace(tzinfo=ZoneInfo("Europe/Berlin")) for it in (since, now))
    assert not has_worked(hours, start, end, timedelta(hours=worked))
    assert has_worked(hours, start, end, timedelta(hours=worked, seconds=-1))
