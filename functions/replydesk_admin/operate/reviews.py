"""The review queue."""

from collections.abc import Sequence
from typing import Literal

from replydesk.conversation import proposals, review
from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.events import AwaitingReview
from replydesk.domain.run import Run, Shelf
from replydesk.mail.composing import File
from replydesk.runtime.desk import Desk
from replydesk_admin.operate import views
from replydesk_admin.operate.actions import actions_of
from replydesk_admin.operate.emails import email_summary, find_run
from replydesk_admin.operate.paging import Found

Action = Literal["approve", "edit", "reject"]


def list_reviews(desk: Desk) -> Found[views.Review]:
    """Oldest first."""
    return Found(desk.runs.on_shelf(Shelf.REVIEW), lambda runs: (review_of(run, desk) for run in runs))


def review_of(run: Run, desk: Desk) -> views.Review:
    dossier = desk.dossiers.of(run)
    blocked = review.obstacle(run.event, desk) if isinstance(run.event, AwaitingReview) else None
    return views.Review(
        **dict(email_summary(run, desk, dossier)),
        question="\n\n".join(turn.text for turn in dossier.unanswered),
        actions=actions_of(run, dossier, desk),
        draft=dossier.draft.text if dossier.draft else "",
        citations=proposals.grounds(dossier),
        overtaken=blocked is review.Result.OVERTAKEN,
        blocked=blocked,
        warning=blocked.warning if blocked else None,
        changed_sources=review.changed_sources(run, dossier, desk),
    )


def decide(desk: Desk, email_id: str, decision: review.Decision) -> review.Result:
    run = find_run(desk, email_id)
    if decision.action == "edit" and not decision.text.strip():
        raise UserError("The text to send is empty. Give some, or reject the draft.")
    return review.decide(run, decision, desk)


def settle(
    desk: Desk,
    email_id: str,
    action: Action,
    person: str,
    text: str = "",
    files: Sequence[File] = (),
    cc: Sequence[str] = (),
) -> None:
    """A decision as a person gives it. One that cannot count raises `Conflict`, which says why."""
    if (files or cc) and action == "approve":
        raise UserError("Files and copies go only with your own text, so nothing was sent. Use `edit`.")
    text = text.encode(errors="replace").decode().strip()
    decision = review.Decision(action=action, by=person, text=text, files=tuple(files), cc=tuple(cc))
    if (result := decide(desk, email_id, decision)) is not review.Result.ACCEPTED:
        raise Conflict(result.explanation)
