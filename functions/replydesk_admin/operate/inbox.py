"""The inbox: one row for each thread that waits for staff, is snoozed, or waits for the customer.

These views are listed from partitions of the table's index that hold only such threads. So they need no database, and
cost the same however much mail is stored.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, islice, starmap
from typing import Literal, NamedTuple

from pydantic import Field

from replydesk.actions.wording import on_one_line, summary_of
from replydesk.domain.backports import batched
from replydesk.domain.context import EmailContext
from replydesk.domain.errors import DatabaseUnavailable
from replydesk.domain.events import ParsedEvent
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import WAITS_FOR_CUSTOMER, ThreadState, Ticket, same_person
from replydesk.mail.secrets import masked_excerpt
from replydesk.readmodel import lists
from replydesk.readmodel.rows import storable
from replydesk.runtime.services import Services
from replydesk.threads.review import review_version
from replydesk_admin.operate import thread_lists, views
from replydesk_admin.operate.paging import LazyRows
from replydesk_admin.operate.threads import is_overdue, threads_in_review, tickets_of

RowKind = Literal["draft", "action", "thread"]
ViewName = Literal["open", "snoozed", "waiting", "all"]

_BATCH = 50
"""How many rows are read at a time. Each batch costs a fixed number of calls to DynamoDB."""
_FILTER_BATCH = 500
_MAX_SEARCHED = 200
"""How far down a view `next_item` looks for a thread whose place it does not know."""
_MAX_FROM_TABLE = 110
"""A list with no filter uses the database only beyond this many entries, so its first pages never wait for it."""


class InboxRow(views.View):
    kind: RowKind = Field(description="A draft or an action to approve, or a thread to answer.")
    thread_id: str
    email_id: str | None = Field(description="For a draft or an action, the id that settles it.")
    version: str | None = Field(description="For a draft or an action, as its review has it.")
    customer: str | None
    customer_name: str
    subject: views.Subject
    department: str | None
    reason: str | None = Field(description="Null for a thread that a colleague assigned.")
    state: ThreadState = Field(description="As a thread has it.")
    waiting_since: views.Time = Field(description="If nothing waits for staff, the time of the thread's last email.")
    overdue: bool = Field(description="It has waited for staff for longer than its department's target.")
    snoozed_until: views.Time | None = Field(description="Null unless it is snoozed until a time.")
    assignee: str | None
    tags: list[str]
    messages: int = Field(description="As a thread has it.")
    notes: int = Field(description="How many notes staff have left on the thread.")
    preview: str = Field(description="The first words of the customer's last email. It may be empty in a long thread.")
    calls: list[str] = Field(description="For an action, exactly what would run.")
    summaries: list[str] = Field(description="Each of those calls in plain words.")


@dataclass(frozen=True)
class InboxSelection:
    """A view of the inbox, and the filters on it."""

    assignee: str | None = None
    """A staff member's name, an empty string for unassigned threads, or None for all threads."""
    department: str | None = None
    tag: str | None = None
    view: ViewName = "open"
    """`open` has the longest wait first, and `snoozed` the soonest to wake. The others have the newest first."""

    @property
    def is_filtered(self) -> bool:
        return self.assignee is not None or bool(self.department or self.tag)

    @property
    def stored_tag(self) -> str:
        return " ".join((self.tag or "").lower().split())

    def matches(self, assignee: str | None, department: str | None, has_tag: bool) -> bool:
        assignee_matches = self.assignee is None or same_person(self.assignee, assignee or "")
        return assignee_matches and self.department in (None, department) and (has_tag or not self.tag)


class _InboxEntry(NamedTuple):
    listed_id: str
    """The email's id for a draft, and otherwise the thread's id."""
    since: datetime | None = None
    """When the wait for staff began, if the index says so."""
    is_draft: bool = False


def list_inbox(services: Services, selection: InboxSelection, settings: Settings | None = None) -> LazyRows[InboxRow]:
    """Return the rows of a selection. Pass the live `settings` if you already have them, to save a read."""
    read_rows = partial(_read_rows, selection, settings or services.live_settings(), services)
    return LazyRows(partial(_thread_entries, selection, services), read_rows)


def next_item(
    services: Services,
    selection: InboxSelection,
    after: str = "",
    since: datetime | None = None,
    *,
    person: str | None = None,
) -> InboxRow | None:
    """Return the row that follows the thread `after` in a selection, or the first row if that was the last.

    `since` is the `waiting_since` that the thread had. It marks its place once it has left the view. With `person`,
    threads that are assigned to somebody else are passed over, unless the selection asks for that assignee.
    """
    passed, entries = [], iter(_thread_entries(selection, services, _BATCH))
    for entry in entries if after or since else ():
        if entry.listed_id == after:
            break
        if since and entry.since and entry.since > since:
            entries = chain([entry], entries)
            break
        passed.append(entry)
        if len(passed) >= _MAX_SEARCHED and not (since and entry.since):
            entries = iter(())
            break
    following = (entry for entry in chain(entries, passed) if entry.listed_id != after)
    # The very next thread is usually the one, so it is read alone.
    read_rows = partial(_read_rows, selection, services.live_settings(), services)
    rows = chain(read_rows(islice(following, 1)), read_rows(following))
    if person is not None and selection.assignee is None:
        return next((row for row in rows if not row.assignee or same_person(row.assignee, person)), None)
    return next(rows, None)


