"""Mail that is not a question for the agent: copies, forwards, staff answers, reactions and inbox auto-replies."""

import pytest

from replydesk.domain.phrases import translations
from replydesk.mail.composing import File
from replydesk_admin.operate import threads
from replydesk_admin.operate.aside import retry
from replydesk_ops.local.customer import message_id
from replydesk_ops.local.ses import passing_verdicts
from tests.flow.test_staff_replies import attached
from tests.support.harness import ADDRESS, ANA, BEN, INVOICE, REFUND, STAFF, UNANSWERABLE, body, ending, parsed
from tests.support.model_servers import route

INBOX = "support@acme.example"
FORWARD = f"---------- Forwarded message ----------\nFrom: Ana <{ANA}>\nSubject: Refund\nTo: {STAFF}\n\n{REFUND}"


def test_mail_with_us_only_in_cc_goes_to_a_person_who_sees_the_other_recipients(harness):
    receipt = harness.ask(f"Hi Priya,\n\n{REFUND}", to=BEN, Cc=ADDRESS)

    assert (ending(receipt), [mail["kind"] for mail in receipt["sent"]]) == (("escalated", "only_copied"), ["forward"])
    assert f"Also to: {BEN}\n" in body(receipt["sent"][0]).replace("\r", "")
    assert threads.show_thread(harness.services, receipt["thread_id"]).transcript[0].others == [BEN]


def test_mail_by_bcc_or_redirect_or_with_others_in_cc_is_answered(harness):
    receipts = [harness.ask(REFUND, to=BEN), harness.ask(REFUND, Cc=BEN), harness.ask(REFUND, to=ANA, Cc=ADDRESS)]

    assert [receipt["outcome"] for receipt in receipts] == ["replied"] * 3


def test_answer_from_the_shared_mailbox_takes_the_thread_if_it_is_authentic(harness):
    first = harness.ask(REFUND)
    answer = {"sender": ADDRESS, "to": ANA, "Cc": ADDRESS, "answering": first}
    harness.ask("Forged.", verdicts={"dmarc": "FAIL", "dkim": "FAIL"}, **answer)
    assert harness.thread(first["email_id"]).owner is None

    assert ending(harness.ask("I will see to it.", **answer)) == ("staff", "takeover")
    assert ending(harness.ask(INVOICE, answering=first)) == ("escalated", "human_owned")


@pytest.mark.parametrize("order", [1, -1])
def test_staff_answer_in_the_same_burst_wins(harness, order):
    question = harness.mail(REFUND)
    answer = harness.mail("I have this.", sender=STAFF, to=ANA, Cc=ADDRESS, cites=[message_id(question)])
    receipts = harness.receive(*[answer, question][::order], burst=True)

    assert sorted(receipt["reason"] for receipt in receipts) == ["human_owned", "takeover"]
    assert not harness.sent("reply")


@pytest.mark.parametrize(
    ("text", "mail"),
    [
        (FORWARD, {"subject": "Fwd: Refund"}),
        (FORWARD, {"subject": "Can you take this one"}),
        (FORWARD, {"References": "<hers@customer.example>"}),
        (f"On Mon, 1 Mar 2027 at 01:00, Ana <{ANA}> wrote:\n> {REFUND}", {}),
    ],
    ids=["marked", "retitled", "citing", "quoted"],
)
def test_colleagues_forward_goes_to_the_inbox_and_to_nobody_in_its_body(harness, text, mail):
    receipt = harness.ask(text, sender=STAFF, **mail)
    [sent] = harness.sent()

    assert (ending(receipt), sent.to, parsed(sent)["Reply-To"]) == (("escalated", "forwarded"), [INBOX], STAFF)
    assert REFUND in body(sent)


@pytest.mark.parametrize("mode", ["auto", "review"])
def test_mail_that_staff_must_act_on_has_no_auto_submitted_header(harness_with, mode):
    harness = harness_with(mode=mode)
    harness.ask(UNANSWERABLE if mode == "auto" else REFUND)
    [sent] = harness.sent_to_staff()

    assert not {"Auto-Submitted", "X-Auto-Response-Suppress"} & set(parsed(sent))
    assert "X-Replydesk" in parsed(sent)


