"""The forms on a thread's page that add and remove a tag."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from replydesk_admin.console.console_request import CurrentRequest, redirect
from replydesk_admin.operate import tickets

router = APIRouter()

Tag = Annotated[str, Form()]


@router.post("/threads/{thread_id}/tags/add")
def add_tag(request: CurrentRequest, thread_id: str, tag: Tag = "") -> Response:
    return redirect(f"/threads/{tickets.tag(request.services, thread_id, request.person, add=[tag]).thread_id}")


@router.post("/threads/{thread_id}/tags/remove")
def remove_tag(request: CurrentRequest, thread_id: str, tag: Tag = "") -> Response:
    return redirect(f"/threads/{tickets.tag(request.services, thread_id, request.person, remove=[tag]).thread_id}")
