"""`replydesk report`, `replydesk stats` and `replydesk gaps`."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import RenderableType
from rich.padding import Padding

from replydesk.domain.backports import batched
from replydesk.domain.errors import UserError
from replydesk.domain.quantities import format_duration
from replydesk_admin.operate.formatting import format_dollars
from replydesk_ops.cli import output
from replydesk_ops.cli.options import (
    Json,
    Kb,
    Limit,
    Page,
    Since,
    Stack,
    Until,
    paged,
    remark_on_left_out,
    skipping_damaged_emails,
)
from replydesk_ops.target import open_services

if TYPE_CHECKING:
    from replydesk.domain.report import WaitTimes
    from replydesk_admin.console.report_tables import ReportTable
    from replydesk_admin.operate.views import Day, Gap

_DAY_COLUMNS = ("day", "emails", "replied", "escalated", "other", "tokens", "cost")
_MAX_EXAMPLES = 2
_MAX_FIGURE_COLUMNS = 5


def _parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise UserError(f"{text!r} is not a date. Write it like 2026-12-31.") from None


def report(
    days: Annotated[int | None, typer.Option(min=1, help="How many days to cover. By default 30.")] = None,
    since: Annotated[
        date | None, typer.Option(parser=_parse_day, metavar="DATE", help="The first day, in the company's time zone.")
    ] = None,
    until: Annotated[
        date | None, typer.Option(parser=_parse_day, metavar="DATE", help="The last day. By default, today.")
    ] = None,
    csv: Annotated[
        str | None, typer.Option("--csv", metavar="TABLE", help="Print one table as CSV, such as topics or days.")
    ] = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Show how many customers were helped, their ratings, waits and topics, beside the period before.

    Example: replydesk report --days 7
    """
    from replydesk_admin.console import report_tables
    from replydesk_admin.operate import reports

    if csv is not None and as_json:
        raise UserError("Give --csv or --json, and not both.")
    make_table = None if csv is None else report_tables.table_named(csv)
    with open_services(stack, kb) as services:
        found = reports.report(services, reports.choose_period(services, days, since, until))
    remark_on_left_out(found.left_out)
    now, before = found.current, found.previous
    if as_json:
        output.json_line(found)
    elif make_table:
        print(make_table(found).as_csv().decode(), end="")
    elif not (found.mail.emails or now.threads):
        output.remark(f"No mail came {now.dates} ({found.timezone}).")
    else:
        output.show(f"Threads that began {now.dates} ({found.timezone}): {now.threads:,}")
        output.show(f"Before, {before.dates}: {before.threads:,}")
        output.show(f"Wait for the agent: {_waits(now.agent_wait)}. Before: {_waits(before.agent_wait)}.")
        output.show(f"Wait for staff: {_waits(now.staff_wait)}. Before: {_waits(before.staff_wait)}.")
        output.show(f"Still waiting for staff: {now.waiting_for_staff:,}")
        output.show(f"{describe_cost(dict(found.mail))} Before: {format_dollars(found.previous_mail.cost)}.")
        for name, table in report_tables.report_tables(found).items():
            if name not in ("summary", "days") and any(cell.value for row in table.rows for cell in row[1:]):
                _show_table(table)


def stats(since: Since = None, until: Until = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Show volume, outcomes, resolutions, topics, time to reply, tokens and cost.

    Example: replydesk stats --since 2026-12-01
    """
    from replydesk_admin.operate import stats as counting

    with open_services(stack, kb) as services:
        found = counting.stats(services, since, until)
    remark_on_left_out(found.left_out)
    if as_json:
        output.json_line(found)
        return
    output.table(map(_day, found.days), _DAY_COLUMNS, as_json=False, empty="No emails found.")
    if not found.emails:
        return
    output.show(f"\nEmails: {found.emails}")
    for name in ("outcomes", "reasons", "departments", "resolutions", "topics"):
        counts = ", ".join(f"{word} {count}" for word, count in getattr(found, name).items())
        output.show(f"{name.title()}: {counts or 'none'}")
    for name, endings in found.actions.items():
        output.show(f"Action {name}: " + ", ".join(f"{status} {count}" for status, count in endings.items()))
    if seconds := found.seconds_to_reply:
        median, p95 = format_duration(seconds["median"]), format_duration(seconds["p95"])
        output.show(f"Time to reply: median {median}, 95th percentile {p95}")
    output.show(describe_cost(dict(found)))


def gaps(
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    page: Page = 1,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Group the questions that the documents did not answer by meaning, most frequent first.

    Example: replydesk gaps --since 2026-12-01 --limit 10
    """
    from replydesk_admin.operate import gaps as grouping

    with open_services(stack, kb) as services, skipping_damaged_emails():
        found = paged(grouping.gaps(services, since, until), limit, page, as_json=as_json)
    output.entries(found, _gap, as_json=as_json, empty="No unanswered questions found.")


def describe_cost(totals: Mapping[str, Any]) -> str:
    advice = " (set price_in and price_out in replydesk.toml)" if totals["cost"] is None else ""
    cost = format_dollars(totals["cost"])
    return f"Tokens: {totals['tokens_in']:,} in, {totals['tokens_out']:,} out. Cost: {cost}{advice}."


def _waits(times: "WaitTimes") -> str:
    if times.median_seconds is None or times.p90_seconds is None:
        return "no reply"
    return f"median {format_duration(times.median_seconds)}, nine in ten within {format_duration(times.p90_seconds)}"


def _show_table(table: "ReportTable") -> None:
    """Print a table. A wide one is printed in parts, each with the first column, so that it fits a terminal."""
    texts = ([f"{cell.text} ({cell.share})" if cell.share else cell.text for cell in row] for row in table.rows)
    rows = [dict(zip(table.columns, row, strict=True)) for row in texts]
    name, *figures = table.columns
    for number, part in enumerate(batched(figures, _MAX_FIGURE_COLUMNS)):
        output.show(output.plain(f"\n{table.title}" + ", continued" * bool(number), "bold"))
        output.table(rows, (name, *part), as_json=False, empty="")


def _gap(gap: "Gap") -> Iterator[RenderableType]:
    yield output.plain(f"{gap.count:>4}  {gap.question}", "bold")
    if gap.answered_by:
        yield Padding(output.plain(f"Now in {gap.answered_by}", "green"), (0, 0, 0, 6))
    others = dict.fromkeys(each.text for each in gap.examples if each.text != gap.question)
    for line in [*list(others)[:_MAX_EXAMPLES], f"See thread {gap.examples[0].thread_id}"]:
        yield Padding(output.plain(line, "dim"), (0, 0, 0, 6))


def _day(day: "Day") -> dict[str, object]:
    named = {outcome: day.outcomes.get(outcome, 0) for outcome in ("replied", "escalated")}
    tokens, other = f"{day.tokens_in + day.tokens_out:,}", day.emails - sum(named.values())
    return dict(day) | named | {"other": other, "tokens": tokens, "cost": format_dollars(day.cost)}
