"""Search, the replies that cited a document, and mail that was set aside."""

import csv
import io
import shutil

from replydesk.domain.context import Draft
from replydesk.domain.events import ReplyDrafted
from replydesk.domain.run import RunEntry
from replydesk.runtime.runner import advance
from replydesk.store import contexts
from tests.support.harness import BEN, INVOICE, PASSWORD, REFUND, STAFF, TRIAL, UNANSWERABLE
from tests.support.pages import texts, words
from tests.support.read_model import database_stopped

REFUNDS = {"document": "billing/refunds.md"}


def swept(harness):
    harness.clock.advance(minutes=15)
    harness.stack.sweep()


def test_search_finds_what_people_paste_before_and_after_the_mail_is_listed(harness, console):
    harness.ask(TRIAL, subject="Trial", sender="omar@customer.example")
    harness.ask(REFUND, subject="Money", sender="Zoë Müller <z@customer.example>")
    harness.ask(INVOICE, subject="Books", sender="ann@xn--bcher-kva.example")
    wanted = {
        "Trial": ["Re: Trial", "AW: RE:trial", "Fwd: tria", "Omar <omar@customer.example>"],
        "Money": ["zoë müller", "MÜLLER", "zoe muller", '"Zoë Müller"'],
        "Books": ["ann@bücher.example", "Ann <ANN@Bücher.example>", "xn--bcher"],
    }
    for _ in range(2):
        for subject, searches in wanted.items():
            for search in searches:
                assert texts(console.get("/threads", params={"search": search}), ".rows b") == [subject], search
        swept(harness)
    harness.calls.clear()
    assert console.get("/api/threads", params={"search": "zeppelin"}).json() == []
    assert [call.operation for call in harness.calls] == []
    past = console.get("/threads?page=9")
    assert (len(texts(past, ".rows b")), "its last page" in words(past)) == (3, True)


def test_spam_can_be_read_and_searched_and_a_robot_is_sent_through_with_a_warning(harness, console):
    spam = harness.ask(REFUND, subject="Money", verdicts={"spam": "FAIL"})
    robot = harness.ask(INVOICE, subject="Receipt", sender="no-reply@shop.example")
    page = console.get(f"/emails/{spam['email_id']}")
    assert (words(page, ".message .text"), texts(page, ".notice.warn")) == (REFUND, [])
    assert "takes no replies" in words(console.get(f"/emails/{robot['email_id']}"), ".notice.warn")
    for _ in range(2):
        assert texts(console.get("/aside?search=shop.example"), ".rows b") == ["Receipt"]
        swept(harness)
    harness.ask(PASSWORD)
    # Mail that was set aside is counted among the emails, and is no thread.
    assert texts(console.get("/reports"), ".figures b")[0] == "1"
    assert console.get("/api/report").json()["mail"]["emails"] == 3


def test_an_old_edited_reply_is_counted_and_exported_as_text(harness_with, console_of):
    harness = harness_with(mode="review")
    console = console_of(harness)
    edited, plain = harness.ask(REFUND, subject='=HYPERLINK("x") é'), harness.ask(REFUND, sender=BEN)
    console.post(f"/api/reviews/{edited['email_id']}", json={"action": "edit", "text": "-5 days,\nor so"})
    console.post(f"/api/reviews/{plain['email_id']}", json={"action": "approve"})
    harness.settle()
    harness.clock.advance(days=400)
    assert "2 replies cited" in words(console.get("/citations", params=REFUNDS))
    rows = list(csv.DictReader(io.StringIO(console.get("/citations.csv", params=REFUNDS).content.decode("utf-8-sig"))))
    assert [(row["subject"], row["reply"], row["written_by"]) for row in rows[1:]] == [
        ('\'=HYPERLINK("x") é', "'-5 days,\nor so", "sam")
    ]


def test_a_reply_whose_edit_replaced_the_draft_as_in_format_1_is_listed_too(harness_with, console_of, monkeypatch):
    monkeypatch.setattr(contexts, "MAX_INLINE_BYTES", 0)
    harness = harness_with(mode="review")
    services = harness.services
    run = services.runs.get(harness.ask(REFUND)["email_id"])
    edited = services.contexts.put(
        run.event, services.contexts.of(run).model_copy(update={"draft": Draft(text="By Friday.")})
    )
    advance(
        run, edited.then(ReplyDrafted, approved_by="kim"), RunEntry(name="edit", at=services.now(), by="kim"), services
    )
    harness.settle()
    [listed] = console_of(harness).get("/api/citations", params=REFUNDS).json()
    assert (listed["reply"], listed["written_by"], len(listed["citations"])) == ("By Friday.", "kim", 1)


def test_the_api_refuses_an_unknown_department_or_document_and_names_the_near_match(console):
    near = {
        "/api/threads?department=biling": "'billing'",
        "/api/inbox?department=biling": "'billing'",
        "/api/citations?document=réfunds.md": "billing/refunds.md",
    }
    for path, match in near.items():
        refused = console.get(path)
        assert (refused.status_code, match in refused.json()["detail"]) == (400, True), path
    for path in ("threads?department=billing", "inbox?department=billing", "citations?document=billing/refunds.md"):
        assert console.get(f"/api/{path}").json() == [], path


