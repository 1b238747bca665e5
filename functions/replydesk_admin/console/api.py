"""The JSON routes under `/api`. They are a public interface, so they are few, and each is a thin call to `operate`.

The docstrings of the routes are shown to users on the `/docs` page.
"""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from replydesk.domain.actions import CallStatus as ActionStatus
from replydesk.domain.errors import UserError
from replydesk.domain.resolution import Resolution
from replydesk.domain.thread import ThreadStatus
from replydesk.mail.composing import File
from replydesk_admin.console.console_request import CurrentRequest
from replydesk_admin.operate import (
    actions,
    bulk,
    citations,
    emails,
    gaps,
    inbox,
    replying,
    reruns,
    reviews,
    stats,
    thread_lists,
    threads,
    tickets,
    views,
)
from replydesk_admin.operate.filters import require_known_department, require_known_document, require_known_topic
from replydesk_admin.operate.formatting import parse_period
from replydesk_admin.operate.paging import page_of

VERSION = "1"
DESCRIPTION = "Send a token from `replydesk tokens add` or `replydesk serve` as `Authorization: Bearer TOKEN`."

Page = Annotated[int, Query(ge=1, le=1_000_000, description="Which page of `limit` rows.")]
Limit = Annotated[int, Query(ge=1, le=500, description="Rows on a page.")]
Days = Annotated[int, Query(ge=1, le=366)]
ThreadAction = Literal["take", "release", "cancel"]


Seen = Annotated[
    int | None, Field(description="The thread's `messages` as you read it. If anyone has written since, you get 409.")
]
Version = Annotated[
    str | None,
    Field(description="The `version` of the review that you read. If something else waits now, you get 409."),
]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class DecisionBody(RequestBody):
    action: reviews.Action = Field(examples=["approve"])
    text: str = Field("", description="For `edit` alone: what to send instead of the draft.")
    shown: list[str] = Field([], description="The `key` of each entry of the review's `related` that was read.")
    version: Version = None
    why: str = Field("", description="For `reject` alone: your reason, which only staff see.")


class Upload(RequestBody):
    name: str
    type: str = "application/octet-stream"
    content: Base64Bytes = Field(description="In base64.")


class OwnReply(RequestBody):
    text: str = Field(examples=["Your refund left today."])
    files: list[Upload] = []
    cc: list[str] = []
    seen: Seen = None
    version: Version = None
    keep_open: bool = Field(False, description="Leave the thread in the inbox.")


class Note(RequestBody):
    text: str = Field(examples=["Asked finance."])


class Assignment(RequestBody):
    to: str | None = Field(description="Null for nobody.", examples=["kim@acme.example"])


class TagChange(RequestBody):
    add: list[str] = Field([], examples=[["vip"]])
    remove: list[str] = []


class Closing(RequestBody):
    seen: Seen = None
    version: Version = None


class Snoozing(RequestBody):
    until: str = Field(
        description="A time or a day in the company's time zone, a span such as `4h`, or `reply` for no set time.",
        examples=["tomorrow"],
    )
    seen: Seen = None
    version: Version = None


class ChosenThreads(RequestBody):
    threads: dict[str, int | None] = Field(
        description=f"Up to {bulk.MAX_THREADS} thread ids, each with its `messages` as you read it, or null.",
        examples=[{"5f0c1d2e3a4b5c6d7e8f": 1}],
    )


class BulkAssignment(ChosenThreads, Assignment):
    pass


class BulkTagChange(ChosenThreads, TagChange):
    pass


class BulkReply(ChosenThreads):
    text: str = Field(examples=["Your refund left today."])
    keep_open: bool = Field(False, description="Leave the threads in the inbox.")


class ErrorBody(BaseModel):
    detail: str = Field(description="The cause and the remedy.")


def _period(
    since: Annotated[str | None, Query(description="From this UTC date or time.")] = None,
    until: Annotated[str | None, Query(description="Up to and including this UTC date or time.")] = None,
) -> tuple[datetime | None, datetime | None]:
    return parse_period(since, until)


Period = Annotated[tuple[datetime | None, datetime | None], Depends(_period)]


def _refuse_seen_in_query(request: Request) -> None:
    """FastAPI ignores unknown query parameters. Ignoring `seen` would answer or close a thread over unread mail."""
    if "seen" in request.query_params:
        raise UserError('Nothing was done. Send `seen` in the JSON body, as in {"seen": 3}, and not in the query.')


def json_router(prefix: str) -> APIRouter:
    """Returns a router whose OpenAPI description has the bearer token and our error body."""
    return APIRouter(
        prefix=prefix,
        # This dependency only adds the bearer scheme to the OpenAPI document. `Guard` checks the token.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"default": {"model": ErrorBody, "description": "A mistake or a refusal."}},
        generate_unique_id_function=lambda route: route.name,
    )


