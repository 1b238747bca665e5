"""Lists and shows threads, and lets staff take a thread from the agent or give it back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from replydesk.domain import ids
from replydesk.domain.directory import Listing
from replydesk.domain.errors import NotFound, UserError
from replydesk.domain.events import AwaitingReview
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, RunEntry, RunStatus
from replydesk.domain.tasks import ThreadReleased
from replydesk.domain.thread import UNDELIVERED, Thread, ThreadStatus
from replydesk.domain.ticket import Activity, Ticket, Verb
from replydesk.mail.addresses import addresses
from replydesk.runtime.runner import advance
from replydesk.runtime.services import Services
from replydesk.threads.transcript import read_transcript
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import email_detail
from replydesk_admin.operate.mail_search import Query, bare_address, thread_listings
from replydesk_admin.operate.paging import LazyRows, page_of


@dataclass(frozen=True)
class Filter:
    """Selects threads. A field that is left at its default matches every thread."""

    status: ThreadStatus | None = None
    department: str | None = None
    customer: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    search: str = ""
    """Words that must all be in the customer's address or name, the subject or the id."""

    def matches(self, listing: Listing) -> bool:
        return (
            self.status in (None, listing.status)
            and self.department in (None, listing.department)
            and (not self.customer or self.customer == (listing.customer or "").lower())
            and (self.since or listing.at) <= listing.at <= (self.until or listing.at)
        )


def list_threads(services: Services, wanted: Filter) -> LazyRows[views.ThreadSummary]:
    """List the threads that match a filter, by their last email, newest first."""
    return LazyRows(
        partial(_thread_ids, wanted, services), lambda thread_ids: map(summary, services.threads.get_many(thread_ids))
    )


def other_threads(services: Services, thread: views.ThreadSummary, limit: int) -> list[views.ThreadSummary]:
    """Return the latest other threads of the same customer, up to `limit`."""
    if not thread.customer:
        return []
    if (all_theirs := services.threads.of_customer_if_few(ids.customer_key(thread.customer))) is None:
        theirs = page_of(list_threads(services, Filter(customer=thread.customer)), 1, limit + 1).rows
    else:
        theirs = sorted(map(summary, all_theirs), key=lambda each: each.updated_at, reverse=True)
    return [each for each in theirs if each.thread_id != thread.thread_id][:limit]


def _thread_ids(wanted: Filter, services: Services, expected: int | None) -> Iterable[str]:
    """List the ids of the matching threads, newest first.

    The table's index is used if the filter is only a period and one call gets enough ids. Otherwise the directory is
    used.
    """
    query = Query.of(wanted.search)
    needs_directory = query.words or wanted.customer or wanted.department or wanted.status
    if not needs_directory and services.threads.can_list_in_one_call(expected):
        return services.threads.ids(wanted.since, wanted.until, newest_first=True, expected=expected)
    if wanted.customer:
        address = next(iter(addresses([bare_address(wanted.customer)])), wanted.customer)
        wanted = replace(wanted, customer=address.strip().lower())
    return query.among(
        {name: listing for name, listing in thread_listings(services).items() if wanted.matches(listing)}
    )


def unknown_department_message(services: Services, name: str | None) -> str | None:
    """A sentence that names the near match, if the live settings have no such department."""
    try:
        if name and (live := services.releases.live()):
            live.settings.department(name)
    except UserError as mistake:
        return str(mistake)
    return None


def summary(thread: Thread) -> views.ThreadSummary:
    return views.ThreadSummary(
        thread_id=thread.thread_id,
        customer=thread.customer,
        customer_name=thread.customer_name or "",
        subject=thread.subject,
        department=thread.department,
        status=thread.status,
        owner=thread.owner,
        reply_count=thread.reply_count,
        updated_at=thread.updated_at,
    )


def thread_with_ticket(thread: Thread, services: Services) -> views.ThreadWithTicket:
    """Return a thread's summary together with its ticket: the assignee, why it waits, and staff's activity."""
    ticket = services.tickets.get(thread.thread_id)
    return views.ThreadWithTicket(
        **dict(summary(thread)),
        assignee=ticket.assignee,
        waiting_since=ticket.waiting_since,
        waiting_for=list(dict.fromkeys(wait.reason for wait in ticket.waits if wait.reason)),
        messages=ticket.messages(thread),
        activity=[views.ActivityEntry(**dict(activity)) for activity in ticket.activities],
        customer_rating=views.RatingEntry(**dict(ticket.rating)) if ticket.rating else None,
        checks=[views.CheckEntry.of(check) for check in ticket.checks],
    )


