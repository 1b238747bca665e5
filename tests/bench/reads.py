"""The AWS reads of each page and route of the console, with 200 emails stored and with 20,000.

    python -m tests.bench.reads [FEW MANY]

Four real emails are copied back over 60 days: two answered, one handed over and one set aside, so that each list's
first page is full at either size. One draft waits for review. The sweep then catches up, as it would on an upgrade.
"""

import gc
import re
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from fastapi.testclient import TestClient

from replydesk.domain import ids
from replydesk.runtime.desk import utc_now
from replydesk.store.ledger import Ledger
from replydesk_admin.console.app import create_app
from replydesk_admin.console.site import Site
from replydesk_ops.local.stack import LocalStack, open_stack
from tests.support.model_servers import OpenAIServer
from tests.support.office import PASSWORD, REFUND, UNANSWERABLE, Office, write_kb
from tests.support.offline import stay_offline

SPAN = timedelta(days=60)
_CHANGING = re.compile(r"(?<![0-9a-f])[0-9a-f]{20}(?![0-9a-f])|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
PATHS = """
/ /threads /threads?search=question /threads?search=nothing+like+it /threads?status=escalated /threads?status=open
/threads?department=billing /threads/{thread} /review /review/{review} /aside /aside?search=nothing+like+it /reports
/gaps /actions /answers /documents /documents/read?document=billing/refunds.md /citations?document=billing/refunds.md
/api/inbox /api/threads /api/threads?search=nothing+like+it /api/threads/{thread} /api/reviews /api/stats /api/gaps
/api/actions /api/citations?document=billing/refunds.md
"""


def seed(home, kb, emails):
    with open_stack(home) as stack:
        stack.follow(kb)
        office, journal = Office(stack, None, kb, None), stack.aws.journal
        mails = [(REFUND, {}), (REFUND, {}), (UNANSWERABLE, {}), (REFUND, {"Auto_Submitted": "auto-replied"})]
        for number, (text, headers) in enumerate(mails):
            office.queue(office.mail(text, sender=f"c{number}@customer.example", **headers))
        office.settle()
        items = journal.rows("SELECT * FROM items WHERE key GLOB '[rth]*#*' AND key NOT GLOB 'release#*'")
        objects = [(key, data.decode()) for key, data in journal.rows("SELECT * FROM objects WHERE key GLOB 'doss*'")]
        review = office.queue(office.mail(PASSWORD))
        office.settle()
        journal.execute("BEGIN")
        for copy in range(1, copies := emails // len(mails)):
            for key, item in items:
                journal.execute("INSERT INTO items VALUES (?, ?)", *moved(copy, copies, key, item))
            for key, text in (moved(copy, copies, *each) for each in objects):
                journal.execute("INSERT INTO objects VALUES (?, ?)", key, text.encode())
        journal.execute("COMMIT")
        return {"review": review, "thread": office.thread(review).thread_id}


def moved(copy, copies, *texts):
    """With other ids, at an earlier time."""

    def other(match):
        if "T" not in match[0]:
            return ids.digest(match[0], str(copy))
        return (datetime.fromisoformat(match[0]) - SPAN * copy / copies).isoformat(timespec="seconds")

    return [_CHANGING.sub(other, text) for text in texts]


def catch_up(home):
    """Each turn opens the home afresh, since moto slows with all that it has been shown."""
    while True:
        with open_stack(home) as stack:
            stack.lambdas.poll("reconcile") or stack.lambdas.invoke("reconcile", {})
            through = Ledger(stack.desk.table, stack.desk.bucket).contents().through
            listed = not stack.aws.journal.value("SELECT 1 FROM messages WHERE queue = 'ReconcileQueue'")
            if listed and through and utc_now() - through < timedelta(hours=2):
                return


def reads(home, names):
    with closing(LocalStack(home)) as stack:
        office, site = Office(stack, None, None, None), Site(stack.desk, "sam")
        client = TestClient(create_app(site, 8025), base_url="http://127.0.0.1:8025")
        client.get("/static/icon.svg", params={"token": site.token})
        for path in PATHS.split():
            office.calls.clear()
            started = time.process_time()
            assert client.get(path.format(**names)).status_code == 200, path
            yield path, len(office.calls), time.process_time() - started


def main(few=200, many=20_000):
    stay_offline()
    gc.set_threshold(50_000)
    measured = []
    with OpenAIServer() as models, tempfile.TemporaryDirectory() as scratch:
        kb = write_kb(Path(scratch, "kb"), models, mode={"support": "review"})
        for emails in (few, many):
            names = seed(home := Path(scratch, str(emails)), kb, emails)
            catch_up(home)
            measured.append(list(reads(home, names)))
    print(f"{'':48}{few:7}{many:7}  ratio  CPU s, moto's too")
    for (path, small, _), (_, large, cpu) in zip(*measured, strict=True):
        print(f"{path:48}{small:7}{large:7}{large / max(small, 1):7.1f}{cpu:7.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
