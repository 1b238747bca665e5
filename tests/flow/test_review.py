"""Staff review drafts from an ordinary inbox."""

import pytest

from replydesk.threads.review import Decision, ReviewResult
from replydesk_admin.operate import access, reviews, threads
from replydesk_ops.local.customer import message_id
from tests.support.harness import ADDRESS, ANA, INVOICE, REFUND, STAFF, attachments, body, crash, ending, notes, parsed

APPROVED = ("replied", "approved")
WAITING = ("review", "review")


@pytest.fixture
def harness(harness_with):
    return harness_with(mode="review")


def command(harness, waiting, text, **mail):
    """Write a reviewer's reply, with the review request quoted below it."""
    request = waiting["sent"][0]
    quoted = "".join(f"> {line}\n" for line in body(request).splitlines())
    text = f"{text}\n\nOn Mon, 1 Mar 2027 at 01:00, replydesk <{ADDRESS}> wrote:\n{quoted}"
    mail = {"sender": STAFF, "to": str(parsed(request)["Reply-To"]), "answering": waiting} | mail
    return harness.mail(text, **mail)


def untouched(harness, waiting):
    run = harness.services.runs.get(waiting["email_id"])
    thread = harness.thread(waiting["email_id"])
    return (run.outcome, len(run.entries), thread.owner, len(thread.emails)) == ("review", 4, None, 1)


def test_inbox_gets_the_question_the_draft_and_its_sources(harness):
    waiting = harness.ask(REFUND)
    [request] = waiting["sent"]

    assert (ending(waiting), waiting["reply"], waiting["reply_count"]) == (WAITING, None, 0)
    assert (request["kind"], request["to"]) == ("review", ["billing@acme.example"])
    assert all(words in body(request) for words in (REFUND, "5 business days", "billing/refunds.md"))
    assert str(parsed(request)["Reply-To"]).startswith("help+")
    assert [row.draft for row in reviews.list_reviews(harness.services)] == [waiting["draft"]]


def test_someone_who_was_removed_from_the_console_cannot_approve_by_email(harness):
    waiting = harness.ask(REFUND)
    access.add_user(harness.services, STAFF, "agent", "kim")
    access.remove_user(harness.services, STAFF)
    harness.receive(command(harness, waiting, "Approve."))

    assert untouched(harness, waiting)
    assert not harness.sent("reply")


def test_approve_sends_the_draft_once_and_records_who(harness):
    waiting = harness.ask(REFUND)
    first, repeated = harness.receive(command(harness, waiting, "Approve."), command(harness, waiting, "approve"))

    assert (ending(first), first["sent"][0]["to"]) == (("staff", "command"), [ANA])
    assert waiting["draft"] in first["reply"]
    assert harness.ending(waiting["email_id"]) == APPROVED
    assert [mail["to"] for mail in repeated["sent"]] == [[STAFF]]
    assert "already been settled" in body(repeated["sent"][0])
    steps = threads.show_thread(harness.services, waiting["thread_id"]).emails[0].steps
    assert [(step.step, step.by) for step in steps[-2:]] == [("approve", STAFF), ("send", None)]


def test_send_uses_the_reviewers_text_and_none_of_the_quotation(harness):
    [receipt] = harness.receive(command(harness, harness.ask(REFUND), "send\nHi Ana,\n\nYours left today."))

    assert receipt["reply"].startswith("Hi Ana,\n\nYours left today.\n\nBest regards,")
    assert not any(words in receipt["reply"] for words in ("5 business days", "==", "wrote:", "Sources"))


def test_reject_hands_the_thread_to_the_inbox(harness):
    waiting = harness.ask(REFUND)
    [receipt] = harness.receive(command(harness, waiting, "reject"))

    assert harness.ending(waiting["email_id"]) == ("escalated", "rejected")
    assert [mail["kind"] for mail in receipt["sent"]] == ["forward"]
    assert STAFF in notes(receipt["sent"][0])


def test_anything_else_gets_help_and_the_help_can_be_answered(harness):
    waiting = harness.ask(REFUND)
    unquoted = f"send\nFine by me.\n{body(waiting['sent'][0])}"
    to = str(parsed(waiting["sent"][0])["Reply-To"])
    texts = ("Looks good, I approve", "send", "Send this to Bob instead")
    mails = [*(command(harness, waiting, text) for text in texts), harness.mail(unquoted, sender=STAFF, to=to)]
    receipts = harness.receive(*mails)

    assert {(ending(r), r["sent"][0]["to"][0], len(r["sent"])) for r in receipts} == {
        (("staff", "not_understood"), STAFF, 1)
    }
    assert untouched(harness, waiting)
    harness.receive(command(harness, receipts[0], "approve"))
    assert harness.ending(waiting["email_id"]) == APPROVED


def test_help_does_not_loop_with_a_ticket_system_that_answers_everything(harness, monkeypatch):
    monkeypatch.setattr("replydesk.runtime.limits.STAFF_NOTICES_PER_HOUR", 2)
    receipt = harness.ask(REFUND)
    for _ in range(3):
        [receipt] = harness.receive(command(harness, receipt, "Your ticket has been opened."))

    assert (len(harness.sent("notice")), receipt["sent"]) == (2, [])


