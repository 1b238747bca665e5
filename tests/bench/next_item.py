"""The time to open the next item of the inbox, with 100 emails stored and with 100,000.

    python -m tests.bench.next_item [FEW MANY]

Each figure covers the console's redirect and the whole page that it leads to. 60 threads wait in both stores: drafts,
proposed actions and hand-overs. The rest is settled mail, as `year_of_mail.py` makes it, copied into the local table
and the read model. The benchmark fails if a median is over 300 ms.
"""

import gc
import json
import random
import statistics
import sys
import tempfile
import time
import zlib
from base64 import b64decode, b64encode
from contextlib import closing
from datetime import timedelta
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

from fastapi.testclient import TestClient

from replydesk_admin.console import static_files
from replydesk_admin.console.app import create_app
from replydesk_admin.console.console_request import ConsoleConfig
from replydesk_admin.operate import tickets
from replydesk_admin.operate.inbox import InboxSelection, list_inbox
from replydesk_ops.local.stack import LocalStack
from tests.bench import large_home, year_of_mail
from tests.bench.reads import ORIGIN
from tests.bench.year_of_mail import digit_tag, weeks_back
from tests.support.harness import PASSWORD, STAFF, UNANSWERABLE, Harness
from tests.support.model_servers import OpenAIServer
from tests.support.offline import stay_offline

TARGET_MS = 300
WAITING = 60
_EMAILS_PER_COPY = 20
_OPENED = 12
_QUESTIONS = (UNANSWERABLE, PASSWORD, UNANSWERABLE, "Please cancel order D.")
_FILTERS = {"open": {}, "mine": {"view": "mine"}, "one department": {"department": "support"}}


def store_first_copy(harness):
    """Store 20 emails of settled conversations, and return their items."""
    plays = (year_of_mail._answered, year_of_mail._answered, year_of_mail._answered_by_staff)
    kinds, rng = [year_of_mail._items_made_by(play, harness) for play in plays], random.Random(0)
    rewrites = [(kind, year_of_mail._made_up(number, rng)) for number, kind in enumerate(kinds * 5)]
    items = [year_of_mail._rewritten(item, rewrite) for kind, rewrite in rewrites for item in kind]
    assert sum(item["pk"]["S"].startswith("run#") for item in items) == _EMAILS_PER_COPY
    for item in items:
        harness.stack.aws.journal.execute("INSERT INTO items VALUES (?, ?)", item["pk"]["S"], json.dumps(item))
    return items


def fill_queue(harness):
    for number, text in enumerate(islice(cycle(_QUESTIONS), WAITING)):
        harness.queue(harness.mail(f"{text} This is mail {number}.", sender=f"c{number}@customer.example"))
    harness.settle()
    rows = list(list_inbox(harness.services, InboxSelection()))
    assert (len(rows), {row.kind for row in rows}) == (WAITING, {"draft", "action", "thread"})
    for row in rows[::3]:
        tickets.assign(harness.services, row.thread_id, STAFF, STAFF)


def add_copies(stack, items, copies):
    """Copy the settled mail straight into the table and the read model, which is far quicker than projecting it."""

    @cache
    def aged(weeks):
        """Each item's text, with a gap for a run's compressed record, and the text of that record."""
        earlier, texts = partial(year_of_mail._earlier, age=timedelta(weeks=weeks)), []
        for item in items:
            packed = item.get("record", {}).get("B")
            record = packed and earlier(zlib.decompress(b64decode(packed)).decode())
            texts.append(
                (item["pk"]["S"], earlier(json.dumps(item | ({"record": {"B": "@@"}} if packed else {}))), record)
            )
        return texts

    stack.stream.catch_up()
    journal, first = stack.aws.journal, digit_tag(0)
    last_change = journal.value("SELECT max(number) FROM changes")
    journal.execute("BEGIN")
    for copy in copies:
        tag = digit_tag(copy)
        for key, text, record in aged(weeks_back(copy)):
            packed = b64encode(zlib.compress(record.replace(first, tag).encode(), 1)).decode() if record else ""
            stored = text.replace(first, tag).replace("@@", packed)
            journal.execute("INSERT INTO items VALUES (?, ?)", key.replace(first, tag), stored)
    journal.execute("DELETE FROM changes WHERE number > ?", last_change)
    journal.execute("COMMIT")
    year_of_mail.add_copies(stack.services.database, copies)


def measure(client, services):
    """Return the milliseconds that each opening took, by what was done."""
    times, rows = {}, list(list_inbox(services, InboxSelection()))
    for name, query in _FILTERS.items():
        opened = [partial(client.get, "/inbox/next", params=query | {"after": row.thread_id}) for row in rows]
        times[f"next item: {name}"] = [_milliseconds(each) for each in opened[: _OPENED + 1]][1:]
    handed = [row for row in rows if row.kind == "thread"][:_OPENED]
    closing_one = (
        partial(client.post, f"/threads/{row.thread_id}/close", data={"seen": row.messages}) for row in handed
    )
    times["close, and the next item"] = list(map(_milliseconds, closing_one))
    for row in handed:
        tickets.reopen(services, row.thread_id, STAFF)
    return times


def _milliseconds(request):
    started = time.perf_counter()
    page = request().raise_for_status()
    took = 1000 * (time.perf_counter() - started)
    assert page.history
    assert page.url.path.startswith("/threads/"), page.url
    return took


def main(few=100, many=100_000):
    stay_offline()
    gc.set_threshold(50_000)
    with tempfile.TemporaryDirectory() as scratch, closing(LocalStack(Path(scratch) / "home")) as stack:
        with OpenAIServer() as models:
            stack.publish_folder(kb := large_home.knowledge(Path(scratch) / "kb", models))
            harness = Harness(stack, None, kb, models)
            items = store_first_copy(harness)
            fill_queue(harness)
        stack.aws.handle = harness._handle  # The harness would keep every call.
        site = ConsoleConfig(stack.services, STAFF)
        client = TestClient(create_app(site, 8025), base_url=ORIGIN, headers={"Origin": ORIGIN})
        client.get(f"{static_files.prefix()}/icon.svg", params={"token": site.token})
        copies, medians = 1, []
        for emails in (few, many):
            started, end = time.perf_counter(), (emails - WAITING) // _EMAILS_PER_COPY
            if end > copies:
                add_copies(stack, items, range(copies, end))
                copies = end
            stored = stack.aws.journal.value("SELECT count(*) FROM items WHERE key GLOB 'run#*'")
            print(f"\n{stored:,} emails, copied in {time.perf_counter() - started:.0f} s", flush=True)
            for name, times in measure(client, stack.services).items():
                medians.append(statistics.median(times))
                print(f"  {name:30}median {medians[-1]:5.0f} ms   slowest {max(times):5.0f} ms", flush=True)
    return max(medians) > TARGET_MS


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
