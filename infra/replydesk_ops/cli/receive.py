"""`replydesk receive`: delivers mail to the local stack, and prints a receipt of what happened to each email."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.padding import Padding
from rich.text import Text

from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb

if TYPE_CHECKING:
    from replydesk.domain.message import Verdicts

_STATUSES = ("PASS", "FAIL", "GRAY", "PROCESSING_FAILED", "DISABLED")
_COLOURS = {"replied": "green", "escalated": "yellow", "review": "cyan", "quarantined": "red"}


def receive(
    mail: Annotated[list[str], typer.Argument(metavar="PATH...", help="An .eml, an mbox, a folder of them, or -.")],
    burst: Annotated[bool, typer.Option("--burst", help="Queue all the mail before running any.")] = False,
    verdict: Annotated[
        list[str] | None, typer.Option(metavar="NAME=STATUS", help="Set one of SES's verdicts, as in dmarc=FAIL.")
    ] = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Deliver mail to the local stack as SES would, and run it to the end.

    Example: replydesk receive question.eml
    """
    from replydesk_ops.local.mailboxes import find_mail

    verdicts, sources, folder = _verdicts(verdict or []), find_mail(mail), kb and paths.kb_folder(kb)

    from replydesk_ops.local import receiving
    from replydesk_ops.local.stack import open_stack

    unfinished = 0
    with open_stack(paths.home()) as stack:
        stack.refresh(folder)
        mails = ((source.name, source.read()) for source in sources)
        receipts = receiving.receive(stack, mails, verdicts, burst=burst)
        for receipt in output.progress(receipts, "Receiving", len(sources)):
            unfinished += receipt["outcome"] is None
            if as_json:
                output.json_line(receipt)
            else:
                show_receipt(receipt, whole=len(sources) == 1)
    if unfinished:
        output.remark(f"{unfinished} did not finish. `replydesk dlq list` shows where they stopped.", "red")
        raise typer.Exit(1)


def outcome_text(outcome: str | None, reason: str | None) -> Text:
    return Text.assemble(
        (str(outcome or "unfinished"), f"bold {_COLOURS.get(outcome or '', '')}"), f" ({reason or '?'})"
    )


def show_receipt(receipt: dict[str, Any], *, whole: bool) -> None:
    """Prints an email's outcome. With `whole`, also prints the reply or the draft, and the mail that was sent."""
    from replydesk.actions.wording import on_one_line
    from replydesk.domain.actions import ActionCall

    place = f"  {receipt['department'] or ''}  thread {receipt['thread_id']}" if receipt["thread_id"] else ""
    outcome = outcome_text(receipt["outcome"], receipt["reason"])
    output.show(Text.assemble(output.plain(receipt["source"]), ": ", outcome, output.plain(place, "dim")))
    for action, summary in zip(receipt["actions"], receipt["action_summaries"], strict=True):
        output.show(output.plain(f"  {action['status']}: {on_one_line(summary)}"))
        output.show(output.plain(f"    Exact call: {ActionCall(**action)}", "dim"))
    if not whole:
        return
    if text := receipt["reply"] or (receipt["draft"] and f"Draft, not sent:\n\n{receipt['draft']}"):
        output.show(Padding(output.plain(text), (1, 2)))
    for sent in receipt["sent"]:
        output.remark(f"{sent['kind']} to {', '.join(sent['to'])}: {sent['path']}")


def _verdicts(assignments: list[str]) -> "Verdicts":
    from replydesk.domain.errors import did_you_mean
    from replydesk.domain.message import Verdicts
    from replydesk_ops.local.ses import passing_verdicts

    statuses = {}
    for assignment in assignments:
        name, _, status = (part.strip() for part in assignment.partition("="))
        if name.lower() not in Verdicts.model_fields:
            raise UserError(f"No verdict {name!r}. {did_you_mean(name.lower(), Verdicts.model_fields)}")
        if status.upper() not in _STATUSES:
            raise UserError(f"--verdict {assignment} has no known status. {did_you_mean(status.upper(), _STATUSES)}")
        statuses[name.lower()] = status.upper()
    return passing_verdicts(**statuses)
