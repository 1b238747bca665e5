"""Stores runs in the table. A run is the record of one email's way through the pipeline.

A commit is conditional on the revision that the worker loaded, so only one worker wins each step. Each run is listed in
the index partition named after its status, by the time that its email was received.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta

from replydesk.domain.errors import NewerFormat
from replydesk.domain.events import EmailEvent, Erased
from replydesk.domain.run import Run, RunEntry, RunStatus
from replydesk.store.damage import skip_or_raise
from replydesk.store.table import (
    INDEX_PARTITION,
    Item,
    Table,
    WriteResult,
    fits_one_query,
    in_partition,
)

PREFIX = "run#"
TOMBSTONE = -1
"""The revision of an erased run. No commit's condition matches it, so a worker cannot bring the run back."""

_ERASING_PARTITION = "erasing"
# Longer than any queue keeps a message, so a redelivered message still finds the tombstone.
_TOMBSTONE_LIFETIME = timedelta(days=30)

OnUnreadable = Callable[[Exception, str], None]
"""A callback that gets the error and the email id of a run that cannot be parsed. The list then skips that run."""


class Runs:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, email_id: str) -> Run | None:
        """Return an email's run, which is a tombstone if the email has been erased."""
        item = self._table.get(PREFIX + email_id)
        return _parse(item) if item else None

    def get_many(self, email_ids: Iterable[str]) -> Iterator[Run]:
        """Yield the runs of these emails in the order asked for, leaving out those that are missing or erased."""
        return self._load(PREFIX + email_id for email_id in email_ids)

    def with_status(
        self,
        status: RunStatus,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        newest_first: bool = False,
        unreadable: OnUnreadable | None = None,
    ) -> Iterator[Run]:
        """Yield the runs that have a status, by the time that each email was received."""
        pks = self._table.list_keys(status, since, until, newest_first=newest_first)
        runs = self._load(pks, unreadable)
        return (run for run in runs if run.status is status)

    def ids_with_status(
        self,
        status: RunStatus,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        newest_first: bool = False,
        expected: int | None = None,
    ) -> Iterator[str]:
        """Yield the email ids with a status. This reads only the index, which may be out of date."""
        pks = self._table.list_keys(status, since, until, newest_first=newest_first, expected=expected)
        return (pk.removeprefix(PREFIX) for pk in pks)

    def can_list_in_one_call(self, expected: int | None) -> bool:
        """Return whether `ids_with_status` gets this many ids from a single call to DynamoDB."""
        return fits_one_query(expected)

    def drafts(
        self, since: datetime | None = None, until: datetime | None = None, *, expected: int | None = None
    ) -> Iterator[tuple[str, datetime]]:
        """Yield the id and arrival time of each email that waits for review, as `dated_ids` does."""
        return self.dated_ids(RunStatus.REVIEW, since, until, expected=expected)

    def dated_ids(
        self, status: RunStatus, since: datetime | None, until: datetime | None = None, *, expected: int | None = None
    ) -> Iterator[tuple[str, datetime]]:
        """Yield the id and arrival time of each email with a status, oldest first.

        This reads only the index, which may be out of date.
        """
        dated = self._table.list_dated_keys(status, since, until, expected=expected)
        return ((pk.removeprefix(PREFIX), at) for pk, at in dated)

    def of_customer(self, customer_key: str) -> Iterator[Run]:
        return self._load(pk for pk in self._table.of_customer(customer_key) if pk.startswith(PREFIX))

    def of_customer_if_few(self, customer_key: str) -> Iterator[Run] | None:
        """Return all of a customer's runs, or None if the customer has too much mail to read for one page."""
        pks = self._table.of_customer_if_few(customer_key)
        return None if pks is None else self._load(pk for pk in pks if pk.startswith(PREFIX))

    def commit(self, run: Run, event: EmailEvent, entry: RunEntry) -> tuple[bool, Run | None]:
        """Move a run on to its next event. Returns whether this write won, and the run as it is now stored."""
        moved = run.moved(event, entry)
        won, stored = self._replace(run, moved)
        return won, moved if won else _parse(stored) if stored else None

    def record_failed_attempt(self, run: Run, event: EmailEvent) -> None:
        """Replace a run's event, to record the tokens that a failed attempt used.

        The revision stays the same, so this write cannot make another worker's commit fail.
        """
        self._replace(run, run.model_copy(update={"event": event}))

    def begin_erasing(self, run: Run, *, unless_moved: bool = False) -> Run | None:
        """Replace a run with a tombstone, and return the tombstone.

        This tombstone still names the thread and the customer, and `being_erased` lists it until `erase` is called, so
        an interrupted erasure can be finished. With `unless_moved`, a run that has changed since it was read is left
        alone, and None is returned.
        """
        event = run.event.then(Erased, usage=())
        tombstone = Run(revision=TOMBSTONE, envelope=run.envelope, event=event)
        item = _item(tombstone) | in_partition(_ERASING_PARTITION, event.received_at)
        if unless_moved:
            return tombstone if self._table.put(item, "#revision = :loaded", loaded=run.revision).won else None
        self._table.put(item)
        return tombstone

    def being_erased(self, also: Iterable[str] = ()) -> Iterator[Run]:
        """Yield the tombstones of erasures that have begun and not finished.

        The index that lists them lags, so the emails in `also` are checked by their ids as well.
        """
        keys = dict.fromkeys((*self._table.list_keys(_ERASING_PARTITION), *(PREFIX + email_id for email_id in also)))
        items = self._table.get_many(keys)
        return (_parse(item) for item in items if item.get(INDEX_PARTITION) == _ERASING_PARTITION)

    def erase(self, run: Run, now: datetime) -> None:
        """Finish an erasure, leaving a tombstone that names no thread or customer and later expires."""
        event = Erased(email_id=run.email_id, received_at=run.event.received_at)
        tombstone = Run(revision=TOMBSTONE, envelope=run.envelope, event=event)
        self._table.put(_item(tombstone) | _expiry(now))

    def get_many_including_erased(
        self, email_ids: Iterable[str], unreadable: OnUnreadable | None = None
    ) -> Iterator[Run]:
        """Like `get_many`, but include the tombstones of erased runs."""
        return self._read((PREFIX + email_id for email_id in email_ids), unreadable)

    def _replace(self, loaded: Run, run: Run) -> WriteResult:
        item = _item(run) | in_partition(run.status.value, run.event.received_at) | {"customer_key": run.customer_key}
        unchanged = "#revision = :loaded" if loaded.revision else "attribute_not_exists(pk) OR #revision = :loaded"
        return self._table.put(item, unchanged, loaded=loaded.revision)

    def _load(self, pks: Iterable[str], unreadable: OnUnreadable | None = None) -> Iterator[Run]:
        return (run for run in self._read(pks, unreadable) if not run.erased)

    def _read(self, pks: Iterable[str], unreadable: OnUnreadable | None) -> Iterator[Run]:
        for item in self._table.get_many(pks):
            try:
                run = _parse(item)
            except (NewerFormat, ValueError, LookupError, TypeError, zlib.error) as error:
                (unreadable or skip_or_raise)(error, item["pk"].removeprefix(PREFIX))
            else:
                yield run


def _expiry(now: datetime) -> Item:
    return {"expires_at": int((now + _TOMBSTONE_LIFETIME).timestamp())}


def _item(run: Run) -> Item:
    # The record is compressed because writes are billed by the kilobyte, and most of it is the email's text.
    record = zlib.compress(run.model_dump_json(exclude_none=True).encode())
    return {"pk": PREFIX + run.email_id, "format": run.format, "revision": run.revision, "record": record}


def _parse(item: Item) -> Run:
    Run.check_format(item["format"])
    # Records were not compressed before format 3.
    return Run.model_validate_json(item["record"] if item["format"] < 3 else zlib.decompress(bytes(item["record"])))
