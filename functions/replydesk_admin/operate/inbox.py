"""What needs a person now, longest wait first: drafts, proposed actions and threads that were handed over."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain, islice, starmap
from typing import Literal, NamedTuple

from pydantic import Field

from replydesk.domain.batches import batched
from replydesk.domain.directory import Listing
from replydesk.domain.handling import Handling
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, Shelf
from replydesk.domain.thread import Thread
from replydesk.runtime.desk import Desk
from replydesk.store.handlings import ASSIGNED, UNASSIGNED
from replydesk_admin.operate import views
from replydesk_admin.operate.finding import thread_listings
from replydesk_admin.operate.paging import Found

Kind = Literal["draft", "action", "thread"]

_BATCH = 100


class Waiting(views.View):
    kind: Kind = Field(description="A draft or an action to approve, or a thread to answer.")
    thread_id: str
    email_id: str | None = Field(description="For a draft or an action, the id that settles it.")
    customer: str | None
    customer_name: str
    subject: views.Subject
    department: str | None
    reason: str | None = Field(description="Null for a thread that a colleague assigned.")
    waiting_since: views.Time
    assignee: str | None
    messages: int = Field(description="As a thread has it.")
    calls: list[str] = Field(description="For an action, exactly what would run.")


@dataclass(frozen=True)
class Whose:
    assignee: str | None = None
    """A name, or empty for what is nobody's. None for everyone's."""
    department: str | None = None

    def admits(self, listing: Listing) -> bool:
        theirs = self.assignee is None or self.assignee.casefold() == (listing.assignee or "").casefold()
        return theirs and self.department in (None, listing.department)


class _Entry(NamedTuple):
    thread_id: str
    since: datetime
    review: Run | None = None


def list_inbox(desk: Desk, whose: Whose) -> Found[Waiting]:
    drafts = (_Entry(str(run.thread_id), run.event.received_at, run) for run in desk.runs.on_shelf(Shelf.REVIEW))
    handed = (starmap(_Entry, desk.handlings.waiting(shelf)) for shelf in (UNASSIGNED, ASSIGNED))
    entries: Iterable[_Entry] = heapq.merge(drafts, *handed, key=lambda entry: entry.since)
    if whose != Whose():
        theirs = {thread_id for thread_id, listing in thread_listings(desk).items() if whose.admits(listing)}
        entries = (entry for entry in entries if entry.thread_id in theirs)
    return Found(entries, partial(_read, desk=desk))


def count_waiting(desk: Desk, most: int) -> int:
    """From the index alone, so it may lag by a moment."""
    keys = chain.from_iterable(desk.table.shelf(shelf) for shelf in (UNASSIGNED, ASSIGNED, Shelf.REVIEW))
    return sum(1 for _ in islice(keys, most))


def _read(entries: Iterable[_Entry], desk: Desk) -> Iterator[Waiting]:
    for batch in batched(entries, _BATCH):
        thread_ids = [entry.thread_id for entry in batch]
        threads = {each.thread_id: each for each in desk.threads.get_many(thread_ids)}
        handlings = {each.thread_id: each for each in desk.handlings.get_many(thread_ids)}
        for entry in batch:
            handling = handlings.get(entry.thread_id) or Handling(thread_id=entry.thread_id)
            if entry.thread_id in threads and (entry.review or handling.waits):
                yield _waiting(entry, threads[entry.thread_id], handling, desk)


def _waiting(entry: _Entry, thread: Thread, handling: Handling, desk: Desk) -> Waiting:
    review = entry.review
    reason = review.reason if review else next(filter(None, (wait.reason for wait in handling.waits)), None)
    proposal = desk.dossiers.of(review).proposal if review and reason is Reason.ACTION_REVIEW else None
    return Waiting(
        kind="action" if proposal else "draft" if review else "thread",
        thread_id=thread.thread_id,
        email_id=review.email_id if review else None,
        customer=thread.customer,
        customer_name=thread.customer_name or "",
        subject=thread.subject,
        department=thread.department,
        reason=reason,
        waiting_since=entry.since,
        assignee=handling.assignee,
        messages=handling.messages(thread),
        calls=[str(call) for call in proposal.calls] if proposal else [],
    )
