"""The inbox: the drafts, proposed actions and handed-over threads that wait for staff, longest wait first."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain, islice, starmap
from typing import Any, Literal, NamedTuple

from pydantic import Field

from replydesk.actions.wording import on_one_line, summary_of
from replydesk.domain.backports import batched
from replydesk.domain.context import EmailContext
from replydesk.domain.errors import DatabaseUnavailable
from replydesk.domain.events import ReadEvent
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Ticket, same_person
from replydesk.mail.secrets import masked_excerpt
from replydesk.readmodel import lists
from replydesk.runtime.services import Services
from replydesk_admin.operate import views
from replydesk_admin.operate.paging import LazyRows

Kind = Literal["draft", "action", "thread"]

_BATCH = 50
"""How many rows are read at a time. Each batch costs a fixed number of calls to DynamoDB."""
_FILTER_BATCH = 500


class InboxRow(views.View):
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
    notes: int = Field(description="How many notes staff have left on the thread.")
    preview: str = Field(description="The first words of the customer's last email. It may be empty in a long thread.")
    calls: list[str] = Field(description="For an action, exactly what would run.")
    summaries: list[str] = Field(description="Each of those calls in plain words.")


@dataclass(frozen=True)
class InboxSelection:
    """Selects rows of the inbox by assignee and department."""

    assignee: str | None = None
    """A staff member's name, an empty string for unassigned threads, or None for all threads."""
    department: str | None = None

    def matches(self, assignee: str | None, department: str | None) -> bool:
        theirs = self.assignee is None or same_person(self.assignee, assignee or "")
        return theirs and self.department in (None, department)


class _InboxEntry(NamedTuple):
    listed_id: str
    """The email's id for a draft, and otherwise the thread's id."""
    since: datetime
    is_draft: bool = False


def list_inbox(services: Services, whose: InboxSelection) -> LazyRows[InboxRow]:
    def read(entries: Iterable[_InboxEntry]) -> Iterator[InboxRow]:
        return (row for row in _read_rows(entries, services) if whose.matches(row.assignee, row.department))

    return LazyRows(partial(_matching_entries, whose, services), read)


def count_waiting(services: Services, limit: int) -> int:
    """Count the rows in the inbox, up to `limit`. This reads only the index, so it may lag by a moment."""
    return sum(1 for _ in islice(_all_entries(services, expected=limit), limit))


def _matching_entries(whose: InboxSelection, services: Services, expected: int | None) -> Iterable[_InboxEntry]:
    if whose == InboxSelection():
        return _all_entries(services, expected)
    return _selected(_all_entries(services), whose, services)


def _selected(entries: Iterable[_InboxEntry], whose: InboxSelection, services: Services) -> Iterator[_InboxEntry]:
    """Yield the entries that the selection matches.

    The read model answers for a whole batch at once. Whatever it lacks is read from the table, so that staff can work
    through their own inbox while the database is down.
    """
    is_database_up = True
    for batch in batched(entries, _FILTER_BATCH):
        thread_ids, drafts = ([it.listed_id for it in batch if it.is_draft == is_draft] for is_draft in (False, True))
        try:
            stored = lists.inbox_owners(services, thread_ids, drafts) if is_database_up else {}
        except DatabaseUnavailable:
            stored, is_database_up = {}, False
        unknown = _read_rows((entry for entry in batch if entry.listed_id not in stored), services)
        facts: dict[str, Any] = {**stored, **{row.email_id or row.thread_id: row for row in unknown}}
        yield from (
            it for it in batch if (row := facts.get(it.listed_id)) and whose.matches(row.assignee, row.department)
        )


def _all_entries(services: Services, expected: int | None = None) -> Iterable[_InboxEntry]:
    drafts = (_InboxEntry(*each, is_draft=True) for each in services.runs.drafts(expected=expected))
    handed = starmap(_InboxEntry, services.tickets.waiting(expected=expected))
    return heapq.merge(drafts, handed, key=lambda entry: entry.since)


def _read_rows(entries: Iterable[_InboxEntry], services: Services) -> Iterator[InboxRow]:
    """Read the row for each entry, and drop those that have stopped waiting since the index listed them."""
    for batch in batched(entries, _BATCH):
        runs = services.runs.get_many(entry.listed_id for entry in batch if entry.is_draft)
        drafts = {run.email_id: run for run in runs if run.status is RunStatus.REVIEW}
        thread_ids = [
            str(drafts[entry.listed_id].thread_id) if entry.listed_id in drafts else entry.listed_id for entry in batch
        ]
        threads = {each.thread_id: each for each in services.threads.get_many(thread_ids)}
        tickets = {each.thread_id: each for each in services.tickets.get_many(thread_ids)}
        previews = _previews([thread.emails[-1] for thread in threads.values() if thread.emails], drafts, services)
        for entry, thread_id in zip(batch, thread_ids, strict=True):
            draft, ticket = drafts.get(entry.listed_id), tickets.get(thread_id) or Ticket(thread_id=thread_id)
            if thread_id in threads and (draft or ticket.waits):
                yield _inbox_row(entry.since, draft, threads[thread_id], ticket, previews.get(thread_id, ""), services)


def _previews(email_ids: Sequence[str], known: Mapping[str, Run], services: Services) -> dict[str | None, str]:
    """Return the first words of each of these emails, by thread id.

    An email gets no preview if its context is in the bucket, which would cost a read for each row, or if its run is
    damaged, which must not hide the row.
    """
    others = services.runs.get_many_including_erased((each for each in email_ids if each not in known), lambda *_: None)
    return {
        run.thread_id: masked_excerpt(run.event.context.email.new_text)
        for run in chain(others, (known[each] for each in email_ids if each in known))
        if isinstance(run.event, ReadEvent) and isinstance(run.event.context, EmailContext)
    }


def _inbox_row(
    since: datetime, review: Run | None, thread: Thread, ticket: Ticket, preview: str, services: Services
) -> InboxRow:
    reason = review.reason if review else next(filter(None, (wait.reason for wait in ticket.waits)), None)
    proposal = services.contexts.of(review).proposal if review and reason is Reason.ACTION_REVIEW else None
    return InboxRow(
        kind="action" if proposal else "draft" if review else "thread",
        thread_id=thread.thread_id,
        email_id=review.email_id if review else None,
        customer=thread.customer,
        customer_name=thread.customer_name or "",
        subject=thread.subject,
        department=thread.department,
        reason=reason,
        waiting_since=since,
        assignee=ticket.assignee,
        messages=ticket.messages(thread),
        notes=sum(activity.verb == "note" for activity in ticket.activities),
        preview=preview,
        calls=[str(call) for call in proposal.calls] if proposal else [],
        summaries=[on_one_line(summary_of(call)) for call in proposal.calls] if proposal else [],
    )
