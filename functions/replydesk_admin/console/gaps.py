"""The button on the Gaps page that tries a gap's emails again."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from replydesk_admin.console.console_request import CurrentRequest, redirect
from replydesk_admin.console.reports import Days
from replydesk_admin.operate import gaps, reruns

router = APIRouter()


@router.post("/gaps/try")
def try_gap_again(
    request: CurrentRequest, email_id: Annotated[list[str], Form(max_length=gaps.MAX_TRIED_AT_ONCE)], days: Days = 30
) -> Response:
    for each in email_id:
        request.add_to_audit(reruns.rerun(request.services, each, request.person).email_id)
    return redirect("/gaps", days=days, done="gap_tried")
