"""The AWS reads of each page and route of the console, with 200 emails stored and with 20,000.

    python -m tests.bench.reads [FEW MANY]

Seven real emails are copied back over 60 days: two answered, two handed over (one of them assigned), one set aside, and
a refund with its yes. A few rare ones are not copied. The sweep then catches up, as it would on an upgrade. Each route
is asked with no filter, with each value of each, with every pair of those, and with all its filters at once.
"""

import gc
import json
import re
import sys
import tempfile
import time
import zlib
from base64 import b64decode, b64encode
from contextlib import closing
from datetime import datetime, timedelta
from itertools import combinations, product
from pathlib import Path
from urllib.parse import urlencode

from fastapi.testclient import TestClient

from replydesk.domain import ids
from replydesk.runtime.desk import utc_now
from replydesk.store.ledger import Ledger
from replydesk_admin.console.app import create_app
from replydesk_admin.console.site import Site
from replydesk_admin.operate import audit, handling, threads
from replydesk_ops.local.stack import LocalStack, open_stack
from tests.support import acting
from tests.support.model_servers import OpenAIServer
from tests.support.office import PASSWORD, REFUND, TRIAL, UNANSWERABLE, Office, write_kb
from tests.support.offline import stay_offline
from tests.support.pages import found

SPAN = timedelta(days=60)
RARE = "李 <rare@elsewhere.example>"
_COPIED = 7
_CHANGING = re.compile(r"(?<![0-9a-f])[0-9a-f]{20}(?![0-9a-f])|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")

PAGE = {"page": [2, 1000]}
PERIOD = {"since": [(utc_now() - SPAN * 0.9).date()], "until": [(utc_now() - SPAN * 0.1).date(), "2001-01-01"]}
SEARCH = {"search": ["question", "李", "zq"]}
DEPARTMENT = {"department": ["billing", "sales"]}
THREADS = {"status": ["open", "answered", "escalated"], "customer": [RARE]} | DEPARTMENT | SEARCH | PERIOD | PAGE
CALLS = {"status": ["proposed", "done", "refused", "unknown", "void"]} | PAGE
DAYS = {"days": [90]}
UNFILTERED = """
/threads/{thread} /review/{review} /emails/{aside} /emails/{aside}/files /answers/new /admin /docs
/documents/read?document=billing/refunds.md /api/threads/{thread}
"""
ROUTES = dict.fromkeys(UNFILTERED.split(), {}) | {  # noqa: RUF024 - never changed
    "/": {"whose": ["mine", "nobody"]} | DEPARTMENT | PAGE,
    "/threads": THREADS,
    "/review": PAGE,
    "/aside": SEARCH | PAGE,
    "/answers": SEARCH,
    "/documents": SEARCH,
    "/reports": DAYS,
    "/gaps": DAYS | PAGE,
    "/actions": CALLS | DAYS,
    "/citations?document=billing/refunds.md": PERIOD | PAGE,
    "/citations?document=sales/trial.md": PERIOD,
    "/admin/audit": PERIOD | PAGE,
    "/api/inbox": {"assignee": ["sam", "kim", "lee", ""]} | DEPARTMENT | PAGE,
    "/api/threads": THREADS,
    "/api/reviews": PAGE,
    "/api/stats": PERIOD,
    "/api/gaps": PERIOD,
    "/api/actions?limit=10": CALLS | PERIOD,
    "/api/citations?limit=10&document=billing/refunds.md": PERIOD | PAGE,
    "/api/admin/audit": PERIOD | PAGE,
}


def queries(filters):
    for names in dict.fromkeys([*(each for count in range(3) for each in combinations(filters, count)), (*filters,)]):
        values = product(*(filters[name] if len(names) < 3 else filters[name][:1] for name in names))
        yield from (urlencode(dict(zip(names, each, strict=True))) for each in values)


