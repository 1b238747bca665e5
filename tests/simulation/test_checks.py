"""The simulation's checks can fail: with one part of the product broken on purpose, some schedule must report it."""

import secrets
from datetime import timedelta
from importlib import import_module
from unittest.mock import patch

import pytest

from replydesk.actions import approvals, confirmation, warnings
from replydesk.domain.events import ReplyDrafted, StaffReplied
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.settings import Settings
from replydesk.domain.ticket import Activity, Snooze, Ticket
from replydesk.readmodel import rebuild, schema, writing
from replydesk.steps import intake, retrieve
from replydesk.steps.intake import staff
from replydesk.store.bucket import Bucket
from replydesk.store.flags import Flags
from replydesk.store.runs import Runs
from replydesk.store.threads import Threads
from replydesk.store.tickets import Tickets
from replydesk.tasks import retention, sweep_errors
from replydesk.threads import review, rules, staff_replies
from replydesk.tools.connectors.base import Connector, ConnectorSession
from replydesk.tools.results import ActionResult
from replydesk_admin.ingest.syncing import Sync
from replydesk_admin.operate import threads, tickets

pytestmark = pytest.mark.slow


def taken_only_by_escalate(self, event, *rest, take=Threads.add_staff_answer):
    return take(self, event, *rest) if isinstance(event, StaffReplied) else None


def counted_as_a_reply(self, thread_id, email_id, now, claim=Threads.claim_staff_reply):
    self._change(thread_id, "ADD claimed :ids", ids={email_id})
    return claim(self, thread_id, email_id, now)


def stopping_at_a_bad_run(self, pks, unreadable, read=Runs._read):
    return read(self, pks, None if unreadable is sweep_errors.report_sweep_error else unreadable)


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


def with_a_new_key(self, call, customer, key, act=Connector.act):
    return act(self, call, customer, secrets.token_hex())


def never_unknown(self, call, customer, key, act=Connector.act):
    act(self, call, customer, key)
    return ActionResult("refused", "It did not work.")


def for_a_larger_amount(self, call, customer, key, act=Connector.act):
    return act(self, call.model_copy(update={"arguments": call.arguments | {"amount": 10}}), customer, key)


def forgetting_its_rule(self, activity, record=Ticket.with_activity):
    return self if activity.verb == "rule" else record(self, activity)


def assigning_always(event, context, settings, services):
    if context.triage.rules:
        assignment = Activity(verb="assign", by="A rule", at=event.received_at, text="maria@acme.example")
        services.tickets.change(event.thread_id, lambda old: old.with_activity(assignment))


def without_the_woken(self, since=None, until=None, snoozed=Tickets.snoozed, **options):
    return snoozed(self, since, until, **options) if since else ()


def recording_the_arguments(event, proposal, services):
    services.table.put({"pk": f"request#{event.email_id}", "calls": str(proposal.calls)})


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
    ("erased mid-action", patch.object(warnings, "record_request", recording_the_arguments), "is still in request#"),
    ("erased as staff act", patch.object(Tickets, "delete"), "its ticket is left"),
    ("angry, then asks", patch.object(Settings, "rules_named", return_value=[]), "and the agent answered it"),
    ("rules and modes", patch.object(Settings, "rules_named", return_value=[]), "and reached none"),
    ("rules", patch.object(retrieve, "_with_carried_over", lambda triage, *_: triage), "without the review"),
    ("rules and modes", patch.object(Settings, "mode", return_value="auto"), "only suggests"),
    ("rules and staff", patch.object(Ticket, "with_activity", forgetting_its_rule), "put back a tag"),
    ("rules and staff", patch.object(rules, "apply_rules", assigning_always), "took a thread from"),
    ("snoozed", patch.object(Ticket, "woken", lambda self: self), "is hidden in a snoozed thread"),
    ("snooze ends", patch.object(Tickets, "snoozed", without_the_woken), "never came back"),
    ("snooze ends", patch.object(tickets, "Snooze", lambda until: Snooze()), "still snoozed after its time"),
    ("http", patch.object(Connector, "act", with_a_new_key), "was changed 2 times"),
    ("record moves", patch.object(ConnectorSession, "is_customer", return_value=True), "is not the sender's"),
    ("shopify", patch.object(ConnectorSession, "is_customer", return_value=True), "holds another's record"),
    ("stripe", patch.object(Connector, "act", for_a_larger_amount), "which nobody asked for"),
    ("stripe", patch.object(approvals, "_strictest", return_value="none"), "was changed unapproved"),
    ("http", patch.object(Connector, "act", never_unknown), "is recorded as refused"),
    ("stripe", patch.object(confirmation, "with_results", lambda context, *_: context), "nobody was told"),
]


@pytest.mark.parametrize(
    ("scenario", "breakage", "violation"), BREAKAGES, ids=[violation for *_, violation in BREAKAGES]
)
def test_breakage_is_caught(simulator, scenario, breakage, violation):
    simulator.prepare(scenario)

    with breakage:
        assert any(violation in each for seed in range(40) for each in simulator.run_seed(seed, scenario).broken)
