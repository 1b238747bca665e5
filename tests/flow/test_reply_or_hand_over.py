"""An email comes in, and a grounded reply or a hand-over goes out."""

import pytest

from replydesk_admin.operate.threads import show_thread
from replydesk_ops.local.customer import message_id
from replydesk_ops.local.stack import open_stack
from tests.support.harness import (
    ADDRESS,
    ANA,
    CARDS,
    INVOICE,
    PASSWORD,
    REFUND,
    TRIAL,
    UNANSWERABLE,
    Clock,
    Harness,
    attachments,
    body,
    ending,
    notes,
    parsed,
    write_kb,
)
from tests.support.model_servers import BedrockServer, HttpError, Raw, reply, route


def three_replies(harness):
    receipts = [harness.ask(REFUND)]
    for question in (INVOICE, CARDS):
        receipts.append(harness.ask(question, answering=receipts[-1]))
    return receipts


def test_fourth_email_goes_to_a_person_with_the_whole_thread(harness):
    replies = three_replies(harness)
    drafts = len(harness.models.asked("draft"))
    fourth = harness.ask("And how long does a refund take by cheque?", answering=replies[-1])

    assert [(r["outcome"], r["reply_count"]) for r in replies] == [("replied", 1), ("replied", 2), ("replied", 3)]
    assert ending(fourth) == ("escalated", "reply_cap")
    assert {r["thread_id"] for r in replies} == {fourth["thread_id"]}
    assert len(harness.models.asked("draft")) == drafts
    [forward] = fourth["sent"]
    assert (forward["kind"], forward["to"]) == ("forward", ["billing@acme.example"])
    assert parsed(forward)["Reply-To"] == ANA
    seven = [REFUND, "5 business days", INVOICE, "Billing page", CARDS, "Visa and Mastercard", "by cheque"]
    opening, _, transcript = body(forward).replace("\r\n", "\n").partition("\n\n")
    why, still_open, excerpt = opening.splitlines()
    assert why.startswith("Why this came to the team: The conversation has gone on after our automatic replies")
    assert (still_open, "by cheque" in excerpt) == ("Still open: this message.", True)
    places = [transcript.index(words) for words in seven]
    assert places == sorted(places)
    assert "reply_cap" in notes(forward)
    assert "reply_cap" not in body(forward)
    assert sum(name.endswith(".eml") for name in attachments(forward)) == 4


def test_later_mail_in_a_handed_over_thread_goes_to_the_inbox_too(harness):
    raw = harness.mail(UNANSWERABLE)
    harness.receive(raw)
    later = harness.ask(REFUND, cites=[message_id(raw)])

    assert ending(later) == ("escalated", "human_owned")
    assert UNANSWERABLE in body(later["sent"][0])
    assert not harness.sent("reply")


@pytest.mark.parametrize(
    ("question", "department", "document", "fact"),
    [
        (REFUND, "billing", "billing/refunds.md", "5 business days"),
        (PASSWORD, "support", "support/password.md", "Forgot password"),
        (TRIAL, "sales", "sales/trial.md", "14 days"),
    ],
)
def test_each_department_answers_from_its_documents(harness, question, department, document, fact):
    receipt = harness.ask(question)

    assert (receipt["outcome"], receipt["department"], receipt["draft"]) == ("replied", department, None)
    assert [citation["document"] for citation in receipt["citations"]] == [document]
    assert fact in receipt["reply"]
    assert document not in receipt["reply"], "a path is no use to a customer"


def test_reply_is_in_the_same_thread_signed_and_marked_automatic(harness):
    raw = harness.mail(REFUND, sender=f"Ana <{ANA.upper()}>", subject="My refund")
    [receipt] = harness.receive(raw)
    mail = parsed(receipt["sent"][0])

    assert (mail["From"], mail["To"], mail["Subject"]) == (f"Acme Support <{ADDRESS}>", ANA, "Re: My refund")
    assert mail["In-Reply-To"] == mail["References"] == message_id(raw)
    assert mail["Auto-Submitted"] == "auto-replied"
    assert "Best regards,\nAcme Support" in receipt["reply"]
    assert "automatic reply" in receipt["reply"]


def test_department_sticks_and_the_draft_knows_the_history(harness):
    second = harness.ask(PASSWORD, answering=harness.ask(REFUND))

    assert (second["outcome"], second["department"]) == ("replied", "billing")
    assert len(harness.models.asked("triage")) == 2
    assert "5 business days" in harness.models.asked("draft")[-1].text
    assert REFUND in harness.models.asked("draft")[-1].text


