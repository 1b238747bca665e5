"""The options that commands share, and how their values are read."""

import getpass
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from replydesk.domain.errors import UserError
from replydesk_admin.operate.formatting import parse_time
from replydesk_ops.cli import output

T = TypeVar("T")
_end = partial(parse_time, end=True)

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
Address = Annotated[str, typer.Argument(metavar="ADDRESS")]
EmailId = Annotated[str, typer.Argument(metavar="EMAIL_ID")]
ThreadId = Annotated[str, typer.Argument(metavar="THREAD_ID")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Since = Annotated[datetime | None, typer.Option(parser=parse_time, metavar="DATE", help="From this UTC date or time.")]
Until = Annotated[
    datetime | None,
    typer.Option(parser=_end, metavar="DATE", help="Up to and including this UTC date or time."),
]
Days = Annotated[int, typer.Option(min=1, max=366, help="The period: this many days, ending today.")]
By = Annotated[str | None, typer.Option("--by", metavar="NAME", help="Who to record. By default, your login name.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Show at most this many. By default 50, or all with --json.")]
Page = Annotated[int, typer.Option(min=1, help="Which page of --limit rows to show.")]


def actor(by: str | None) -> str:
    """Returns the name to record for a change: `--by`, or else the login name."""
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):
        return "operator"


def read_stdin() -> str:
    """Returns the text that was piped in. Text in another encoding is refused, or a customer would get it garbled."""
    try:
        return typer.get_text_stream("stdin", encoding="utf-8-sig", errors="strict").read()
    except UnicodeDecodeError as error:
        raise UserError("The text on standard input is not in UTF-8, so it was not used. Save it as UTF-8.") from error


@contextmanager
def skipping_damaged_emails() -> Iterator[None]:
    """Lets a read-only command skip emails whose stored records are damaged, and names them afterwards."""
    from replydesk.store.damage import skipping_damaged_runs

    with skipping_damaged_runs() as left_out:
        yield
    remark_on_left_out(left_out)


def remark_on_left_out(left_out: Collection[str]) -> None:
    if left_out:
        output.remark(f"Left out, since their stored records are damaged: {', '.join(sorted(left_out))}", "yellow")


def paged(rows: Iterable[T], limit: int | None, page: int, *, as_json: bool) -> Iterator[T]:
    """Yields one page of rows, and says so on stderr if there are more. With `--json` alone, yields all of them."""
    if limit is None and as_json and page == 1:
        yield from rows
        return
    from replydesk_admin.operate.paging import page_of

    found = page_of(rows, page, limit or 50)
    yield from found.rows
    if found.more:
        output.remark(f"There are more. See --page {page + 1}.")
