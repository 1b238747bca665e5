"""Decides who must approve a proposal, and sends it to them. Neither a model nor the text of an email decides that."""

from collections.abc import Iterable
from datetime import timedelta
from typing import get_args

from replydesk.actions import amounts, confirmation, proposals, warnings
from replydesk.domain import tokens
from replydesk.domain.actions import ActionCall, Approval, Proposal, escape_invisible
from replydesk.domain.context import DraftResult, EmailContext, without_all_clears
from replydesk.domain.errors import PermanentError, TransientError
from replydesk.domain.events import ActionApproved, EscalationRequested, ReplyDrafted, ReviewRequested, RoutedEvent
from replydesk.domain.message import Email, Verdicts
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.runtime import limits
from replydesk.runtime.services import Services

_NO_ROOM_TO_CONFIRM = (
    "The customer has not confirmed this. The agent has one reply left, and keeps it to tell them the result."
)


def _strictest(calls: Iterable[ActionCall], settings: Settings) -> Approval:
    """The strictest approval that the settings ask for any of the calls."""
    return max((settings.action(call.name).approval for call in calls), key=get_args(Approval).index)


def is_direct(email: Email) -> bool:
    """Whether the customer sent the email themselves. Through a form or a group, SES's verdicts are about the relay."""
    return email.sender == email.customer and not email.why_unverified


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


def route_proposal(event: RoutedEvent, context: EmailContext, drafted: DraftResult, services: Services) -> Next:
    """Store the calls that the model proposed, and return the event that takes them to their approver.

    If the cap leaves no reply in which to tell the result, or a daily limit is reached, a person gets the email
    instead.
    """
    manifest = services.releases.get(event.release).manifest
    settings, mode = manifest.settings, manifest.settings.mode(event.department, context.triage.rules)
    signatures = {action.name: action.signature for action in manifest.actions}
    if context.proposal or not all(call.name in signatures for call in drafted.calls):
        raise PermanentError("The model proposed an action that was not on offer", Reason.MODEL_ERROR)
    calls = tuple(
        ActionCall(
            name=call.name,
            arguments=call.arguments,
            signature=signatures[call.name],
            summary=confirmation.summary_for_staff(call, context, settings, manifest.actions),
        )
        for call in drafted.calls
    )
    proposal = Proposal(email_id=event.email_id, calls=calls, approval=_strictest(calls, settings))
    warnings.record_request(event, proposal, services)
    reasons = _reasons_for_staff(event, context, proposal, services)
    if proposal.approval == "customer" and context.replies_left < 2:
        reasons.append(_NO_ROOM_TO_CONFIRM)
    needs_staff = reasons or proposal.approval == "staff" or warnings.approval_warnings(event, proposal, services)
    if drafted.assumed and (needs_staff or not drafted.draft):
        reasons.append(f"The agent assumed this, and the customer has not seen it: {escape_invisible(drafted.assumed)}")
    if needs_staff or reasons:
        proposal = proposal.for_staff(reasons)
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
    request = confirmation.confirmation_request(context, calls, settings, manifest.actions)
    asking = confirmation.with_results(context.model_copy(update={"draft": request}), settings, manifest.actions)
    event = proposals.store_proposal(event, asking, proposal, services)
    return event.then(ReviewRequested, secret=tokens.new_secret()) if mode == "review" else event.then(ReplyDrafted)


def route_confirmed(event: RoutedEvent, context: EmailContext, proposal: Proposal, services: Services) -> Next:
    """Send a proposal that the customer has confirmed to act.

    Staff must approve it instead if the yes may be forged, the settings have changed, an amount is now over its limit,
    or there is an approval warning.
    """
    settings = services.settings(event.release)
    if settings.mode(event.department) == "suggest":
        return proposals.store_proposal(event, context, proposal, services).escalate(Reason.SUGGEST)
    reasons = _reasons_for_staff(event, context, proposal, services)
    if not (_verdicts(event, services).authentic and is_direct(context.email)):
        reasons.append("The customer's yes came through a relay, or could not be verified as theirs.")
    if _strictest(proposal.calls, settings) == "staff":
        reasons.append("The customer said yes, but the settings now ask for staff's approval.")
    if reasons or warnings.approval_warnings(event, proposal, services):
        return _ask_staff(event, context, proposal.for_staff(reasons), services)
    return proposals.store_proposal(event, context, proposal.approved("customer", services.now()), services).then(
        ActionApproved
    )


def approval_covers_reply(context: EmailContext, services: Services) -> bool:
    """Whether a reply that would wait for review may go, because all it does is report calls that staff approved.

    If a call did not go as approved, or the customer asked something else too, staff have not seen what it will say.
    """
    proposal, draft = context.proposal, context.draft
    if not (proposal and draft and draft.kind == "answer" and context.unreported_calls == proposal.calls):
        return False
    asked = sum(len(turn.questions) for turn in context.unanswered)
    if any(call.status != "done" for call in proposal.calls) or asked > len({call.name for call in proposal.calls}):
        return False
    if proposal.approval == "staff":
        return True
    # The customer confirmed the calls. Staff saw them too if they approved the reply that asked for that yes.
    asking = services.runs.get(proposal.email_id)
    return bool(asking and any(entry.name == "approve" for entry in asking.entries))


def _reasons_for_staff(event: RoutedEvent, context: EmailContext, proposal: Proposal, services: Services) -> list[str]:
    """Why the amounts, the department or the sender call for staff, whoever the actions' settings name."""
    settings = services.settings(event.release)
    reasons = amounts.amounts_for_staff(event, proposal, services)
    if any(settings.action(call.name).approval == "none" for call in proposal.calls):
        if settings.mode(event.department, context.triage.rules) == "review":
            reasons.append("This thread's replies wait for review, so no action runs in it without approval.")
        elif not (_verdicts(event, services).dmarc == "PASS" and is_direct(context.email)):
            reasons.append("The sender's address could not be fully verified, so no action runs without approval.")
    return reasons


def _why_hand_over(
    event: RoutedEvent, context: EmailContext, proposal: Proposal, services: Services
) -> tuple[Reason, str] | None:
    """Why the proposal must be handed over without being put to anyone, with a detail for staff."""
    settings, thread = services.settings(event.release), services.threads.get(event.thread_id)
    if settings.mode(event.department) == "suggest":
        return Reason.SUGGEST, ""
    if thread and thread.replies_left(settings) < 1:
        return Reason.REPLY_CAP, "No reply is left in which to say how the action ended."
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
