"""The types and helpers that all readers share.

Every reader returns Markdown, so that cleaning and splitting are written only once.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from replydesk.domain.charsets import decode

GUESSED_LEVEL = 6
"""The level given to plain or bold text that looks like a heading. It stays a heading only if text follows it."""
SECTION_SOURCE = "source"
"""The link title that marks a heading's link as its section's public URL: `## [Refunds](https://... "source")`."""
FIXED_WIDTH = re.compile(r"courier|consolas|menlo|monaco|mono(?!type)", re.IGNORECASE)
"""The names of monospaced fonts. Text in one of these is treated as code."""


class ReadProblem(Exception):
    """Something wrong with a file. It is raised if none of the file can be used, and otherwise returned in a list.

    `kind` is a stable identifier such as "unreadable", and the message gives the cause and the fix.
    """

    def __init__(self, kind: str, message: str, *, minor: bool = False) -> None:
        super().__init__(message)
        self.kind = kind
        self.minor = minor
        """True if no text was lost or may have been misread."""

    def __reduce__(self) -> tuple[object, ...]:
        return ReadProblem, (self.kind, str(self)), vars(self)


@dataclass(frozen=True)
class ParsedDocument:
    """What a reader made of one file or page."""

    markdown: str
    """The content as Markdown, which may have tables but no HTML."""
    title: str = ""
    url: str | None = None
    problems: tuple[ReadProblem, ...] = ()
    """Problems that did not stop the file from being used."""
    slug: str = ""
    page_id: str = ""
    """The `id` in the front matter. This and `slug` determine the page's URL on a generated site."""
    untitled: bool = False
    """True if the first heading is not the document's title, as with the name of a workbook's first sheet."""


def decode_text(data: bytes, charset: str | None = None) -> str:
    """Decodes text, with Unix line ends and no terminal codes. Raises UnicodeError if the bytes are not text."""
    coloured = decode(data, charset).rstrip("\x00")
    text, controls = re.subn("[\x00-\x08\x0e-\x1f]", "", re.sub(r"\x1b\[[\d;]*m|\ufeff", "", coloured))
    if controls > 1 + len(text) / 100:
        raise UnicodeError("too many control characters")
    return re.sub(r"\r+\n|\r", "\n", text)


def escape_markdown(text: str) -> str:
    """Escapes text so that a Markdown parser reads it literally."""
    return re.sub(r"[\\`*_<>&~#=+!\[\]-]|(?<=\d)[.)](?!\S)", r"\\\g<0>", text)


def list_examples(examples: Iterable[object], most: int = 5) -> str:
    """Formats the first few examples, shortened and on one line, for a problem's message."""
    lines = [" ".join(str(example).split()) for example in dict.fromkeys(examples)]
    shown = ", ".join(line if len(line) <= 80 else f"{line[:77]}..." for line in lines[:most])
    if len(lines) > most:
        return f"{shown} and {len(lines) - most} more"
    return shown if shown.endswith("...") else shown.removesuffix(".")  # The message adds its own full stop.
