"""Thank-yous in a thread that staff have answered or snoozed. They are kept, and make no work for anyone."""

from collections.abc import Sequence

from replydesk.domain.context import Turn, without_all_clears
from replydesk.domain.events import EscalationRequested
from replydesk.domain.message import Email
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Ticket
from replydesk.runtime.services import Services

_QUESTION_MARKS = frozenset("?？؟")


def may_only_thank_staff(email: Email, history: Sequence[Turn]) -> bool:
    """Whether an email could be a thank-you that staff need not see, if triage finds that it only thanks.

    Staff must have had the last word. If they asked something, "Yes, thanks" is the answer that they wait for, and an
    attachment may be what they asked for.
    """
    last = next(reversed(without_all_clears(history)), None)
    return bool(last and last.author == "staff" and _QUESTION_MARKS.isdisjoint(last.text) and not email.attachments)


def record_thanks(event: EscalationRequested, email: Email, services: Services) -> bool:
    """End the thread's snooze or its wait for the customer. If staff own it, add the thank-you to its transcript.

    Returns False if the thank-you must be handed over after all. By joining, it has overtaken an email that nobody has
    dealt with, whose reply now falls to staff.
    """
    thread = services.threads.get(event.thread_id)
    if thread is None:
        return True
    if not thread.owner and event.email_id not in thread.emails:
        services.tickets.change(thread.thread_id, Ticket.woken)
        return True
    thread = services.threads.join(event, email, services.now())
    if not _earlier_mail_is_dealt_with(thread, event.email_id, services.tickets.get(thread.thread_id)):
        return False
    services.tickets.change(
        thread.thread_id, lambda old: old.woken().model_copy(update={"settled": old.settled | {event.email_id}})
    )
    return True


def _earlier_mail_is_dealt_with(thread: Thread, email_id: str, ticket: Ticket) -> bool:
    return ticket.settled.issuperset(thread.unanswered(email_id)[:-1])
