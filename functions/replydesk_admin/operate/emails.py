"""Finds and describes single emails, and what happened to each."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import datetime

from replydesk.domain.context import EmailContext
from replydesk.domain.errors import NotFound
from replydesk.domain.run import Run, RunEntry, RunStatus
from replydesk.runtime.services import Services
from replydesk.threads.transcript import turn_of
from replydesk_admin.operate import views
from replydesk_admin.operate.actions import actions_of


def list_runs(
    services: Services,
    statuses: Iterable[RunStatus] = RunStatus,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[Run]:
    """Yield the runs that have any of these statuses, newest first. They are fetched as they are consumed."""
    lists = [services.runs.with_status(status, since, until, newest_first=True) for status in statuses]
    return heapq.merge(*lists, key=lambda run: run.event.received_at, reverse=True)


def email_summary(run: Run, services: Services, context: EmailContext | None = None) -> views.EmailSummary:
    email = (context or services.contexts.of(run)).email
    return views.EmailSummary(
        email_id=run.email_id,
        thread_id=run.thread_id,
        received_at=run.event.received_at,
        customer=email.customer or email.sender,
        subject=email.subject,
        department=run.department,
        outcome=run.outcome,
        reason=run.reason,
    )


def email_detail(run: Run, services: Services) -> views.EmailDetail:
    context = services.contexts.of(run)
    return views.EmailDetail(
        **dict(email_summary(run, services, context)),
        waits_at=run.event.step,
        language=context.triage.language,
        release=run.release,
        note=context.note or None,
        draft=context.reply_text,
        written_by=context.staff_reply.by if context.staff_reply else None,
        original_draft=context.draft.text if context.draft and context.staff_reply else None,
        rejected_by=run.rejected_by,
        rejected_why=context.rejected_why or None,
        passages=context.passages,
        citations=context.draft.citations if context.draft else (),
        steps=[_step_timing(entry, run) for entry in run.entries],
        concerns=list(
            filter(None, (context.triage.needs_person, context.email.why_unverified, context.email.unreadable))
        ),
        look_ups=context.look_ups,
        actions=actions_of(run, context, services),
    )


def question_in(run: Run, services: Services) -> str:
    """Return an email's question on one line, in triage's words, which omit the greeting and most personal details."""
    context = services.contexts.of(run)
    return " ".join(" ".join(context.triage.questions or [turn_of(run.event, context).text]).split())


def find_run(services: Services, email_id: str) -> Run:
    """Return the run for an email id that a user typed. Raises `NotFound` if there is none, or it was erased."""
    run = services.runs.get(email_id.strip().lower()[:64])
    if run is None or run.erased:
        raise NotFound(f"No email {email_id!r}.", hint="`replydesk emails list --all` shows the ids.")
    return run


def _step_timing(entry: RunEntry, run: Run) -> views.StepTiming:
    usage = [used for used in run.event.usage if used.step == entry.name]
    return views.StepTiming(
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
