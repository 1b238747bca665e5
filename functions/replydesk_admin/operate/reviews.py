"""The review queue."""

from collections.abc import Iterator
from typing import Any

from replydesk.conversation import review
from replydesk.domain.errors import UserError
from replydesk.domain.run import Run, Shelf
from replydesk.runtime.desk import Desk
from replydesk_admin.operate.emails import email_summary, find_run


def list_reviews(desk: Desk) -> Iterator[dict[str, Any]]:
    """Oldest first."""
    return (review_of(run, desk) for run in desk.runs.on_shelf(Shelf.REVIEW))


def review_of(run: Run, desk: Desk) -> dict[str, Any]:
    dossier = desk.dossiers.get(run.event)
    thread = desk.threads.get(run.event.thread_id)
    assert dossier.draft, "only a run with a draft is reviewed"
    return email_summary(run, dossier) | {
        "question": "\n\n".join(turn.text for turn in dossier.unanswered),
        "draft": dossier.draft.text,
        "citations": [passage.model_dump() for passage in dossier.draft.citations],
        "overtaken": bool(thread and thread.is_overtaken(run.email_id)),
        "changed_sources": review.changed_sources(run, dossier, desk),
    }


def decide(desk: Desk, email_id: str, decision: review.Decision) -> review.Result:
    if decision.action == "edit" and not decision.text.strip():
        raise UserError("The text to send is empty. Give some, or reject the draft.")
    return review.decide(find_run(desk, email_id), decision, desk)
