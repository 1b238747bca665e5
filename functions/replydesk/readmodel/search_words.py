"""Splits text into the words that a search can find. Stored mail and a typed search go through the same rules.

A word is a run of letters or a run of digits, so `88033` is found in "PO-88033". In a script that is written without
spaces, each character counts as a word. Two words with no space between them are also indexed as a pair. A search for
`PO-88033`, an address or a Chinese phrase asks for its pairs, and so does not match the same pieces far apart.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from replydesk.domain.text import fold_case_and_accents

_MAX_WORD_LENGTH = 40
"""A longer word is cut, in the index and in a search alike, so that a pair always fits in a key."""
_MAX_SUBJECT_LENGTH = 200
"""Only this many characters of a subject are in a heading, since spam can have thousands."""

# Thai, Lao, Myanmar, Khmer, kana and Chinese characters. Korean is here too, since it joins particles to its words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U000323af"
)
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_OUR_ID = r"\b(?=[0-9]*[a-f])[0-9a-f]{20}\b"
_WORD = re.compile(rf"{_OUR_ID}|[{_UNSPACED}]|\d+|{_LETTER}+")
_UNBROKEN = re.compile(r"[^\s、。]+")
_WRAPPED_LINE = re.compile(rf"(?<=[{_UNSPACED}])\r?\n(?=[{_UNSPACED}])")
# Invisible characters, and the vowel marks of Hebrew and Arabic, which most people leave out.
_IGNORED = re.compile("[\0\u00ad\u200b-\u200f\u2060\ufeff\u05b0-\u05bd\u05c1\u05c2\u064b-\u065f\ud800-\udfff]")
# Unicode does not count a stroke as an accent.
_STROKES = str.maketrans("\u00f8\u0142\u0111\u0127\u0131", "oldhi")


def fold(text: str) -> str:
    """Return the text without the differences that a search ignores, such as case and accents."""
    return _IGNORED.sub("", fold_case_and_accents(text)).translate(_STROKES)


def unwrap(text: str) -> str:
    """Join the lines of a script without spaces, which a mail program may break in the middle of a word."""
    return _WRAPPED_LINE.sub("", text)


def split_words(text: str) -> list[str]:
    """Return the words of a text in their order."""
    return _WORD.findall(fold(text))


def words_in(text: str) -> Iterator[str]:
    """Yield every word and pair under which a text is indexed, with repeats."""
    for unbroken in _UNBROKEN.finditer(unwrap(fold(text))):
        words = [word[:_MAX_WORD_LENGTH] for word in _WORD.findall(unbroken[0])]
        yield from words
        yield from map("-".join, pairwise(words))


def words_to_look_up(term: str) -> list[str]:
    """Return what the index must have for a text to contain one term of a search."""
    wanted: list[str] = []
    for unbroken in _UNBROKEN.findall(term):
        words = [word[:_MAX_WORD_LENGTH] for word in _WORD.findall(unbroken)]
        wanted += map("-".join, pairwise(words)) if len(words) > 1 else words
    return list(dict.fromkeys(wanted))


def term_pattern(term: str) -> re.Pattern[str] | None:
    """Return a pattern that finds a term's words in folded text, or None if the term has no words."""
    if not (words := _WORD.findall(term)):
        return None
    before, after = (
        next((kind for kind in (r"\d", _LETTER) if re.match(kind, edge)), "(?!)")
        for edge in (words[0][0], words[-1][-1])
    )
    joined = r"[\W_]{0,5}".join(map(re.escape, words))
    return re.compile(f"(?<!{before}){joined}(?!{after})")


def heading(listed_id: str, address: str | None, name: str, subject: str) -> str:
    """Build the text in which a search finds any part of a word.

    An international address is included both in punycode and in Unicode.
    """
    local, _, domain = (address or "").rpartition("@")
    readable = ".".join(map(_decode_punycode, domain.split(".")))
    also = f"{local}@{readable}" if readable != domain else ""
    return fold(" ".join(filter(None, [address, also, name, subject[:_MAX_SUBJECT_LENGTH], listed_id])))


def _decode_punycode(label: str) -> str:
    with suppress(UnicodeError):
        return label[4:].encode().decode("punycode") if label.startswith("xn--") else label
    return label
