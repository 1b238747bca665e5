"""Transactions behave alike on each engine, an outage is one clear error, and the tests enforce Aurora DSQL's rules."""

import socket
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from sqlalchemy import Column, Index, Integer, MetaData, Table, Text, delete, exc, func, insert, select, text, update
from sqlalchemy.schema import CreateIndex, CreateTable

from replydesk.domain.errors import DatabaseUnavailable, PermanentError
from replydesk.store.database import MAX_BYTES, MAX_KEY_BYTES, MAX_ROWS, MAX_VALUE_BYTES, Database
from replydesk.store.database_schema import FUNCTIONS_ROLE, DatabaseSchema
from tests.support.dsql import ENDPOINT

METADATA = MetaData()
NOTES = Table(
    "notes",
    METADATA,
    Column("name", Text, primary_key=True),
    Column("topic", Text),
    Column("body", Text),
    Index("notes_by_topic", "topic"),
)
ARN = "arn:aws:iam::123456789012:role/"


def with_notes(database):
    DatabaseSchema(database, METADATA, 1).recreate(lambda: None)
    return database


def run(database, *statements):
    database.write(lambda connection: [connection.execute(each) for each in statements])


def add(database, *rows):
    database.write(lambda connection: connection.execute(insert(NOTES), list(rows)))


def names(database):
    return [row.name for row in database.rows(select(NOTES).order_by(NOTES.c.name))]


def numbered(count, first=0, **values):
    return [{"name": str(number), **values} for number in range(first, first + count)]


@pytest.fixture
def notes(database_engine, tmp_path):
    with closing(with_notes(Database.in_file(tmp_path / "notes.sqlite"))) as database:
        yield database


@pytest.mark.databases
class TestOnEachEngine:
    def test_a_transaction_that_raises_changes_nothing(self, notes):
        with pytest.raises(exc.IntegrityError) as raised:
            run(notes, insert(NOTES).values(name="a"), insert(NOTES).values(name="a", body="my card number"))

        assert names(notes) == []
        assert "my card number" not in str(raised.value)

    def test_a_read_sees_one_snapshot(self, notes):
        def count_twice(connection):
            before = connection.scalar(select(func.count()).select_from(NOTES))
            add(notes, {"name": "a"})
            return before, connection.scalar(select(func.count()).select_from(NOTES))

        assert notes.read(count_twice) == (0, 0)

    def test_an_upsert_is_written_once(self, notes):
        for body in ("old", "new"):
            new = notes.insert(NOTES).values(name="a", body=body)
            run(notes, new.on_conflict_do_update(index_elements=["name"], set_={"body": new.excluded.body}))

        assert notes.rows(select(NOTES.c.body)) == [("new",)]

    def test_a_mistake_in_a_statement_is_not_called_an_outage(self, notes):
        with pytest.raises(exc.DBAPIError):
            notes.rows(select(func.invented(NOTES.c.name)))

    def test_a_new_version_starts_with_empty_tables_and_none_of_the_old_ones(self, notes):
        add(notes, {"name": "a"})
        other = MetaData()
        Table("memos", other, Column("id", Integer, primary_key=True, autoincrement=False))
        assert DatabaseSchema(notes, METADATA, 1).is_current()
        assert not DatabaseSchema(notes, METADATA, 2).is_current()
        assert not DatabaseSchema(notes, other, 1).is_current()
        DatabaseSchema(notes, other, 1).recreate(lambda: None)

        with pytest.raises((exc.OperationalError, DatabaseUnavailable)):
            names(notes)
        assert names(with_notes(notes)) == []

    def test_setting_up_is_unfinished_until_the_fill_has_started(self, notes):
        with pytest.raises(ZeroDivisionError):
            DatabaseSchema(notes, METADATA, 2).recreate(lambda: 1 / 0)

        assert not any(DatabaseSchema(notes, METADATA, version).is_current() for version in (1, 2))

    def test_another_programs_table_is_never_dropped(self, notes):
        theirs = MetaData()
        orders = Table("orders", theirs, Column("id", Text, primary_key=True))
        run(notes, CreateTable(orders))
        run(notes, insert(orders).values(id="1"))
        with pytest.raises(PermanentError, match="table called orders"):
            DatabaseSchema(notes, theirs, 1).recreate(lambda: None)

        assert with_notes(notes).rows(select(orders)) == [("1",)]


@pytest.mark.parametrize("secret", ["", "hunter2", "mysql://sam:hunter2@db/x", "postgresql://sam:hunter2@db:port/x"])
def test_a_secret_without_a_postgresql_url_is_named_and_not_quoted(secret):
    with pytest.raises(DatabaseUnavailable, match="does not hold a URL") as raised:
        Database.at_url(lambda: secret).rows(select(1))

    assert "hunter2" not in str(raised.value)


def test_a_refused_connection_is_an_outage():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"postgres://sam:hunter2@127.0.0.1:{unused.getsockname()[1]}/mail"
        with pytest.raises(DatabaseUnavailable, match=r"^Search and reports are unavailable, .* cannot be reached$"):
            Database.at_url(lambda: url).rows(select(1))


