"""The Gaps page, which lists the questions that the documents did not answer, and tries their emails again."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from replydesk_admin.console.api import Days, Page
from replydesk_admin.console.console_request import CurrentRequest, redirect
from replydesk_admin.operate import gaps, reruns
from replydesk_admin.operate.formatting import start_of_last_days

router = APIRouter()


@router.get("/gaps")
def show_gaps(request: CurrentRequest, days: Days = 30, page: Page = 1) -> Response:
    found = gaps.gaps(request.services, start_of_last_days(days, request.services.now()))
    return request.render("gaps.html", days=days, found=request.paginate(found, page))


@router.post("/gaps/try")
def try_gap_again(
    request: CurrentRequest, email_id: Annotated[list[str], Form(max_length=gaps.MAX_TRIED_AT_ONCE)], days: Days = 30
) -> Response:
    for each in email_id:
        request.add_to_audit(reruns.rerun(request.services, each, request.person).email_id)
    return redirect("/gaps", days=days, done="gap_tried")
