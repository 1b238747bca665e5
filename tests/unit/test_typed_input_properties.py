"""Whatever staff type into a search, a filter or a form is read as they meant it, or refused with a `UserError`."""

import csv
import io
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from typing import Literal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import BaseModel

from replydesk.domain.errors import UserError
from replydesk.domain.hours import has_worked, next_change, shifts
from replydesk.domain.settings import Settings, clean_tag
from replydesk.domain.topics import MAX_NAME, usable_name
from replydesk.readmodel.search import Search
from replydesk.readmodel.search_words import words_in, words_to_look_up
from replydesk_admin.operate.argument_forms import form_for, read_arguments
from replydesk_admin.operate.filters import known_reason
from replydesk_admin.operate.formatting import parse_time
from replydesk_admin.operate.reports import MAX_DAYS, choose_period
from replydesk_admin.operate.spreadsheet import csv_file
from replydesk_admin.operate.tickets import parse_snooze_time
from replydesk_ops.cli.options import read_stdin
from tests.support.strategies import NUMBERS, typed

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
words = typed("refund", "PO-88033", "Zoë", "a@b.example", "Re: ", "退款", "한국", "ΟΔΟΣ", " ", " ", "x" * 45)
dates = typed("2027-03-01", "0001-01-01", "9999-12-31", "20270301", "2027-W09", "T09:30", "T00", "+14:00", "Z", most=3)
moments = st.datetimes(datetime(2026, 1, 1), datetime(2028, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
zones = st.sampled_from(("UTC", "America/New_York", "America/Santiago", "Australia/Lord_Howe"))
clock_times = st.sampled_from(("00:00", "2:30", "09:00", "17:00", "23:59"))
shift = st.builds("{}-{} {}-{}".format, st.sampled_from(DAYS), st.sampled_from(DAYS), clock_times, clock_times)
hours = st.lists(shift, min_size=1, max_size=3).map(", ".join)


def services_at(now, **settings):
    return SimpleNamespace(now=lambda: now, live_settings=lambda: Settings(**settings))


@given(words, words, words)
def test_a_search_for_words_of_an_email_asks_only_for_what_was_indexed(before, wanted, after):
    indexed = set(words_in(f"{before} {wanted} {after}"))
    for term in Search.of(wanted).terms:
        assert set(words_to_look_up(term)) <= indexed
        assert b"\0" not in term.encode()


@given(words, words)
def test_an_excerpts_highlights_lie_inside_it_in_order(text, wanted):
    for excerpt in Search.of(wanted).excerpts([("customer", f"{text} {wanted}")]):
        edges = [edge for span in excerpt.highlights for edge in span]
        assert edges == sorted(set(edges))
        assert all(0 <= edge <= len(excerpt.text) for edge in edges)


@given(dates)
def test_a_filters_date_is_in_utc_and_its_end_is_within_a_day_of_its_start(text):
    with suppress(UserError):
        start, end = parse_time(text), parse_time(text, end=True)
        assert start.utcoffset() == timedelta()
        assert timedelta() <= end - start < timedelta(days=1)


@given(typed("no_answer", "any", "rule", most=2))
def test_a_filters_reason_is_the_one_that_was_typed(text):
    with suppress(UserError):
        assert known_reason(text) == (text or None)


@given(st.none() | st.integers(min_value=1), st.none() | st.dates(), st.none() | moments.map(datetime.date), zones)
def test_a_reports_period_is_never_empty_or_too_long(days, first, last, zone):
    with suppress(UserError):
        period = choose_period(services_at(datetime(2027, 3, 1, tzinfo=UTC), timezone=zone), days, first, last)
        assert period.previous.start < period.start < period.end <= period.start + timedelta(MAX_DAYS, hours=1)


@given(dates | typed(*NUMBERS, *"mhdw", "reply", most=3), moments, zones, st.none() | hours)
def test_any_snooze_time_can_be_compared_with_now(text, now, zone, working):
    with suppress(UserError):
        until = parse_snooze_time(text, services_at(now, timezone=zone, hours=working))
        assert text.strip().lower() == "reply" if until is None else isinstance(until - now, timedelta)


@given(st.sampled_from(("tomorrow", "Monday", "sunday")), moments, zones, st.none() | hours)
def test_a_snooze_until_a_day_ends_on_that_day_in_the_coming_week(day, now, zone, working):
    until = parse_snooze_time(day, services_at(now, timezone=zone, hours=working))
    ahead = (until.date() - now.astimezone(ZoneInfo(zone)).date()).days
    assert until > now
    assert ahead == 1 if day == "tomorrow" else (f"{until:%A}", ahead <= 7) == (day.title(), True)


@given(hours | typed(*DAYS, "-", " ", "09:00", "24:00", "09:00-17:00", ", "))
def test_working_hours_are_refused_or_give_shifts_of_at_most_a_day(text):
    try:
        found = list(shifts(text))
    except ValueError as error:
        assert "Write it like" in str(error)  # noqa: PT017
    else:
        assert all(timedelta() < each.end - each.start <= timedelta(days=1) for each in found)


@given(hours, moments)
def test_no_working_time_passes_until_work_starts_and_all_does_until_it_stops(working, now):
    if change := next_change(working, now):
        assert change.at > now
        assert has_worked(working, now, change.at, change.at - now - timedelta.resolution) == change.open_now


@pytest.mark.parametrize("clean", [clean_tag, usable_name])
@given(text=typed("vip", "Refund", " ", "12", "a" * 28, most=4))
def test_a_cleaned_tag_or_topic_is_short_and_stays_as_it_is(clean, text):
    try:
        name = clean(text)
    except ValueError:
        return
    assert name is None or (clean(name), len(name) <= MAX_NAME, name.isprintable()) == (name, True, True)


class Refund(BaseModel):
    invoice: str = ""
    seats: int = 0
    amount: float | None = None
    notify: bool = False
    months: Literal[1, 2] = 1
    amounts: list[float] = []
    address: dict[str, str] = {}


@example("amount", "true")
@example("address", "NaN")
@example("invoice", "\ud800")
@given(st.sampled_from(list(Refund.model_fields)), typed(*NUMBERS, "yes", "NaN", "[1]", '{"a": "b"}', most=2))
def test_an_actions_typed_arguments_can_be_stored_as_json(name, text):
    with suppress(UserError):
        arguments = read_arguments(form_for("refund", "", Refund.model_json_schema(), {}), {name: text})
        assert json.loads(json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()) == arguments
        assert not any(isinstance(arguments.get(number), bool) for number in ("seats", "amount"))


@given(st.lists(typed("=", "＝", "1+1", "a", "\n", '"'), min_size=1, max_size=3))
def test_no_cell_of_a_report_becomes_a_formula_or_another_cell(cells):
    [row] = csv.reader(io.StringIO(csv_file([cells]).decode("utf-8-sig"), newline=""))
    assert len(row) == len(cells)
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in row)


def test_piped_text_loses_its_byte_order_mark_and_another_encoding_is_refused(monkeypatch):
    def piped(encoding):
        stdin = io.TextIOWrapper(io.BytesIO("Zoë, €20".encode(encoding)), "utf-8", "surrogateescape")
        monkeypatch.setattr("sys.stdin", stdin)
        return read_stdin()

    assert piped("utf-8") == piped("utf-8-sig") == "Zoë, €20"
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(UserError, match="not in UTF-8"):
            piped(encoding)


def test_a_field_for_a_whole_number_refuses_a_fraction():
    form = form_for("pause", "", {"properties": {"months": {"type": "integer"}}}, {})
    assert read_arguments(form, {"months": "2"}) == {"months": 2}
    with pytest.raises(UserError, match="Months must be a whole number"):
        read_arguments(form, {"months": "1.5"})
