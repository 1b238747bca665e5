"""Stores tickets in the table. A ticket holds what staff track about a thread: its assignee, notes and activity.

A ticket that waits for staff is listed in one of two index partitions, according to whether it has an assignee. A
third lists the snoozed tickets by the time that they wake, and a fourth those that wait for the customer.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

from replydesk.domain.ticket import Ticket
from replydesk.store.table import Item, Table, in_partition

PREFIX = "handling#"
_UNASSIGNED, _ASSIGNED, _SNOOZED, _REPLIED = "unassigned", "assigned", "snoozed", "replied"
_NEVER = datetime(9999, 1, 1, tzinfo=UTC)


class Tickets:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, thread_id: str) -> Ticket:
        """Return a thread's ticket, or an empty ticket if none is stored."""
        return _parse(thread_id, self._table.get(PREFIX + thread_id))

    def get_many(self, thread_ids: Iterable[str]) -> Iterator[Ticket]:
        items = self._table.get_many(PREFIX + thread_id for thread_id in thread_ids)
        return (Ticket.model_validate_json(item["record"]) for item in items)

    def waiting(self, *, expected: int | None = None) -> Iterator[tuple[str, datetime]]:
        """Yield the id of each thread that waits for staff, with the time that its wait began, longest wait first.

        This reads only the index, which may be out of date. It leaves out those that have been snoozed: see `snoozed`.
        """
        partitions = (self._table.list_dated_keys(name, expected=expected) for name in (_UNASSIGNED, _ASSIGNED))
        return ((pk.removeprefix(PREFIX), since) for pk, since in heapq.merge(*partitions, key=lambda each: each[1]))

    def snoozed(
        self, since: datetime | None = None, until: datetime | None = None, *, expected: int | None = None
    ) -> Iterator[tuple[str, datetime]]:
        """Yield the id of each thread whose snooze ends in a period, with that time, soonest first.

        A snooze that lasts until the customer writes ends in the far future. This reads only the index.
        """
        dated = self._table.list_dated_keys(_SNOOZED, since, until, expected=expected)
        return ((pk.removeprefix(PREFIX), at) for pk, at in dated)

    def replied(self, since: datetime, *, expected: int | None = None) -> Iterator[str]:
        """Yield the ids of the threads that wait for the customer, latest reply first. This reads only the index."""
        pks = self._table.list_keys(_REPLIED, since, newest_first=True, expected=expected)
        return (pk.removeprefix(PREFIX) for pk in pks)

    def change(self, thread_id: str, apply: Callable[[Ticket], Ticket]) -> Ticket:
        """Store the result of calling `apply` on a thread's ticket, and return it.

        If another write comes first, `apply` is called again on the ticket that it left.
        """
        old = self.get(thread_id)
        while (new := apply(old)) != old:
            new = new.model_copy(update={"revision": old.revision + 1})
            unchanged = "attribute_not_exists(pk) OR #revision = :loaded"
            won, stored = self._table.put(_item(new), unchanged, loaded=old.revision)
            if won:
                return new
            old = _parse(thread_id, stored)
        return old

    def delete(self, thread_id: str) -> None:
        self._table.delete(PREFIX + thread_id)


def _item(ticket: Ticket) -> Item:
    item: Item = {
        "pk": PREFIX + ticket.thread_id,
        "revision": ticket.revision,
        "record": ticket.model_dump_json(exclude_none=True),
    }
    if ticket.snooze:
        item |= in_partition(_SNOOZED, ticket.snooze.until or _NEVER)
    elif ticket.waiting_since:
        item |= in_partition(_ASSIGNED if ticket.assignee else _UNASSIGNED, ticket.waiting_since)
    elif ticket.replied_at:
        item |= in_partition(_REPLIED, ticket.replied_at)
    return item


def _parse(thread_id: str, item: Item | None) -> Ticket:
    return Ticket.model_validate_json(item["record"]) if item else Ticket(thread_id=thread_id)
