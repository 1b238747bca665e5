"""Stores the key that signs rating links. It is made when the first link is, so a deploy has nothing to set up."""

import secrets

from replydesk.store.table import PLAIN_FORMAT, Item, Table, checked_format

_KEY = "rating-key"


class RatingKey:
    """The key never changes, so a process reads it only once."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._item: Item = {}

    def get(self) -> bytes | None:
        """Return the key, or None if no link has been made yet."""
        self._item = self._item or checked_format(self._table.get(_KEY))
        return bytes.fromhex(self._item["secret"]) if self._item else None

    def get_or_create(self) -> bytes:
        """Return the key. If two workers make one at once, both get the one that was stored first."""
        if self.get() is None:
            new = {"pk": _KEY, "format": PLAIN_FORMAT, "secret": secrets.token_hex(32)}
            self._item = checked_format(self._table.put(new, "attribute_not_exists(pk)").item)
        return bytes.fromhex(self._item["secret"])
