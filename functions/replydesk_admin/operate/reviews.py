"""The review queue."""

from collections.abc import Iterator
from typing import Literal

from replydesk.conversation import review
from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.run import Run, Shelf
from replydesk.runtime.desk import Desk
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import email_summary, find_run

Action = Literal["approve", "edit", "reject"]


def list_reviews(desk: Desk) -> Iterator[views.Review]:
    """Oldest first."""
    return (review_of(run, desk) for run in desk.runs.on_shelf(Shelf.REVIEW))


def review_of(run: Run, desk: Desk) -> views.Review:
    dossier = desk.dossiers.of(run)
    thread = desk.threads.of(run)
    assert dossier.draft, "only a run with a draft is reviewed"
    return views.Review(
        **dict(email_summary(run, desk, dossier)),
        question="\n\n".join(turn.text for turn in dossier.unanswered),
        draft=dossier.draft.text,
        citations=dossier.draft.citations,
        overtaken=bool(thread and thread.is_overtaken(run.email_id)),
        changed_sources=review.changed_sources(run, dossier, desk),
    )


def decide(desk: Desk, email_id: str, decision: review.Decision) -> review.Result:
    run = find_run(desk, email_id)
    if decision.action == "edit" and not decision.text.strip():
        raise UserError("The text to send is empty. Give some, or reject the draft.")
    return review.decide(run, decision, desk)


def settle(desk: Desk, email_id: str, action: Action, person: str, text: str = "") -> None:
    """A decision as a person gives it. One that cannot count raises `Conflict`, which says why."""
    decision = review.Decision(action=action, by=person, text=text.encode(errors="replace").decode().strip())
    if (result := decide(desk, email_id, decision)) is not review.Result.ACCEPTED:
        raise Conflict(result.explanation)
