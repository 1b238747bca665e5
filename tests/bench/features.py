"""The CPU time of each feature through the command line, the JSON routes and the console, in a small and a large home.

    python -m tests.bench.features [--few 300] [--many 10000] [--only WORD...]

`large_home.py` describes what is stored. A command runs once in each home, in a process of its own, so its figure is
mostly start-up. A request's figure is the median of three, after a first that loads its code, and includes the page
that it redirects to and the work that it queues. The models are fakes that answer at once. The emulator's time counts.
"""

import argparse
import gc
import json
import os
import re
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import NamedTuple

from fastapi.testclient import TestClient

from replydesk.domain.outcomes import Reason
from replydesk.domain.run import RunStatus
from replydesk_admin.console.app import create_app
from replydesk_admin.console.console_request import ConsoleConfig
from replydesk_ops.local.customer import write_email
from replydesk_ops.local.stack import LocalStack
from tests.bench import large_home
from tests.bench.reads import ORIGIN
from tests.support.harness import ADDRESS, ANA, REFUND
from tests.support.model_servers import OpenAIServer
from tests.support.offline import stay_offline

_COMMAND = [sys.executable, "-c", "from replydesk_ops.cli.main import main; main()"]
_REPEATS = 3


class Feature(NamedTuple):
    """One feature in each interface that has it. A request is a GET, unless the feature has a `body` to post."""

    command: str | None
    route: str | None = None
    page: str | None = None
    body: dict | None = None


def _on_thread(command, verb, **body):
    path = f"/threads/{{thread}}/{verb}"
    return Feature(f"threads {verb} {{thread}} {command}", f"/api{path}", path, body)


def _threads(command, query):
    return Feature(f"threads list --limit 50 {command}", f"/api/threads?{query}", f"/threads?{query}")


_CITED = "citations?document=billing/refunds.md"
_QUESTION = {"question": "Do you ship to zone {n}?", "answer": "We ship to zone {n}."}
_EDITED = {"action": "approve", "text": "Hello"}
FEATURES = {
    "version": Feature("--version"),
    "inbox": Feature("threads inbox --limit 50", "/api/inbox", "/"),
    "inbox, by assignee": Feature("threads inbox --limit 50 --assignee sam", "/api/inbox?assignee=sam", "/?view=mine"),
    "inbox, by rare tag": Feature("threads inbox --limit 50 --tag rare", "/api/inbox?tag=rare", "/?tag=rare"),
    "inbox, counts": Feature(None, None, "/inbox/counts"),
    "next item": Feature(None, None, "/inbox/next"),
    "threads": _threads("", ""),
    "search, common word": _threads("--search refund", "search=refund"),
    "search, no match": _threads("--search nowhere", "search=nowhere"),
    "one thread": Feature("threads show {thread}", "/api/threads/{thread}", "/threads/{thread}"),
    "a busy customer's thread": Feature("threads show {busy}", "/api/threads/{busy}", "/threads/{busy}"),
    "customer panel": Feature(None, "/api/threads/{busy}/customer", "/threads/{busy}/customer"),
    "drafts": Feature("review list --limit 50", "/api/reviews", "/review"),
    "mail set aside": Feature("emails list --limit 50", None, "/aside"),
    "actions": Feature("actions list --limit 50", "/api/actions", "/actions"),
    "report": Feature("report", "/api/report", "/reports"),
    "stats": Feature("stats", "/api/stats"),
    "topics": Feature("topics list", "/api/topics", "/reports/topics"),
    "quality sample": Feature("quality sample", "/api/quality/sample", "/reports/quality"),
    "gaps": Feature("gaps", "/api/gaps", "/gaps"),
    "citations": Feature(None, f"/api/{_CITED}", f"/{_CITED}"),
    "documents": Feature("kb search refund", None, "/documents?search=refund"),
    "saved answers": Feature("answers list", None, "/answers"),
    "settings": Feature("settings show", "/api/admin/settings", "/admin/settings"),
    "rules": Feature(None, "/api/rules", "/automation/rules"),
    "incidents": Feature("incidents list", "/api/incidents", "/automation/incidents"),
    "incident suggestions": Feature(None, "/api/incidents/suggestions", "/automation/incidents/suggestions"),
    "people": Feature("users list", "/api/admin/people", "/admin/people"),
    "audit": Feature(None, "/api/admin/audit", "/admin/audit"),
    "receive": Feature("receive {mail}"),
    "receive, from a busy customer": Feature("receive {busy_mail}"),
    "draft for staff": Feature(
        "threads draft {waiting} --instruction 'Say {n}'",
        "/api/threads/{waiting}/draft",
        None,
        {"instruction": "Say {n}"},
    ),
    "note": _on_thread("--text 'Note {n}'", "note", text="Note {n}"),
    "assign": _on_thread("--to kim{n}@acme.example", "assign", to="kim{n}@acme.example"),
    "reply": _on_thread("--text 'Reply {n}'", "reply", text="Reply {n}"),
    "snooze": _on_thread("--until tomorrow", "snooze", until="tomorrow"),
    "close": _on_thread("", "close"),
    "approve": Feature("review approve {draft}", "/api/reviews/{draft}", None, {"action": "approve"}),
    "send an edited draft": Feature("review edit {draft} --text Hello", None, "/review/{draft}", _EDITED),
    "rerun": Feature("emails rerun {answered}", "/api/emails/{answered}/rerun", "/emails/{answered}/rerun", {}),
    "try an email": Feature(None, "/api/try", "/automation/try", {"sender": ANA, "text": f"{REFUND} Try {{n}}."}),
    "save an answer": Feature(
        "answers add --question '{question}' --answer '{answer}'".format(**_QUESTION), None, "/answers/new", _QUESTION
    ),
    "change a setting": Feature(
        "settings set guidance Hi{n}", "/api/admin/settings/set", None, {"key": "guidance", "value": "Hi{n}"}
    ),
    "preview a setting": Feature(
        "settings preview guidance Bye{n}", "/api/admin/previews", None, {"key": "guidance", "value": "Bye{n}"}
    ),
    "open an incident": Feature(
        "incidents open --about 'Outage {n}' --text Sorry",
        "/api/incidents",
        "/automation/incidents",
        {"about": "Outage {n}", "text": "Sorry"},
    ),
    "export": Feature(
        "customers export {customer} --out {n}.zip", "/api/admin/export", "/admin/export", {"address": "{customer}"}
    ),
    "erase": Feature("customers erase {customer} --yes", "/api/admin/erase", None, {"address": "{customer}"}),
}


