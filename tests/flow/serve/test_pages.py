"""The console's everyday pages: threads, writing as a customer, set-aside mail, reports and errors."""

import pytest
from botocore.exceptions import NoCredentialsError
from fastapi.testclient import TestClient

from replydesk_admin.console.console_request import PAGE_SIZE
from replydesk_admin.operate.paging import page_of
from tests.support.harness import ANA, BEN, INVOICE, PASSWORD, REFUND, UNANSWERABLE, failing
from tests.support.pages import found, texts, words


def test_an_empty_console_says_what_to_do(console):
    hints = {
        "/": "Nothing needs a person",
        "/threads": "127.0.0.1:1025",
        "/review": "Drafts to approve",
        "/aside": "Nothing is set aside",
        "/reports": "No mail in this period",
        "/gaps": "No gaps",
        "/citations?document=billing/refunds.md": "No reply has cited it",
        "/citations?document=gone.md": "no document 'gone.md'",
    }
    for path, hint in hints.items():
        assert hint in words(console.get(path), ".empty"), path


def test_threads_are_searched_and_filtered(harness, console):
    harness.ask(REFUND, subject="Money back")
    harness.clock.advance(days=2)
    harness.ask(PASSWORD, subject="Locked out", sender=BEN)
    harness.ask(UNANSWERABLE, subject="Bees")

    def subjects(**wanted):
        return texts(console.get("/threads", params=wanted), ".rows b")

    assert subjects(search="", status="", department="", since="", until="") == ["Bees", "Locked out", "Money back"]
    assert subjects(search="MONEY ana") == subjects(until="2027-03-01") == ["Money back"]
    assert subjects(department="billing", status="answered") == ["Money back"]
    assert subjects(status="escalated") == ["Bees"]
    assert subjects(customer=BEN.upper()) == ["Locked out"]
    assert "No thread matches" in words(console.get("/threads?search=zebra"))


def test_a_page_reads_one_row_beyond_itself():
    rows = iter(range(100))
    assert page_of(rows, 2, PAGE_SIZE) == (list(range(PAGE_SIZE, 2 * PAGE_SIZE)), 2, True, False)
    assert next(rows) == 2 * PAGE_SIZE + 1
    assert not page_of(range(PAGE_SIZE), 1, PAGE_SIZE).more


def test_an_email_is_followed_through_the_steps_to_a_reply_beside_its_passage(harness, console):
    queued = console.post("/write", data={"sender": f"Zoë <{ANA}>", "subject": "Refund", "text": REFUND})
    assert words(queued, ".progress .now") == "Intake running"
    for done, now in (("intake", "Retrieve"), ("retrieve", "Draft"), ("draft", "Send")):
        harness.step(done)
        assert words(console.get(queued.url), "[data-busy] .now") == f"{now} running"
    harness.settle()

    page = console.get(queued.url)
    assert page.url.path.startswith("/threads/")
    assert not found(page, "[data-busy]")
    assert [step.split()[0] for step in texts(page, ".progress li")] == ["Intake", "Retrieve", "Draft", "Send"]
    assert "5 business days" in words(page, ".agent")
    assert (
        words(page, ".agent .sources .passage")
        == "Refunds billing/refunds.md A refund can take as long as 5 business days."
    )


def test_replying_as_the_customer_stays_in_the_thread(harness, console):
    thread_id = harness.ask(REFUND)["thread_id"]
    for text in (INVOICE, "Thanks!"):
        console.post(f"/write/reply/{thread_id}", data={"text": text})
        harness.settle()
    page = console.get(f"/threads/{thread_id}")
    assert texts(page, ".message h2") == ["Customer", "Agent", "Customer", "Agent"]
    assert "A plain thank-you" in words(page, ".event")


def test_a_dropped_file_is_answered_even_if_an_editor_saved_it_as_utf16(harness, console):
    page = console.post("/write/file", files={"file": ("q.eml", harness.mail(REFUND).decode().encode("utf-16"))})
    harness.settle()
    assert "5 business days" in words(console.get(page.url), ".agent")


def test_what_cannot_be_sent_is_explained_and_the_text_is_kept(harness, console):
    mbox = (b"From ana Mon Mar  1 01:00:00 2027\r\n" + harness.mail(REFUND) + b"\r\n") * 2
    for content, why in ((b"%PDF-1.7", "not an email"), (b"", "not an email"), (mbox, "holds 2 emails")):
        assert why in words(console.post("/write/file", files={"file": ("q.eml", content)}), "[role=alert]")
    for sender in ("Ana", f"{ANA}, {BEN}", f"{ANA}\r\nBcc: {BEN}, {ANA}"):
        refused = console.post("/write", data={"sender": sender, "text": REFUND})
        assert (refused.status_code, words(refused, "textarea")) == (400, REFUND)
    assert "empty" in words(console.post("/write", data={"sender": ANA}), "[role=alert]")
    assert harness.stack.lambdas.take("intake") is None


