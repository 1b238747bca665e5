"""The filtered list of threads that reports link to, a thread's page in the inbox, and the forms on that page.

Sending, closing, snoozing and assigning to someone else open the next thread. If a form is refused, the page comes back
with its text still in the box.
"""

from typing import Annotated, Literal

from fastapi import APIRouter, File, Form, Request, Response, UploadFile
from pydantic import AwareDatetime

from replydesk.domain.errors import UserError
from replydesk.domain.resolution import Resolution
from replydesk.domain.thread import ThreadStatus
from replydesk.domain.ticket import same_person
from replydesk_admin.console.api import Page, Period, ThreadAction, act_on_thread
from replydesk_admin.console.console_request import CurrentRequest, FormField, uploaded_files
from replydesk_admin.console.inbox_view import CurrentInbox
from replydesk_admin.console.report_filter import ReportFilter
from replydesk_admin.console.thread_page import render_thread
from replydesk_admin.operate import presence, replying, reruns, tickets
from replydesk_admin.operate.thread_lists import Filter, RatingFilter, ReasonFilter, count_threads, list_threads
from replydesk_admin.operate.threads import find_thread, unknown_department_message

router = APIRouter()

Seen = Annotated[int | None, Form()]
"""How many messages the page showed."""
Version = Annotated[str | None, Form()]
"""Names the draft or the proposed action that the page showed."""
Since = Annotated[AwareDatetime | None, Form()]
"""The thread's place in the queue, from which the next thread is found once this one has left it."""
KeepOpen = Annotated[bool, Form()]
Uploads = Annotated[list[UploadFile | str], File(default_factory=list)]

_FORM_FIELDS = ("search", "status", "department", "resolution", "topic", "tag", "since", "until", "page")
"""The list's form sets these query parameters, and carries any other along unchanged."""


@router.get("/threads")
def show_thread_list(
    request: CurrentRequest,
    http_request: Request,
    period: Period,
    from_report: ReportFilter,
    search: str = "",
    status: ThreadStatus | Literal[""] = "",
    department: str = "",
    customer: str = "",
    resolution: Resolution | Literal[""] = "",
    topic: str = "",
    tag: str = "",
    rating: RatingFilter | Literal[""] = "",
    needed_person: ReasonFilter | Literal[""] = "",
    page: Page = 1,
) -> Response:
    services = request.services
    wanted = Filter(
        status or None,
        department or None,
        customer or None,
        *period,
        search,
        resolution or None,
        topic or None,
        tag or None,
        rating or None,
        needed_person or None,
        from_report.conditions,
    )
    return request.render(
        "threads.html",
        found=request.paginate(list_threads(services, wanted), page),
        count=count_threads(services, wanted),
        wanted=wanted,
        filtered=bool(wanted.since or wanted.until or not wanted.is_only_a_period),
        from_report=from_report.description,
        carried=[(name, value) for name, value in http_request.query_params.items() if name not in _FORM_FIELDS],
        resolutions=list(Resolution),
        topics=sorted(services.topics.get().in_use, key=str.casefold),
        hint=unknown_department_message(services, department),
    )


@router.get("/threads/{thread_id}")
def show_thread_page(inbox: CurrentInbox, thread_id: str, rerun: str = "", done: str = "") -> Response:
    """Shows a thread. If `rerun` is an email's id, the draft from that email's rerun is added to the reply box."""
    tried = reruns.find_rerun(inbox.request.services, rerun) if rerun else None
    draft = tried.new.draft if tried and tried.new and tried.thread_id == thread_id else None
    return render_thread(inbox, thread_id, typed={"added": draft or ""}, writing_note=done == "note")


@router.post("/threads/{thread_id}/reply")
def send_reply(
    inbox: CurrentInbox,
    thread_id: str,
    files: Uploads,
    text: FormField = "",
    cc: FormField = "",
    seen: Seen = None,
    version: Version = None,
    since: Since = None,
    keep_open: KeepOpen = False,
) -> Response:
    request, attached = inbox.request, uploaded_files(files)
    try:
        queued = replying.reply(
            request.services,
            thread_id,
            request.person,
            text,
            attached,
            split_addresses(cc),
            seen,
            adopt=True,
            keep_open=keep_open,
            version=version,
        )
    except UserError as error:
        return render_thread(inbox, thread_id, error, {"reply": text, "cc": cc}, had_files=bool(attached))
    return leave_after_sending(inbox, str(queued.thread_id), since, "reply", keep_open=keep_open)


