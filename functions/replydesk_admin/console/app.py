"""Builds the console's ASGI app from its routers and an authentication guard."""

from fastapi import APIRouter, Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from replydesk.domain import rating_links
from replydesk_admin.console import (
    account,
    admin,
    answers,
    api,
    api_docs,
    assistance,
    auditing,
    automation,
    customer_panel,
    emails,
    gaps,
    inbox,
    incidents,
    knowledge,
    people,
    previews,
    quality,
    rating_page,
    reports,
    reviews,
    settings,
    static_files,
    threads,
    topics,
)
from replydesk_admin.console.console_request import ConsoleConfig
from replydesk_admin.console.errors import add_error_handlers
from replydesk_admin.console.guard import Guard, LoopbackGuard

# The panel comes first, since `/threads/{thread_id}/{action}` would match its paths too.
_DAILY_WORK = (customer_panel, inbox, threads, emails, reviews)
_KNOWLEDGE = (knowledge, answers, gaps)
_AUTOMATION = (automation, incidents, previews)
_REPORTS = (reports, topics, quality)
_ADMINISTRATION = (settings, people, admin, account, api_docs)

PAGES = [module.router for module in (*_DAILY_WORK, *_KNOWLEDGE, *_AUTOMATION, *_REPORTS, *_ADMINISTRATION)]
JSON_ROUTES = [
    # These come first, because `api` has a route that matches any POST below a thread.
    assistance.api_router,
    customer_panel.api_router,
    api.router,
    *(module.api_router for module in (*_AUTOMATION, reports, topics, quality, settings, people, admin)),
]


def create_app(site: ConsoleConfig, port: int, *extra_routers: APIRouter) -> FastAPI:
    """Builds the console for `replydesk serve`, which listens on loopback and authenticates with a token."""
    return build_app(site, LoopbackGuard(site.token, f"replydesk-{port}", site.person), *extra_routers)


def build_app(site: ConsoleConfig, guard: Guard, *extra_routers: APIRouter) -> FastAPI:
    """Builds the console behind any guard. `extra_routers` adds pages, such as the hosted console's sign-in."""
    # FastAPI's documentation pages load their scripts from a CDN, so `api_docs` replaces them.
    app = FastAPI(
        title="replydesk",
        version=api.VERSION,
        description=api.DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(auditing.start_entry_and_check_role)],
    )
    app.state.site = site
    for routes in JSON_ROUTES:
        app.include_router(routes)
    for pages in (*PAGES, *extra_routers):
        app.include_router(pages, include_in_schema=False)
    app.mount(rating_links.PATH, rating_page.create_rating_app(site.services))
    app.mount(static_files.prefix(), StaticFiles(directory=static_files.FOLDER))
    add_error_handlers(app)
    app.middleware("http")(guard)
    return app
