"""Filters use the read model, and agree with the threads before and after a sweep."""

from typing import get_args

import pytest

from replydesk.domain.actions import CallStatus as ActionStatus
from replydesk.domain.errors import NewerFormat
from replydesk.domain.thread import ThreadStatus
from replydesk_admin.operate import replying, reviews, thread_lists, threads, tickets
from replydesk_admin.operate.actions import list_actions
from replydesk_admin.operate.inbox import InboxSelection, list_inbox
from replydesk_admin.operate.paging import LazyRows, page_of
from replydesk_admin.operate.stats import stats
from tests.support import fake_actions
from tests.support.harness import BEN, PASSWORD, REFUND, STAFF, TRIAL, UNANSWERABLE
from tests.support.read_model import sweep


def by_status(harness):
    found = {
        status: thread_lists.list_threads(harness.services, thread_lists.Filter(status))
        for status in get_args(ThreadStatus)
    }
    return {thread.subject: status for status, listed in found.items() for thread in listed}


@pytest.mark.databases
def test_a_status_that_changes_with_no_new_email_is_found_before_and_after_the_sweep(harness_with):
    harness = harness_with(mode="review")
    services = harness.services
    asked = {name: harness.ask(REFUND, subject=name) for name in ("approved", "rejected", "taken", "written")}
    asked["released"] = harness.ask(UNANSWERABLE, subject="released")
    for name in ("taken", "written"):
        reviews.submit_review(services, asked[name]["email_id"], "approve", "sam")
    sweep(harness)
    sweep(harness)
    assert list(by_status(harness).values()) == ["open", "open", "answered", "answered", "escalated"]

    reviews.submit_review(services, asked["approved"]["email_id"], "approve", "sam")
    reviews.submit_review(services, asked["rejected"]["email_id"], "reject", "sam")
    threads.take(services, asked["taken"]["thread_id"], "sam")
    replying.reply(services, asked["written"]["thread_id"], "sam", "It left today.")
    threads.release(services, asked["released"]["thread_id"])
    harness.settle()
    expected = dict.fromkeys(asked, "escalated") | {"approved": "answered", "released": "open"}
    assert by_status(harness) == expected
    sweep(harness)
    harness.calls.clear()
    assert list(thread_lists.list_threads(services, thread_lists.Filter("open", "sales", search="é"))) == []
    assert "BatchGetItem" not in [call.operation for call in harness.calls]
    assert by_status(harness) == expected


@pytest.mark.databases
def test_the_inbox_is_filtered_by_each_threads_current_assignee(harness_with):
    harness = harness_with(mode="review")
    services = harness.services
    draft, handed = harness.ask(TRIAL, subject="Trial"), harness.ask(UNANSWERABLE, subject="Bees")
    harness.ask(PASSWORD, subject="Password")
    sweep(harness)
    for receipt in (draft, handed):
        tickets.assign(services, receipt["thread_id"], "sam", "Kim@acme.example")
    for _ in range(2):
        views = (InboxSelection("kim"), InboxSelection(""), InboxSelection("kim", "sales"), InboxSelection("lee"))
        found = [[row.subject for row in list_inbox(services, selection)] for selection in views]
        assert found == [["Trial", "Bees"], ["Password"], ["Trial"], []]
        sweep(harness)


@pytest.mark.databases
def test_each_status_of_a_call_is_found_and_a_confirmed_call_is_listed_once(harness_with):
    harness = harness_with(fake_actions.RULES)
    harness.models.always("triage", fake_actions.triage)
    harness.models.always("draft", fake_actions.draft)
    asked = {order: harness.ask(f"Please refund order {order}.") for order in "ABCD"}
    harness.ask("Yes, please.", answering=asked["A"])
    harness.ask(REFUND, answering=asked["B"])
    threads.take(harness.services, asked["C"]["thread_id"], STAFF)
    harness.ask("Please cancel order E.", subject="Order E")

    def orders(status):
        return "".join(action.arguments["order"] for action in list_actions(harness.services, status))

    found = {status: orders(status) for status in (None, *get_args(ActionStatus))}
    assert found == {None: "EADCB", "proposed": "ED", "done": "A", "refused": "", "unknown": "", "void": "CB"}


def test_a_late_page_reads_only_its_own_rows():
    read = []

    def numbers():
        return LazyRows(lambda _: range(95), lambda keys: (read.append(key) or key for key in keys))

    assert page_of(numbers(), 9, 10)[:3] == (list(range(80, 90)), 9, True)
    assert read == list(range(80, 90))
    assert page_of(numbers(), 11, 10).rows == []
    assert page_of(numbers(), 11, 10, or_last=True) == (list(range(90, 95)), 10, False, True)


def test_a_row_that_has_gone_since_it_was_listed_does_not_leave_its_page_short():
    odd = LazyRows(lambda _: range(9), lambda keys: (key for key in keys if key % 2))
    assert page_of(odd, 1, 3)[:3] == ([1, 3, 5], 1, True)


@pytest.mark.databases
def test_a_report_names_a_damaged_run_and_counts_it_once_it_is_repaired(harness):
    services = harness.services
    bad = harness.queue(harness.mail(REFUND))
    harness.settle()
    whole = services.table.get(f"run#{bad}")
    services.table.put(whole | {"record": b"{"})
    harness.clock.advance(hours=1)
    harness.queue(harness.mail(TRIAL, sender=BEN))
    harness.settle()
    for _ in range(2):
        assert (stats(services).emails, stats(services).left_out) == (1, [bad])
        sweep(harness)

    services.table.put(whole | {"format": 99})
    with pytest.raises(NewerFormat):
        stats(services)
    services.table.put(whole)
    assert (stats(services).emails, stats(services).left_out) == (2, [])
