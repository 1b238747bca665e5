"""Pausing, dead letters, stats, gaps, export and erasure, including the commands' output."""

import json
import shutil
import zipfile
from datetime import timedelta

import pytest

from replydesk.domain.errors import UserError
from replydesk_admin.operate.dead_letters import list_dead_letters, redrive
from replydesk_admin.operate.gaps import gaps
from replydesk_admin.operate.stats import stats
from replydesk_ops.local.customer import write_email
from tests.support.command_line import replydesk
from tests.support.harness import ADDRESS, ANA, BEN, REFUND, TRIAL, UNANSWERABLE, Crash, crash, failing
from tests.support.traces import files_containing

QUEUES = ["intake", "retrieve", "draft", "send", "escalate", "reconcile", "publish"]


def add_dead_letters(harness, queue, *bodies):
    for body in bodies:
        harness.stack.aws.sqs.send(f"{queue.title()}DeadLetters", body)


def test_a_dead_letter_is_listed_by_its_email_and_finishes_when_redriven(harness):
    harness.once("escalate", "SendEmail", before=failing("AccessDeniedException"), times=16)
    stuck = harness.ask(UNANSWERABLE)
    for _ in range(2):
        [row] = list_dead_letters(harness.services)
        assert (row.queue, row.type, row.email_id) == ("escalate", "EscalationRequested", stuck["email_id"])

    assert list(redrive(harness.services, "intake")) == []
    assert len(list(redrive(harness.services))) == 1
    harness.settle()

    assert harness.ending(stuck["email_id"]) == ("escalated", "no_answer")
    assert (len(harness.sent("forward")), list_dead_letters(harness.services)) == (1, [])


def test_dead_letters_of_every_queue_are_listed_without_their_bodies(harness):
    hostile = f"\x1b[2J{ANA}"
    bodies = [hostile, "[]", "7", json.dumps({"type": hostile, "email_id": ANA, "received_at": ANA}), '{"mail": 1}']
    for queue in QUEUES:
        add_dead_letters(harness, queue, *bodies * (3 if queue == "send" else 1))
    rows = list_dead_letters(harness.services)
    assert [sum(row.queue == queue for row in rows) for queue in QUEUES] == [5, 5, 5, 15, 5, 5, 5]
    assert {(row.type, row.email_id, row.at) for row in rows} == {("unreadable", None, None)}
    assert not any(ANA in row.model_dump_json() for row in rows)
    with pytest.raises(UserError, match="Did you mean 'draft'"):
        list_dead_letters(harness.services, "drafts")


def test_listing_ends_when_messages_reappear_before_it_is_done(harness, monkeypatch):
    monkeypatch.setattr("replydesk_admin.operate.dead_letters._HIDDEN_SECONDS", 0)
    add_dead_letters(harness, "send", "1", "2", "3")
    assert [letter.body for letter in list_dead_letters(harness.services, "send")] == ["1", "2", "3"]


@pytest.mark.parametrize("when", ["before", "after"])
def test_an_interrupted_redrive_loses_nothing(harness, when):
    add_dead_letters(harness, "send", "first", "second", "third")
    harness.once("operator", "SendMessage", "second", **{when: crash})
    with pytest.raises(Crash):
        list(redrive(harness.services))
    list(redrive(harness.services))
    queued = harness.stack.aws.journal.rows("SELECT DISTINCT queue, body FROM messages")
    assert sorted(queued) == [("SendQueue", body) for body in ("first", "second", "third")]


def test_stats_count_by_day_and_price_the_tokens(harness):
    assert stats(harness.services).seconds_to_reply is None
    toml = harness.kb / "replydesk.toml"
    toml.write_text(toml.read_text().replace("[model]\n", "[model]\nprice_in = 0\nprice_out = 2000\n"))
    harness.stack.publish_folder(harness.kb)
    for seconds, question in ((10, REFUND), (30, TRIAL)):
        harness.queue(harness.mail(question))
        harness.clock.advance(seconds=seconds)
        harness.settle()
    harness.clock.advance(days=1)
    harness.ask(UNANSWERABLE)
    harness.ask(REFUND, verdicts={"spam": "FAIL"})
    harness.queue(harness.mail(REFUND, sender=BEN))
    harness.step("intake")
    harness.stack.stream.catch_up()
    harness.calls.clear()

    found = stats(harness.services)

    assert found.outcomes == {"replied": 2, "escalated": 1, "quarantined": 1, "unfinished": 1}
    assert found.reasons == {"answered": 2, "no_answer": 1, "spam": 1}
    assert (found.emails, found.departments["billing"]) == (5, 2)
    assert [(str(day.day), day.emails) for day in found.days] == [("2027-03-01", 2), ("2027-03-02", 3)]
    assert found.seconds_to_reply == pytest.approx({"median": 20, "p95": 30}, abs=0.5)
    assert found.cost == pytest.approx(found.tokens_out * 0.002)
    assert found.cost > 0
    read = {call.path.split("/")[2] for call in harness.calls if call.service == "s3"}
    assert read <= {"releases"}, "no email or context is opened"
    assert stats(harness.services, since=harness.clock() - timedelta(hours=1)).emails == 3


