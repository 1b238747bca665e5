"""Converts a spreadsheet's cells to Markdown: questions become headings over their answers, and the rest tables."""

import re
from collections import Counter

from replydesk_admin.ingest import links
from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience, grids, labels, markdown, markup, tables
from replydesk_admin.ingest.readers.audience import Row
from replydesk_admin.ingest.readers.columns import Columns, cell, find_columns, is_bookkeeping, is_prose, url_column
from replydesk_admin.ingest.reading import SECTION_SOURCE, ParsedDocument, ReadProblem, escape_markdown, list_examples

_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)")
# The `#` marks of a heading. Code blocks are matched too, as group 1, so that a `#` in code is kept.
_HEADING_MARK = re.compile(f"({markup.FENCE}.*?{markup.FENCE})|^#+ ", re.DOTALL | re.MULTILINE)


def read_sheet(rows: list[Row], separator: str = ",") -> ParsedDocument:
    """Converts one sheet. `separator` is the CSV delimiter, used to rejoin an answer that was not quoted."""
    parts = [Omission.NO_VALUE.notes(*(text for row in rows for text in row if _ERROR.fullmatch(text)))]
    rows = [["" if _ERROR.fullmatch(text) else text for text in row] for row in rows]
    problems: list[ReadProblem] = []
    has_questions = False
    found = grids.find_tables(grids.join_title_cells(rows))
    if banner := next(filter(labels.covers_document, found[0].titles), None):
        return ParsedDocument(Omission.PRIVATE.notes(f"the sheet headed {banner}"))
    for grid in found:
        cells = list(grid.rows.values())
        if private := next((title for title in grid.titles if audience.is_private(title)), None):
            parts.append(Omission.PRIVATE.notes(f"the table {private}"))
        elif columns := find_columns(cells):
            parsed, has_questions = _questions_and_answers(grid, columns, separator), True
            parts += [parsed.markdown, grid.notes]
            problems += parsed.problems
        else:
            # This is another kind of table, such as a price list. An empty heading separates it from the last question.
            table = tables.table_to_markdown(
                [list(map(escape_markdown, row)) for row in cells], headers=_count_header_rows(cells), sheet=True
            )
            parts += ["##" if has_questions else "", *map(escape_markdown, grid.titles), table, grid.notes]
    return ParsedDocument("\n\n".join(parts), problems=tuple(problems))


def _count_header_rows(rows: list[Row]) -> int:
    """Returns 1 if the first row is a header, and 0 if it is data.

    A number can name a column if it is a year, or is written unlike the number below it, as "2 kg" is above "$9".
    """

    def shape(text: str) -> str:
        return "year" if re.fullmatch(r"20\d\d", text) else re.sub(r"[\d.,\s]+", "", text)

    pairs = zip(*rows[:2], strict=False) if len(rows) > 1 else ()
    named = any(audience.is_private(name, sheet=True) or audience.is_status(name) for row in rows[:1] for name in row)
    return int(named or not any(grids.is_number(above) and shape(above) == shape(below) for above, below in pairs))


