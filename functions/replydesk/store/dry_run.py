"""Stand-ins for the stores, with which the real steps can run and change nothing.

They read the real table and bucket. What a step writes is kept in memory or dropped, and the threads look as they did
when the email arrived.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO

from replydesk.domain.errors import PermanentError
from replydesk.domain.events import ThreadEvent
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.store.bucket import Bucket
from replydesk.store.counters import Counters
from replydesk.store.releases import Release, Releases
from replydesk.store.runs import Runs
from replydesk.store.table import Item, Table, WriteResult
from replydesk.store.threads import PREFIX, Threads


class DryRunTable(Table):
    """An item that is put can be read back. Every other write is dropped, and every condition holds."""

    def __init__(self, real: Table) -> None:
        super().__init__(real._client, real._name)
        self._items: dict[str, Item] = {}

    def get(self, pk: str) -> Item | None:
        return self._items.get(pk) or super().get(pk)

    def get_many(self, pks: Iterable[str]) -> Iterator[Item]:
        wanted = list(dict.fromkeys(pks))
        found = {item["pk"]: item for item in super().get_many(wanted)} | self._items
        return filter(None, map(found.get, wanted))

    def put(self, item: Item, condition: str | None = None, **values: object) -> WriteResult:
        self._items[item["pk"]] = {name: value for name, value in item.items() if value is not None}
        return WriteResult(True, self._items[item["pk"]])

    def update(self, pk: str, change: str, condition: str | None = None, **values: object) -> WriteResult:
        return WriteResult(True, self.get(pk))

    def update_in_transaction(self, updates: Mapping[str, Item], change: str, condition: str) -> str | None:
        return None

    def delete(self, pk: str, condition: str | None = None, **values: object) -> bool:
        return True

    def _write(self, operation: Callable[..., Any], **request: object) -> Any:
        raise PermanentError("A preview may not write to the table")


class DryRunBucket(Bucket):
    """It adds `objects` and whatever is written to the real bucket's objects, in memory. Nothing is deleted."""

    def __init__(self, real: Bucket, objects: Mapping[str, bytes]) -> None:
        super().__init__(real._client, real._name)
        self._objects = dict(objects)

    @contextmanager
    def open(self, key: str) -> Iterator[BinaryIO]:
        with io.BytesIO(self._objects[key]) if key in self._objects else super().open(key) as body:
            yield body

    def write(self, key: str, data: bytes) -> None:
        self._objects[key] = data

    def delete(self, key: str) -> None:
        self._objects.pop(key, None)


class FixedCounters(Counters):
    """Counters that stand at the given values, and otherwise at zero."""

    def __init__(self, table: DryRunTable, tallies: Mapping[str, int]) -> None:
        super().__init__(table)
        self._tallies = tallies

    def values(self, counters: Iterable[str]) -> dict[str, int]:
        return {name: self._tallies[name] for name in counters if name in self._tallies}

    def last_incremented(self, counter: str) -> datetime | None:
        return None


class RewoundThreads(Threads):
    """The threads with only the mail that came before a moment. With no moment, there are no threads."""

    def __init__(self, table: DryRunTable, before: datetime | None, agents_thread: str | None) -> None:
        """`agents_thread` is a thread that the agent had at that moment, whoever has taken it since."""
        super().__init__(table)
        self._before, self._agents_thread = before, agents_thread
        self._known: dict[str, Thread | None] = {}

    def get(self, thread_id: str) -> Thread | None:
        return next(self._load([PREFIX + thread_id]), None)

    def join(self, event: ThreadEvent, email: Email, now: datetime) -> Thread:
        opening = {"customer": email.customer, "subject": email.subject, "department": event.department}
        old = self.get(event.thread_id) or Thread(thread_id=event.thread_id, updated_at=now, **opening)
        changes = {
            "emails": tuple(dict.fromkeys((*old.emails, event.email_id))),
            "department": old.department or event.department,
            "updated_at": now,
        }
        joined = self._known[PREFIX + event.thread_id] = old.model_copy(update=changes)
        return joined

    def _load(self, pks: Iterable[str]) -> Iterator[Thread]:
        wanted = list(pks)
        if before := self._before:
            threads = list(super()._load(pk for pk in wanted if pk not in self._known))
            runs = Runs(self._table).get_many(email_id for thread in threads for email_id in _members(thread))
            times = {run.email_id: run.event.received_at for run in runs if run.event.received_at < before}
            self._known |= {PREFIX + thread.thread_id: self._rewound(thread, times) for thread in threads}
        return filter(None, map(self._known.get, wanted))

    def _rewound(self, thread: Thread, times: Mapping[str, datetime]) -> Thread | None:
        """`times` says when each email arrived, and has only those that came before the moment."""
        members = _members(thread)
        if not (kept := {email_id for email_id in members if email_id in times}):
            return None
        # When a thread was taken is not stored, so go by whether staff had had any of its mail by then.
        was_with_staff = kept == members or kept & (thread.handed_over | thread.staff_emails)
        changes = {
            "emails": tuple(each for each in thread.emails if each in kept),
            "owner": thread.owner if was_with_staff and thread.thread_id != self._agents_thread else None,
            "updated_at": max(times[each] for each in kept),
            "notice_sent": thread.notice_sent and bool(kept & thread.handed_over),
        }
        earlier = {name: getattr(thread, name) & kept for name in ("claimed", "refused", "handed_over", "staff_emails")}
        return thread.model_copy(update=changes | earlier)


def _members(thread: Thread) -> set[str]:
    return {*thread.emails, *thread.staff_emails}


class ReleaseWithSettings(Release):
    """A stored release's documents and actions, with settings that no release has."""

    def __init__(self, stored: Release, settings: Settings) -> None:
        super().__init__(stored.name, stored._bucket, stored._cache)
        self.stored = stored
        self.manifest = stored.manifest.model_copy(update={"settings": settings})


class OneRelease(Releases):
    """Gives the same release for every name, so that a publish in the middle of a preview does not change it."""

    def __init__(self, table: DryRunTable, bucket: DryRunBucket, release: Release) -> None:
        super().__init__(table, bucket, release._cache)
        self.get = lambda name: release  # type: ignore[assignment]
