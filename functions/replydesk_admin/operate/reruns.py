"""Drafts a stored email again with the live release, to compare the result with the original draft.

A rerun sends nothing, runs no action and does not change the thread.
"""

from collections.abc import Sequence

from pydantic import Field

from replydesk.actions.wording import on_one_line, summary_of
from replydesk.domain.context import DraftResult, EmailContext, Passage
from replydesk.domain.errors import NotFound, UserError
from replydesk.domain.events import ParsedEvent
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.rerun import RERUN, Rerun
from replydesk.domain.run import Run
from replydesk.domain.tasks import RerunAsked
from replydesk.runtime.services import Services
from replydesk.tasks.awaited_work import store_work
from replydesk.threads.transcript import read_transcript, turn_of
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import find_run


class DraftVersion(views.View):
    release: str | None
    draft: str | None
    citations: Sequence[Passage]
    calls: list[str] = Field(description="The actions that it proposes.")
    summaries: list[str] = Field(description="Each of those calls in plain words.")
    reason: str | None = Field(description="For `new`: why a person would get the email, or null if none would.")
    note: str | None


class Comparison(views.View):
    email_id: str
    thread_id: str | None
    subject: views.Subject
    question: str
    by: str
    asked_at: views.Time
    old: DraftVersion
    new: DraftVersion | None = Field(description="Null while it is being drafted.")
    tokens_in: int
    tokens_out: int


def rerun(services: Services, email_id: str, person: str) -> Comparison:
    """Queue a rerun, which replaces any earlier one of this email. `find_rerun` returns the result once it is ready."""
    run, live = find_run(services, email_id), services.releases.live()
    if live is None:
        raise UserError(
            "No knowledge is published, so there is nothing to draft from.", hint="Run `replydesk kb publish`."
        )
    if not isinstance(run.event, ParsedEvent):
        raise UserError(f"Email {run.email_id} has not been read yet. Try again in a moment.")
    if run.outcome in (Outcome.QUARANTINED, Outcome.STAFF) or not run.event.customer_key:
        raise UserError(f"Email {run.email_id} is not a customer's question, so there is nothing to draft.")
    department = live.settings.known_department(run.department)
    asked = Rerun(
        by=person,
        asked_at=services.now(),
        department=department,
        release=live.name,
        context=_context_for_rerun(run, services),
    )
    store_work(run.email_id, RERUN, asked, services)
    services.queues.send(RerunAsked(email_id=run.email_id, asked_at=asked.asked_at))
    return _comparison(run, asked, services)


def find_rerun(services: Services, email_id: str) -> Comparison:
    run = find_run(services, email_id)
    if (found := last_rerun(run, services)) is None:
        raise NotFound(f"Email {run.email_id} has not been tried again.", hint="`replydesk emails rerun` does that.")
    return found


def last_rerun(run: Run, services: Services) -> Comparison | None:
    stored = services.contexts.rerun(run.email_id)
    return _comparison(run, stored, services) if stored else None


def _context_for_rerun(run: Run, services: Services) -> EmailContext:
    """Rebuild an email's context as it was when the email arrived, without the passages or the draft made for it."""
    old, thread = services.contexts.of(run), services.threads.of(run)
    settings = services.live_settings()
    before = (
        read_transcript(thread, services, before=run.email_id) if thread and run.email_id in thread.emails else None
    )
    history = before.turns if before and not old.unanswered else old.history
    return EmailContext(
        email=old.email,
        triage=old.triage,
        history=tuple(turn for turn in history if turn.author != "staff" or turn.at <= run.event.received_at),
        unanswered=old.unanswered or (turn_of(run.event, old).model_copy(update={"proposal": None}),),
        earlier_threads=old.earlier_threads,
        look_ups=before.look_ups if before else (),
        replies_left=old.replies_left if old.unanswered else settings.max_replies,
        today=settings.today(services.now()),
    )


def _comparison(run: Run, stored: Rerun, services: Services) -> Comparison:
    old = services.contexts.of(run)
    then = DraftResult(
        draft=old.draft, reason=run.reason, note=old.note, calls=old.proposal.calls if old.proposal else ()
    )
    now = stored.drafted
    if now and stored.context.for_staff and not now.calls:
        now = now.model_copy(update={"reason": Reason.NEEDS_PERSON, "note": now.note or stored.context.for_staff})
    return Comparison(
        email_id=run.email_id,
        thread_id=run.thread_id,
        subject=old.email.subject,
        question="\n\n".join(turn.text for turn in stored.context.unanswered),
        by=stored.by,
        asked_at=stored.asked_at,
        old=_draft_version(then, run.release),
        new=_draft_version(now, stored.release) if now else None,
        tokens_in=sum(used.tokens_in for used in stored.usage),
        tokens_out=sum(used.tokens_out for used in stored.usage),
    )


def _draft_version(drafted: DraftResult, release: str | None) -> DraftVersion:
    return DraftVersion(
        release=release,
        draft=drafted.draft.text if drafted.draft else None,
        citations=drafted.draft.citations if drafted.draft else (),
        calls=[str(call) for call in drafted.calls],
        summaries=[on_one_line(summary_of(call, drafted.look_ups)) for call in drafted.calls],
        reason=drafted.reason,
        note=drafted.note or None,
    )
