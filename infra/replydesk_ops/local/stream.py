"""Emulates the table's stream: passes the keys of changed items to the real projector, which fills a SQLite file.

The journal records each change together with the write that made it. The read model remembers the last change that it
has seen, and the journal keeps that change and all later ones. So a killed command loses nothing. If the journal does
not know the change that the read model names, one of the two files was deleted or replaced, and the read model is
filled again from the table.
"""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from replydesk.domain.errors import DatabaseUnavailable
from replydesk_ops.cli import output
from replydesk_ops.local.aws import LocalAws, calling_as
from replydesk_ops.local.lambdas import Lambdas
from replydesk_ops.local.template import Template

if TYPE_CHECKING:
    from replydesk.store.database import Database
    from replydesk_ops.local.stream_position import StreamPosition

_DAMAGED_FILE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_LONG_FILL_ITEMS = 100
"""A fill that is still running after this many items is worth telling the user about."""


class Stream:
    """Nothing is projected until the database is used or `catch_up` is called, since SQLAlchemy is slow to load."""

    def __init__(self, template: Template, aws: LocalAws, lambdas: Lambdas, file: Path) -> None:
        self.file = file
        self.on_skipped: Callable[[list[str]], None] = _warn_of_skipped
        self._aws = aws
        self._journal = aws.journal
        self._lambdas = lambdas
        self._batch_size = template.projector.batch_size
        self._patterns = [f"{prefix}*" for prefix in template.projector.key_prefixes]
        self._is_wanted = " OR ".join("key GLOB ?" for _ in self._patterns)
        self._database: Database | None = None
        self._position: StreamPosition | None = None
        self._inode: int | None = None
        self._filled = self._busy = False

    def database(self) -> "Database":
        """Return the read model's database. It catches up with the table before each transaction."""
        from replydesk.store.database import Database

        with self._aws.lock():
            if self._database is None:
                self._database = Database.in_file(self.file)
                self._database.before_transaction = self.catch_up
            return self._database

    def is_behind(self) -> bool:
        """Return whether any change waits for the projector."""
        with self._aws.lock():
            return bool(self._journal.value(f"SELECT 1 FROM changes WHERE {self._is_wanted} LIMIT 1", *self._patterns))

    def catch_up(self, *, one_batch: bool = False) -> None:
        """Project the changes that are waiting."""
        with self._aws.lock():
            if self._busy:  # The projector's own transactions come here too.
                return
            self._busy = True
            try:
                self._project(one_batch)
            except DatabaseUnavailable as error:
                if not _is_damaged(error):
                    raise
                self._delete_file()
                self._project(one_batch)
            finally:
                self._busy = False

    def scrub(self) -> None:
        """Project any erasure, and remove every trace of deleted rows from the read model's files."""
        with self._aws.lock():
            try:
                self.catch_up()
            except DatabaseUnavailable:
                self._delete_file()
            if self.file.is_file():
                with closing(sqlite3.connect(self.file)) as connection:
                    connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def empty_log(self) -> None:
        """Empty SQLite's write-ahead log, which still holds the rows that retention has just deleted."""
        with self._aws.lock(), suppress(DatabaseUnavailable, sqlite3.DatabaseError):
            self.catch_up()
            if self.file.is_file():
                with closing(sqlite3.connect(self.file)) as connection:
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _project(self, one_batch: bool) -> None:
        position = self._open_position()
        if not self._journal.value("SELECT 1 FROM changes WHERE token = ?", position.read()):
            position.start_again(self._skip_to_end)
            self._filled = False
        if not self._filled:
            self._finish_fill()
            self._filled = True
        while self._project_batch(position) and not one_batch:
            pass

    def _project_batch(self, position: "StreamPosition") -> bool:
        select = f"SELECT number, token, key FROM changes WHERE {self._is_wanted} ORDER BY number LIMIT ?"
        changes = self._journal.rows(select, *self._patterns, self._batch_size)
        if not changes:
            return False
        skipped = self._lambdas.invoke("projector", stream_event(key for *_, key in changes))["skipped"]
        last_number, last_token, _ = changes[-1]
        position.write(last_token)
        self._forget_up_to(last_number)
        if skipped:
            self.on_skipped(skipped)
        return True

    def _open_position(self) -> "StreamPosition":
        """Reconnect if the file was deleted or replaced, since an open connection would go on using the old one."""
        from replydesk_ops.local.stream_position import StreamPosition

        if self._position is None or self._inode != self._current_inode():
            self.close()
            self._position = StreamPosition(self.database())
            self._inode, self._filled = self._current_inode(), False
        return self._position

    def _current_inode(self) -> int | None:
        return self.file.stat().st_ino if self.file.exists() else None

    def _skip_to_end(self) -> str:
        """Drop every waiting change, since a fill is about to read the whole table. Return the new position."""
        [(number, token)] = self._journal.rows("INSERT INTO changes (key) VALUES (NULL) RETURNING number, token")
        self._forget_up_to(number)
        return str(token)

    def _finish_fill(self) -> None:
        """Fill new tables from the table, or finish a fill that was killed. On AWS, reconcile does this."""
        from replydesk.readmodel.rebuild import fill

        say_once = cache(lambda: output.remark("Indexing the stored mail for search and reports..."))
        with calling_as("reconcile"):
            fill(self._lambdas.services, lambda visited: say_once() if visited >= _LONG_FILL_ITEMS else None)

    def _forget_up_to(self, number: int) -> None:
        """Delete the changes that have been projected. The last one stays, without its key, to mark the position."""
        self._journal.execute("DELETE FROM changes WHERE number < ?", number)
        self._journal.execute("UPDATE changes SET key = NULL WHERE number = ?", number)

    def _delete_file(self) -> None:
        self.close()
        self._position = None
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.file}{suffix}").unlink(missing_ok=True)


def stream_event(keys: Iterable[str]) -> dict[str, Any]:
    """Return the Lambda event for changes to the items with these keys."""
    changes = ({"Keys": {"pk": {"S": key}}, "StreamViewType": "KEYS_ONLY"} for key in keys)
    return {"Records": [{"eventSource": "aws:dynamodb", "dynamodb": change} for change in changes]}


def _is_damaged(error: DatabaseUnavailable) -> bool:
    return getattr(getattr(error.__cause__, "orig", None), "sqlite_errorname", "").startswith(_DAMAGED_FILE)


def _warn_of_skipped(keys: list[str]) -> None:
    output.remark(f"Search and reports leave out {', '.join(keys)}. functions.log says why.", "yellow")
