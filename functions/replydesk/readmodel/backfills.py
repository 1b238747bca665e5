"""Adds to a thread in the table what the pipeline did not store there.

Older versions kept no customer name and no inbox entry. And no version lists an email that belongs to a thread without
joining it, such as a thank-you, since that would cost each one a write. The projector may not write the table, so it
only marks the threads that lack something, and the sweep or the fill completes them.
"""

from functools import reduce
from typing import NamedTuple

from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.ticket import Ticket, Wait
from replydesk.readmodel.records import ThreadRecords
from replydesk.runtime.services import Services
from replydesk.store.threads import MAX_RELATED_EMAILS


class Backfill(NamedTuple):
    """What one thread lacks. If it lacks nothing, every field is empty."""

    customer_name: str
    waits: list[Wait]
    related_emails: list[str]


def find_backfill(records: ThreadRecords) -> Backfill:
    thread = records.thread
    first = records.contexts.get(thread.emails[0]) if thread.emails and thread.customer_name is None else None
    listed = {*thread.emails, *thread.staff_emails, *thread.related_emails}
    related = [email_id for email_id, run in records.runs.items() if run.ended and email_id not in listed]
    return Backfill(
        first.email.customer_name if first else "",
        [wait for wait in _unanswered_hand_overs(records) if records.ticket.with_wait(wait) != records.ticket],
        related[: max(0, MAX_RELATED_EMAILS - len(thread.related_emails))],
    )


def store_backfill(records: ThreadRecords, services: Services) -> None:
    thread_id, backfill = records.thread.thread_id, find_backfill(records)
    if backfill.customer_name:
        services.threads.set_name(thread_id, backfill.customer_name)
    if backfill.waits:
        services.tickets.change(thread_id, lambda ticket: reduce(Ticket.with_wait, backfill.waits, ticket))
        if services.threads.get(thread_id) is None:
            services.tickets.delete(thread_id)  # The thread was erased meanwhile.
    for email_id in backfill.related_emails:
        services.threads.add_related_email(thread_id, email_id)


def _unanswered_hand_overs(records: ThreadRecords) -> list[Wait]:
    """Return a wait for each email that was handed over after the last answer from staff."""
    thread, runs = records.thread, records.runs.values()
    answers = [run.event.received_at for run in runs if run.email_id in thread.staff_emails and not run.is_all_clear]
    return [
        Wait(since=run.event.received_at, reason=run.reason, email_id=run.email_id)
        for run in runs
        if thread.owner
        and run.email_id in thread.handed_over
        and run.email_id in thread.emails
        and run.outcome is Outcome.ESCALATED
        # The escalate step already added a wait for an action with an unknown outcome. That wait has no email id, so
        # adding one here would duplicate it.
        and run.reason is not Reason.ACTION_UNKNOWN
        and not any(at >= run.event.received_at for at in answers)
    ]