def test_unauthorised_or_misaddressed_commands_leave_the_review_untouched(harness):
    waiting = harness.ask(REFUND)
    guessed = str(parsed(waiting["sent"][0])["Reply-To"]).replace("@", "a@")
    [forged] = harness.receive(command(harness, waiting, "approve"), verdicts={"dmarc": "FAIL", "dkim": "FAIL"})
    others = harness.receive(
        command(harness, waiting, "approve", sender=ANA),
        command(harness, waiting, "approve", sender="sam@acme.example.evil.example"),
        command(harness, waiting, "approve", sender=ADDRESS),
        command(harness, waiting, "approve", to=guessed),
        command(harness, waiting, "approve", to=ADDRESS),
        command(harness, waiting, "approve", Auto_Submitted="auto-replied"),
    )

    assert [receipt["reason"] for receipt in (forged, *others)] == [
        *("unauthenticated", "not_staff", "not_staff", "no_address"),
        *("not_understood", "not_understood", "auto-reply"),
    ]
    assert untouched(harness, waiting)
    assert not any(ANA in mail.to for mail in harness.sent())


def test_customer_who_writes_approve_approves_nothing(harness):
    raw = harness.mail(REFUND)
    harness.receive(raw, harness.mail("approve", cites=[message_id(raw)]))

    assert not harness.sent("reply")


def test_two_reviewers_at_once_send_one_reply(harness):
    waiting = harness.ask(REFUND)
    harness.queue(command(harness, waiting, "approve"))
    harness.queue(command(harness, waiting, "send: Kim's own words.", sender="kim@acme.example"))
    slower = harness.take("intake")
    harness.once("intake", "PutItem", f"run#{waiting['email_id']}", before=lambda call: harness.step("intake"))
    harness.deliver("intake", slower)
    harness.settle()

    assert harness.all_hooks_fired()
    assert [mail.text().splitlines()[0] for mail in harness.sent("reply")] == ["Kim's own words."]
    assert [mail.to for mail in harness.sent("notice")] == [[STAFF]]


def test_approval_survives_a_crash_after_its_commit(harness):
    waiting = harness.ask(REFUND)
    harness.once("intake", "PutItem", f"run#{waiting['email_id']}", after=crash)
    harness.queue(command(harness, waiting, "approve"))
    harness.settle()

    assert harness.ending(waiting["email_id"]) == APPROVED
    assert not harness.sent("notice")


def test_reviewer_is_told_if_the_customer_has_written_since(harness):
    raw = harness.mail(REFUND)
    older, newer = harness.receive(raw, harness.mail(INVOICE, cites=[message_id(raw)]))
    [receipt] = harness.receive(command(harness, older, "approve"))

    assert "has written again" in body(receipt["sent"][0])
    assert harness.ending(older["email_id"]) == ("merged", "overtaken")
    assert REFUND in body(newer["sent"][0])
    assert not harness.sent("reply")


def test_reviewer_is_told_if_the_customer_writes_just_after_the_approval(harness):
    raw = harness.mail(REFUND)
    [waiting] = harness.receive(raw)
    harness.queue(command(harness, waiting, "approve"))
    harness.queue(harness.mail(INVOICE, cites=[message_id(raw)]))
    harness.settle()

    assert [(mail.to, "has written again" in mail.text()) for mail in harness.sent("notice")] == [([STAFF], True)]
    assert not harness.sent("reply")


def test_reviewer_is_told_if_the_source_has_changed_and_may_approve_again(harness):
    waiting = harness.ask(REFUND)
    (harness.kb / "billing/refunds.md").write_text("# Refunds\n\nA refund can take as long as 9 business days.\n")
    harness.stack.publish_folder(harness.kb)
    approval = command(harness, waiting, "approve")
    warned, copy = harness.receive(approval, approval)

    assert "has changed" in body(warned["sent"][0])
    assert (copy["outcome"], harness.ending(waiting["email_id"])) == ("duplicate", WAITING)
    assert (
        reviews.decide(harness.services, waiting["email_id"], Decision(action="approve", by="kim"))
        is ReviewResult.SOURCE_CHANGED
    )
    harness.receive(command(harness, warned, "approve"))
    assert harness.ending(waiting["email_id"]) == APPROVED


def test_reminder_follows_and_then_the_thread_is_handed_over(harness):
    waiting = harness.ask(REFUND)
    for hours, subjects in ((23, 1), (2, 2), (1, 2)):
        harness.clock.advance(hours=hours)
        harness.stack.sweep()
        assert len(harness.sent("review")) == subjects
    assert len({str(parsed(mail)["Reply-To"]) for mail in harness.sent("review")}) == 1

    harness.clock.advance(hours=47)
    harness.stack.sweep()
    assert harness.ending(waiting["email_id"]) == ("escalated", "review_timeout")
    assert "draft.txt" in attachments(harness.sent("forward")[0])
    assert (
        reviews.decide(harness.services, waiting["email_id"], Decision(action="approve", by="kim"))
        is ReviewResult.SETTLED
    )


def test_draft_in_a_taken_thread_is_not_sent_and_cancel_withdraws_it(harness):
    waiting = harness.ask(REFUND)
    threads.take(harness.services, waiting["thread_id"], "kim")
    assert (
        reviews.decide(harness.services, waiting["email_id"], Decision(action="approve", by="sam"))
        is ReviewResult.OWNED
    )

    threads.cancel(harness.services, waiting["thread_id"], "kim")
    harness.settle()
    assert harness.ending(waiting["email_id"]) == ("escalated", "cancelled")
    assert REFUND in body(harness.sent("forward")[0])
    assert not list(reviews.list_reviews(harness.services))
