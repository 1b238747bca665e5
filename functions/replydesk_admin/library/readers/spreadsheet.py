"""A CSV or TSV file of questions and answers. Each question becomes a heading over its answer."""

import csv
import io
import re
from collections import Counter

from replydesk_admin.library import links, templates
from replydesk_admin.library.readers import markdown, markup
from replydesk_admin.library.readers.columns import Columns, Row, cell, filled, find_columns, is_prose, url_column
from replydesk_admin.library.reading import SECTION_SOURCE, Flaw, Reading, escaped, some_of, table, text_of

_SEPARATORS = ("\t", ";", ",", "|")
_HEADING_MARK = re.compile(f"({markup.FENCE}.*?{markup.FENCE})|^#+ ", re.DOTALL | re.MULTILINE)
_EXCEL_HINT = re.compile(r'\A\s*"?sep=(.)"?.*\n', re.IGNORECASE)


def read(data: bytes) -> Reading:
    text = text_of(data)
    hint = _EXCEL_HINT.match(text)
    text = _EXCEL_HINT.sub("\n", text)
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda each: _fit(_rows(text, each)))
    _refuse_open_quote(text, separator)
    rows = _rows(text, separator)
    if columns := find_columns(rows):
        return _questions_and_answers(rows, columns, separator)
    start = next((index for index, row in enumerate(rows) if filled(row) > 1), None)
    if start is None and any(map(filled, rows)):
        raise Flaw("unreadable", "It has only one column. Give it a column of questions and a column of answers.")
    if start is None:
        return Reading("")
    # Some other table, such as a price list, perhaps under a title.
    rows = [list(map(escaped, row)) for row in rows]
    has_header = not any(re.match(r"\W*\d", text) for text in rows[start])
    return Reading("\n\n".join([*map(" ".join, rows[:start]), table(rows[start:], has_header=has_header)]))


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [[each.strip() for each in row] for row in reader]


def _fit(rows: list[Row]) -> tuple[bool, int]:
    """The right separator finds the columns' names, and cuts most rows into the same number of cells."""
    columns = find_columns(rows)
    widths = Counter(len(row) for row in rows if filled(row) > 1)
    return bool(columns and columns.named), max(widths.values(), default=0)


def _refuse_open_quote(text: str, separator: str) -> None:
    """A quote that is never closed would make one answer of all the rows below it."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    lines, start = text.split("\n"), 0
    for _ in reader:
        record = "\n".join(lines[start : reader.line_num])
        if "\n" in record.strip() and record.count('"') % 2:
            raise Flaw("unreadable", f"A quotation mark on line {start + 1} is never closed. Close it or remove it.")
        start = reader.line_num


def _questions_and_answers(rows: list[Row], columns: Columns, separator: str) -> Reading:
    start, header = rows.index(columns.first), columns.first if columns.has_header else []
    body = {number: row for number, row in enumerate(rows[start:], start + 1) if any(row) and row != header}
    used = list(body.values())
    link_column, others = url_column(used), set(range(len(columns.first))) - {columns.question, columns.answer}
    unread = [cell(header, each) or f"number {each + 1}" for each in sorted(others) if is_prose(used, each)]
    parts, unusable, bad_urls = [], [], []
    for number, row in body.items():
        question, answer, url = cell(row, columns.question), _answer(row, columns, separator), cell(row, link_column)
        if not answer:
            unusable.append(number)
            continue
        if url and not links.public(url):
            bad_urls.append(url)
        heading, link = escaped(" ".join(question.split())), links.public(url)
        parts.append(f'## [{heading}](<{escaped(link)}> "{SECTION_SOURCE}")' if link else f"## {heading}")
        # Help desks export answers as HTML or Markdown. A heading in one would part it from its question.
        parts.append(_HEADING_MARK.sub(r"\1", markdown.plain(templates.marked(answer))))
    found = (
        ("incomplete", unusable, "Rows with no answer, or too many cells, are not used: {}. Mend or remove them."),
        ("ignored", unread, "These columns are not read: {}. Move what customers may see to the answer."),
        ("leftover", bad_urls, "Replies cannot link to {}. Write full https:// addresses."),
    )
    flaws = tuple(Flaw(kind, say.format(some_of(what))) for kind, what, say in found if what)
    return Reading("\n\n".join(parts), flaws=flaws)


def _answer(row: Row, columns: Columns, separator: str) -> str:
    """An answer typed without quotes spills over at each separator. Only in the last column can it be rejoined."""
    if not any(row[len(columns.first) :]):
        return cell(row, columns.answer)
    if columns.answer != len(columns.first) - 1 or row[columns.answer].endswith("?"):
        return ""
    return re.sub(r"(?<=\d), (?=\d{3}\b)", ",", f"{separator} ".join(filter(None, row[columns.answer :])))
