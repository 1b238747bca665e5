"""Turns what a user typed into a condition on the read model, and finds the words that matched in a thread's text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlalchemy import ColumnElement, Connection, Table, and_, exists, or_, select

from replydesk.mail.subjects import base_subject, strip_reply_prefixes
from replydesk.readmodel import schema
from replydesk.readmodel.records import Author, WrittenText
from replydesk.readmodel.search_words import fold, term_pattern, unwrap, words_to_look_up

_NAME_AND_ADDRESS = re.compile(r"[^<>]*<([^<>\s]+@[^<>\s]+)>[\s,;]*")

_MAX_TERMS, _MAX_TERM_LENGTH, _MAX_LOOK_UPS_PER_TERM = 16, 500, 8
"""These bound the size of a query when a whole paragraph is pasted. Its longest words single it out well enough."""
_FEW_DOCUMENTS = 200
_MAX_EXCERPTS = 3
_BEFORE, _AFTER = 40, 100
"""How many characters an excerpt shows on each side of its first match."""
_SLICE = 1_000
"""A text is folded a slice at a time, so that only the slice that matches is mapped back to the original."""


class Excerpt(NamedTuple):
    author: Author
    text: str
    highlights: list[tuple[int, int]]
    """Where each match starts and ends in `text`."""


def bare_address(written: str) -> str:
    """Return the address in text such as `Omar <omar@customer.example>`, or the text itself if it is not like that.

    The display name is dropped because the customer's own mail may not use it.
    """
    named = _NAME_AND_ADDRESS.fullmatch(written)
    return (named[1] if named else written).strip().removeprefix("mailto:")


@dataclass(frozen=True)
class Search:
    """The terms of a search, all of which a thread must have, though not in the same message.

    A term matches any part of the address, the name, the subject or the id, and whole words of the text.
    """

    terms: tuple[str, ...]

    @classmethod
    def of(cls, typed: str) -> Self:
        """Split what the user typed into terms, ignoring case, quotes and prefixes such as `Re:`."""
        text = fold(bare_address(typed))
        words = [word.strip("\"'“”<>,;") or word for word in (strip_reply_prefixes(text) or text).split()]
        words = [word for word in words if base_subject(word) or not word.endswith(":")] or words
        # A longer word is usually rarer, so the database can rule out most threads with its first test.
        longest_first = sorted(dict.fromkeys(word[:_MAX_TERM_LENGTH] for word in words), key=len, reverse=True)
        return cls(tuple(longest_first[:_MAX_TERMS]))

    def rare_words(self, connection: Connection) -> dict[str, set[str]]:
        """Return the documents of each word that is in only a few, such as an order number."""
        words = schema.words.c
        documents = select(words.document_id).limit(_FEW_DOCUMENTS + 1)
        wanted = {word for term in self.terms for word in _look_ups(term)}
        found = {word: set(connection.scalars(documents.where(words.word == word))) for word in wanted}
        return {word: document_ids for word, document_ids in found.items() if len(document_ids) <= _FEW_DOCUMENTS}

    def conditions(
        self, documents: Table, weeks: Sequence[ColumnElement[bool]], rare_words: Mapping[str, set[str]]
    ) -> Iterator[ColumnElement[bool]]:
        """Yield the conditions on `threads` or `set_aside`. `weeks` limits `words` to the rows to be read."""
        words, (document_id,) = schema.words.c, documents.primary_key
        in_document = (*weeks, words.week == schema.week(documents.c.ago), words.document_id == document_id)
        for term in self.terms:
            in_heading, wanted = documents.c.heading.contains(term, autoescape=True), _look_ups(term)
            in_text: list[ColumnElement[bool]] = [
                exists().where(words.word == word, *in_document) for word in wanted if word not in rare_words
            ]
            if few := [rare_words[word] for word in wanted if word in rare_words]:
                in_all = set.intersection(*few)
                in_text = [document_id.in_(sorted(in_all)), *in_text] if in_all else []
            yield or_(in_heading, and_(*in_text)) if in_text else in_heading

    def excerpts(self, texts: Iterable[WrittenText]) -> list[Excerpt]:
        """Return a few excerpts that between them show as many of the terms as the texts have."""
        patterns = list(filter(None, map(term_pattern, self.terms)))
        unseen, found = list(patterns), list[Excerpt]()
        for author, text in texts:
            line = " ".join(unwrap(text).split())
            while unseen and len(found) < _MAX_EXCERPTS and (match := _first_match(line, unseen)):
                shown = _around(line, *match[1])
                found.append(Excerpt(author, shown, _merged(_spans(shown, patterns))))
                unseen = [each for each in unseen if each != match[0] and not each.search(fold(shown))]
        return found


def _look_ups(term: str) -> list[str]:
    return sorted(words_to_look_up(term), key=len, reverse=True)[:_MAX_LOOK_UPS_PER_TERM]


def _first_match(text: str, patterns: Sequence[re.Pattern[str]]) -> tuple[re.Pattern[str], tuple[int, int]] | None:
    for start in range(0, len(text), _SLICE):
        # Slices overlap, so a match that is cut by the end of one is whole in another.
        begin = max(0, start - 1)
        piece = text[begin : start + _SLICE + _MAX_TERM_LENGTH]
        folded = fold(piece)
        for pattern in (each for each in patterns if each.search(folded)):
            for first, last in _spans(piece, [pattern]):
                if start <= begin + first < start + _SLICE:
                    return pattern, (begin + first, begin + last)
    return None


def _spans(text: str, patterns: Iterable[re.Pattern[str]]) -> list[tuple[int, int]]:
    """Find the patterns in the folded text, and return their places in the text itself, in order."""
    folded = list(map(fold, text))
    origins = [at for at, characters in enumerate(folded) for _ in characters] + [len(text)]
    matches = (match for pattern in patterns for match in pattern.finditer("".join(folded)))
    return sorted((origins[it.start()], max(origins[it.end()], origins[it.end() - 1] + 1)) for it in matches)


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _around(text: str, start: int, end: int) -> str:
    """Cut out the text around a match, between words where the script has spaces."""
    first, last = max(0, start - _BEFORE), end + _AFTER
    if first and (space := text.find(" ", first, start)) >= 0:
        first = space + 1
    if last < len(text) and (space := text.rfind(" ", end, last)) >= 0:
        last = space
    return "…" * (first > 0) + text[first:last] + "…" * (last < len(text))
