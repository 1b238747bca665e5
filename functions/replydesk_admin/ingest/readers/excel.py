"""Reads an Excel workbook as it shows: without comments, struck-out text or hidden sheets, rows and columns."""

import io
import re
import warnings
from datetime import datetime, time
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.worksheet import Worksheet

from replydesk_admin.ingest.footnotes import TO_SUPERSCRIPT
from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience, sheets
from replydesk_admin.ingest.readers.audience import Row
from replydesk_admin.ingest.reading import ParsedDocument, ReadProblem, escape_markdown

_MAX_CELLS = 2_000_000
# The parts of a number format: a currency, quoted or escaped text, the digits, and codes for colour or padding.
_FORMAT_PART = re.compile(r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|\\(.)|([#0?][#0?,.]*|General)|\[[^\]]*\]|[_*].|@')


def read(data: bytes) -> ParsedDocument:
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns of each feature that it would not save.
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True, rich_text=True)
        formulas = openpyxl.load_workbook(io.BytesIO(data))
    parts: list[str] = []
    problems: list[ReadProblem] = []
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            parts.append(Omission.HIDDEN.notes(f"the sheet {sheet.title}"))
        elif audience.is_private(sheet.title, sheet=True) or audience.has_internal_mark(sheet.title):
            parts.append(Omission.PRIVATE.notes(f"the sheet {sheet.title}"))
        else:
            rows, notes = _visible_rows(sheet, formulas[sheet.title])
            parsed = sheets.read_sheet(rows)
            named = not re.fullmatch(r"Sheet ?\d*", sheet.title)
            parts += [f"# {escape_markdown(sheet.title)}" if named else "#", parsed.markdown, notes]
            problems += parsed.problems
    return ParsedDocument("\n\n".join(parts), problems=tuple(problems), untitled=True)


def _visible_rows(sheet: Worksheet, formulas: Worksheet) -> tuple[list[Row], str]:
    """Returns the text of a sheet's visible rows, and the notes on what was left out."""
    if sheet.max_row * sheet.max_column > _MAX_CELLS:
        raise ReadProblem(
            "unreadable", f"The sheet {sheet.title} spans over {_MAX_CELLS:,} cells. Delete the empty ones."
        )
    rows = [[_text(cell) for cell in row] for row in sheet.iter_rows()]
    without_value = [
        f"{sheet.title}!{cell.coordinate}"
        for row in sheet.iter_rows()
        for cell in row
        if cell.data_type == "e"
        or (cell.value is None and cell.data_type == "n" and formulas[cell.coordinate].data_type == "f")
    ]
    for merged in sheet.merged_cells.ranges:
        text = rows[merged.min_row - 1][merged.min_col - 1]
        for row in rows[merged.min_row - 1 : merged.max_row]:
            # A title across the table stays one cell.
            last = merged.max_col if any(row[: merged.min_col - 1] + row[merged.max_col :]) else merged.min_col
            row[merged.min_col - 1 : last] = [text] * (last - merged.min_col + 1)
    spans = (each for each in sheet.column_dimensions.values() if each.hidden)
    columns = {x for each in spans for x in range(each.min or 1, min(each.max or 1, sheet.max_column) + 1)}
    numbers = {number for number, each in sheet.row_dimensions.items() if each.hidden and number <= len(rows)}
    hidden = [*(f"column {get_column_letter(x)}" for x in sorted(columns)), *(f"row {x}" for x in sorted(numbers))]
    # Drop a row whose first cell is struck out. Without its name it would be read as part of the row above.
    numbers |= {row[0].row for row in sheet.iter_rows(max_col=1) if row[0].row and row[0].value and row[0].font.strike}
    # A hidden column of statuses still says which rows are drafts.
    for column in columns:
        name = next((row[column - 1] for row in rows if row[column - 1]), "")
        if audience.is_status(name):
            drafts = (x for x, row in enumerate(rows, 1) if row[column - 1] != name)
            numbers |= {
                x for x in drafts if audience.is_withheld(["", rows[x - 1][column - 1]], ["", name], sheet=True)
            }
    shown = [
        [text for column, text in enumerate(row, 1) if column not in columns]
        for number, row in enumerate(rows, 1)
        if number not in numbers
    ]
    used = [column for column, texts in enumerate(zip(*shown, strict=True)) if any(texts)] or [0]
    notes = Omission.HIDDEN.notes(*(f"{each} of {sheet.title}" for each in hidden))
    notes += Omission.NO_VALUE.notes(*without_value)
    return [row[used[0] : used[-1] + 1] for row in shown], notes


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, CellRichText):
        return "".join(
            _run_text(run) if isinstance(run, TextBlock) else run * (not cell.font.strike) for run in value
        ).strip()
    if value is None or cell.data_type == "e" or cell.font.strike or cell.number_format == ";;;":
        return ""
    if isinstance(value, datetime | time):
        return re.sub(r"( 00:00)?:00\Z", "", str(value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _format_number(value, cell.number_format)
    return str(value).strip()


def _run_text(run: TextBlock) -> str:
    return "" if run.font.strike else run.text.translate(TO_SUPERSCRIPT if run.font.vertAlign == "superscript" else {})


def _format_number(value: float, format_: str) -> str:
    """Formats a number with its currency, unit or per cent sign, which Excel keeps in the cell's format."""
    format_ = format_.split(";")[0]
    bare = re.sub(r'"[^"]*"|\\.|\[[^\]]*\]', "", format_)
    number = abs(Decimal(f"{value:.15g}")) * (100 if "%" in bare else 1)
    if len(re.findall(r"[#0?][#0?,.]*|General", bare)) != 1 or re.search(r",(?![#0?])", bare):
        # The format is a fraction, scientific notation or scaled to thousands, so give the plain value.
        return f"{value:.15g}"

    def shown(part: re.Match[str]) -> str:
        if part[4] == "General":
            return f"{number.normalize():f}"
        if part[4]:
            whole, _, places = part[4].partition(".")
            rounded = number.quantize(Decimal(10) ** -len(places), ROUND_HALF_UP, Context(MAX_PREC))
            return f"{rounded:,f}" if "," in whole else f"{rounded:f}".zfill(whole.count("0"))
        return part[1] or part[2] or part[3] or ""

    return "-" * (value < 0) + _FORMAT_PART.sub(shown, format_).strip()
