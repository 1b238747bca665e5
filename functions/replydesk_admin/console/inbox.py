"""The inbox, which is the console's home page: the drafts and threads that are waiting for staff."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Query, Response

from replydesk.domain.errors import Conflict
from replydesk.domain.settings import Mode
from replydesk_admin.console.api import Page
from replydesk_admin.console.console_request import PAGE_SIZE, CurrentRequest, redirect
from replydesk_admin.console.incidents import inbox_notices
from replydesk_admin.operate import first_steps, tickets
from replydesk_admin.operate.inbox import InboxSelection, list_inbox
from replydesk_admin.operate.threads import summary, unknown_department_message

StillOpen = Annotated[str, Query(alias="open", max_length=1000)]

router = APIRouter()


@dataclass(frozen=True)
class InboxFilter:
    """The inbox's filters and page number. A form that closes a thread carries them, to return to the same view."""

    whose: Literal["", "mine", "nobody"] = ""
    department: str = ""
    page: Page = 1

    def redirect_to_inbox(self, **notices: object) -> Response:
        return redirect("/", whose=self.whose, department=self.department, page=self.page > 1 and self.page, **notices)


CurrentFilter = Annotated[InboxFilter, Depends()]


@router.get("/")
def show_inbox(request: CurrentRequest, view: CurrentFilter, still_open: StillOpen = "") -> Response:
    wanted = InboxSelection({"mine": request.person, "nobody": ""}.get(view.whose), view.department or None)
    found = request.paginate(list_inbox(request.services, wanted), view.page)
    return request.render(
        "inbox.html",
        found=found,
        first_steps=None if found.rows else first_steps.find_first_steps(request.services, request.flags),
        view=view,
        still_open=list(map(summary, request.services.threads.get_many(still_open.split()))),
        problem=unknown_department_message(request.services, wanted.department),
        **inbox_notices(request),
    )


@router.post("/admin/mode")
def submit_first_mode(request: CurrentRequest, mode: Annotated[Mode, Form()]) -> Response:
    """The last of the first steps, which sets every department's mode at once."""
    first_steps.choose_mode(request.services, mode, request.person)
    return redirect("/", done="settings")


@router.get("/inbox/next")
def open_next(request: CurrentRequest, after: str = "") -> Response:
    """Redirects to the user's longest-waiting item, or else to the longest-waiting unassigned one."""
    waiting = (each for whose in (request.person, "") for each in list_inbox(request.services, InboxSelection(whose)))
    if found := next((each for each in waiting if each.thread_id != after), None):
        return redirect(f"/review/{found.email_id}" if found.email_id else f"/threads/{found.thread_id}")
    return redirect("/")


@router.post("/inbox/close")
def close_threads(
    request: CurrentRequest, view: CurrentFilter, chosen: Annotated[list[str], Form(default_factory=list)]
) -> Response:
    """Closes the ticked threads, except any in which someone has written since the list was shown.

    Each value of `chosen` is `THREAD_ID:MESSAGE_COUNT`, with the count that the list had.
    """
    closed, refused = [], []
    for thread_id, _, seen in (each.partition(":") for each in chosen[:PAGE_SIZE]):
        try:
            done = tickets.close(request.services, thread_id, request.person, int(seen) if seen.isdecimal() else None)
        except Conflict:
            refused.append(thread_id)
        else:
            request.add_to_audit(done.thread_id)
            closed.append(thread_id)
    if refused and not closed:
        request.audit_as_refused()
    return view.redirect_to_inbox(done=closed and "closed", open=" ".join(refused))
