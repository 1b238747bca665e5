"""Staff take and release threads, and get suggested drafts, copies and a digest. Customers may get a notice."""

from replydesk_admin.operate import threads
from replydesk_ops.local.customer import message_id
from tests.support.harness import (
    ADDRESS,
    ANA,
    BEN,
    INVOICE,
    REFUND,
    STAFF,
    UNANSWERABLE,
    attachments,
    body,
    crash,
    ending,
)
from tests.support.model_servers import verdict

COPIES_AND_NOTICES = "copy_replies = true\nhandover_notice = true"


def staff_answer(harness, text="I will see to it myself.", **mail):
    return harness.mail(text, sender=STAFF, to=ANA, Cc=ADDRESS, **mail)


def test_staff_members_own_answer_joins_the_transcript_and_takes_the_thread(harness):
    first = harness.ask(REFUND)
    raw = staff_answer(harness, answering=first)
    [taken] = harness.receive(raw)
    later = harness.ask(INVOICE, cites=[message_id(raw)])

    assert (ending(taken), taken["thread_id"], taken["sent"]) == (("staff", "takeover"), first["thread_id"], [])
    assert (ending(later), later["reply_count"]) == (("escalated", "human_owned"), 1)
    text = body(later["sent"][0])
    assert text.index("5 business days") < text.index("see to it myself") < text.rindex(INVOICE)


def test_staff_answer_does_not_swallow_a_question_that_is_under_way(harness):
    first = harness.ask(REFUND)
    question = harness.queue(harness.mail(INVOICE, answering=first))
    harness.step("intake", "retrieve", "draft")
    harness.queue(staff_answer(harness, answering=first))
    harness.step("intake", "escalate")
    harness.settle()

    assert harness.ending(question) == ("escalated", "human_owned")
    assert INVOICE in body(harness.sent("forward")[0])


def test_staff_own_a_thread_that_they_began(harness):
    raw = staff_answer(harness)
    _, answer = harness.receive(raw, harness.mail(REFUND, cites=[message_id(raw)]))

    assert ending(answer) == ("escalated", "human_owned")


def test_forged_answer_and_internal_note_change_neither_owner_nor_transcript(harness):
    first = harness.ask(REFUND)
    harness.receive(staff_answer(harness, answering=first), verdicts={"dmarc": "FAIL", "dkim": "FAIL"})
    note = harness.ask("This customer is a nuisance.", sender=STAFF, answering=first)
    thread = threads.show_thread(harness.services, first["thread_id"])

    assert (note["outcome"], note["sent"][0]["to"]) == ("staff", [STAFF])
    assert (thread.owner, len(thread.transcript)) == (None, 2)


def test_staff_member_may_ask_as_any_customer_might(harness):
    assert harness.ask(REFUND, sender=STAFF)["outcome"] == "replied"


def test_releasing_a_thread_does_not_reset_the_cap(harness_with):
    harness = harness_with("max_replies = 1")
    first = harness.ask(REFUND)
    threads.take(harness.services, first["thread_id"], "sam")
    threads.release(harness.services, first["thread_id"])

    assert ending(harness.ask(INVOICE, answering=first)) == ("escalated", "reply_cap")


def test_released_thread_is_answered_again(harness):
    raw = harness.mail(UNANSWERABLE)
    [handed] = harness.receive(raw)
    threads.release(harness.services, handed["thread_id"])

    assert harness.ask(REFUND, cites=[message_id(raw)])["outcome"] == "replied"


def test_suggest_forwards_every_mail_with_a_draft(harness_with):
    harness = harness_with(mode="suggest")
    raw = harness.mail(REFUND)
    receipts = harness.receive(raw, harness.mail(INVOICE, cites=[message_id(raw)]))

    assert [ending(receipt) for receipt in receipts] == [("escalated", "suggest")] * 2
    assert b"Billing page" in attachments(receipts[1]["sent"][0])["draft.txt"].get_payload(decode=True)
    assert not harness.sent("reply")


def test_replies_can_be_copied_to_the_department_whose_bounce_suppresses_nobody(harness_with):
    harness = harness_with(COPIES_AND_NOTICES)
    assert harness.ask(REFUND)["sent"][0]["to"] == [ANA, "billing@acme.example"]

    details = {"bounceType": "Permanent", "bouncedRecipients": [{"emailAddress": "billing@acme.example"}]}
    harness.stack.aws.ses.report(harness.sent()[0], "Bounce", details)
    assert harness.ask(INVOICE)["outcome"] == "replied"


def test_notice_is_sent_once_per_thread_and_does_not_count_toward_the_cap(harness_with):
    harness = harness_with(COPIES_AND_NOTICES)
    harness.once("escalate", "PutItem", "run#", before=crash)
    email_id = harness.queue(harness.mail(UNANSWERABLE))
    harness.settle()
    [notice] = harness.sent("notice")
    threads.release(harness.services, harness.thread(email_id).thread_id)
    again = harness.ask(UNANSWERABLE, cites=[harness.id_of(notice)])

    assert notice.to == [ANA]
    assert (again["thread_id"], again["reply_count"]) == (harness.thread(email_id).thread_id, 0)
    assert len(harness.sent("notice")) == 1


def test_no_notice_to_a_sender_who_may_not_have_written(harness_with):
    harness = harness_with(COPIES_AND_NOTICES)
    harness.ask(UNANSWERABLE, verdicts={"dmarc": "FAIL", "dkim": "FAIL"})
    harness.ask(UNANSWERABLE, Reply_To=BEN)
    harness.ask(UNANSWERABLE, Auto_Submitted="auto-replied")

    assert [mail.kind for mail in harness.sent()] == ["forward", "forward"]


def test_digest_lists_a_question_whose_draft_failed_its_checks(harness):
    harness.models.always("judge", verdict(keeps_private=False))
    receipt = harness.ask(REFUND)
    harness.clock.advance(hours=31)
    harness.stack.sweep()

    [digest] = harness.sent_to_staff("notice")
    assert receipt["reason"] == "ungrounded"
    assert receipt["email_id"] in body(digest).partition("the documents did not answer")[2]


def test_digest_goes_once_and_only_when_there_is_something_in_it(harness_with):
    harness = harness_with(mode="review")
    harness.clock.advance(hours=8)
    harness.stack.sweep()
    assert not harness.sent()

    waiting = harness.ask(REFUND)
    aside = harness.ask("Away.", sender=BEN, Auto_Submitted="auto-replied")
    harness.ask(UNANSWERABLE)
    harness.clock.advance(hours=23)
    harness.stack.sweep()
    harness.stack.sweep()

    [digest] = harness.sent_to_staff("notice")
    assert digest.to == ["support@acme.example"]
    assert all(words in body(digest) for words in (waiting["email_id"], aside["email_id"], "beekeeping"))
