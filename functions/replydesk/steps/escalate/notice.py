"""The hand-over notice, which tells a customer that a person has their email or must approve their request."""

from replydesk.domain.context import EmailContext, awaits_answer
from replydesk.domain.errors import StepError
from replydesk.domain.events import EscalationRequested, ReviewRequested
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.runtime import telemetry
from replydesk.runtime.limits import RateLimit
from replydesk.runtime.services import Services
from replydesk.threads import customer_mail
from replydesk.threads.outbox import Outbox

# These senders may not have written, may be machines, or know already that a person has their email.
_NEVER = {
    Reason.UNAUTHENTICATED,
    Reason.NO_ADDRESS,
    Reason.NOT_STAFF,
    Reason.ONLY_COPIED,
    Reason.FORWARDED,
    Reason.RATE_LIMIT,
    Reason.HUMAN_OWNED,
    Reason.SEND_REFUSED,
    Reason.PARTLY_ANSWERED,
}
# Staff have just chosen to send nothing, or the company has not yet said how its mail is to be answered.
_NOT_BY_DEFAULT = {Reason.REJECTED, Reason.CANCELLED, Reason.NO_RELEASE}


def send_notice_if_owed(
    event: EscalationRequested | ReviewRequested,
    context: EmailContext,
    thread: Thread,
    settings: Settings,
    services: Services,
) -> None:
    """Send the notice if one is due. It is claimed first, like a reply, so that it goes at most once.

    A failure to send it is only logged, since a retry of the step would mail staff again.
    """
    if not (_is_wanted(event.reason, thread, settings) and thread.is_owed_notice(event.email_id)):
        return
    email, run = context.email, services.runs.get(event.email_id)
    if run is None or run.erased:
        return
    # The address must be the thread's, because draft can write the context but not the thread. A staff inbox gets no
    # notice, as it may answer every mail.
    is_customer = thread.customer and thread.customer == email.customer and not settings.is_inbox(thread.customer)
    is_genuine = run.envelope.verdicts.authentic and not (email.why_unverified or email.automated)
    if not (is_customer and is_genuine) or any(services.flags.reply_flags(event.customer_key)):
        return
    rate_limit = RateLimit.for_mail(
        email, settings.limits, services, any_text=thread.has_heard_from_us, awaited=awaits_answer(context.history)
    )
    if rate_limit.take() or not services.threads.claim_notice(thread, event.email_id):
        return
    try:
        Outbox(services).to_customer(
            customer_mail.handover_notice(context, thread.thread_id, settings, services.now()), event
        )
    except StepError as error:
        telemetry.report(error, correlation_id=event.email_id)


def _is_wanted(reason: Reason, thread: Thread, settings: Settings) -> bool:
    if reason in _NEVER:
        return False
    if settings.handover_notice is not None:
        return settings.handover_notice
    # The cap and `suggest` mode each promise that the agent writes no more to the customer.
    at_cap = thread.replies_left(settings) <= 0
    return not (at_cap or settings.mode(thread.department) == "suggest" or reason in _NOT_BY_DEFAULT)
