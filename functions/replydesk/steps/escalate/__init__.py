"""The escalate step gives an email to staff, as a hand-over or a review request.

It adds the email to its thread, makes staff the owner, mails them, and commits. The mail goes before the commit, so
after a crash staff may get it twice, but they always get it.
"""

from replydesk.actions import staff_actions
from replydesk.domain.actions import Proposal
from replydesk.domain.context import EmailContext
from replydesk.domain.events import (
    AwaitingReview,
    EscalationRequested,
    Finished,
    Held,
    ReviewRequested,
    StaffActionEnded,
    StaffReplied,
)
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.settings import Settings
from replydesk.domain.tasks import SuggestionDue
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Ticket, Wait
from replydesk.runtime.runner import Step
from replydesk.runtime.services import Services
from replydesk.steps.escalate import handover, inbox_loops, notice
from replydesk.tasks import held_mail
from replydesk.tasks.registry import run_task
from replydesk.threads import review_mail, rules, thanks


def escalate(  # noqa: C901 - a flat list of decisions reads best in one place
    event: EscalationRequested | ReviewRequested | StaffReplied | StaffActionEnded, services: Services
) -> Finished | AwaitingReview | Held:
    if isinstance(event, StaffActionEnded):
        return staff_actions.report_result(event, services)
    settings = services.settings(event.release)
    context = services.contexts.get(event)
    if isinstance(event, StaffReplied):
        thread = services.threads.add_staff_answer(event, context.email, services.now())
        services.tickets.change(thread.thread_id, lambda old: old.answered(event.received_at))
        services.queues.send(SuggestionDue(email_id=event.email_id))
        return event.with_fields(department=thread.department).finish(Outcome.STAFF, Reason.TAKEOVER)
    if isinstance(event, EscalationRequested) and inbox_loops.is_inbox_acknowledgement(
        event, context.email, settings, services
    ):
        return event.finish(Outcome.IGNORED, Reason.AUTO_REPLY)
    if isinstance(event, EscalationRequested) and event.reason is Reason.THANKS:
        if thanks.record_thanks(event, context.email, services):
            return event.finish(Outcome.CLOSED, Reason.THANKS)
        event = event.escalate(Reason.HUMAN_OWNED)
    thread = services.threads.join(event, context.email, services.now())
    event = event.with_fields(department=thread.department)
    rules.unassign_if_removed(thread.thread_id, services)
    context = _without_removed_owner(context, services)
    if isinstance(event, ReviewRequested):
        if not thread.owner:
            waiting = review_mail.request_review(event, context, settings, services)
            if event.reason is Reason.ACTION_REVIEW:
                notice.send_notice_if_owed(event, context, thread, settings, services)
            return waiting
        event = event.escalate(Reason.HUMAN_OWNED)
    if not context.unanswered:
        # The email has not been through retrieve, which otherwise does this.
        rules.apply_rules(event, context, settings, services)
    owner = context.owner_address or settings.inbox(thread.department)
    thread = services.threads.hand_over(thread.thread_id, event.email_id, owner)
    if context.proposal:
        event = _close_proposal(event, context.proposal, thread)
    # An action with an unknown result must reach the inbox even if staff have already closed this email, so its wait
    # names no email.
    cause = None if event.reason is Reason.ACTION_UNKNOWN else event.email_id
    wait = Wait(since=event.received_at, reason=event.reason, email_id=cause)
    ticket = services.tickets.change(thread.thread_id, lambda old: old.with_wait(wait))
    if event.reason is Reason.CANCELLED and event.email_id in ticket.settled:
        # Staff withdrew the draft by answering or closing the thread, so they need no mail about it.
        return event.finish(Outcome.ESCALATED, event.reason)
    is_limited = event.reason is Reason.RATE_LIMIT
    if not thread.claimed_calls and (
        held_mail.is_flooding(services) if is_limited else inbox_loops.opens_too_many_threads(event, thread, services)
    ):
        return event.then(Held)
    handover.send_handover(
        event, _addressed_to_assignee(context, ticket, settings, services), thread, settings, services
    )
    notice.send_notice_if_owed(event, context, thread, settings, services)
    return event.finish(Outcome.ESCALATED, event.reason)


def _without_removed_owner(context: EmailContext, services: Services) -> EmailContext:
    """A colleague who owned the matter may have been removed since, and nobody may read their mailbox."""
    is_removed = context.owner_address and services.access.was_removed(context.owner_address)
    return context.model_copy(update={"owner_address": None}) if is_removed else context


def _addressed_to_assignee(
    context: EmailContext, ticket: Ticket, settings: Settings, services: Services
) -> EmailContext:
    """The hand-over goes to the thread's assignee, unless a colleague owns the matter or the assignee has left."""
    if context.owner_address or not (ticket.assignee and rules.is_colleague(ticket.assignee, settings, services)):
        return context
    return context.model_copy(update={"owner_address": ticket.assignee})


def _close_proposal(event: EscalationRequested, proposal: Proposal, thread: Thread) -> EscalationRequested:
    """Settle the calls that still wait, now that staff own the thread and none can be claimed. A claimed one may have
    run.
    """
    closed = proposal.closed(thread.claimed_calls)
    is_unknown = any(call.status == "unknown" for call in closed.calls)
    return event.with_fields(
        actions=closed.call_summaries, reason=Reason.ACTION_UNKNOWN if is_unknown else event.reason
    )


handler = Step(escalate, rescue=None, tasks=run_task)
