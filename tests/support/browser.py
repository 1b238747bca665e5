"""A hosted console in Chromium, with a browser of their own for each person who is signed in."""

from contextlib import ExitStack, closing, contextmanager
from functools import cache

from replydesk_admin.console.hosted.sign_in import SESSION_COOKIE
from replydesk_admin.operate import access
from replydesk_ops.local.stack import LocalStack
from tests.support import gateway
from tests.support.harness import Clock, Harness, write_kb
from tests.support.model_servers import OpenAIServer

KIM = "kim@acme.example"
LEE = "lee@acme.example"


@contextmanager
def reviewing_harness(home, folder, settings=""):
    """Opens a local stack whose drafts wait for approval, and which the console's threads may share."""
    clock = Clock()
    with OpenAIServer() as models, closing(LocalStack(home, clock)) as stack:
        harness = Harness(stack, clock, write_kb(folder, models, settings, mode="review"), models)
        stack.publish_folder(harness.kb)
        yield harness


@contextmanager
def tabs(chromium, harness, monkeypatch):
    """Yields a function that opens a path in a new tab of an admin's browser. A script's error fails the test."""
    crashes = []
    with gateway.gateway() as origin, ExitStack() as browsers:
        gateway.host(harness.services, monkeypatch, origin=origin)

        @cache
        def browser_of(person):
            browser = browsers.enter_context(chromium.new_context(base_url=origin))
            secret = access.start_session(harness.services, access.add_user(harness.services, person, "admin", "sam"))
            browser.add_cookies(
                [{"name": SESSION_COOKIE, "value": secret, "domain": "127.0.0.1", "path": "/", "secure": True}]
            )
            browser.route(lambda url: not url.startswith(origin), lambda route: route.abort())
            browser.on("weberror", lambda crash: crashes.append(crash.error))
            return browser

        def open_tab(path, person=KIM, *, clock_stopped=False):
            opened = browser_of(person).new_page()
            if clock_stopped:
                opened.clock.install(time=0)
                opened.clock.pause_at(3600)
            opened.goto(path)
            return opened

        yield open_tab
    assert crashes == []
