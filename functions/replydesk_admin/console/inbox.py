"""The inbox, which is the page that the console opens on."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from replydesk.domain.errors import Conflict
from replydesk_admin.console.api import Page
from replydesk_admin.console.site import PAGE_SIZE, Visiting, see
from replydesk_admin.operate import handling
from replydesk_admin.operate.inbox import Whose, list_inbox

router = APIRouter()

_THREAD_FILTERS = {"search", "status", "customer", "since", "until"}


@router.get("/")
def inbox(
    visit: Visiting, request: Request, whose: Literal["", "mine", "nobody"] = "", department: str = "", page: Page = 1
) -> Response:
    if _THREAD_FILTERS & request.query_params.keys():
        return see(f"/threads?{visit.link().partition('?')[2]}")
    wanted = Whose({"mine": visit.person, "nobody": ""}.get(whose), department or None)
    found = visit.rows(list_inbox(visit.desk, wanted), page)
    return visit.page("inbox.html", found=found, whose=whose, department=department)


@router.get("/inbox/next")
def following(visit: Visiting, after: str = "") -> Response:
    """The longest wait among this person's own, and then among nobody's."""
    waiting = (each for whose in (visit.person, "") for each in list_inbox(visit.desk, Whose(whose)))
    if found := next((each for each in waiting if each.thread_id != after), None):
        return see(f"/review/{found.email_id}" if found.email_id else f"/threads/{found.thread_id}")
    return see("/")


@router.post("/inbox/close")
def close_several(visit: Visiting, chosen: Annotated[list[str], Form(default_factory=list)]) -> Response:
    """Each is a thread's id and the count of its messages, as the list showed it."""
    done = "closed" if chosen else None
    for thread_id, _, seen in (each.partition(":") for each in chosen[:PAGE_SIZE]):
        try:
            closed = handling.close(visit.desk, thread_id, visit.person, int(seen) if seen.isdecimal() else None)
            visit.record(closed.thread_id)
        except Conflict:
            done = "some-closed"
    return see("/", done=done)
