"""Replaces the rows of emails and threads, so that a write from older data can never follow one from newer data.

Each email and thread has a row in `revisions`. The projector reads that row first, then reads the table, and writes
only if the revision is still the same. So whoever writes last has read the table after the write before theirs. This
needs no revision in the table's item, and holds when an erased thread's id is used again.

DSQL limits the size of a transaction, so a large change is made in several. Each raises the revision, and only the last
stores the fingerprint, so that the repair notices a change that was left half made.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import Column, Connection, Table, delete, select, update

from replydesk.readmodel import schema
from replydesk.readmodel.rows import Row, Rows, storable, word_rows
from replydesk.store.database import MAX_ROWS, Database

_ROWS_PER_TRANSACTION = MAX_ROWS - 500
"""This also keeps a transaction below DSQL's 10 MiB: the only large rows are word lists, which count once per word."""


@dataclass
class StoredRows:
    """What the read model holds for one email or thread."""

    item: str
    revision: int = 0
    rows: Rows = field(default_factory=lambda: defaultdict(list))


class Replacement(NamedTuple):
    stored: StoredRows
    rows: Rows
    fingerprint: str


class _RowChange(NamedTuple):
    table: Table
    row: Row
    is_deletion: bool

    @property
    def size(self) -> int:
        """How many rows this changes."""
        return 2 + self.row["words"].count(" ") if self.table is schema.word_lists else 1


class _ItemWrite(NamedTuple):
    """The changes to one item that are made in one transaction."""

    item: str
    revision: int
    changes: Sequence[_RowChange]
    fingerprint: str | None = None
    erased_at: datetime | None = None


def read_stored(
    connection: Connection, prefix: str, item_ids: Sequence[str], owners: Iterable[Column[str]]
) -> dict[str, StoredRows]:
    """Read the rows of some emails or threads, by id. `owners` has, for each table, the column that holds that id."""
    stored = {item_id: StoredRows(prefix + item_id) for item_id in item_ids}
    revisions = schema.revisions.c
    wanted = revisions.item.in_([each.item for each in stored.values()])
    for item, revision in connection.execute(select(revisions.item, revisions.revision).where(wanted)):
        stored[item.removeprefix(prefix)].revision = revision
    for owner in owners:
        for row in connection.execute(select(owner.table).where(owner.in_(item_ids))).mappings():
            stored[row[owner.name]].rows[owner.table].append(dict(row))
    return stored


def replace(
    replacements: Iterable[Replacement], database: Database, now: datetime, *, rewrite: bool = False
) -> set[str]:
    """Write each replacement, and return the items for which another writer came first. Those must be read again.

    Only rows that differ are written, unless `rewrite` is set.
    """
    lost: set[str] = set()
    waiting: list[_ItemWrite] = []

    def commit() -> None:
        if parts := [part for part in waiting if part.item not in lost]:
            lost.update(database.write(partial(_write, parts, database)))
        waiting.clear()

    for replacement in replacements:
        for part in _parts(replacement, now, rewrite=rewrite):
            is_full = sum(map(_size, (*waiting, part))) > _ROWS_PER_TRANSACTION
            if is_full or (waiting and waiting[-1].item == part.item):
                commit()
            waiting.append(part)
    commit()
    return lost


def _size(part: _ItemWrite) -> int:
    return 1 + sum(change.size for change in part.changes)


def _parts(replacement: Replacement, now: datetime, *, rewrite: bool) -> Iterator[_ItemWrite]:
    item, revision = replacement.stored.item, replacement.stored.revision
    changes: list[_RowChange] = []
    size = 1
    for change in _changes(replacement.stored.rows, replacement.rows, rewrite=rewrite):
        if size + change.size > _ROWS_PER_TRANSACTION:
            yield _ItemWrite(item, revision, changes)
            revision, changes, size = revision + 1, [], 1
        changes.append(change)
        size += change.size
    yield _ItemWrite(item, revision, changes, replacement.fingerprint, None if any(replacement.rows.values()) else now)


def _changes(old: Rows, new: Rows, *, rewrite: bool) -> list[_RowChange]:
    """Compare two sets of rows. Deletions come first, since a word may move from one list to another."""
    deletions, upserts = [], []
    for table in schema.metadata.tables.values():
        before, after = (_by_key(table, rows.get(table, ())) for rows in (old, new))
        deletions += [_RowChange(table, row, True) for key, row in before.items() if key not in after]
        upserts += [_RowChange(table, row, False) for key, row in after.items() if rewrite or row != before.get(key)]
    return deletions + upserts


def _by_key(table: Table, rows: Iterable[Row]) -> dict[tuple[object, ...], Row]:
    cleaned = ({name: storable(it) if isinstance(it, str) else it for name, it in row.items()} for row in rows)
    return {tuple(row[column.name] for column in table.primary_key): row for row in cleaned}


def _write(parts: Sequence[_ItemWrite], database: Database, connection: Connection) -> set[str]:
    """Make one transaction's changes, and return the items whose revision was not the expected one."""
    # Every writer locks its items in the same order, so that two cannot wait for each other.
    lost = {
        part.item for part in sorted(parts, key=lambda it: it.item) if not _raise_revision(part, database, connection)
    }
    upserts: Rows = defaultdict(list)
    for table, row, is_deletion in (change for part in parts if part.item not in lost for change in part.changes):
        if is_deletion:
            _delete(table, row, connection)
        else:
            upserts[table].append(row)
            if table is schema.word_lists:
                upserts[schema.words] += word_rows(row)
    for table, rows in upserts.items():
        upsert(table, rows, database, connection)
    return lost


def _raise_revision(part: _ItemWrite, database: Database, connection: Connection) -> bool:
    revisions = schema.revisions
    values = {"revision": part.revision + 1, "fingerprint": part.fingerprint, "erased_at": part.erased_at}
    write = (
        update(revisions).where(revisions.c.item == part.item, revisions.c.revision == part.revision).values(values)
        if part.revision
        else database.insert(revisions).values(values | {"item": part.item}).on_conflict_do_nothing()
    )
    return connection.execute(write.execution_options(preserve_rowcount=True)).rowcount == 1


def _delete(table: Table, row: Row, connection: Connection) -> None:
    connection.execute(delete(table).where(*(column == row[column.name] for column in table.primary_key)))
    if table is schema.word_lists:
        words = schema.words.c
        of_document = (words.week == row["week"], words.document_id == row["document_id"])
        connection.execute(delete(schema.words).where(words.word.in_(row["words"].split(" ")), *of_document))


def upsert(table: Table, rows: Sequence[Mapping[str, object]], database: Database, connection: Connection) -> None:
    insert = database.insert(table)
    changed = {column.name: insert.excluded[column.name] for column in table.columns if not column.primary_key}
    keys = list(table.primary_key)
    connection.execute(
        insert.on_conflict_do_update(index_elements=keys, set_=changed) if changed else insert.on_conflict_do_nothing(),
        rows,
    )
