"""Deletes an email and all that was made from it, for retention or at a customer's request.

The email's run first becomes a tombstone, which stops every worker and still says what is left to delete. If a deletion
is interrupted, the next sweep finds the tombstone and finishes it.
"""

from collections import defaultdict
from collections.abc import Iterable

from replydesk.domain.events import EmailEvent
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.runtime.services import Services


def finish_erasing(tombstones: Iterable[Run], services: Services) -> None:
    """Delete everything that these tombstones refer to, and then remove the thread and customer from each tombstone."""
    by_customer: defaultdict[str | None, list[Run]] = defaultdict(list)
    for tombstone in tombstones:
        by_customer[tombstone.customer_key].append(tombstone)
    for customer_key, theirs in by_customer.items():
        theirs.extend(_leave_incidents(customer_key, {tombstone.email_id for tombstone in theirs}, services))
        services.known_ids.forget(customer_key, {tombstone.email_id for tombstone in theirs})
        for tombstone in theirs:
            services.raw_mail.delete(tombstone.envelope)
            services.suggestions.delete(tombstone.email_id)
            delete_leftovers(tombstone.event, services)
            services.runs.erase(tombstone, services.now())


def _leave_incidents(customer_key: str | None, email_ids: set[str], services: Services) -> list[Run]:
    """Take these emails off the lists of incidents. Returns a tombstone for each all-clear that goes with them.

    An all-clear is found by its id, because it may have been stored too recently for the customer index to list it.
    """
    tombstones: list[Run] = []
    for customer in services.incidents.of_customer(customer_key):
        if email_ids.issuperset(customer.thread_of_email):
            tombstones += filter(None, map(services.runs.begin_erasing, services.runs.get_many(customer.all_clear_ids)))
        services.incidents.forget(customer, email_ids)
    return tombstones


def delete_leftovers(event: EmailEvent, services: Services, step: str | None = None) -> None:
    """Delete an erased email's context, and its thread and ticket if no other email needs them.

    A worker that finds its email erased calls this too, since it may have just written one of them again.
    """
    services.contexts.delete_all(event.email_id)
    # Draft's role may not write threads, so it has none to clean up and no right to delete one.
    thread_id = None if step == "draft" else getattr(event, "thread_id", None)
    thread = services.threads.get(thread_id) if thread_id else None
    if thread and _is_all_erased(thread, services):
        delete_unfinished_staff_work(thread, services)
        thread = None if services.threads.delete(thread.thread_id, idle_since=thread.updated_at) else thread
    if thread_id and thread is None:
        services.tickets.delete(thread_id)


def delete_unfinished_staff_work(thread: Thread, services: Services) -> None:
    """Delete the files and contexts of staff's replies and actions that failed before their runs were stored.

    Only the thread lists those, so call this whenever a thread is deleted.
    """
    listed = thread.staff_actions | thread.related_emails
    for email_id in sorted(listed - {run.email_id for run in services.runs.get_many_including_erased(listed)}):
        services.contexts.delete_all(email_id)


def _is_all_erased(thread: Thread, services: Services) -> bool:
    """Whether every email of the thread is erased. One with no run yet counts as not erased: staff's answers and
    actions are added to their thread before their runs are stored.
    """
    members = {*thread.emails, *thread.staff_emails, *thread.staff_actions}
    return members == {run.email_id for run in services.runs.get_many_including_erased(members) if run.erased}
