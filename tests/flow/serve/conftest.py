"""A stack as `serve` holds it: nobody keeps the turn, since pages and SMTP reach it from other threads."""

import shutil
from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient

from replydesk_ops.console.app import create_app
from replydesk_ops.console.site import Site
from replydesk_ops.console.trial import Trial
from replydesk_ops.local.stack import LocalStack
from replydesk_ops.local.watching import Watcher
from tests.support.office import Clock, Office


@pytest.fixture
def office_with(prepared, model_server, home, tmp_path):
    with ExitStack() as stacks:

        def open_office(settings="", mode="auto"):
            shutil.copytree(prepared(settings, mode), tmp_path, dirs_exist_ok=True)
            model_server.reset()
            clock = Clock()
            return Office(stacks.enter_context(closing(LocalStack(home, clock))), clock, tmp_path / "kb", model_server)

        yield open_office


@pytest.fixture
def console_of():
    """A browser that has opened the link, used by the operator `sam`."""

    def open_console(office):
        site = Site(office.desk, "sam", trial=Trial(office.stack, "127.0.0.1:1025", Watcher(office.stack, office.kb)))
        origin = "http://127.0.0.1:8025"
        client = TestClient(create_app(site, 8025), base_url=origin, headers={"Origin": origin})
        client.get("/static/icon.svg", params={"token": site.token})
        client.site = site
        return client

    return open_console


@pytest.fixture
def console(office, console_of):
    return console_of(office)