def split_addresses(typed: str) -> list[str]:
    return typed.replace(",", " ").split()


def leave_after_sending(inbox: CurrentInbox, thread_id: str, since: Since, done: str, *, keep_open: bool) -> Response:
    """Opens the next thread, or this one afresh, and lets the browser forget the text that was sent."""
    saved = f"reply:{thread_id} cc:{thread_id} objection:{thread_id}"
    if keep_open:
        return inbox.go_to(f"/threads/{thread_id}", done=done, saved=saved)
    return inbox.go_to_next(thread_id, since, done=done, saved=saved)


@router.post("/threads/{thread_id}/note")
def add_note(inbox: CurrentInbox, thread_id: str, text: FormField = "") -> Response:
    try:
        noted = tickets.note(inbox.request.services, thread_id, inbox.request.person, text)
    except UserError as error:
        return render_thread(inbox, thread_id, error, {"note": text}, writing_note=True)
    return inbox.stay(noted.thread_id, done="note", saved=f"note:{noted.thread_id}")


@router.post("/threads/{thread_id}/assign")
def assign_thread(inbox: CurrentInbox, thread_id: str, to: FormField = "", since: Since = None) -> Response:
    """Whoever assigns a thread to themselves means to answer it, so that does not open the next."""
    request = inbox.request
    try:
        assigned = tickets.assign(request.services, thread_id, request.person, to)
    except UserError as error:
        return render_thread(inbox, thread_id, error)
    if assigned.assignee and same_person(assigned.assignee, request.person):
        return inbox.stay(assigned.thread_id, done="mine")
    return inbox.go_to_next(assigned.thread_id, since, done="assign" if assigned.assignee else "unassign")


@router.post("/threads/{thread_id}/close")
def close_thread(
    inbox: CurrentInbox, thread_id: str, seen: Seen = None, version: Version = None, since: Since = None
) -> Response:
    try:
        closed = tickets.close(inbox.request.services, thread_id, inbox.request.person, seen, version=version)
    except UserError as error:
        return render_thread(inbox, thread_id, error)
    return inbox.go_to_next(closed.thread_id, since, done="close")


@router.post("/threads/{thread_id}/snooze")
def snooze_thread(
    inbox: CurrentInbox,
    thread_id: str,
    until: FormField = "",
    seen: Seen = None,
    version: Version = None,
    since: Since = None,
) -> Response:
    services = inbox.request.services
    try:
        snoozed = tickets.snooze(
            services, thread_id, inbox.request.person, tickets.parse_snooze_time(until, services), seen, version=version
        )
    except UserError as error:
        return render_thread(inbox, thread_id, error)
    return inbox.go_to_next(snoozed.thread_id, since, done="snooze")


@router.post("/threads/{thread_id}/reopen")
def reopen_thread(inbox: CurrentInbox, thread_id: str) -> Response:
    return inbox.stay(tickets.reopen(inbox.request.services, thread_id, inbox.request.person).thread_id, done="reopen")


@router.post("/threads/{thread_id}/tags/add")
def add_tag(inbox: CurrentInbox, thread_id: str, tag: FormField = "") -> Response:
    return inbox.stay(tickets.tag(inbox.request.services, thread_id, inbox.request.person, add=[tag]).thread_id)


@router.post("/threads/{thread_id}/tags/remove")
def remove_tag(inbox: CurrentInbox, thread_id: str, tag: FormField = "") -> Response:
    return inbox.stay(tickets.tag(inbox.request.services, thread_id, inbox.request.person, remove=[tag]).thread_id)


@router.post("/threads/{thread_id}/here")
def update_presence(
    request: CurrentRequest, thread_id: str, state: Literal["reading", "typing", "gone"] = "reading"
) -> list[presence.Colleague]:
    """Records that the user is viewing, typing in or leaving a thread, and returns who else has it open."""
    thread_id = find_thread(request.services, thread_id).thread_id
    if state == "gone":
        presence.mark_absent(request.services, thread_id, request.person)
        return []
    return presence.mark_present(request.services, thread_id, request.person, typing=state == "typing")


@router.post("/threads/{thread_id}/{action}")
def change_owner(inbox: CurrentInbox, thread_id: str, action: ThreadAction) -> Response:
    return inbox.stay(act_on_thread(inbox.request, thread_id, action).thread_id, done=action)
