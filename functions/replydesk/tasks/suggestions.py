"""Suggests a saved answer when staff answer what the documents did not, or correct a draft.

This task runs in the intake function, because send and escalate may not call a model.
"""

from replydesk.domain.context import EmailContext
from replydesk.domain.errors import StepError, TransientError
from replydesk.domain.outcomes import Outcome
from replydesk.domain.run import FINISHED, Run
from replydesk.domain.saved_answers import Suggestion
from replydesk.domain.tasks import SuggestionDue
from replydesk.domain.unanswered import UNANSWERED
from replydesk.mail.cards import mask_cards
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services

_LATEST_EMAILS = 5


def suggest_answer(task: SuggestionDue, services: Services) -> None:
    run = services.runs.get(task.email_id)
    if run is None or run.erased:
        return
    if run.status not in FINISHED:
        raise TransientError("The reply that this would learn from is still on its way")
    own = services.contexts.of(run)
    asked = own if run.replied and own.draft else _last_unanswered(run, services)
    if not (asked and run.thread_id):
        return
    reply = mask_cards(own.staff_reply.text if own.staff_reply else own.email.new_text)
    draft = own.draft.text if own.draft else None
    try:
        suggested_answer = services.models.suggested_answer(asked, draft, reply, services.live_settings())
    except StepError as error:
        # Nobody waits for a suggestion, so it is not worth a dead letter and an alarm.
        telemetry.report(error, correlation_id=run.email_id)
        return
    if suggested_answer:
        by = own.staff_reply.by if own.staff_reply else str(own.email.sender)
        services.suggestions.add(
            Suggestion(
                email_id=run.email_id,
                thread_id=run.thread_id,
                suggested_answer=suggested_answer,
                by=by,
                at=services.now(),
            )
        )
        if (run := services.runs.get(run.email_id)) is None or run.erased:
            services.suggestions.delete(task.email_id)


def _last_unanswered(answer: Run, services: Services) -> EmailContext | None:
    """The latest email in the thread that the documents could not answer, unless staff had already answered it."""
    thread = services.threads.get(answer.thread_id) if answer.thread_id and answer.outcome is Outcome.STAFF else None
    if thread is None:
        return None
    runs = services.runs.get_many([*thread.emails[-_LATEST_EMAILS:], *thread.staff_emails])
    before = [run for run in runs if run.event.received_at < answer.event.received_at and not run.is_all_clear]
    for run in sorted(before, key=lambda run: run.event.received_at, reverse=True):
        if run.email_id in thread.staff_emails:
            break
        if run.reason in UNANSWERED:
            return services.contexts.of(run)
    return None
