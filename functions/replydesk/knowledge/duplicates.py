"""Tells whether a passage only repeats one that a search has found already, as a copy of an article does.

Dropping a passage that says something new costs more than showing one twice, and one word can turn a sentence into its
opposite in any language. So the words must be the same: only capitals, spacing, punctuation and Markdown may differ.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from replydesk.domain.context import Passage
from replydesk.domain.documents import is_saved_answer
from replydesk.knowledge.words import heading_path, searchable_text

_NUMBER = re.compile(r"-?\.?\d+(?:[.,]\d+)*")
_TOKEN = re.compile(rf"""{_NUMBER.pattern}|[^\W\d_]+|[^\w\s*`#|.,;:!。()\[\]'"\u2018-\u201f\u2013\u2014-]""")
"""A number, a word, or a symbol that has a meaning, such as $, % or <."""
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=。)|\n\s*\n|\n(?=\s*[-*|])")
"""Unlike `sentences`, this also ends one at each row of a table, and needs no library that retrieve's package lacks."""


def is_duplicate(
    passage: Passage, found: Iterable[Passage], whole_document: Callable[[Passage], Iterable[Passage]]
) -> bool:
    """Whether one of `found` is about the same thing as `passage`, and has all of its sentences in the same order.

    Two offers may share a paragraph, and give their dates or prices elsewhere. So a passage is kept if its document has
    a number that the other's lacks. `whole_document` returns all the passages of a passage's document.
    """
    return not is_saved_answer(passage.document) and any(
        _same_subject(passage, each)
        and _sentences(passage.text) in _sentences(each.text)
        and _numbers(whole_document(passage)) <= _numbers(whole_document(each))
        for each in found
    )


def _same_subject(one: Passage, other: Passage) -> bool:
    """Compares titles and headings, and folders too, since gold/fees.md and silver/fees.md may both be called Fees."""
    folders = zip(one.document.split("/")[1:-1], other.document.split("/")[1:-1], strict=False)
    return _sentences(heading_path(one)) == _sentences(heading_path(other)) and all(a == b for a, b in folders)


@lru_cache(maxsize=4096)
def _sentences(text: str) -> str:
    """The text's tokens, with a line break before and after each sentence, so that only whole sentences can match."""
    sentences = (" ".join(_TOKEN.findall(each)) for each in _SENTENCE_END.split(text.casefold()))
    return "\n".join(["", *filter(None, sentences), ""])


def _numbers(passages: Iterable[Passage]) -> set[str]:
    return {number for passage in passages for number in _NUMBER.findall(searchable_text(passage))}
