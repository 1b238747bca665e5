"""Terminal output. Data goes to stdout, and remarks and progress go to stderr.

Text is never interpreted as Rich markup or as an escape sequence, because it may have come from a customer.
"""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from pydantic import BaseModel

Row: TypeAlias = "BaseModel | Mapping[str, object]"
T = TypeVar("T")
V = TypeVar("V", bound=Row)

_QUIET_SECONDS = 10
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(value: object, style: str = "") -> Text:
    """Returns any value as literal text, with control characters and direction overrides replaced."""
    text = "" if value is None else str(value).replace("\r\n", "\n")
    return Text(_CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text), style=style)


def indented(text: str) -> Padding:
    return Padding(plain(text), (0, 2, 1, 2))


def show(*parts: RenderableType) -> None:
    Console(highlight=False).print(*(plain(part) if isinstance(part, str) else part for part in parts))


def show_unwrapped(text: str) -> None:
    """Prints text that the user may copy, such as a link or a command. `show` would wrap its long lines."""
    print(plain(text).plain, flush=True)


def remark(message: str, style: str = "dim") -> None:
    """Prints a message for the user on stderr, where it does not mix with the command's data."""
    Console(stderr=True, soft_wrap=True).print(plain(message, style))


def print_error(message: str) -> None:
    remark("Error: " + " ".join(message.split()), "red")


def json_line(row: Row) -> None:
    print(json.dumps(row, default=_jsonable), flush=True)


def table(rows: Iterable[Row], columns: Sequence[str], *, as_json: bool, empty: str) -> None:
    """Prints each row whole as JSON, or a table of `columns`. With no rows, prints `empty` on stderr."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        # Ids are never cut or wrapped, because users copy them.
        grid.add_column(column.replace("_", " "), no_wrap=column.endswith("_id"), overflow="fold")
    row = None
    for row in rows:
        fields = row if isinstance(row, Mapping) else row.model_dump(mode="json")
        if as_json:
            json_line(fields)
        else:
            grid.add_row(*(plain(fields[column]) for column in columns))
    if row is None:
        remark(empty)
    elif not as_json:
        show(grid)


def entries(rows: Iterable[V], render: Callable[[V], Iterable[RenderableType]], *, as_json: bool, empty: str) -> None:
    """Works like `table`, for rows that need several lines each. `render` lays out one row."""
    row = None
    for row in rows:
        json_line(row) if as_json else show(Group(*render(row)))
    if row is None:
        remark(empty)


def progress(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yields the items while showing progress on stderr: a bar in a terminal, or an occasional line in a log."""
    console = Console(stderr=True)
    hidden, said_at = total < 2 or not console.is_terminal, time.monotonic()
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=sys.stdout.isatty()) as bar:
        for done, item in enumerate(bar.track(items, total=total, description=description)):
            if hidden and done < total and time.monotonic() - said_at > _QUIET_SECONDS:
                remark(f"{description}: {done / total:.0%}")
                said_at = time.monotonic()
            yield item


def result(row: Row, sentence: str, *, as_json: bool) -> None:
    """Prints what a command did: `row` as JSON, or else `sentence`."""
    if as_json:
        json_line(row)
    else:
        show(sentence)


def _jsonable(value: object) -> object:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)
