"""The weekly summary goes once, on the company's Monday, and neither it nor the digest is lost to an outage."""

from datetime import UTC, datetime

import pytest

from replydesk.domain.errors import DatabaseUnavailable
from replydesk.store.database import Database
from tests.support.harness import BEN, REFUND, UNANSWERABLE, body, parsed
from tests.support.triage import triage_says


def sent(harness, prefix):
    return [mail for mail in harness.sent_to_staff("notice") if parsed(mail)["Subject"].startswith(prefix)]


def sweep_at(harness, day, hour):
    harness.clock.time = datetime(2027, 3, day, hour, tzinfo=UTC)
    harness.stack.sweep()
    return sent(harness, "[Weekly]")


def test_summary_covers_the_companys_week_and_goes_once(harness_with):
    harness = harness_with('timezone = "America/New_York"\n[digest]\nto = "lead@acme.example"')
    triage_says(harness, topic="Refunds")
    harness.clock.time = datetime(2027, 3, 9, tzinfo=UTC)
    harness.ask("Thanks!", answering=harness.ask(REFUND))
    assert not sweep_at(harness, 9, 1), "the week before had no threads"
    triage_says(harness, topic="Sponsoring")
    # New York's clocks went forward that Sunday, so its week ends at 04:00 UTC, and not at 05:00.
    harness.clock.time = datetime(2027, 3, 15, 3, 59, tzinfo=UTC)
    harness.ask(UNANSWERABLE, sender=BEN)
    harness.clock.advance(minutes=2)
    harness.ask(REFUND, sender="late@customer.example")

    assert not sweep_at(harness, 15, 10)
    [summary] = sweep_at(harness, 15, 11)
    assert sweep_at(harness, 21, 23) == [summary]

    assert summary.to == ["lead@acme.example"]
    assert parsed(summary)["Subject"] == "[Weekly] The support mailbox, 8 Mar to 14 Mar 2027"
    for line in (
        "2 threads began",
        "the customer confirmed it: 1 (50%)",
        "assumed after 72 quiet hours: 0 (0%)",
        "Still waiting for staff: 1 thread",
        "Sponsoring: 1 of 1 thread",
        "The documents do not answer it.",
    ):
        assert line in body(summary)
    expiry = harness.services.table.get("count#swept#weekly#2027-03-08")["expires_at"]
    assert expiry > datetime(2027, 3, 23, tzinfo=UTC).timestamp(), "the table must remember it for the whole week"


@pytest.mark.parametrize("setting", ["enabled", "weekly"])
def test_summary_can_be_switched_off(harness_with, setting):
    harness = harness_with(f"[digest]\n{setting} = false")
    harness.ask(REFUND)
    assert not sweep_at(harness, 8, 12)


def test_digest_goes_while_the_database_is_down_and_the_summary_once_it_is_back(harness, monkeypatch):
    def down(*arguments):
        raise DatabaseUnavailable("the database cannot be reached")

    harness.clock.advance(days=6)
    harness.ask(UNANSWERABLE)
    with monkeypatch.context() as outage:
        outage.setattr(Database, "_connect", down)
        assert not sweep_at(harness, 8, 8)
        assert len(sent(harness, "[Digest]")) == 1
    assert len(sweep_at(harness, 12, 8)) == 1
