"""Data stored by any earlier version opens whole. Data stored by a later version is refused and left untouched."""

import json
import tarfile
from pathlib import Path

import pytest

from replydesk.domain.errors import NewerFormat
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk_admin.operate import thread_lists, threads
from replydesk_admin.operate.answers import add_answer
from replydesk_admin.operate.aside import retry
from replydesk_ops.local.ses import passing_verdicts
from replydesk_ops.local.stack import open_stack
from tests.support.harness import CARDS, REFUND, STAFF, Clock, Harness, body, ending, parsed
from tests.support.model_servers import OpenAIServer

ARCHIVES = sorted(Path(__file__).parent.glob("format-?.tar.xz"))
QUEUE_ARCHIVES = sorted(Path(__file__).parent.glob("format-*-queues.tar.xz"))

OUTCOMES = {
    ("replied", "answered"): "answered received routed retrieved drafted forced bounce complaint rejected failed",
    ("replied", "approved"): "approved",
    ("review", "review"): "overdue waiting reviewable",
    ("escalated", "no_answer"): "handed taken unanswerable",
    ("escalated", "rate_limit"): "held",
    ("ignored", "auto-reply"): "aside",
    ("closed", "thanks"): "thanks",
    ("duplicate", "duplicate"): "duplicate",
    ("staff", "command"): "approval",
    ("staff", "not_understood"): "mistake",
    ("staff", "takeover"): "takeover",
    (None, None): "expired erased erasing",
}
EXPECTED_MAIL = [
    *(("reply", name, "Re: Question") for name in ("received", "routed", "retrieved", "drafted", "forced", "approved")),
    ("forward", "support", "Question"),
    ("review", "support", "[Review] Question"),
    ("review", "support", "[Reminder] Question"),
    ("notice", "sam", "Re: Question"),
    ("notice", "support", "[Digest] The support mailbox on 2027-02-28"),
    ("notice", "sales", "[Bounce] Question"),
    ("notice", "sales", "[Complaint] Question"),
    *[("notice", "billing", "[Reject] Question")] * 2,
]


def unpacked(archive, home):
    with tarfile.open(archive) as state:
        state.extractall(home)
    return json.loads((home / "facts.json").read_text())


def an_hour_later():
    clock = Clock()
    clock.advance(hours=1)
    return clock


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_stored_state_opens_and_its_threads_carry_on(archive, home):
    facts, clock = unpacked(archive, home), an_hour_later()
    with open_stack(home, clock) as stack:
        harness = Harness(stack, clock, None, None)
        listed = list(thread_lists.list_threads(harness.services, thread_lists.Filter()))
        assert all(threads.show_thread(harness.services, thread.thread_id).transcript for thread in listed)
        assert len(listed) == 7

        harness.settle()
        assert {email_id: harness.ending(email_id)[0] for email_id in facts["queued"]} == facts["queued"]
        assert not any(map(harness.dead_letters, stack.lambdas.functions))

        third = harness.ask(CARDS, cites=[facts["second reply"]])
        fourth = harness.ask(REFUND, answering=third)
        assert (third["reply_count"], ending(fourth)) == (3, ("escalated", "reply_cap"))
        assert "5 business days" in body(fourth["sent"][0])

        assert "Forgot password" in harness.ask("approve", sender=STAFF, to=facts["review address"])["reply"]
        owned = harness.ask(REFUND, sender="handed@customer.example", cites=[facts["handed id"]])
        assert (owned["reason"], "I have this." in body(owned["sent"][0])) == ("human_owned", True)
        assert harness.receive(facts["handed mail"].encode())[0]["outcome"] == "duplicate"
        assert harness.ask(REFUND, sender="bounce@simulator.amazonses.com")["reason"] == "suppressed"
        retry(harness.services, facts["set aside"], "sam")
        harness.settle()
        assert harness.ending(facts["set aside"])[0] == "replied"


