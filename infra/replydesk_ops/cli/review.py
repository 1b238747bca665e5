"""`replydesk review`: lists, approves, edits and rejects the drafts and actions that wait for staff."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType
from rich.rule import Rule

from replydesk.domain.errors import Conflict, UserError
from replydesk_ops.cli import output
from replydesk_ops.cli.actions import action_text
from replydesk_ops.cli.options import (
    By,
    EmailId,
    Json,
    Kb,
    Limit,
    Page,
    Stack,
    actor,
    paged,
    read_stdin,
    skipping_damaged_emails,
)
from replydesk_ops.target import open_services

if TYPE_CHECKING:
    from replydesk_admin.operate.reviews import Action
    from replydesk_admin.operate.views import PendingReview

app = typer.Typer(help="Approve, edit or reject the drafts and actions that wait for a person.", no_args_is_help=True)

Version = Annotated[
    str | None,
    typer.Option(
        "--version", metavar="VERSION", help="As `review list` showed it. Refused if something else waits now."
    ),
]


@app.command("list")
def list_(limit: Limit = None, page: Page = 1, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Show each waiting draft with its question and sources, oldest first.

    Example: replydesk review list
    """
    from replydesk_admin.operate.reviews import list_reviews

    with open_services(stack, kb) as services, skipping_damaged_emails():
        reviews = paged(list_reviews(services), limit, page, as_json=as_json)
        output.entries(reviews, _review, as_json=as_json, empty="No drafts are waiting.")


@app.command()
def approve(
    email_id: EmailId, version: Version = None, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False
) -> None:
    """Send a draft as it is, or run the actions that are proposed.

    Example: replydesk review approve 9a8b7c6d5e4f3a2b1c0d
    """
    _decide(email_id, "approve", by, stack, kb, as_json, version)


@app.command()
def edit(
    email_id: EmailId,
    text: Annotated[
        str | None, typer.Option(help="What to send. By default, standard input, or the draft in your editor.")
    ] = None,
    version: Version = None,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Send your own text instead of a draft. The signature is added if it has none.

    Example: replydesk review edit 9a8b7c6d5e4f3a2b1c0d --text "Yes, until Friday."
    """
    if text is None and sys.stdin.isatty():
        text, opened = _from_editor(email_id, stack, kb)
        version = version or opened
    _decide(email_id, "edit", by, stack, kb, as_json, version, text=read_stdin() if text is None else text)


@app.command()
def reject(
    email_id: EmailId,
    why: Annotated[str, typer.Option(metavar="TEXT", help="Your reason, which only staff see.")] = "",
    version: Version = None,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Send the customer nothing, and hand the thread to the department's inbox.

    Example: replydesk review reject 9a8b7c6d5e4f3a2b1c0d --why "Outside the 30 days."
    """
    _decide(email_id, "reject", by, stack, kb, as_json, version, why=why)


def _review(review: "PendingReview") -> Iterator[RenderableType]:
    from replydesk.actions.look_up_fields import source_text

    sources = ", ".join(dict.fromkeys(passage.document for passage in review.citations))
    yield Rule(output.plain(review.email_id, "bold"))
    yield output.plain(f"{review.customer}: {review.subject}", "bold")
    yield output.plain(f"Version {review.version}", "dim")
    yield output.indented(review.question)
    yield from map(action_text, review.actions)
    if review.actions and not review.draft:
        yield from (output.plain(reason, "yellow") for reason in review.actions[0].why_staff)
    if review.draft:
        yield output.plain(f"Draft, from {sources}", "bold")
        yield output.indented(review.draft)
    else:
        yield output.plain("\nApproving runs exactly that. The agent had these before it:\n")
        for passage in review.citations:
            yield output.plain(passage.location, "bold")
            yield output.indented(source_text(passage))
    for each in review.related:
        yield output.plain(f"{each.summary} (thread {each.thread_id})", "yellow")
        if each.quote:
            yield output.indented(each.quote)
    for document in review.changed_sources:
        yield output.plain(f"{document} has changed since.", "yellow")
    if review.warning:
        yield output.plain(review.warning, "yellow")


def _decide(
    email_id: str,
    action: "Action",
    by: str | None,
    stack: str | None,
    kb: Path | None,
    as_json: bool,
    version: str | None,
    *,
    text: str = "",
    why: str = "",
) -> None:
    from replydesk_admin.operate.reviews import submit_review
    from replydesk_ops.cli.act_on_email import act_on_email

    act_on_email(
        email_id,
        lambda services: submit_review(services, email_id, action, actor(by), text, version=version, why=why),
        stack,
        kb,
        as_json=as_json,
    )


def _from_editor(email_id: str, stack: str | None, kb: Path | None) -> tuple[str, str]:
    """Returns the text that the user saved, and the version of the review that they edited."""
    import click

    from replydesk.domain.events import AwaitingReview
    from replydesk.threads.review import ReviewResult, review_blocker, review_version
    from replydesk_admin.operate.emails import find_run

    with open_services(stack, kb) as services:
        run = find_run(services, email_id)
        if not isinstance(run.event, AwaitingReview):
            raise Conflict(ReviewResult.SETTLED.warning)
        if blocked := review_blocker(run.event, services):
            raise Conflict(blocked.warning)
        context = services.contexts.of(run)
    edited = click.edit(context.draft.text if context.draft else "")
    if edited is None:
        raise UserError("The draft was not saved, so nothing was sent. Save it, or give --text.")
    return edited, review_version(run, context)
