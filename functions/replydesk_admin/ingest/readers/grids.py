"""Finds the separate tables in a grid of cells, and restores to each row the labels that merged cells left out."""

import re
from dataclasses import dataclass, field
from itertools import groupby, zip_longest

from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience
from replydesk_admin.ingest.readers.audience import Row
from replydesk_admin.ingest.readers.columns import cell, count_filled, find_columns, is_label


@dataclass
class Grid:
    """One table, with the titles above it and the notes on what was left out of it."""

    rows: dict[int, Row] = field(default_factory=dict)
    """The rows by their number in the whole sheet, counted from 1."""
    titles: list[str] = field(default_factory=list)
    notes: str = ""


def is_number(text: str) -> bool:
    return bool(re.match(r"\W*(?:[A-Z]{3} ?)?\d", text))


def join_title_cells(rows: list[Row]) -> list[Row]:
    """Joins a sheet's title that spans two cells, such as a name and a date, so that it is not taken for a header."""
    numbers = [number for number, row in enumerate(rows) if count_filled(row) > 1]
    if len(numbers) < 3 or count_filled(rows[at := numbers[0]]) != 2:
        return rows
    upper, header, *body = (rows[number] for number in numbers)
    name, detail = filter(None, upper)
    title = f"{name.removesuffix(':')}: {detail}"
    # If the row would mark a column as private, it stays a header, unless the joined title is private too.
    hides = any(audience.is_private(text, sheet=True) for text in upper) and not audience.is_private(title)
    if hides or not _is_title(upper, header, body, apart=numbers[1] > at + 1):
        return rows
    return [*rows[:at], [title], *rows[at + 1 :]]


def _is_title(upper: Row, header: Row, body: list[Row], *, apart: bool) -> bool:
    """Whether the two-cell row `upper` is a title.

    It is if `header` names every column by itself, and `upper` does not head two groups of those columns.
    """
    first, second = (x for x, text in enumerate(upper) if text)
    names = header[first : first + count_filled(header)]
    is_whole = all(name and is_label(name) and not is_number(name) for name in names)
    is_distinct = len({*names, upper[first], upper[second]}) == count_filled(header) + 2
    is_wider = len(names) > 2 and 2 * sum(count_filled(row) > 2 for row in body) > len(body)
    if not (is_whole and is_distinct and is_wider) or ((found := find_columns([upper])) and found.named):
        return False
    heads_groups = first + 2 <= second <= first + len(names) - 2
    # If all three rows hold only names, the first may be a header that leaves a column unnamed.
    has_values = any(re.search(r"\d", text) or not is_label(text) for text in upper + body[0])
    return apart or (has_values and not heads_groups)


def find_tables(rows: list[Row]) -> list[Grid]:
    """Splits rows into tables. A blank row ends a table only if a new header follows it."""
    grids = [Grid()]
    for blank, run in groupby(enumerate(rows, 1), key=lambda each: not any(each[1])):
        if blank:
            continue
        part = dict(run)
        top = next((number for number, row in part.items() if count_filled(row) > 1), max(part) + 1)
        below = {number: row for number, row in part.items() if number >= top}
        titles = ["".join(row) for number, row in part.items() if number < top]
        if grids[-1].rows and len(below) > 1 and (new := _new_table(grids[-1], list(below.values()))):
            grids.append(new)
        if grids[-1].rows:
            grids[-1].rows |= part
        else:
            grids[-1].titles += titles
            grids[-1].rows = below
    return [each for grid in grids for each in _split_side_by_side(grid)]


