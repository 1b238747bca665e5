"""The JSON routes. They are public for ever, so they are few, and each is one call to `operate`."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from replydesk.domain.errors import UserError
from replydesk.domain.thread import Status
from replydesk_admin.console.site import Visiting, page_of
from replydesk_admin.operate import citations, emails, gaps, reviews, stats, threads, views
from replydesk_admin.operate.figures import moment

VERSION = "1"
DESCRIPTION = "Send the token that `replydesk serve` printed as `Authorization: Bearer TOKEN`."

Page = Annotated[int, Query(ge=1, le=1_000_000, description="Which page of `limit` rows.")]
Limit = Annotated[int, Query(ge=1, le=500, description="Rows on a page.")]
ThreadAction = Literal["take", "release", "cancel"]


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: reviews.Action
    text: str = Field("", description="For `edit` alone: what to send instead of the draft.")


class Problem(BaseModel):
    detail: str = Field(description="The cause and the remedy.")


def _period(
    since: Annotated[str | None, Query(description="From this UTC date or time.")] = None,
    until: Annotated[str | None, Query(description="Up to and including this UTC date or time.")] = None,
) -> tuple[datetime | None, datetime | None]:
    return moment(since) if since else None, moment(until, end=True) if until else None


Period = Annotated[tuple[datetime | None, datetime | None], Depends(_period)]

router = APIRouter(
    prefix="/api",
    # This only puts the scheme in the OpenAPI document. The guard checks the token.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={"default": {"model": Problem, "description": "A mistake or a refusal."}},
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/threads")
def list_threads(
    visit: Visiting,
    period: Period,
    status: Status | None = None,
    department: str | None = None,
    customer: str | None = None,
    search: Annotated[str, Query(description="Words in the address, the subject or the id.")] = "",
    limit: Limit = 50,
    page: Page = 1,
) -> list[views.Thread]:
    """Threads by their last email, newest first."""
    wanted = threads.Filter(status, department, customer, *period, search=search)
    return page_of(threads.list_threads(visit.desk, wanted), page, limit).rows


@router.get("/threads/{thread_id}")
def show_thread(visit: Visiting, thread_id: str) -> views.ThreadDetail:
    """A thread's transcript, and every step of each email."""
    return threads.show_thread(visit.desk, thread_id)


@router.post("/threads/{thread_id}/{action}")
def act_on_thread(visit: Visiting, thread_id: str, action: ThreadAction) -> views.Thread:
    """Take a thread from the agent, release it, or take it and withdraw its waiting drafts."""
    if action == "release":
        return threads.release(visit.desk, thread_id)
    return (threads.take if action == "take" else threads.cancel)(visit.desk, thread_id, visit.site.person)


@router.get("/reviews")
def list_reviews(visit: Visiting, limit: Limit = 50, page: Page = 1) -> list[views.Review]:
    """The drafts that wait for a person, oldest first."""
    return page_of(reviews.list_reviews(visit.desk), page, limit).rows


@router.post("/reviews/{email_id}", status_code=202)
def decide_review(visit: Visiting, email_id: str, decision: Decision) -> views.Email:
    """Approve, edit or reject a draft. A 409 says why nothing was sent, as when the draft is already settled."""
    if decision.text and decision.action != "edit":
        raise UserError(f"`{decision.action}` takes no text. To send yours, the action is `edit`.")
    reviews.settle(visit.desk, email_id, decision.action, visit.site.person, decision.text)
    return emails.email_summary(emails.find_run(visit.desk, email_id), visit.desk)


@router.get("/stats")
def show_stats(visit: Visiting, period: Period) -> views.Stats:
    """Volume, outcomes, reasons, time to reply, tokens and cost."""
    return stats.stats(visit.desk, *period)


@router.get("/gaps")
def list_gaps(visit: Visiting, period: Period) -> list[views.Gap]:
    """The questions that the documents did not answer, most frequent first."""
    return gaps.gaps(visit.desk, *period)


@router.get("/citations")
def list_citing_replies(
    visit: Visiting,
    period: Period,
    document: Annotated[str, Query(description="As in `billing/refunds.md`.")],
    limit: Limit = 50,
    page: Page = 1,
) -> list[views.Reply]:
    """The replies that cited a document, newest first."""
    return page_of(citations.replies_citing(visit.desk, document, *period), page, limit).rows
