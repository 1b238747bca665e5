"""The AWS reads of every page and route of the console, with 200 emails stored and with 20,000.

    python -m tests.bench.reads [FEW MANY]

`large_home.py` describes what is stored. Each GET is made with no filter, with each value of each filter, with every
pair of those, and with all its filters at once. Then each POST is made. The benchmark fails if it misses a route that
is not in `NOT_MEASURED`, or if a request makes more than twice as many reads for each row in the large store.
"""

import gc
import json
import re
import sys
import tempfile
import time
from contextlib import closing
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from replydesk.runtime.services import utc_now
from replydesk_admin.console.app import create_app
from replydesk_admin.console.console_request import ConsoleConfig
from replydesk_ops.local.stack import LocalStack
from tests.bench import large_home
from tests.support.harness import Harness
from tests.support.model_servers import OpenAIServer
from tests.support.offline import stay_offline

ORIGIN = "http://127.0.0.1:8025"
READS = re.compile("Get|BatchGet|Query|List|Head|Receive")

PAGE = {"page": [2, 30, 200, 1000]}
PERIOD = {
    "since": [(utc_now() - large_home.SPAN * 0.9).date()],
    "until": [(utc_now() - large_home.SPAN * 0.1).date(), "2001-01-01"],
}
SEARCH = {"search": ["question", "refund", "李", "zq"]}
DEPARTMENT = {"department": ["billing", "sales"]}
THREADS = {"status": ["open", "answered", "escalated"], "customer": [large_home.RARE, large_home.BUSY]}
THREADS |= {"resolution": ["assumed", "open"], "tag": ["vip"]} | DEPARTMENT | SEARCH | PERIOD | PAGE
CALLS = {"status": ["proposed", "done", "refused", "unknown", "void"]} | PAGE
DAYS = {"days": [90]}
REFUNDS = "document=billing/refunds.md"

