"""The page that tells any member of staff who they are signed in as, and whom to ask for what they may not do."""

from fastapi import APIRouter, Response

from replydesk_admin.console.console_request import CurrentRequest
from replydesk_admin.operate import access

router = APIRouter()


@router.get("/account")
def show_account(request: CurrentRequest) -> Response:
    admins = [user.name for user in access.list_users(request.services) if user.role == "admin"]
    return request.render("account.html", admins=admins)
