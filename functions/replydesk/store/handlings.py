"""Handlings in the table. One that waits is on a shelf, and those two shelves are the inbox."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from replydesk.domain.handling import Handling
from replydesk.store.table import MOST_KEYS, Item, Table, stamp

PREFIX = "handling#"
UNASSIGNED, ASSIGNED = "unassigned", "assigned"


class Handlings:
    def __init__(self, table: Table) -> None:
        self._table = table

    def key(self, thread_id: str) -> str:
        return PREFIX + thread_id

    def get(self, thread_id: str) -> Handling:
        return _handling(thread_id, self._table.get(PREFIX + thread_id))

    def get_many(self, thread_ids: Iterable[str]) -> Iterator[Handling]:
        items = self._table.get_many(PREFIX + thread_id for thread_id in thread_ids)
        return (Handling.model_validate_json(item["record"]) for item in items)

    def assignees(self, thread_ids: Iterable[str]) -> dict[str, str]:
        return {each.thread_id: each.assignee for each in self.get_many(thread_ids) if each.assignee}

    def waiting(self, shelf: str, *, expected: int = MOST_KEYS) -> Iterator[tuple[str, datetime]]:
        """Threads' ids, longest wait first, each with its start. From the index alone, which lags."""
        return ((pk.removeprefix(PREFIX), since) for pk, since in self._table.dated(shelf, expected=expected))

    def change(self, thread_id: str, how: Callable[[Handling], Handling]) -> Handling:
        """If another write comes first, `how` is applied again, to what that one left."""
        old = self.get(thread_id)
        while (new := how(old)) != old:
            new = new.model_copy(update={"revision": old.revision + 1})
            unmoved = "attribute_not_exists(pk) OR #revision = :loaded"
            won, stored = self._table.put(_item(new), unmoved, loaded=old.revision)
            if won:
                return new
            old = _handling(thread_id, stored)
        return old

    def delete(self, thread_id: str) -> None:
        self._table.delete(PREFIX + thread_id)


def _shelf(handling: Handling) -> str | None:
    return (ASSIGNED if handling.assignee else UNASSIGNED) if handling.waits else None


def _item(handling: Handling) -> Item:
    return {
        "pk": PREFIX + handling.thread_id,
        "revision": handling.revision,
        "record": handling.model_dump_json(exclude_none=True),
        "shelf": _shelf(handling),
        "shelved_at": handling.waiting_since and stamp(handling.waiting_since),
    }


def _handling(thread_id: str, item: Item | None) -> Handling:
    return Handling.model_validate_json(item["record"]) if item else Handling(thread_id=thread_id)
