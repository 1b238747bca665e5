"""Extracts the lines of one PDF page in the order they were drawn, without struck-out or white-on-white text.

For most programs that write PDFs, drawing order is reading order, even when the page has columns.
"""

import re
import statistics
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from pdfplumber.page import Page
from pdfplumber.table import Table

from replydesk_admin.ingest import placeholders
from replydesk_admin.ingest.footnotes import TO_SUPERSCRIPT
from replydesk_admin.ingest.reading import FIXED_WIDTH, escape_markdown

Word = dict[str, Any]
Shape = dict[str, Any]
Box = tuple[float, float, float, float]

_MARGIN = 0.09
"""The share of a page's height, at the top and at the bottom, in which headers and footers are looked for."""


@dataclass(frozen=True)
class PdfLine:
    text: str
    page: int
    top: float
    size: float
    bold: bool = False
    in_margin: bool = False
    is_code: bool = False
    left: float = 0
    cells: tuple[list[str], ...] = ()
    """The rows of a table with borders. A whole table is held as one line."""


def extract_lines(page: Page) -> list[PdfLine]:
    tables = [found for found in page.find_tables() if len(found.rows) > 1 and len(found.columns) > 1]
    words = page.extract_words(use_text_flow=True, return_chars=True, x_tolerance_ratio=0.15)
    lines: list[PdfLine] = []
    placed: list[Table] = []
    for owner, run in groupby(words, key=lambda word: next((x for x in tables if _inside(word, x.bbox)), None)):
        if owner is None:
            lines += (_line(row, page) for row in _rows(list(run)))
        elif owner not in placed:
            placed.append(owner)
            cells = _cells(owner)
            lines.append(PdfLine(" ".join(map(" ".join, cells)), page.page_number, owner.bbox[1], 0, cells=cells))
    return [line for line in lines if line.text.strip()]


def _cells(table: Table) -> tuple[list[str], ...]:
    """Returns a table's rows. A merged cell is repeated in each position that it covers, unless it spans the table."""
    read = zip(table.rows, table.extract(x_tolerance_ratio=0.15), strict=True)
    texts = {box: text or "" for row, cells in read for box, text in zip(row.cells, cells, strict=True) if box}
    lefts, tops = (sorted({box[side] for box in texts}) for side in (0, 1))
    rows = []
    for top in tops:
        level = [box for box in texts if box[1] <= top < box[3]]
        boxes = level if len(level) == 1 else [next((x for x in level if x[0] <= y < x[2]), None) for y in lefts]
        rows.append([escape_markdown(texts[box]) if box else "" for box in boxes])
    return tuple(rows)


def _inside(word: Word, box: Box) -> bool:
    left, top, right, bottom = box
    return bool(left <= (word["x0"] + word["x1"]) / 2 <= right and top <= (word["top"] + word["bottom"]) / 2 <= bottom)


def _rows(words: list[Word]) -> list[list[Word]]:
    rows = [words[:1]]
    for before, word in pairwise(words):
        if abs(word["bottom"] - before["bottom"]) > 0.6 * max(word["height"], before["height"]):
            rows.append([])
        rows[-1].append(word)
    return rows


def _line(words: list[Word], page: Page) -> PdfLine:
    chars = [char for word in words for char in word["chars"]]
    size = round(statistics.median(char["size"] for char in chars), 1)
    top = words[0]["top"]
    return PdfLine(
        # A bullet is often a glyph that the font has no letter for.
        text=re.sub(r"\A\(cid:\d+\)\s", "• ", _text(words, size, page.hyperlinks)),
        page=page.page_number,
        top=top,
        size=size,
        bold=all("bold" in str(char["fontname"]).lower() for char in chars),
        is_code=all(FIXED_WIDTH.search(str(char["fontname"])) for char in chars),
        left=words[0]["x0"],
        in_margin=not _MARGIN < (top + size / 2) / page.height < 1 - _MARGIN,
    )


def _text(words: list[Word], size: float, hyperlinks: list[Word]) -> str:
    def target(word: Word) -> str | None:
        over = (link for link in hyperlinks if _inside(word, (link["x0"], link["top"], link["x1"], link["bottom"])))
        return next((str(link["uri"]) for link in over), None)

    for before, word in pairwise(words):
        # A wide gap separates the columns of a table without borders, unless it follows a bullet or an item's number.
        wide = word["x0"] - before["x1"] > 1.1 * size and (before is not words[0] or before["text"][-1].isalnum())
        word["text"] = ("\t" if wide else " ") + word["text"]
    runs = ((uri, "".join(word["text"] for word in run)) for uri, run in groupby(words, key=target))
    return "".join(placeholders.link(text, uri) if uri else text for uri, text in runs)


def without_invisible_text(page: Page) -> tuple[Page, str]:
    """Returns the page without its struck-out and invisible characters, and the invisible text for reporting."""
    rules = [x for x in (*page.lines, *page.rects, *page.curves) if x["height"] < 2 < x["width"]]
    struck = [x for x in page.annots if "StrikeOut" in str(x["data"].get("Subtype"))]
    backgrounds = [*page.images, *(x for x in (*page.rects, *page.curves) if x["fill"] and not _is_white(x))]
    unseen = [x for x in page.chars if _is_white(x) and not any(_covers(ground, x) for ground in backgrounds)]
    gone = {id(x) for x in unseen}
    gone |= {id(x) for x in page.chars if any(_strikes(y, x) for y in rules) or any(_covers(y, x) for y in struck)}
    _mark_superscripts([char for char in page.chars if id(char) not in gone])
    return page.filter(lambda shape: id(shape) not in gone), "".join(char["text"] for char in unseen).strip()


def _is_white(shape: Shape) -> bool:
    # With a spot colour, 1 means full ink and not white.
    plain = shape.get("ncs") != "Separation"
    return plain and shape.get("non_stroking_color") in ((1,), (1, 1, 1), (0, 0, 0, 0), 1)


def _covers(shape: Shape, char: Shape) -> bool:
    across, down = (char["x0"] + char["x1"]) / 2, (char["top"] + char["bottom"]) / 2
    return bool(shape["x0"] <= across <= shape["x1"] and shape["top"] <= down <= shape["bottom"])


def _strikes(rule: Shape, char: Shape) -> bool:
    """Whether a line passes through the middle of a character. An underline or a table border is lower or higher."""
    depth = (rule["top"] + rule["bottom"]) / 2 - char["top"]
    crosses = rule["x0"] <= (char["x0"] + char["x1"]) / 2 <= rule["x1"]
    return bool(crosses and 0.3 * char["height"] < depth < 0.68 * char["height"])


def _mark_superscripts(chars: list[Shape]) -> None:
    """Turns small raised digits into superscripts, so that a footnote marker is not read as part of a price."""
    for index, char in enumerate(chars):
        if not char["text"].isdecimal():
            continue
        near = (x for x in chars[max(0, index - 3) : index + 4] if abs(x["x0"] - char["x0"]) < 3 * x["size"])
        for other in near:
            lift = other["bottom"] - char["bottom"]
            if char["size"] < 0.9 * other["size"] and 0.2 * other["size"] < lift < 0.75 * other["size"]:
                # Move the digit onto the baseline, so that pdfplumber keeps it in its word.
                char.update({key: other[key] for key in ("top", "bottom", "doctop")})
                char["text"] = char["text"].translate(TO_SUPERSCRIPT)
                break
