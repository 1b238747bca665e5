"""Finds the columns of a spreadsheet that hold questions, answers and links, by their names or else their content."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from replydesk_admin.ingest import links
from replydesk_admin.ingest.readers import audience
from replydesk_admin.ingest.readers.audience import Row
from replydesk_admin.ingest.splitting import word_count

# Patterns for column names. The most reliable pattern comes first.
_QUESTION = (
    r"q|questions?|fragen?|preguntas?|perguntas?|domand[ae]|vraag|pytanie|вопрос|質問|问题",
    r"faq|query|title|subject|prompt|issue|problem|topic",
)
_ANSWER = (
    r"a|answers?|antwort(en)?|r[ée]ponses?|respuestas?|respostas?|rispost[ae]|antwoord|odpowiedź|ответ|回答|答案",
    r"response|reply|solution|resolution|body|content|text",
)
_NOT_FOR_CUSTOMERS = re.compile(r"\b(?:internal|private|notes?|comments?|old|draft)\b")
# Words which show that a column such as "Question ID" or "Answer date" does not hold the question or the answer.
_METADATA = re.compile(r"\b(?:id|no|number|date|by|count|type|status|url|link)\b")
_BOOKKEEPING = re.compile(
    r"\b(?:id|no|nr|number|date|by|count|status|url|link|owner|author|editor|reviewer|assignee|updated|created|modified"
    r"|reviewed|tags?|keywords?|views|votes|priority|order|slug|source|published|public|live|active|visible|approved)\b"
)
# How many rows at the top are searched for the header.
_TITLE_ROWS = 20
_PROSE_WORDS = 4


@dataclass(frozen=True)
class Columns:
    """The positions of the question and answer columns in a table."""

    question: int
    answer: int
    first: Row
    """The table's first row, below any title."""
    has_header: bool = True
    named: bool = False
    """Whether the columns were found by their names, and not guessed from their content."""


def find_columns(rows: list[Row]) -> Columns | None:
    """Returns the question and answer columns, or None if the rows are not questions and answers."""
    rows = [row for row in rows if count_filled(row) > 1]
    for row in rows[:_TITLE_ROWS]:
        question, answer = _find_by_name(row, _QUESTION), _find_by_name(row, _ANSWER)
        if question is not None and answer is not None and question != answer:
            return Columns(question, answer, row, named=True)
    return _find_by_content(rows) if rows else None


def count_filled(row: Row) -> int:
    return sum(map(bool, row))


def cell(row: Row, column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def url_column(rows: list[Row]) -> int | None:
    return next((x for x in range(max(map(len, rows), default=0)) if _mean(rows, x, _is_link) >= 0.5), None)


def is_prose(rows: list[Row], column: int) -> bool:
    return _mean(rows, column, word_count) > _PROSE_WORDS


def is_bookkeeping(name: str) -> bool:
    """Whether a column holds housekeeping data, such as an id or an author, and not what the answer applies to."""
    return not audience.normalize_words(name or "x") or bool(_BOOKKEEPING.search(audience.normalize_words(name)))


def _column_names(row: Row) -> dict[int, str]:
    """Treats the row as a header, and returns the lower-case name of each column that could be for customers."""
    names = {
        x: audience.normalize_words(text)
        for x, text in enumerate(row)
        if is_label(text) and not audience.is_private(text)
    }
    return {x: name for x, name in names.items() if not _NOT_FOR_CUSTOMERS.search(name)}


def _find_by_name(row: Row, names: tuple[str, ...]) -> int | None:
    """Returns the first column whose name, or else a word of whose name, matches one of the patterns."""
    labels = list(_column_names(row).items())
    partial = [(x, word) for x, name in labels if not _METADATA.search(name) for word in name.split() if word[1:]]
    return next((x for pattern in names for x, word in labels + partial if re.fullmatch(pattern, word)), None)


def _find_by_content(rows: list[Row]) -> Columns | None:
    has_header = len(rows) > 1 and all(is_label(text) or audience.is_private(text) for text in rows[0])
    body = rows[1:] if has_header else rows
    usable = (x for x in (_column_names(rows[0]) if has_header else range(len(rows[0]))) if x != url_column(body))
    by_length = sorted(usable, key=lambda column: -_mean(body, column, word_count))
    if len(by_length) < 2:
        return None
    question = max(by_length, key=lambda column: _mean(body, column, _is_question))
    if _mean(body, question, _is_question) < 0.3:
        # Few cells are questions. Accept the table only if it has two columns: topics and their explanations.
        if len(by_length) > 2 or not is_prose(body, by_length[0]):
            return None
        question = by_length[1]
    return Columns(question, next(column for column in by_length if column != question), rows[0], has_header)


def _mean(rows: list[Row], column: int, measure: Callable[[str], int]) -> float:
    cells = [text for row in rows if (text := cell(row, column))]
    return sum(map(measure, cells)) / max(1, len(cells))


def is_label(text: str) -> bool:
    """Whether the text could be a column's name: a few words that are not a sentence."""
    return word_count(text) <= 4 and not text.endswith((".", "?", "？", "。"))


def _is_question(text: str) -> bool:
    return text.endswith(("?", "？"))


def _is_link(text: str) -> bool:
    return " " not in text and bool(links.public_url(text) or text.startswith(("/", "../")))
