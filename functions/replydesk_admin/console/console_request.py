"""The console's configuration, the object that every route receives, and the rendering of templates.

Templates escape every value, because any text may have come from a customer.
"""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Protocol
from urllib.parse import urlencode

from fastapi import Depends, Form, Request, UploadFile
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from replydesk.domain.backports import cached_property
from replydesk.domain.context import TOOL_PREFIX
from replydesk.domain.ticket import same_person
from replydesk.mail.composing import File
from replydesk.runtime.services import Services
from replydesk.store.flags import ControlFlags
from replydesk_admin.console import formatting, static_files
from replydesk_admin.operate.access import Principal
from replydesk_admin.operate.inbox import count_waiting
from replydesk_admin.operate.paging import PageOfRows, page_of

PAGE_SIZE = 25
_MAX_INBOX_COUNT = 100
FormField = Annotated[str, Form()]
NOTICE_PARAMETERS = ("done", "about", "saved")


class LocalPages(Protocol):
    """What the pages need from the local stack. Templates also read its `smtp` and `watcher.problem`."""

    def awaits_intake(self, email_id: str) -> bool: ...

    def forget_erased(self) -> None: ...

    def uses_sample(self) -> bool: ...


@dataclass(frozen=True)
class ConsoleConfig:
    """What one running console works on, and how it is served."""

    services: Services
    person: str = ""
    """The name that is recorded for whoever uses `token`. A hosted console uses neither field."""
    stack: str | None = None
    local_pages: LocalPages | None = None
    """Set only on the local stack, where the user can also write as a customer."""
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    hosted: bool = False
    demo: bool = False
    """The mail is the invented week of `serve --demo`, and every page says so."""
    max_file_bytes: int | None = None
    """The most bytes of files that one request or response can carry, if the host has a limit."""


class ConsoleRequest:
    """One request to the console. It gives a route the services and the user, and renders its page."""

    def __init__(self, request: Request) -> None:
        self.site: ConsoleConfig = request.app.state.site
        self.services: Services = self.site.services
        self.principal: Principal = request.state.person
        self.person = self.principal.name
        """The authenticated user's name. Routes never take the acting user from a form or a parameter."""
        self._state = request.state
        self._path = request.url.path
        self._query = {name: value for name, value in request.query_params.items() if name != "token" and value}

    @property
    def is_admin(self) -> bool:
        return self.principal.role == "admin"

    @cached_property
    def flags(self) -> ControlFlags:
        """The flags, read once for both the page and its layout. Do not use it before changing one of them."""
        return self.services.flags.read()

    def add_to_audit(self, *ids: str) -> None:
        """Adds ids to this request's audit entry. Those in the route's path are there already."""
        self._state.about += ids

    def audit_as_refused(self) -> None:
        """Audits this request as a 409. Use it when nothing was done but the response is still a redirect."""
        self._state.entry = self._state.entry.model_copy(update={"status": 409})

    def link(self, **changes: object) -> str:
        """Returns this page's URL with some query parameters changed, and without its one-time notices."""
        query = {
            name: value for name, value in (self._query | dict.fromkeys(NOTICE_PARAMETERS) | changes).items() if value
        }
        return f"{self._path}?{urlencode(query)}" if query else self._path

    def paginate(self, rows: Iterable[Any], number: int, size: int = PAGE_SIZE) -> PageOfRows:
        """Returns one page of `rows`. A page number past the end gives the last page."""
        return page_of(rows, number, size, or_last=True)

    def render(self, template: str | Template, status: int = 200, /, **values: object) -> HTMLResponse:
        """Renders a page, after reading the inbox count, the pause flag and the live settings for its layout."""
        waiting = count_waiting(self.services, _MAX_INBOX_COUNT)
        state = {
            "waiting": waiting,
            "paused": self.flags.paused,
            "settings": self.services.settings(self.flags.release),
        }
        return self.render_offline(template, status, **(state | values))

    def render_offline(self, template: str | Template, status: int, /, **values: object) -> HTMLResponse:
        """Renders a fragment or an error page. It makes no AWS call, so it works when the stack is unreachable."""
        notices = {name: self._query.get(name, "") for name in NOTICE_PARAMETERS}
        notices["done"] = formatting.SUCCESS_MESSAGES.get(notices["done"], "")
        blank = {"waiting": 0, "paused": False, "problem": None, "left_out": getattr(self._state, "left_out", ())}
        frame = {"site": self.site, "person": self.person, "role": self.principal.role, "link": self.link} | blank
        return HTMLResponse(templates().get_template(template).render(notices | frame | values), status)


CurrentRequest = Annotated[ConsoleRequest, Depends()]


def redirect(address: str, **parameters: object) -> RedirectResponse:
    """Returns a 303 redirect, so that reloading after a POST does not repeat it. Empty parameters are dropped.

    Three parameters are one-time notices for the next page. `done` is a key of `formatting.SUCCESS_MESSAGES`, `about`
    is the path that the message links to, and `saved` names the fields whose autosaved text the browser may discard.
    """
    query = urlencode({name: value for name, value in parameters.items() if value})
    return RedirectResponse(f"{address}?{query}" if query else address, 303)


def uploaded_files(uploads: Iterable[UploadFile | str]) -> list[File]:
    """Returns the files that were chosen. An empty file input still submits a part, with no file name."""
    chosen = (each for each in uploads if not isinstance(each, str) and each.filename)
    return [
        File(_unescape_file_name(each.filename or ""), each.content_type or "", each.file.read()) for each in chosen
    ]


def _unescape_file_name(name: str) -> str:
    """Undoes a browser's escaping of a file name, which affects only quotes and line breaks."""
    return name.replace("%22", '"').replace("%0D", " ").replace("%0A", " ")


@cache
def templates() -> Environment:
    pages = Environment(
        loader=PackageLoader("replydesk_admin.console"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=formatting.printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals["static"] = static_files.prefix()
    pages.filters.update(formatting.FILTERS)
    pages.tests["looked_up"] = lambda passage: passage.document.startswith(TOOL_PREFIX)
    pages.tests["same_person"] = same_person
    return pages
