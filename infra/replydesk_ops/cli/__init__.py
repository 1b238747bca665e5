"""The `replydesk` command. Each noun has a module, and imports what is heavy only when it runs."""

import sys

import typer

from replydesk.errors import UserError
from replydesk_ops.cli import output

app = typer.Typer(
    help="Answer a support mailbox from your own documents, and hand over when that is not safe.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app()
    except UserError as error:
        output.mistake(str(error))
        sys.exit(2)
