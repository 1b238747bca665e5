"""What a sync costs: the first of a large site, one with ten articles changed, saved answers and a new setting.

    python -m tests.bench.sync [ARTICLES]

The site and the embedder are on loopback and answer at once. As in Lambda, each step starts with no cache of vectors,
and the garbage collector passes over what was imported.
"""

import os
import random
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from replydesk.runtime import coldstart
from replydesk_admin.ingest import reader_process
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.ingest.syncing import Sync
from replydesk_admin.operate.answers import add_answer
from replydesk_ops.local.stack import open_stack
from tests.support.model_servers import OpenAIServer
from tests.support.offline import stay_offline
from tests.support.sites import Site, sitemap

CHANGED = 10
SECTIONS = 5


def page(number, edition, words):
    """A page with five sections of 80 words under a menu of 60 links. Each edition has a different first section."""

    def section(at):
        rng = random.Random(f"{number} {at} {edition if at == 0 else 0}")
        text = " ".join(" ".join(rng.choices(words, k=16)).capitalize() + "." for _ in range(5))
        return f"<h2>{rng.choice(words).title()}</h2><p>{text}</p>"

    menu = "".join(f'<li><a href="/articles/{each}">{words[each]}</a></li>' for each in range(60))
    body = "".join(map(section, range(SECTIONS)))
    return f"<!doctype html><nav><ul>{menu}</ul></nav><main><h1>Article {number}</h1>{body}</main>"


def cpu_seconds():
    """The CPU time so far, with that of the child process that parses pages. Stops the child so that it is counted."""
    reader_process.stop()
    return sum(os.times()[:4])


def stored_bytes(stack):
    """The size of every release and of every input that one was built from."""
    return stack.aws.journal.value("SELECT coalesce(sum(length(data)), 0) FROM objects")


def main(articles=2000):
    stay_offline()
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghilmnoprstu", k=rng.randint(3, 9))) for _ in range(8000)]
    with Site() as site, OpenAIServer() as models, tempfile.TemporaryDirectory() as scratch:
        (kb := Path(scratch, "kb")).mkdir()
        table = f'[sources.help]\nkind = "site"\nurl = "{site.url}/sitemap.xml"\n'
        (kb / "replydesk.toml").write_text(table + models.toml())

        def put_up(changed):
            site.pages = {f"/articles/{each}": page(each, each in changed, words) for each in range(articles)}
            dates = {f"{site.url}/articles/{each}": f"2024-01-0{1 + (each in changed)}" for each in range(articles)}
            site.pages["/sitemap.xml"] = sitemap(dates, dates.get)

        @contextmanager
        def measured(name):
            site.hits.clear()
            models.reset()
            shutil.rmtree(stack.home / "embeddings", ignore_errors=True)
            wall, cpu, stored = time.perf_counter(), cpu_seconds(), stored_bytes(stack)
            yield
            wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
            sent = sum(len(request.text) for request in models.asked("embed"))
            print(
                f"{name:13} {wall:6.1f} s {cpu:6.1f} CPU s {len(site.hits):5} requests {sent:8} characters embedded "
                f"{stored_bytes(stack) - stored:13,} bytes stored"
            )

        with open_stack(Path(scratch, "home")) as stack:
            with patch.dict(os.environ, AWS_LAMBDA_FUNCTION_NAME="publish"):
                coldstart.end()
            for name, changed in (("first", ()), (f"{CHANGED} changed", rng.sample(range(articles), CHANGED))):
                put_up(changed)
                with measured(name):
                    syncing = Sync(stack.services, load_settings(kb), local=True)
                    [report] = syncing.fetch()
                    built = stack.publish_folder(kb, then=syncing.change)
                assert len(report.added + report.changed) == (len(changed) or articles), report.error
                print(f"{'':14}{built.embedded} of {built.manifest.passages} passages embedded")
            for country in ("Norway", "Peru"):
                with measured("saved answer"):
                    add_answer(
                        stack.services, f"Do you ship to {country}?", f"We ship to {country} in 5 days.", "bench"
                    )
                    stack.lambdas.drain()
            with measured("new setting"):
                (kb / "replydesk.toml").write_text(f'guidance = "Be brief."\n{table}{models.toml()}')
                stack.publish_folder(kb)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
