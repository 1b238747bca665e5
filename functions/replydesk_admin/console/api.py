"""The JSON routes. They are public for ever, so they are few, and each is one call to `operate`."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.security import HTTPBearer

from replydesk.conversation.review import Decision, Result
from replydesk.domain.errors import UserError
from replydesk.domain.thread import Status
from replydesk_admin.console import shapes
from replydesk_admin.console.failures import or_not_found
from replydesk_admin.console.site import Visiting, page_of
from replydesk_admin.operate import citations, emails, gaps, reviews, stats, threads
from replydesk_ops.cli.options import moment

VERSION = "1"
DESCRIPTION = "Send the token that `replydesk serve` printed as `Authorization: Bearer TOKEN`."

Page = Annotated[int, Query(ge=1, le=1_000_000, description="Which page of `limit` rows.")]
Limit = Annotated[int, Query(ge=1, le=500, description="Rows on a page.")]
ThreadAction = Literal["take", "release", "cancel"]


def _period(
    since: Annotated[str | None, Query(description="From this UTC date or time.")] = None,
    until: Annotated[str | None, Query(description="Up to and including this UTC date or time.")] = None,
) -> tuple[datetime | None, datetime | None]:
    return moment(since or None), moment(until or None, end=True)


Period = Annotated[tuple[datetime | None, datetime | None], Depends(_period)]

router = APIRouter(
    prefix="/api",
    # This only puts the scheme in the OpenAPI document. The guard checks the token.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={"default": {"model": shapes.Problem, "description": "A mistake or a refusal."}},
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/threads", response_model=list[shapes.Thread])
def list_threads(
    visit: Visiting,
    period: Period,
    status: Status | None = None,
    department: str | None = None,
    customer: str | None = None,
    search: Annotated[str, Query(description="Words in the address, the subject or the id.")] = "",
    limit: Limit = 50,
    page: Page = 1,
) -> Any:
    """Threads by their last email, newest first."""
    wanted = threads.Filter(status, department, customer, *period, search=search)
    return page_of(threads.list_threads(visit.desk, wanted), page, limit).rows


@router.get("/threads/{thread_id}", response_model=shapes.ThreadDetail)
def show_thread(visit: Visiting, thread_id: str) -> Any:
    """A thread's transcript, and every step of each email."""
    with or_not_found():
        return threads.show_thread(visit.desk, thread_id)


@router.post("/threads/{thread_id}/{action}", response_model=shapes.Thread)
def act_on_thread(visit: Visiting, thread_id: str, action: ThreadAction) -> Any:
    """Take a thread from the agent, release it, or take it and withdraw its waiting drafts."""
    with or_not_found():
        if action == "release":
            return threads.release(visit.desk, thread_id)
        return (threads.take if action == "take" else threads.cancel)(visit.desk, thread_id, visit.site.person)


@router.get("/reviews", response_model=list[shapes.Review])
def list_reviews(visit: Visiting, limit: Limit = 50, page: Page = 1) -> Any:
    """The drafts that wait for a person, oldest first."""
    return page_of(reviews.list_reviews(visit.desk), page, limit).rows


@router.post("/reviews/{email_id}", response_model=shapes.Email, status_code=202)
def decide_review(visit: Visiting, email_id: str, decision: shapes.Decision) -> Any:
    """Approve, edit or reject a draft. A 409 says why nothing was sent, as when the draft is already settled."""
    if decision.text and decision.action != "edit":
        raise UserError(f"`{decision.action}` takes no text. To send yours, the action is `edit`.")
    with or_not_found():
        emails.find_run(visit.desk, email_id)
    text = decision.text.encode(errors="replace").decode().strip()
    result = reviews.decide(visit.desk, email_id, Decision(action=decision.action, text=text, by=visit.site.person))
    if result is not Result.ACCEPTED:
        raise HTTPException(409, result.explanation)
    run = emails.find_run(visit.desk, email_id)
    return emails.email_summary(run, emails.dossier_of(run, visit.desk))


@router.get("/stats", response_model=shapes.Stats)
def show_stats(visit: Visiting, period: Period) -> Any:
    """Volume, outcomes, reasons, time to reply, tokens and cost."""
    return stats.stats(visit.desk, *period)


@router.get("/gaps", response_model=list[shapes.Gap])
def list_gaps(visit: Visiting, period: Period) -> Any:
    """The questions that the documents did not answer, most frequent first."""
    return gaps.gaps(visit.desk, *period)


@router.get("/citations", response_model=list[shapes.Reply])
def list_citing_replies(
    visit: Visiting,
    period: Period,
    document: Annotated[str, Query(description="As in `billing/refunds.md`.")],
    limit: Limit = 50,
    page: Page = 1,
) -> Any:
    """The replies that cited a document, newest first."""
    return page_of(citations.replies_citing(visit.desk, document, *period), page, limit).rows
