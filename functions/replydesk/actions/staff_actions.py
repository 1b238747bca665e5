"""An action that a staff member runs themselves. Like their own reply, it is a run of its own, with a claim of its own.

The draft function checks the call and puts it into words. Confirming those words stores the run, whose id is the
check's, so one check can run only once. Act makes the call, and escalate puts its result in the inbox.
"""

from replydesk.domain import ids
from replydesk.domain.actions import Proposal
from replydesk.domain.context import EmailContext
from replydesk.domain.errors import UserError
from replydesk.domain.events import Finished, StaffActionConfirmed, StaffActionEnded
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.staff_requests import CheckRequest
from replydesk.domain.tasks import StaffNoticeDue
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Wait
from replydesk.runtime.services import Services


def why_unverified(thread: Thread, services: Services) -> str | None:
    """Why nothing may be looked up or run for a thread's sender, or None. Its first and last emails decide."""
    runs = list(services.runs.get_many({*thread.emails[:1], *thread.emails[-1:]}))
    emails = (services.contexts.of(run).email for run in runs)
    if thread.customer and thread.is_verified and runs and not any(email.why_unverified for email in emails):
        return None
    return "The sender could not be verified, so nothing is looked up or run for this address."


def verified_customer(thread: Thread, services: Services) -> str:
    """The address of the thread's customer. Raises UserError if somebody else may have written in their name."""
    if why := why_unverified(thread, services):
        raise UserError(why)
    return str(thread.customer)


def planned_run(thread: Thread, check: CheckRequest, services: Services) -> tuple[StaffActionConfirmed, Proposal]:
    """The first event and the proposal of the run that confirming this check would store."""
    customer = str(thread.customer)
    event = StaffActionConfirmed(
        email_id=check.request_id,
        received_at=services.now(),
        context=EmailContext(email=Email(customer=customer, subject=thread.subject)),
        release=check.release,
        customer_key=ids.customer_key(customer),
        thread_id=thread.thread_id,
        department=services.settings(check.release).known_department(thread.department),
    )
    return event, Proposal(email_id=event.email_id, calls=(check.call,))


def report_result(event: StaffActionEnded, services: Services) -> Finished:
    """Put the thread in the inbox, in case whoever ran the action has left. An unknown result is mailed too."""
    if services.threads.get(event.thread_id) is None:
        # The customer was erased just before this run was stored, so the erasure missed it. The sweep will finish this.
        if run := services.runs.get(event.email_id):
            services.runs.begin_erasing(run)
    else:
        wait = Wait(since=event.received_at, reason=event.reason)
        services.tickets.change(event.thread_id, lambda old: old.with_wait(wait))
        if event.reason is Reason.ACTION_UNKNOWN:
            text = (
                f"A person ran {event.actions[0].name} in thread {event.thread_id}, and it may or may not have "
                "happened. Check before you run it again or answer the customer. The thread is in the inbox."
            )
            inbox = services.settings(event.release).inbox(event.department)
            services.queues.send(StaffNoticeDue(email_id=event.email_id, to=inbox, text=text))
    return event.finish(Outcome.STAFF, event.reason)
