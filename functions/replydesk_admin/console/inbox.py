"""The inbox with no thread open, which is the console's home page, and the forms that work on many threads at once."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response

from replydesk.domain.errors import UserError
from replydesk.domain.settings import Mode
from replydesk_admin.console.console_request import CurrentRequest, FormField, redirect
from replydesk_admin.console.inbox_view import CurrentInbox, InboxRequest
from replydesk_admin.operate import bulk, first_steps
from replydesk_admin.operate.inbox import count_views
from replydesk_admin.operate.threads import summary

router = APIRouter()


def _read_chosen(chosen: Annotated[list[str], Form(default_factory=list)]) -> dict[str, int | None]:
    """Reads the ticked rows. Each is `THREAD_ID:MESSAGE_COUNT`, with the count that the list showed."""
    if not chosen:
        raise UserError("No thread is chosen. Tick some in the queue first.")
    parts = (each.partition(":") for each in chosen)
    return {thread_id: int(seen) if seen.isdecimal() and len(seen) < 10 else None for thread_id, _, seen in parts}


Chosen = Annotated[dict[str, int | None], Depends(_read_chosen)]


@router.get("/")
def show_inbox(inbox: CurrentInbox) -> Response:
    request, values = inbox.request, inbox.queue()
    if not values["found"].rows:
        values["first_steps"] = first_steps.find_first_steps(request.services, request.flags)
    return request.render("inbox.html", **values)


@router.post("/admin/mode")
def submit_first_mode(request: CurrentRequest, mode: Annotated[Mode, Form()]) -> Response:
    """The last of the first steps, which sets every department's mode at once."""
    first_steps.choose_mode(request.services, mode, request.person)
    return redirect("/", done="settings")


@router.get("/inbox/counts")
def count_threads_in_views(request: CurrentRequest) -> dict[str, int]:
    """The browser fetches these after the page, which must not wait for the database that they may need."""
    return count_views(request.services, request.person)


@router.get("/inbox/next")
def open_next(inbox: CurrentInbox, after: str = "") -> Response:
    return inbox.go_to_next(after)


@router.post("/inbox/close")
def close_threads(inbox: CurrentInbox, chosen: Chosen) -> Response:
    request = inbox.request
    return _report(inbox, bulk.close(request.services, chosen, request.person), done="closed")


@router.post("/inbox/assign")
def assign_threads(inbox: CurrentInbox, chosen: Chosen, to: FormField = "") -> Response:
    request = inbox.request
    return _report(inbox, bulk.assign(request.services, chosen, request.person, to), done="assigned")


@router.post("/inbox/tag")
def tag_threads(inbox: CurrentInbox, chosen: Chosen, tag: FormField = "") -> Response:
    request = inbox.request
    return _report(inbox, bulk.tag(request.services, chosen, request.person, [tag], ()), done="tagged")


@router.post("/inbox/reply")
def reply_to_threads(inbox: CurrentInbox, chosen: Chosen, text: FormField = "") -> Response:
    request = inbox.request
    results = bulk.reply(request.services, chosen, request.person, text, adopt=True)
    return _report(inbox, results, done="replied", saved="bulk-reply")


def _report(inbox: InboxRequest, results: Sequence[bulk.BulkResult], **notices: object) -> Response:
    """Returns to the queue. If any thread was refused, the page names it and says why."""
    request = inbox.request
    request.add_to_audit(*(each.thread_id for each in results if each.done))
    refused = {each.thread_id: each.detail for each in results if not each.done}
    if not refused:
        return inbox.go_to("/", **notices)
    skipped = [(summary(each), refused[each.thread_id]) for each in request.services.threads.get_many(refused)]
    done = len(results) - len(refused)
    values = inbox.queue() | {"skipped": skipped, "done": done and f"Done for {done} of the {len(results)} threads."}
    if not (done or skipped):
        values["problem"] = "Those threads have been erased."
    return request.render("inbox.html", 200 if done else 409, **values)
