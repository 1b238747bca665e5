"""Shows a thread, and lets staff take a thread from the agent or give it back."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from replydesk.domain import ids
from replydesk.domain.errors import NotFound, UserError
from replydesk.domain.events import AwaitingReview
from replydesk.domain.hours import has_worked
from replydesk.domain.outcomes import Reason
from replydesk.domain.resolution import Resolution, ThreadResult
from replydesk.domain.run import Run, RunEntry, RunStatus
from replydesk.domain.settings import Settings
from replydesk.domain.tasks import ThreadReleased
from replydesk.domain.thread import UNDELIVERED, Thread
from replydesk.domain.ticket import Activity, ThreadState, Ticket, Verb
from replydesk.readmodel.records import read_records, records_of
from replydesk.runtime.runner import advance
from replydesk.runtime.services import Services
from replydesk.threads.transcript import read_transcript
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import email_detail


def unknown_department_message(services: Services, name: str | None) -> str | None:
    """A sentence that names the near match, if the live settings have no such department."""
    try:
        if name and (live := services.releases.live()):
            live.settings.department(name)
    except UserError as mistake:
        return str(mistake)
    return None


def summary(
    thread: Thread,
    ticket: Ticket | None = None,
    resolution: Resolution | None = None,
    topic: str | None = None,
    state: ThreadState | None = None,
) -> views.ThreadSummary:
    """Describe a thread. A page that only links to the thread can leave out the other arguments."""
    rating = ticket and ticket.rating
    staff_replies = thread.staff_emails.union(ticket.replies if ticket else ()) - thread.refused
    return views.ThreadSummary(
        thread_id=thread.thread_id,
        customer=thread.customer,
        customer_name=thread.customer_name or "",
        subject=thread.subject,
        department=thread.department,
        status=thread.status,
        owner=thread.owner,
        state=state,
        reply_count=thread.reply_count,
        staff_reply_count=len(staff_replies),
        updated_at=thread.updated_at,
        resolution=resolution,
        topic=topic,
        tags=list(ticket.tags) if ticket else [],
        rating=("helpful" if rating.helpful else "unhelpful") if rating else None,
    )


def tickets_of(thread_ids: Sequence[str], services: Services) -> dict[str, Ticket]:
    """Return the ticket of each of these threads, which is an empty one if none is stored."""
    stored = {each.thread_id: each for each in services.tickets.get_many(thread_ids)}
    return {thread_id: stored.get(thread_id) or Ticket(thread_id=thread_id) for thread_id in thread_ids}


def threads_in_review(threads: Iterable[Thread], services: Services) -> set[str]:
    """Return the ids of those threads whose last email has a draft or a proposal that waits for approval."""
    last = (email_id for each in threads for email_id in each.emails[-1:] if email_id not in each.claimed)
    runs = services.runs.get_many_including_erased(last, lambda *_: None)
    return {str(run.thread_id) for run in runs if run.status is RunStatus.REVIEW}


def is_overdue(thread: Thread, ticket: Ticket, draft_since: datetime | None, settings: Settings, now: datetime) -> bool:
    """Whether a thread has waited for staff past its department's target. A snoozed one never has.

    A customer's wait goes on during a snooze. If it is only staff who keep the thread open, it counts from the waking.
    """
    department = settings.departments.get(settings.known_department(thread.department))
    starts = [wait.since if wait.reason else ticket.not_before_waking(wait.since) for wait in ticket.waits]
    since = min(filter(None, (*starts, draft_since)), default=None)
    if not (since and department and department.reply_within_hours) or ticket.is_snoozed(now):
        return False
    target = timedelta(hours=department.reply_within_hours)
    return has_worked(settings.hours, since, now.astimezone(ZoneInfo(settings.timezone)), target)


def current_result(thread: Thread, ticket: Ticket, services: Services) -> ThreadResult:
    """Work out how a thread went from the table alone, so that it is up to date and needs no database."""
    return read_records(thread, ticket, services, _related_runs(thread, services)).result


def thread_with_ticket(thread: Thread, services: Services) -> views.ThreadWithTicket:
    """Return a thread's summary together with its ticket: the assignee, why it waits, and staff's activity."""
    ticket = services.tickets.get(thread.thread_id)
    return _with_ticket(thread, ticket, current_result(thread, ticket, services), services)


def _with_result(
    thread: Thread, ticket: Ticket, result: ThreadResult, draft_since: datetime | None, services: Services
) -> views.ThreadSummary:
    topic, now = result.topic and services.topics.get().name(result.topic), services.now()
    state = ticket.state(thread, now, in_review=draft_since is not None)
    return summary(thread, ticket, result.resolution_at(now), topic, state)


def _draft_since(thread: Thread, services: Services) -> datetime | None:
    """If the thread's last email waits for review, when the oldest email that waits with it arrived."""
    if not thread.emails or thread.emails[-1] in thread.claimed | thread.handed_over:
        return None
    runs = services.runs.get_many(thread.unanswered(thread.emails[-1]))
    waiting = {run.email_id: run.event.received_at for run in runs if run.status is RunStatus.REVIEW}
    return min(waiting.values()) if thread.emails[-1] in waiting else None


