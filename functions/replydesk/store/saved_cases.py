"""Lists the replies that staff saved as `eval` cases, in one table item.

The item holds only ids. A case is put together from its thread and its ticket whenever it is read, so there is no copy
of a customer's words for erasure or retention to miss.
"""

from collections.abc import Callable

from replydesk.domain.record import Record
from replydesk.store.table import Table, record_in

_KEY = "cases"


class CaseList(Record):
    email_ids: tuple[str, ...] = ()
    """The email that each saved reply answered, in the order of saving. Some may have been erased since."""


class SavedCases:
    def __init__(self, table: Table) -> None:
        self._table = table

    def email_ids(self) -> tuple[str, ...]:
        return record_in(self._table.get(_KEY), CaseList).email_ids

    def change(self, apply: Callable[[tuple[str, ...]], tuple[str, ...]]) -> None:
        self._table.change_record(_KEY, CaseList, lambda old: CaseList(email_ids=apply(old.email_ids)))
