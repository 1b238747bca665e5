"""The simulation's checks can fail: with one part of the product broken on purpose, some schedule must report it."""

from datetime import timedelta
from importlib import import_module
from unittest.mock import patch

import pytest

from replydesk.domain.events import ReplyDrafted, StaffReplied
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.readmodel import rebuild, schema, writing
from replydesk.steps import intake
from replydesk.steps.intake import staff
from replydesk.store.bucket import Bucket
from replydesk.store.flags import Flags
from replydesk.store.runs import Runs
from replydesk.store.threads import Threads
from replydesk.tasks import retention
from replydesk.threads import review, staff_replies
from replydesk_admin.ingest.syncing import Sync
from replydesk_admin.operate import threads

pytestmark = pytest.mark.slow


def taken_only_by_escalate(self, event, *rest, take=Threads.add_staff_answer):
    return take(self, event, *rest) if isinstance(event, StaffReplied) else None


def counted_as_a_reply(self, thread_id, email_id, now, claim=Threads.claim_staff_reply):
    self._change(thread_id, "ADD claimed :ids", ids={email_id})
    return claim(self, thread_id, email_id, now)


def stopping_at_a_bad_run(self, pks, unreadable, read=Runs._read):
    return read(self, pks, None)


def never_renewed(self, live=Flags.live_release):
    return vars(self._table).setdefault("first_release", live(self))


def blind_to(obstacle, find=review.review_blocker):
    return patch.object(review, "review_blocker", lambda *given: None if (found := find(*given)) == obstacle else found)


def answered_whole(self, context):
    return self.finish(Outcome.REPLIED, Reason.ANSWERED)


def whatever_the_revision(part, database, connection):
    values = {"item": part.item, "revision": part.revision + 1, "fingerprint": part.fingerprint}
    writing.upsert(schema.revisions, [values | {"erased_at": part.erased_at}], database, connection)
    return True


BREAKAGES = [
    ("read model", patch.object(rebuild, "_repair_by_walk"), "the copy and the table differ"),
    ("read model", patch.object(writing, "_raise_revision", whatever_the_revision), "a new fill differ"),
    ("erasure", patch.object(writing, "_raise_revision", whatever_the_revision), "came back"),
    ("erasure", patch.object(writing, "_delete"), "is still in the read model"),
    ("erasure", patch.object(Bucket, "delete"), "was erased, and is still in inbound"),
    ("retention", patch.object(retention, "delete_expired_mail"), "all had expired"),
    ("retention", patch.object(retention, "_beginning", return_value=None), "a thread lost"),
    ("retention", patch.object(retention, "_delete", lambda runs, services: list(runs)), "without all of its emails"),
    ("retention", patch.object(Bucket, "delete"), "expired, and is still in inbound"),
    ("stalled", patch.object(retention, "retention_cutoff", lambda services: services.now()), "nobody had asked"),
    ("in part", patch.object(ReplyDrafted, "replied", answered_whole), "reached no person"),
    ("own replies", patch.object(Threads, "claim_staff_reply", return_value=True), "went to"),
    ("own replies", patch.object(Threads, "claim_staff_reply", counted_as_a_reply), "counts toward the cap"),
    (
        "own replies",
        patch.object(
            staff_replies, "send_staff_reply", lambda event, services: event.replied(services.contexts.get(event))
        ),
        "never left",
    ),
    ("sync", patch.object(Sync, "change", lambda self, live: live), "the site was synced"),
    ("sync", patch.object(Flags, "live_release", never_renewed), "no release of its time"),
    ("shared mailbox", patch.object(staff, "_is_from_a_person", return_value=False), "staff's answer ended as"),
    ("shared mailbox", patch.object(Threads, "add_staff_answer", taken_only_by_escalate), "after staff had answered"),
    ("stale drafts", blind_to("overtaken"), "rejecting the overtaken"),
    ("stale drafts", blind_to("paused"), "accepted while paused"),
    ("stale drafts", blind_to("owned"), "accepted while taken"),
    ("capped draft", blind_to("capped"), "accepted while capped"),
    ("second thoughts", patch.object(threads, "left_unanswered", return_value=None), "with nobody"),
    (
        "stalled",
        patch.object(import_module("replydesk.tasks.sweep"), "QUEUED_AGAIN_AFTER", timedelta()),
        "was queued again",
    ),
    ("stalled", patch.object(Runs, "_read", stopping_at_a_bad_run), "is recorded as None"),
    (
        "yes, thanks",
        patch.object(intake, "_may_close", lambda thread, _, real=intake._may_close: real(thread, ())),
        "is recorded as closed",
    ),
]


@pytest.mark.parametrize(
    ("scenario", "breakage", "violation"), BREAKAGES, ids=[violation for *_, violation in BREAKAGES]
)
def test_breakage_is_caught(simulator, scenario, breakage, violation):
    simulator.prepare(scenario)

    with breakage:
        assert any(violation in each for seed in range(40) for each in simulator.run_seed(seed, scenario).broken)