def test_a_thread_is_taken_and_released(harness, console):
    first = harness.ask(REFUND)
    assert "Silent since you took over from it" in words(console.post(f"/threads/{first['thread_id']}/take"))
    assert harness.ask(INVOICE, answering=first)["reason"] == "human_owned"
    assert "May reply here" in words(console.post(f"/threads/{first['thread_id']}/release"))
    assert harness.thread(first["email_id"]).owner is None


def test_mail_set_aside_can_be_sent_through_but_not_a_virus(harness, console):
    spam = harness.ask(REFUND, subject="Refund", verdicts={"spam": "FAIL"})["email_id"]
    virus = harness.ask(INVOICE, subject="Invoice", verdicts={"virus": "FAIL"})["email_id"]
    assert texts(console.get("/aside"), ".rows .badge") == ["Virus", "Spam"]
    assert not found(console.get(f"/emails/{virus}"), "button")
    assert "stays in quarantine" in words(console.post(f"/emails/{virus}/retry"))
    console.post(f"/emails/{spam}/retry")
    harness.settle()
    assert "Sent through by sam" in words(console.get(f"/emails/{spam}"), ".progress")
    assert harness.ending(spam) == ("replied", "answered")


def test_a_pause_is_shown_on_every_page(harness, console):
    assert "paused" not in words(console.get("/"))
    harness.services.flags.set_paused(True)
    assert all("Replies are paused" in words(console.get(path)) for path in ("/", "/review", "/reports"))


def test_reports_chart_each_day_and_a_document_lists_the_replies_that_cited_it(harness_with, console_of):
    harness = harness_with()
    settings = harness.kb / "replydesk.toml"
    priced = "price_in = 100\nprice_out = 100\n"
    settings.write_text(
        settings.read_text()
        .replace("[model]\n", f"[model]\n{priced}")
        .replace("[embedding]\n", f"[embedding]\n{priced}")
    )
    console = console_of(harness)
    harness.ask(REFUND)
    harness.clock.advance(days=8)
    harness.ask(INVOICE, sender=BEN)
    harness.ask(UNANSWERABLE, subject="Bees")
    harness.services.flags.set_paused(True)
    assert harness.ask(REFUND, sender=BEN)["citations"], "a draft that cites the document, and is not sent"

    report = console.get("/reports")
    assert texts(report, "rect:not(.cost) title") == [
        "1 Mar 2027, assumed: 1",
        "9 Mar 2027, open: 3",
    ]
    assert [title[:19] for title in texts(report, ".cost title")] == ["1 Mar 2027, cost: $", "9 Mar 2027, cost: $"]
    assert texts(console.get("/reports?days=7"), "#emails tbody tr") == ["With a person 2 0 2", "Replied 1 1 1"]
    assert texts(console.get("/gaps"), ".gaps a.text") == [UNANSWERABLE]
    document = found(console.get("/documents"), "a[href*=refunds]")[0].attrs["href"]
    cited = found(console.get(document), "a[href^='/citations']")[0].attrs["href"]
    assert texts(console.get(cited), ".agent h2") == [f"To {ANA}"]


def test_mistakes_get_a_page_that_names_them(console):
    mistakes = {
        "/threads/nope": (404, "No thread 'nope'"),
        "/emails/nope": (404, "No email 'nope'"),
        "/review/nope": (404, "No email 'nope'"),
        "/nowhere": (404, "no such page"),
        "/threads?since=yesterday": (400, "is not a date"),
        "/?page=0": (400, "page:"),
        "/reports?days=9999": (400, "days:"),
    }
    for path, (status, why) in mistakes.items():
        page = console.get(path)
        assert (page.status_code, why in words(page)) == (status, True), path
    assert "replydesk threads" not in words(console.get("/threads/nope"))


def test_a_refusal_by_aws_is_explained_and_the_console_goes_on(harness, console):
    def signed_out(call):
        raise NoCredentialsError

    harness.once("operator", "Query", before=failing("AccessDeniedException"))
    page = console.get("/")
    assert (page.status_code, "AWS denied Query" in words(page)) == (502, True)
    harness.once("operator", "Query", before=signed_out)
    assert "Sign in to AWS again" in console.get("/api/threads").json()["detail"]
    assert console.get("/").status_code == 200


@pytest.mark.parametrize("broken", ["console_request.count_waiting", "guard.LoopbackGuard.authenticate"])
def test_an_unexpected_error_gets_a_page_that_does_not_repeat_its_text(console, monkeypatch, broken):
    def fail(*arguments):
        raise KeyError(ANA)

    monkeypatch.setattr(f"replydesk_admin.console.{broken}", fail)
    browser = TestClient(console.app, str(console.base_url), raise_server_exceptions=False, cookies=console.cookies)
    page = browser.get("/threads")
    assert (page.status_code, page.headers["Content-Type"]) == (500, "text/html; charset=utf-8")
    assert "An unexpected KeyError stopped this request" in page.text
    assert ANA not in page.text
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
