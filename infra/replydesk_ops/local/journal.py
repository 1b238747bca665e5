"""The journal is the SQLite database that holds the local stack's state: items, objects, messages and sent mail.

Each AWS call is written to it before the call returns. A killed command therefore leaves the same state as a crashed
Lambda function, and the pipeline recovers from that. moto is only a cache of the journal. It is filled on demand, so a
long history does not slow start-up.
"""

import sqlite3
from pathlib import Path
from typing import Any

from replydesk.domain.errors import NewerFormat, UserError

FORMAT = 1
JOURNAL_FILE = "state.sqlite"

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, item TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS objects (key TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, body TEXT NOT NULL, receives INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS sent (
    id INTEGER PRIMARY KEY AUTOINCREMENT, ses_id TEXT NOT NULL, tags TEXT NOT NULL, recipients TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""

# The table's stream, which stream.py reads. Triggers fill it, so no write can be stored without its change, even one
# made by an earlier version of replydesk. A home from before the stream starts with a change for each of its items.
_STREAM = """
BEGIN;
CREATE TABLE changes (
    number INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT NOT NULL DEFAULT (hex(randomblob(8))), key TEXT
);
CREATE TRIGGER item_inserted AFTER INSERT ON items BEGIN INSERT INTO changes (key) VALUES (new.key); END;
CREATE TRIGGER item_updated AFTER UPDATE ON items BEGIN INSERT INTO changes (key) VALUES (new.key); END;
CREATE TRIGGER item_deleted AFTER DELETE ON items BEGIN INSERT INTO changes (key) VALUES (old.key); END;
INSERT INTO changes (key) SELECT key FROM items;
COMMIT;
"""


class Journal:
    def __init__(self, file: Path) -> None:
        try:
            # Threads share this connection. The lock in LocalAws lets only one of them use it at a time.
            self._db = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
            found = self.value("PRAGMA user_version")
        except sqlite3.DatabaseError as error:
            raise UserError(f"Cannot open {file}: {error}. Set REPLYDESK_HOME to another folder.") from error
        if found > FORMAT:
            self._db.close()
            raise NewerFormat(f"The local home {file.parent}", found, FORMAT)
        if not found:
            self._db.executescript(_SCHEMA)
        if not self.value("SELECT 1 FROM sqlite_master WHERE name = 'changes'"):
            self._db.executescript(_STREAM)
        self._db.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;")

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._db.execute(sql, values)

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.execute(sql, *values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """Return the first column of the query's first row, or None if there are no rows."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def has_messages(self) -> bool:
        """Return whether any queue holds a message. Unlike asking the emulated SQS, this does not load moto."""
        return bool(self.value("SELECT 1 FROM messages LIMIT 1"))

    def note(self, name: str) -> str | None:
        """Read a value from `notes`, a key-value table for the local stack's own bookkeeping."""
        value: str | None = self.value("SELECT value FROM notes WHERE name = ?", name)
        return value

    def set_note(self, name: str, value: str) -> None:
        self.execute("REPLACE INTO notes VALUES (?, ?)", name, value)

    def data_version(self) -> int:
        """Return a number that changes whenever another connection writes to the database."""
        return int(self.value("PRAGMA data_version"))

    def scrub(self) -> None:
        """Remove every trace of deleted rows from the database files.

        `secure_delete` is not enough: it misses the write-ahead log, and the copies that are left when SQLite moves a
        row.
        """
        self.execute("VACUUM")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._db.close()