def test_an_answer_is_saved_over_a_release_that_has_its_own_index(home):
    unpacked(Path(__file__).with_name("format-5.tar.xz"), home)
    with open_stack(home, clock := an_hour_later()) as stack:
        harness = Harness(stack, clock, None, None)
        old = harness.services.releases.live()
        add_answer(harness.services, "Do you ship to Norway?", "We ship to Norway in 5 days.", "sam")
        harness.settle()

        assert "Norway in 5 days" in harness.ask("Do you ship to Norway?")["reply"]
        assert (old.index, harness.services.releases.has(old.name)) == (old.name, True)


@pytest.mark.parametrize("archive", QUEUE_ARCHIVES, ids=lambda archive: archive.name)
def test_every_kind_of_queued_message_and_stored_run_carries_on(archive, home):
    facts, clock = unpacked(archive, home), an_hour_later()
    with OpenAIServer() as models, open_stack(home, clock) as stack:
        # The stored release has the URL of the model server that built it, so point it at this test's server.
        moved = "UPDATE objects SET data = CAST(replace(data, ?, ?) AS BLOB) WHERE key LIKE '%/manifest.json'"
        stack.aws.journal.execute(moved, facts["model url"], models.url)
        harness, ids = Harness(stack, clock, None, models), facts["emails"]
        before = len(harness.sent())
        harness.settle()

        expected = {name: ending for ending, names in OUTCOMES.items() for name in names.split()}
        assert {name: harness.ending(email_id) for name, email_id in ids.items()} == expected
        sent = [(mail.kind, mail.to[0].partition("@")[0], parsed(mail)["Subject"]) for mail in harness.sent()[before:]]
        held = ("forward", facts.get("held for", "billing"), "[Loop limit] 1 more email not answered")
        notices = [("notice", "unanswerable", "Re: Question")] if facts.get("sends notices") else []
        if archive.name >= "format-5":
            notices.append(("notice", "support", "[Weekly] The support mailbox, 22 Feb to 28 Feb 2027"))
        assert sorted(sent) == sorted([*EXPECTED_MAIL, held, *notices])
        assert not any(map(harness.dead_letters, stack.lambdas.functions))

        assert "Forgot password" in harness.ask("approve", sender=STAFF, to=facts["review address"])["reply"]
        searched = {passage["document"].partition("/")[0] for passage in harness.ask(REFUND)["passages"]}
        assert searched == {"billing"}
        for name in OUTCOMES[None, None].split():
            run = harness.services.runs.get(ids[name])
            assert (run.erased, run.customer_key) == (True, None)


@pytest.mark.parametrize("prefix", ["run#", "thread#", "id#", "control"])
def test_item_from_a_later_version_is_left_untouched_and_no_mail_is_lost(home, prefix):
    facts, clock = unpacked(ARCHIVES[-1], home), an_hour_later()
    with open_stack(home, clock) as stack:
        journal = stack.aws.journal
        journal.execute("DELETE FROM messages")
        journal.execute("UPDATE items SET item = json_set(item, '$.format.N', '99') WHERE key LIKE ?", f"{prefix}%")
        newer = journal.rows("SELECT key, item FROM items WHERE key LIKE ?", f"{prefix}%")
        harness = Harness(stack, clock, None, None)
        sent = len(harness.sent())
        harness.stack.aws.ses.receive(
            harness.mail(CARDS, cites=[facts["second reply"]]), "help@acme.example", passing_verdicts()
        )
        harness.settle()

        assert set(newer) <= set(journal.rows("SELECT key, item FROM items"))
        assert len(harness.sent()) == sent
        assert sum(map(harness.dead_letters, stack.lambdas.functions)) == 1, "it waits there for the upgrade"
        known = {"run#": Run.FORMAT, "thread#": Thread.FORMAT}.get(prefix, 1)
        assert f"has format 99, but this replydesk reads up to {known}" in (home / "functions.log").read_text()


@pytest.mark.parametrize("part", ["manifest", "library"])
def test_release_from_a_later_version_is_refused(home, part):
    unpacked(ARCHIVES[-1], home)
    with open_stack(home) as stack:
        release = stack.services.releases.live()
        for file in ("manifest.json", "documents.json"):
            stack.services.bucket.write(f"releases/{release.name}/{file}", b'{"format": 99, "unheard": 1}')

        with pytest.raises(NewerFormat, match="Upgrade replydesk"):
            getattr(release, part)
