"""Reads a CSV or TSV file, detecting which character separates its cells."""

import csv
import io
import re
from collections import Counter

from replydesk_admin.ingest.readers import sheets
from replydesk_admin.ingest.readers.audience import Row
from replydesk_admin.ingest.readers.columns import count_filled, find_columns
from replydesk_admin.ingest.reading import ParsedDocument, ReadProblem, decode_text

_SEPARATORS = ("\t", ";", ",", "|")
# The first line with which a file tells Excel its separator: "sep=;".
_EXCEL_HINT = re.compile(r'\A\s*"?sep=(.)"?.*\n', re.IGNORECASE)


def read(data: bytes) -> ParsedDocument:
    text = decode_text(data)
    hint = _EXCEL_HINT.match(text)
    text = _EXCEL_HINT.sub("\n", text)
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda each: _separator_score(_rows(text, each)))
    _refuse_open_quote(text, separator)
    rows = _rows(text, separator)
    if max(map(count_filled, rows), default=0) == 1:
        raise ReadProblem(
            "unreadable", "It has only one column. Give it a column of questions and a column of answers."
        )
    return sheets.read_sheet(rows, separator)


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [[each.strip() for each in row] for row in reader]


def _separator_score(rows: list[Row]) -> tuple[bool, int]:
    """Scores a separator by its rows. The right one finds the column names, and gives most rows the same width."""
    columns = find_columns(rows)
    widths = Counter(len(row) for row in rows if count_filled(row) > 1)
    return bool(columns and columns.named), max(widths.values(), default=0)


def _refuse_open_quote(text: str, separator: str) -> None:
    """Raises ReadProblem for a quote that is never closed, which would make one answer of all the rows below."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    lines, start = text.split("\n"), 0
    for _ in reader:
        record = "\n".join(lines[start : reader.line_num])
        if "\n" in record.strip() and record.count('"') % 2:
            raise ReadProblem(
                "unreadable", f"A quotation mark on line {start + 1} is never closed. Close it or remove it."
            )
        start = reader.line_num
