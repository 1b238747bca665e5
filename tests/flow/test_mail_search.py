"""Searching the text of mail, replies and notes, and filtering threads by how they went."""

import pytest

from replydesk.domain.ticket import Rating
from replydesk.mail.secrets import secret_hash
from replydesk.readmodel import lists
from replydesk.readmodel import search as searching
from replydesk_admin.operate import replying, threads, tickets
from replydesk_admin.operate.aside import search_aside
from replydesk_admin.operate.thread_lists import Filter, count_threads, list_threads
from tests.support.harness import BEN, CARDS, REFUND, UNANSWERABLE
from tests.support.read_model import copied_text, losing_records

pytestmark = pytest.mark.databases


def found(harness, search="", **wanted):
    return [thread.subject for thread in list_threads(harness.services, Filter(search=search, **wanted))]


def matches(harness, search):
    [thread] = list_threads(harness.services, Filter(search=search))
    return [(each.author, [text for text, is_match in each.pieces if is_match]) for each in thread.matches]


def change_triage(harness, receipt, **fields):
    services = harness.services
    run = services.runs.get(receipt["email_id"])
    context = services.contexts.of(run)
    triaged = context.model_copy(update={"triage": context.triage.model_copy(update=fields)})
    services.runs.commit(run, services.contexts.put(run.event, triaged), run.entries[-1])


def test_search_finds_words_anywhere_in_a_thread_and_shows_them(harness):
    services = harness.services
    order = harness.ask(f"{REFUND} It is for PO-88033, the CRÈME brûlée from Łódź.", subject="Order")
    bees = harness.ask(f"{UNANSWERABLE} We have 88 hives in PO box 33.", subject="Bees", sender=BEN)
    harness.ask(
        "我想申请退款，订单号A7731。\n注文した商品がま\nだ届きません。", subject="Asia", sender="li@shop.example"
    )
    tickets.note(services, bees["thread_id"], "sam", "Marketing owns the 100%_honey budget.")
    replying.reply(services, bees["thread_id"], "sam", "Perhaps next summer.")
    harness.settle()
    wanted = {
        "Order": ["88033", "po-88033", "PO88033", "#88033", "creme BRULEE", "lodz", "business days", "ana refund"],
        "Bees": ["marketing", "summer", "beekeeping summer elsewh", "100%_honey", bees["email_id"]],
        "Asia": ["退款", "申请退款", "款", "7731", "届きません", "まだ", "ａ７７３１"],
    }
    wanted["Order"] += [order["thread_id"][5:15], "rde", "na@cust"]
    for subject, searches in wanted.items():
        for search in searches:
            assert found(harness, search) == [subject], search
    for search in (
        "8803",
        "po-33",
        "refund summer",
        "退请",
        "%",
        "a_a",
        "ana@elsewhere.example",
        "\0z\ud800z",
        "zq " * 900,
    ):
        assert found(harness, search) == [], search

    assert matches(harness, "88033 creme") == [("customer", ["88033", "CRÈME"])]
    assert matches(harness, "summer marketing") == [("staff", ["summer"]), ("note", ["Marketing"])]
    assert matches(harness, "business") == [("agent", ["business"])]
    assert matches(harness, "退款 まだ") == [("customer", ["退款", "まだ"])]
    assert matches(harness, "elsewhere") == []


def test_secrets_are_neither_indexed_nor_shown_even_if_they_were_named_later(harness):
    services = harness.services
    first = harness.ask(f"{REFUND} I use zebra99lamp and 4111 1111 1111 1111.", subject="About zebra99lamp")
    tickets.note(services, first["thread_id"], "sam", "Tried zebra99lamp with 5555 5555 5555 4444.")
    assert found(harness, "zebra99lamp")
    change_triage(harness, harness.ask(CARDS, answering=first), secret_hashes=(secret_hash("zebra99lamp"),))

    assert [found(harness, secret) for secret in ("zebra99lamp", "zebra", "4111", "5555")] == [[]] * 4
    assert "zebra" not in copied_text(services)
    [thread] = list_threads(services, Filter(search="tried"))
    assert [each.text for each in thread.matches] == ["Tried [hidden] with **** **** **** 4444."]


def test_results_come_newest_first_across_windows_and_weeks(harness, monkeypatch):
    monkeypatch.setattr(lists, "_FIRST_WINDOW", 1)
    for number in range(6):
        harness.ask(CARDS if number == 3 else REFUND, subject=str(number), sender=f"n{number}@customer.example")
        harness.clock.advance(days=4)
    for few_documents in (200, 0):  # A rare word and a common one are looked up in different ways.
        monkeypatch.setattr(searching, "_FEW_DOCUMENTS", few_documents)
        assert (found(harness, "refund long"), found(harness, "refund visa")) == (list("54210"), [])


def test_mail_that_was_set_aside_is_found_by_its_text(harness):
    harness.ask("I am in Tromsø until May.", subject="Away", Auto_Submitted="auto-replied")
    assert [[each.subject for each in search_aside(harness.services, it)] for it in ("tromso", "june")] == [
        ["Away"],
        [],
    ]


def test_threads_are_filtered_by_resolution_topic_tag_rating_and_reason(harness):
    services = harness.services
    quiet, thanked = harness.ask(REFUND, subject="Quiet"), harness.ask(CARDS, subject="Thanked")
    harness.ask("Thanks!", answering=thanked)
    harness.ask(UNANSWERABLE, subject="Bees", sender=BEN)
    services.topics.change(lambda topics: topics.with_topic("Refunds").with_topic("Cards").renamed("Cards", "Money"))
    change_triage(harness, quiet, topic="Refunds")
    change_triage(harness, thanked, topic="Cards")
    tickets.tag(services, quiet["thread_id"], "sam", ["VIP"], [])
    rating = Rating(email_id=thanked["email_id"], helpful=True, at=services.now())
    services.tickets.change(thanked["thread_id"], lambda ticket: ticket.model_copy(update={"rating": rating}))

    assert found(harness, resolution="open") == ["Bees", "Quiet"]
    harness.clock.advance(hours=73)
    for wanted, subject in (
        ({"resolution": "assumed"}, "Quiet"),
        ({"resolution": "confirmed"}, "Thanked"),
        ({"topic": "money"}, "Thanked"),
        ({"tag": "Vip"}, "Quiet"),
        ({"rating": "helpful"}, "Thanked"),
        ({"needed_person": "no_answer"}, "Bees"),
    ):
        assert (found(harness, **wanted), count_threads(services, Filter(**wanted))) == ([subject], 1), wanted
    listed = list(list_threads(services, Filter()))
    shown = [threads.show_thread(services, each.thread_id) for each in listed]
    for each in (listed, shown):
        assert [(it.resolution, it.topic, it.tags, it.rating) for it in each[1:]] == [
            ("confirmed", "Money", [], "helpful"),
            ("assumed", "Refunds", ["vip"], None),
        ]
    services.topics.change(lambda topics: topics.renamed("Refunds", "Money"))
    assert found(harness, topic="Money") == ["Thanked", "Quiet"]


def test_a_list_shows_a_thread_as_it_is_now_while_the_copy_lags(harness):
    thread_id = harness.ask(REFUND)["thread_id"]
    with losing_records(harness):
        replying.reply(harness.services, thread_id, "sam", "It left today.")
        harness.settle()
    assert found(harness, status="answered") == []
    assert [(it.status, it.resolution) for it in list_threads(harness.services, Filter())] == [
        ("escalated", "not_helped")
    ]
