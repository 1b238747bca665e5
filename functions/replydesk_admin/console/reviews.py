"""The review queue, where staff approve, edit or reject drafts and proposed actions.

The text in the reply box is what gets sent. If a decision is refused, the page comes back with that text in it.
"""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from replydesk.domain.errors import UserError
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, RunStatus
from replydesk_admin.console.api import Page
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, redirect, uploaded_files
from replydesk_admin.console.errors import http_status
from replydesk_admin.console.formatting import replace_unsafe_characters
from replydesk_admin.console.threads import Uploads
from replydesk_admin.operate.actions import actions_of
from replydesk_admin.operate.emails import find_run
from replydesk_admin.operate.reviews import (
    Action,
    result_may_need_review,
    result_not_told,
    review_of,
    submit_review,
    waiting_runs,
)

router = APIRouter()


@router.get("/review")
def show_queue(request: CurrentRequest, page: Page = 1) -> Response:
    return _render_review(request, None, page)


@router.get("/review/{email_id}")
def show_draft(request: CurrentRequest, email_id: str, page: Page = 1) -> Response:
    return _render_review(request, find_run(request.services, email_id), page)


@router.post("/review/{email_id}")
def submit_decision(
    request: CurrentRequest,
    email_id: str,
    action: Annotated[Literal["approve", "reject"], Form()],
    files: Uploads,
    text: Annotated[str, Form()] = "",
    related: Annotated[str, Form()] = "",
    page: Page = 1,
) -> Response:
    """Applies a decision. Approving with changed text or an attachment counts as an edit.

    `related` holds the keys of the warnings that the page showed under "Before you approve".
    """
    run = find_run(request.services, email_id)
    context, text, attached = request.services.contexts.of(run), _normalise_line_breaks(text), uploaded_files(files)
    proposes = run.reason is Reason.ACTION_REVIEW or context.draft is None
    shown = (
        _normalise_line_breaks(replace_unsafe_characters(context.draft.text)) if context.draft and not proposes else ""
    )
    edited = action == "approve" and (text != shown or bool(attached))
    done: Action = "edit" if edited else action
    request.add_to_audit(done)
    typed = text if edited else ""
    try:
        submit_review(
            request.services,
            run.email_id,
            done,
            request.person,
            typed,
            attached if edited else (),
            shown=related.split(),
        )
    except UserError as error:
        problem = f"{error}{' Choose your files again.' if attached else ''}"
        return _render_review(request, find_run(request.services, email_id), page, http_status(error), problem, typed)
    if proposes and done == "approve" and result_may_need_review(run, context, request.services):
        return redirect(f"/review/{run.email_id}")
    # Open the next draft and not the oldest, so that one that the reviewer skipped does not return after each decision.
    later = request.services.runs.with_status(RunStatus.REVIEW, since=run.event.received_at)
    following = next((f"/{each.email_id}" for each in later), "")
    return redirect(
        f"/review{following}",
        done="run" if proposes and done == "approve" else done,
        about=f"emails/{run.email_id}",
        saved=action == "approve" and f"reply:{run.email_id}",
        page=following and page > 1 and page,
    )


def _render_review(
    request: ConsoleRequest,
    chosen: Run | None,
    page: int,
    status: int = 200,
    problem: str | None = None,
    typed: str = "",
) -> Response:
    """Renders the queue with one draft open: `chosen`, or else the first on the page."""
    services = request.services
    found = request.paginate(waiting_runs(services), page)
    chosen = chosen or next(iter(found.rows), None)
    waiting = chosen if chosen and chosen.status is RunStatus.REVIEW else None
    # The threads have everything that the list shows, which saves reading each email's context from S3.
    threads = {each.thread_id: each for each in services.threads.get_many(str(run.thread_id) for run in found.rows)}
    context = services.contexts.of(chosen) if chosen and (waiting or chosen.actions) else None
    actions = actions_of(chosen, context, services) if chosen and context and not waiting else []
    # Calls that the customer was asked to confirm run with their next email, so this one says nothing of how they went.
    is_asking = chosen and chosen.reason is Reason.CONFIRMING
    approved = [action for action in actions if action.approved_by and not is_asking]
    return request.render(
        "review.html",
        status,
        found=found._replace(rows=[(run, threads[run.thread_id]) for run in found.rows if run.thread_id in threads]),
        chosen=chosen and chosen.email_id,
        review=waiting and review_of(waiting, services),
        context=context,
        result_not_told=waiting and result_not_told(waiting, services),
        approved=approved,
        running=bool(approved and chosen and chosen.status is RunStatus.OPEN),
        told=bool(chosen and chosen.replied),
        ticket=waiting and services.tickets.get(str(waiting.thread_id)),
        problem=problem,
        typed=typed,
    )


def _normalise_line_breaks(text: str) -> str:
    """Normalises line breaks, which a browser submits as CR LF, so that unchanged text equals the draft."""
    return "\n".join(text.strip().splitlines())
