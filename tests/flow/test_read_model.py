"""The read model agrees with the table, whatever becomes of the stream's records, and forgets what is erased."""

from datetime import timedelta

import pytest
from sqlalchemy import delete, select, update

from replydesk.domain.errors import DatabaseUnavailable, TransientError
from replydesk.readmodel import projector, rebuild, rows, schema, writing
from replydesk.readmodel.projector import project
from replydesk.store.question_vectors import QuestionVectors
from replydesk_admin.operate import customers, threads, tickets
from replydesk_admin.operate.aside import retry
from replydesk_admin.operate.citations import emails_citing
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.inbox import InboxSelection, list_inbox
from replydesk_admin.operate.stats import stats
from replydesk_admin.operate.thread_lists import Filter, list_threads
from replydesk_ops.local.aws import calling_as
from tests.support.harness import ANA, BEN, CARDS, INVOICE, REFUND, STAFF, UNANSWERABLE, Crash, crash, parsed
from tests.support.read_model import copied_rows, copied_text, database_stopped, losing_records, sweep
from tests.support.traces import files_containing

pytestmark = pytest.mark.databases

SPAM = {"spam": "FAIL"}


def outcomes(harness, *period):
    return stats(harness.services, *period).outcomes


def subjects(harness, **wanted):
    return [thread.subject for thread in list_threads(harness.services, Filter(**wanted))]


def erase(harness, address=ANA):
    with calling_as("operator"):
        customers.erase(harness.services, find_customer_data(harness.services, address))


def empty(harness):
    """Empty the read model, as a deploy does when the schema has changed."""
    harness.stack.stream.catch_up()
    for table in schema.metadata.tables.values():
        harness.services.database.write(lambda connection, table=table: connection.execute(delete(table)))


def rebuilt(harness):
    empty(harness)
    rebuild.fill(harness.services)
    return copied_rows(harness.services)


def meanwhile(monkeypatch, work):
    """Do `work` between the projector's next read of the table and its write."""
    replace = projector.replace

    def interrupted(replacements, **options):
        read = list(replacements)
        monkeypatch.setattr(projector, "replace", replace)
        work()
        return replace(read, **options)

    monkeypatch.setattr(projector, "replace", interrupted)


def test_a_report_costs_no_more_reads_when_there_is_more_mail(harness):
    def count_reads():
        harness.stack.stream.catch_up()
        harness.calls.clear()
        stats(harness.services)
        return len(harness.calls)

    harness.ask(REFUND)
    few = count_reads()
    _, cards, _ = harness.receive(*(harness.mail(text, sender=BEN) for text in (INVOICE, CARDS, UNANSWERABLE)))

    assert count_reads() == few
    assert emails_citing(harness.services, "billing/cards.md") == [cards["email_id"]]
    assert harness.services.database.rows(select(schema.questions.c.text)) == [(UNANSWERABLE,)]


def test_mail_counts_once_while_it_is_on_its_way_and_after_it_has_changed(harness_with):
    harness = harness_with(mode="review")
    waiting, aside = harness.ask(REFUND), harness.ask(UNANSWERABLE, sender=BEN, Auto_Submitted="auto-generated")
    harness.clock.advance(days=31)
    harness.queue(harness.mail(UNANSWERABLE, sender="cy@customer.example"))
    harness.step("intake")
    assert outcomes(harness) == {"review": 1, "ignored": 1, "unfinished": 1}

    harness.queue(harness.mail("approve", sender=STAFF, to=str(parsed(waiting["sent"][0])["Reply-To"])))
    retry(harness.services, aside["email_id"], "sam")
    harness.settle()
    for _ in range(2):
        assert outcomes(harness) == {"replied": 1, "escalated": 2, "staff": 1}
        assert outcomes(harness, harness.clock() - timedelta(days=1)) == {"escalated": 1, "staff": 1}
        sweep(harness)
    assert "set_aside" not in copied_rows(harness.services)


def test_repeated_and_reordered_records_change_nothing(harness):
    first = harness.ask(REFUND)
    thanks = harness.ask("Thanks!", answering=first)
    before = copied_rows(harness.services)
    keys = [f"thread#{first['thread_id']}", f"run#{thanks['email_id']}", f"run#{first['email_id']}", "control"]
    for key in (*keys, *reversed(keys), f"handling#{first['thread_id']}", "run#never", "thread#never"):
        project([key], harness.services)
    assert copied_rows(harness.services) == before


def test_a_slow_projector_does_not_undo_a_newer_ones_work(harness, monkeypatch):
    services, thread_id = harness.services, harness.ask(REFUND)["thread_id"]
    with losing_records(harness):
        threads.take(services, thread_id, "sam")

        def release():
            threads.release(services, thread_id)
            project([f"thread#{thread_id}"], services)

        meanwhile(monkeypatch, release)
        project([f"thread#{thread_id}"], services)
    assert services.database.rows(select(schema.threads.c.status)) == [("answered",)]


