"""Masking payment card numbers, and leaving other numbers alone."""

import pytest

from replydesk.mail.cards import mask_cards


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("card4111111111111111.", "card************1111."),
        ("4111 1111-1111.1111", "**** ****-****.1111"),
        ("4111\xa01111 – 1111\n> 1111", "****\xa0**** – ****\n> 1111"),
        ("3782 822463 10005", "**** ****** *0005"),
        ("3056 930902 5904", "**** ****** 5904"),
        ("4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1", "* * * * * * * * * * * * 1 1 1 1"),
        ("４１１１１１１１１１１１１１１１", "************１１１１"),
        ("order 77 4111 1111 1111 1111 12/29", "order 77 **** **** **** 1111 12/29"),
        ("4111111111111111 5555555555554444", "************1111 ************4444"),
    ],
)
def test_a_card_keeps_only_its_last_four_digits(text, masked):
    assert mask_cards(text) == masked


@pytest.mark.parametrize(
    "text", ["4111 1111 1111 1112", "+44 20 7946 0000", "0000000000000000", "449044304137828", "9" * 100_000]
)
def test_other_numbers_are_left_alone(text):
    assert mask_cards(text) == text
