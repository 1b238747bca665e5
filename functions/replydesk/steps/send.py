"""The send step claims one of the thread's replies, and sends it once. A claim is never released."""

from replydesk.domain.context import EmailContext, awaits_answer, is_follow_up
from replydesk.domain.errors import StepError
from replydesk.domain.events import EmailEvent, EscalationRequested, Finished, ReplyDrafted, ReplyWritten
from replydesk.domain.outcomes import Reason
from replydesk.domain.rating_links import RatingLinks
from replydesk.domain.settings import Settings
from replydesk.domain.tasks import StaffNoticeDue, SuggestionDue
from replydesk.domain.thread import Claim
from replydesk.mail.senders import is_unmonitored
from replydesk.runtime import limits
from replydesk.runtime.runner import Step, hand_over
from replydesk.runtime.services import Services
from replydesk.threads import customer_mail, policy, staff_replies
from replydesk.threads.incidents import gives_resolved_incident
from replydesk.threads.merging import merge_into_newer
from replydesk.threads.outbox import AlreadyClaimed, Outbox, SendRefused
from replydesk.threads.review import ReviewResult


def send(event: ReplyDrafted | ReplyWritten, services: Services) -> Finished | EscalationRequested:
    """Send the draft, unless the thread has moved on since it was written."""
    if isinstance(event, ReplyWritten):
        return staff_replies.send_staff_reply(event, services)
    settings = services.settings(event.release)
    context = services.contexts.get(event)
    # Making the links may read their key. Do that before the claim, after which an error would hand the email over.
    rating = customer_mail.links_to_rate(event, context, settings, services)
    awaited = awaits_answer(context.history) or bool(context.unreported_calls)
    any_text = is_follow_up(context.history) or context.cites_incident
    rate_limit = limits.RateLimit.for_mail(context.email, settings.limits, services, any_text=any_text, awaited=awaited)
    # We do not pass the thread, since the claim below checks it.
    blocker = policy.why_not_reply(settings, reply_flags=services.flags.reply_flags(event.customer_key))
    blocker = blocker or _unmonitored(context) or _outdated(event, context, services)
    if blocker := blocker or _count_reply(event, context, rate_limit, services):
        _raise_if_claimed(event, services)
        return event.escalate(*blocker)
    if context.staff_reply:
        # This is queued before the claim, so that an error here cannot leave it unknown whether the reply left.
        services.queues.send(SuggestionDue(email_id=event.email_id))
    claim = services.threads.claim_reply(event.thread_id, event.email_id, context.email.customer, settings.max_replies)
    if claim is not Claim.WON:
        rate_limit.undo()
    match claim:
        case Claim.WON:
            return _deliver(event, context, rating, settings, services)
        case Claim.ALREADY_CLAIMED:
            raise AlreadyClaimed
        case Claim.OVERTAKEN:
            _tell_reviewer(event, services)
            return merge_into_newer(event, services)
        case Claim.HUMAN_OWNED:
            return event.escalate(Reason.HUMAN_OWNED)
        case Claim.CAP_REACHED:
            return event.escalate(Reason.REPLY_CAP)


def rescue(event: ReplyDrafted | ReplyWritten, services: Services, error: StepError) -> EmailEvent:
    """After send has failed for good, return staff's own reply to the inbox, or hand over the agent's."""
    if isinstance(event, ReplyWritten):
        return staff_replies.give_up(event, services, error)
    return hand_over(event, services, error)


def _unmonitored(context: EmailContext) -> policy.Blocker | None:
    """Staff's edit of a draft is refused like their own replies, if it would go to an address such as `noreply@`."""
    if context.staff_reply and is_unmonitored(str(context.email.customer)):
        return policy.Blocker(Reason.NO_ADDRESS, "Nobody reads the sender's address, so the edited reply was not sent.")
    return None


def _outdated(event: ReplyDrafted, context: EmailContext, services: Services) -> policy.Blocker | None:
    """Stop a reply about an incident that was resolved while the reply waited for a review or an action."""
    may_have_waited = event.approved_by or context.proposal
    if may_have_waited and gives_resolved_incident(context, services):
        return policy.Blocker(Reason.INCIDENT_OVER)
    return None


def _count_reply(
    event: ReplyDrafted, context: EmailContext, rate_limit: limits.RateLimit, services: Services
) -> policy.Blocker | None:
    """Count the reply toward the loop limits, unless one is reached. No limit stops a reply that staff approved."""
    if event.approved_by:
        limits.count_staff_mail(str(context.email.customer), services)
    elif limit := rate_limit.take():
        return policy.Blocker(Reason.RATE_LIMIT, limit)
    return None


def _deliver(
    event: ReplyDrafted, context: EmailContext, rating: RatingLinks | None, settings: Settings, services: Services
) -> Finished | EscalationRequested:
    if context.staff_reply:
        mail = staff_replies.staff_reply_mail(context, context.staff_reply, event, settings, services)
    else:
        cc = customer_mail.cc_recipients(context, settings, services)
        mail = customer_mail.reply_mail(
            context, event.thread_id, settings, approved=bool(event.approved_by), cc=cc, rating=rating
        )
    try:
        Outbox(services).send_claimed_reply(mail, event, settings)
    except SendRefused as refusal:
        return event.escalate(Reason.SEND_REFUSED, str(refusal))
    return event.replied(context)


def _raise_if_claimed(event: ReplyDrafted, services: Services) -> None:
    """An earlier attempt may have sent the reply, in which case staff must not be told that it was stopped."""
    thread = services.threads.get(event.thread_id)
    if thread and event.email_id in thread.claimed:
        raise AlreadyClaimed


def _tell_reviewer(event: ReplyDrafted, services: Services) -> None:
    """Tell the reviewer, if there was one, that the customer wrote again between their approval and the claim."""
    if event.approved_by:
        to = services.settings(event.release).staff_address(event.approved_by, event.department)
        services.queues.send(StaffNoticeDue(email_id=event.email_id, to=to, text=ReviewResult.OVERTAKEN.explanation))


handler = Step(send, rescue)
