"""An erasure and a request that is slow or fails must lose no new email, and leave nothing behind."""

import pytest

from replydesk.mail.composing import File
from replydesk.threads.review import Decision
from replydesk_admin.operate import customers, replying, reviews, running_actions
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_ops.local.customer import message_id
from tests.support.harness import ANA, INVOICE, REFUND, STAFF, Crash, crash
from tests.support.traces import stored_keys


def erase(harness):
    customers.erase(harness.services, find_customer_data(harness.services, ANA))


def expire(harness):
    harness.clock.advance(days=31)
    harness.stack.sweep()


def overtaken_by_an_erased_email(harness, text):
    """Queue an email as far as its draft, and then add an erased one to its thread, as a stalled worker would."""
    erased_id = harness.queue(raw := harness.mail(INVOICE))
    harness.step("intake")
    stalled = harness.services.runs.get(erased_id).event
    erase(harness)
    harness.settle()
    email_id = harness.queue(harness.mail(text, cites=[message_id(raw)]))
    harness.step("intake", "retrieve", "draft")
    thread = harness.services.threads.join(stalled, stalled.context.email, harness.clock())
    assert thread.emails == (email_id, erased_id)
    return email_id


def assert_a_person_has(harness, email_id, text):
    harness.settle()
    assert harness.ending(email_id) == ("escalated", "fault")
    assert text in harness.sent("forward")[0].text()


@pytest.mark.parametrize("text", [REFUND, "Please resend order A."], ids=["reply", "action"])
def test_an_email_that_an_erased_one_overtakes_goes_to_a_person(shop, text):
    assert_a_person_has(shop, overtaken_by_an_erased_email(shop, text), text)


@pytest.mark.parametrize("decision", ["approve", "reject", None])
def test_a_draft_in_review_that_an_erased_email_overtakes_goes_to_a_person(harness_with, decision):
    harness = harness_with(mode="review")
    email_id = overtaken_by_an_erased_email(harness, REFUND)
    harness.settle()

    if decision:
        reviews.decide(harness.services, email_id, Decision(action=decision, by="kim"))
    else:
        harness.clock.advance(hours=25)
        harness.stack.sweep()

    assert_a_person_has(harness, email_id, REFUND)


def reply_with_a_file(harness, thread_id):
    harness.once("operator", "PutItem", "run#", before=crash)
    replying.reply(harness.services, thread_id, STAFF, "Here it is.", [File("invoice.txt", "text/plain", b"To Ana")])


def run_a_long_action(harness, thread_id):
    services = harness.services
    asked = running_actions.ask_check(services, thread_id, STAFF, "resend_receipt", {"order": "A"})
    harness.settle()
    confirmation = running_actions.find_check(services, thread_id, STAFF, asked.request_id).confirmation
    harness.once("operator", "PutItem", "run#", before=crash)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("replydesk.store.contexts.MAX_INLINE_BYTES", 0)
        running_actions.run_action(services, thread_id, STAFF, asked.request_id, confirmation)


@pytest.mark.parametrize("delete", [erase, expire])
@pytest.mark.parametrize("work", [reply_with_a_file, run_a_long_action])
def test_what_staff_stored_just_before_a_crash_is_deleted_with_the_thread(shop_with, work, delete):
    harness = shop_with(settings="retention_days = 30\n")
    first = harness.ask(REFUND)
    with pytest.raises(Crash):
        work(harness, first["thread_id"])
    assert any(first["email_id"] not in key for key in harness.services.bucket.keys("dossiers/"))

    delete(harness)

    assert list(harness.services.bucket.keys("dossiers/")) == []
    assert not any(key.startswith("thread#") for key in stored_keys(harness))
