"""`replydesk quality` checks replies, and `replydesk cases` keeps checked replies as cases for `eval`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import RenderableType

from replydesk.domain.quantities import counted
from replydesk_ops.cli import output
from replydesk_ops.cli.options import By, Days, EmailId, Json, Kb, Limit, Page, Stack, actor, paged
from replydesk_ops.target import open_services

if TYPE_CHECKING:
    from replydesk_admin.operate.quality import CheckedReply, ReplyToCheck

app = typer.Typer(help="Check the agent's replies, and see how often they are right.", no_args_is_help=True)
cases = typer.Typer(help="Keep checked replies as cases for `eval --saved`.", no_args_is_help=True)


@app.command()
def show(days: Days = 30, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Show the share of sampled replies that staff found right.

    Example: replydesk quality show --days 7
    """
    from replydesk.domain.quantities import percent
    from replydesk_admin.operate import quality
    from replydesk_admin.operate.reports import choose_period

    with open_services(stack, kb) as services:
        found = quality.summarize(services, choose_period(services, days))
    share = (
        f"{found.right} of {found.sampled} ({percent(found.right, found.sampled)})" if found.sampled else "none checked"
    )
    sentence = f"Right, in the sample: {share}. Marked as wrong outside it: {found.marked_wrong}."
    output.result(found, sentence, as_json=as_json)


@app.command()
def sample(
    size: Annotated[int, typer.Option(min=1, max=50, help="How many replies to draw.")] = 5,
    days: Days = 30,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Draw the agent's answers at random, each with its question and sources. Judge each with `check --sampled`.

    Example: replydesk quality sample --size 10
    """
    from replydesk_admin.operate import quality
    from replydesk_admin.operate.reports import choose_period

    with open_services(stack, kb) as services:
        drawn = quality.sample(services, choose_period(services, days), size)
    output.entries(drawn, _drawn_reply, as_json=as_json, empty="No replies are left to check in this period.")


@app.command()
def check(
    email_id: EmailId,
    verdict: Annotated[Literal["right", "wrong"], typer.Argument(metavar="right|wrong")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="What is wrong with it.")] = "",
    sampled: Annotated[
        bool, typer.Option("--sampled", help="It came from `sample`, so count it in the share.")
    ] = False,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Mark the reply to an email as right or wrong.

    Example: replydesk quality check 5f0c1d2e3a4b5c6d7e8f wrong --note "Refunds take 10 days in Norway."
    """
    from replydesk_admin.operate import quality

    with open_services(stack, kb) as services:
        checked = quality.check(services, email_id, actor(by), is_right=verdict == "right", note=note, sampled=sampled)
    output.result(checked, f"Marked as {verdict}. `replydesk cases save` makes it a case for `eval`.", as_json=as_json)


@app.command("list")
def list_checks(
    wrong: Annotated[bool, typer.Option("--wrong", help="Only the replies found wrong.")] = False,
    days: Days = 30,
    limit: Limit = None,
    page: Page = 1,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """List the checked replies, newest first.

    Example: replydesk quality list --wrong
    """
    from replydesk_admin.operate import quality
    from replydesk_admin.operate.reports import choose_period

    with open_services(stack, kb) as services:
        found = quality.list_checks(services, choose_period(services, days), only_wrong=wrong)
        _print_checks(paged(found, limit, page, as_json=as_json), "No reply has been checked.", as_json=as_json)


@cases.command("list")
def list_cases(limit: Limit = None, page: Page = 1, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """List the saved cases, newest first.

    Example: replydesk cases list
    """
    from replydesk_admin.operate import saved_cases

    with open_services(stack, kb) as services:
        found = paged(saved_cases.list_cases(services), limit, page, as_json=as_json)
        _print_checks(found, "No case is saved.", as_json=as_json)


@cases.command()
def save(
    email_id: EmailId,
    must_say: Annotated[str, typer.Option(metavar="TEXT", help="A phrase that a right reply contains.")] = "",
    hand_over: Annotated[bool, typer.Option("--hand-over", help="A person should have had the email.")] = False,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Save a thread, up to the checked reply to this email, as a case.

    Example: replydesk cases save 5f0c1d2e3a4b5c6d7e8f --must-say "10 days"
    """
    from replydesk_admin.operate import saved_cases

    with open_services(stack, kb) as services:
        saved = saved_cases.save_case(services, email_id, hand_over=hand_over, must_say=must_say)
    output.result(saved, "Saved. `replydesk eval --saved` plays it.", as_json=as_json)


@cases.command()
def remove(email_id: EmailId, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Stop using a reply as a case. Its check stays, so it can be saved again.

    Example: replydesk cases remove 5f0c1d2e3a4b5c6d7e8f
    """
    from replydesk_admin.operate import saved_cases

    with open_services(stack, kb) as services:
        output.result(saved_cases.remove_case(services, email_id), "Removed.", as_json=as_json)


@cases.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE")], stack: Stack = None, kb: Kb = None, as_json: Json = False
) -> None:
    """Write the saved cases to a file that `eval` reads. It holds customers' mail, which erasure cannot reach there.

    Example: replydesk cases export saved-cases.jsonl
    """
    from replydesk_admin.operate import saved_cases
    from replydesk_ops.output_files import atomic_write, check_destination

    check_destination(file)
    with open_services(stack, kb) as services:
        found = list(saved_cases.list_cases(services))
    with atomic_write(file) as stream:
        stream.write(saved_cases.cases_file(found))
    sentence = f"Wrote {counted(len(found), 'case')} to {file}."
    output.result({"file": str(file), "cases": len(found)}, sentence, as_json=as_json)


def _print_checks(checks: Iterator["CheckedReply"], empty: str, *, as_json: bool) -> None:
    rows = (each if as_json else dict(each) | {"verdict": "right" if each.is_right else "wrong"} for each in checks)
    output.table(rows, ("email_id", "verdict", "subject", "note", "by"), as_json=as_json, empty=empty)


def _drawn_reply(drawn: "ReplyToCheck") -> Iterator[RenderableType]:
    yield output.plain(f"{drawn.email_id}  {drawn.subject}", "bold")
    sources = ((f"Source {passage.document}", passage.text) for passage in drawn.citations)
    for heading, text in (("Customer", drawn.question), ("Agent", drawn.reply), *sources):
        yield output.plain(heading, "dim")
        yield output.indented(text)