def _questions_and_answers(grid: grids.Grid, columns: Columns, separator: str) -> ParsedDocument:
    header = columns.first if columns.has_header else []
    start = next(number for number, row in grid.rows.items() if row == columns.first)
    body, notes = _published_rows(
        {x: row for x, row in grid.rows.items() if x >= start and row != header}, header, columns
    )
    used = [row for row, _ in body.values()]
    link_column = url_column(used)
    scopes, unread = _other_columns(used, header, columns, link_column)
    times_asked = Counter(cell(row, columns.question) for row in used)
    parts, bad_urls = [notes, Omission.UNREAD_COLUMN.notes(*unread)], []
    for number, (row, subheading) in body.items():
        question, answer, url = cell(row, columns.question), _answer(row, columns, separator), cell(row, link_column)
        if not answer:
            parts.append(Omission.UNUSABLE_ROW.notes(number))
            continue
        if labels.says_document_is_internal(markup.parse(answer).text):
            parts.append(Omission.PRIVATE.notes(f"row {number}"))
            continue
        if url and not links.public_url(url):
            bad_urls.append(url)
        named = (f"{cell(header, x)}: {cell(row, x)}".removeprefix(": ") for x in scopes if cell(row, x))
        scope = " ".join("; ".join(filter(None, [subheading, *named])).split())
        heading, link = (
            escape_markdown(" ".join(question.split()) + (f" ({scope})" if scope else "")),
            links.public_url(url),
        )
        parts.append(f'## [{heading}](<{escape_markdown(link)}> "{SECTION_SOURCE}")' if link else f"## {heading}")
        # Help desks export answers as HTML or Markdown. A heading inside an answer would cut it off from its question.
        text = _HEADING_MARK.sub(r"\1", markdown.simplify_markdown(answer))
        parts.append(f"For {escape_markdown(scope)}:\n\n{text}" if scope and times_asked[question] > 1 else text)
    dead_links = ReadProblem(
        "leftover", f"Replies cannot link to {list_examples(bad_urls)}. Write full https:// addresses.", minor=True
    )
    return ParsedDocument("\n\n".join(parts), problems=(dead_links,) if bad_urls else ())


def _published_rows(rows: dict[int, Row], header: Row, columns: Columns) -> tuple[dict[int, tuple[Row, str]], str]:
    """Returns the rows for customers by number, each with its subheading, and the notes on the rows left out."""
    # Pad a question that has no answer, so that it is not taken for a subheading.
    cells = [[*row, "?"] if "".join(row).endswith("?") else row for row in rows.values()]
    statuses = [column for column, name in enumerate(header) if audience.normalize_words(name) == "status"]
    kept, notes = {}, ""
    for number, row, subheading in zip(
        rows, grids.fill_down(list(rows.values())), grids.subheadings(cells), strict=True
    ):
        if subheading is None:
            continue
        row[columns.answer : columns.answer + 1] = rows[number][columns.answer : columns.answer + 1]
        unknown = not all(audience.is_published(cell(row, column)) for column in statuses)
        if unknown or audience.is_withheld(row, header, sheet=True) or audience.is_private(subheading, sheet=True):
            notes += Omission.DRAFT_ROW.notes(number)
        else:
            kept[number] = row, subheading
    return kept, notes


def _other_columns(
    rows: list[Row], header: Row, columns: Columns, link_column: int | None
) -> tuple[list[int], list[str]]:
    """Returns the columns that say what an answer applies to, such as a product, and the names of unread columns."""
    scopes, unread = [], []
    repeats = len({cell(row, columns.question) for row in rows}) < len(rows)
    for column in sorted(set(range(len(columns.first))) - {columns.question, columns.answer, link_column}):
        name, values = cell(header, column), {cell(row, column) for row in rows} - {""}
        notes = audience.is_private(name, sheet=True) or re.search(
            r"\b(?:notes?|remarks?|memo)\b", audience.normalize_words(name)
        )
        if not values or (audience.is_status(name) and audience.normalize_words(name) != "state" and len(values) < 2):
            continue
        if notes or is_prose(rows, column):
            unread.append(name or f"number {column + 1}")
        elif is_bookkeeping(name):
            continue
        elif repeats or (name and not all(map(grids.is_number, values))):
            scopes.append(column)
        elif name:
            unread.append(name)
    return scopes, unread


def _answer(row: Row, columns: Columns, separator: str) -> str:
    """Returns the row's answer, or "" if it cannot be recovered.

    In CSV, an answer typed without quotes spills into a new cell at each separator. It can be rejoined only if it is in
    the last column.
    """
    if not any(row[len(columns.first) :]):
        return cell(row, columns.answer)
    if columns.answer != len(columns.first) - 1 or row[columns.answer].endswith("?"):
        return ""
    return re.sub(r"(?<=\d), (?=\d{3}\b)", ",", f"{separator} ".join(filter(None, row[columns.answer :])))
