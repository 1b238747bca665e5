"""Prepares parts of a document for the drafting model, so that each is read with its context and conditions.

A search finds a paragraph. The product that it is about, or the dates between which an offer holds, are often stated
elsewhere in the document, so those lines are copied below it.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from replydesk.agent.drafting.checks.figures import find_figures
from replydesk.agent.drafting.overlap import split_statements
from replydesk.domain.context import Passage
from replydesk.domain.documents import Document

ELSEWHERE = "Elsewhere in this document:"

# All of these limits are in characters.
MAX_EXCERPT = 3000
MAX_OPENING = 240
MAX_DATED = 600


def with_governing_lines(passage: Passage, document: Document) -> Passage:
    """Add the opening of each section that encloses the passage, and the document's nearest lines that give a date."""
    rows = rows_in(passage, document)
    if not rows:
        return passage
    lines = dict.fromkeys([*_openings(document, rows[0]), *_dated_lines(document, rows)])
    if not lines:
        return passage
    return passage.model_copy(update={"text": "\n".join([passage.text, "", ELSEWHERE, *(f"- {it}" for it in lines)])})


def rows_in(passage: Passage, document: Document) -> list[int]:
    """The positions of the document's passages that this one is made of. There are none if their text has changed."""
    own_text = passage.text.partition(f"\n\n{ELSEWHERE}\n")[0]
    return [
        row
        for row, each in enumerate(document.passages)
        if each.headings[: len(passage.headings)] == passage.headings and each.text in own_text
    ]


def join_passages(passages: Sequence[Passage]) -> list[Passage]:
    """Join one document's passages into as few excerpts as fit. Passages with different links stay apart."""
    runs: list[list[Passage]] = []
    for passage in passages:
        run = runs[-1] if runs else []
        if run and run[0].url == passage.url and sum(len(each.text) for each in (*run, passage)) <= MAX_EXCERPT:
            run.append(passage)
        else:
            runs.append([passage])
    return [_join(run) for run in runs]


def _join(run: Sequence[Passage]) -> Passage:
    levels = zip(*(each.headings for each in run), strict=False)
    shared = tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
    parts, headings = [], shared
    for passage in run:
        label = " > ".join(passage.headings[len(shared) :]) or passage.title
        parts.append(passage.text if passage.headings == headings else f"## {label}\n{passage.text}")
        headings = passage.headings
    return run[0].model_copy(update={"text": "\n\n".join(parts), "headings": shared})


def _openings(document: Document, row: int) -> Iterator[str]:
    """The first sentence of the document, and of each section around the passage at `row`, if it comes before it."""
    headings = document.passages[row].headings
    for depth in range(len(headings) + 1):
        first = next((each for each in document.passages[:row] if each.headings == headings[:depth]), None)
        if first and (statements := split_statements(first.text)) and len(statements[0]) <= MAX_OPENING:
            yield _labelled(statements[0], first)


def _dated_lines(document: Document, rows: Sequence[int]) -> Iterator[str]:
    others = (row for row in range(len(document.passages)) if row not in rows)
    room = MAX_DATED
    for row in sorted(others, key=lambda row: min(abs(row - rows[0]), abs(row - rows[-1]))):
        for line in _statements_with_dates(document.passages[row].text):
            if len(line) <= room:
                room -= len(line)
                yield _labelled(line, document.passages[row])


@lru_cache(maxsize=4096)
def _statements_with_dates(text: str) -> tuple[str, ...]:
    if not re.search(r"\d", text):
        return ()
    statements = (each for each in split_statements(text) if re.search(r"\d", each))
    return tuple(each for each in statements if any(figure.kind == "date" for figure in find_figures(each)))


def _labelled(statement: str, passage: Passage) -> str:
    """The statement on one line, after its own heading, since a document may hold several offers."""
    heading = [f"({each})" for each in passage.headings[-1:] if each != passage.title]
    return " ".join([*heading, *statement.removeprefix("- ").split()])
