"""Writes a table from any format as Markdown. Each value keeps its labels, and internal cells are left out."""

import re

from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience, grids, labels
from replydesk_admin.ingest.readers.audience import Row
from replydesk_admin.ingest.readers.columns import cell

_HEADER_SEARCH_ROWS = 5
"""How many rows at the top of a table are searched for the name of a private column."""


def tables_to_markdown(rows: list[Row], *, headers: int = 0) -> str:
    """Converts rows that may hold several tables. The cells must be Markdown already.

    `headers` is the number of rows that are known to name the columns.
    """
    rows = [[" ".join(text.split()) for text in row] for row in rows]
    parts = []
    for index, grid in enumerate(grids.find_tables(rows)):
        known = 1 if index else headers and max(1, headers - len(grid.titles))
        parts += [*grid.titles, table_to_markdown(list(grid.rows.values()), headers=known), grid.notes]
    return "\n\n".join(filter(None, parts))


def table_to_markdown(rows: list[Row], *, headers: int = 0, sheet: bool = False) -> str:
    """Converts one table, without its private columns, draft rows and internal notes, and reports those.

    `sheet` says that the table comes from a spreadsheet, where a hint is enough to mark something as private.
    """
    if not rows:
        return ""
    header, body = _header_and_body(rows, headers)
    private = [column for column, name in enumerate(header) if audience.is_private(name, sheet=sheet)]
    named = {column: header[column] for column in private}
    # The true header may lie below rows that were taken for it.
    named |= {x: text for row in body[:_HEADER_SEARCH_ROWS] for x, text in enumerate(row) if x and _names_notes(text)}
    private = sorted(named)
    notes = Omission.PRIVATE.notes(*(f"the column {_unescape(name)}" for name in named.values()))
    subheadings, lines = grids.subheadings(body), []
    for row, subheading in zip(grids.fill_down(body), subheadings, strict=True):
        if subheading is None:
            continue
        # A cell past the last column has spilt from another, which may be the private one.
        shown = row[: min(private)] if private and header and any(row[len(header) :]) else row
        shown = ["" if column in private else text for column, text in enumerate(shown)]
        marked = [column for column, text in enumerate(shown) if _has_note(_unescape(text))]
        notes += Omission.PRIVATE.notes(*(_unescape(shown[column]) for column in marked))
        if 0 in marked:
            # Drop the whole row. Without its name it would be read as part of the row above.
            continue
        shown = ["" if column in marked else text for column, text in enumerate(shown)]
        if audience.is_withheld(row, header, sheet=sheet) or audience.is_private(subheading, sheet=sheet):
            notes += Omission.DRAFT_ROW.notes(_unescape(cell(shown, 0)))
        elif any(shown):
            lines.append([subheading, *shown] if any(subheadings) else shown)
    return f"{plain_table(['', *header] if any(subheadings) else header, lines)}\n\n{notes}"


def plain_table(header: Row, rows: list[Row]) -> str:
    """Writes the rows as a Markdown table, leaving nothing out."""
    width = max(map(len, [header, *rows]))
    lines = (header + [""] * (width - len(header)), ["---"] * width, *rows)
    return "\n".join("| " + " | ".join(map(_one_cell, line)) + " |" for line in lines if rows)


def _one_cell(text: str) -> str:
    """Puts a cell on one line and escapes its pipes. A line break would end the row and leave the rest unlabelled."""
    return " ".join(text.split()).replace("|", r"\|")


def _header_and_body(rows: list[Row], headers: int) -> tuple[Row, list[Row]]:
    if grids.has_two_headers(rows):
        headers = max(headers, 2)
    elif not headers and _names_columns(rows[0]):
        headers = 1
    if not headers or len(rows) == 1:
        return [], rows
    headers = headers if headers < len(rows) else 1
    header = rows[0]
    for lower in rows[1:headers]:
        header = grids.merge_header_rows(header, lower)
    return header, [row for row in rows[headers:] if row not in rows[:headers]]


def _names_columns(row: Row) -> bool:
    """Whether a first row looks like a header. Two-column tables are often names and values, with no header."""
    if any(map(audience.is_private, row[1:])):
        return True
    return len(row) > 2 and all(row[1:]) and not any(re.match(r"\W*\d", text) or text.count(" ") > 5 for text in row)


def _has_note(text: str) -> bool:
    """Whether a cell has an internal note in it. A cell that says only "Internal" is an ordinary value."""
    return not audience.is_internal_mark(text) and labels.strip_internal_notes(text) != text


def _names_notes(text: str) -> bool:
    return audience.is_private(text) and audience.normalize_words(text).endswith(("notes", "comments"))


def _unescape(markdown: str) -> str:
    return re.sub(r"\\(.)", r"\1", markdown)
