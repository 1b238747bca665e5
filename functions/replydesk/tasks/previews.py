"""Plays one email of a preview through the real intake, retrieve and draft steps, each in its own Lambda.

One task runs one step for one side of the comparison, so it needs no more time than that step does for real mail. The
step gets `DryRunServices`, and only the email's `PreviewProgress` is stored.
"""

from pkgutil import resolve_name

from replydesk.domain.addresses import untagged
from replydesk.domain.events import EmailReceived, Envelope, ParsedEvent, ThreadEvent
from replydesk.domain.message import Verdicts
from replydesk.domain.previews import (
    PREVIEW_STEPS,
    Prediction,
    Preview,
    PreviewedEmail,
    PreviewProgress,
    Side,
)
from replydesk.domain.run import Run, RunEntry
from replydesk.domain.tasks import PreviewAsked, PreviewRetrieved, PreviewRouted
from replydesk.domain.usage import counting_tokens
from replydesk.runtime import telemetry
from replydesk.runtime.dry_run import DryRunServices
from replydesk.runtime.services import Services
from replydesk.threads.predictions import predict

PreviewTask = PreviewAsked | PreviewRouted | PreviewRetrieved

_TASKS = {task.step: task for task in (PreviewAsked, PreviewRouted, PreviewRetrieved)}
_PASSING = Verdicts(spam="PASS", virus="PASS", spf="PASS", dkim="PASS", dmarc="PASS")


def continue_preview(task: PreviewTask, services: Services) -> None:
    """Do the email's next piece of work if it is this function's, and queue the piece after it."""
    preview = services.previews.get(task.preview_id)
    if preview is None or not preview.may_continue(services.now()):
        return
    email = next(each for each in preview.emails if each.email_id == task.email_id)
    if (original := _original_run(preview, email, services)) is None:
        return
    progress = services.previews.progress(task.preview_id, task.email_id)
    if (work := progress.next_work(preview)) and work[0] == task.step:
        progress = _run_step(*work, preview, email, original, progress, services)
        services.previews.write_progress(task.preview_id, task.email_id, progress)
        if not (services.previews.get(task.preview_id) and _original_run(preview, email, services)):
            # It was erased while the model worked.
            services.previews.delete_progress(task.preview_id, task.email_id)
            return
    # A function may queue work only for itself and the next. If the email is further on, this task is a late copy.
    reachable = PREVIEW_STEPS[PREVIEW_STEPS.index(task.step) :][:2]
    if (work := progress.next_work(preview)) and work[0] in reachable:
        services.queues.send(_TASKS[work[0]](preview_id=task.preview_id, email_id=task.email_id))


def _original_run(preview: Preview, email: PreviewedEmail, services: Services) -> Run | None:
    """The real email's run, or None if it has been erased. A typed email gets one as if SES had just received it."""
    if preview.typed is None:
        return next(services.runs.get_many([email.email_id]), None)
    settings, to = preview.settings["new"], untagged(preview.typed.to)
    mailboxes = (to if to in settings.addresses else settings.address,)
    envelope = Envelope(key=f"typed/{email.email_id}", verdicts=_PASSING, mailboxes=mailboxes)
    arrival = EmailReceived(email_id=email.email_id, received_at=preview.started_at, envelope=envelope)
    return Run(envelope=envelope, event=arrival)


def _run_step(
    step: str,
    side: Side,
    preview: Preview,
    email: PreviewedEmail,
    original: Run,
    progress: PreviewProgress,
    services: Services,
) -> PreviewProgress:
    """Someone is waiting for the result, so an error is stored for them to see, and is not retried."""
    dry_run = DryRunServices(services, preview, side, email, original, progress)
    runs, predictions = dict(progress.runs), dict(progress.predictions)
    arrival = original.event.then(EmailReceived, envelope=original.envelope, usage=())
    run = runs.pop(side, None) or Run(envelope=original.envelope, event=arrival)
    with counting_tokens(step) as spent:
        try:
            event = _next_event(step, run, dry_run)
            context = dry_run.contexts.get(event)
            if event.step in PREVIEW_STEPS:
                runs[side] = Run(envelope=run.envelope, event=event.with_fields(context=context))
            else:
                predictions[side] = predict(event, context, preview.settings[side])
        except Exception as error:  # noqa: BLE001 - one email's failure must not hold up the rest of the preview
            telemetry.report(error, step=step, preview_id=preview.preview_id)
            predictions[side] = Prediction(result="failed", details=(telemetry.describe(error),))
    is_done = len(predictions) == len(preview.settings)
    return PreviewProgress(
        runs=runs,
        predictions=predictions,
        triages={} if is_done else dry_run.models.triages,
        drafts={} if is_done else dry_run.models.drafts,
        usage=(*progress.usage, *spent),
    )


def _next_event(step: str, run: Run, dry_run: DryRunServices) -> ParsedEvent:
    """Put in memory what the earlier steps would have stored, and call the step."""
    dry_run.runs.commit(run, run.event, RunEntry(name="preview", at=dry_run.now()))
    if isinstance(run.event, ThreadEvent):
        dry_run.threads.join(run.event, dry_run.contexts.get(run.event).email, dry_run.now())
    # The steps import the tasks, so this one is found by name. It is the handler of the Lambda that is running.
    event: ParsedEvent = resolve_name(f"replydesk.steps.{step}:handler").work(run.event, dry_run)
    return event
