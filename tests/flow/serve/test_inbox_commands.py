"""Working the inbox from a shell."""

from pathlib import Path

from tests.formats.test_formats import unpacked
from tests.support.command_line import replydesk
from tests.support.harness import UNANSWERABLE, attachments, body

RELEASED = Path(__file__).parents[2] / "formats/format-1-queues.tar.xz"


def test_a_thread_is_noted_assigned_tried_again_and_answered(harness, tmp_path):
    handed = harness.ask(UNANSWERABLE)
    (tmp_path / "note.pdf").write_bytes(b"%PDF-1.7")

    def run(*words, **more):
        return replydesk(*words, "--kb", harness.kb, "--json", **more)

    thread = handed["thread_id"]
    assert run("threads", "note", thread, "--text", "-", typed="Asked.\n").lines[0]["activity"][0]["text"] == "Asked."
    run("threads", "assign", thread, "--to", "kim@acme.example")
    assert [each["thread_id"] for each in run("threads", "inbox", "--assignee", "kim").lines] == [thread]
    assert run("emails", "rerun", handed["email_id"]).lines[0]["new"]["reason"] == "no_answer"
    assert run("threads", "reply", thread, "--text", "Yes.", "--attach", tmp_path / "gone.pdf").status == 2
    for _ in range(2):
        assert run("threads", "reply", thread, "--text", "Yes.", "--attach", tmp_path / "note.pdf").status == 0
    [sent] = harness.sent("reply")
    assert (body(sent)[:4], list(attachments(sent))) == ("Yes.", ["note.pdf"])
    assert run("threads", "close", thread).lines[0]["waiting_since"] is None


def test_the_first_releases_drafts_and_unanswered_hand_overs_are_in_the_inbox(home):
    unpacked(RELEASED, home)
    waiting = {each["customer"]: each["kind"] for each in replydesk("threads", "inbox", "--json").lines}
    assert (waiting["handed@customer.example"], waiting["waiting@customer.example"]) == ("thread", "draft")
    assert "approved@customer.example" not in waiting