def test_a_removed_department_or_document_can_still_be_asked_for(harness, console):
    harness.ask(REFUND)
    shutil.rmtree(harness.kb / "billing")
    settings = harness.kb / "replydesk.toml"
    settings.write_text(settings.read_text().replace("departments.billing", "departments.accounts"))
    harness.stack.publish_folder(harness.kb)
    assert "billing" not in harness.services.live_settings().departments

    for path in ("/api/threads?department=billing", "/api/citations?document=billing/refunds.md"):
        assert len(console.get(path).json()) == 1, path
        assert console.get(f"{path}&page=2").json() == console.get(f"{path}&until=2001-01-01").json() == [], path


def test_the_api_explains_a_bad_request(console):
    as_json = {"Content-Type": "application/json"}
    mistakes = {
        "Content-Type: application/json": console.post("/api/reviews/x", data={"action": "approve"}),
        "not valid JSON": console.post("/api/reviews/x", content="{", headers=as_json),
        "outside the years": console.get("/api/stats?since=0001-01-01T00:00+05:00"),
    }
    for why, answer in mistakes.items():
        assert (answer.status_code, why in answer.json()["detail"]) == (400, True), why
    assert """-H 'Content-Type: application/json' -d '{"action": "approve"}'""" in words(console.get("/docs"), "pre")


def test_a_page_goes_on_past_a_damaged_run_and_says_so(harness_with, console_of):
    harness = harness_with(mode="review")
    harness.ask(TRIAL, sender=BEN)
    console, bad = console_of(harness), harness.queue(harness.mail(REFUND))
    harness.settle()
    harness.services.table.put(harness.services.table.get(f"run#{bad}") | {"record": b"{"})
    for path in ("/", "/review", "/reports", "/gaps", "/actions", "/citations?document=billing/refunds.md"):
        assert bad in words(console.get(path), ".notice.warn"), path
    answer = console.get("/api/inbox")
    assert (len(answer.json()), answer.headers["replydesk-left-out"]) == (1, bad)


def test_the_page_marks_the_matching_words_and_keeps_them_as_text(harness, console):
    harness.ask(f"{REFUND} <b>PO-88033</b> is mine.")
    page = console.get("/threads?search=88033&customer=ana@customer.example")
    assert (texts(page, ".match mark"), texts(page, ".match b")) == (["88033"], [])
    assert 'name="customer" value="ana@customer.example"' in page.text
    assert "No topic 'Bees'" in console.get("/api/threads?topic=Bees").json()["detail"]
    assert words(console.get("/threads?resolution=open"), ".thread-count b") == "1 thread."


def test_with_the_database_stopped_mail_and_the_inbox_work_and_search_says_that_it_cannot(harness, console):
    with database_stopped():
        answered, handed = harness.ask(REFUND), harness.ask(UNANSWERABLE, subject="Bees", sender=BEN)
        console.post(f"/threads/{handed['thread_id']}/assign", data={"to": "sam"})
        assert answered["outcome"] == "replied"
        for path in ("/", "/?view=mine", "/threads", f"/threads/{handed['thread_id']}"):
            assert "Bees" in words(console.get(path)), path
        assert texts(console.get("/?view=unassigned"), ".thread-rows b") == []
        assert [each["resolution"] for each in console.get("/api/threads").json()] == ["open", "open"]
        assert "not available just now" in words(console.get("/?search=bees"), "#inbox")
        for path in ("/threads?search=bees", "/api/threads?status=open", "/aside?search=x", "/actions"):
            refused = console.get(path)
            assert (refused.status_code, "unavailable" in refused.text) == (503, True), path
    assert texts(console.get("/threads?search=beekeeping"), ".rows b") == ["Bees"]


def test_a_draft_that_staff_sent_as_their_own_reply_is_listed_with_its_sources(harness_with, console_of):
    harness = harness_with(mode="suggest")
    console, services = console_of(harness), harness.services
    asked = [harness.ask(REFUND, sender=f"n{number}@customer.example") for number in range(5)]
    draft = services.contexts.of(services.runs.get(asked[0]["email_id"])).draft.text
    edited = f"Sorry for the wait! {draft.replace('5', 'five')} I have asked the bank to hurry."
    for receipt, text in zip(asked, (draft, edited, "Hello, I will look into it and call you."), strict=False):
        console.post(f"/threads/{receipt['thread_id']}/reply", data={"text": text})
    harness.ask(draft, sender=STAFF, to="n3@customer.example", answering=asked[3])
    harness.settle()

    listed = console.get("/api/citations", params=REFUNDS).json()
    assert [(each["customer"][:2], each["reply"].split(), each["written_by"]) for each in listed] == [
        ("n3", draft.split(), STAFF),
        ("n1", edited.split(), "sam"),
        ("n0", draft.split(), "sam"),
    ]
    assert "3 replies cited" in words(console.get("/citations", params=REFUNDS))
