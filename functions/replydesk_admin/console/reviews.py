"""The review queue. What is in the box is what gets sent, and a refusal never costs a reviewer their text."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.run import Run, Shelf
from replydesk_admin.console.api import Page
from replydesk_admin.console.site import Visit, Visiting, page_of, see
from replydesk_admin.console.wording import inert
from replydesk_admin.operate.emails import email_summary, find_run
from replydesk_admin.operate.reviews import Action, review_of, settle

router = APIRouter()


@router.get("/review")
def queue(visit: Visiting, page: Page = 1) -> Response:
    return _page(visit, None, page)


@router.get("/review/{email_id}")
def draft(visit: Visiting, email_id: str, page: Page = 1) -> Response:
    return _page(visit, find_run(visit.desk, email_id), page)


@router.post("/review/{email_id}")
def decide(
    visit: Visiting,
    email_id: str,
    action: Annotated[Literal["approve", "reject"], Form()],
    text: Annotated[str, Form()] = "",
    page: Page = 1,
) -> Response:
    run = find_run(visit.desk, email_id)
    written, text = visit.desk.dossiers.of(run).draft, _as_typed(text)
    edited = action == "approve" and text != (written and _as_typed(inert(written.text)))
    done: Action = "edit" if edited else action
    typed = text if edited else ""
    try:
        settle(visit.desk, run.email_id, done, visit.site.person, typed)
    except Conflict as refusal:
        return _page(visit, find_run(visit.desk, email_id), page, 409, problem=str(refusal), typed=typed)
    except UserError as mistake:
        return _page(visit, run, page, 400, problem=str(mistake))
    # The next in the queue, so that a draft which was passed over does not come up again after each decision.
    later = visit.desk.runs.on_shelf(Shelf.REVIEW, since=run.event.received_at)
    following = next((f"/{each.email_id}" for each in later), "")
    place = f"&page={page}" if following and page > 1 else ""
    return see(f"/review{following}?done={done}&about={run.email_id}{place}")


def _page(
    visit: Visit, chosen: Run | None, page: int, status: int = 200, problem: str | None = None, typed: str = ""
) -> Response:
    desk = visit.desk
    found = page_of(desk.runs.on_shelf(Shelf.REVIEW), page)
    chosen = chosen or next(iter(found.rows), None)
    return visit.page(
        "review.html",
        status,
        found=found._replace(rows=[email_summary(run, desk) for run in found.rows]),
        chosen=chosen and chosen.email_id,
        review=review_of(chosen, desk) if chosen and chosen.shelf is Shelf.REVIEW else None,
        problem=problem,
        typed=typed,
    )


def _as_typed(text: str) -> str:
    """A browser sends every line break as CR LF."""
    return "\n".join(text.strip().splitlines())
