"""What every page is given, and how a page is rendered. Templates escape everything: no text is trusted."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Annotated, Any, NamedTuple, Protocol
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from replydesk.domain.run import Shelf
from replydesk.runtime.desk import Desk
from replydesk_admin.console import wording

PAGE_SIZE = 25
_MOST_COUNTED = 100


class Trial(Protocol):
    """The local stack's part in the pages. They also show its `smtp` address and its `watcher`'s problem."""

    def awaits_intake(self, email_id: str) -> bool: ...


@dataclass(frozen=True)
class Site:
    desk: Desk
    person: str
    """Who is recorded for what is done here."""
    stack: str | None = None
    trial: Trial | None = None
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))


class Rows(NamedTuple):
    rows: list[Any]
    number: int
    more: bool


def page_of(rows: Iterable[Any], number: int, size: int = PAGE_SIZE) -> Rows:
    """It reads one row beyond the page, and no further."""
    found = list(islice(rows, (number - 1) * size, number * size + 1))
    return Rows(found[:size], number, more=len(found) > size)


class Visit:
    """One request for a page."""

    def __init__(self, request: Request) -> None:
        self.site: Site = request.app.state.site
        self.desk = self.site.desk
        self._path = request.url.path
        self._query = {name: value for name, value in request.query_params.items() if name != "token" and value}

    def link(self, **changes: object) -> str:
        """This page's address, with some of its parameters changed."""
        query = {
            name: value for name, value in (self._query | {"done": None, "about": None} | changes).items() if value
        }
        return f"{self._path}?{urlencode(query)}" if query else self._path

    def page(self, template: str | Template, status: int = 200, /, **values: object) -> HTMLResponse:
        # Keys alone, from the index: the count is on every page, and may lag by a moment.
        waiting = sum(1 for _ in islice(self.desk.table.shelf(Shelf.REVIEW), _MOST_COUNTED))
        state = {"waiting": waiting, "paused": self.desk.switches.paused(), "settings": self.desk.live_settings()}
        return self.bare_page(template, status, **(state | values))

    def bare_page(self, template: str | Template, status: int, /, **values: object) -> HTMLResponse:
        """It asks nothing of the stack, so it can say that the stack does not answer."""
        notices = {"done": wording.DONE.get(self._query.get("done", "")), "about": self._query.get("about")}
        frame = {"site": self.site, "link": self.link, "waiting": 0, "paused": False, "problem": None}
        return HTMLResponse(templates().get_template(template).render(notices | frame | values), status)


Visiting = Annotated[Visit, Depends()]


def see(address: str) -> RedirectResponse:
    """After a POST, so that reloading does not act again."""
    return RedirectResponse(address, 303)


@cache
def templates() -> Environment:
    pages = Environment(
        loader=PackageLoader("replydesk_admin.console"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=wording.printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(wording.FILTERS)
    return pages
