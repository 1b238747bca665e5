"""Runs the checks in code on replies that others wrote: `python -m tests.bench.replies FOLDER`.

FOLDER holds `replies.jsonl`: each line has a `reply`, its `sources`, its `thread`, and whether it is `faithful`, which
is null for a reply that follows a look-up. Every source counts as cited, and no judge is asked.

The replies that follow a look-up were written without our calculator. They are checked as they are, and then again with
the results of SUMS, which lists the calculations that a model would have had to request for them.
"""

import json
import sys
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from replydesk.agent.drafting.calculator import Calculator
from replydesk.agent.drafting.checks.draft import check_draft
from replydesk.agent.drafting.schemas import SubmitReply
from replydesk.agent.drafting.sources import Sources
from replydesk.domain.context import EmailContext, Passage, Turn
from replydesk.domain.message import Email
from replydesk.domain.settings import Department, Settings

KINDS = {True: "faithful", False: "unfaithful", None: "after a look-up"}
SETTINGS = Settings(address="help@company.example", departments={"support": Department(description="Everything")})
SUMS = {
    "tau-airline-430": ("2 * 2",),
    "tau-airline-448": ("105 + 190", "105 + 102", "112 + 104"),
    "tau-airline-449": ("105 + 102",),
}


def problems(case, sums=()):
    sources = Sources()
    sources.given += [Passage(**source) for source in case["sources"]]
    for expression in sums:
        calculator = Calculator(
            sources, [each["text"] for each in case["thread"] if each["author"] == "customer"], None
        )
        sources.given.append(calculator.calculate(expression))
    turns = [Turn(email_id="e", at=datetime(2026, 1, 1, tzinfo=UTC), **turn) for turn in case["thread"]]
    context = EmailContext(email=Email(customer="customer@mail.example"), history=turns[:-1], unanswered=turns[-1:])
    form = SubmitReply(reply=case["reply"], citations=[sources.id_of(each) for each in sources.given])
    return check_draft(form, sources, context, SETTINGS, infer_citations=False)[1]


def main(folder):
    kinds = defaultdict(dict)
    for line in (folder / "replies.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        kinds[KINDS[case["faithful"]]][case["id"]] = problems(case)
        if case["faithful"] is None:
            kinds["after a look-up, with the calculator"][case["id"]] = problems(case, SUMS.get(case["id"], ()))
    for kind, results in kinds.items():
        stopped = {name: found for name, found in results.items() if found}
        print(f"{kind}: {len(stopped)} of {len(results)} stopped")
        for name, found in stopped.items():
            print(f"  {name}: {' '.join(found)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
