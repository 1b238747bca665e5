"""The draft step has the model write and check a reply, or propose actions. Its role may not send mail."""

from replydesk.actions import approvals, confirmation
from replydesk.domain import tokens
from replydesk.domain.context import DraftResult, EmailContext
from replydesk.domain.errors import StepError
from replydesk.domain.events import ActionApproved, ContextRetrieved, EscalationRequested, ReplyDrafted, ReviewRequested
from replydesk.domain.outcomes import Reason
from replydesk.runtime import telemetry
from replydesk.runtime.runner import Step
from replydesk.runtime.services import Services
from replydesk.tasks.registry import run_task
from replydesk.threads import answering


def draft(
    event: ContextRetrieved, services: Services
) -> ActionApproved | ReplyDrafted | ReviewRequested | EscalationRequested:
    context = services.contexts.get(event)
    release = services.releases.get(event.release)
    if context.proposal:
        # The calls have run, and this draft will report them. If staff took the thread meanwhile, they are told
        # instead, even if the customer has written again.
        if (thread := services.threads.get(event.thread_id)) and thread.owner:
            return event.escalate(Reason.HUMAN_OWNED)
    elif confirmed := approvals.confirmed_proposal(event, context, release.settings, services):
        return approvals.route_confirmed(event, context, confirmed, services)
    context = services.contexts.with_pictures(context).model_copy(
        update={"today": release.settings.today(services.now())}
    )
    drafted = _write(event, context, services)
    look_ups = drafted.look_ups or context.look_ups
    context = context.model_copy(update={"draft": drafted.draft, "note": drafted.note, "look_ups": look_ups})
    if drafted.calls and not drafted.reason:
        return approvals.route_proposal(event, context, drafted, services)
    event = services.contexts.put(event, confirmation.with_results(context, release.settings, release.manifest.actions))
    if context.for_staff:
        return event.escalate(Reason.NEEDS_PERSON, context.for_staff)
    if drafted.reason or not drafted.draft:
        return event.escalate(drafted.reason or Reason.NO_ANSWER)
    match release.settings.mode(event.department, context.triage.rules):
        case "suggest":
            return event.escalate(Reason.SUGGEST)
        case "review" if not approvals.approval_covers_reply(context, services):
            return event.then(ReviewRequested, secret=tokens.new_secret())
        case _:
            return event.then(ReplyDrafted)


def _write(event: ContextRetrieved, context: EmailContext, services: Services) -> DraftResult:
    release = services.releases.get(event.release)
    department = release.settings.known_department(event.department)
    try:
        return answering.write_draft(context, release, department, services)
    except StepError as error:
        if not context.for_staff:
            raise
        # The email goes to a person either way, so it does not wait for the model to come back.
        telemetry.report(error, correlation_id=event.email_id)
        return DraftResult(note=f"There is no draft: {error}")


handler = Step(draft, tasks=run_task)
