"""A staff reply becomes a suggested answer, and accepting that closes the gap in the documents."""

from replydesk.domain.context import EmailContext
from replydesk.domain.message import Email
from replydesk.threads import review
from replydesk_admin.operate import customers, reruns, reviews, suggestions
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.gaps import gaps
from replydesk_ops.keyless.suggestions import suggested_answer as keyless_suggested_answer
from replydesk_ops.local.customer import message_id
from tests.support.drafting import turn
from tests.support.harness import ADDRESS, ANA, BEN, REFUND, STAFF, UNANSWERABLE, body, ending
from tests.support.model_servers import HttpError, call, route
from tests.support.traces import files_containing

ANSWER = "We sponsor a beekeeping festival once a year."
SUGGESTION = call(
    "suggest_answer", teaches=True, question=UNANSWERABLE, answer=f"{ANSWER} Ana, order FW-10423 is fine."
)


def answered_by_staff(harness, question=f"{UNANSWERABLE} My order is FW-10423."):
    asked = harness.mail(question, sender=f"Ana Lee <{ANA}>")
    harness.receive(asked)
    harness.ask(f"Hi Ana,\n\n{ANSWER}", sender=STAFF, to=ANA, Cc=ADDRESS, cites=[message_id(asked)])
    return message_id(asked)


def waiting(harness):
    return list(suggestions.list_suggestions(harness.services))


def test_an_answer_to_an_unanswered_thread_is_suggested_and_is_live_only_once_accepted(harness):
    harness.models.script("suggestion", SUGGESTION)
    answered_by_staff(harness)
    [suggested] = waiting(harness)
    assert (suggested.question, suggested.answer, suggested.by) == (UNANSWERABLE, ANSWER, STAFF)
    assert ending(harness.ask(UNANSWERABLE, sender=BEN)) == ("escalated", "no_answer")
    assert [(gap.count, gap.answered_by) for gap in gaps(harness.services)] == [(2, None)]

    harness.clock.advance(days=1, hours=7)
    harness.stack.sweep()
    assert f"{suggested.suggestion_id}  {UNANSWERABLE}\n  {ANSWER}" in body(harness.sent()[-1]).replace("\r", "")

    saved = suggestions.accept(harness.services, suggested.suggestion_id, "kim")
    harness.settle()
    assert (waiting(harness), saved.by) == ([], "kim")
    assert ANSWER in harness.ask(UNANSWERABLE, sender="cy@customer.example")["reply"]
    for gap in gaps(harness.services):
        for email_id in gap.to_try:
            reruns.rerun(harness.services, email_id, "kim")
    harness.settle()
    assert [gap.answered_by for gap in gaps(harness.services)] == [saved.document]


def test_only_the_first_staff_answer_to_an_unanswerable_question_is_used_for_a_suggestion(harness):
    asked = answered_by_staff(harness)
    harness.ask("Anything else?", sender=STAFF, to=ANA, Cc=ADDRESS, cites=[asked])
    answered_by_staff(harness, REFUND)

    assert (len(harness.models.asked("suggestion")), waiting(harness)) == (1, [])


def test_a_corrected_draft_is_suggested_and_erased_with_its_customer(harness_with, home):
    harness = harness_with(mode="review")
    harness.models.script(
        "suggestion", call("suggest_answer", teaches=True, question=REFUND, answer="Nine zebra days.")
    )
    email_id = harness.ask(REFUND)["email_id"]
    reviews.decide(harness.services, email_id, review.Decision(action="edit", by="sam", text="It takes 9 days."))
    harness.settle()

    assert [each.answer for each in waiting(harness)] == ["Nine zebra days."]
    assert all(text in harness.models.asked("suggestion")[0].text for text in ("5 business days", "It takes 9 days."))
    customers.erase(harness.services, find_customer_data(harness.services, ANA))
    harness.stack.forget_erased()
    assert (waiting(harness), files_containing(home, "zebra")) == ([], set())


def test_a_model_that_is_down_costs_only_the_suggestion(harness):
    harness.models.always("suggestion", HttpError(503))
    answered_by_staff(harness)

    assert (waiting(harness), harness.dead_letters("intake")) == ([], 0)


def test_a_gap_counts_only_the_question_that_failed(harness):
    reply = "A refund can take as long as 5 business days."
    harness.models.script("triage", route("billing", questions=[REFUND, UNANSWERABLE]))
    partial = call(
        "submit_reply", reply=reply, citations=["billing/refunds.md"], kind="partial", left_open=UNANSWERABLE
    )
    harness.models.script("draft", partial)

    assert ending(harness.ask(f"{REFUND} {UNANSWERABLE}")) == ("escalated", "partly_answered")
    assert [gap.question for gap in gaps(harness.services)] == [UNANSWERABLE]


def test_without_a_model_an_edit_is_suggested_only_if_it_adds_a_figure():
    asked = turn(REFUND).model_copy(update={"questions": (REFUND,)})
    context = EmailContext(email=Email(customer=ANA, customer_name="Ana Lee"), unanswered=(asked,))
    corrected = "Hi Ana,\n\nA refund takes 9 days. Yours is with Ana Lee's bank.\n\nBest regards,\nSam"

    assert keyless_suggested_answer(context, "It takes 5 days.", corrected).answer == "A refund takes 9 days."
    assert keyless_suggested_answer(context, "It takes 5 days.", "Allow five days, please.") is None
