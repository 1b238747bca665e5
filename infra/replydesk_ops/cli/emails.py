"""`replydesk emails`: lists set-aside mail, retries it, and drafts an email again."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Group, RenderableType
from rich.rule import Rule

from replydesk_ops.cli import output
from replydesk_ops.cli.options import (
    By,
    EmailId,
    Json,
    Kb,
    Limit,
    Page,
    Since,
    Stack,
    Until,
    actor,
    paged,
    skipping_damaged_emails,
)
from replydesk_ops.cli.waiting import wait_for_draft
from replydesk_ops.target import open_services, open_target

if TYPE_CHECKING:
    from replydesk.runtime.services import Services
    from replydesk_admin.operate.reruns import Comparison

app = typer.Typer(
    help="See the mail that was set aside, send some through after all, or draft one afresh.", no_args_is_help=True
)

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
    from replydesk.domain.run import RunStatus
    from replydesk_admin.operate.emails import email_summary, list_runs

    with open_services(stack, kb) as services, skipping_damaged_emails():
        runs = list_runs(services, RunStatus if everything else [RunStatus.ASIDE], since, until)
        rows = (email_summary(run, services) for run in paged(runs, limit, page, as_json=as_json))
        output.table(rows, _COLUMNS, as_json=as_json, empty="No emails found.")


@app.command()
def retry(email_id: EmailId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Treat a mail that was set aside as a customer's. Every other check still applies.

    Example: replydesk emails retry 9a8b7c6d5e4f3a2b1c0d
    """
    from replydesk_admin.operate import aside, emails
    from replydesk_ops.cli.act_on_email import act_on_email

    def send_through(services: "Services") -> None:
        run = emails.find_run(services, email_id)
        aside.retry(services, email_id, actor(by))
        if caution := aside.reply_warning(services.contexts.of(run).email):
            output.remark(caution, "yellow")

    act_on_email(email_id, send_through, stack, kb, as_json=as_json)


@app.command()
def rerun(email_id: EmailId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Draft a stored email afresh against today's knowledge, and show old and new. Nothing is sent, and no action runs.

    Example: replydesk emails rerun 9a8b7c6d5e4f3a2b1c0d
    """
    from replydesk_admin.operate import reruns

    with open_target(stack, kb, changes=True) as (services, local):
        reruns.rerun(services, email_id, actor(by))
        compared = wait_for_draft(lambda: reruns.find_rerun(services, email_id), lambda each: bool(each.new), local)
    output.json_line(compared) if as_json else output.show(Group(*_comparison(compared)))


def _comparison(compared: "Comparison") -> Iterator[RenderableType]:
    yield Rule(output.plain(compared.subject or "(no subject)", "bold"))
    yield output.indented(compared.question)
    for heading, attempt in (("Before", compared.old), ("Now", compared.new)):
        if attempt:
            yield output.plain(f"{heading} ({attempt.reason})" if attempt.reason else heading, "bold")
            cites = dict.fromkeys(f"Cites {passage.document}" for passage in attempt.citations)
            calls = (f"Proposes {call}: {words}" for call, words in zip(attempt.calls, attempt.summaries, strict=True))
            yield output.indented("\n".join(filter(None, [attempt.draft or "No draft.", *calls, attempt.note, *cites])))
