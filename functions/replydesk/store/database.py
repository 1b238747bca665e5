"""The SQL database that holds the read model: SQLite on a laptop, and Aurora DSQL or PostgreSQL on AWS.

A transaction is a function of a connection, because a transaction that clashes with another must be run again whole.
Such a function may therefore be called more than once, and should change nothing outside the database.
"""

import random
import re
import sqlite3
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from botocore.exceptions import BotoCoreError, ClientError
from botocore.httpsession import get_cert_path
from sqlalchemy import URL, Connection, Engine, Executable, Row, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from replydesk.domain.errors import DatabaseUnavailable

T = TypeVar("T")

MAX_ROWS = 3_000
"""The most rows that one transaction may insert, update or delete in Aurora DSQL."""
MAX_BYTES = 10 * 2**20
"""The most data that one transaction may write in Aurora DSQL."""
MAX_KEY_BYTES = 1_024
"""The largest primary key or index key in Aurora DSQL, over all its columns."""
MAX_VALUE_BYTES = 2**20
"""The largest value of one column in Aurora DSQL."""

DSQL_ADMIN = "admin"
"""The only role that a new Aurora DSQL cluster has."""

_MAX_ATTEMPTS = 5
_CONNECT_SECONDS = 5
_SERVER_OPTIONS: dict[str, Any] = {
    "pool_size": 2,
    "pool_timeout": _CONNECT_SECONDS,
    "pool_pre_ping": True,  # A frozen Lambda does not notice that its connection was closed.
    "pool_recycle": 45 * 60,  # DSQL closes a connection after an hour.
    "hide_parameters": True,  # Parameters hold customers' words, which must not reach a log.
    "connect_args": {
        "connect_timeout": _CONNECT_SECONDS,
        "tcp_user_timeout": _CONNECT_SECONDS * 1000,
        "client_encoding": "utf8",
        # A prepared statement gets one plan for rare and common words alike, and connection poolers lose it.
        "prepare_threshold": None,
    },
}

_RETRIED_STATES = ("40001", "40P01", "XX000")
"""The SQLSTATEs of a clash with another transaction, a deadlock, and DSQL's "server unavailable"."""
_CAUSES_BY_STATE = {
    "08": "the connection to the database was lost",
    "25006": "the database is read-only",
    "40": "the database is too busy",
    "42501": "the database refused access",
    "42703": "the database's tables belong to another version of replydesk",
    "42P01": "the database's tables have not been created",
    "53": "the database is out of space, memory or connections",
    "57": "the database is shutting down or stopped the query",
    "58": "the database cannot read its files",
    "XX": "the database reports an internal error",
}
"""What to say for each SQLSTATE, or class of them, that means an outage and not a mistake in a statement."""
_SQLITE_OUTAGES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
)


