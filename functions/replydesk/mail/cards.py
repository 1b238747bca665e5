"""Finds payment card numbers by their Luhn checksum, and masks them along with any security code nearby."""

import re
from collections.abc import Iterator
from itertools import accumulate, chain

# What may separate two digits: up to five spaces, dashes, dots, invisible characters or `>` quote marks.
_GAP = r"[\s\-._/,*\u00ad\u00b7\u200b-\u200d\u2010-\u2015\u2022\u2060\u2212\uff0d>]{0,5}+"
# Thirteen or more digits with optional separators, such as "4111 1111-1111 1111".
_DIGIT_RUN = re.compile(rf"\d(?:{_GAP}\d){{12,}}+")
# Card lengths, likeliest first, because the digits of an expiry date or a security code often follow the number.
_LENGTHS = (16, 15, 19, 14, 13, 18, 17)
_NETWORKS = range(2, 7)  # A card's possible first digits. Timestamps and international phone numbers start with 0 or 1.
# Visa, Mastercard and Mir issue no cards of these lengths, and parcel carriers do use them for tracking numbers.
_TRACKING_LENGTHS, _NETWORKS_WITHOUT_THEM = (14, 15), ("2", "4", "51", "52", "53", "54", "55")
# Luhn's value for each digit in a doubled position.
_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)
_VISIBLE_DIGITS = 4
_MAX_CODE_DISTANCE = 100
"""How many characters after a card number to look for its security code. Half as many are searched before it."""
# Three or four digits on their own, such as "737". Digits in a date, a reference or a price do not match: "12/2027",
# "#123", "INV-123", "$250", "250 EUR".
_SECURITY_CODE = re.compile(
    r"(?<![\d#$€£¥*])(?<![$€£¥] )(?<!\d[-/.,:])(?<![A-Z]-)\d{3,4}"
    r"(?![\d*%]|[-/.,:]\d| ?(?:[$€£¥]|(?i:usd|eur|gbp|dollar|pound)))"
)
_YEAR = re.compile(r"20[2-4]\d")


def mask_cards(text: str) -> str:
    """Masks card numbers, however they are spaced.

    For example, `4111 1111 1111 1111, CVC 737` becomes `**** **** **** 1111, CVC ***`.
    """
    hidden: list[int] = []
    for run in _DIGIT_RUN.finditer(text):
        places = [place for place in range(*run.span()) if text[place].isdecimal()]
        for start, end in _find_cards([int(text[place]) for place in places], places):
            hidden += places[start : end - _VISIBLE_DIGITS]
            hidden += _security_code(text, places[start], places[end - 1] + 1, is_amex=end - start == 15)
    return mask_positions(text, hidden)


def mask_positions(text: str, positions: list[int]) -> str:
    """Replaces the character at each of these positions with `*`."""
    if not positions:
        return text
    characters = list(text)
    for place in positions:
        characters[place] = "*"
    return "".join(characters)


def _security_code(text: str, start: int, end: int, *, is_amex: bool) -> range:
    """Returns the position of the nearest code after the card at `text[start:end]`, or else the nearest before it."""
    earliest = max(0, start - _MAX_CODE_DISTANCE // 2)
    before = list(_SECURITY_CODE.finditer(text, earliest, start))
    # Search past the limit, so that a longer number which straddles it is not mistaken for a three-digit code.
    after = (
        code
        for code in _SECURITY_CODE.finditer(text, end, end + 2 * _MAX_CODE_DISTANCE)
        if code.start() <= end + _MAX_CODE_DISTANCE
    )
    codes = (code for code in chain(after, reversed(before)) if len(code[0]) == 3 or is_amex)
    return next((range(*code.span()) for code in codes if not _YEAR.fullmatch(code[0])), range(0))


def _find_cards(digits: list[int], places: list[int]) -> Iterator[tuple[int, int]]:
    """Yields the start and end, as indexes into `digits`, of each run of whole digit groups that passes Luhn's check.

    `places` holds each digit's position in the text. Runs may overlap, so that a chance match cannot hide a real card.
    """
    edges = {0, len(digits), *(i for i in range(1, len(digits)) if places[i] - places[i - 1] > 1)}
    # Luhn doubles every second digit from the end, so keep two running sums: one for runs that end at an even index,
    # and one for runs that end at an odd index.
    sums = [
        list(accumulate((_DOUBLED[d] if i % 2 == parity else d for i, d in enumerate(digits)), initial=0))
        for parity in (0, 1)
    ]
    for start in edges:
        if start < len(digits) and digits[start] in _NETWORKS:
            for end in (start + length for length in _card_lengths(digits[start : start + 2])):
                if end in edges and (sums[end % 2][end] - sums[end % 2][start]) % 10 == 0:
                    yield start, end
                    break


def _card_lengths(first_digits: list[int]) -> Iterator[int]:
    never_issued = _TRACKING_LENGTHS if "".join(map(str, first_digits)).startswith(_NETWORKS_WITHOUT_THEM) else ()
    return (length for length in _LENGTHS if length not in never_issued)
