"""The support lead lists, renames, merges and archives topics."""

import pytest

from replydesk.domain.topics import MAX_TOPICS, Topics
from tests.support.command_line import replydesk
from tests.support.harness import REFUND
from tests.support.model_servers import route
from tests.support.pages import texts, words


def ask_about(harness, *topics):
    for topic in topics:
        harness.models.script("triage", route("billing", topic=topic, questions=[REFUND]))
        receipt = harness.ask(REFUND, sender=f"c{len(harness.sent())}@customer.example")
    return receipt


def listed(console):
    return [(each["name"], each["threads"], each["archived"]) for each in console.get("/api/topics").json()]


@pytest.mark.databases
def test_renaming_and_merging_apply_to_past_threads_and_to_new_mail(harness, console):
    first = ask_about(harness, "Money back")
    ask_about(harness, "Refund status", "Refund status", "Invoices")
    assert listed(console) == [("Refund status", 2, False), ("Invoices", 1, False), ("Money back", 1, False)]

    console.post("/reports/topics/rename", data={"name": "refund status", "new_name": "<Refunds>"})
    console.post("/reports/topics/merge", data={"name": "Money back", "into": "<Refunds>"})
    ask_about(harness, "Money back")

    assert texts(console.get("/reports/topics"), "#topics li") == ["<Refunds> 4 threads Edit", "Invoices 1 thread Edit"]
    assert words(console.get(f"/threads/{first['thread_id']}"), "#topic") == "Topic <Refunds>"


def test_archiving_makes_room_for_a_new_topic(harness, console):
    harness.services.topics.change(lambda _: Topics(names={f"T{n}": f"T{n}" for n in range(MAX_TOPICS)}))
    ask_about(harness, "T7", "Refunds")
    assert "places are taken" in words(console.get("/reports/topics", params={"edit": "T7"}))

    console.post("/reports/topics/archive", data={"name": "T7"})
    ask_about(harness, "Refunds")

    assert [each for each in listed(console) if each[1]] == [("Refunds", 1, False), ("T7", 1, True)]
    assert "T7" not in harness.services.topics.get().in_use
    assert console.post("/api/topics/restore", json={"name": "T7"}).status_code == 409
    console.post("/api/topics/merge", json={"name": "T1", "into": "T2"})
    assert console.post("/api/topics/restore", json={"name": "t7"}).json() == {"name": "T7", "archived": False}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("rename", "Refund", "Money"), "Did you mean 'Refunds'"),
        (("rename", "Refunds", "invoices"), "Merge the two"),
        (("rename", "Refunds", " "), "empty"),
        (("rename", "Refunds", "x" * 41), "limit is 40"),
        (("rename", "Refunds", "a\x1b[2Jb"), "control character"),
        (("merge", "Refunds", "refunds", "--yes"), "itself"),
    ],
)
def test_a_mistake_changes_nothing_and_names_its_cause(harness, arguments, cause):
    before = harness.services.topics.change(lambda topics: topics.with_topic("Refunds").with_topic("Invoices"))
    ran = replydesk("topics", *arguments)

    assert (ran.status, harness.services.topics.get()) == (2, before)
    assert cause in ran.err
