"""Stores which staff members have a thread open in the console.

Each thread has one item, with one attribute for each viewer, so two viewers never overwrite each other. The item holds
no customer data, so erasing a customer does not need to touch it.
"""

from datetime import datetime
from typing import NamedTuple

from replydesk.domain import ids
from replydesk.store.table import Item, Table

_PREFIX = "present#"


class Viewer(NamedTuple):
    name: str
    typing: bool


class Presence:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, thread_id: str, viewer: Viewer, now: datetime, until: datetime) -> list[Viewer]:
        """Record that `viewer` has the thread open until `until`, and return everyone who has it open now."""
        expiry = int(until.timestamp())
        change = f"SET {_attribute(viewer.name)} = :here, expires_at = :until"
        here = {"name": viewer.name, "typing": viewer.typing, "until": expiry}
        return _current_viewers(self._table.update(_PREFIX + thread_id, change, here=here, until=expiry).item, now)

    def remove(self, thread_id: str, name: str) -> None:
        self._table.update(_PREFIX + thread_id, f"REMOVE {_attribute(name)}", "attribute_exists(pk)")


def _attribute(name: str) -> str:
    """Return the expression placeholder for a viewer's attribute. The name is hashed, since it may be any text."""
    return f"#p{ids.hash_parts(name)}"


def _current_viewers(item: Item | None, now: datetime) -> list[Viewer]:
    entries = (value for value in (item or {}).values() if isinstance(value, dict))
    return [Viewer(entry["name"], entry["typing"]) for entry in entries if entry["until"] > int(now.timestamp())]
