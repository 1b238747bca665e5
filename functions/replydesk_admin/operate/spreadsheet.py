"""Writes tables as CSV that is safe to open in a spreadsheet."""

import csv
import io
import unicodedata
from collections.abc import Iterable


def csv_file(rows: Iterable[Iterable[str | float | None]]) -> bytes:
    """Encode rows as CSV. It starts with a byte order mark, without which Excel does not read it as UTF-8."""
    table = io.StringIO()
    cells = ([_escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
    return table.getvalue().encode("utf-8-sig", errors="replace")


def _escape_formula(text: str) -> str:
    """Put an apostrophe before a cell that starts like a formula, which a spreadsheet would otherwise run."""
    return f"'{text}" if unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@")) else text
