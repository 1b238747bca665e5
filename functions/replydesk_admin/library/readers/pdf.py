"""A PDF as running text: paragraphs rejoined across lines and pages, without the headers and page numbers."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator

import pdfplumber

from replydesk_admin.library.readers import headings, text
from replydesk_admin.library.readers.pdf_page import Line, lines_of
from replydesk_admin.library.reading import Flaw, Reading, escaped, some_of

_PAGE_NUMBER = re.compile(r"\W*(?:page\s*)?\d{1,3}(?:\s*(?:/|of)\s*\d+)?\W*", re.IGNORECASE)
_WORD_ENDING = re.compile(r"\w{0,3}(?:tions?|sions?|ments?|ings?|ities|ity)|able|ible|ed|ly|ers?|ness|ful|ous|ives?")
_OCR = "Run text recognition (OCR) on it, or use the document it was made from."


def read(data: bytes) -> Reading:
    # pdfminer warns of every oddity that it has worked around.
    logging.getLogger("pdfminer").setLevel(logging.ERROR)
    pages, pictures = [], []
    with pdfplumber.open(io.BytesIO(data)) as pdf:
        for page in pdf.pages:
            pages.append(lines_of(page))
            # A scanner may stamp a line of real text on its picture.
            if (page.images or page.curves) and sum(len(line.text.split()) for line in pages[-1]) < _stamp(page):
                pictures.append(page.page_number)
            page.close()
    if pictures and len(pictures) == len(pages):
        raise Flaw("scanned", f"Its pages are pictures with no text. {_OCR}")
    lines = _without_margins(pages)
    whole = " ".join(line.text for line in lines)
    if whole.count("(cid:") > len(whole.split()) / 10:
        raise Flaw("unreadable", f"Its fonts do not say which letters they draw. {_OCR}")
    flaws = [Flaw("scanned", f"These pages are pictures with no text: {some_of(pictures)}. {_OCR}")] if pictures else []
    return Reading("\n\n".join(_markdown(lines)) if lines else "", flaws=tuple(flaws))


def _stamp(page: pdfplumber.page.Page) -> int:
    covered = any(image["width"] * image["height"] > page.width * page.height / 2 for image in page.images)
    return 8 if covered else 1


def _without_margins(pages: list[list[Line]]) -> list[Line]:
    def pattern(line: Line) -> str:
        return f"{round(line.top)} {line.size} " + re.sub(r"(?i)page \d+|\d+ ?(/|of) ?\d+|^\d+ | \d+$", "", line.text)

    seen = Counter(each for page in pages for each in {pattern(line) for line in page if line.in_margin})
    repeated = {each for each, count in seen.items() if count > max(1, len(pages) / 2)}
    lines = (line for page in pages for line in page)
    return [x for x in lines if not (x.in_margin and (pattern(x) in repeated or _PAGE_NUMBER.fullmatch(x.text)))]


def _markdown(lines: list[Line]) -> Iterator[str]:
    sizes = Counter[float]()
    for line in lines:
        sizes[line.size] += len(line.text)
    body = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size > body * 1.12), reverse=True)
    vocabulary = set(re.findall(r"\w+", " ".join(line.text for line in lines).lower()))
    for group in _paragraphs(lines):
        first, words = group[0], " ".join(line.text for line in group)
        if first.is_table:
            yield first.text
        elif first.size in larger and _is_phrase(words):
            yield f"{'#' * min(larger.index(first.size) + 1, 5)} {escaped(words)}"
        elif all(line.bold for line in group) and headings.could_be_heading(words):
            yield headings.guessed(escaped(words))
        else:
            yield from text.markdown_of(_dehyphenated("\n".join(line.text for line in group), vocabulary))


def _is_phrase(words: str) -> bool:
    """Large type is also used for introductions and code, which must stay in the text."""
    return words[0].isalnum() and not words[0].islower() and len(words.split()) <= 15 and not words.endswith((".", ","))


def _paragraphs(lines: list[Line]) -> list[list[Line]]:
    groups: list[list[Line]] = []
    for line in lines:
        if groups and _runs_on(groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _runs_on(above: Line, line: Line) -> bool:
    if above.is_table or line.is_table or abs(above.size - line.size) > 0.6:
        return False
    finished = above.text.endswith((".", "!", "?", ":"))
    if line.text[0].islower() and not finished:
        return True
    if above.bold != line.bold:
        return False
    if line.page != above.page or line.top < above.top:
        return not finished  # The top of the next page or column.
    return line.top - above.top < (1.6 if finished else 2) * line.size


def _dehyphenated(paragraph: str, vocabulary: set[str]) -> str:
    """A hyphen at a line's end is kept, as in "non-refundable", unless it plainly cuts one word."""

    def joined(found: re.Match[str]) -> str:
        cut = found[2] == "\xad" or (found[1] + found[3]).lower() in vocabulary or _WORD_ENDING.fullmatch(found[3])
        return f"{found[1]}{'' if cut else '-'}{found[3]}"

    return re.sub(r"(\w+)([-\xad])\n(\w+)", joined, paragraph)
