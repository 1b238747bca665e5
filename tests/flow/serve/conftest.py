"""Fixtures for the console's tests."""

from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from starlette.routing import Mount, Route

from replydesk_admin.console import static_files
from replydesk_admin.console.app import create_app
from replydesk_admin.console.console_request import ConsoleConfig
from replydesk_ops.local.console import write_pages
from replydesk_ops.local.console.simulated_customer import SimulatedCustomer
from replydesk_ops.local.stack import LocalStack
from replydesk_ops.local.watching import Watcher


@pytest.fixture
def opener():
    """Opens the local stack without locking it, as `serve` does, because pages and SMTP use it from other threads."""
    return lambda home, clock: closing(LocalStack(home, clock))


@pytest.fixture(scope="session")
def with_shared_routes():
    """FastAPI analyses every route on an app's first request. The routes hold no state, so the apps can share them."""
    first = {}

    def share(app):
        for place, route in enumerate(app.router.routes):
            if not isinstance(route, Mount | Route):
                app.router.routes[place] = first.setdefault(place, route)
        return app

    return share


@pytest.fixture
def console_of(with_shared_routes):
    """Returns a function that opens an office's console in a test client, signed in as `sam` by default."""

    def open_console(harness, person="sam"):
        site = ConsoleConfig(
            harness.services,
            person,
            local_pages=SimulatedCustomer(harness.stack, "127.0.0.1:1025", Watcher(harness.stack, harness.kb)),
        )
        origin = "http://127.0.0.1:8025"
        app = with_shared_routes(create_app(site, 8025, write_pages.router))
        client = TestClient(app, base_url=origin, headers={"Origin": origin})
        client.get(f"{static_files.prefix()}/icon.svg", params={"token": site.token})
        client.site = site
        return client

    return open_console


@pytest.fixture
def console(harness, console_of):
    return console_of(harness)
