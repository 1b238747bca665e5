"""The time and memory of search, lists and reports, with 1,000,000 emails on PostgreSQL and 100,000 on SQLite.

    python -m tests.bench.readmodel [postgres | sqlite] [--scale 0.1]

Each is a whole request to the console, including its reads of the local table. The projector and the sweep are measured
too. Everything runs in a new process with a tenth of the mail, and again with all of it, and the benchmark fails if
memory has grown. `year_of_mail.py` describes the mail. PostgreSQL needs about 20 GB of temporary space.
"""

import argparse
import gc
import multiprocessing
import re
import statistics
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fastapi.testclient import TestClient
from sqlalchemy import func, select

from replydesk.readmodel import rebuild, schema
from replydesk.runtime.services import utc_now
from replydesk.store.database import Database
from replydesk.store.database_schema import DatabaseSchema
from replydesk_admin.console import static_files
from replydesk_admin.console.app import create_app
from replydesk_admin.console.console_request import ConsoleConfig
from replydesk_ops.local.stack import LocalStack
from replydesk_ops.local.stream import stream_event
from tests.bench import year_of_mail
from tests.bench.year_of_mail import EMAILS_PER_COPY, VOCABULARY, details
from tests.support.harness import Harness, write_kb
from tests.support.model_servers import OpenAIServer
from tests.support.offline import stay_offline
from tests.support.postgres import Postgres

EMAILS = {"sqlite": 100_000, "postgres": 1_000_000}
ORIGIN = "http://127.0.0.1:8025"
_REPEATS = 3
_SERVER = {"shared_buffers": "1GB", "maintenance_work_mem": "1GB", "wal_level": "minimal", "max_wal_senders": 0}
_SERVER |= {"max_wal_size": "4GB", "autovacuum": "off"}
_NOISE_MIB = 2


class Cost(NamedTuple):
    seconds: float
    mib: float
    """The most that Python had allocated at once."""


def pages(copy):
    """Return the URL of each page to measure, and whether it lists threads. What is searched for is in this copy."""
    word, order, name = details(7, copy)
    return {
        "search: rare word": (f"/threads?search={word}", True),
        "search: two common words": (f"/threads?search={VOCABULARY[0]}+{VOCABULARY[1]}", True),
        "search: common and rare word": (f"/threads?search={VOCABULARY[0]}+{word}", None),
        "search: order number": (f"/threads?search={order}", True),
        "search: part of an address": (f"/threads?search={name[1:]}%40cust", True),
        "search: no match": ("/threads?search=nowhere", False),
        "list: common filter": ("/threads?status=escalated&resolution=by_staff", True),
        "list: rare filter": ("/threads?topic=Topic+40&rating=helpful&status=escalated", False),
        "list: page 20": ("/threads?department=billing&page=20", True),
        "30-day report": ("/reports?days=30", None),
    }


@contextmanager
def open_harness(folder, url):
    """Open the home with the read model at `url`, or in a SQLite file. Nothing is projected unless it is asked for."""
    with closing(LocalStack(folder / "home")) as stack:
        database = Database.at_url(lambda: url) if url else Database.in_file(folder / "readmodel.sqlite")
        stack.services.database = database
        with closing(database):
            yield Harness(stack, None, None, None)


def measure(folder, url, copy):
    """Return the cost of each piece of work, and this process's largest resident size in MiB."""
    year_of_mail.make_up_copies_when_read()
    with open_harness(folder, url) as harness:
        stack = harness.stack
        stack.aws.handle = harness._handle  # The harness would keep every call.
        site = ConsoleConfig(stack.services, "sam")
        client = TestClient(create_app(site, 8025), base_url=ORIGIN)
        client.get(f"{static_files.prefix()}/icon.svg", params={"token": site.token})
        costs = {name: _cost(partial(_get, client, *page)) for name, page in pages(copy).items()}
        keys = (key for (key,) in stack.aws.journal.rows("SELECT key FROM items WHERE key GLOB 'run#*' LIMIT 100"))
        costs["projector: erase, add 100"] = _cost(partial(_project_anew, stack, list(keys)))
        costs["sweep's repair"] = _cost(partial(_repair, stack))
    return costs, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def _get(client, url, lists_threads):
    page = client.get(url).raise_for_status().text
    assert lists_threads in (None, bool(re.search(r'href="/threads/[0-9a-f]{20}', page))), url


