"""The shape that every format is read into, so that cleaning and splitting are written once."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "paragraph", "list", "table", "code"]
    text: str
    """A list has an item on each line, and a table a row."""
    level: int = 0
    """A heading's depth, from 1."""
    url: str | None = None
    """On a heading: the public page of its section, where that is not the document's."""


@dataclass(frozen=True)
class Reading:
    """What a reader made of one file."""

    blocks: list[Block]
    title: str = ""
    url: str | None = None
    flaws: tuple["Flaw", ...] = ()
    """What is wrong with a file that could be used all the same."""


class Flaw(Exception):
    """What is wrong with a file: a stable word, then the cause and the remedy. Raised if nothing can be used."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def some_of(examples: Iterable[object], most: int = 5) -> str:
    """A few short examples for a flaw's message, which is one line."""
    lines = [" ".join(str(example).split()) for example in dict.fromkeys(examples)]
    shown = ", ".join(line if len(line) <= 80 else f"{line[:77]}..." for line in lines[:most])
    return shown if len(lines) <= most else f"{shown} and {len(lines) - most} more"
