"""What needs a person now, longest wait first: drafts, proposed actions and threads that were handed over."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from typing import Literal, NamedTuple

from pydantic import Field

from replydesk.domain.batches import batched
from replydesk.domain.handling import Handling
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, Shelf
from replydesk.domain.thread import Thread
from replydesk.runtime.desk import Desk
from replydesk.store.handlings import ASSIGNED, UNASSIGNED
from replydesk_admin.operate import views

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


class _Entry(NamedTuple):
    since: datetime
    thread_id: str
    cause: Run | Handling


def list_inbox(desk: Desk, whose: Whose) -> Iterator[Waiting]:
    """Fetched as they are consumed, so take only the page that is needed."""
    shelves = [UNASSIGNED, ASSIGNED] if whose.assignee is None else [ASSIGNED if whose.assignee else UNASSIGNED]
    drafts = (_Entry(run.event.received_at, str(run.thread_id), run) for run in desk.runs.on_shelf(Shelf.REVIEW))
    handed = [
        (_Entry(each.waits[0].since, each.thread_id, each) for each in desk.handlings.on_shelf(shelf))
        for shelf in shelves
    ]
    for batch in batched(heapq.merge(drafts, *handed, key=lambda entry: entry.since), _BATCH):
        yield from _admitted(batch, whose, desk)


def count_waiting(desk: Desk, most: int) -> int:
    """From the index alone, so it may lag by a moment."""
    keys = chain.from_iterable(desk.table.shelf(shelf) for shelf in (UNASSIGNED, ASSIGNED, Shelf.REVIEW))
    return sum(1 for _ in islice(keys, most))


def _admitted(entries: Sequence[_Entry], whose: Whose, desk: Desk) -> Iterator[Waiting]:
    threads = {thread.thread_id: thread for thread in desk.threads.get_many(entry.thread_id for entry in entries)}
    reviewed = desk.handlings.get_many(entry.thread_id for entry in entries if isinstance(entry.cause, Run))
    handlings = {handling.thread_id: handling for handling in reviewed}
    for entry in entries:
        thread = threads.get(entry.thread_id)
        handling = entry.cause if isinstance(entry.cause, Handling) else handlings.get(entry.thread_id)
        handling = handling or Handling(thread_id=entry.thread_id)
        theirs = whose.assignee is None or whose.assignee.casefold() == (handling.assignee or "").casefold()
        if thread and theirs and whose.department in (None, thread.department):
            yield _waiting(entry, thread, handling, desk)


def _waiting(entry: _Entry, thread: Thread, handling: Handling, desk: Desk) -> Waiting:
    cause = entry.cause
    reason = cause.reason if isinstance(cause, Run) else next(filter(None, (w.reason for w in cause.waits)), None)
    proposal = desk.dossiers.of(cause).proposal if isinstance(cause, Run) and reason is Reason.ACTION_REVIEW else None
    return Waiting(
        kind="action" if proposal else "draft" if isinstance(cause, Run) else "thread",
        thread_id=thread.thread_id,
        email_id=cause.email_id if isinstance(cause, Run) else None,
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
