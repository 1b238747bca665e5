"""`replydesk actions`: lists the calls to a company's own actions, and runs one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import RenderableType
from rich.text import Text

from replydesk.domain.quantities import format_utc
from replydesk_ops.cli import customer_records, output
from replydesk_ops.cli.options import Json, Kb, Limit, Page, Since, Stack, Until, paged, skipping_damaged_emails
from replydesk_ops.target import open_services

if TYPE_CHECKING:
    from replydesk_admin.operate.views import ActionRecord

app = typer.Typer(help="See what the agent proposed to do, and how each call ended, or run one.", no_args_is_help=True)
app.command()(customer_records.run)

_COLOURS = {"proposed": "cyan", "done": "green", "refused": "yellow", "unknown": "red", "void": "dim"}


@app.command("list")
def list_(
    status: Annotated[
        Literal["proposed", "done", "refused", "unknown", "void"] | None, typer.Option(help="Only these.")
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    page: Page = 1,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """List calls with an unknown ending first, and then the newest. `review approve` runs those that wait for staff.

    Example: replydesk actions list --status unknown
    """
    from replydesk_admin.operate.actions import list_actions

    with open_services(stack, kb) as services, skipping_damaged_emails():
        found = paged(list_actions(services, status, since, until), limit, page, as_json=as_json)
        output.entries(found, _entry, as_json=as_json, empty="No actions found.")


def action_text(action: "ActionRecord") -> Text:
    facts = [
        f"approved by {action.approved_by}" if action.approved_by else None,
        f"waits for {action.approval}" if action.status == "proposed" and not action.approved_by else None,
        f"called {format_utc(action.ran_at, seconds=True)}" if action.ran_at else None,
    ]
    heading, *details = action.summary.split("\n")
    ending = [", ".join(filter(None, facts)), " ".join((action.result or "").split())]
    below = filter(None, [*details, f"Exact call: {action.call}", *ending])
    status = (f"{action.status:<10}", f"bold {_COLOURS[action.status]}")
    return Text.assemble(status, output.plain(heading, "bold"), *(output.plain(f"\n{'':10}{line}") for line in below))


def _entry(action: "ActionRecord") -> Iterator[RenderableType]:
    yield action_text(action)
    yield output.plain(f"{'':10}{action.customer}\n{'':10}email {action.email_id}, thread {action.thread_id}\n", "dim")
