"""`replydesk review`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Group
from rich.padding import Padding
from rich.rule import Rule

from replydesk.domain.errors import UserError
from replydesk_ops.cli import output
from replydesk_ops.cli.options import By, Json, Kb, Limit, Page, Stack, actor, paged

if TYPE_CHECKING:
    from replydesk.runtime.desk import Desk

app = typer.Typer(help="Approve, edit or reject the drafts that wait for a person.", no_args_is_help=True)

EmailId = Annotated[str, typer.Argument(metavar="EMAIL_ID")]


@app.command("list")
def list_(limit: Limit = None, page: Page = 1, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Show each waiting draft with its question and sources, oldest first.

    Example: replydesk review list
    """
    from replydesk_admin.operate.reviews import list_reviews
    from replydesk_ops.target import open_desk

    with open_desk(stack, kb) as desk:
        reviews = list(paged(list_reviews(desk), limit, page, as_json=as_json))
    if not reviews:
        output.remark("No drafts are waiting.")
    for review in reviews:
        if as_json:
            output.json_line(review)
            continue
        warnings = [f"{document} has changed since." for document in review["changed_sources"]]
        warnings += ["The customer has written since."] if review["overtaken"] else []
        sources = ", ".join(dict.fromkeys(passage["document"] for passage in review["citations"]))
        output.show(
            Group(
                Rule(output.plain(review["email_id"], "bold")),
                output.plain(f"{review['customer']}: {review['subject']}", "bold"),
                Padding(output.plain(review["question"]), (0, 2, 1, 2)),
                output.plain(f"Draft, from {sources}", "bold"),
                Padding(output.plain(review["draft"]), (0, 2, 1, 2)),
                *(output.plain(warning, "yellow") for warning in warnings),
            )
        )


@app.command()
def approve(email_id: EmailId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Send a draft as it is.

    Example: replydesk review approve 9a8b7c6d5e4f3a2b1c0d
    """
    _decide(email_id, "approve", "", by, stack, kb, as_json)


@app.command()
def edit(
    email_id: EmailId,
    text: Annotated[
        str | None, typer.Option(help="What to send. By default, standard input, or the draft in your editor.")
    ] = None,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Send your own text instead of a draft. The signature is added.

    Example: replydesk review edit 9a8b7c6d5e4f3a2b1c0d --text "Yes, until Friday."
    """
    if text is None:
        text = _from_editor(email_id, stack, kb) if sys.stdin.isatty() else sys.stdin.read()
    _decide(email_id, "edit", text.encode(errors="replace").decode().strip(), by, stack, kb, as_json)


@app.command()
def reject(email_id: EmailId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Send the customer nothing, and hand the thread to the department's inbox.

    Example: replydesk review reject 9a8b7c6d5e4f3a2b1c0d
    """
    _decide(email_id, "reject", "", by, stack, kb, as_json)


def _decide(
    email_id: str,
    action: Literal["approve", "edit", "reject"],
    text: str,
    by: str | None,
    stack: str | None,
    kb: Path | None,
    as_json: bool,
) -> None:
    from replydesk.conversation.review import Decision, Result
    from replydesk_admin.operate.reviews import decide
    from replydesk_ops.cli.acting import act_on_email

    def act(desk: "Desk") -> None:
        result = decide(desk, email_id, Decision(action=action, text=text, by=actor(by)))
        if result is not Result.ACCEPTED:
            raise UserError(result.explanation)

    act_on_email(email_id, act, stack, kb, as_json=as_json)


def _from_editor(email_id: str, stack: str | None, kb: Path | None) -> str:
    import click

    from replydesk_admin.operate.emails import dossier_of, find_run
    from replydesk_ops.target import open_desk

    with open_desk(stack, kb) as desk:
        draft = dossier_of(find_run(desk, email_id), desk).draft
    edited = click.edit(draft.text if draft else "")
    if edited is None:
        raise UserError("The draft was not saved, so nothing was sent. Save it, or give --text.")
    return edited
