"""Fills the read model from the table, and repairs it where a record of the stream was lost.

Both are walks through the table's index and the read model's own list of items, a page at a time. A walk's position is
stored after each page, so any invocation can carry on from where another stopped.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from sqlalchemy import Connection, delete, func, select

from replydesk.domain.backports import batched
from replydesk.domain.run import FINISHED, RunStatus
from replydesk.domain.tasks import FillDue
from replydesk.readmodel import schema
from replydesk.readmodel.backfills import store_backfill
from replydesk.readmodel.progress import FILL, Walk, stored_walk
from replydesk.readmodel.projector import RUN, THREAD, out_of_date, project, read_threads, skipping_failures
from replydesk.readmodel.records import read_records
from replydesk.readmodel.writing import upsert
from replydesk.runtime.services import Services
from replydesk.store.retired import delete_old_summaries

_THREADS, _COPIED = "threads", "copied"
STAGES = (*RunStatus, _THREADS, _COPIED)
"""The lists that a walk reads: the table's runs and threads, and then the items that the read model has rows for."""

FILL_BUDGET = timedelta(seconds=60)
"""How long one task fills, which is half of the function's time. It then queues another."""
REPAIR_BUDGET = timedelta(seconds=30)
REPAIR_EVERY = timedelta(minutes=5)
"""On a laptop every command sweeps, and need not repair each time."""

_RECENT = "recent"
_PAGE = 100
_MAX_TASKS_IN_A_ROW = 12
"""Lambda takes 16 invocations that each queue the next for a loop, and stops them. So the next sweep starts afresh."""
_MAX_RECENT, _MAX_LISTED, _MAX_COMPARED = 5_000, 2_000, 300
"""How many items one sweep checks: of the new mail, of all mail for a missing row, and of all mail for a change."""
_OVERLAP = timedelta(minutes=10)
"""How far before its last visit the repair looks for new mail, since the index lags and an email takes time."""
_TOMBSTONE_LIFETIME = timedelta(days=1)
"""A tombstone has to outlive only a projector that read the item just before it was erased."""


class DatabaseStatus(NamedTuple):
    state: Literal["ready", "filling", "rebuilding"]
    visited: int
    """How many items the latest fill or rebuild has been through."""
    threads: int
    emails: int


def status(services: Services) -> DatabaseStatus:
    def read(connection: Connection) -> DatabaseStatus:
        walk = stored_walk(FILL, connection) or Walk(started_at=services.now(), is_first=True)
        counts = (select(func.count()).select_from(table) for table in (schema.threads, schema.emails))
        return DatabaseStatus(
            "ready" if walk.is_finished else "filling" if walk.is_first else "rebuilding",
            walk.visited,
            *(connection.execute(count).scalar_one() for count in counts),
        )

    return services.database.read(read)


def start_rebuild(services: Services) -> None:
    """Start writing every row again from the table, in the background. A copy that was complete stays in use."""
    begin_fill(services)
    services.queues.send(FillDue())


def fill(services: Services, report: Callable[[int], None] = lambda visited: None) -> None:
    """Finish the fill in this process, starting it if there has been none. `report` is told how far it has got."""
    while not (walk := _fill_for(timedelta(seconds=2), services) or _stored_fill(services)).is_finished:
        report(walk.visited)


def begin_fill(services: Services) -> Walk:
    """Put the fill back at its start."""

    def begin(connection: Connection) -> Walk:
        earlier = stored_walk(FILL, connection)
        is_first = earlier is None or (earlier.is_first and not earlier.is_finished)
        return _store(FILL, Walk(started_at=services.now(), is_first=is_first), services, connection)

    return services.database.write(begin)


def continue_fill(services: Services) -> None:
    """Fill for as long as one task may, and queue a task for what is left."""
    if (walk := _fill_for(FILL_BUDGET, services)) and not walk.is_finished:
        counted = walk.model_copy(update={"tasks": (walk.tasks + 1) % _MAX_TASKS_IN_A_ROW})
        if _advance(FILL, walk, counted, services) and counted.tasks:
            services.queues.send(FillDue())


def fill_or_repair(services: Services) -> None:
    """Run by the sweep. Restart a fill that has stalled, or else repair the rows that the stream has missed."""
    started = services.now()

    def has_time() -> bool:
        return services.now() - started < REPAIR_BUDGET

    if not (walk := _stored_fill(services)).is_finished:
        if walk.moved_at is None or started - walk.moved_at > FILL_BUDGET:
            services.queues.send(FillDue())
        return
    _backfill(services, has_time)
    repaired = services.database.read(partial(stored_walk, _RECENT)) or walk
    if abs(started - (repaired.moved_at or repaired.started_at)) < REPAIR_EVERY:
        return
    emails = schema.emails.c
    unfinished = select(emails.email_id).where(emails.status.in_([it for it in RunStatus if it not in FINISHED]))
    waiting = services.database.rows(unfinished.order_by(emails.received_at.desc()).limit(_MAX_COMPARED))
    _repair([RUN + row.email_id for row in waiting], services)
    _repair_by_walk(_RECENT, STAGES[:-1], _MAX_RECENT, services, has_time, first_since=walk.started_at)
    _repair_by_walk("listed", STAGES[:-1], _MAX_LISTED, services, has_time, compare=False)
    _repair_by_walk("compared", STAGES[-1:], _MAX_COMPARED, services, has_time)
    _backfill(services, has_time)


def _stored_fill(services: Services) -> Walk:
    return services.database.read(partial(stored_walk, FILL)) or begin_fill(services)


