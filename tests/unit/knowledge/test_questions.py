"""Tests how keyless mode finds the questions in an email."""

import pytest

from replydesk_ops.keyless.questions import read_enquiry
from tests.support.companies import turn

REFUND = "How long does a refund take?"


def questions_in(text, subject="", history=()):
    return [question.text for question in read_enquiry([turn(text, subject)], history).questions]


@pytest.mark.parametrize(
    "text",
    [
        REFUND,
        f"Hi team, {REFUND}",
        f"Dear Sir or Madam,\r\n\r\n{REFUND}\r\n\r\nKind regards,\r\nAnn Lee\r\nHead of Sales",
        f"Hello!\n\nHow are you? I hope you are well. {REFUND}",
        f"{REFUND}\n\nSent from my iPhone",
        f"{REFUND}\nref 7f3a9c",
        f"{REFUND}\n\n-- \nAnn\nHave you tried our new app?",
        f"{REFUND}\n\nThanks, Ann\nWant to work with us?",
        f"Thanks!\n\nOne more question: {REFUND}",
        f"Thanks, that helps. And {REFUND}",
        f"Can you help me? {REFUND} Any ideas?",
        f"{REFUND} Let me know if you need my order number.",
        f"{REFUND}\n\nThis email is confidential. If you received it in error, why not tell us?",
        f"Hello there {REFUND}",
        f"Sorry to bother you again, but {REFUND}",
        "How long does a refund take",
        "How long does\na refund take?",
        f"{REFUND} {REFUND}",
    ],
)
def test_the_question_is_found_among_greetings_and_signatures(text):
    assert questions_in(text) == [REFUND]


@pytest.mark.parametrize(
    "text",
    [
        "What does Pro cost? Is there a trial?",
        "What does Pro cost, and is there a trial?",
        "Two things:\n1) What does Pro cost?\n2) Is there a trial?",
        "What does Pro cost?\n\nThanks,\nAnn\n\nP.S. Is there a trial?",
    ],
)
def test_two_questions_are_found_separately(text):
    assert [question.lower() for question in questions_in(text)] == ["what does pro cost?", "is there a trial?"]


def test_an_indirect_question_counts():
    assert questions_in("We are a school. I was wondering whether you give discounts.") == ["you give discounts?"]


@pytest.mark.parametrize("text", ["", "Thanks,\nAnn", "See subject.", "Can you help?"])
def test_the_question_may_be_only_in_the_subject(text):
    assert questions_in(text, REFUND) == [REFUND]


def test_a_vague_question_takes_the_words_before_it():
    assert questions_in("I forgot my password. What should I do?") == ["I forgot my password. What should I do?"]


def test_mail_that_asks_nothing_is_taken_whole():
    assert questions_in("Hi,\n\nMy export is empty.\n\nRegards,\nAnn") == ["My export is empty."]


def test_a_follow_up_that_refers_to_the_thread_gets_it_as_context():
    history = [turn("Can I get a refund?", "Money"), turn("Yes.", author="agent")]
    (question,) = read_enquiry([turn("How long does that take?", "Re: Money")], history).questions
    assert "refund" in question.context


def test_a_new_question_is_free_of_the_old_subject_and_thread():
    enquiry = read_enquiry([turn("How do I export my notes?", "RE: Re: Refund")], [turn(REFUND, "Refund")])
    assert "refund" not in (enquiry.gist + enquiry.questions[0].with_context).lower()


def test_every_unanswered_email_is_read_but_a_nudge_adds_nothing():
    mails = [turn(REFUND), turn("Is there a trial?"), turn("Thanks in advance!"), turn("Any update?")]
    assert [question.text for question in read_enquiry(mails).questions] == [REFUND, "Is there a trial?"]


@pytest.mark.parametrize("paste", ["log line 17 failed\n" * 200_000, "x" * 2_000_000, "and " * 500_000], ids=len)
def test_a_huge_email_is_bounded_and_keeps_its_question(paste):
    for text in (f"{REFUND}\n\n{paste}", f"{paste}\n\n{REFUND}"):
        enquiry = read_enquiry([turn(text)])
        assert REFUND in [question.text for question in enquiry.questions]
        assert max(len(enquiry.gist), *(len(each.with_context) for each in enquiry.questions)) < 2000