@pytest.mark.parametrize(
    ("sender", "cites", "verdict", "most"),
    [
        (INBOX, True, "PASS", 3),
        (INBOX, False, "PASS", 4),
        (INBOX, False, "FAIL", 4),
        ("desk@tickets.example", True, "PASS", 1),
        ("desk@tickets.example", True, "FAIL", 1),
        ("desk@tickets.example", False, "PASS", 4),
    ],
)
def test_inbox_that_auto_replies_with_no_identifying_header_causes_no_loop(
    harness, monkeypatch, sender, cites, verdict, most
):
    monkeypatch.setattr("replydesk.runtime.limits.STAFF_NOTICES_PER_HOUR", 2)
    monkeypatch.setattr("replydesk.steps.escalate.inbox_loops.NEW_THREADS_PER_HOUR", 3)
    harness.ask(UNANSWERABLE)
    for number in range(most):
        cited = [harness.id_of(harness.sent_to_staff()[number])] if cites else []
        raw = harness.mail(f"Ticket {number} is open.", sender=sender, subject=f"Ticket {number}", cites=cited)
        harness.stack.deliver(raw, passing_verdicts(dmarc=verdict, dkim=verdict))
        harness.settle()

    assert len(harness.sent_to_staff()) == most
    assert [INBOX] not in [mail.to for mail in harness.sent() if mail.tags["audience"] == "customer"]


def test_mail_set_aside_as_an_inbox_auto_reply_can_be_retried(harness):
    echo = harness.ask("A person wrote this.", sender=BEN, answering=harness.ask(UNANSWERABLE))
    assert ending(echo) == ("ignored", "auto-reply")

    retry(harness.services, echo["email_id"], "kim")
    harness.settle()
    assert harness.ending(echo["email_id"]) == ("escalated", "third_party")


def test_thumbs_up_closes_with_no_model_call_but_thumbs_down_does_not(harness):
    first = harness.ask(REFUND)

    assert ending(harness.ask("👍🏽\n\nSent from my iPhone", answering=first)) == ("closed", "thanks")
    assert len(harness.models.asked("triage")) == 1
    assert harness.ask("👎", answering=first)["outcome"] != "closed"


def test_no_model_reads_our_footer_as_the_customers_words(harness):
    first = harness.ask(REFUND)
    harness.models.reset()
    receipt = harness.ask(f'{INVOICE}\n\nYou wrote: "{translations()["en"]["automatic"]}"', answering=first)

    assert receipt["outcome"] == "replied"
    assert not any("ask for a person" in request.text for request in harness.models.requests)


def test_same_text_with_another_file_of_that_name_and_size_is_no_duplicate(harness):
    raw = harness.mail(REFUND)
    one, other = (attached(raw, File("scan.bin", "application/octet-stream", data)) for data in (b"one", b"two"))

    assert [receipt["outcome"] == "duplicate" for receipt in harness.receive(one, other, one)] == [False, False, True]


def test_digest_quotes_what_was_set_aside_or_closed_for_its_wording(harness):
    first = harness.ask(REFUND)
    closed = harness.ask("Thanks\nSite Down", answering=first)
    harness.models.script("triage", route("billing", robot=True))
    aside = harness.ask("This is an automated reply. Get me someone.", sender=BEN)
    harness.clock.advance(hours=31)
    harness.stack.sweep()

    listed = body(harness.sent("notice")[0]).partition("for its wording")[2]
    assert all(words in listed for words in (closed["email_id"], "Site Down", aside["email_id"], "Get me someone"))


def test_release_tells_the_inbox_of_an_email_that_nobody_has_answered(harness):
    first = harness.ask(REFUND)
    threads.take(harness.services, first["thread_id"], "kim")
    harness.ask(INVOICE, answering=first)
    threads.release(harness.services, first["thread_id"])
    harness.settle()

    reminder = harness.sent()[-1]
    assert (reminder.to, parsed(reminder)["Reply-To"]) == (["billing@acme.example"], ANA)
    assert ("Still yours" in parsed(reminder)["Subject"], INVOICE in body(reminder)) == (True, True)

    harness.ask("Under Billing.", sender=STAFF, to=ANA, Cc=ADDRESS, answering=first)
    threads.release(harness.services, first["thread_id"])
    harness.settle()
    assert harness.sent()[-1] == reminder


@pytest.mark.parametrize(
    ("heading", "prefix"),
    [
        (f"On Mon, 1 Mar 2027 at 01:00, replydesk <{ADDRESS}> wrote:", "> "),
        (f"From: replydesk <{ADDRESS}>\nSent: Monday, March 1, 2027 1:00 AM\nTo: {INBOX}\nSubject: Question\n", ""),
    ],
)
def test_staff_answer_that_quotes_the_hand_over_joins_without_its_opening(harness, heading, prefix):
    first = harness.ask(UNANSWERABLE)
    quoted = "".join(f"{prefix}{line}\n" for line in body(first["sent"][0]).splitlines())
    assert "Still open" in quoted

    answer = harness.ask(f"We will not.\n\n{heading}\n{quoted}", sender=STAFF, to=ANA, Cc=ADDRESS, answering=first)

    assert ending(answer) == ("staff", "takeover")
    assert threads.show_thread(harness.services, first["thread_id"]).transcript[-1].text == "We will not."
