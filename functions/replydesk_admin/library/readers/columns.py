"""Which column of a spreadsheet holds the questions, the answers and the links: by name, or else by content."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from replydesk_admin.library import links
from replydesk_admin.library.sentences import word_count

# The surest names come first.
_QUESTION = (
    r"q|questions?|fragen?|preguntas?|perguntas?|domand[ae]|vraag|pytanie|вопрос|質問|问题",
    r"faq|query|title|subject|prompt|issue|problem|topic",
)
_ANSWER = (
    r"a|answers?|antwort(en)?|r[ée]ponses?|respuestas?|respostas?|rispost[ae]|antwoord|odpowiedź|ответ|回答|答案",
    r"response|reply|solution|resolution|body|content|text",
)
_NOT_FOR_CUSTOMERS = re.compile(r"\b(?:internal|private|notes?|comments?|old|draft)\b")
_BOOKKEEPING = re.compile(r"\b(?:id|no|number|date|by|count|type|status|url|link)\b")
_TITLE_ROWS = 20
_PROSE_WORDS = 4


@dataclass(frozen=True)
class Row:
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    def cell(self, column: int | None) -> str:
        return self.cells[column].strip() if column is not None and column < len(self.cells) else ""

    def name(self, column: int) -> str:
        return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", self.cell(column)).lower()))


@dataclass(frozen=True)
class Columns:
    question: int
    answer: int
    url: int | None
    first: Row
    """The table's first row, below any title."""
    has_header: bool
    named: bool = False

    def body(self, rows: list[Row]) -> list[Row]:
        below = [row for row in rows if row.number >= self.first.number]
        return [row for row in below if not (self.has_header and row.cells == self.first.cells)]

    def answer_in(self, row: Row, separator: str) -> str:
        """An answer typed without quotes spills over at each separator. Only in the last column can it be rejoined."""
        width = len(self.first.cells)
        if not any(map(str.strip, row.cells[width:])):
            return row.cell(self.answer)
        if self.answer != width - 1 or row.cell(self.answer).endswith("?"):
            return ""
        spilt = f"{separator} ".join(filter(None, map(str.strip, row.cells[self.answer :])))
        return re.sub(r"(?<=\d), (?=\d{3}\b)", ",", spilt)

    def unread(self, rows: list[Row]) -> list[str]:
        """The other columns that hold sentences, and so might have been meant for customers."""
        others = (each for each in range(len(self.first.cells)) if each not in (self.question, self.answer))
        prose = (each for each in others if _mean(self.body(rows), each, word_count) > _PROSE_WORDS)
        return [(self.has_header and self.first.cell(each)) or f"number {each + 1}" for each in prose]


def find_columns(rows: list[Row]) -> Columns | None:
    """None if the rows are not questions and answers."""
    rows = [row for row in rows if row.filled > 1]
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        question, answer = _named(row, _QUESTION), _named(row, _ANSWER)
        if question is not None and answer is not None and question != answer:
            return Columns(question, answer, _url_column(rows[index + 1 :]), row, has_header=True, named=True)
    return _by_content(rows) if rows else None


def _named(row: Row, names: tuple[str, ...]) -> int | None:
    labels = {
        column: label
        for column in range(len(row.cells))
        if _is_label(row.cell(column)) and not _NOT_FOR_CUSTOMERS.search(label := row.name(column))
    }
    for pattern in names:
        exact = [column for column, label in labels.items() if re.fullmatch(pattern, label)]
        partial = [
            column
            for column, label in labels.items()
            if not _BOOKKEEPING.search(label) and any(re.fullmatch(pattern, x) for x in label.split() if len(x) > 1)
        ]
        if exact or partial:
            return (exact or partial)[0]
    return None


def _by_content(rows: list[Row]) -> Columns | None:
    first = rows[0]
    has_header = len(rows) > 1 and all(map(_is_label, first.cells))
    body = rows[1:] if has_header else rows
    usable = [x for x in range(len(first.cells)) if not (has_header and _NOT_FOR_CUSTOMERS.search(first.name(x)))]
    url = _url_column(body)
    by_length = sorted(
        (column for column in usable if column != url), key=lambda column: -_mean(body, column, word_count)
    )
    if len(by_length) < 2:
        return None
    question = max(by_length, key=lambda column: _mean(body, column, _asks))
    if _mean(body, question, _asks) < 0.3:
        # Topics and their explanations, unless there is more to each row than that.
        if len(by_length) > 2 or _mean(body, by_length[0], word_count) <= _PROSE_WORDS:
            return None
        question = by_length[1]
    answer = next(column for column in by_length if column != question)
    return Columns(question, answer, url, first, has_header)


def _url_column(rows: list[Row]) -> int | None:
    columns = range(max((len(row.cells) for row in rows), default=0))
    return next((each for each in columns if _mean(rows, each, _is_link) >= 0.5), None)


def _mean(rows: list[Row], column: int, measure: Callable[[str], int]) -> float:
    cells = [cell for row in rows if (cell := row.cell(column))]
    return sum(map(measure, cells)) / max(1, len(cells))


def _is_label(cell: str) -> bool:
    return word_count(cell) <= 4 and not cell.strip().endswith((".", "?", "？", "。"))


def _asks(cell: str) -> bool:
    return cell.endswith(("?", "？"))


def _is_link(cell: str) -> bool:
    return " " not in cell and bool(links.public(cell) or cell.startswith(("/", "../")))