def seed(home, kb, emails):
    with open_stack(home) as stack:
        stack.follow(kb)
        office, journal = Office(stack, None, kb, None), stack.aws.journal
        _usual_mail(office)
        items = journal.rows("SELECT * FROM items WHERE key GLOB '[rtha]*#*' AND key NOT GLOB 'release#*'")
        objects = [(key, data.decode()) for key, data in journal.rows("SELECT * FROM objects WHERE key GLOB 'doss*'")]
        names = _rare_mail(office)
        journal.execute("BEGIN")
        for copy in range(1, copies := emails // _COPIED):
            for key, item in items:
                journal.execute("INSERT INTO items VALUES (?, ?)", *moved_item(copy, copies, key, item))
            for key, text in (moved(copy, copies, *each) for each in objects):
                journal.execute("INSERT INTO objects VALUES (?, ?)", key, text.encode())
        journal.execute("COMMIT")
        return names


def _play(office, text, **mail):
    """With no sweep, which would then pass over the copies."""
    email_id = office.queue(office.mail(text, **mail))
    office.settle()
    return email_id


def _usual_mail(office):
    for text in (REFUND, REFUND, UNANSWERABLE, UNANSWERABLE):
        last = _play(office, text)
    handling.assign(office.desk, office.thread(last).thread_id, "sam", "kim")
    audit.note(office.desk, "sam", "assign")
    _play(office, REFUND, Auto_Submitted="auto-replied")
    _play(office, "Please refund order A.")
    _play(office, "Yes, please.", cites=[office.id_of(office.sent("reply")[-1])])


def _rare_mail(office):
    review, trial, released, _ = (
        _play(office, text, sender=RARE) for text in (PASSWORD, TRIAL, UNANSWERABLE, "Please refund order B.")
    )
    handling.assign(office.desk, office.thread(trial).thread_id, "kim", "sam")
    threads.release(office.desk, office.thread(released).thread_id)
    aside = _play(office, REFUND, sender=RARE, Auto_Submitted="auto-replied")
    return {"review": review, "thread": office.thread(review).thread_id, "aside": aside}


def moved_item(copy, copies, key, text):
    item = json.loads(text)
    packed = item.get("record", {}).pop("B", None)
    key, text = moved(copy, copies, key, json.dumps(item))
    if packed is None:
        return key, text
    [record] = moved(copy, copies, zlib.decompress(b64decode(packed)).decode())
    return key, json.dumps(json.loads(text) | {"record": {"B": b64encode(zlib.compress(record.encode(), 1)).decode()}})


def moved(copy, copies, *texts):
    """With other ids, at an earlier time."""

    def other(match):
        if "T" not in match[0]:
            return ids.digest(match[0], str(copy))
        return (datetime.fromisoformat(match[0]) - SPAN * copy / copies).isoformat(timespec="seconds")

    return [_CHANGING.sub(other, text) for text in texts]


def catch_up(home):
    with open_stack(home) as stack:
        while True:
            stack.lambdas.poll("reconcile") or stack.lambdas.invoke("reconcile", {})
            through = Ledger(stack.desk.table, stack.desk.bucket).contents().through
            listed = not stack.aws.journal.value("SELECT 1 FROM messages WHERE queue = 'ReconcileQueue'")
            if listed and through and utc_now() - through < timedelta(hours=2):
                return


def measure(home, names):
    """For each route and query: its reads, its rows and its CPU seconds."""
    with closing(LocalStack(home)) as stack:
        office, site = Office(stack, None, None, None), Site(stack.desk, "sam")
        client = TestClient(create_app(site, 8025), base_url="http://127.0.0.1:8025")
        client.get("/gaps", params={"token": site.token})
        for route, filters in ROUTES.items():
            for query in queries(filters):
                office.calls.clear()
                started = time.process_time()
                answer = client.get(f"{route.format(**names)}{'&' if '?' in route else '?'}{query}")
                cpu = time.process_time() - started
                assert answer.status_code == 200, (route, query)
                rows = answer.json() if route.startswith("/api/") else found(answer, ".rows > li, .calls > li")
                yield (route, query), (len(office.calls), len(rows), cpu)


def report(small, large):
    print(f"{'the worst request of each route':54}asked    few   many  ratio  most CPU s, moto's too")
    ratios = {asked: large[asked][0] / max(small[asked][0], 1) for asked in small}
    for route in ROUTES:
        its = [asked for asked in small if asked[0] == route]
        worst, cpu = max(its, key=ratios.get), max(large[asked][2] for asked in its)
        print(f"{route:54}{len(its):5}{small[worst][0]:7}{large[worst][0]:7}{ratios[worst]:7.1f}{cpu:7.1f}")
    over = [asked for asked, ratio in ratios.items() if ratio > 2]
    print(f"{len(over)} of {len(ratios)} requests read more than twice as much")
    for asked in over:
        print(*asked, *(f"{size[asked][0]} reads for {size[asked][1]} rows" for size in (small, large)), sep="  ")


def main(few=200, many=20_000):
    stay_offline()
    gc.set_threshold(50_000)
    measured = []
    with OpenAIServer() as models, tempfile.TemporaryDirectory() as scratch:
        models.always("triage", acting.triage)
        models.always("draft", acting.draft)
        kb = write_kb(Path(scratch, "kb"), models, acting.RULES, mode={"support": "review"})
        for emails in (few, many):
            names = seed(home := Path(scratch, str(emails)), kb, emails)
            catch_up(home)
            measured.append(dict(measure(home, names)))
    report(*measured)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
