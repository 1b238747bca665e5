"""Puts the console together behind its guard, and serves it on a socket."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from replydesk_admin.console import api, emails, reference, reports, reviews, threads, writing
from replydesk_admin.console.failures import explain_failures
from replydesk_admin.console.guard import Guard
from replydesk_admin.console.site import Site
from replydesk_ops.local.loopback import HOST, port_of

_STOP_SECONDS = 3


def create_app(site: Site, port: int) -> FastAPI:
    # FastAPI's own reference pages load their scripts from a CDN.
    app = FastAPI(title="replydesk", version=api.VERSION, description=api.DESCRIPTION, docs_url=None, redoc_url=None)
    app.state.site = site
    app.include_router(api.router)
    for pages in (threads, emails, reviews, reports, reference, *([writing] if site.trial else [])):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    explain_failures(app)
    app.middleware("http")(Guard(site.token, cookie=f"replydesk-{port}"))
    return app


@contextmanager
def serve_console(site: Site, listener: socket.socket) -> Iterator[str]:
    """Yields the link that lets a browser in."""
    port = port_of(listener)
    config = uvicorn.Config(
        create_app(site, port),
        # An access log would hold the token, and the addresses that people search for.
        access_log=False,
        log_config=None,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{port}/?token={site.token}"
    finally:
        server.should_exit = True
        thread.join(_STOP_SECONDS + 1)
