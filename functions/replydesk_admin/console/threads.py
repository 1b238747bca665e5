"""The list of threads, and the page on which staff read a thread, reply, add notes, assign it and close it.

If a reply or a note is refused, the page comes back with the text still in its box.
"""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, File, Form, Request, Response, UploadFile

from replydesk.domain.errors import UserError
from replydesk.domain.resolution import Resolution
from replydesk.domain.thread import ThreadStatus
from replydesk_admin.console.api import Page, Period, ThreadAction, act_on_thread
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, redirect, uploaded_files
from replydesk_admin.console.errors import http_status
from replydesk_admin.console.inbox import CurrentFilter
from replydesk_admin.console.report_filter import ReportFilter
from replydesk_admin.operate import access, presence, replying, reruns, tickets, views
from replydesk_admin.operate.thread_lists import (
    Filter,
    RatingFilter,
    ReasonFilter,
    count_threads,
    list_threads,
    other_threads,
)
from replydesk_admin.operate.threads import (
    find_thread,
    show_thread,
    undelivered,
    unknown_department_message,
)

router = APIRouter()

FormField = Annotated[str, Form()]
Seen = Annotated[int | None, Form()]
Uploads = Annotated[list[UploadFile | str], File(default_factory=list)]

_MAX_OTHER_THREADS = 5
_FORM_FIELDS = ("search", "status", "department", "resolution", "topic", "tag", "since", "until", "page")
"""The list's form sets these query parameters, and carries any other along unchanged."""


class TimelineMessage(NamedTuple):
    """One message in a thread's timeline. `turn` is None for an email outside the transcript, such as a thank-you."""

    turn: views.TranscriptEntry | None
    email: views.EmailDetail
    unsent: bool = False
    """True if the email has a draft that was never sent."""


@router.get("/threads")
def show_thread_list(
    request: CurrentRequest,
    url: Request,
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
        carried=[(name, value) for name, value in url.query_params.items() if name not in _FORM_FIELDS],
        resolutions=list(Resolution),
        topics=sorted(services.topics.get().in_use, key=str.casefold),
        hint=unknown_department_message(services, department),
    )


@router.get("/threads/{thread_id}")
def show_thread_page(request: CurrentRequest, thread_id: str, rerun: str = "") -> Response:
    """Shows a thread. If `rerun` is an email's id, the draft from that email's rerun is added to the reply box."""
    tried = reruns.find_rerun(request.services, rerun) if rerun else None
    draft = tried.new.draft if tried and tried.new and tried.thread_id == thread_id else None
    return _render_thread(request, thread_id, typed={"added": draft or ""})


@router.post("/threads/{thread_id}/reply")
def send_reply(
    request: CurrentRequest, thread_id: str, files: Uploads, text: FormField = "", cc: FormField = "", seen: Seen = None
) -> Response:
    attached = uploaded_files(files)
    try:
        copies = cc.replace(",", " ").split()
        queued = replying.reply(request.services, thread_id, request.person, text, attached, copies, seen, adopt=True)
    except UserError as error:
        return _render_thread(request, thread_id, error, {"reply": text, "cc": cc}, lost_files=bool(attached))
    return redirect(
        f"/threads/{queued.thread_id}", done="reply", saved=f"reply:{queued.thread_id} cc:{queued.thread_id}"
    )


@router.post("/threads/{thread_id}/note")
def add_note(request: CurrentRequest, thread_id: str, text: FormField = "") -> Response:
    try:
        noted = tickets.note(request.services, thread_id, request.person, text)
    except UserError as error:
        return _render_thread(request, thread_id, error, {"note": text})
    return redirect(f"/threads/{noted.thread_id}", done="note", saved=f"note:{noted.thread_id}")


@router.post("/threads/{thread_id}/assign")
def assign_thread(request: CurrentRequest, thread_id: str, to: FormField = "") -> Response:
    assigned = tickets.assign(request.services, thread_id, request.person, to)
    return redirect(f"/threads/{assigned.thread_id}", done="assign" if assigned.assignee else "unassign")


@router.post("/threads/{thread_id}/close")
def close_thread(request: CurrentRequest, view: CurrentFilter, thread_id: str, seen: Seen = None) -> Response:
    try:
        closed = tickets.close(request.services, thread_id, request.person, seen)
    except UserError as error:
        return _render_thread(request, thread_id, error)
    return view.redirect_to_inbox(done="close", about=f"threads/{closed.thread_id}")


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
def change_owner(request: CurrentRequest, thread_id: str, action: ThreadAction) -> Response:
    return redirect(f"/threads/{act_on_thread(request, thread_id, action).thread_id}", done=action)


def _render_thread(
    request: ConsoleRequest,
    thread_id: str,
    error: UserError | None = None,
    typed: dict[str, str] | None = None,
    *,
    lost_files: bool = False,
) -> Response:
    shown = show_thread(request.services, thread_id)
    return request.render(
        "thread.html",
        http_status(error) if error else 200,
        thread=shown,
        timeline=list(_with_activities(_timeline_messages(shown), shown)),
        others=other_threads(request.services, shown, _MAX_OTHER_THREADS),
        unreachable=replying.why_unreachable(shown.customer, request.services),
        undelivered=undelivered(shown),
        team=[user.name for user in access.list_users(request.services)],
        problem=error and f"{error}{' Choose your files again.' if lost_files else ''}",
        typed=typed or {},
    )


def _with_activities(
    timeline: Iterator[TimelineMessage], thread: views.ThreadDetail
) -> Iterator[TimelineMessage | views.ActivityEntry]:
    """Merges notes, assignments and other staff activity into the timeline, by time. Replies are there already."""
    activities = [activity for activity in thread.activity if activity.verb != "reply"]
    for entry in timeline:
        while activities and activities[0].at < (entry.turn.at if entry.turn else entry.email.received_at):
            yield activities.pop(0)
        yield entry
    yield from activities


def _timeline_messages(thread: views.ThreadDetail) -> Iterator[TimelineMessage]:
    """Yields the transcript in its own order, with the thread's other emails inserted by time of arrival."""
    turns, emails = thread.transcript, {email.email_id: email for email in thread.emails}
    in_transcript = {turn.email_id for turn in turns}
    answered = {turn.email_id for turn in turns if turn.is_reply}
    outside_transcript = [email for email in emails.values() if email.email_id not in in_transcript]
    for turn in turns:
        email = emails[turn.email_id]
        while outside_transcript and outside_transcript[0].received_at < email.received_at:
            yield TimelineMessage(None, outside_transcript.pop(0))
        yield TimelineMessage(turn, email, unsent=bool(email.draft) and email.email_id not in answered)
    yield from (TimelineMessage(None, email) for email in outside_transcript)
