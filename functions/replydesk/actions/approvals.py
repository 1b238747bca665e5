"""Decides who must approve a proposal, and sends it to them. Neither a model nor the text of an email decides that."""

from datetime import timedelta
from typing import get_args

from replydesk.actions import confirmation, proposals, warnings
from replydesk.domain import tokens
from replydesk.domain.actions import ActionCall, Approval, Proposal
from replydesk.domain.context import EmailContext, without_all_clears
from replydesk.domain.errors import PermanentError, TransientError
from replydesk.domain.events import ActionApproved, EscalationRequested, ReplyDrafted, ReviewRequested, RoutedEvent
from replydesk.domain.message import Email, Verdicts
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.runtime import limits
from replydesk.runtime.services import Services


def approval_needed(
    calls: tuple[ActionCall, ...], email: Email, verdicts: Verdicts, mode: str, settings: Settings
) -> Approval:
    """The strictest approval that any of the calls needs.

    A call that needs none still goes to staff unless the department is in `auto` mode and DMARC vouches for the sender.
    """
    may_run_unasked = mode == "auto" and verdicts.dmarc == "PASS" and is_direct(email)
    each = {settings.action(call.name).approval for call in calls}
    if "none" in each and not may_run_unasked:
        return "staff"
    return max(each, key=get_args(Approval).index)


def is_direct(email: Email) -> bool:
    """Whether the customer sent the email themselves. Through a form or a group, SES's verdicts are about the relay."""
    return email.sender == email.customer and not email.doubt


def confirmed_proposal(
    event: RoutedEvent, context: EmailContext, settings: Settings, services: Services
) -> Proposal | None:
    """The proposal that this email says yes to, if any. It must be the next email after we asked, and in time."""
    history = without_all_clears(context.history)
    if not (context.triage.confirms and len(context.unanswered) == 1 and len(history) > 1):
        return None
    request, asking = history[-2:]
    if not (asking.confirming and request.proposal and request.proposal.waiting):
        return None
    waited = event.received_at - asking.at
    if waited >= timedelta(hours=settings.review.escalate_after_hours):
        return None
    # An email that answers an older reply, or that was written before we asked, says yes to something else.
    answered = [it.email_id for it in services.known_ids.find(context.email.references[-1:]) if it.to_customer]
    saw_it = answered == [asking.email_id] if answered else waited > timedelta() and not asking.unconfirmed
    return request.proposal if saw_it else None


Next = ActionApproved | ReplyDrafted | ReviewRequested | EscalationRequested


def route_proposal(
    event: RoutedEvent, context: EmailContext, calls: tuple[ActionCall, ...], services: Services
) -> Next:
    """Store the calls that the model proposed, and return the event that takes them to their approver.

    If the cap leaves no reply in which to tell the result, or a daily limit is reached, a person gets the email
    instead.
    """
    manifest = services.releases.get(event.release).manifest
    settings, mode = manifest.settings, manifest.settings.mode(event.department, context.triage.rules)
    signatures = {action.name: action.signature for action in manifest.actions}
    if context.proposal or not all(call.name in signatures for call in calls):
        raise PermanentError("The model proposed an action that was not on offer", Reason.MODEL_ERROR)
    calls = tuple(ActionCall(name=it.name, arguments=it.arguments, signature=signatures[it.name]) for it in calls)
    approval = approval_needed(calls, context.email, _verdicts(event, services), mode, settings)
    proposal = Proposal(email_id=event.email_id, calls=calls, approval=approval)
    warnings.record_request(event, proposal, services)
    if approval != "staff" and warnings.approval_warnings(event, proposal, services):
        proposal = proposal.model_copy(update={"approval": "staff"})
    without_draft = context.model_copy(update={"draft": None})
    if blocker := _why_hand_over(event, context, proposal, services):
        return proposals.store_proposal(event, without_draft, proposal, services).escalate(*blocker)
    match proposal.approval:
        case "staff":
            return _ask_staff(event, without_draft, proposal, services)
        case "none":
            return proposals.store_proposal(
                event, without_draft, proposal.approved("nobody", services.now()), services
            ).then(ActionApproved)
    asking = context.model_copy(update={"draft": confirmation.confirmation_request(context, calls, settings)})
    event = proposals.store_proposal(event, confirmation.with_results(asking, settings), proposal, services)
    return event.then(ReviewRequested, secret=tokens.new_secret()) if mode == "review" else event.then(ReplyDrafted)


def route_confirmed(event: RoutedEvent, context: EmailContext, proposal: Proposal, services: Services) -> Next:
    """Send a proposal that the customer has confirmed to act.

    Staff must approve it instead if the yes may be forged, the settings have changed, or there is an approval warning.
    """
    settings, verdicts = services.settings(event.release), _verdicts(event, services)
    mode = settings.mode(event.department, context.triage.rules)
    if mode == "suggest":
        return proposals.store_proposal(event, context, proposal, services).escalate(Reason.SUGGEST)
    is_theirs = verdicts.authentic and is_direct(context.email)
    needs_staff = approval_needed(proposal.calls, context.email, verdicts, mode, settings) == "staff"
    if not is_theirs or needs_staff or warnings.approval_warnings(event, proposal, services):
        return _ask_staff(event, context, proposal.model_copy(update={"approval": "staff"}), services)
    return proposals.store_proposal(event, context, proposal.approved("customer", services.now()), services).then(
        ActionApproved
    )


def _why_hand_over(
    event: RoutedEvent, context: EmailContext, proposal: Proposal, services: Services
) -> tuple[Reason, str] | None:
    """Why the proposal must be handed over without being put to anyone, with a detail for staff."""
    settings, thread = services.settings(event.release), services.threads.get(event.thread_id)
    if settings.mode(event.department) == "suggest":
        return Reason.SUGGEST, ""
    replies = 2 if proposal.approval == "customer" else 1
    if thread and thread.replies_left(settings) < replies:
        return Reason.REPLY_CAP, "Too few replies are left to have the action confirmed and then say how it ended."
    for call in proposal.calls:
        if limit := limits.RateLimit.for_action(call.name, context.email, settings, services).reached_limit():
            return Reason.ACTION_LIMIT, limit
    return None


def _ask_staff(event: RoutedEvent, context: EmailContext, proposal: Proposal, services: Services) -> ReviewRequested:
    return proposals.store_proposal(event, context, proposal, services).then(
        ReviewRequested, secret=tokens.new_secret(), reason=Reason.ACTION_REVIEW
    )


def _verdicts(event: RoutedEvent, services: Services) -> Verdicts:
    if (run := services.runs.get(event.email_id)) is None:
        raise TransientError("The email has been deleted")
    return run.envelope.verdicts
