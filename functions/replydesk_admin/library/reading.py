"""What every reader gives: Markdown, so that cleaning and splitting are written once."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from replydesk.domain.text import decode

GUESSED = 6
"""The level of a heading that its author only typed or made bold. It stands only if there is text under it."""
SECTION_SOURCE = "source"
"""The title of a heading's link to the public page of its own section: `## [Refunds](https://... "source")`."""


class Flaw(Exception):
    """What is wrong with a file: a stable word, then the cause and the remedy. Raised if nothing can be used."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class Reading:
    markdown: str
    """With tables, and without HTML."""
    title: str = ""
    url: str | None = None
    flaws: tuple[Flaw, ...] = ()
    """What is wrong with a file that could be used all the same."""
    slug: str = ""
    page_id: str = ""
    """With the slug, what its front matter says of its place on a site."""


def text_of(data: bytes, charset: str | None = None) -> str:
    """With Unix line ends, and nothing meant for a terminal. Raises UnicodeError if the bytes are not text."""
    coloured = decode(data, charset).rstrip("\x00")
    text, controls = re.subn("[\x00-\x08\x0e-\x1f]", "", re.sub(r"\x1b\[[\d;]*m|\ufeff", "", coloured))
    if controls > 1 + len(text) / 100:
        raise UnicodeError("too many control characters")
    return re.sub(r"\r+\n|\r", "\n", text)


def escaped(text: str) -> str:
    """Markdown that reads as exactly this text."""
    return re.sub(r"[\\`*_<>&~#=+!\[\]-]|(?<=\d)[.)](?!\S)", r"\\\g<0>", text)


def table(rows: list[list[str]], *, has_header: bool = False) -> str:
    """Markdown for a table whose cells are Markdown. One with no header gets an empty one."""
    rows = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows if any(map(str.strip, row))]
    width = max(map(len, rows), default=1)
    header, *body = rows if len(rows) > 1 and (has_header or _names_columns(rows[0])) else [[], *rows]
    lines = (header + [""] * (width - len(header)), ["---"] * width, *body)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _names_columns(row: list[str]) -> bool:
    """Two columns are as often names and values, where the first row is like any other."""
    return len(row) > 2 and all(row[1:]) and not any(re.match(r"\W*\d", cell) or cell.count(" ") > 5 for cell in row)


def some_of(examples: Iterable[object], most: int = 5) -> str:
    """A few short examples for a flaw's message, which is one line."""
    lines = [" ".join(str(example).split()) for example in dict.fromkeys(examples)]
    shown = ", ".join(line if len(line) <= 80 else f"{line[:77]}..." for line in lines[:most])
    return shown if len(lines) <= most else f"{shown} and {len(lines) - most} more"
