"""Reads a PDF as running text, with paragraphs rejoined across lines and pages, and without headers or page numbers."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import pdfplumber

from replydesk_admin.ingest import placeholders
from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import headings, labels, pdf_page, tables, text
from replydesk_admin.ingest.readers.pdf_page import PdfLine, extract_lines
from replydesk_admin.ingest.reading import ParsedDocument, ReadProblem, escape_markdown, list_examples

_PAGE_NUMBER = re.compile(r"\W*(?:page\s*)?\d{1,3}(?:\s*(?:/|of)\s*\d+)?\W*", re.IGNORECASE)
# A piece such as "tion" or "ing", which shows that a hyphen before it only broke a word across lines.
_WORD_ENDING = re.compile(r"\w{0,3}(?:tions?|sions?|ments?|ings?|ities|ity)|able|ible|ed|ly|ers?|ness|ful|ous|ives?")
_OCR = "Run text recognition (OCR) on it, or use the document it was made from."


def read(data: bytes) -> ParsedDocument:
    # pdfminer warns of every oddity that it has worked around.
    logging.getLogger("pdfminer").setLevel(logging.ERROR)
    pages, pictures, notes = [], [], ""
    with pdfplumber.open(io.BytesIO(data)) as pdf:
        for page in pdf.pages:
            shown, unseen = pdf_page.without_invisible_text(page)
            pages.append(extract_lines(shown))
            notes += Omission.HIDDEN.notes(unseen) if unseen else ""
            # A scanner may stamp a line of real text on its picture.
            if (page.images or page.curves) and sum(len(line.text.split()) for line in pages[-1]) < _min_words(page):
                pictures.append(page.page_number)
            page.close()
    if pictures and len(pictures) == len(pages):
        raise ReadProblem("scanned", f"Its pages are pictures with no text. {_OCR}")
    lines = _without_margins(pages)
    margins = {line.text for page in pages for line in page if line.in_margin} - {line.text for line in lines}
    notes += Omission.PRIVATE_DOCUMENT.notes(*sorted(filter(labels.is_stamp, margins)))
    whole = " ".join(line.text for line in lines)
    if whole.count("(cid:") > len(whole.split()) / 10:
        raise ReadProblem("unreadable", f"Its fonts do not say which letters they draw. {_OCR}")
    problems = (
        [ReadProblem("scanned", f"These pages are pictures with no text: {list_examples(pictures)}. {_OCR}")]
        if pictures
        else []
    )
    return ParsedDocument("\n\n".join([*(_markdown(lines) if lines else ()), notes]), problems=tuple(problems))


def _min_words(page: pdfplumber.page.Page) -> int:
    """Returns how many words a page needs so as not to count as a scan. A page that is mostly an image needs more."""
    covered = any(image["width"] * image["height"] > page.width * page.height / 2 for image in page.images)
    return 8 if covered else 1


def _without_margins(pages: list[list[PdfLine]]) -> list[PdfLine]:
    """Returns all the lines except page numbers, and headers and footers that repeat on most pages."""

    def pattern(line: PdfLine) -> str:
        return f"{round(line.top)} {line.size} " + re.sub(r"(?i)page \d+|\d+ ?(/|of) ?\d+|^\d+ | \d+$", "", line.text)

    seen = Counter(each for page in pages for each in {pattern(line) for line in page if line.in_margin})
    repeated = {each for each, count in seen.items() if count > max(1, len(pages) / 2)}
    lines = (line for page in pages for line in page)
    return [x for x in lines if not (x.in_margin and (pattern(x) in repeated or _PAGE_NUMBER.fullmatch(x.text)))]


def _markdown(lines: list[PdfLine]) -> Iterator[str]:
    sizes = Counter[float]()
    for line in lines:
        sizes[line.size] += 0 if line.cells else len(line.text)
    body = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size > body * 1.12), reverse=True)
    vocabulary = set(re.findall(r"\w+", " ".join(line.text for line in lines).lower()))
    if sum(line.is_code for line in lines) > 0.9 * len(lines):
        # The whole document is in a fixed-width font, so the font does not mean code.
        lines = [replace(line, is_code=False) for line in lines]
    for group in _paragraphs(lines):
        first, words = group[0], " ".join(line.text for line in group)
        if first.cells:
            yield tables.tables_to_markdown([row for line in group for row in (*line.cells, [])])
        elif first.is_code:
            yield f"```\n{placeholders.code(_code(group))}\n```"
        elif first.size in larger and _is_phrase(words):
            yield f"{'#' * min(larger.index(first.size) + 1, 5)} {escape_markdown(words)}"
        elif all(line.bold for line in group) and headings.could_be_heading(words):
            yield headings.guessed_heading(escape_markdown(words))
        else:
            yield from text.chunk_to_markdown(_dehyphenated("\n".join(line.text for line in group), vocabulary))


def _code(lines: list[PdfLine]) -> str:
    margin = min(line.left for line in lines)
    # Restore the indentation. A fixed-width character is about 0.6 times as wide as the font size.
    return "\n".join(
        " " * round((x.left - margin) / (0.6 * x.size)) + placeholders.restore_source(x.text) for x in lines
    )


def _is_phrase(words: str) -> bool:
    """Whether large text reads like a heading. Introductions and code may be large too, and must stay body text."""
    return words[0].isalnum() and not words[0].islower() and len(words.split()) <= 15 and not words.endswith((".", ","))


def _paragraphs(lines: list[PdfLine]) -> list[list[PdfLine]]:
    groups: list[list[PdfLine]] = []
    for line in lines:
        if groups and _continues_block(groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _continues_block(above: PdfLine, line: PdfLine) -> bool:
    """Whether a line continues the paragraph, table or code block of the line above it."""
    if above.cells and line.cells:
        return above.page != line.page and len(above.cells[-1]) == len(line.cells[0])
    if above.is_code and line.is_code:
        return True
    if above.cells or line.cells or above.is_code or line.is_code or abs(above.size - line.size) > 0.6:
        return False
    finished = above.text.endswith((".", "!", "?", ":"))
    if line.text[0].islower() and not finished:
        return True
    if above.bold != line.bold:
        return False
    if line.page != above.page or line.top < above.top:
        # This line is at the top of the next page or column.
        return not finished
    return line.top - above.top < (1.6 if finished else 2) * line.size


def _dehyphenated(paragraph: str, vocabulary: set[str]) -> str:
    """Rejoins words that are hyphenated at a line's end. The hyphen stays, as in "non-refundable", when in doubt."""

    def joined(found: re.Match[str]) -> str:
        cut = found[2] == "\xad" or (found[1] + found[3]).lower() in vocabulary or _WORD_ENDING.fullmatch(found[3])
        return f"{found[1]}{'' if cut else '-'}{found[3]}"

    return re.sub(r"(\w+)([-\xad])\n(\w+)", joined, paragraph)
