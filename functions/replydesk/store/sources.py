"""Stores the state of each source between syncs. This state belongs to no release, so a rollback does not undo it."""

from typing import TypeVar

from replydesk.domain.record import Record
from replydesk.domain.source_state import RejectedArticles, SourcePages, SourceStatus
from replydesk.store.bucket import Bucket
from replydesk.store.table import Table

R = TypeVar("R", bound=Record)


class SourceStates:
    """A source's status is a table item. Its pages and rejected articles can be large, so they are in the bucket."""

    def __init__(self, table: Table, bucket: Bucket) -> None:
        self._table = table
        self._bucket = bucket

    def status(self, source: str) -> SourceStatus:
        item = self._table.get(f"source#{source}") or {}
        item.pop("pk", None)
        return SourceStatus.model_validate(item)

    def set_status(self, source: str, status: SourceStatus) -> None:
        self._table.put({"pk": f"source#{source}", **status.model_dump(mode="json")})

    def pages(self, source: str) -> SourcePages:
        return self._read(source, "pages.json", SourcePages)

    def set_pages(self, source: str, pages: SourcePages) -> None:
        self._write(source, "pages.json", pages)

    def rejected(self, source: str) -> RejectedArticles:
        return self._read(source, "rejected.json", RejectedArticles)

    def set_rejected(self, source: str, rejected: RejectedArticles) -> None:
        self._write(source, "rejected.json", rejected)

    def _read(self, source: str, file: str, record_type: type[R]) -> R:
        """Returns an empty record for a source that has never been synced."""
        return self._bucket.find_record(f"sources/{source}/{file}", record_type) or record_type()

    def _write(self, source: str, file: str, record: Record) -> None:
        self._bucket.write(f"sources/{source}/{file}", record.model_dump_json(exclude_defaults=True).encode())
