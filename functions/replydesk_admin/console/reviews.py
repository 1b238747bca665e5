"""The review queue. What is in the box is what gets sent, and a refusal never costs a reviewer their text."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from replydesk.conversation.review import Decision, Result
from replydesk.domain.errors import UserError
from replydesk.domain.run import Run, Shelf
from replydesk_admin.console.api import Page
from replydesk_admin.console.failures import or_not_found
from replydesk_admin.console.site import Visit, Visiting, page_of, see
from replydesk_admin.console.wording import inert
from replydesk_admin.operate.emails import dossier_of, email_summary, find_run
from replydesk_admin.operate.reviews import decide, review_of

router = APIRouter()


@router.get("/review")
def queue(visit: Visiting, page: Page = 1) -> Response:
    return _page(visit, None, page)


@router.get("/review/{email_id}")
def draft(visit: Visiting, email_id: str, page: Page = 1) -> Response:
    with or_not_found():
        run = find_run(visit.desk, email_id)
    return _page(visit, run, page)


@router.post("/review/{email_id}")
def settle(
    visit: Visiting,
    email_id: str,
    action: Annotated[Literal["approve", "reject"], Form()],
    text: Annotated[str, Form()] = "",
    page: Page = 1,
) -> Response:
    with or_not_found():
        run = find_run(visit.desk, email_id)
    written, text = dossier_of(run, visit.desk).draft, _as_typed(text)
    edited = action == "approve" and text != (written and _as_typed(inert(written.text)))
    decision = Decision(action="edit" if edited else action, text=text if edited else "", by=visit.site.person)
    try:
        result = decide(visit.desk, run.email_id, decision)
    except UserError as mistake:
        return _page(visit, run, page, 400, problem=str(mistake))
    if result is not Result.ACCEPTED:
        run = find_run(visit.desk, email_id)
        return _page(visit, run, page, 409, problem=result.explanation, typed=decision.text)
    # The next in the queue, so that a draft which was passed over does not come up again after each decision.
    later = visit.desk.runs.on_shelf(Shelf.REVIEW, since=run.event.received_at)
    following = next((f"/{each.email_id}" for each in later), "")
    place = f"&page={page}" if following and page > 1 else ""
    return see(f"/review{following}?done={decision.action}&about={run.email_id}{place}")


def _page(
    visit: Visit, chosen: Run | None, page: int, status: int = 200, problem: str | None = None, typed: str = ""
) -> Response:
    desk = visit.desk
    found = page_of(desk.runs.on_shelf(Shelf.REVIEW), page)
    chosen = chosen or next(iter(found.rows), None)
    return visit.page(
        "review.html",
        status,
        found=found._replace(rows=[email_summary(run, dossier_of(run, desk)) for run in found.rows]),
        chosen=chosen and chosen.email_id,
        review=review_of(chosen, desk) if chosen and chosen.shelf is Shelf.REVIEW else None,
        problem=problem,
        typed=typed,
    )


def _as_typed(text: str) -> str:
    """A browser sends every line break as CR LF."""
    return "\n".join(text.strip().splitlines())