def _project_anew(stack, keys):
    """Project the erasure of these emails, and then their arrival."""
    journal = stack.aws.journal
    for change, stored in (("'hidden ' || key", keys), ("substr(key, 8)", [f"hidden {key}" for key in keys])):
        journal.execute(f"UPDATE items SET key = {change} WHERE key IN ({','.join('?' * len(keys))})", *stored)
        assert stack.lambdas.invoke("projector", stream_event(keys)) == {"skipped": []}


def _repair(stack):
    later = stack.services.now() + timedelta(minutes=15) - utc_now()
    stack.services.now = lambda: utc_now() + later
    rebuild.fill_or_repair(stack.services)


def _cost(work):
    """Memory is traced in a run of its own, since tracing is slow."""
    seconds = [_timed(work) for _ in range(_REPEATS)]
    gc.collect()
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return Cost(statistics.median(seconds), peak / 2**20)


def _timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run(engine, emails):
    """Print one engine's figures, and return the names of the work whose memory grew with the mail."""
    copies, results = emails // EMAILS_PER_COPY, []
    with ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="replydesk-bench-")))
        postgres = exits.enter_context(Postgres(**_SERVER)) if engine == "postgres" else None
        url = postgres and postgres.url()
        harness = exits.enter_context(open_harness(folder, url))
        database = harness.services.database
        print(f"\n{engine}: the first week took {_timed(partial(_project_first_week, harness, folder)):.0f} s")
        for first, end in ((1, tenth := max(2, copies // 10)), (tenth, copies)):
            seconds = _timed(partial(year_of_mail.add_copies, database, range(first, end)))
            seconds += _timed(partial(postgres.run, "VACUUM ANALYZE")) if postgres else 0
            print(f"{_sizes(database)}, loaded in {seconds:.0f} s", flush=True)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results.append(process.submit(measure, folder, url, end - 1).result())
    (few, few_resident), (many, many_resident) = results
    print(f"{'':32}{'a tenth':>20}{'all':>20}")
    for name in many:
        print(
            f"{name:32}", *(f"{1000 * it[name].seconds:7.0f} ms{it[name].mib:6.1f} MiB" for it in (few, many)), sep=""
        )
    print(f"{'whole process, resident':32}{few_resident:16} MiB{many_resident:16} MiB", flush=True)
    return [f"{name} on {engine}" for name in many if many[name].mib > 1.5 * few[name].mib + _NOISE_MIB]


def _project_first_week(harness, folder):
    with OpenAIServer() as harness.models:
        harness.stack.publish_folder(write_kb(folder / "kb", harness.models))
        year_of_mail.store_first_week(harness)
    harness.stack.aws.handle = harness._handle
    DatabaseSchema(harness.services.database, schema.metadata, schema.VERSION).recreate(lambda: None)
    rebuild.fill(harness.services)


def _sizes(database):
    tables = (schema.emails, schema.threads, schema.words)
    return ", ".join(f"{database.rows(select(func.count()).select_from(it))[0][0]:,} {it.name}" for it in tables)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("engine", nargs="?", choices=EMAILS)
    parser.add_argument("--scale", type=float, default=1, help="a share of the full number of emails")
    asked = parser.parse_args()
    stay_offline()
    engines = [asked.engine] if asked.engine else EMAILS
    grown = [name for engine in engines for name in run(engine, round(EMAILS[engine] * asked.scale))]
    sys.exit(f"Memory grew with the mail: {', '.join(grown)}" if grown else None)
