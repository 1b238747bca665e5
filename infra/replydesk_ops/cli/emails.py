"""`replydesk emails`."""

from typing import Annotated

import typer

from replydesk_ops.cli import output
from replydesk_ops.cli.options import By, EmailId, Json, Kb, Limit, Page, Since, Stack, Until, actor, paged
from replydesk_ops.target import open_desk

app = typer.Typer(help="See the mail that was set aside, and send some through after all.", no_args_is_help=True)

_COLUMNS = ("email_id", "customer", "subject", "outcome", "reason")


@app.command("list")
def list_(
    everything: Annotated[bool, typer.Option("--all", help="Every email, not only those set aside.")] = False,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    page: Page = 1,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """List automatic mail, spam and viruses, newest first, with why each was set aside.

    Example: replydesk emails list --since 2026-12-24
    """
    from replydesk.domain.run import Shelf
    from replydesk_admin.operate.emails import email_summary, list_runs

    with open_desk(stack, kb) as desk:
        runs = list_runs(desk, Shelf if everything else [Shelf.ASIDE], since, until)
        rows = (email_summary(run, desk) for run in paged(runs, limit, page, as_json=as_json))
        output.table(rows, _COLUMNS, as_json=as_json, empty="No emails found.")


@app.command()
def retry(email_id: EmailId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Treat a mail that was set aside as a customer's. Every other check still applies.

    Example: replydesk emails retry 9a8b7c6d5e4f3a2b1c0d
    """
    from replydesk_admin.operate import emails
    from replydesk_ops.cli.acting import act_on_email

    act_on_email(email_id, lambda desk: emails.retry(desk, email_id, actor(by)), stack, kb, as_json=as_json)
