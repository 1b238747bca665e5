"""Single emails, and what happened to each."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import datetime

from replydesk.conversation.transcript import turn_of
from replydesk.domain.dossier import Dossier
from replydesk.domain.errors import NotFound
from replydesk.domain.run import Entry, Run, Shelf
from replydesk.runtime.desk import Desk
from replydesk_admin.operate import views
from replydesk_admin.operate.actions import actions_of


def list_runs(
    desk: Desk, shelves: Iterable[Shelf] = Shelf, since: datetime | None = None, until: datetime | None = None
) -> Iterator[Run]:
    """Newest first, fetched as they are consumed."""
    lists = [desk.runs.on_shelf(shelf, since, until, newest_first=True) for shelf in shelves]
    return heapq.merge(*lists, key=lambda run: run.event.received_at, reverse=True)


def email_summary(run: Run, desk: Desk, dossier: Dossier | None = None) -> views.Email:
    email = (dossier or desk.dossiers.of(run)).email
    return views.Email(
        email_id=run.email_id,
        thread_id=run.thread_id,
        received_at=run.event.received_at,
        customer=email.customer or email.sender,
        subject=email.subject,
        department=run.department,
        outcome=run.outcome,
        reason=run.reason,
    )


def email_detail(run: Run, desk: Desk) -> views.EmailDetail:
    dossier = desk.dossiers.of(run)
    return views.EmailDetail(
        **dict(email_summary(run, desk, dossier)),
        waits_at=run.event.step,
        release=run.release,
        note=dossier.note or None,
        draft=dossier.reply_text,
        written_by=dossier.written.by if dossier.written else None,
        original_draft=dossier.draft.text if dossier.draft and dossier.written else None,
        passages=dossier.passages,
        citations=dossier.draft.citations if dossier.draft else (),
        steps=[_step(entry, run) for entry in run.entries],
        concerns=list(filter(None, (dossier.triage.needs_person, dossier.email.doubt, dossier.email.unreadable))),
        look_ups=dossier.look_ups,
        actions=actions_of(run, dossier, desk),
    )


def question_in(run: Run, desk: Desk) -> str:
    """As triage worded it, which leaves out the greeting and most of what is personal."""
    dossier = desk.dossiers.of(run)
    return " ".join(" ".join(dossier.triage.questions or [turn_of(run.event, dossier).text]).split())


def find_run(desk: Desk, email_id: str) -> Run:
    run = desk.runs.get(email_id.strip().lower()[:64])
    if run is None or run.erased:
        raise NotFound(f"No email {email_id!r}. `replydesk emails list --all` shows the ids.")
    return run


def _step(entry: Entry, run: Run) -> views.Step:
    usage = [used for used in run.event.usage if used.step == entry.name]
    return views.Step(
        step=entry.name,
        at=entry.at,
        ms=entry.ms,
        attempt=entry.attempt or 1,
        by=entry.by,
        model=", ".join(dict.fromkeys(used.model for used in usage)) or None,
        tokens_in=sum(used.tokens_in for used in usage),
        tokens_out=sum(used.tokens_out for used in usage),
        cache_read=sum(used.cache_read for used in usage),
        cache_write=sum(used.cache_write for used in usage),
    )
