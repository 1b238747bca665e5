"""Payment card numbers are masked before any model sees a customer's text."""

import re
from collections.abc import Iterator
from itertools import accumulate

_GAP = r"[\s\-._/,*\u00ad\u00b7\u200b-\u200d\u2010-\u2015\u2022\u2060\u2212\uff0d>]{0,5}+"
_DIGIT_RUN = re.compile(rf"\d(?:{_GAP}\d){{12,}}+")
_LENGTHS = (16, 15, 19, 14, 13, 18, 17)  # Likeliest first, since an expiry date or a code often follows.
_NETWORKS = range(2, 7)  # First digits. A timestamp or a dialled number starts with 0 or 1.
_DOUBLED = (0, 2, 4, 6, 8, 1, 3, 5, 7, 9)
_SHOWN = 4
_EXCERPT = 140


def mask_cards(text: str) -> str:
    """`4111 1111 1111 1111` becomes `**** **** **** 1111`, however it is spaced."""
    return _DIGIT_RUN.sub(lambda run: _masked(run[0]), text)


def excerpt(text: str) -> str:
    """One line for a list. It is masked before it is cut, since half a card number would not be recognised."""
    return " ".join(mask_cards(text).split())[:_EXCERPT]


def _masked(run: str) -> str:
    characters = list(run)
    places = [place for place, character in enumerate(run) if character.isdecimal()]
    for start, end in _cards([int(run[place]) for place in places], places):
        for place in places[start : end - _SHOWN]:
            characters[place] = "*"
    return "".join(characters)


def _cards(digits: list[int], places: list[int]) -> Iterator[tuple[int, int]]:
    """Each span of whole groups that passes Luhn's check. Spans may overlap, so a chance match hides no real one."""
    edges = {0, len(digits), *(i for i in range(1, len(digits)) if places[i] - places[i - 1] > 1)}
    # Luhn doubles every second digit from the end: one running sum for spans that end even, one for odd.
    sums = [
        list(accumulate((_DOUBLED[d] if i % 2 == parity else d for i, d in enumerate(digits)), initial=0))
        for parity in (0, 1)
    ]
    for start in edges:
        if start < len(digits) and digits[start] in _NETWORKS:
            for end in (start + length for length in _LENGTHS):
                if end in edges and (sums[end % 2][end] - sums[end % 2][start]) % 10 == 0:
                    yield start, end
                    break
