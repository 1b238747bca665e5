"""How many AWS calls an email takes, and that the ways of saving calls do not change behaviour."""

import pytest

from replydesk.domain.message import Email
from replydesk.domain.settings import Limits
from replydesk.runtime.limits import RateLimit
from replydesk_ops.local.customer import message_id
from replydesk_ops.local.wire import json_response
from tests.support.harness import ANA, BEN, CARDS, INVOICE, LONG_PADDING, REFUND, STAFF, TRIAL, ending
from tests.support.model_servers import HttpError

CONFLICT = {
    "__type": "TransactionCanceledException",
    "CancellationReasons": [{"Code": "None"}, {"Code": "None"}, {"Code": "TransactionConflict"}],
}


def test_a_first_email_takes_26_calls_and_each_later_one_30(harness):
    # Warm up, so that the functions have fetched the release before calls are counted.
    harness.ask(TRIAL, sender=BEN)
    cites, counts = [], []
    for question in (REFUND, INVOICE, CARDS):
        raw = harness.mail(question, cites=cites)
        harness.calls.clear()
        harness.queue(raw)
        harness.settle()
        counts.append(sum(call.caller in harness.stack.lambdas.functions for call in harness.calls))
        cites += [message_id(raw), harness.id_of(harness.sent()[-1])]

    assert counts == [26, 30, 30]
    assert len(harness.sent("reply")) == 4


def test_no_queued_message_holds_a_customers_words(harness):
    harness.ask(REFUND)
    queued = [call.body for call in harness.calls if call.operation == "SendMessage"]

    assert len(queued) == 3
    assert not [body for body in queued if b"refund" in body or ANA.encode() in body]


def test_long_email_is_stored_in_the_bucket_and_read_back_into_its_thread(harness):
    first = harness.ask(REFUND + LONG_PADDING)
    second = harness.ask(INVOICE, answering=first)
    run = harness.services.runs.get(second["email_id"])

    assert ending(first) == ending(second) == ("replied", "answered")
    assert list(harness.services.bucket.keys(f"dossiers/{first['email_id']}/"))
    assert len(bytes(harness.services.table.get(f"run#{first['email_id']}")["record"])) < 1024
    assert harness.services.contexts.of(run).history[0].text == (REFUND + LONG_PADDING).strip()


@pytest.mark.parametrize(
    "mail",
    [{}, {"Auto_Submitted": "auto-replied"}, {"sender": STAFF, "Cc": ANA}],
    ids=["a question", "a robot's", "staff's answer"],
)
def test_intake_writes_a_long_email_to_the_bucket_once(harness, mail):
    email_id = harness.queue(harness.mail(REFUND + LONG_PADDING, **mail))
    harness.step("intake")

    assert sum((call.caller, call.operation) == ("intake", "PutObject") for call in harness.calls) == 1
    assert isinstance(harness.services.runs.get(email_id).event.context, str)


def test_long_email_that_intake_gives_up_on_is_stored_in_the_bucket(harness):
    harness.models.always("triage", HttpError(401))
    receipt = harness.ask(REFUND + LONG_PADDING)

    assert ending(receipt) == ("escalated", "model_error")
    assert isinstance(harness.services.runs.get(receipt["email_id"]).event.context, str)


def test_email_refused_by_one_rate_limit_does_not_count_toward_the_others(harness):
    limits = Limits(per_sender_per_day=1, per_text_per_day=1)

    def take(customer, text):
        return RateLimit.for_mail(
            Email(customer=customer, new_text=text), limits, harness.services, any_text=False
        ).take()

    assert take(ANA, "one") is None
    assert take(BEN, "one") == "limits.per_text_per_day = 1"
    assert take(BEN, "two") is None


@pytest.mark.parametrize("times", [1, 5])
def test_senders_that_collide_on_a_counter_try_again(harness, times):
    harness.once("send", "TransactWriteItems", before=lambda call: json_response(CONFLICT, 400), times=times)

    assert ending(harness.ask(REFUND)) == ("replied", "answered")
    assert harness.all_hooks_fired()
    assert len(harness.sent()) == 1
