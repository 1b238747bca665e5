"""The Reports page, its links, its CSV files and its JSON."""

import csv
import io

import pytest

from replydesk.domain.errors import DatabaseUnavailable
from replydesk_admin.operate import ratings, replying, reviews
from tests.support import fake_actions
from tests.support.command_line import replydesk
from tests.support.harness import ADDRESS, ANA, INVOICE, PASSWORD, REFUND, STAFF, UNANSWERABLE
from tests.support.pages import found, texts, words
from tests.support.triage import triage_says


def ask(harness, text, topic, customer):
    triage_says(harness, topic=topic)
    return harness.ask(text, sender=f"{customer}@customer.example")


def rate(harness, receipt, helpful):
    ratings.rate(harness.services, harness.services.runs.get(receipt["email_id"]), helpful=helpful)
    harness.settle()


def two_varied_weeks(harness):
    """Two threads on 28 February, and eight from 7 to 10 March, New York time."""
    rate(harness, ask(harness, REFUND, "Refunds", "a"), True)
    ask(harness, UNANSWERABLE, "Sponsoring", "b")
    harness.clock.advance(days=7)
    ask(harness, REFUND, "Refunds", "c")
    rate(harness, ask(harness, REFUND, "Refunds", "d"), False)
    harness.ask("Thanks!", sender="e@customer.example", answering=ask(harness, INVOICE, "Invoices", "e"))
    unhappy = ask(harness, REFUND, "Refunds", "f")
    triage_says(harness, unhappy=True)
    harness.ask(f"This didn't help. {REFUND}", sender="f@customer.example", answering=unhappy)
    by_console, by_mail = ask(harness, UNANSWERABLE, "Sponsoring", "g"), harness.mail(UNANSWERABLE, Message_ID="<q@x>")
    harness.receive(by_mail)
    harness.ask("Away.", sender="h@customer.example", Auto_Submitted="auto-replied")
    harness.clock.advance(hours=2)
    replying.reply(harness.services, by_console["thread_id"], STAFF, "Gladly.")
    harness.settle()
    harness.clock.advance(hours=4)
    harness.ask("Gladly.", sender=STAFF, to=ANA, Cc=ADDRESS, cites=["<q@x>"])
    harness.clock.advance(days=3)
    ask(harness, PASSWORD, "", "i")
    ask(harness, UNANSWERABLE, "Sponsoring", "j")


def assert_every_figure_lists_its_threads(console, page):
    links = {(link.attrs["href"], int(link.attrs["data-threads"])) for link in found(page, "[data-threads]")}
    assert len(links) == len(dict(links)) > 0
    for address, count in links:
        assert len(found(console.get(address), ".rows a[href^='/threads/']")) == count, address
    for link in found(page, "td > [data-threads]"):
        assert "".join(link.strings) == link.attrs["data-threads"]


def csv_rows(response):
    return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"))))


@pytest.mark.databases
@pytest.mark.slow
def test_report_gives_results_waits_and_topics_and_each_figure_lists_its_threads(harness_with, console_of):
    harness = harness_with('timezone = "America/New_York"')
    two_varied_weeks(harness)
    console = console_of(harness)

    report = console.get("/api/report?days=7").json()
    now, before = report["current"], report["previous"]
    assert (now["first_day"], now["last_day"], before["last_day"]) == ("2027-03-05", "2027-03-11", "2027-03-04")
    assert now["resolutions"] == {
        "confirmed": 1,
        "assumed": 1,
        "not_helped": 2,
        "by_staff": 2,
        "abandoned": 0,
        "open": 2,
    }
    assert sum(report["resolutions_by_day"]["2027-03-07"].values()) == 6
    assert (now["helpful"], now["unhelpful"], before["helpful"], before["threads"]) == (0, 1, 1, 2)
    assert (now["answered_recently"], now["waiting_for_staff"]) == (1, 2)
    assert now["person_reasons"] == {"no_answer": 3, "rated_unhelpful": 1}
    assert now["agent_wait"]["threads"] == 5
    assert now["staff_wait"]["median_seconds"] == pytest.approx(4 * 3600, abs=60), "one in 2 hours, and one in 6"
    stats = console.get("/api/stats?since=2027-03-08").json()
    assert stats["resolutions"] == {name: count for name, count in now["resolutions"].items() if count}
    assert stats["topics"] == {"Refunds": 3, "Sponsoring": 3, "Invoices": 1}

    page = console.get("/reports?days=7")
    assert texts(page, ".figures b") == ["8", "13%", "13%", "0%"]
    assert texts(page, "#growing-topics tbody tr")[0] == "Refunds 3 1 +2 200%"
    assert texts(page, "#topics-needing-people tbody tr")[0] == "Sponsoring 3 100% No answer found 3"
    assert_every_figure_lists_its_threads(console, page)
    assert "needed a person (no answer found)" in words(console.get(found(page, "#reasons td a")[0].attrs["href"]))

    refunds = dict(zip(*csv_rows(console.get("/reports/topics.csv?days=7"))[:2], strict=True))
    assert [refunds[name] for name in ("Topic", "Not helped", "Not helped %", "Confirmed before %")] == [
        "Refunds",
        "2",
        "66.7",
        "100.0",
    ]
    assert ["New threads", "8", "2"] in csv_rows(console.get(found(page, ".period .export")[0].attrs["href"]))
    for link, table in zip(found(page, ".panel .export"), found(page, "table"), strict=True):
        assert len(csv_rows(console.get(link.attrs["href"]))) == len(table.select("tr"))
    year = console.get("/reports?days=365")
    assert "New threads each week" in words(year)
    assert sum(int(link.attrs["data-threads"]) for link in found(year, ".chart a")) == 10


