"""Finding and showing threads, and taking them from the agent or giving them back."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from replydesk.conversation.transcript import read_transcript
from replydesk.domain import ids
from replydesk.domain.errors import NotFound
from replydesk.domain.events import AwaitingReview
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Entry, Run
from replydesk.domain.thread import Status, Thread
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import advance
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import email_detail


@dataclass(frozen=True)
class Filter:
    status: Status | None = None
    department: str | None = None
    customer: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    search: str = ""
    """Words that must all be in the customer's address, the subject or the id."""

    def admits(self, thread: Thread) -> bool:
        searched = f"{thread.customer} {thread.subject} {thread.thread_id}".casefold()
        return (
            self.status in (None, thread.status)
            and self.department in (None, thread.department)
            and (self.since is None or self.since <= thread.updated_at)
            and (self.until is None or thread.updated_at <= self.until)
            and all(word in searched for word in self.search.casefold().split())
        )


def list_threads(desk: Desk, wanted: Filter) -> Iterator[views.Thread]:
    """Newest first. Threads are fetched as they are consumed, so take only the page that is needed."""
    if wanted.customer:
        theirs = desk.threads.of_customer(ids.customer_key(wanted.customer))
        threads = iter(sorted(theirs, key=lambda thread: thread.updated_at, reverse=True))
    else:
        threads = desk.threads.recent(wanted.since, wanted.until)
    return (summary(thread) for thread in threads if wanted.admits(thread))


def summary(thread: Thread) -> views.Thread:
    return views.Thread(
        thread_id=thread.thread_id,
        customer=thread.customer,
        subject=thread.subject,
        department=thread.department,
        status=thread.status,
        owner=thread.person,
        reply_count=thread.reply_count,
        updated_at=thread.updated_at,
    )


def show_thread(desk: Desk, thread_id: str) -> views.ThreadDetail:
    thread = find_thread(desk, thread_id)
    transcript = read_transcript(thread, desk)
    runs = {**_runs_beside(thread, desk), **transcript.runs}
    failures = (failure.split(":") for failure in sorted(thread.failures))
    return views.ThreadDetail(
        **dict(summary(thread)),
        delivery_failures=[views.DeliveryFailure(failure=kind, email_id=email_id) for kind, email_id in failures],
        transcript=[views.Turn(**dict(turn)) for turn in transcript.turns],
        emails=[email_detail(run, desk) for run in sorted(runs.values(), key=lambda run: run.event.received_at)],
    )


def take(desk: Desk, thread_id: str, person: str) -> views.Thread:
    return summary(desk.threads.take(find_thread(desk, thread_id).thread_id, person))


def release(desk: Desk, thread_id: str) -> views.Thread:
    """The replies already sent still count toward the cap."""
    return summary(desk.threads.release(find_thread(desk, thread_id).thread_id))


def cancel(desk: Desk, thread_id: str, person: str) -> views.Thread:
    """Take the thread, and withdraw its waiting drafts. Their questions go to the inbox, so none is lost."""
    thread = desk.threads.take(find_thread(desk, thread_id).thread_id, person)
    for email_id in thread.emails:
        while (run := desk.runs.get(email_id)) and isinstance(run.event, AwaitingReview):
            cancelled = run.event.escalate(Reason.CANCELLED, f"Cancelled by {person}")
            advance(run, cancelled, Entry(name="cancel", at=desk.now(), by=person), desk)
    return summary(thread)


def find_thread(desk: Desk, thread_id: str) -> Thread:
    thread = desk.threads.get(thread_id.strip().lower()[:64])
    if thread is None:
        raise NotFound(f"No thread {thread_id!r}. `replydesk threads list` shows the ids.")
    return thread


def _runs_beside(thread: Thread, desk: Desk) -> dict[str, Run]:
    """Thank-yous, duplicates and staff commands belong to a thread without joining it."""
    runs = desk.runs.of_customer(ids.customer_key(thread.customer)) if thread.customer else ()
    return {run.email_id: run for run in runs if run.thread_id == thread.thread_id}
