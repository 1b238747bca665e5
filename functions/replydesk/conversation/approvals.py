"""Who must approve a proposal, and whether a customer has. No model and no text in a mail decides either."""

from datetime import timedelta
from typing import get_args

from replydesk.domain.actions import ActionCall, Approval, Proposal
from replydesk.domain.dossier import Dossier
from replydesk.domain.events import Routed
from replydesk.domain.message import Email, Verdicts
from replydesk.domain.settings import Settings
from replydesk.runtime.desk import Desk


def needed(calls: tuple[ActionCall, ...], email: Email, verdicts: Verdicts, mode: str, settings: Settings) -> Approval:
    """The strictest that any call needs. A call runs unasked only for a sender whom DMARC vouches for."""
    may_run_unasked = mode == "auto" and verdicts.dmarc == "PASS" and is_direct(email)
    each = {settings.action(call.name).approval for call in calls}
    if "none" in each and not may_run_unasked:
        return "staff"
    return max(each, key=get_args(Approval).index)


def is_direct(email: Email) -> bool:
    """Whether SES's verdicts are about the customer. Behind a form or a group they are about the relay."""
    return email.sender == email.customer and not email.doubt


def confirmed(event: Routed, dossier: Dossier, settings: Settings, desk: Desk) -> Proposal | None:
    """The stored proposal to which this email is a plain yes: the next email after we asked, and an answer to that."""
    if not (dossier.triage.confirms and len(dossier.unanswered) == 1 and len(dossier.history) > 1):
        return None
    request, asking = dossier.history[-2:]
    if not (asking.confirming and request.proposal and request.proposal.waiting):
        return None
    waited = event.received_at - asking.at
    if waited >= timedelta(hours=settings.review.escalate_after_hours):
        return None
    # An email that answers an older reply, or that was written before we asked, says yes to something else.
    answered = [it.email_id for it in desk.known_ids.find(dossier.email.references[-1:]) if it.to_customer]
    saw_it = answered == [asking.email_id] if answered else waited > timedelta() and not asking.unconfirmed
    return request.proposal if saw_it else None
