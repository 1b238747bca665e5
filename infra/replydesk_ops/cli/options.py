"""The options that commands share, and how their values are read."""

import getpass
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time
from itertools import islice
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from replydesk.domain.errors import UserError
from replydesk_ops.cli import output

T = TypeVar("T")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]
Kb = Annotated[
    Path | None,
    typer.Option(
        "--kb",
        envvar="REPLYDESK_KB",
        metavar="DIR",
        help="The knowledge folder: by default ./kb, else the bundled sample.",
    ),
]
Stack = Annotated[
    str | None, typer.Option("--stack", metavar="NAME", help="Act on this deployed stack, not the local one.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="From this UTC date or time.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Up to and including this UTC date or time.")]
By = Annotated[str | None, typer.Option("--by", metavar="NAME", help="Who to record. By default, your login name.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Show at most this many. By default 50, or all with --json.")]
Page = Annotated[int, typer.Option(min=1, help="Which page of --limit rows to show.")]


def actor(by: str | None) -> str:
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):
        return "operator"


def paged(rows: Iterable[T], limit: int | None, page: int, *, as_json: bool) -> Iterator[T]:
    """One page of rows, with a remark if there are more."""
    if limit is None and as_json and page == 1:
        yield from rows
        return
    size = limit or 50
    rest = islice(rows, (page - 1) * size, None)
    yield from islice(rest, size)
    if next(rest, None) is not None:
        output.remark(f"There are more. See --page {page + 1}.")


def moment(text: str | None, *, end: bool = False) -> datetime | None:
    """A date or a time, in UTC unless it says otherwise. At the `end` of a range, a date includes its whole day."""
    if text is None:
        return None
    try:
        found = datetime.fromisoformat(text)
    except ValueError:
        raise UserError(f"{text!r} is not a date. Write it like 2026-12-31 or 2026-12-31T09:30.") from None
    if end and len(text) <= len("2026-12-31"):
        found = datetime.combine(found, time.max)
    return found if found.tzinfo else found.replace(tzinfo=UTC)