router = json_router("/api")


@router.get("/threads")
def list_threads(
    request: CurrentRequest,
    period: Period,
    status: ThreadStatus | None = None,
    department: str | None = None,
    customer: str | None = None,
    search: Annotated[str, Query(description="Words in the mail, notes, address, name, subject or id.")] = "",
    resolution: Resolution | None = None,
    topic: str | None = None,
    tag: str | None = None,
    rating: thread_lists.RatingFilter | None = None,
    needed_person: Annotated[thread_lists.ReasonFilter | None, Query(description="Why it first needed one.")] = None,
    limit: Limit = 50,
    page: Page = 1,
) -> list[views.ListedThread]:
    """Threads by their last email, newest first."""
    wanted = thread_lists.Filter(
        status, department, customer, *period, search, resolution, topic, tag, rating, needed_person
    )
    require_known_department(request.services, department)
    require_known_topic(request.services, topic)
    return page_of(thread_lists.list_threads(request.services, wanted), page, limit).rows


@router.get("/threads/{thread_id}")
def show_thread(request: CurrentRequest, thread_id: str) -> views.ThreadDetail:
    """A thread's transcript, and every step of each email."""
    return threads.show_thread(request.services, thread_id)


@router.post("/threads/{thread_id}/reply", status_code=202, dependencies=[Depends(_refuse_seen_in_query)])
def reply_in_thread(request: CurrentRequest, thread_id: str, reply: OwnReply) -> views.EmailSummary:
    """Mail the customer your own words, and take the thread. The same request again sends nothing more."""
    files = [File(each.name, each.type, each.content) for each in reply.files]
    return replying.reply(
        request.services,
        thread_id,
        request.person,
        reply.text,
        files,
        reply.cc,
        reply.seen,
        keep_open=reply.keep_open,
        version=reply.version,
    )


@router.post("/threads/{thread_id}/note")
def add_note(request: CurrentRequest, thread_id: str, note: Note) -> views.ThreadWithTicket:
    """Add a note that only staff see."""
    return tickets.note(request.services, thread_id, request.person, note.text)


@router.post("/threads/{thread_id}/tags")
def tag_thread(request: CurrentRequest, thread_id: str, change: TagChange) -> views.ThreadWithTicket:
    """Add tags to a thread, or take them off."""
    return tickets.tag(request.services, thread_id, request.person, change.add, change.remove)


@router.post("/threads/{thread_id}/assign")
def assign_thread(request: CurrentRequest, thread_id: str, assignment: Assignment) -> views.ThreadWithTicket:
    """Assign a thread to a staff member's inbox. The agent keeps answering until someone takes the thread."""
    return tickets.assign(request.services, thread_id, request.person, assignment.to)


@router.post("/threads/{thread_id}/close", dependencies=[Depends(_refuse_seen_in_query)])
def close_thread(
    request: CurrentRequest, thread_id: str, closing: Annotated[Closing, Body(default_factory=Closing)]
) -> views.ThreadWithTicket:
    """Take a thread out of the inbox, and withdraw its waiting drafts. The body may be left out."""
    return tickets.close(request.services, thread_id, request.person, closing.seen, version=closing.version)


@router.post("/threads/{thread_id}/snooze", dependencies=[Depends(_refuse_seen_in_query)])
def snooze_thread(request: CurrentRequest, thread_id: str, snoozing: Snoozing) -> views.ThreadWithTicket:
    """Keep a thread out of the inbox until a time. An email from the customer always brings it back."""
    until = tickets.parse_snooze_time(snoozing.until, request.services)
    return tickets.snooze(request.services, thread_id, request.person, until, snoozing.seen, version=snoozing.version)


@router.post("/threads/{thread_id}/reopen")
def reopen_thread(request: CurrentRequest, thread_id: str) -> views.ThreadWithTicket:
    """Put a thread in the inbox now, whether it was snoozed, closed or waiting for the customer."""
    return tickets.reopen(request.services, thread_id, request.person)


@router.post("/threads/{thread_id}/{action}")
def act_on_thread(request: CurrentRequest, thread_id: str, action: ThreadAction) -> views.ThreadSummary:
    """Take a thread from the agent, release it, or take it and withdraw its waiting drafts."""
    act = {"take": threads.take, "release": threads.release, "cancel": threads.cancel}[action]
    return act(request.services, thread_id, request.person)


@router.get("/reviews")
def list_reviews(request: CurrentRequest, limit: Limit = 50, page: Page = 1) -> list[views.PendingReview]:
    """The drafts that wait for a person, oldest first."""
    return page_of(reviews.list_reviews(request.services), page, limit).rows


