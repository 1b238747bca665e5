"""Helpers for tests that look inside the read model, or take it away."""

from contextlib import contextmanager
from unittest.mock import patch

from sqlalchemy import select

from replydesk.domain.errors import DatabaseUnavailable
from replydesk.readmodel import schema
from replydesk.store.database import Database


def copied_rows(services):
    """Return every row that is made from the mail, by the name of its table."""
    tables = (table for table in schema.metadata.tables.values() if table not in (schema.revisions, schema.progress))
    rows = {table.name: sorted(map(tuple, services.database.rows(select(table))), key=str) for table in tables}
    return {name: found for name, found in rows.items() if found}


def copied_text(services):
    return str(copied_rows(services))


def sweep(harness):
    """Run two of the scheduled sweeps."""
    for _ in range(2):
        harness.clock.advance(minutes=15)
        harness.stack.sweep()


@contextmanager
def losing_records(harness):
    """Drop the stream's records of every change that is made in the block."""
    harness.stack.stream.catch_up()
    with patch("replydesk.tasks.stream.project"):
        yield
        harness.stack.stream.catch_up()


def database_stopped():
    return patch.object(Database, "_connect", side_effect=DatabaseUnavailable("the database cannot be reached"))
