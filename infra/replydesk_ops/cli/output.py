"""Data goes to stdout and remarks to stderr. A customer's text is never markup or an escape sequence."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console, RenderableType
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

T = TypeVar("T")

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(value: object, style: str = "") -> Text:
    """Any value as inert text."""
    text = "" if value is None else str(value).replace("\r\n", "\n")
    return Text(_CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text), style=style)


def show(*parts: RenderableType) -> None:
    Console(highlight=False).print(*(plain(part) if isinstance(part, str) else part for part in parts))


def remark(message: str, style: str = "dim") -> None:
    Console(stderr=True, soft_wrap=True).print(plain(message, style))


def mistake(message: str) -> None:
    remark("Error: " + " ".join(message.split()), "red")


def json_line(row: Mapping[str, object]) -> None:
    print(json.dumps(row, default=str), flush=True)


def table(rows: Iterable[Mapping[str, object]], columns: Sequence[str], *, as_json: bool, empty: str) -> None:
    """Every field of each row as JSON, or `columns` for a person. `empty` is said when there are none."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        # An id is there to be copied, so it is never cut or wrapped.
        grid.add_column(column.replace("_", " "), no_wrap=column.endswith("_id"), overflow="fold")
    for row in rows:
        if as_json:
            json_line(row)
        grid.add_row(*(plain(row[column]) for column in columns))
    if not grid.row_count:
        remark(empty)
    elif not as_json:
        show(grid)


def progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """A bar on stderr, when a person is watching and there is more than one thing to wait for."""
    console = Console(stderr=True)
    hidden = total < 2 or not console.is_terminal
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total=total, description=description)


def result(row: Mapping[str, object], sentence: str, *, as_json: bool) -> None:
    """What a command did: as data, or in words."""
    if as_json:
        json_line(row)
    else:
        show(sentence)