def test_a_projector_that_read_mail_before_its_erasure_does_not_bring_it_back(harness, home, monkeypatch):
    with losing_records(harness):
        email_id = harness.queue(harness.mail(UNANSWERABLE))
        harness.settle()
        meanwhile(monkeypatch, lambda: erase(harness))
        project([f"run#{email_id}"], harness.services)
    assert copied_rows(harness.services) == {}
    harness.stack.forget_erased()
    assert files_containing(home, ANA, "beekeeping") == set()


def test_the_sweep_repairs_what_lost_records_left_out(harness):
    services = harness.services
    old, gone = harness.ask(UNANSWERABLE, subject="Old"), harness.ask(CARDS, sender=BEN)
    harness.clock.advance(days=20)
    sweep(harness)
    with losing_records(harness):
        harness.queue(harness.mail(REFUND, subject="New"))
        harness.settle()
        tickets.note(services, old["thread_id"], "sam", "Ask the zeppelin club.")
        services.runs.begin_erasing(services.runs.get(gone["email_id"]))
        services.threads.delete(gone["thread_id"])
    assert (subjects(harness, search="zeppelin"), subjects(harness, search="refund")) == ([], [])

    with losing_records(harness):
        sweep(harness)
    assert (subjects(harness, search="zeppelin"), subjects(harness, search="refund")) == (["Old"], ["New"])
    assert (outcomes(harness), BEN in copied_text(services)) == ({"escalated": 1, "replied": 1}, False)


def test_a_repair_that_runs_out_of_time_before_it_begins_does_not_stop_later_ones(harness, monkeypatch):
    harness.clock.advance(hours=1)
    with monkeypatch.context() as slow:
        slow.setattr(rebuild, "REPAIR_BUDGET", timedelta(0))
        sweep(harness)
    with losing_records(harness):
        harness.queue(harness.mail(REFUND, subject="New"))
        harness.settle()
        sweep(harness)

    assert subjects(harness, search="refund") == ["New"]


def test_a_fill_carries_on_across_tasks_crashes_and_sweeps_and_nothing_is_half_counted(harness, monkeypatch):
    services = harness.services
    harness.receive(*(harness.mail(text) for text in (REFUND, CARDS, INVOICE, UNANSWERABLE)))
    harness.ask("Sell!", sender=BEN, verdicts=SPAM)
    whole = copied_rows(services)
    empty(harness)
    monkeypatch.setattr(rebuild, "FILL_BUDGET", timedelta(0))
    monkeypatch.setattr(rebuild, "_PAGE", 2)
    rebuild.start_rebuild(services)
    harness.step("reconcile", "reconcile")
    harness.once("reconcile", "BatchGetItem", after=crash)
    harness.settle()

    assert rebuild.status(services).state == "filling", "a series of tasks stops before Lambda takes it for a loop"
    with pytest.raises(DatabaseUnavailable, match="still being copied"):
        stats(services)
    assert len(find_customer_data(services, ANA).runs) == 4
    for _ in range(2):
        sweep(harness)
        harness.settle()
    assert (rebuild.status(services).state, copied_rows(services), harness.all_hooks_fired()) == ("ready", whole, True)


def test_a_fill_misses_none_of_the_emails_that_came_at_the_same_instant(harness, monkeypatch):
    monkeypatch.setattr(rebuild, "_PAGE", 2)
    for _ in range(5):
        email_id = harness.ask("Away.", Auto_Submitted="auto-replied")["email_id"]
        harness.services.table.update(f"run#{email_id}", "SET shelved_at = :at", at="2027-03-01T01:00:00.000000+00:00")
    assert len(rebuilt(harness)["emails"]) == 5


def test_one_item_that_cannot_be_projected_does_not_stop_a_fill(harness, monkeypatch):
    bad, thread_rows = harness.ask(REFUND, subject="Bad")["thread_id"], rows.thread_rows
    harness.ask(CARDS, subject="Good")
    empty(harness)
    monkeypatch.setattr(
        rows, "thread_rows", lambda it, *rest: 1 / 0 if it.thread.thread_id == bad else thread_rows(it, *rest)
    )
    with losing_records(harness):
        rebuild.fill(harness.services)
    assert subjects(harness, search="ana") == ["Good"]


def test_a_rebuild_mends_wrong_rows_while_search_stays_open(harness):
    services = harness.services
    harness.ask(REFUND, subject="Money")
    whole = copied_rows(services)
    for damage in (delete(schema.words), update(schema.emails).values(outcome="ignored")):
        services.database.write(lambda connection, damage=damage: connection.execute(damage))
    rebuild.start_rebuild(services)
    assert subjects(harness, search="money") == ["Money"]
    harness.settle()
    assert copied_rows(services) == whole


