"""Single emails: what happened to one, which were set aside, and sending one of those through after all."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import datetime

from replydesk.conversation.transcript import turn_of
from replydesk.domain.dossier import Dossier
from replydesk.domain.errors import NotFound, UserError
from replydesk.domain.events import EmailRead
from replydesk.domain.message import Automated, Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Entry, Run, Shelf
from replydesk.mail.reading import read_email
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import advance
from replydesk_admin.operate import views
from replydesk_admin.operate.actions import actions_of

_CAUTIONS: dict[Automated | None, str] = {
    "bounce": "This is a delivery report. A reply would go to a mail server, and not to the customer that it names.",
    "feedback": "This is an abuse report. A reply would go to a mail provider, and not to a customer.",
    "no-reply": "This sender takes no replies, so one would bounce or go unread. Bounces count against your account.",
    "auto-reply": "A program wrote this, and may answer a reply with another.",
    "list": "This came from a list or a bulk sender, so a reply may reach many people, or nobody.",
}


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


def read_aside(run: Run, desk: Desk) -> Dossier:
    """Intake reads only the headers of spam. A person must see its words to judge it, so they are read now."""
    dossier = desk.dossiers.of(run)
    if run.reason is not Reason.SPAM:
        return dossier
    with desk.bucket.open(run.envelope.key) as raw:
        return Dossier(email=read_email(raw, desk.settings(run.release)))


def caution(email: Email) -> str | None:
    """Why a reply to this mail would reach nobody, or start a loop."""
    return (
        "This is our own mail, so a reply would come straight back." if email.ours else _CAUTIONS.get(email.automated)
    )


def retry(desk: Desk, email_id: str, person: str) -> None:
    """Run a mail that was set aside as if a person had written it. Every other check still applies."""
    run = find_run(desk, email_id)
    if run.shelf is not Shelf.ASIDE:
        raise UserError(f"Email {email_id} was not set aside. `replydesk emails list` shows those that were.")
    if run.reason is Reason.VIRUS:
        where = desk.bucket.url(run.envelope.key)
        raise UserError(f"SES found a virus in email {email_id}, so it stays in quarantine. The original is {where}.")
    again = run.event.then(EmailRead, envelope=run.envelope, forced=True)
    advance(run, again, Entry(name="retry", at=desk.now(), by=person), desk)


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
