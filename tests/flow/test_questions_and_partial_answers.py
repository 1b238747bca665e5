"""The agent asks questions back, answers in part, drafts for staff, and remembers a customer's other threads."""

import pytest

from replydesk.domain.events import STEPS
from replydesk.tasks import retention
from replydesk.threads.review import Decision, apply_decision
from tests.support.harness import (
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
    notes,
)
from tests.support.model_servers import HttpError, call, route

ASK = call("submit_reply", reply="Hello,\n\nWhat do you see when it fails?", citations=[], kind="question")
PART = call(
    "submit_reply",
    reply="A refund can take as long as 5 business days.",
    citations=["billing/refunds.md"],
    kind="partial",
    left_open=UNANSWERABLE,
)
BOTH = f"{REFUND} {UNANSWERABLE}"
REST = "has the rest of your email"
PARTLY = ("escalated", "partly_answered")
WANTS_REFUND = route("billing", "account_action", questions=[REFUND])


def test_agent_asks_a_question_back_but_not_twice_in_a_row(harness):
    harness.models.always("draft", ASK)
    first = harness.ask("its not working")
    second = harness.ask("still not", answering=first)

    assert (*ending(first), first["reply_count"]) == ("replied", "asked", 1)
    assert (*ending(second), second["reply"]) == ("escalated", "ungrounded", None)
    assert "may not ask back" in notes(second["sent"][0])


def test_thumbs_up_in_answer_to_our_question_is_triaged_by_the_model(harness):
    harness.models.script("draft", ASK)
    harness.ask("👍", answering=harness.ask("its not working"))

    assert len(harness.models.asked("triage")) == 2


def test_follow_up_is_given_what_the_earlier_replies_cited(harness):
    second = harness.ask(INVOICE, answering=harness.ask(REFUND))

    context = harness.services.contexts.get(harness.services.runs.get(second["email_id"]).event)
    assert [each.document for each in context.cited_before] == ["billing/refunds.md"]


def test_last_reply_is_never_a_question(harness):
    second = harness.ask(INVOICE, answering=harness.ask(REFUND))
    harness.models.always("draft", ASK)
    third = harness.ask("its not working", answering=second)

    assert (third["outcome"], third["reply_count"]) == ("escalated", 2)


@pytest.mark.parametrize("dies", [False, True])
def test_partial_answer_is_followed_by_its_hand_over(harness, dies):
    harness.models.script("draft", PART)
    if dies:
        harness.once("send", "SendEmail", after=crash)
    email_id = harness.queue(harness.mail(BOTH))
    harness.settle()

    (answer,), (forward,) = harness.sent("reply"), harness.sent("forward")
    assert harness.ending(email_id) == PARTLY
    assert REST in body(answer)
    assert UNANSWERABLE in notes(forward)
    assert "5 business days" in body(forward)
    assert "possibly" not in body(forward).lower()


def test_partial_answer_needs_no_notice_as_well(harness_with):
    harness = harness_with("handover_notice = true")
    harness.models.script("draft", PART)
    receipt = harness.ask(BOTH)

    assert "5 business days" in receipt["reply"]
    assert sorted(mail["kind"] for mail in receipt["sent"]) == ["forward", "reply"]


@pytest.mark.parametrize("action", ["approve", "edit"])
def test_rest_of_a_reviewed_partial_answer_reaches_a_person(harness_with, action):
    harness = harness_with(mode="review")
    harness.models.script("draft", PART)
    receipt = harness.ask(BOTH)
    apply_decision(
        harness.services.runs.get(receipt["email_id"]), Decision(action=action, by=STAFF, text="No."), harness.services
    )
    harness.settle()

    assert f"a person has this part: {UNANSWERABLE}" in body(receipt["sent"][0])
    assert harness.ending(receipt["email_id"]) == PARTLY
    assert (REST in body(harness.sent("reply")[0])) == (action == "approve")
    assert UNANSWERABLE in notes(harness.sent("forward")[0])
    assert len(harness.models.asked("suggestion")) == (action == "edit")