class Database:
    """Runs transactions. Nothing connects until the first one, and any outage raises `DatabaseUnavailable`.

    Every transaction sees one snapshot of the data, on all three engines.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.before_transaction: Callable[[], None] = lambda: None
        """The local stack sets this, to project the changes that are waiting."""

    @classmethod
    def in_file(cls, file: Path) -> Self:
        """Open a SQLite database, which is created if it does not exist."""
        engine = create_engine(URL.create("sqlite", database=str(file)), hide_parameters=True)
        event.listen(engine, "connect", _configure_sqlite)
        event.listen(engine, "begin", _begin_in_sqlite)
        return cls(engine)

    @classmethod
    def at_url(cls, read_url: Callable[[], str]) -> Self:
        """Open PostgreSQL, over TLS unless the URL has another `sslmode`.

        The URL is read again for each new connection, so that its password can be rotated.
        """
        engine = create_engine("postgresql+psycopg://", isolation_level="REPEATABLE READ", **_SERVER_OPTIONS)

        @event.listens_for(engine, "do_connect")
        def add_address(dialect: Any, record: object, arguments: object, options: dict[str, Any]) -> None:
            address = {"sslmode": "require"} | dialect.create_connect_args(_postgres_url(read_url()))[1]
            if address["sslmode"].startswith("verify") and address.get("sslrootcert", "system") == "system":
                address["sslrootcert"] = get_cert_path(True)
            options.update(address)

        @event.listens_for(engine, "begin")
        def turn_off_jit(connection: Connection) -> None:
            # PostgreSQL overestimates a search, and would spend longer compiling it than running it.
            connection.exec_driver_sql("SET LOCAL jit = off")

        return cls(engine)

    @classmethod
    def on_dsql(cls, endpoint: str, role: str, client: Any) -> Self:
        """Open Aurora DSQL as a database role. `client` is boto3's for DSQL, which signs each connection's token."""
        # The default, "system", means a folder of the machine on which psycopg's wheel was built.
        tls = {"sslmode": "verify-full", "sslrootcert": str(get_cert_path(True))}
        url = URL.create("auroradsql+psycopg", username=role, host=endpoint, database="postgres", query=tls)
        engine = create_engine(url, **_SERVER_OPTIONS)
        sign = (
            client.generate_db_connect_admin_auth_token if role == DSQL_ADMIN else client.generate_db_connect_auth_token
        )

        @event.listens_for(engine, "do_connect")
        def add_token(dialect: object, record: object, arguments: object, options: dict[str, Any]) -> None:
            options["password"] = sign(endpoint, client.meta.region_name)

        return cls(engine)

    def read(self, work: Callable[[Connection], T]) -> T:
        """Call `work` in a read-only transaction, and return its result. It must fetch its rows before it returns."""
        return self._transact(work, read_only=True)

    def rows(self, query: Executable) -> Sequence[Row[Any]]:
        """Return all the rows of one query."""
        return self.read(lambda connection: connection.execute(query).all())

    def write(self, work: Callable[[Connection], T]) -> T:
        """Call `work` in a transaction, commit it, and return its result.

        When DSQL reports an internal error, the commit may have happened, so `work` must be safe to apply twice.
        """
        return self._transact(work, read_only=False)

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """Start an INSERT that has `on_conflict_do_update`, `on_conflict_do_nothing` and `excluded`."""
        return sqlite.insert(table) if self.engine.name == "sqlite" else postgresql.insert(table)

    def close(self) -> None:
        """Close the idle connections. A later transaction opens a new one."""
        self.engine.dispose()

    def _transact(self, work: Callable[[Connection], T], *, read_only: bool) -> T:
        self.before_transaction()
        attempt = 1
        while True:
            try:
                with self._connect().execution_options(postgresql_readonly=read_only) as connection, connection.begin():
                    return work(connection)
            except exc.DBAPIError as error:
                if sqlstate(error) not in _RETRIED_STATES or attempt == _MAX_ATTEMPTS:
                    if cause := _outage(error):
                        raise DatabaseUnavailable(cause) from error
                    raise
            time.sleep(random.uniform(0, 0.025 * 2**attempt))
            attempt += 1

    def _connect(self) -> Connection:
        try:
            return self.engine.connect()
        except exc.TimeoutError as error:
            raise DatabaseUnavailable("the database is too busy") from error
        except (BotoCoreError, ClientError) as error:
            raise DatabaseUnavailable("AWS did not give the database's credentials") from error


def sqlstate(error: exc.DBAPIError) -> str:
    """Return PostgreSQL's code for an error, or an empty string if the server sent none."""
    return getattr(error.orig, "sqlstate", None) or ""


def _outage(error: exc.DBAPIError) -> str | None:
    """Say why the database cannot be used, or return None if the error is the statement's own fault."""
    if isinstance(error.orig, sqlite3.Error):
        primary_code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
        return f"SQLite says: {error.orig}" if primary_code in _SQLITE_OUTAGES else None
    if state := sqlstate(error):
        return _CAUSES_BY_STATE.get(state) or _CAUSES_BY_STATE.get(state[:2])
    if not isinstance(error, exc.OperationalError | exc.InterfaceError):
        return None
    # A failed connection has no code, only libpq's message.
    if refusal := re.search(r"FATAL: +(.+)", str(error.orig)):
        return f"the database refused the connection ({refusal[1]})"
    is_tls = re.search(r"\b(SSL|certificate)\b", str(error.orig))
    return "TLS to the database failed" if is_tls else "the database cannot be reached"


def _postgres_url(text: str) -> URL:
    not_a_url = DatabaseUnavailable("the database's secret does not hold a URL that starts with postgresql://")
    try:
        url = make_url(text.strip())
    except (exc.ArgumentError, ValueError):
        raise not_a_url from None  # The parser's own message may quote the password.
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise not_a_url
    return url


def _configure_sqlite(connection: sqlite3.Connection, record: object) -> None:
    # Left to itself, Python's sqlite3 begins a transaction only at the first write, so earlier reads are outside it.
    connection.isolation_level = None
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
        "PRAGMA case_sensitive_like = ON;"  # as in PostgreSQL
    )


def _begin_in_sqlite(connection: Connection) -> None:
    """A writer takes its lock at once. If it read first and another writer came in between, it could only fail."""
    read_only = connection.get_execution_options().get("postgresql_readonly")
    connection.exec_driver_sql("BEGIN" if read_only else "BEGIN IMMEDIATE")