def show_thread(services: Services, thread_id: str) -> views.ThreadDetail:
    thread = find_thread(services, thread_id)
    facts, transcript = thread_with_ticket(thread, services), read_transcript(thread, services)
    # Read staff's replies by id, since the index may not list one that was queued a moment ago.
    queued = services.runs.get_many(activity.text for activity in facts.activity if activity.verb == "reply")
    runs = {**_related_runs(thread, services), **{run.email_id: run for run in queued}, **transcript.runs}
    failures = (failure.split(":") for failure in sorted(thread.failures))
    return views.ThreadDetail(
        **dict(facts),
        delivery_failures=[views.DeliveryFailure(failure=kind, email_id=email_id) for kind, email_id in failures],
        transcript=[views.TranscriptEntry(**dict(turn)) for turn in transcript.turns],
        emails=[email_detail(run, services) for run in sorted(runs.values(), key=lambda run: run.event.received_at)],
    )


def undelivered(thread: views.ThreadDetail) -> dict[str, str]:
    """Map the `email_id` of each reply that did not reach the customer to a few words that say why."""
    failures = (each for each in thread.delivery_failures if each.failure in UNDELIVERED)
    return {each.email_id: "rejected by SES" if each.failure == "reject" else "bounced" for each in failures}


def take(services: Services, thread_id: str, person: str) -> views.ThreadSummary:
    """Make `person` the thread's owner, which stops the agent from replying in it."""
    return _record_activity(
        "take", services.threads.take(thread_to_change(services, thread_id).thread_id, person), person, services
    )


def release(services: Services, thread_id: str, person: str = "operator") -> views.ThreadSummary:
    """Give a thread back to the agent.

    Replies that were already sent still count toward the cap. The agent does not answer an email that was handed over,
    so if one is still unanswered, a task reminds staff of it.
    """
    thread = thread_to_change(services, thread_id)
    if thread.owner and (email_id := left_unanswered(thread, services)):
        services.queues.send(ThreadReleased(email_id=email_id))
    return _record_activity("release", services.threads.release(thread.thread_id), person, services)


def left_unanswered(thread: Thread, services: Services) -> str | None:
    """Return the id of the latest email that was handed over and that nobody is known to have answered or closed."""
    waiting = thread.handed_over - services.tickets.get(thread.thread_id).settled
    return next((email_id for email_id in reversed(thread.emails) if email_id in waiting), None)


def cancel(services: Services, thread_id: str, person: str) -> views.ThreadSummary:
    """Take the thread, and withdraw its waiting drafts. Their questions go to the inbox, so none is lost."""
    thread = services.threads.take(thread_to_change(services, thread_id).thread_id, person)
    withdraw_drafts(thread, person, services)
    return _record_activity("cancel", thread, person, services)


def withdraw_drafts(thread: Thread, person: str, services: Services) -> None:
    """Cancel each draft in the thread that waits for review, which hands its email over to staff."""
    for email_id in [run.email_id for run in services.runs.get_many(thread.emails) if run.status is RunStatus.REVIEW]:
        while (run := services.runs.get(email_id)) and isinstance(run.event, AwaitingReview):
            cancelled = run.event.escalate(Reason.CANCELLED, f"Cancelled by {person}")
            advance(run, cancelled, RunEntry(name="cancel", at=services.now(), by=person), services)


def change_ticket(thread: Thread, apply: Callable[[Ticket], Ticket], services: Services) -> Thread:
    """Update a thread's ticket with `apply`, and return the thread as it is now.

    If the thread was erased meanwhile, the ticket that we just wrote is deleted and `NotFound` is raised.
    """
    services.tickets.change(thread.thread_id, apply)
    if (current := services.threads.get(thread.thread_id)) is None:
        services.tickets.delete(thread.thread_id)
        raise NotFound("The thread has just been erased.")
    return current


def find_thread(services: Services, thread_id: str) -> Thread:
    thread = services.threads.get(thread_id.strip().lower()[:64])
    if thread is None:
        raise NotFound(f"No thread {thread_id!r}. `replydesk threads list` shows the ids.")
    return thread


def thread_to_change(services: Services, thread_id: str) -> Thread:
    """Find a thread whose status or assignee is about to change, and mark it as changed.

    Without the marker, the directory would notice only a new email.
    """
    thread = find_thread(services, thread_id)
    services.directories.mark_changed(thread.thread_id, services.now())
    return thread


def _record_activity(verb: Verb, thread: Thread, person: str, services: Services) -> views.ThreadSummary:
    activity = Activity(verb=verb, by=person, at=services.now())
    return summary(change_ticket(thread, lambda old: old.with_activity(activity), services))


def _related_runs(thread: Thread, services: Services) -> dict[str, Run]:
    """Return the runs that belong to a thread, including those that did not join it, such as thank-yous.

    For a customer with too much mail to read, return only those that the sweep has listed in `related_emails`.
    """
    if not thread.customer:
        return {}
    customer_key = ids.customer_key(thread.customer)
    if (runs := services.runs.of_customer_if_few(customer_key)) is None:
        runs = services.runs.get_many(thread.related_emails)
    return {run.email_id: run for run in runs if (run.thread_id, run.customer_key) == (thread.thread_id, customer_key)}