def _fill_for(budget: timedelta, services: Services) -> Walk | None:
    """Fill for a while, and return the position reached. Returns None if another worker is filling too."""
    started, walk = services.now(), _stored_fill(services)
    if not walk.is_finished and walk.visited == 0:
        delete_old_summaries(services.table, services.bucket)
    while not walk.is_finished:
        keys, moved = _next_page(walk, STAGES, services)
        if walk.is_first or STAGES[walk.stage] == _COPIED:
            _repair(keys, services)
        else:
            skipping_failures(keys, partial(project, services=services, rewrite=True))
        _backfill(services, lambda: True)
        if not _advance(FILL, walk, moved, services):
            return None
        if (walk := moved).is_finished:
            # A sweep of the older version may have been running during the deploy, and have written them again.
            delete_old_summaries(services.table, services.bucket)
        if services.now() - started >= budget:
            break
    return walk


def _repair_by_walk(
    name: str,
    stages: Sequence[str],
    most: int,
    services: Services,
    has_time: Callable[[], bool],
    *,
    compare: bool = True,
    first_since: datetime | None = None,
) -> None:
    """Carry a walk on for about `most` items, or begin it again if it has finished.

    With `first_since`, each walk covers only the mail that has come since the one before it began.
    """
    walk = stored = services.database.read(partial(stored_walk, name))
    if walk is None or walk.is_finished:
        since = first_since and (walk.started_at if walk else first_since) - _OVERLAP
        walk = Walk(started_at=services.now(), since=since)
    enough = walk.visited + most
    while not walk.is_finished and walk.visited < enough and has_time():
        keys, walk = _next_page(walk, stages, services)
        _repair(keys, services, compare=compare)
        if keys and stages == (_COPIED,):
            _delete_old_tombstones(keys, services)
    _advance(name, stored, walk, services)


def _repair(keys: Iterable[str], services: Services, *, compare: bool = True) -> None:
    for page in batched(keys, _PAGE):
        skipping_failures(out_of_date(page, services, compare=compare), partial(project, services=services))


def _next_page(walk: Walk, stages: Sequence[str], services: Services) -> tuple[list[str], Walk]:
    """Return the next keys of a walk, and its position after them."""
    if (stage := stages[walk.stage]) == _COPIED:
        item = schema.revisions.c.item
        query = select(item).where(item > (walk.after or "")).order_by(item).limit(_PAGE)
        keys = [row.item for row in services.database.rows(query)]
        after = keys[-1] if keys else None
    else:
        since = datetime.fromisoformat(walk.after) + timedelta(microseconds=1) if walk.after else walk.since
        listed = _listed(stage, since, services)
        page = list(islice(listed, _PAGE))
        # A position is a time, so a page must not end between two items that have the same time.
        page += takewhile(lambda each: each[1] == page[_PAGE - 1][1], listed)
        keys, after = [key for key, _ in page], page[-1][1].isoformat() if page else None
    changes: dict[str, object] = {"after": after, "visited": walk.visited + len(keys), "moved_at": services.now()}
    if len(keys) < _PAGE:
        changes |= {"stage": walk.stage + 1, "after": None, "is_finished": walk.stage + 1 == len(stages)}
    return keys, walk.model_copy(update=changes)


def _listed(stage: str, since: datetime | None, services: Services) -> Iterator[tuple[str, datetime]]:
    if stage == _THREADS:
        return ((THREAD + each, at) for each, at in services.threads.dated_ids(since, expected=_PAGE + 1))
    return ((RUN + each, at) for each, at in services.runs.dated_ids(RunStatus(stage), since, expected=_PAGE + 1))


def _advance(name: str, old: Walk | None, new: Walk, services: Services) -> bool:
    """Store a walk's position, unless another worker has moved it since `old` was read."""

    def advance(connection: Connection) -> bool:
        return stored_walk(name, connection) == old and bool(_store(name, new, services, connection))

    return services.database.write(advance)


def _store(name: str, walk: Walk, services: Services, connection: Connection) -> Walk:
    upsert(schema.progress, [{"name": name, "value": walk.model_dump_json()}], services.database, connection)
    return walk


def _backfill(services: Services, has_time: Callable[[], bool]) -> None:
    """Complete the threads that the projector has marked as lacking something."""
    thread_id = schema.threads.c.thread_id
    marked, after = select(thread_id).where(schema.threads.c.needs_backfill).order_by(thread_id).limit(_PAGE), ""
    while has_time() and (page := services.database.rows(marked.where(thread_id > after))):
        skipping_failures([row.thread_id for row in page], partial(_backfill_threads, services=services))
        after = page[-1].thread_id


def _backfill_threads(thread_ids: Sequence[str], services: Services) -> None:
    listed = schema.thread_emails
    links = services.database.rows(select(listed).where(listed.c.thread_id.in_(thread_ids)))
    for thread_id, (thread, ticket) in read_threads(thread_ids, services).items():
        if thread:
            others = (link.email_id for link in links if link.thread_id == thread_id)
            store_backfill(read_records(thread, ticket, services, others), services)
    project((THREAD + thread_id for thread_id in thread_ids), services)


def _delete_old_tombstones(keys: Sequence[str], services: Services) -> None:
    revisions = schema.revisions.c
    old = revisions.item.in_(keys), revisions.erased_at < services.now() - _TOMBSTONE_LIFETIME
    services.database.write(lambda connection: connection.execute(delete(schema.revisions).where(*old)))
