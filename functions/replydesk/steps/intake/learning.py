"""Suggests a saved answer when a person answers what the documents did not, or corrects a draft.

It is intake's chore because send and escalate may not call a model.
"""

from replydesk.domain.chores import LessonDue
from replydesk.domain.dossier import Dossier
from replydesk.domain.errors import Fault, PassingFault
from replydesk.domain.ledger import FINISHED, UNANSWERED
from replydesk.domain.outcomes import Outcome
from replydesk.domain.run import Run
from replydesk.domain.suggestions import Suggestion
from replydesk.mail.cards import mask_cards
from replydesk.runtime import telemetry
from replydesk.runtime.desk import Desk

_LATEST_EMAILS = 5


def learn(chore: LessonDue, desk: Desk) -> None:
    run = desk.runs.get(chore.email_id)
    if run is None or run.erased:
        return
    if run.shelf not in FINISHED:
        raise PassingFault("The reply that this would learn from is still on its way")
    own = desk.dossiers.of(run)
    asked = own if run.replied and own.draft else _last_unanswered(run, desk)
    if not (asked and run.thread_id):
        return
    reply = mask_cards(own.written.text if own.written else own.email.new_text)
    draft = own.draft.text if own.draft else None
    try:
        lesson = desk.models.lesson(asked, draft, reply, desk.live_settings())
    except Fault as fault:
        # Nobody waits for a suggestion, so it is not worth a dead letter and an alarm.
        telemetry.report(fault, correlation_id=run.email_id)
        return
    if lesson:
        by = own.written.by if own.written else str(own.email.sender)
        desk.suggestions.add(
            Suggestion(email_id=run.email_id, thread_id=run.thread_id, lesson=lesson, by=by, at=desk.now())
        )
        if (run := desk.runs.get(run.email_id)) is None or run.erased:
            desk.suggestions.delete(chore.email_id)


def _last_unanswered(answer: Run, desk: Desk) -> Dossier | None:
    """The latest email that the documents failed, if this is the first answer that staff have given it."""
    thread = desk.threads.get(answer.thread_id) if answer.thread_id and answer.outcome is Outcome.STAFF else None
    if thread is None:
        return None
    runs = desk.runs.get_many([*thread.emails[-_LATEST_EMAILS:], *thread.staff_emails])
    before = [run for run in runs if run.event.received_at < answer.event.received_at]
    for run in sorted(before, key=lambda run: run.event.received_at, reverse=True):
        if run.email_id in thread.staff_emails:
            break
        if run.reason in UNANSWERED:
            return desk.dossiers.of(run)
    return None
