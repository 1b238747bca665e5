"""Which part of the inbox a page shows, and where the browser goes after one of its forms is posted."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlencode

from fastapi import Depends, Header, Response

from replydesk.domain.errors import DatabaseUnavailable, NotFound
from replydesk_admin.console.api import Page
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, redirect
from replydesk_admin.console.formatting import NAMED_SUCCESS_MESSAGES
from replydesk_admin.console.incidents import inbox_notices
from replydesk_admin.operate import inbox, tickets
from replydesk_admin.operate.paging import PageOfRows
from replydesk_admin.operate.thread_lists import Filter, list_threads
from replydesk_admin.operate.threads import find_thread, unknown_department_message


@dataclass(frozen=True)
class InboxView:
    """The queue's view, filters and page number. Every link and form on the screen carries them in its URL."""

    NAMES: ClassVar[dict[str, str]] = {
        "open": "Open",
        "mine": "Mine",
        "unassigned": "Unassigned",
        "snoozed": "Snoozed",
        "waiting": "Waiting for the customer",
        "all": "All",
    }

    view: Literal["open", "mine", "unassigned", "snoozed", "waiting", "all"] = "open"
    department: str = ""
    tag: str = ""
    search: str = ""
    page: Page = 1

    @property
    def parameters(self) -> dict[str, object]:
        """The query parameters that differ from the defaults."""
        defaults = asdict(InboxView())
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    @property
    def query(self) -> str:
        return f"?{urlencode(self.parameters)}" if self.parameters else ""

    def link(self, path: str = "/", **changes: Any) -> str:
        return path + replace(self, **changes).query

    def selection(self, person: str) -> inbox.InboxSelection:
        assignee = {"mine": person, "unassigned": ""}.get(self.view)
        view = "open" if self.view == "mine" or self.view == "unassigned" else self.view
        return inbox.InboxSelection(assignee, self.department or None, tag=self.tag.strip() or None, view=view)


@dataclass(frozen=True)
class InboxRequest:
    """A request to the inbox screen. It renders the queue, and keeps the queue's filters across redirects."""

    request: CurrentRequest
    view: Annotated[InboxView, Depends()]
    replydesk_background: Annotated[bool, Header()] = False
    """Whether `inbox.js` posted the form, and the page that has it is still open."""
    done: str = ""
    about: str = ""
    """With `done`, the notice that `go_to_next` passed on: what was done, and the path of that thread."""

    def queue(self) -> dict[str, Any]:
        """Returns the values that `inbox.html` needs."""
        request, services = self.request, self.request.services
        problem = unknown_department_message(services, self.view.department)
        try:
            found = _find_rows(request, self.view)
        except DatabaseUnavailable:
            found = PageOfRows([], 1, more=False)
            problem = "This list is not available just now. Open threads can still be worked on."
        return {
            "view": self.view,
            "found": found,
            "list_problem": problem,
            "team": tickets.known_colleagues(services, services.settings(request.flags.release)),
            "thread": None,
            "first_steps": None,
            "skipped": [],
            "previous": self._previous_thread(),
            **inbox_notices(request),
        }

    def _previous_thread(self) -> dict[str, Any] | None:
        """Describes the thread that the user has just left. It is read here to keep the customer's name out of URLs."""
        thread_id = self.about.removeprefix("threads/")
        if self.done not in NAMED_SUCCESS_MESSAGES or not thread_id.isalnum():
            return None
        try:
            thread = find_thread(self.request.services, thread_id)
        except NotFound:
            return None
        return {
            "thread_id": thread.thread_id,
            "customer": thread.customer_name or thread.customer or "the customer",
            "words": NAMED_SUCCESS_MESSAGES[self.done].split("{}"),
            "can_reopen": self.done in ("close", "snooze"),
        }

    def stay(self, thread_id: str, **notices: object) -> Response:
        """Redirects to the same thread. `inbox.js` follows this, and updates the open page from the result."""
        return redirect(f"/threads/{thread_id}", **self.view.parameters, **notices)

    def go_to(self, path: str, **notices: object) -> Response:
        """Loads a new page. A script cannot read a redirect without following it, so `inbox.js` gets a 204 instead."""
        response = redirect(path, **self.view.parameters, **notices)
        if self.replydesk_background:
            response.status_code = 204
        return response

    def go_to_next(self, after: str, since: datetime | None = None, **notices: object) -> Response:
        """Opens the next thread in the queue that is not a colleague's, or shows the queue if there is none."""
        services, person = self.request.services, self.request.person
        try:
            selection = self.view.selection(person)
            following = None if self.view.search else inbox.next_item(services, selection, after, since, person=person)
        except DatabaseUnavailable:
            following = None
        path = f"/threads/{following.thread_id}" if following else "/"
        return self.go_to(path, about=after and f"threads/{after}", **notices)


CurrentInbox = Annotated[InboxRequest, Depends()]


def _find_rows(request: ConsoleRequest, view: InboxView) -> PageOfRows:
    if view.search:
        thread_filter = Filter(department=view.department or None, search=view.search, tag=view.tag or None)
        return request.paginate(list_threads(request.services, thread_filter), view.page)
    settings = request.services.settings(request.flags.release)
    return request.paginate(inbox.list_inbox(request.services, view.selection(request.person), settings), view.page)