@router.post("/reviews/{email_id}", status_code=202)
def decide_review(request: CurrentRequest, email_id: str, decision: DecisionBody) -> views.EmailSummary:
    """Approve, edit or reject a draft. A 409 says why nothing was sent, as when the draft is already settled."""
    if decision.text and decision.action != "edit":
        raise UserError(f"`{decision.action}` takes no text. To send yours, the action is `edit`.")
    reviews.submit_review(
        request.services,
        email_id,
        decision.action,
        request.person,
        decision.text,
        shown=decision.shown,
        version=decision.version,
        why=decision.why,
    )
    return emails.email_summary(emails.find_run(request.services, email_id), request.services)


@router.get("/stats")
def show_stats(request: CurrentRequest, period: Period) -> views.Stats:
    """Volume, outcomes, reasons, time to reply, tokens and cost."""
    return stats.stats(request.services, *period)


@router.get("/gaps")
def list_gaps(request: CurrentRequest, period: Period) -> list[views.Gap]:
    """The questions that the documents did not answer, most frequent first."""
    return gaps.gaps(request.services, *period)


@router.get("/citations")
def list_citing_replies(
    request: CurrentRequest,
    response: Response,
    period: Period,
    document: Annotated[str, Query(description="As in `billing/refunds.md`.")],
    limit: Limit = 50,
    page: Page = 1,
) -> list[views.Reply]:
    """The replies that cited a document, newest first."""
    found = citations.emails_citing(request.services, document, *period)
    if not found:
        require_known_document(request.services, document)
    response.headers["Replydesk-Total"] = str(len(found))
    return list(citations.list_replies(request.services, page_of(found, page, limit).rows, document))


@router.get("/inbox")
def list_inbox(
    request: CurrentRequest,
    assignee: Annotated[str | None, Query(description="Only this person's. Empty for what is nobody's.")] = None,
    department: str | None = None,
    tag: str | None = None,
    view: Annotated[inbox.ViewName, Query(description="`waiting` is for the customer.")] = "open",
    limit: Limit = 50,
    page: Page = 1,
) -> list[inbox.InboxRow]:
    """The threads that need a person, longest wait first, each with its draft or proposed action."""
    require_known_department(request.services, department)
    selection = inbox.InboxSelection(assignee, department, tag, view)
    return page_of(inbox.list_inbox(request.services, selection), page, limit).rows


@router.post("/bulk/close")
def close_many(request: CurrentRequest, chosen: ChosenThreads) -> list[bulk.BulkResult]:
    """Close several threads. The answer says what happened to each."""
    return _audited(request, bulk.close(request.services, chosen.threads, request.person))


@router.post("/bulk/assign")
def assign_many(request: CurrentRequest, chosen: BulkAssignment) -> list[bulk.BulkResult]:
    """Assign several threads. The answer says what happened to each."""
    return _audited(request, bulk.assign(request.services, chosen.threads, request.person, chosen.to))


@router.post("/bulk/tags")
def tag_many(request: CurrentRequest, chosen: BulkTagChange) -> list[bulk.BulkResult]:
    """Add tags to several threads, or take them off. The answer says what happened to each."""
    return _audited(request, bulk.tag(request.services, chosen.threads, request.person, chosen.add, chosen.remove))


@router.post("/bulk/reply")
def reply_to_many(request: CurrentRequest, chosen: BulkReply) -> list[bulk.BulkResult]:
    """Mail the same words in several threads. The same request again sends nothing more."""
    results = bulk.reply(request.services, chosen.threads, request.person, chosen.text, keep_open=chosen.keep_open)
    return _audited(request, results)


def _audited(request: CurrentRequest, results: list[bulk.BulkResult]) -> list[bulk.BulkResult]:
    for result in results:
        if result.done:
            request.add_to_audit(result.thread_id)
    if not any(result.done for result in results):
        request.audit_as_refused()
    return results


@router.post("/emails/{email_id}/rerun", status_code=202)
def rerun_email(request: CurrentRequest, email_id: str) -> reruns.Comparison:
    """Queue a fresh draft of a stored email. Nothing is sent, and no action runs."""
    return reruns.rerun(request.services, email_id, request.person)


@router.get("/emails/{email_id}/rerun")
def show_rerun(request: CurrentRequest, email_id: str) -> reruns.Comparison:
    """The last rerun, old beside new."""
    return reruns.find_rerun(request.services, email_id)


@router.get("/actions")
def list_actions(
    request: CurrentRequest, period: Period, status: ActionStatus | None = None, limit: Limit = 50, page: Page = 1
) -> list[views.ActionRecord]:
    """What was proposed, who approved it and how it ended. Unknown endings come first, and then the newest."""
    return page_of(actions.list_actions(request.services, status, *period), page, limit).rows