class Home:
    """A filled home, and a console on it."""

    def __init__(self, folder, kb, names):
        self._folder, self._kb, self._names, self._numbers = folder, kb, names, count(1)
        self._customers = (ANA.replace("@", f"{number}@") for number in count(1))
        self._stack = LocalStack(folder)
        drafts = self._stack.services.runs.with_status(RunStatus.REVIEW, newest_first=True)
        self._drafts = (run for run in drafts if run.reason is not Reason.ACTION_REVIEW)
        site = ConsoleConfig(self._stack.services, "sam")
        headers = {"Origin": ORIGIN, "Authorization": f"Bearer {site.token}"}
        self._client = TestClient(create_app(site, 8025), base_url=ORIGIN, headers=headers)
        self._client.get("/account", params={"token": site.token})

    def close(self):
        self._stack.close()

    def measure(self, feature):
        """Return the CPU seconds of the command, the route and the page, or None for one that does not exist."""
        requests = (path and self._request_seconds(path, feature.body) for path in (feature.route, feature.page))
        return feature.command and self._command_seconds(feature.command), *requests

    def _command_seconds(self, command):
        arguments, before = shlex.split(self._filled(command)), _children_seconds()
        variables = os.environ | {"REPLYDESK_HOME": str(self._folder), "REPLYDESK_KB": str(self._kb)}
        ran = subprocess.run([*_COMMAND, *arguments], env=variables, cwd=self._folder, capture_output=True, text=True)
        assert ran.returncode == 0, (command, ran.stderr)
        return _children_seconds() - before

    def _request_seconds(self, path, body):
        return statistics.median([self._request(path, body) for _ in range(1 + _REPEATS)][1:])

    def _request(self, path, body):
        path, body = json.loads(self._filled(json.dumps([path, body])))
        sent = {"json" if path.startswith("/api/") else "data": body}
        started = time.process_time()
        answer = self._client.request("GET" if body is None else "POST", path, **sent)
        self._stack.lambdas.drain()
        self._stack.update_read_model()
        assert answer.is_success, (path, answer.text)
        return time.process_time() - started

    def _filled(self, text):
        """Fill in each `{name}`. A number, a draft or its thread, a customer or an email is used only once."""
        number = str(next(self._numbers))
        fresh = {
            "n": lambda: number,
            "draft": lambda: next(self._drafts).email_id,
            "waiting": lambda: next(self._drafts).thread_id,
            "customer": lambda: next(self._customers),
            "mail": lambda: self._saved_email(f"new{number}@customer.example", number),
            "busy_mail": lambda: self._saved_email(large_home.BUSY, number),
        }
        return re.sub(
            r"\{(\w+)\}", lambda found: fresh[found[1]]() if found[1] in fresh else self._names[found[1]], text
        )

    def _saved_email(self, sender, number):
        (self._folder / "mail.eml").write_bytes(write_email(sender, ADDRESS, f"Question {number}", REFUND))
        return "mail.eml"


def _children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def report(small, large, features):
    print(f"{'CPU ms, small and large':32}{'command':>14}{'JSON route':>14}{'console':>14}")
    for name, feature in features.items():
        pairs = zip(small.measure(feature), large.measure(feature), strict=True)
        cells = (f"{1000 * few:8.0f}{1000 * many:6.0f}" if few else " " * 14 for few, many in pairs)
        print(f"{name:32}", *cells, sep="", flush=True)


def main(few, many, only):
    stay_offline()
    gc.set_threshold(50_000)
    features = {name: it for name, it in FEATURES.items() if not only or any(word in name for word in only)}
    with tempfile.TemporaryDirectory() as scratch, OpenAIServer() as models:
        kb = large_home.knowledge(Path(scratch, "kb"), models)
        folders = {Path(scratch, name): emails for name, emails in (("small", few), ("large", many))}
        small, large = (Home(folder, kb, large_home.fill(folder, kb, emails)) for folder, emails in folders.items())
        with closing(small), closing(large):
            report(small, large, features)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--few", type=int, default=300, help="emails in the small home, at least 300")
    parser.add_argument("--many", type=int, default=10_000, help="emails in the large home")
    parser.add_argument("--only", nargs="+", help="measure only the features whose names have one of these words")
    main(**vars(parser.parse_args()))