def test_a_fill_adds_the_name_and_inbox_entry_that_old_versions_lacked_and_deletes_their_summaries(harness):
    services = harness.services
    thread_id = harness.ask(UNANSWERABLE, sender=f"Ana Ruiz <{ANA}>")["thread_id"]
    services.table.update(f"thread#{thread_id}", "REMOVE customer_name")
    services.tickets.delete(thread_id)
    services.table.put({"pk": "ledger", "format": 3})
    for key in ("ledger/2027-03/1-a.json.gz", "directory/mail.json.gz"):
        services.bucket.write(key, ANA.encode())

    rebuilt(harness)

    assert [row.customer_name for row in list_inbox(services, InboxSelection())] == ["Ana Ruiz"]
    assert [*services.bucket.keys("ledger/"), *services.bucket.keys("directory/"), services.table.get("ledger")] == [
        None
    ]


def test_a_huge_email_is_indexed_and_erased_in_small_transactions_even_after_a_crash(harness, monkeypatch):
    services, write, sizes = harness.services, writing._write, []

    def counted(parts, *rest):
        sizes.append(sum(map(writing._size, parts)))
        if len(sizes) == 2:
            raise Crash
        return write(parts, *rest)

    with losing_records(harness):
        email_id = harness.queue(harness.mail(f"{REFUND}\n" + "\n".join(map(str, range(10_000, 17_000)))))
        harness.settle()
    monkeypatch.setattr(writing, "_write", counted)
    with pytest.raises(Crash):
        project([f"run#{email_id}"], services)
    sweep(harness)
    assert subjects(harness, search="10000 16999") == ["Question"]
    erase(harness)
    assert (copied_rows(services), max(sizes) <= 3_000, len(sizes) > 6) == ({}, True, True)


def test_a_thread_is_still_found_after_its_words_have_moved_to_a_later_week(harness):
    first = harness.ask(REFUND)
    harness.clock.advance(days=20)
    harness.ask(INVOICE, answering=first)
    assert subjects(harness, search="refund invoice") == ["Question"]
    assert len(set(harness.services.database.rows(select(schema.words.c.week)))) == 1


def test_an_erased_or_expired_question_leaves_the_copy_and_the_cache_of_vectors(harness_with):
    harness = harness_with("retention_days = 30")
    services, vectors = harness.services, QuestionVectors(harness.services.bucket)
    harness.ask(UNANSWERABLE)
    harness.ask("Do you stock purple zeppelins?", sender=BEN)
    assert "beekeeping" in copied_text(services)

    vectors.write(b"bees")
    with losing_records(harness):
        erase(harness)
    text = copied_text(services)
    assert ("beekeeping" in text, ANA in text, "zeppelins" in text, vectors.read()) == (False, False, True, None)

    vectors.write(b"zeppelins")
    harness.clock.advance(days=31)
    harness.stack.sweep()
    assert (copied_rows(services), outcomes(harness), vectors.read()) == ({}, {}, None)
    harness.clock.advance(days=2)
    sweep(harness)
    assert services.database.rows(select(schema.revisions)) == []


def test_an_erasure_finds_mail_that_has_not_been_projected(harness):
    with losing_records(harness):
        own = harness.ask(REFUND)
        spam = harness.ask(f"Sell to {ANA}!", sender="a@spam.example", verdicts=SPAM)
        harness.ask(f"{CARDS} My friend is {ANA}.", sender=BEN)
    found = find_customer_data(harness.services, ANA)
    assert [[run.email_id for run in runs] for runs in (found.runs, found.mentions, found.kept)] == [
        [own["email_id"]],
        [spam["email_id"]],
        [],
    ]


def test_an_erasure_that_cannot_reach_the_database_fails_and_the_next_finishes_it(harness):
    services = harness.services
    harness.ask(REFUND)
    harness.ask("Sell!", subject=f"For {ANA}", sender="a@spam.example", verdicts=SPAM)
    found = find_customer_data(services, ANA)
    with losing_records(harness), database_stopped():
        with pytest.raises(DatabaseUnavailable):
            find_customer_data(services, ANA)
        with pytest.raises(TransientError, match="The erasure is not finished"):
            customers.erase(services, found)
    assert ANA in copied_text(services)

    erase(harness)
    assert copied_rows(services) == {}


def test_a_fingerprint_changes_with_the_thread_and_with_its_ticket(harness):
    services, thread_id = harness.services, harness.ask(REFUND)["thread_id"]

    def fingerprint():
        return rows.thread_fingerprint(services.threads.get(thread_id), services.tickets.get(thread_id))

    first = fingerprint()
    services.threads.take(thread_id, "sam")
    second = fingerprint()
    tickets.note(services, thread_id, "sam", "Mine.")
    assert len({first, second, fingerprint(), fingerprint()}) == 3