def test_invalid_classification_falls_back_to_the_default_department(harness):
    harness.models.always("triage", route("astrology"))

    assert harness.ask(REFUND)["department"] == "support"


def test_question_that_the_documents_do_not_answer_goes_to_a_person(harness):
    receipt = harness.ask(UNANSWERABLE)

    assert ending(receipt) == ("escalated", "no_answer")
    assert [mail["kind"] for mail in receipt["sent"]] == ["forward", "notice"]


def test_draft_that_fails_its_checks_reaches_staff_as_an_attachment(harness):
    harness.models.always("draft", reply("A refund takes 99 days.", "S1"))
    receipt = harness.ask(REFUND)

    assert ending(receipt) == ("escalated", "ungrounded")
    assert "99 days" in receipt["draft"]
    assert b"99 days" in attachments(receipt["sent"][0])["draft.txt"].get_payload(decode=True)
    assert "99 days" not in body(receipt["sent"][0])


def test_mail_that_needs_a_person_is_classified_and_not_drafted(harness):
    receipt = harness.ask("About my refund: I want to speak to a human.")

    assert (*ending(receipt), receipt["department"]) == ("escalated", "needs_person", "billing")
    assert not harness.models.asked("draft")
    assert len(notes(receipt["sent"][0]).split("\n\n")[0].splitlines()) == 2, "the reason, and then the rule"


def test_no_model_sees_a_card_number(harness):
    first = harness.ask(f"I paid with 4111 1111 1111 1111. {REFUND}", subject="Card 4111111111111111")
    harness.ask(INVOICE, answering=first)

    assert {request.kind for request in harness.models.requests} == {"triage", "embed", "draft", "judge"}
    assert not any("41111111" in request.text.replace(" ", "") for request in harness.models.requests)


@pytest.mark.parametrize("kind", ["triage", "embed", "draft"])
@pytest.mark.parametrize(
    "failure", [HttpError(503), Raw("<html>Gateway</html>", "text/html")], ids=["down", "nonsense"]
)
def test_failing_model_is_retried_a_few_times_and_then_a_person_gets_the_email(harness, kind, failure):
    harness.models.always(kind, failure)
    receipt = harness.ask(REFUND)

    assert ending(receipt) == ("escalated", "model_error")
    assert REFUND in body(receipt["sent"][0])
    assert 1 < len(harness.models.asked(kind)) <= 5


def test_staff_learn_of_a_legal_threat_even_when_the_model_is_down(harness):
    harness.models.always("triage", HttpError(503))

    receipt = harness.ask("Refund me, or my lawyer will sue you.")

    assert ending(receipt) == ("escalated", "model_error")
    assert "my lawyer will sue you" in body(receipt["sent"][0])


def test_model_that_recovers_still_answers(harness):
    harness.models.script("draft", HttpError(429), HttpError(500))

    assert harness.ask(REFUND)["outcome"] == "replied"


def test_changing_a_figure_changes_the_next_answer_but_not_a_run_under_way(harness):
    under_way = harness.queue(harness.mail(REFUND))
    harness.step("intake")
    (harness.kb / "billing/refunds.md").write_text("# Refunds\n\nA refund can take as long as 9 business days.\n")
    harness.stack.publish_folder(harness.kb)
    harness.settle()

    assert harness.ending(under_way) == ("replied", "answered")
    assert "5 business days" in harness.sent("reply")[0].text()
    assert "9 business days" in harness.ask(REFUND)["reply"]


def test_before_the_first_release_mail_goes_to_the_fallback_inbox(home):
    with open_stack(home) as stack:
        receipt = Harness(stack, Clock(), None, None).ask(REFUND)

        assert ending(receipt) == ("escalated", "no_release")
        assert receipt["sent"][0]["to"] == [stack.services.resources.fallback_inbox]


def test_bedrock_answers_too(home, tmp_path):
    with BedrockServer() as bedrock, open_stack(home) as stack:
        stack.publish_folder(write_kb(tmp_path / "kb", bedrock))

        assert "5 business days" in Harness(stack, Clock(), None, bedrock).ask(REFUND)["reply"]
        assert not bedrock.refused


def test_thread_shows_every_step_with_its_passages_model_and_tokens(harness):
    thread = show_thread(harness.services, harness.ask(REFUND)["thread_id"]).model_dump()

    assert [turn["author"] for turn in thread["transcript"]] == ["customer", "agent"]
    [email] = thread["emails"]
    assert [step["step"] for step in email["steps"]] == ["intake", "retrieve", "draft", "send"]
    assert email["steps"][2]["model"]
    assert email["steps"][2]["tokens_in"] > 0
    assert email["passages"][0]["document"] == "billing/refunds.md"
