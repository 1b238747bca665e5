"""Plain text, whose headings, lists and paragraphs show only in how its lines are laid out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from replydesk_admin.library.readers import front_matter, headings
from replydesk_admin.library.reading import Reading, escaped, table

_ITEM = re.compile(r"( *)(?:[-*+–] +|[•◦▪●○■·‣\uf0b7\uf0a7] *|(\d{1,2}[.)]) +|(?=[a-z]\) ))(?=\S)")
_LABEL = re.compile(r" *[A-Z]\w*(?: \w+)?: ")
_COLUMNS = re.compile(r"(?<=\S)(?<![.!?:])(?: {3,}| *\t\s*)(?=\S)| \| ")
_MID_SENTENCE = re.compile(r" (?:a|an|and|at|by|for|from|in|is|are|of|on|or|our|than|the|to|with|within|your)\Z")
_RULE = re.compile(r"^[ |+:]*[-=_*~]{3}[-=_*~ |+:]*$", re.MULTILINE)
_UNDERLINED = re.compile(r"^ *(\w.{0,80}(?<![. ])) *\n *([=-])\2{2,} *$", re.MULTILINE)
_HASHED = re.compile(r"^(#{1,6}) +(.+)$", re.MULTILINE)
# Lines longer than this were not wrapped: each is a paragraph.
_WIDEST_WRAP = 130


def read(data: bytes) -> Reading:
    front, text = front_matter.separate(data)
    text = re.sub("[\v\f\x85\u2028\u2029]", "\n", text.replace("\xa0", " "))
    text = _UNDERLINED.sub(lambda found: f"{'#' if found[2] == '=' else '##'} {found[1]}", text)
    text = re.sub(r"\*\*(\S[^*\n]*)\*\*", r"\1", _RULE.sub("", _HASHED.sub(r"\n\g<0>\n", text)))
    chunks = (chunk.strip("\n") for chunk in re.split(r"\n\s*\n", text))
    return replace(front, markdown="\n\n".join(part for chunk in chunks for part in markdown_of(chunk)))


def markdown_of(chunk: str) -> Iterator[str]:
    """The paragraphs, items and rows in text that has no blank line."""
    if hashed := _HASHED.fullmatch(chunk):
        yield f"{hashed[1]} {escaped(hashed[2])}"
        return
    lines = _unwrapped([line.rstrip() for line in chunk.split("\n") if line.strip()])
    indents = [len(item[1]) for item in map(_ITEM.match, lines) if item]
    for index, line in enumerate(lines):
        item, words = _ITEM.match(line), line.strip()
        opens = index == 0 or (words.endswith("?") and not item) or words.isupper()
        if opens and (not item or (item[2] and len(indents) == 1)) and headings.reads_as_heading(words):
            yield headings.guessed(escaped(words))
        elif item:
            yield f"{'    ' if len(item[1]) > min(indents) else ''}{item[2] or '-'} {escaped(line[item.end() :])}"
        elif _COLUMNS.search(words) and len(lines) > 1:
            yield table([_COLUMNS.split(escaped(words).strip("| "))])
        else:
            yield escaped(re.sub(r"\A(?:A|Answer): +", "", words))


def _unwrapped(lines: list[str]) -> list[str]:
    width = max(map(len, lines), default=0)
    joined = lines[:1]
    for above, line in pairwise(lines):
        if _continues(above, line, width):
            joined[-1] += f" {line.strip()}"
        else:
            joined.append(line)
    return joined


def _continues(above: str, line: str, width: int) -> bool:
    """Whether the line above ended only because it was full."""
    if _ITEM.match(line) or _COLUMNS.search(line) or _COLUMNS.search(_ITEM.sub("", above, count=1)):
        return False
    if line.lstrip()[0].islower() or above.endswith(","):
        return True
    if _LABEL.match(line) or above.endswith("?") or (line.endswith("?") and above.endswith(".")):
        return False
    if _MID_SENTENCE.search(above):
        return True
    full = 40 <= width <= _WIDEST_WRAP and len(above) + len(line.split()[0]) >= 0.8 * width
    return full or bool(_ITEM.match(above) and line.startswith(" "))