@pytest.mark.databases
def test_actions_link_to_their_threads_and_an_approved_one_is_staffs_work(harness_with, console_of):
    shop = harness_with(fake_actions.RULES)
    shop.models.always("draft", fake_actions.draft)
    asked, console = shop.ask("Please cancel order A."), console_of(shop)
    assert console.get("/api/report").json()["current"]["waiting_for_staff"] == 1
    shop.clock.advance(minutes=30)
    reviews.submit_review(shop.services, asked["email_id"], "approve", STAFF)
    shop.settle()

    now, page = console.get("/api/report").json()["current"], console.get("/reports")
    assert (now["resolutions"]["by_staff"], now["person_reasons"]) == (1, {"action_review": 1})
    assert now["staff_wait"]["bands"]["15m_1h"] == 1
    assert texts(page, "#actions tbody tr") == ["Cancel order Done 1 1"]
    assert_every_figure_lists_its_threads(console, page)


@pytest.mark.parametrize("name", ['=HYPERLINK("http://x","y")', "+1", " @SUM(A1)", "\N{FULLWIDTH EQUALS SIGN}1"])
def test_a_topics_name_stays_text_in_a_spreadsheet_and_a_count_stays_a_number(harness, console, name):
    ask(harness, REFUND, "Refunds", "a")
    harness.services.topics.change(lambda topics: topics.renamed("Refunds", name))
    response = console.get("/reports/growing-topics.csv")
    assert csv_rows(response)[1][0] == f"'{name}"
    assert response.text.endswith(',1,0,1,""\r\n')


@pytest.mark.parametrize(
    ("address", "status", "why"),
    [
        ("/reports?first_day=2027-03-02&last_day=2027-03-01", 400, "is after the last"),
        ("/reports?first_day=2020-01-01", 400, "at most 366 days"),
        ("/reports?last_day=0001-01-01", 400, "Check the year"),
        ("/reports?first_day=9999-12-31&days=3", 400, "Check the year"),
        ("/reports?first_day=2027-03-01&last_day=2027-03-01&days=3", 400, "not all three"),
        ("/reports/nothing.csv", 404, "It has summary, resolutions"),
        ("/threads?first_day=2027-03-01&replied_by=staff&wait=long", 400, "not a range"),
    ],
)
def test_a_mistaken_address_names_its_cause(console, address, status, why):
    response = console.get(address)
    assert (response.status_code, why in response.text) == (status, True)


def test_report_says_so_when_the_database_is_down(harness, console, monkeypatch):
    def down(work):
        raise DatabaseUnavailable("the database cannot be reached")

    monkeypatch.setattr(harness.services.database, "read", down)
    page = console.get("/reports")
    assert page.status_code == 503
    assert "the database cannot be reached" in words(page)
    assert not found(page, ".figures")
    assert "unavailable" in console.get("/api/report").json()["detail"]


def test_command_prints_the_same_report(harness, console):
    ask(harness, REFUND, "Refunds", "a")
    period = ("--since", "2027-03-01", "--until", "2027-03-02", "--kb", harness.kb)
    query = "?first_day=2027-03-01&last_day=2027-03-02"

    assert replydesk("report", *period, "--json").lines == [console.get(f"/api/report{query}").json()]
    assert "Topics that grew most" in replydesk("report", *period).out
    assert '"Refunds",1,0,1' in replydesk("report", *period, "--csv", "growing-topics").out
    assert replydesk("report", "--since", "yesterday").status == 2
