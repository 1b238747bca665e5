"""The first lines of a hand-over are safe to quote to the customer."""

from datetime import UTC, datetime

import pytest

from replydesk.domain.context import Turn
from replydesk.domain.outcomes import Reason
from replydesk.steps.escalate.opening import opening_lines

AT = datetime(2026, 3, 2, tzinfo=UTC)


def turn(email_id, text, author="customer", **fields):
    return Turn(email_id=email_id, author=author, at=AT, text=text, **fields)


def test_it_says_why_and_lists_only_what_is_unanswered():
    turns = [turn("a", "Old"), turn("a", "Done", "agent"), turn("b", "Hi,\n\nand VAT?"), turn("c", "x" * 900)]
    assert opening_lines(Reason.NO_ANSWER, "c", turns).splitlines() == [
        "Why this came to the team: There was no automatic answer to give.",
        "Still open: 2 messages.",
        '  "Hi, and VAT?"',
        f'  "{"x" * 200}..."',
    ]


def test_a_partial_answer_leaves_the_rest_open():
    turns = [turn("a", "Two things"), turn("a", "One of them", "agent")]
    assert opening_lines(Reason.PARTLY_ANSWERED, "a", turns).endswith('the rest of this message.\n  "Two things"')


def test_reasons_that_judge_the_sender_or_show_a_choice_of_ours_read_alike():
    reasons = ("needs_person", "rule", "rate_limit", "suppressed", "third_party", "not_staff", "rejected", "suggest")
    assert len({opening_lines(Reason(each), "a", [turn("a", "Hello")]) for each in reasons}) == 1


@pytest.mark.parametrize("reason", list(Reason))
def test_nothing_that_a_model_wrote_and_no_internal_reason_is_in_it(reason):
    asked = turn("a", "Hello", needs_person="SECRET", questions=("SECRET",), picture_description="SECRET")
    lines = opening_lines(reason, "a", [asked])
    assert ("SECRET" in lines, reason.meaning in lines) == (False, False)
