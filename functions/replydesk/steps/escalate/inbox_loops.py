"""Stops a loop with a staff inbox. A ticket system may acknowledge each hand-over, and we would hand that over too."""

from replydesk.domain import tokens
from replydesk.domain.events import EscalationRequested
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.runtime import notifications
from replydesk.runtime.services import Services

FROM_INBOXES_PER_HOUR = 3
NEW_THREADS_PER_HOUR = 30

_NOT_THE_CUSTOMER = (Reason.THIRD_PARTY, Reason.UNAUTHENTICATED, Reason.NO_ADDRESS)


def is_inbox_acknowledgement(event: EscalationRequested, email: Email, settings: Settings, services: Services) -> bool:
    """Whether this email is an inbox's automatic answer, to be set aside.

    Mail that an operator has retried never is.
    """
    if not (_answers_staff_mail(event, email, services) or _is_too_much_from_inboxes(email, settings, services)):
        return False
    run = services.runs.get(event.email_id)
    return not (run and any(entry.by for entry in run.entries))


def opens_too_many_threads(event: EscalationRequested, thread: Thread, services: Services) -> bool:
    """Count a handed-over thread for this sender, and return whether they have opened too many this hour.

    This catches a ticket system that writes from an address which we do not know, and cites none of our mail.
    """
    # Mail that joined its thread only by its subject has an `owner_address`, and counts as a new thread here.
    cites_thread = len(thread.emails) > 1 and not services.contexts.get(event).owner_address
    if cites_thread or not event.customer_key or event.reason in (Reason.SUGGEST, Reason.PARTLY_ANSWERED):
        return False
    now = services.now()
    return not services.counters.increment(f"handed#{event.customer_key}#{now:%FT%H}", now, NEW_THREADS_PER_HOUR)


def _answers_staff_mail(event: EscalationRequested, email: Email, services: Services) -> bool:
    """Whether someone other than the customer is replying, to us alone, to a mail that only staff were sent.

    An answer to a review request does not count, so that staff still hear of a command that failed.
    """
    answers_review = tokens.review_in(notifications.plus_tags(email.recipients))
    if event.reason not in _NOT_THE_CUSTOMER or email.others or answers_review:
        return False
    parents = services.known_ids.find(email.references[-1:])
    return any(not (sent.content or sent.to_customer or sent.customer_key == event.customer_key) for sent in parents)


def _is_too_much_from_inboxes(email: Email, settings: Settings, services: Services) -> bool:
    if not (email.sender and settings.is_inbox(email.sender)):
        return False
    now = services.now()
    return not services.counters.increment(f"echoes#{now:%FT%H}", now, FROM_INBOXES_PER_HOUR)
