"""Deleting an email, for retention or at a customer's request.

Its run first becomes a tombstone, which stops every worker and still says what is left to delete. So a deletion
that is cut short is finished by the next sweep.
"""

from collections import defaultdict
from collections.abc import Iterable

from replydesk.domain.events import EmailEvent
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.runtime.desk import Desk


def finish(tombstones: Iterable[Run], desk: Desk) -> None:
    """Delete all that these tombstones point to, and then the pointers."""
    by_customer: defaultdict[str | None, list[Run]] = defaultdict(list)
    for tombstone in tombstones:
        by_customer[tombstone.customer_key].append(tombstone)
    for customer_key, theirs in by_customer.items():
        desk.known_ids.forget(customer_key, {tombstone.email_id for tombstone in theirs})
        for tombstone in theirs:
            desk.bucket.delete(tombstone.envelope.key)
            desk.suggestions.delete(tombstone.email_id)
            leave_no_trace(tombstone.event, desk)
            desk.runs.erase(tombstone, desk.now())


def leave_no_trace(event: EmailEvent, desk: Desk, step: str | None = None) -> None:
    """Delete what the steps wrote about an erased email. A worker that was writing just then calls this too."""
    desk.dossiers.delete_all(event.email_id)
    # Draft writes no thread, and so may delete none.
    thread_id = None if step == "draft" else getattr(event, "thread_id", None)
    thread = desk.threads.get(thread_id) if thread_id else None
    if thread and _is_all_erased(thread, desk):
        thread = None if desk.threads.delete(thread.thread_id, idle_since=thread.updated_at) else thread
    if thread_id and thread is None:
        desk.handlings.delete(thread_id)


def _is_all_erased(thread: Thread, desk: Desk) -> bool:
    """An email with no run is still to come: a staff member's answer takes its thread before intake commits."""
    members = {*thread.emails, *thread.staff_emails}
    return members == {run.email_id for run in desk.runs.even_erased(members) if run.erased}
