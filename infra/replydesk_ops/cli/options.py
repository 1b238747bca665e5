"""The options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