def test_gaps_are_grouped_by_meaning_and_count_each_email_once(harness):
    assert gaps(harness.services) == []
    again = "Could you sponsor a beekeeping festival in Leeds? Will you sponsor that beekeeping festival?"
    texts = [
        "Is there a parking garage near your headquarters?",
        UNANSWERABLE,
        again,
        REFUND,
        "Let me talk to a human.",
    ]
    receipts = harness.receive(*(harness.mail(text, subject=f"Question {at}") for at, text in enumerate(texts)))
    bees, parking = gaps(harness.services)
    assert (bees.count, parking.count, parking.question) == (2, 1, texts[0])
    assert {each.thread_id for each in bees.examples} == {receipt["thread_id"] for receipt in receipts[1:3]}


@pytest.fixture
def receive(prepared, model_server, tmp_path, monkeypatch):
    """A function that runs `replydesk receive` on a prepared home, which no test keeps open."""
    shutil.copytree(prepared("", "auto"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REPLYDESK_KB", "kb")
    model_server.reset()

    def deliver(text):
        (tmp_path / "mail.eml").write_bytes(write_email(ANA, ADDRESS, text, text))
        return replydesk("receive", "mail.eml", "--json").lines[0]

    return deliver


def test_while_paused_mail_goes_to_staff_with_its_draft(receive, tmp_path):
    settings = tmp_path / "kb/replydesk.toml"
    good = settings.read_text()
    settings.write_text("broken")
    assert replydesk("pause", "--json").lines == [{"paused": True}]
    settings.write_text(good)
    held = receive(REFUND)
    assert (held["reason"], held["reply"], held["sent"][0]["kind"]) == ("paused", None, "forward")
    assert "5 business days" in held["draft"]
    assert replydesk("resume", "--json").lines == [{"paused": False}]
    assert receive(TRIAL)["outcome"] == "replied"
    assert "Reasons: answered 1, paused 1" in replydesk("stats").out
    assert replydesk("dlq", "redrive") == (0, "", "No dead letters.\n")


def test_export_writes_a_folder_a_zip_or_json_and_erase_asks_first(receive, home, tmp_path):
    email_id = receive(f"\x1b[2J{UNANSWERABLE}")["email_id"]
    assert "beekeeping" in (shown := replydesk("gaps").out)
    assert "\x1b" not in shown + replydesk("customers", "export", ANA).out
    [copy] = replydesk("customers", "export", ANA.upper(), "--json").lines
    assert copy["emails"][0]["email_id"] == email_id

    for place in ("ana", "ana.zip"):
        assert replydesk("customers", "export", ANA, "--out", place).status == 0
    with zipfile.ZipFile("ana.zip") as archive:
        assert archive.namelist() == [*(file["name"] for file in copy["files"]), "customer.json"]
    assert (tmp_path / f"ana/received/{email_id}.eml").read_bytes() == (tmp_path / "mail.eml").read_bytes()
    assert (tmp_path / "ana.zip").stat().st_mode & 0o077 == 0
    assert "not an empty folder" in replydesk("customers", "export", BEN, "--out", "ana").err

    for arguments, typed in (([ANA], "n\n"), ([ANA], ""), (["ana", "--yes"], ""), ([ADDRESS, "--yes"], "")):
        assert replydesk("customers", "erase", *arguments, typed=typed).status == 2
    assert files_containing(home, ANA)
    [erased] = replydesk("customers", "erase", ANA, "--json", typed="y\n").lines
    assert (erased["threads"], erased["emails"]) == (1, 1)
    assert files_containing(home, ANA, "beekeeping") == set()
    assert "Nothing is stored" in replydesk("customers", "erase", ANA).out
