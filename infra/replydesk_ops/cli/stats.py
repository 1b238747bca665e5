"""`replydesk stats` and `replydesk gaps`."""

from collections.abc import Mapping
from typing import Any

from rich.padding import Padding

from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb, Limit, Page, Since, Stack, Until, moment, paged

_DAY_COLUMNS = ("day", "emails", "replied", "escalated", "other", "tokens", "cost")
_OTHER_WORDINGS = 2


def stats(since: Since = None, until: Until = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Show volume, outcomes, reasons, time to reply, tokens and cost.

    Example: replydesk stats --since 2026-12-01
    """
    from replydesk_admin.operate import stats as counting
    from replydesk_ops.target import open_desk

    period = moment(since), moment(until, end=True)
    with open_desk(stack, kb) as desk:
        found = counting.stats(desk, *period)
    if as_json:
        output.json_line(found)
        return
    output.table(map(_day, found["days"]), _DAY_COLUMNS, as_json=False, empty="No emails found.")
    if not found["emails"]:
        return
    output.show(f"\nEmails: {found['emails']}")
    for name in ("outcomes", "reasons", "departments"):
        counts = ", ".join(f"{word} {count}" for word, count in found[name].items())
        output.show(f"{name.title()}: {counts or 'none'}")
    if seconds := found["seconds_to_reply"]:
        output.show(f"Time to reply: median {_span(seconds['median'])}, 95th percentile {_span(seconds['p95'])}")
    output.show(spending(found))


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
    from replydesk_ops.target import open_desk

    period = moment(since), moment(until, end=True)
    with open_desk(stack, kb) as desk:
        found = grouping.gaps(desk, *period)
    if not found:
        output.remark("No unanswered questions found.")
    for gap in paged(found, limit, page, as_json=as_json):
        if as_json:
            output.json_line(gap)
            continue
        output.show(output.plain(f"{gap['count']:>4}  {gap['question']}", "bold"))
        others = dict.fromkeys(each["text"] for each in gap["examples"] if each["text"] != gap["question"])
        for line in [*list(others)[:_OTHER_WORDINGS], f"See thread {gap['examples'][0]['thread_id']}"]:
            output.show(Padding(output.plain(line, "dim"), (0, 0, 0, 6)))


def spending(totals: Mapping[str, Any]) -> str:
    advice = " (set price_in and price_out in replydesk.toml)" if totals["cost"] is None else ""
    return f"Tokens: {totals['tokens_in']:,} in, {totals['tokens_out']:,} out. Cost: {dollars(totals['cost'])}{advice}."


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def _day(day: Mapping[str, Any]) -> dict[str, object]:
    named = {outcome: day["outcomes"].get(outcome, 0) for outcome in ("replied", "escalated")}
    tokens = f"{day['tokens_in'] + day['tokens_out']:,}"
    return {
        **day,
        **named,
        "other": day["emails"] - sum(named.values()),
        "tokens": tokens,
        "cost": dollars(day["cost"]),
    }


def _span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
