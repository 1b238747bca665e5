"""Creates the SQL database's tables, and on Aurora DSQL the functions' role.

The database is only a copy, so there are no migrations: when the schema changes, the tables are dropped and filled
again. DSQL allows one DDL statement in a transaction, so setting up cannot be atomic. Each function here can instead be
run again after it was stopped at any point.
"""

import re
from collections.abc import Callable, Collection, Mapping

from sqlalchemy import Column, Executable, MetaData, String, Table, Text, delete, inspect, select, text, update
from sqlalchemy.schema import CreateIndex, CreateTable, DropTable, ExecutableDDLElement

from replydesk.domain import ids
from replydesk.domain.errors import PermanentError
from replydesk.store.database import Database

FUNCTIONS_ROLE = "replydesk"
"""The role that functions connect to DSQL as. It may read and write rows, and cannot change tables or roles."""
_IAM_ROLE_ARN = re.compile(r"arn:[\w-]+:iam::\d+:role/[\w+=,.@/-]+", re.ASCII)

_created = Table(
    "replydesk_tables",
    MetaData(),
    Column("name", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),  # of the whole schema; empty until its fill has been started
)
"""The tables that replydesk created. It drops no others, since the database may be shared with other programs."""


class DatabaseSchema:
    """The tables of `metadata` in one database. Raising `version` has them filled again though no column changed."""

    def __init__(self, database: Database, metadata: MetaData, version: int) -> None:
        self._database = database
        self._tables = _sorting_by_bytes(metadata) if database.engine.name == "postgresql" else metadata.tables
        statements = (str(statement.compile(database.engine)) for statement in self._create_statements())
        self._fingerprint = ids.hash_parts(str(version), *statements)

    def is_current(self) -> bool:
        """Return whether the database has exactly this schema."""
        return self._fingerprints() == dict.fromkeys(self._tables, self._fingerprint)

    def recreate(self, start_fill: Callable[[], None]) -> None:
        """Replace the tables of any version with empty ones, and then call `start_fill`."""
        self._execute(CreateTable(_created, if_not_exists=True))
        old = self._fingerprints()
        new = sorted(self._tables.keys() - old.keys())
        if taken := [name for name in new if self._has_table(name)]:
            raise PermanentError(
                f"The database has a table called {taken[0]} that is not replydesk's. Use an empty one"
            )
        self._execute(update(_created).values(fingerprint=""))
        for name in new:
            self._execute(self._database.insert(_created).values(name=name, fingerprint="").on_conflict_do_nothing())
        for name in old:
            self._execute(DropTable(Table(name, MetaData()), if_exists=True))
        self._execute(delete(_created).where(_created.c.name.not_in(list(self._tables))))
        for statement in self._create_statements():
            self._execute(statement)
        start_fill()
        self._execute(update(_created).values(fingerprint=self._fingerprint))

    def grant(self, iam_roles: Collection[str]) -> None:
        """On DSQL, let exactly the IAM roles with these ARNs connect as `FUNCTIONS_ROLE`."""
        role = {"role": FUNCTIONS_ROLE}
        if not self._database.rows(text("SELECT 1 FROM pg_roles WHERE rolname = :role").bindparams(**role)):
            self._execute(text(f"CREATE ROLE {FUNCTIONS_ROLE} WITH LOGIN"))
        tables = ", ".join(map(self._database.engine.dialect.identifier_preparer.quote, self._tables))
        self._execute(text(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {tables} TO {FUNCTIONS_ROLE}"))
        mappings = text("SELECT arn FROM sys.iam_pg_role_mappings WHERE pg_role_name = :role").bindparams(**role)
        granted = {row.arn for row in self._database.rows(mappings)}
        for arn in sorted(set(iam_roles) - granted):
            self._execute(text(f"AWS IAM GRANT {FUNCTIONS_ROLE} TO {_quoted(arn)}"))
        for arn in sorted(granted - set(iam_roles)):
            self._execute(text(f"AWS IAM REVOKE {FUNCTIONS_ROLE} FROM {_quoted(arn)}"))

    def _create_statements(self) -> list[ExecutableDDLElement]:
        # DSQL builds an index in the background. The tables are empty, so nothing needs to wait for that.
        tables = [self._tables[name] for name in sorted(self._tables)]
        indexes = sorted((index for table in tables for index in table.indexes), key=lambda index: str(index.name))
        return [
            *(CreateTable(table, if_not_exists=True) for table in tables),
            *(CreateIndex(index, if_not_exists=True) for index in indexes),
        ]

    def _fingerprints(self) -> dict[str, str]:
        rows = self._database.rows(select(_created)) if self._has_table(_created.name) else ()
        return {row.name: row.fingerprint for row in rows}

    def _has_table(self, name: str) -> bool:
        return self._database.read(lambda connection: inspect(connection).has_table(name))

    def _execute(self, statement: Executable) -> None:
        self._database.write(lambda connection: connection.execute(statement))


def _sorting_by_bytes(metadata: MetaData) -> Mapping[str, Table]:
    """Copy the tables with the C collation, which SQLite and DSQL always use. A search by prefix depends on it."""
    copy = MetaData()
    for table in metadata.tables.values():
        for column in table.to_metadata(copy).columns:
            if isinstance(column.type, String):
                column.type = Text(collation="C")
    return copy.tables


def _quoted(arn: str) -> str:
    """Return an IAM role's ARN as a SQL literal, since these statements take no parameters."""
    if not _IAM_ROLE_ARN.fullmatch(arn):
        raise PermanentError(f"{arn!r} is not the ARN of an IAM role")
    return "'" + arn.replace(":", r"\:") + "'"  # To SQLAlchemy, a bare colon starts a parameter.
