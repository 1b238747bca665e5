"""Stores the topics in use, in one table item."""

from collections.abc import Callable

from replydesk.domain.topics import Topics
from replydesk.store.table import Table, record_in

KEY = "topics"


class StoredTopics:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self) -> Topics:
        return record_in(self._table.get(KEY), Topics)

    def change(self, apply: Callable[[Topics], Topics]) -> Topics:
        return self._table.change_record(KEY, Topics, apply)
