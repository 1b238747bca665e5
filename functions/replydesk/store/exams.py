"""Stores the results of the models' exams, in one table item."""

from collections.abc import Callable

from replydesk.domain.exams import Exams
from replydesk.store.table import Table, record_in

KEY = "exams"


class StoredExams:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self) -> Exams:
        return record_in(self._table.get(KEY), Exams)

    def change(self, apply: Callable[[Exams], Exams]) -> Exams:
        return self._table.change_record(KEY, Exams, apply)