def _with_ticket(thread: Thread, ticket: Ticket, result: ThreadResult, services: Services) -> views.ThreadWithTicket:
    draft_since = _draft_since(thread, services)
    described = _with_result(thread, ticket, result, draft_since, services)
    return views.ThreadWithTicket(
        **dict(described),
        overdue=is_overdue(thread, ticket, draft_since, services.live_settings(), services.now()),
        snoozed_until=ticket.snooze.until if ticket.snooze and described.state == "snoozed" else None,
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
    ticket, transcript = services.tickets.get(thread.thread_id), read_transcript(thread, services)
    # Read staff's replies and actions by id, since the index may not list one that was queued a moment ago.
    queued = services.runs.get_many([*ticket.replies, *sorted(thread.staff_actions)])
    runs = {**_related_runs(thread, services), **{run.email_id: run for run in queued}, **transcript.runs}
    # A transcript leaves out the earliest emails of a very long thread.
    earlier = services.runs.get_many(email_id for email_id in thread.emails if email_id not in runs)
    result = records_of(thread, ticket, [*earlier, *runs.values()], services).result
    failures = (failure.split(":") for failure in sorted(thread.failures))
    return views.ThreadDetail(
        **dict(_with_ticket(thread, ticket, result, services)),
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
        "take", services.threads.take(find_thread(services, thread_id).thread_id, person), person, services
    )


def release(services: Services, thread_id: str, person: str = "operator") -> views.ThreadSummary:
    """Give a thread back to the agent.

    Replies that were already sent still count toward the cap. The agent does not answer an email that was handed over,
    so if one is still unanswered, a task reminds staff of it.
    """
    thread = find_thread(services, thread_id)
    if thread.owner and (email_id := left_unanswered(thread, services)):
        services.queues.send(ThreadReleased(email_id=email_id))
    return _record_activity("release", services.threads.release(thread.thread_id), person, services)


def left_unanswered(thread: Thread, services: Services) -> str | None:
    """Return the id of the latest email that was handed over and that nobody is known to have answered or closed."""
    waiting = thread.handed_over - services.tickets.get(thread.thread_id).settled
    return next((email_id for email_id in reversed(thread.emails) if email_id in waiting), None)


def cancel(services: Services, thread_id: str, person: str) -> views.ThreadSummary:
    """Take the thread, and withdraw its waiting drafts. Their questions go to the inbox, so none is lost."""
    thread = services.threads.take(find_thread(services, thread_id).thread_id, person)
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
        raise NotFound(f"No thread {thread_id!r}.", hint="`replydesk threads list` shows the ids.")
    return thread


def _record_activity(verb: Verb, thread: Thread, person: str, services: Services) -> views.ThreadSummary:
    activity = Activity(verb=verb, by=person, at=services.now())
    # Once the agent has a thread again, the customer's next email is no longer one that staff wait for.
    changes = {"replied_at": None} if verb == "release" else {}
    thread = change_ticket(thread, lambda old: old.with_activity(activity).model_copy(update=changes), services)
    ticket = services.tickets.get(thread.thread_id)
    result = current_result(thread, ticket, services)
    return _with_result(thread, ticket, result, _draft_since(thread, services), services)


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