UNFILTERED = f"""
/threads/{{thread}} /threads/{{busy}} /api/threads/{{thread}} /api/threads/{{busy}} /review/{{draft}} /inbox/next
/emails/{{aside}} /emails/{{aside}}/files /emails/{{aside}}/files/1 /emails/{{answered}}/rerun /answers/new
/answers/{{answer}} /admin /docs /openapi.json /documents/read?{REFUNDS} /inbox/counts
/threads/{{busy}}/customer /api/threads/{{busy}}/customer /automation /automation/rules /automation/procedures
/automation/incidents /automation/incidents/suggestions /automation/try /api/rules /api/procedures /api/incidents
/api/incidents/suggestions /admin/automation/rules /admin/settings /admin/settings/departments /admin/settings/history
/api/admin/settings /api/admin/settings/status /api/admin/settings/export /api/admin/settings/history /admin/people
/api/admin/people /reports/quality/cases /api/cases /account
"""
GETS = {path: {} for path in UNFILTERED.split()} | {
    "/": {"view": ["mine", "unassigned", "snoozed", "waiting", "all"], "tag": ["vip"]} | DEPARTMENT | PAGE,
    "/threads": THREADS,
    "/review": PAGE,
    "/aside": SEARCH | PAGE,
    "/answers": SEARCH,
    "/answers/picks": SEARCH,
    "/documents": SEARCH,
    "/reports": DAYS,
    **dict.fromkeys(("/reports/topics", "/reports/quality", "/api/report", "/api/topics", "/api/quality"), DAYS),
    "/api/quality/sample": DAYS,
    "/api/quality/checks": DAYS | PAGE,
    "/gaps": DAYS | PAGE,
    "/actions": CALLS | DAYS,
    f"/citations?{REFUNDS}": PERIOD | PAGE,
    "/citations?document=sales/trial.md": PERIOD,
    f"/citations.csv?{REFUNDS}": {},
    "/admin/audit": PERIOD | PAGE,
    "/api/inbox": {"assignee": ["sam", "kim", "lee", ""], "view": ["snoozed", "waiting", "all"]} | DEPARTMENT | PAGE,
    "/api/threads": THREADS,
    "/api/reviews": PAGE,
    "/api/stats": PERIOD,
    "/api/gaps": PERIOD,
    "/api/actions": CALLS | PERIOD,
    f"/api/citations?{REFUNDS}": PERIOD | PAGE,
    "/api/admin/audit": PERIOD | PAGE,
}
ANSWER = {"question": "Do you ship to Chile?", "answer": "We ship to Chile."}
CHOSEN = {"threads": {"{thread}": None, "{busy}": None}}
IN_TURN = [
    ("POST /emails/{answered}/rerun", {}),
    ("POST /api/emails/{answered}/rerun", {}),
    ("GET /api/emails/{answered}/rerun", {}),
    ("POST /review/{draft}", {"action": "reject"}),
    ("POST /api/reviews/{other_draft}", {"action": "approve"}),
    *(
        (f"POST {prefix}/threads/{{{thread}}}/{activity}", body)
        for prefix in ("", "/api")
        for thread in ("thread", "busy")
        for activity, body in {
            "note": {"text": f"Asked finance{prefix}."},
            "assign": {"to": f"kim{len(prefix)}@acme.example"},
            "reply": {"text": f"It left today{prefix}."},
            "snooze": {"until": "tomorrow"},
            "reopen": {},
            "close": {},
            "release": {},
            "take": {},
            "cancel": {},
        }.items()
    ),
    ("POST /threads/{busy}/here", {}),
    ("POST /threads/{busy}/tags/add", {"tag": "vip"}),
    ("POST /threads/{busy}/tags/remove", {"tag": "vip"}),
    ("POST /api/threads/{busy}/tags", {"add": ["vip"]}),
    ("POST /inbox/assign", {"chosen": "{thread}:", "to": "kim@acme.example"}),
    ("POST /inbox/tag", {"chosen": "{thread}:", "tag": "late"}),
    ("POST /inbox/reply", {"chosen": "{thread}:", "text": "It is on its way."}),
    ("POST /api/bulk/assign", CHOSEN | {"to": "lee@acme.example"}),
    ("POST /api/bulk/tags", CHOSEN | {"add": ["late"]}),
    ("POST /api/bulk/reply", CHOSEN | {"text": "It has arrived."}),
    ("POST /api/bulk/close", CHOSEN),
    ("POST /inbox/close", {"chosen": "{thread}:"}),
    ("POST /emails/{aside}/retry", {}),
    ("POST /suggestions/{suggestion}/accept", {}),
    ("POST /suggestions/{other_suggestion}/dismiss", {}),
    ("POST /answers/new", ANSWER),
    ("POST /answers/{answer}", {"question": "Do you ship to Peru?", "answer": "We ship to Peru.", "version": "1"}),
    ("POST /answers/{answer}/remove", {}),
    ("POST /documents/sync", {}),
    *((f"POST {prefix}/admin/{activity}", {}) for prefix in ("", "/api") for activity in ("pause", "resume")),
    ("POST /admin/rollback", {"release": "{release}"}),
    ("POST /api/admin/rollback", {"release": "{release}"}),
    ("POST /admin/export", {"address": large_home.GONE}),
    ("POST /api/admin/export", {"address": large_home.GONE}),
    ("POST /admin/erase", {"address": large_home.GONE, "again": large_home.GONE}),
    ("POST /api/admin/erase", {"address": large_home.GOING}),
]
NOT_MEASURED = re.compile(
    r"""HEAD\ /openapi.json
    | .*/(draft|summary|translation|look-ups|action-checks|staff-actions|previews?|check|case|download)(/.*)?
    | .*/(\{incident_id\}|\{try_id\}|\{table\}\.csv|people/remove)(/.*)?
    | POST\ .*/(incidents|topics|try|settings|people|automation|mode)(/.*)?""",
    re.VERBOSE,
)
"""Routes that need a model's answer, an incident, a checked reply or a change of settings, which the store lacks."""


class Cost(NamedTuple):
    reads: int
    cpu: float
    rows: int
    """The rows of a JSON list or a CSV file, or the emails that a page links to. Any other answer is one row."""