def test_request_for_an_action_reaches_staff_with_a_draft(harness):
    harness.models.script("triage", WANTS_REFUND)
    receipt = harness.ask(f"Refund me. {REFUND}")

    assert (*ending(receipt), receipt["reply"]) == ("escalated", "needs_person", None)
    assert "5 business days" in attachments(receipt["sent"][0])["draft.txt"].get_content()


def test_request_for_an_action_does_not_wait_for_a_model_that_is_down(harness):
    harness.models.script("triage", WANTS_REFUND)
    harness.models.always("draft", HttpError(503))

    assert ending(harness.ask("Refund me.")) == ("escalated", "needs_person")
    assert len(harness.models.asked("draft")) == 1


def test_safety_issue_is_handed_over_without_a_draft(harness):
    harness.models.script("triage", route("support", "safety"))

    assert ending(harness.ask("It caught fire.")) == ("escalated", "needs_person")
    assert not harness.models.asked("draft")


def test_later_email_cannot_answer_one_that_needs_a_person(harness):
    harness.models.script("triage", WANTS_REFUND)
    raw = harness.mail("Refund me.", Message_ID="<first@customer.example>")
    harness.queue(raw)
    harness.step("intake", "retrieve")
    held_back = harness.take("draft")
    second = harness.queue(harness.mail(INVOICE, cites=["<first@customer.example>"]))
    harness.step("intake", "retrieve", "draft", "escalate")
    harness.deliver("draft", held_back)
    harness.settle()

    assert harness.ending(second) == ("escalated", "needs_person")
    assert not harness.sent("reply")


def test_model_reads_this_customers_other_threads_and_nobody_elses(harness):
    harness.ask(f"I keep llamas. {REFUND}")
    harness.ask(f"I keep geese. {REFUND}", sender=BEN)
    harness.ask(f"I am a forger. {REFUND}", verdicts={"dkim": "FAIL", "dmarc": "FAIL"})
    harness.models.reset()
    receipt = harness.ask(INVOICE)

    assert ending(receipt) == ("replied", "answered")
    shown = "".join(request.text for request in harness.models.requests)
    assert [word in shown for word in ("llamas", "geese", "forger")] == [True, False, False]
    stored = harness.services.contexts.of(harness.services.runs.get(receipt["email_id"]))
    assert "llamas" not in stored.model_dump_json(), "a copy would outlive that thread's retention"


def test_expired_thread_is_forgotten(harness_with):
    harness = harness_with("retention_days = 30")
    harness.ask(f"I keep llamas. {REFUND}")
    harness.clock.advance(days=31)
    retention.delete_expired_mail(harness.services)
    harness.settle()
    harness.ask(INVOICE)

    assert "llamas" not in harness.models.asked("draft")[-1].text


def test_new_customer_costs_one_query(harness):
    harness.ask(REFUND)

    assert [each.caller for each in harness.calls if each.operation == "Query" and each.caller in STEPS] == ["intake"]


def test_email_that_chases_a_staff_owned_thread_goes_to_its_owner(harness):
    first = harness.ask(UNANSWERABLE)
    harness.services.threads.take(first["thread_id"], STAFF)
    harness.models.script("triage", route("billing", chases=1), route("billing", chases=0))
    chasing, other = harness.ask("Any news on the bees?", subject="Hello?"), harness.ask(REFUND, subject="Refund")

    assert (*ending(chasing), chasing["department"]) == ("escalated", "chasing", first["department"])
    assert [mail["to"] for mail in chasing["sent"]] == [[STAFF, "support@acme.example"], [ANA]]
    assert harness.thread(chasing["email_id"]).owner == STAFF
    assert first["thread_id"] in notes(chasing["sent"][0])
    assert ending(other) == ("replied", "answered")
