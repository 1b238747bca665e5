"""The read model keeps reads few as mail grows, and gives the same answers as the runs themselves."""

import pytest
from sqlalchemy import update

from replydesk.readmodel import mentions, rebuild, schema
from replydesk.store import table
from replydesk_admin.operate import reviews, thread_lists, threads
from replydesk_admin.operate.actions import list_actions
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.inbox import InboxSelection, list_inbox
from replydesk_admin.operate.stats import stats
from tests.bench import reads
from tests.support import fake_actions
from tests.support.harness import ANA, BEN, CARDS, INVOICE, REFUND, STAFF, TRIAL
from tests.support.read_model import sweep

SPAM = {"spam": "FAIL"}


def with_requests(harness, work):
    """Return the result of `work`, and the text of every request that it made to AWS."""
    harness.stack.stream.catch_up()
    harness.calls.clear()
    return work(), "".join(call.path + call.body.decode() for call in harness.calls)


@pytest.mark.slow
def test_no_route_reads_twice_as_much_for_ten_times_the_mail(tmp_path):
    asked = [(name, query, body) for name, query, body in reads.requests() if "&" not in query]
    assert reads.over(*reads.compare(tmp_path, 150, 1500, asked)) == {}


def test_a_waiting_draft_is_counted_and_filtered_without_being_read(harness_with):
    harness = harness_with(mode="review")
    services, waiting = harness.services, harness.ask(REFUND)
    sweep(harness)

    def seen():
        answered = thread_lists.list_threads(services, thread_lists.Filter("answered"))
        return stats(services).outcomes, len(list(answered)), len(list(list_inbox(services, InboxSelection("kim"))))

    found, asked = with_requests(harness, seen)
    assert found == ({"review": 1}, 0, 0)
    assert waiting["email_id"] not in asked
    assert waiting["thread_id"] not in asked
    reviews.submit_review(services, waiting["email_id"], "approve", "sam")
    assert seen() == ({"unfinished": 1}, 0, 0)
    harness.settle()
    for _ in range(2):
        assert seen() == ({"replied": 1}, 1, 0)
        sweep(harness)


def test_a_draft_or_an_action_that_is_approved_at_once_is_not_counted_as_it_was(harness_with):
    harness = harness_with(fake_actions.RULES, mode="review")
    harness.models.always("draft", fake_actions.draft)
    services, quick, action = harness.services, harness.ask(REFUND), harness.ask("Please cancel order E.")
    assert stats(services).reasons == {"review": 1, "action_review": 1}

    for receipt in (quick, action):
        reviews.submit_review(services, receipt["email_id"], "approve", "sam")
    harness.settle()
    for _ in range(2):
        assert stats(services).reasons == {"approved": 1, "answered": 1}
        assert [each.status for each in list_actions(services, "done")] == ["done"]
        sweep(harness)


def test_an_action_that_waits_for_staff_is_void_once_the_customer_writes_again(harness_with):
    harness = harness_with(fake_actions.RULES)
    harness.models.always("draft", fake_actions.draft)
    harness.ask("Please cancel order A.", Message_ID="<a@customer.example>")
    harness.ask("Please cancel order B.")
    harness.ask(REFUND, cites=["<a@customer.example>"])
    for _ in range(2):
        found = [
            [each.arguments["order"] for each in list_actions(harness.services, it)] for it in ("proposed", "void")
        ]
        assert found == [["B"], ["A"]]
        sweep(harness)


def test_each_draft_on_a_page_says_why_it_cannot_be_sent(harness_with):
    harness = harness_with(mode="review")
    services = harness.services
    _, taken, bounced = harness.ask(REFUND), harness.ask(CARDS), harness.ask(TRIAL, sender=BEN)
    threads.take(services, taken["thread_id"], "sam")
    services.suppressions.add(services.runs.get(bounced["email_id"]).customer_key)
    assert [each.blocked for each in reviews.list_reviews(services)] == [None, "owned", "suppressed"]
    services.flags.set_paused(True)
    assert [each.blocked for each in reviews.list_reviews(services)] == ["paused", "owned", "suppressed"]


def test_a_busy_customers_thread_shows_the_same_without_reading_their_other_mail(harness, monkeypatch):
    services, other = harness.services, harness.ask(INVOICE)
    first = harness.ask(REFUND)
    thanks = harness.ask("Thanks!", answering=first)
    harness.ask("Away.", sender=BEN, answering=first, Auto_Submitted="auto-replied")
    sweep(harness)
    whole = threads.show_thread(services, first["thread_id"])
    assert [email.email_id for email in whole.emails] == [first["email_id"], thanks["email_id"]]

    monkeypatch.setattr(table, "_FEW_CUSTOMER_ITEMS", 2)
    shown, asked = with_requests(harness, lambda: threads.show_thread(services, first["thread_id"]))
    assert shown == whole
    assert other["email_id"] not in asked

    services.table.update(f"thread#{first['thread_id']}", "REMOVE beside")  # as format 2 stored it
    sweep(harness)
    assert threads.show_thread(services, first["thread_id"]) == whole


def test_a_search_for_a_customer_reads_only_mail_that_may_name_them(harness, monkeypatch):
    harness.ask(REFUND)
    about_her = harness.ask(f"Sell to {ANA.upper()}!", sender="a@spam.example", verdicts=SPAM)
    unrelated = [harness.ask("Sell!", sender="b@spam.example", verdicts=SPAM), harness.ask(TRIAL, sender=STAFF)]
    monkeypatch.setattr(mentions, "_MAX_SEARCHED_BYTES", 2000)
    too_long = harness.ask(f"{'Sell! ' * 400}{ANA}", sender="c@spam.example", verdicts=SPAM)

    def read_needlessly():
        customer_data, asked = with_requests(harness, lambda: find_customer_data(harness.services, ANA))
        assert {run.email_id for run in customer_data.mentions} == {about_her["email_id"], too_long["email_id"]}
        return [harness.services.runs.get(each["email_id"]).envelope.key in asked for each in unrelated]

    sweep(harness)
    assert read_needlessly() == [False, False]
    harness.services.database.write(
        lambda connection: connection.execute(update(schema.emails).values(mention_hashes=None))
    )
    assert read_needlessly() == [True, True]
    rebuild.start_rebuild(harness.services)
    harness.settle()
    assert read_needlessly() == [False, False]
