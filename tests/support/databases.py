"""Runs the read model's tests on both of its databases.

    @pytest.mark.databases                # the local stack's read model is SQLite in one run, and PostgreSQL in another
    def test_search(harness): ...

    def test_query(database): ...         # the same two runs, with the empty tables and no stack

The PostgreSQL run is slow-marked, and fails if it does what Aurora DSQL would refuse: see dsql.py. It is skipped where
PostgreSQL is not installed, unless REQUIRE_POSTGRES is set.
"""

import os
from contextlib import closing

import pytest

from replydesk.readmodel import schema
from replydesk.store.database import Database
from replydesk.store.database_schema import DatabaseSchema
from tests.support.dsql import DsqlCluster
from tests.support.postgres import Postgres, programs


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames or metafunc.definition.get_closest_marker("databases"):
        engines = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
        metafunc.parametrize("database_engine", engines, indirect=True)


@pytest.fixture(scope="session")
def postgres():
    if programs() is None:
        assert not os.environ.get("REQUIRE_POSTGRES"), "PostgreSQL is not installed"
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture
def dsql(postgres):
    with closing(DsqlCluster(postgres)) as cluster:
        yield cluster
    assert not cluster.broken_rules(), "Aurora DSQL would refuse this"


@pytest.fixture(autouse=True)
def database_engine(request, monkeypatch):
    """The name of the engine that stands behind every read model which this test opens."""
    name = getattr(request, "param", "sqlite")
    if name == "postgres":
        cluster = request.getfixturevalue("dsql")
        monkeypatch.setattr(Database, "in_file", lambda file: cluster.open())
    return name


@pytest.fixture
def database(database_engine, tmp_path):
    with closing(Database.in_file(tmp_path / "database.sqlite")) as opened:
        DatabaseSchema(opened, schema.metadata, schema.VERSION).recreate(lambda: None)
        yield opened
