"""The local read model follows the table whatever happens to a command or its files, and mail never depends on it."""

import shutil
import sqlite3
from contextlib import closing
from unittest.mock import patch

import pytest
from sqlalchemy import select

from replydesk.domain.errors import DatabaseUnavailable
from replydesk.readmodel import progress, rebuild, schema
from replydesk.tasks import stream as projector_function
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.customers import erase
from replydesk_ops.local.stack import LocalStack, open_stack
from replydesk_ops.local.stream import Stream, stream_event
from replydesk_ops.local.worker import Worker
from tests.support.harness import ANA, BEN, INVOICE, REFUND, Crash


@pytest.fixture
def opener():
    return lambda home, clock: closing(LocalStack(home, clock))


def answer(harness, text=REFUND, sender=ANA):
    """Answer an email without a sweep, which could repair what the stream has missed."""
    email_id = harness.queue(harness.mail(text, sender=sender))
    harness.settle()
    return email_id


def listed(stack):
    emails = schema.emails.c
    return {row.email_id for row in progress.rows(stack.services, select(emails).where(emails.outcome == "replied"))}


def in_the_file(home):
    """Read the file itself, which projects nothing."""
    with closing(sqlite3.connect(home / "readmodel.sqlite")) as connection:
        return {email_id for (email_id,) in connection.execute("SELECT email_id FROM emails WHERE outcome = 'replied'")}


def run_a_command(home):
    with open_stack(home):
        pass


def test_a_command_projects_before_it_exits_what_a_killed_one_left(harness, home):
    first = answer(harness)
    run_a_command(home)
    assert in_the_file(home) == {first}
    second = answer(harness, INVOICE, BEN)
    with patch.object(projector_function, "project", side_effect=Crash), pytest.raises(Crash):
        run_a_command(home)
    with patch.object(Stream, "_forget_up_to", side_effect=Crash), pytest.raises(Crash):
        run_a_command(home)

    with patch.object(rebuild, "begin_fill", side_effect=AssertionError("being killed must not cost a new fill")):
        run_a_command(home)
    assert in_the_file(home) == {first, second}
    assert not harness.stack.stream.is_behind()


def test_a_fill_that_is_killed_is_finished_by_the_next_reader(harness, home):
    email_id = answer(harness)
    with patch.object(rebuild, "project", side_effect=Crash), pytest.raises(Crash):
        run_a_command(home)

    assert listed(harness.stack) == {email_id}


@pytest.mark.parametrize("mishap", ["deleted", "older", "garbled", "another version"])
def test_the_read_model_is_filled_again_if_its_file_is(mishap, harness, home, tmp_path, monkeypatch):
    file, first = home / "readmodel.sqlite", answer(harness)
    run_a_command(home)
    older = file.read_bytes()
    second = answer(harness, INVOICE, BEN)
    run_a_command(home)
    if mishap == "deleted":
        file.unlink()
    elif mishap == "another version":
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("DELETE FROM emails")
        monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    else:
        file.write_bytes(older if mishap == "older" else b"not a database" * 100)

    with open_stack(home) as stack:
        assert listed(stack) == {first, second}


def test_a_server_notices_that_the_file_was_deleted_under_it(harness, home):
    first = answer(harness)
    assert listed(harness.stack) == {first}
    for file in home.glob("readmodel.sqlite*"):
        file.unlink()
    second = answer(harness, INVOICE, BEN)

    assert listed(harness.stack) == in_the_file(home) == {first, second}


def test_restoring_an_older_table_takes_later_mail_out_of_the_read_model(harness, home, tmp_path):
    first = answer(harness)
    run_a_command(home)
    shutil.copytree(home, restored := tmp_path / "restored")
    answer(harness, INVOICE, BEN)
    run_a_command(home)
    shutil.copy(home / "readmodel.sqlite", restored)

    with open_stack(restored) as stack:
        assert listed(stack) == {first}


def test_a_home_from_before_the_stream_is_filled_by_its_first_command(harness, home):
    email_id = answer(harness)
    for old in ("TRIGGER item_inserted", "TRIGGER item_updated", "TRIGGER item_deleted", "TABLE changes"):
        harness.stack.aws.journal.execute(f"DROP {old}")
    run_a_command(home)

    assert in_the_file(home) == {email_id}


def test_the_server_projects_without_being_asked_and_answers_mail_if_it_cannot(harness, home):
    def work_until_idle():
        while worker.work():
            pass

    worker = Worker(harness.stack, None, lambda: 0)
    first = harness.queue(harness.mail(REFUND))
    work_until_idle()
    assert in_the_file(home) == {first}
    with patch.object(projector_function, "project", side_effect=DatabaseUnavailable("it is down")):
        for sender in (BEN, "cleo@third.example"):
            harness.queue(harness.mail(INVOICE, sender=sender))
            work_until_idle()

    assert len(harness.sent("reply")) == 3


def test_a_command_succeeds_with_a_warning_if_the_file_cannot_be_opened(harness, home, capsys):
    email_id = answer(harness)
    (home / "readmodel.sqlite").mkdir()
    run_a_command(home)
    assert "Search and reports are unavailable" in capsys.readouterr().err
    (home / "readmodel.sqlite").rmdir()

    assert listed(harness.stack) == {email_id}


def test_erased_words_are_in_none_of_the_read_models_files(harness, home):
    def stored():
        return b"".join(file.read_bytes() for file in home.glob("readmodel.sqlite*"))

    answer(harness, f"{REFUND} My parrot is called zebedee.")
    kept = answer(harness, INVOICE, BEN)
    assert listed(harness.stack)
    assert b"zebedee" in stored()
    erase(harness.services, find_customer_data(harness.services, ANA))
    harness.stack.forget_erased()

    assert b"zebedee" not in stored()
    assert ANA.encode() not in stored()
    assert listed(harness.stack) == {kept}


def test_an_item_that_cannot_be_projected_is_skipped_alone_and_an_outage_skips_nothing(harness, home):
    projected = []

    def project(keys, services):
        if "run#bad" in keys:
            raise ValueError("My card number is 4242")
        projected.extend(keys)

    event = stream_event(["run#1", "run#2", "run#bad", "run#1", "run#3"])
    with patch.object(projector_function, "project", project):
        assert harness.stack.lambdas.invoke("projector", event) == {"skipped": ["run#bad"]}
    down = patch.object(projector_function, "project", side_effect=DatabaseUnavailable("it is down"))
    with down, pytest.raises(DatabaseUnavailable):
        harness.stack.lambdas.invoke("projector", event)

    log = (home / "functions.log").read_text()
    assert projected == ["run#1", "run#2", "run#3"]
    assert "ProjectionSkipped" in log
    assert "card number" not in log
