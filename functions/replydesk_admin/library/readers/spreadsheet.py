"""A CSV or TSV file of questions and answers. Each question becomes a heading over its answer."""

import csv
import io
import re
from collections import Counter

from replydesk_admin.library import links
from replydesk_admin.library.blocks import Block, Flaw, Reading, some_of
from replydesk_admin.library.decoding import decode
from replydesk_admin.library.readers import markdown
from replydesk_admin.library.readers.columns import Columns, Row, find_columns
from replydesk_admin.library.readers.tables import table

_SEPARATORS = ("\t", ";", ",", "|")
_EXCEL_HINT = re.compile(r'\A\s*"?sep=(.)"?.*\n', re.IGNORECASE)


def read(data: bytes) -> Reading:
    text = decode(data)
    hint = _EXCEL_HINT.match(text)
    text = _EXCEL_HINT.sub("\n", text)
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda each: _fit(_rows(text, each)))
    _refuse_open_quote(text, separator)
    rows = _rows(text, separator)
    if not rows:
        return Reading([])
    if columns := find_columns(rows):
        return _questions_and_answers(rows, columns, separator)
    if all(row.filled < 2 for row in rows):
        raise Flaw("unreadable", "It has only one column. Give it a column of questions and a column of answers.")
    # Some other table, such as a price list, perhaps under a title.
    start = next(index for index, row in enumerate(rows) if row.filled > 1)
    titles = [Block("paragraph", " ".join(row.cells)) for row in rows[:start]]
    has_header = not any(re.match(r"\W*\d", cell) for cell in rows[start].cells)
    return Reading([*titles, table([row.cells for row in rows[start:]], has_header=has_header)])


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [row for number, cells in enumerate(reader, 1) if (row := Row(number, cells)).filled]


def _fit(rows: list[Row]) -> tuple[bool, int]:
    """The right separator finds the columns' names, and cuts most rows into the same number of cells."""
    columns = find_columns(rows)
    widths = Counter(len(row.cells) for row in rows if row.filled > 1)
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
    blocks: list[Block] = []
    unusable, bad_urls = [], []
    for row in columns.body(rows):
        question, answer, url = row.cell(columns.question), columns.answer_in(row, separator), row.cell(columns.url)
        if not answer:
            unusable.append(row.number)
            continue
        if url and not links.public(url):
            bad_urls.append(url)
        blocks.append(Block("heading", question, 2, links.public(url)))
        # Help desks export answers as HTML or Markdown.
        blocks += (Block("paragraph", x.text) if x.kind == "heading" else x for x in markdown.blocks_of(answer))
    found = (
        ("incomplete", unusable, "Rows with no answer, or too many cells, are not used: {}. Mend or remove them."),
        ("ignored", columns.unread(rows), "These columns are not read: {}. Move what customers may see to the answer."),
        ("leftover", bad_urls, "Replies cannot link to {}. Write full https:// addresses."),
    )
    return Reading(blocks, flaws=tuple(Flaw(kind, say.format(some_of(what))) for kind, what, say in found if what))
