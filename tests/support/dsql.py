"""Holds a real PostgreSQL to the rules of Aurora DSQL, which has no emulator.

The product connects as it does on AWS, through DSQL's dialect. Each statement must then pass `dsql-lint`, and each
transaction must keep to DSQL's limits. This says nothing about DSQL's query plans, or about functions that it lacks.
"""

import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from sqlalchemy import event
from sqlalchemy.schema import CreateIndex, CreateTable

from replydesk.runtime.wiring import dummy_session
from replydesk.store.database import DSQL_ADMIN, MAX_BYTES, MAX_KEY_BYTES, MAX_ROWS, MAX_VALUE_BYTES, Database

ENDPOINT = "cluster.dsql.invalid"
_on_dsql = Database.on_dsql

# Triggers count what is written, so no form of statement escapes them. The counts last until the transaction ends.
_EMPTY_CLUSTER = f"""
DROP SCHEMA IF EXISTS public, sys CASCADE;
CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC;
CREATE SCHEMA sys; GRANT USAGE ON SCHEMA sys TO PUBLIC;
CREATE TABLE sys.iam_pg_role_mappings (pg_role_name text, arn text);

CREATE FUNCTION sys.spend(what text, amount bigint, most bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE total bigint := coalesce(nullif(current_setting('dsql.' || what, true), ''), '0')::bigint + amount;
BEGIN
    IF total > most THEN
        RAISE program_limit_exceeded USING MESSAGE = 'too many ' || what || ' in a transaction';
    END IF;
    PERFORM set_config('dsql.' || what, total::text, true);
END $$;

CREATE FUNCTION sys.count_row() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE total bigint; largest bigint;
BEGIN
    SELECT sum(octet_length(value)), max(octet_length(value)) INTO total, largest FROM jsonb_each_text(to_jsonb(NEW));
    IF largest > {MAX_VALUE_BYTES} THEN RAISE program_limit_exceeded USING MESSAGE = 'too large a value'; END IF;
    PERFORM sys.spend('rows', 1, {MAX_ROWS}), sys.spend('bytes', coalesce(total, 0), {MAX_BYTES});
    RETURN NULL;
END $$;

CREATE FUNCTION sys.check_key() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT sum(octet_length(value)) FROM jsonb_each_text(to_jsonb(NEW)) WHERE key = ANY(TG_ARGV)) > {MAX_KEY_BYTES}
    THEN RAISE program_limit_exceeded USING MESSAGE = 'too large a key'; END IF;
    RETURN NEW;
END $$;
"""
_DDL = ("CREATE", "ALTER", "DROP", "GRANT", "REVOKE", "AWS")
_PROGRAM_LIMIT_EXCEEDED = "54000"
_signer = cache(lambda: dummy_session().client("dsql"))
_linted = set()


class DsqlCluster:
    """An empty cluster on the server `postgres`. Call `broken_rules` at the end, since the product may catch errors."""

    def __init__(self, postgres):
        postgres.run(_EMPTY_CLUSTER)
        self.postgres = postgres
        self.logins = []
        """The options that each connection would have been made with on AWS."""
        self._databases = []
        self._statements = set()
        self._broken = []

    def open(self, role=DSQL_ADMIN):
        database = _on_dsql(ENDPOINT, role, _signer())
        event.listen(database.engine, "do_connect", self._connect_to_postgres)
        event.listen(database.engine, "begin", lambda connection: connection.info.update(verbs=[]))
        event.listen(database.engine, "before_cursor_execute", self._check_and_translate, retval=True)
        event.listen(database.engine, "handle_error", self._note_limit)
        self._databases.append(database)
        return database

    def close(self):
        for database in self._databases:
            database.close()

    def broken_rules(self):
        """Return what DSQL would have refused since the last call."""
        statements, self._statements = self._statements - _linted, set()
        broken, self._broken = self._broken + lint(statements), []
        if not broken:
            _linted.update(statements)
        return broken

    def _connect_to_postgres(self, dialect, record, arguments, options):
        self.logins.append(dict(options))
        snapshots = r"-c default_transaction_isolation=repeatable\ read"  # DSQL has no other level.
        here = {"host": str(self.postgres.folder), "sslmode": "disable", "options": snapshots}
        return dialect.connect(*arguments, **options | here)

    def _check_and_translate(self, connection, cursor, statement, parameters, context, many):
        self._statements.add(re.sub(r"%\(\w+\)s", "$1", statement).replace("%%", "%"))
        verbs = connection.info.setdefault("verbs", [])
        verbs.append(statement.split()[0].upper())
        if len(verbs) > 1 and set(verbs) & set(_DDL):
            self._broken.append(f"DDL must have a transaction to itself: {verbs}")
        statement = statement.replace(" INDEX ASYNC ", " INDEX ") + _triggers(context.compiled)
        mappings = "sys.iam_pg_role_mappings"
        statement = re.sub(r"^AWS IAM GRANT (\w+) TO (.+)", rf"INSERT INTO {mappings} VALUES ('\1', \2)", statement)
        revoke = rf"DELETE FROM {mappings} WHERE (pg_role_name, arn) = ('\1', \2)"
        return re.sub(r"^AWS IAM REVOKE (\w+) FROM (.+)", revoke, statement), parameters

    def _note_limit(self, context):
        if getattr(context.original_exception, "sqlstate", None) == _PROGRAM_LIMIT_EXCEEDED:
            self._broken.append(context.original_exception.diag.message_primary)


def lint(statements):
    """Return `dsql-lint`'s complaints about these statements."""
    if not statements:
        return []
    command = [Path(sys.executable).with_name("dsql-lint"), "--format", "json", "-"]
    ran = subprocess.run(command, input=";\n".join(statements) + ";", capture_output=True, text=True)
    [report] = json.loads(ran.stdout)["files"]
    complaints = [f"{each['message']} In: {each['statement_preview']}" for each in report["diagnostics"]]
    assert complaints or ran.returncode == 0, ran.stdout + ran.stderr
    return complaints


def _triggers(compiled):
    """Return the statements that put DSQL's limits on a table or an index that is being created."""

    def trigger(name, when, table, call):
        return f'; CREATE OR REPLACE TRIGGER {name} {when} ON "{table.name}" FOR EACH ROW EXECUTE FUNCTION sys.{call}'

    def on_key(name, key):
        return trigger(name, "BEFORE INSERT OR UPDATE", key.table, f"check_key({str(key.columns.keys())[1:-1]})")

    match getattr(compiled, "statement", None):
        case CreateTable(element=table):
            counter = trigger("counted", "AFTER INSERT OR UPDATE OR DELETE", table, "count_row()")
            return counter + on_key("primary_key", table.primary_key)
        case CreateIndex(element=index):
            return on_key(index.name, index)
    return ""