def requests():
    """Yield each request as the name that it is reported under, its query and its body."""
    for path, filters in GETS.items():
        for names in dict.fromkeys(
            [*(each for count in range(3) for each in combinations(filters, count)), (*filters,)]
        ):
            for values in product(*(filters[name] if len(names) < 3 else filters[name][:1] for name in names)):
                yield f"GET {path}", urlencode(dict(zip(names, values, strict=True))), {}
    yield from ((name, "", body) for name, body in IN_TURN)


def measure(home, names, asked):
    with closing(LocalStack(home)) as stack:
        harness, site, costs, reached = (
            Harness(stack, None, None, None),
            ConsoleConfig(stack.services, "sam"),
            {},
            set(),
        )
        app = create_app(site, 8025)

        async def noting(scope, receive, send):
            await app(scope, receive, send)
            reached.add((scope["method"], getattr(scope.get("route"), "path", scope["path"])))

        headers = {"Origin": ORIGIN, "Authorization": f"Bearer {site.token}"}
        client = TestClient(noting, base_url=ORIGIN, headers=headers)
        client.get("/gaps", params={"token": site.token})
        names = names | {"release": list(stack.services.releases.history())[-1][0]}
        for name, query, body in asked:
            method, path = name.format(**names).split()
            body = json.loads(re.sub(r"\{(\w+)\}", lambda found: names[found[1]], json.dumps(body)))
            sent = {"json" if path.startswith("/api/") else "data": body} if method == "POST" else {}
            harness.calls.clear()
            started = time.process_time()
            answer = client.request(
                method, f"{path}{'&' if '?' in path else '?'}{query}", follow_redirects=False, **sent
            )
            reads = sum(bool(READS.match(call.operation)) for call in harness.calls)
            costs[name, query] = Cost(reads, time.process_time() - started, _rows_in(answer))
            assert answer.status_code < 400, (name, query, answer.text)
        offered = {(method, each.path) for each in iter_route_contexts(app.routes) for method in each.methods or ()}
        missed = sorted(" ".join(route) for route in offered - reached)
        assert [route for route in missed if not NOT_MEASURED.fullmatch(route)] == [], missed
        return costs


def _rows_in(answer):
    if answer.headers.get("content-type", "").startswith("text/csv"):
        return len(answer.text.splitlines())
    if answer.content.startswith(b"["):
        return len(answer.json())
    return max(1, len(set(re.findall(rb'href="/emails/(\w+)', answer.content))))


def compare(scratch, few, many, asked):
    """Return the cost of each request in the small store and in the large one."""
    with OpenAIServer() as models:
        kb = large_home.knowledge(scratch / "kb", models)
        homes = {scratch / str(emails): emails for emails in (few, many)}
        return [measure(home, large_home.fill(home, kb, emails), asked) for home, emails in homes.items()]


def over(small, large):
    """Find the requests that read over twice as much, or over twice as much for each row if they return more rows."""
    pairs = ((asked, cost, large[asked]) for asked, cost in small.items())
    return {
        asked: (few.reads, many.reads)
        for asked, few, many in pairs
        if many.reads > 2 * few.reads and (many.rows <= few.rows or many.reads * few.rows > 2 * few.reads * many.rows)
    }


def report(small, large):
    print(f"{'the worst request of each route':54}asked    few   many  ratio  most CPU s, moto's too")
    ratios = {asked: large[asked].reads / max(small[asked].reads, 1) for asked in small}
    for route in dict.fromkeys(name for name, _ in small):
        its = [asked for asked in small if asked[0] == route]
        worst, cpu = max(its, key=ratios.get), max(large[asked].cpu for asked in its)
        print(f"{route:54}{len(its):5}{small[worst].reads:7}{large[worst].reads:7}{ratios[worst]:7.1f}{cpu:7.1f}")
    print(f"{len(over(small, large))} of {len(small)} requests read more than twice as much")
    for asked, reads in over(small, large).items():
        print(*asked, *reads)


def main(few=200, many=20_000):
    stay_offline()
    gc.set_threshold(50_000)
    with tempfile.TemporaryDirectory() as scratch:
        costs = compare(Path(scratch), few, many, list(requests()))
    report(*costs)
    return bool(over(*costs))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