def count_waiting(services: Services, limit: int) -> int:
    """Count the open threads, up to `limit`. The count comes from the index, so it may lag by a moment."""
    return _count(InboxSelection(), services, limit)


def count_views(services: Services, person: str, limit: int = 100) -> dict[str, int]:
    """Count the threads that are `open`, those of them that are `mine` and `unassigned`, and the `snoozed` ones."""
    selections = {
        "open": InboxSelection(),
        "mine": InboxSelection(person),
        "unassigned": InboxSelection(""),
        "snoozed": InboxSelection(view="snoozed"),
    }
    return {name: _count(selection, services, limit) for name, selection in selections.items()}


def _count(selection: InboxSelection, services: Services, limit: int) -> int:
    return sum(1 for _ in islice(_thread_entries(selection, services, limit), limit))


def _thread_entries(selection: InboxSelection, services: Services, expected: int | None) -> Iterator[_InboxEntry]:
    """Yield one entry for each thread in a selection, with the thread's id, in the order of the view."""
    now, page_size = services.now(), None if selection.is_filtered else expected
    match selection.view:
        case "all":
            conditions = [] if selection.assignee is None else [lists.is_assigned_to(storable(selection.assignee))]
            thread_filter = thread_lists.Filter(
                department=selection.department, tag=selection.tag, conditions=conditions
            )
            return map(_InboxEntry, thread_lists.list_threads(services, thread_filter).keys(expected))
        case "waiting":
            replied = services.tickets.replied(now - WAITS_FOR_CUSTOMER, expected=page_size)
            return _selected(map(_InboxEntry, replied), selection, services, expected)
        case "snoozed":
            snoozed = services.tickets.snoozed(now + timedelta.resolution, expected=page_size)
            return _selected((_InboxEntry(thread_id) for thread_id, _ in snoozed), selection, services, expected)
    return _open_entries(selection, services, expected)


def _open_entries(selection: InboxSelection, services: Services, expected: int | None) -> Iterator[_InboxEntry]:
    """Yield the open threads, longest wait first. One whose snooze has ended goes back to the place that it had."""
    now, page_size = services.now(), None if selection.is_filtered else expected
    snoozes = dict(services.tickets.snoozed())
    woken = services.tickets.get_many(thread_id for thread_id, until in snoozes.items() if until <= now)
    by_time = heapq.merge(
        services.tickets.waiting(expected=page_size),
        sorted(((it.thread_id, it.waiting_since) for it in woken if it.waiting_since), key=lambda each: each[1]),
        ((*each, True) for each in services.runs.drafts(expected=page_size)),
        key=lambda each: each[1],
    )
    skipped = {thread_id for thread_id, until in snoozes.items() if until > now}
    for entry in _selected(starmap(_InboxEntry, by_time), selection, services, expected):
        if entry.listed_id not in skipped:
            skipped.add(entry.listed_id)
            yield entry


def _selected(
    entries: Iterator[_InboxEntry], selection: InboxSelection, services: Services, expected: int | None
) -> Iterator[_InboxEntry]:
    """Yield the entries that the filters match, each with its thread's id.

    The read model answers for a whole batch at once. Whatever it lacks is read from the table, so that staff can work
    through their own inbox while the database is down. A draft that a newer email has overtaken cannot be sent, so it
    counts only for how long the customer has waited, if the newer email waits for review too.
    """
    if not selection.is_filtered:
        for batch in batched(islice(entries, _MAX_FROM_TABLE), min(expected or _BATCH, _MAX_FROM_TABLE)):
            yield from _with_thread_ids(batch, _select_from_table(batch, selection, services))
    is_database_up, tag = True, storable(selection.stored_tag)
    for batch in batched(entries, _FILTER_BATCH):
        drafts = [it.listed_id for it in batch if it.is_draft]
        thread_ids = [it.listed_id for it in batch if selection.is_filtered and not it.is_draft]
        try:
            stored = (
                lists.inbox_facts(services, thread_ids, drafts, tag)
                if is_database_up and (drafts or thread_ids)
                else {}
            )
        except DatabaseUnavailable:
            stored, is_database_up = {}, False
        found = _select_from_table([it for it in batch if it.listed_id not in stored], selection, services)
        for listed_id, row in stored.items():
            is_current = listed_id in (row.thread_id, row.last_email) or row.last_email_status == RunStatus.REVIEW
            if is_current and selection.matches(row.assignee, row.department, row.has_tag):
                found[listed_id] = row.thread_id
        yield from _with_thread_ids(batch, found)


