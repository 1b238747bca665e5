"""Approving, editing and rejecting drafts on their thread's page."""

import pytest

from tests.support.harness import BEN, INVOICE, REFUND
from tests.support.pages import found, texts, words


@pytest.fixture
def harness(harness_with):
    return harness_with(mode="review")


def submit(console, waiting, action="approve", text=None, **more):
    """Posts the reply form as a browser does, with CR LF for each line break."""
    typed = (waiting["draft"] if text is None else text).replace("\n", "\r\n")
    return console.post(f"/review/{waiting['email_id']}", data={"action": action, "text": typed} | more)


def test_approving_sends_the_draft_with_its_sources_and_opens_the_next(harness, console):
    first, second, third = harness.ask(INVOICE), harness.ask(REFUND), harness.ask(INVOICE, sender=BEN)
    queue = console.get("/inbox/next")
    assert found(queue, "#reply-text")[0].text == first["draft"]
    assert (words(queue, ".message.customer > .text"), texts(queue, "#waiting")) == (INVOICE, ["3"])

    since = found(console.get(f"/review/{second['email_id']}"), "#reply [name=since]")[0].attrs["value"]
    after = submit(console, second, since=since)
    harness.settle()
    assert after.url.path == f"/threads/{third['thread_id']}"
    [reply] = harness.sent("reply")
    assert "5 business days" in reply.text()
    [cited] = harness.services.contexts.of(harness.services.runs.get(second["email_id"])).draft.citations
    assert cited.document == "billing/refunds.md"
    assert "Approved by sam" in words(console.get(f"/emails/{second['email_id']}"), ".progress")


def test_a_draft_can_be_sent_with_its_thread_kept_open(harness, console):
    waiting = harness.ask(REFUND)
    submit(console, waiting, keep_open="true")
    harness.settle()
    assert words(console.get(f"/threads/{waiting['thread_id']}"), "#summary .state") == "Open"
    assert harness.ending(waiting["email_id"]) == ("replied", "approved")


def test_a_changed_box_is_what_gets_sent_and_a_second_decision_sends_nothing(harness, console):
    waiting = harness.ask(REFUND)
    submit(console, waiting, text="Hello,\n\nBy Friday.")
    late = submit(console, waiting, text="By Monday.")
    harness.settle()
    assert (late.status_code, words(late, "#reply-text")) == (409, "By Monday.")
    assert words(late, "[role=alert]").endswith("so nothing was sent. sam sent their own text instead.")
    assert submit(console, waiting, "reject").status_code == 409
    harness.settle()
    [reply] = harness.sent("reply")
    assert reply.text().startswith("Hello,\n\nBy Friday.")
    assert not harness.sent("forward")


def test_rejecting_or_cancelling_hands_over_and_mails_no_customer(harness, console):
    rejected, cancelled = harness.ask(REFUND), harness.ask(INVOICE)
    submit(console, rejected, "reject", text="Half an edit")
    console.post(f"/threads/{cancelled['thread_id']}/cancel")
    harness.settle()
    assert [harness.ending(each["email_id"])[1] for each in (rejected, cancelled)] == ["rejected", "cancelled"]
    assert not harness.sent("reply")


def test_a_refusal_keeps_the_draft_waiting_and_the_reviewers_text(harness, console):
    waiting = harness.ask(REFUND)
    assert "empty" in words(submit(console, waiting, text=" \n"), "[role=alert]")
    console.post(f"/threads/{waiting['thread_id']}/take")
    refused = submit(console, waiting, text="By Friday.")
    assert "A person has taken this thread" in words(refused, "[role=alert]")
    assert words(refused, "#reply-text") == "By Friday."
    assert harness.ending(waiting["email_id"])[0] == "review"


def test_the_reviewer_is_warned_of_a_changed_source_and_of_a_newer_email(harness, console):
    waiting = harness.ask(REFUND)
    (harness.kb / "billing/refunds.md").write_text("# Refunds\n\nA refund can take as long as 9 business days.\n")
    harness.stack.publish_folder(harness.kb)
    assert submit(console, waiting).status_code == 409
    console.post(f"/write/reply/{waiting['thread_id']}", data={"text": INVOICE})
    harness.settle()
    warnings = words(console.get(f"/review/{waiting['email_id']}"), ".notice.warn")
    assert "billing/refunds.md has changed" in warnings
    assert "The customer has written since" in warnings
    assert not harness.sent("reply")


def test_the_reviewer_sees_the_teams_notes_and_the_assignee_and_the_inbox_counts_the_notes(harness, console):
    waiting, _ = harness.ask(REFUND), harness.ask(INVOICE, sender=BEN)
    console.post(f"/threads/{waiting['thread_id']}/note", data={"text": "DO NOT <b>SEND"})
    console.post(f"/threads/{waiting['thread_id']}/assign", data={"to": "kim@acme.example"})
    page = console.get(f"/threads/{waiting['thread_id']}")
    assert texts(page, "[data-live] .note .text") == ["DO NOT <b>SEND"]
    assert "Assigned to kim" in words(page)
    assert texts(console.get("/"), ".thread-rows .badge") == ["Draft to approve", "1 note", "Draft to approve"]


def test_the_audit_log_says_in_words_what_was_done_and_an_edit_is_no_approval(harness, console):
    edited, plain = harness.ask(REFUND), harness.ask(INVOICE, sender=BEN)
    submit(console, edited, text="By Friday.")
    submit(console, plain)
    console.post(f"/api/threads/{plain['thread_id']}/note", json={"text": "Sent."})
    page = console.get("/admin/audit")
    assert texts(page, "td b") == ["Add a note", "Approve a draft or an action", "Edit a draft and send it"]
    assert found(page, "td a")[0].attrs["href"] == f"/threads/{plain['thread_id']}"
    assert console.get("/api/admin/audit").json()[-1]["about"] == [edited["email_id"], "edit"]
