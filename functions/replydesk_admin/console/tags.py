"""The forms on a thread's page that add and remove a tag."""

from fastapi import APIRouter, Response

from replydesk_admin.console.inbox import FormField
from replydesk_admin.console.inbox_view import CurrentInbox
from replydesk_admin.operate import tickets

router = APIRouter()


@router.post("/threads/{thread_id}/tags/add")
def add_tag(inbox: CurrentInbox, thread_id: str, tag: FormField = "") -> Response:
    return inbox.stay(tickets.tag(inbox.request.services, thread_id, inbox.request.person, add=[tag]).thread_id)


@router.post("/threads/{thread_id}/tags/remove")
def remove_tag(inbox: CurrentInbox, thread_id: str, tag: FormField = "") -> Response:
    return inbox.stay(tickets.tag(inbox.request.services, thread_id, inbox.request.person, remove=[tag]).thread_id)