@pytest.mark.slow
class TestOnPostgres:
    def test_a_transaction_that_clashes_is_run_again_from_its_start(self, dsql):
        database, seen = with_notes(dsql.open()), []
        add(database, {"name": "a", "body": "1"})

        def append(connection):
            seen.append(connection.scalar(select(NOTES.c.body)))
            if len(seen) == 1:
                run(database, update(NOTES).values(body="12"))
            connection.execute(update(NOTES).values(body=seen[-1] + "3"))

        database.write(append)

        assert (seen, database.rows(select(NOTES.c.body))) == (["1", "12"], [("123",)])

    @pytest.mark.parametrize("state", ["40001", "XX000"])
    def test_retries_end_in_an_outage(self, dsql, state):
        attempts = []
        dsql.postgres.run(
            f"CREATE FUNCTION fail() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '{state}'; END $$"
        )
        with pytest.raises(DatabaseUnavailable):
            dsql.open().write(lambda connection: attempts.append(1) or connection.execute(select(func.fail())))

        assert len(attempts) == 5

    def test_a_restart_of_the_server_goes_unnoticed_once_it_is_back(self, dsql):
        database = with_notes(dsql.open())
        with dsql.postgres.stopped(), pytest.raises(DatabaseUnavailable, match="cannot be reached"):
            names(database)
        assert names(database) == []
        dsql.postgres.stop()
        dsql.postgres.start()

        assert names(database) == []

    def test_a_refused_sign_in_says_why(self, postgres):
        with pytest.raises(DatabaseUnavailable, match=r'refused the connection \(database "absent" does not exist\)'):
            Database.at_url(lambda: postgres.url("absent")).rows(select(1))

    def test_dsql_gets_a_token_for_the_role_over_verified_tls(self, dsql):
        DatabaseSchema(with_notes(dsql.open()), METADATA, 1).grant([])
        names(dsql.open(FUNCTIONS_ROLE))
        admin, function = dsql.logins

        assert [parse_qs(each["password"].partition("?")[2])["Action"] for each in (admin, function)] == [
            ["DbConnectAdmin"],
            ["DbConnect"],
        ]
        assert function["password"].startswith(f"{ENDPOINT}/?")
        assert (function["user"], function["sslmode"]) == (FUNCTIONS_ROLE, "verify-full")
        assert "Amazon Root CA 1" in Path(function["sslrootcert"]).read_text()

    def test_functions_may_change_rows_but_not_tables_and_only_the_listed_ones_may_connect(self, dsql):
        tables = DatabaseSchema(with_notes(dsql.open()), METADATA, 1)
        tables.grant([f"{ARN}projector", f"{ARN}console"])
        tables.grant([f"{ARN}projector", f"{ARN}reconcile"])
        function = dsql.open(FUNCTIONS_ROLE)
        add(function, {"name": "a"})

        for forbidden in ("DROP TABLE notes", "CREATE TABLE more (id text)", "DELETE FROM replydesk_tables"):
            with pytest.raises(DatabaseUnavailable, match="refused access"):
                run(function, text(forbidden))
        with pytest.raises(PermanentError, match="not the ARN"):
            tables.grant([f"{ARN}a' OR 'b"])
        assert names(function) == ["a"]
        granted = dsql.postgres.run("SELECT arn FROM sys.iam_pg_role_mappings ORDER BY arn")
        assert granted == [(f"{ARN}projector",), (f"{ARN}reconcile",)]

    def test_text_sorts_by_bytes_in_a_database_with_another_collation(self, postgres):
        postgres.run("CREATE DATABASE english TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
        with closing(with_notes(Database.at_url(lambda: postgres.url("english")))) as database:
            add(database, *({"name": name} for name in ("a", "B", "é", "f")))

            assert names(database) == ["B", "a", "f", "é"]


@pytest.mark.slow
class TestTheChecksForDsqlCanFail:
    def refused(self, dsql, work):
        with pytest.raises(exc.OperationalError):
            work()
        return dsql.broken_rules()

    def test_rows_are_counted_over_all_of_a_transactions_statements(self, dsql):
        database = with_notes(dsql.open())
        add(database, *numbered(MAX_ROWS))
        add(database, {"name": "one more"})
        too_many = ["too many rows in a transaction"]

        assert self.refused(dsql, lambda: run(database, delete(NOTES))) == too_many
        all_but_one = update(NOTES).where(NOTES.c.name != "0").values(body="")
        assert self.refused(dsql, lambda: run(database, all_but_one, insert(NOTES).values(name="x"))) == too_many

    def test_bytes_values_and_keys_are_limited(self, dsql):
        database, largest = with_notes(dsql.open()), "x" * MAX_VALUE_BYTES
        add(database, {"name": "é" * (MAX_KEY_BYTES // 2), "body": largest})
        too_long = "é" * (MAX_KEY_BYTES // 2 + 1)
        cases = [
            (numbered(MAX_BYTES // MAX_VALUE_BYTES, body=largest), "too many bytes in a transaction"),
            (numbered(1, body=largest + "x"), "too large a value"),
            ([{"name": too_long}], "too large a key"),
            (numbered(1, topic=too_long), "too large a key"),
        ]

        for rows, why in cases:
            assert self.refused(dsql, lambda rows=rows: add(database, *rows)) == [why]

    def test_ddl_shares_a_transaction_with_nothing(self, dsql):
        database = dsql.open()
        [index] = NOTES.indexes
        for statements in ([CreateTable(NOTES), CreateIndex(index)], [delete(NOTES), text("DROP TABLE notes")]):
            run(database, *statements)
            [broken] = dsql.broken_rules()
            assert broken.startswith("DDL must have a transaction to itself")

    @pytest.mark.parametrize("sql", ["TRUNCATE notes", "SAVEPOINT here", "CREATE INDEX more ON notes (body)"])
    def test_a_statement_that_only_postgresql_takes_fails_the_lint(self, dsql, sql):
        run(with_notes(dsql.open()), text(sql))

        [broken] = dsql.broken_rules()
        assert "not supported in DSQL" in broken
