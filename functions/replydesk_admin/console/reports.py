"""The pages of the questions that the documents did not answer, and of the log of actions."""

from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from replydesk.domain.actions import CallStatus
from replydesk_admin.console.api import Page
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest
from replydesk_admin.operate.actions import list_actions
from replydesk_admin.operate.gaps import gaps

router = APIRouter()

Days = Annotated[int, Query(ge=1, le=366)]


@router.get("/gaps")
def show_gaps(request: CurrentRequest, days: Days = 30, page: Page = 1) -> Response:
    return request.render(
        "gaps.html", days=days, found=request.paginate(gaps(request.services, _since(request, days), None), page)
    )


@router.get("/actions")
def show_actions(
    request: CurrentRequest, status: CallStatus | Literal[""] = "", days: Days = 30, page: Page = 1
) -> Response:
    found = request.paginate(list_actions(request.services, status or None, _since(request, days)), page)
    return request.render("actions.html", found=found, status=status, days=days)


def _since(request: ConsoleRequest, days: int) -> datetime:
    """Returns the start of a period of this many whole UTC days, of which today is the last."""
    return datetime.combine(request.services.now().astimezone(UTC).date() - timedelta(days=days - 1), time.min, UTC)