def _new_table(above: Grid, rows: list[Row]) -> Grid | None:
    """Returns an empty table if `rows`, which follow a blank row, start a new one, or None if they continue `above`."""
    header, *body = (row for row in above.rows.values() if count_filled(row) > 1)
    first = rows[0]
    names = {column: text for column, text in enumerate(first) if text}
    if not body or not all(map(is_label, names.values())):
        return None
    if any(name in header for name in names.values()) or ((found := find_columns([first])) and found.named):
        return _table_after(above)
    if any(map(is_number, names.values())) or any(cell(row, x) == names[x] for row in body for x in names):
        return None
    values = [[text for row in body if (text := cell(row, column))] for column in names]
    unlike = any(all(is_number(text) or not is_label(text) for text in column) for column in values if column)
    wider = any(not cell(header, column) for column in names if column)
    if wider or unlike or any(is_number(text) for text in rows[1] if not any(is_number(x) for y in body for x in y)):
        return _table_after(above)
    above.notes += Omission.NEW_TABLE.notes(", ".join(names.values()))
    # When in doubt, keep the rows in the table above if they fill its private or status columns. Under a new header,
    # those cells would be shown to customers.
    protected_columns = [
        x for x, name in enumerate(header) if audience.is_private(name, sheet=True) or audience.is_status(name)
    ]
    return None if any(cell(row, x) for row in rows for x in protected_columns) else _table_after(above)


def _table_after(above: Grid) -> Grid:
    """Returns a new table. If the table above ends with a lone cell after a blank row, that becomes its title."""
    last = max(above.rows)
    alone = count_filled(above.rows[last]) == 1 and last - 1 not in above.rows
    return Grid(titles=["".join(above.rows.pop(last))] if alone else [])


def _split_side_by_side(grid: Grid) -> list[Grid]:
    """Splits tables that stand side by side.

    An empty column separates two tables only if they repeat a column name or differ in length.
    """
    rows = list(grid.rows.values())
    for gap in range(2, max(map(len, rows), default=0) - 2):
        if any(cell(row, gap) for row in rows):
            continue
        left = {number: row[:gap] for number, row in grid.rows.items() if any(row[:gap])}
        right = {number: row[gap + 1 :] for number, row in grid.rows.items() if any(row[gap + 1 :])}
        left_header, right_header = rows[0][:gap], rows[0][gap + 1 :]
        repeats = next(filter(None, left_header), None) in right_header
        if min(count_filled(left_header), count_filled(right_header)) > 1 and (repeats or len(left) != len(right)):
            return [Grid(left, grid.titles, grid.notes), *_split_side_by_side(Grid(right, grid.titles))]
    return [grid]


def has_two_headers(rows: list[Row]) -> bool:
    """Whether the header takes two rows, as when Monthly and Annual are each merged over EUR and USD."""
    if len(rows) < 3 or any(map(is_number, rows[1])) or count_filled(rows[1]) < 2:
        return False
    upper, lower = rows[:2]
    spans = any(text and cell(upper, x) in ("", cell(upper, x - 1)) for x, text in enumerate(lower) if x > 1)
    corner = not cell(upper, 0) or lower[0] in ("", upper[0])
    return spans and (corner or (all(lower) and any(map(is_number, rows[2])))) and all(map(is_label, lower))


def merge_header_rows(upper: Row, lower: Row) -> Row:
    """Combines two header rows into names such as "Monthly EUR"."""
    names, over = [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        over = above or (over if below else "")
        names.append(over if over == below else f"{over} {below}".strip())
    return names


def fill_down(rows: list[Row]) -> list[Row]:
    """Fills the empty cells at the start of each row from the row above, which is how merged cells are saved."""
    whole: list[Row] = []
    for row in rows:
        start = next((column for column, text in enumerate(row) if text), 0)
        whole.append([cell(whole[-1], column) for column in range(start)] + row[start:] if whole else row)
    return whole


def subheadings(rows: list[Row]) -> list[str | None]:
    """Returns, for each row, the subheading that it stands under: a row with a single cell across the table.

    The value is "" for a row under no subheading, and None for a subheading itself.
    """

    def alone(row: Row) -> bool:
        return bool(row[0]) and count_filled(row) == 1

    # A row with only a name may just lack its values. It is a subheading if the table starts with such a row.
    has_subheadings = bool(rows) and alone(rows[0])
    found: list[str | None] = []
    subheading = ""
    for row, following in zip(rows, [*rows[1:], []], strict=False):
        if alone(row) and (has_subheadings or len(row) == 1) and count_filled(following) > (following[:1] != [""]):
            subheading = row[0]
            found.append(None)
        else:
            found.append("" if alone(row) and not following else subheading)
    return found
