"""The form with which staff approve, edit or reject the draft or the proposed action on a thread's page.

The text in the reply box is what gets sent. If a decision is refused, the page comes back with that text in it.
"""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from replydesk.domain.errors import UserError
from replydesk.domain.outcomes import Reason
from replydesk_admin.console.console_request import FormField, redirect, uploaded_files
from replydesk_admin.console.formatting import replace_unsafe_characters
from replydesk_admin.console.inbox_view import CurrentInbox
from replydesk_admin.console.thread_page import render_thread
from replydesk_admin.console.threads import KeepOpen, Since, Uploads, Version, leave_after_sending, split_addresses
from replydesk_admin.operate import tickets
from replydesk_admin.operate.emails import find_run
from replydesk_admin.operate.reviews import Action, result_may_need_review, submit_review
from replydesk_admin.operate.typed_text import normalize_text

router = APIRouter()


@router.get("/review")
def open_inbox() -> Response:
    return redirect("/")


@router.get("/review/{email_id}")
def open_thread_of_draft(inbox: CurrentInbox, email_id: str) -> Response:
    run = find_run(inbox.request.services, email_id)
    return inbox.stay(run.thread_id) if run.thread_id else redirect(f"/emails/{run.email_id}")


@router.post("/review/{email_id}")
def submit_decision(
    inbox: CurrentInbox,
    email_id: str,
    action: Annotated[Literal["approve", "reject"], Form()],
    files: Uploads,
    text: FormField = "",
    cc: FormField = "",
    why: FormField = "",
    related: FormField = "",
    version: Version = None,
    since: Since = None,
    keep_open: KeepOpen = False,
) -> Response:
    """Applies a decision. Approving with changed text, a file or a Cc counts as an edit.

    `related` holds the keys of the warnings that the page showed under "Before you approve".
    """
    request, services = inbox.request, inbox.request.services
    run = find_run(services, email_id)
    context, thread_id = services.contexts.of(run), str(run.thread_id)
    text, attached, copies = normalize_text(text), uploaded_files(files), split_addresses(cc)
    proposes = run.reason is Reason.ACTION_REVIEW or context.draft is None
    shown = context.draft.text if context.draft and not proposes else ""
    changed = text != normalize_text(replace_unsafe_characters(shown)) or bool(attached or copies)
    done: Action = "edit" if action == "approve" and changed else action
    request.add_to_audit(done)
    own = (text, attached, copies) if done == "edit" else ("", [], [])
    try:
        submit_review(
            services, run.email_id, done, request.person, *own, shown=related.split(), version=version, why=why
        )
    except UserError as error:
        return render_thread(inbox, thread_id, error, {"reply": own[0], "cc": cc}, had_files=bool(attached))
    if done == "reject":
        return inbox.stay(thread_id, done="reject")
    if proposes and done == "approve":
        # If the reply that tells the result may need approval too, stay for it.
        if result_may_need_review(run, context, services):
            return inbox.stay(thread_id, done="run")
        return inbox.go_to_next(thread_id, since, done="run")
    if keep_open:
        tickets.reopen(services, thread_id, request.person)
    return leave_after_sending(inbox, thread_id, since, done, keep_open=keep_open)
