"""`replydesk database`: rebuilds the SQL copy of the mail that search and reports read."""

import typer

from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb, Stack
from replydesk_ops.target import open_services, open_target

app = typer.Typer(help="Look after the database behind search and reports.", no_args_is_help=True)


@app.command("rebuild")
def rebuild_(stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Write the database again from the stored mail. Mail, search and reports keep working meanwhile.

    On a deployed stack this carries on in the background, and `replydesk database status` shows how far it has got.

    Example: replydesk database rebuild --stack acme-support
    """
    from replydesk.readmodel import rebuild

    with open_target(stack, kb) as (services, local):
        if local:
            rebuild.begin_fill(services)
            rebuild.fill(services)
        else:
            rebuild.start_rebuild(services)
        _print_status(rebuild.status(services)._asdict(), as_json=as_json)


@app.command()
def status(stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Say how much mail the database holds, and whether it is still being filled or rebuilt.

    Example: replydesk database status --stack acme-support
    """
    from replydesk.readmodel import rebuild

    with open_services(stack, kb) as services:
        _print_status(rebuild.status(services)._asdict(), as_json=as_json)


def _print_status(found: dict[str, object], *, as_json: bool) -> None:
    sentences = {
        "ready": "The database is complete.",
        "filling": "The database is being filled, and search and reports are unavailable until it is.",
        "rebuilding": "The database is being rebuilt in the background. Items done so far: {visited:,}.",
    }
    sentence = sentences[str(found["state"])] + " Threads: {threads:,}. Emails: {emails:,}."
    output.result(found, sentence.format_map(found), as_json=as_json)
