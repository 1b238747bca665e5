"""Stores incidents in the table."""

from collections.abc import Callable

from replydesk.domain.incidents import OpenIncidents
from replydesk.store.table import Table, record_in

KEY = "incidents"


class Incidents:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get_open(self) -> OpenIncidents:
        return record_in(self._table.get(KEY), OpenIncidents)

    def change_open(self, apply: Callable[[OpenIncidents], OpenIncidents]) -> OpenIncidents:
        return self._table.change_record(KEY, OpenIncidents, apply)