def _with_thread_ids(entries: Iterable[_InboxEntry], thread_ids: dict[str, str]) -> Iterator[_InboxEntry]:
    return (_InboxEntry(thread_ids[it.listed_id], it.since) for it in entries if it.listed_id in thread_ids)


def _select_from_table(entries: Sequence[_InboxEntry], selection: InboxSelection, services: Services) -> dict[str, str]:
    """Map the listed id of each entry that the filters match to its thread's id."""
    runs = services.runs.get_many(it.listed_id for it in entries if it.is_draft)
    drafts = {run.email_id: str(run.thread_id) for run in runs if run.status is RunStatus.REVIEW}
    found = {it.listed_id: it.listed_id for it in entries if not it.is_draft} | drafts
    needed = list((found if selection.is_filtered else drafts).values())
    threads = {each.thread_id: each for each in services.threads.get_many(needed)}
    overtaken = (each for each in threads.values() if not drafts.keys().isdisjoint(each.emails[:-1]))
    in_review = threads_in_review(overtaken, services)
    for email_id, thread_id in drafts.items():
        if thread_id not in threads or (threads[thread_id].is_overtaken(email_id) and thread_id not in in_review):
            del found[email_id]
    if not selection.is_filtered:
        return found
    tickets = tickets_of(list(threads), services)
    matching = {thread_id for thread_id, thread in threads.items() if _matches(selection, thread, tickets[thread_id])}
    return {listed_id: thread_id for listed_id, thread_id in found.items() if thread_id in matching}


def _matches(selection: InboxSelection, thread: Thread, ticket: Ticket) -> bool:
    return selection.matches(ticket.assignee, thread.department, selection.stored_tag in ticket.tags)


def _read_rows(
    selection: InboxSelection, settings: Settings, services: Services, entries: Iterable[_InboxEntry]
) -> Iterator[InboxRow]:
    """Read the row for each thread, and drop those that have left the selection since they were listed."""
    for batch in batched(entries, _BATCH):
        since = {entry.listed_id: entry.since for entry in batch}
        threads, tickets = list(services.threads.get_many(since)), tickets_of(list(since), services)
        # A damaged run must not hide its thread's row.
        last_emails = (email_id for thread in threads for email_id in thread.emails[-1:])
        last = {run.thread_id: run for run in services.runs.get_many_including_erased(last_emails, lambda *_: None)}
        for thread in threads:
            ticket = tickets[thread.thread_id]
            row = _inbox_row(since[thread.thread_id], last.get(thread.thread_id), thread, ticket, settings, services)
            if selection.view in ("all", row.state) and _matches(selection, thread, ticket):
                yield row


def _preview(run: Run | None) -> str:
    """Return an email's first words, or "" if its context is in the bucket and would cost one more read per row."""
    if run and isinstance(run.event, ParsedEvent) and isinstance(run.event.context, EmailContext):
        return masked_excerpt(run.event.context.email.new_text)
    return ""


def _inbox_row(
    since: datetime | None, last: Run | None, thread: Thread, ticket: Ticket, settings: Settings, services: Services
) -> InboxRow:
    review, now = last if last and last.status is RunStatus.REVIEW else None, services.now()
    context = services.contexts.of(review) if review else None
    reason = review.reason if review else next(filter(None, (wait.reason for wait in ticket.waits)), None)
    proposal = context.proposal if context and reason is Reason.ACTION_REVIEW else None
    # If `since` is not when the ticket began to wait, it comes from a draft. That may be an older draft that this one
    # overtook, and then the customer has waited since the older one.
    earlier = since if since != ticket.waiting_since else None
    draft_since = min(filter(None, (review.event.received_at, earlier))) if review else None
    state = ticket.state(thread, now, in_review=review is not None)
    return InboxRow(
        kind="action" if proposal else "draft" if review else "thread",
        thread_id=thread.thread_id,
        email_id=review.email_id if review else None,
        version=review_version(review, context) if review and context else None,
        customer=thread.customer,
        customer_name=thread.customer_name or "",
        subject=thread.subject,
        department=thread.department,
        reason=reason,
        state=state,
        waiting_since=min(filter(None, (ticket.waiting_since, draft_since)), default=thread.updated_at),
        overdue=is_overdue(thread, ticket, draft_since, settings, now),
        snoozed_until=ticket.snooze.until if ticket.snooze and state == "snoozed" else None,
        assignee=ticket.assignee,
        tags=list(ticket.tags),
        messages=ticket.messages(thread),
        notes=sum(activity.verb == "note" for activity in ticket.activities),
        preview=_preview(last),
        calls=[str(call) for call in proposal.calls] if proposal else [],
        summaries=[on_one_line(summary_of(call)) for call in proposal.calls] if proposal else [],
    )
