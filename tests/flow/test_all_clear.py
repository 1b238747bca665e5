"""Resolving an incident mails each of its customers once, and changes nothing else in their threads."""

import json
from functools import partial

import pytest
from sqlalchemy import select

from replydesk.domain import ids
from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.incidents import MAX_ABOUT, MAX_OPEN, MAX_TEXT
from replydesk.readmodel import schema
from replydesk.tasks import all_clear
from replydesk_admin.operate import customer_data, customers, incidents, reviews, threads
from tests.support import fake_actions
from tests.support.harness import ANA, BEN, REFUND, STAFF, UNANSWERABLE, body, crash, ending, failing, parsed
from tests.support.outage import ABOUT, ALL_CLEAR, MESSAGE, SYNC, with_outage_model


@pytest.fixture
def harness(harness_with):
    return with_outage_model(harness_with())


def opened(harness, about=ABOUT, hours=24):
    return incidents.open_incident(harness.services, about, MESSAGE, STAFF, hours).incident_id


def resolve(harness, incident_id, text=ALL_CLEAR):
    incidents.resolve_incident(harness.services, incident_id, STAFF, text)
    harness.settle()


def sweep(harness, **later):
    harness.clock.advance(**later or {"minutes": 15})
    harness.stack.sweep()
    harness.settle()


def all_clears(harness):
    return [mail for mail in harness.sent("reply") if ALL_CLEAR in body(mail)]


def progress(harness, incident_id):
    return incidents.show_incident(harness.services, incident_id).progress.model_dump(exclude_defaults=True)


def listed(harness, incident_id):
    return [each for theirs in incidents.list_threads(harness.services, incident_id) for each in theirs]


def test_each_customer_gets_one_all_clear_in_their_latest_thread_about_it(harness):
    incident_id = opened(harness)
    harness.ask(SYNC, subject="First")
    latest = harness.ask("Is sync back?", subject="Second")
    harness.ask(REFUND, subject="Unrelated")
    harness.ask(SYNC, sender=BEN)
    harness.ask(REFUND, sender="cy@customer.example")
    harness.ask(SYNC, sender="forged@customer.example", verdicts={"dmarc": "FAIL", "spf": "FAIL", "dkim": "FAIL"})
    harness.models.requests.clear()
    assert (len(listed(harness, incident_id)), incidents.describe_mailing(harness.services, incident_id)[0]) == (3, 2)

    resolve(harness, incident_id)
    resolve(harness, incident_id)
    sweep(harness)

    to_ana, to_ben = all_clears(harness)
    assert (to_ana.to, to_ben.to, parsed(to_ana)["Subject"]) == ([ANA], [BEN], "Re: Second")
    assert "Auto-Submitted" not in parsed(to_ana)
    assert harness.ending(to_ana.tags["email_id"]) == ("staff", "all_clear")
    assert progress(harness, incident_id) == {"sent": 2}
    thread = harness.thread(latest["email_id"])
    assert (thread.owner, thread.reply_count) == (None, 1)
    assert not harness.models.asked("suggestion")
    assert ending(harness.ask(REFUND, subject="Second", cites=[harness.id_of(to_ana)])) == ("replied", "answered")


def test_reports_do_not_count_the_all_clear_as_a_persons_reply(harness):
    incident_id = opened(harness)
    harness.ask(SYNC)
    query = select(schema.threads.c["resolution", "person_reason", "staff_wait_ms"])

    resolve(harness, incident_id)

    assert harness.services.database.rows(query) == [("assumed", None, None)]


def test_an_all_clear_that_is_stored_just_after_an_erasure_is_erased_unsent(harness):
    incident_id, services = opened(harness), harness.services
    harness.ask(SYNC)
    erase = partial(customers.erase, services, customer_data.find_customer_data(services, ANA))
    harness.once("reconcile", "PutItem", "run#", before=lambda call: erase())

    resolve(harness, incident_id)
    sweep(harness)

    assert harness.all_hooks_fired()
    assert not all_clears(harness)
    assert not list(services.table.of_customer(ids.customer_key(ANA)))


def test_a_question_that_waits_for_a_colleague_goes_on_waiting(harness):
    incident_id = opened(harness)
    waiting = harness.ask(UNANSWERABLE, answering=harness.ask(SYNC))
    threads.take(harness.services, waiting["thread_id"], "kim@acme.example")
    before = harness.services.tickets.get(waiting["thread_id"])

    resolve(harness, incident_id)
    sweep(harness)

    assert len(all_clears(harness)) == 1
    assert before.waits
    assert harness.services.tickets.get(waiting["thread_id"]) == before
    assert harness.thread(waiting["email_id"]).owner == "kim@acme.example"


@pytest.mark.parametrize(("answers", "calls"), [("the request", 1), ("the all-clear", 0)])
def test_a_yes_after_the_all_clear_confirms_only_if_it_answers_the_request(shop, answers, calls):
    incident_id = opened(with_outage_model(shop))
    asked = shop.ask("Please refund order A", answering=shop.ask(SYNC))
    assert ending(asked) == ("replied", "confirming")
    resolve(shop, incident_id)

    shop.ask(
        "Yes, thank you", cites=[shop.id_of(asked["sent"][0] if answers == "the request" else all_clears(shop)[0])]
    )

    assert len(fake_actions.calls_made(shop.services)) == calls


@pytest.mark.parametrize("steps", [("intake",), ("intake", "retrieve"), ("intake", "retrieve", "draft")])
def test_the_all_clear_follows_whatever_was_on_its_way(harness, steps):
    incident_id = opened(harness)
    harness.ask(SYNC)
    harness.queue(harness.mail("Is sync back?", subject="Again"))
    harness.step(*steps)
    incidents.resolve_incident(harness.services, incident_id, STAFF, ALL_CLEAR)
    harness.step("reconcile", "reconcile")
    assert progress(harness, incident_id) == {"waiting": 1}

    harness.settle()
    sweep(harness)

    assert all_clears(harness) == harness.sent("reply")[-1:]
    assert parsed(all_clears(harness)[0])["Subject"] == "Re: Again"


def test_a_customer_who_is_listed_after_everyone_was_mailed_is_not_missed(harness):
    incident_id = opened(harness)

    def resolve_meanwhile(call):
        incidents.resolve_incident(harness.services, incident_id, STAFF, ALL_CLEAR)
        harness.step("reconcile")

    harness.once("intake", "UpdateItem", "affected#", before=resolve_meanwhile)
    harness.ask(SYNC)
    sweep(harness)

    assert harness.all_hooks_fired()
    assert [ALL_CLEAR in body(mail) for mail in harness.sent("reply")] == [True]


def test_a_waiting_draft_cannot_say_that_it_is_down_after_the_all_clear(harness_with):
    harness = with_outage_model(harness_with(mode="review"))
    incident_id, email_id = opened(harness), harness.ask(SYNC)["email_id"]
    resolve(harness, incident_id)

    with pytest.raises(Conflict, match="incident that has been resolved"):
        reviews.submit_review(harness.services, email_id, "approve", STAFF, "")

    assert harness.ending(email_id) == ("review", "review")
    assert all_clears(harness) == harness.sent("reply") != []


def test_a_draft_approved_just_before_the_incident_is_resolved_goes_to_a_person(harness_with):
    harness = with_outage_model(harness_with(mode="review"))
    incident_id, email_id = opened(harness), harness.ask(SYNC)["email_id"]
    reviews.submit_review(harness.services, email_id, "approve", STAFF, "")
    resolve(harness, incident_id)
    sweep(harness)

    assert harness.ending(email_id) == ("escalated", "incident_over")
    assert all_clears(harness) == harness.sent("reply") != []


def test_suppressed_and_erased_customers_are_left_out_and_a_pause_stops_nobody(harness):
    incident_id, services = opened(harness), harness.services
    for sender in (ANA, BEN, "cy@customer.example"):
        harness.ask(SYNC, sender=sender)
    services.suppressions.add(ids.customer_key(BEN))
    customers.erase(services, customer_data.find_customer_data(services, ANA))
    services.flags.set_paused(True)
    assert not list(services.table.of_customer(ids.customer_key(ANA)))
    assert "1 customer" in (said := incidents.describe_mailing(services, incident_id)[1])
    assert "paused" in said

    resolve(harness, incident_id)

    assert [mail.to for mail in all_clears(harness)] == [["cy@customer.example"]]
    assert progress(harness, incident_id) == {"sent": 1, "skipped": 1}


def test_retention_empties_the_list_and_keeps_the_totals(harness_with):
    harness = with_outage_model(harness_with("retention_days = 2"))
    incident_id = opened(harness)
    harness.ask(SYNC)
    resolve(harness, incident_id)
    sweep(harness)
    sweep(harness, days=1)
    sweep(harness, days=2)

    assert not list(harness.services.table.of_customer(ids.customer_key(ANA)))
    assert progress(harness, incident_id) == {"sent": 1}


def test_a_refused_all_clear_fails_on_the_incident_only_and_can_be_tried_again(harness):
    incident_id, first = opened(harness), harness.ask(SYNC)
    harness.once("send", "SendEmail", before=failing("SendingPausedException"), times=all_clear.MAX_ATTEMPTS)
    resolve(harness, incident_id)
    sweep(harness)
    assert [(each.all_clear, each.problem) for each in listed(harness, incident_id)] == [("failed", "refused")]
    assert not harness.sent_to_staff()
    assert not harness.services.tickets.get(first["thread_id"]).waits

    for _ in range(2):
        incidents.retry_all_clear(harness.services, incident_id)
        harness.settle()

    assert (len(all_clears(harness)), progress(harness, incident_id)) == (1, {"sent": 1})


def test_an_all_clear_that_may_have_left_is_never_sent_again(harness):
    incident_id = opened(harness)
    harness.ask(SYNC)
    harness.once("send", "SendEmail", before=crash)
    resolve(harness, incident_id)
    sweep(harness)
    incidents.retry_all_clear(harness.services, incident_id)
    harness.settle()

    assert not all_clears(harness)
    assert [(each.all_clear, each.problem) for each in listed(harness, incident_id)] == [("failed", "unknown")]


def test_a_bounced_all_clear_shows_on_the_incident_and_not_in_the_inbox(harness):
    incident_id, first = opened(harness), harness.ask(SYNC)
    resolve(harness, incident_id)
    bounce = {"bounceType": "Permanent", "bouncedRecipients": [{"emailAddress": ANA}]}
    harness.stack.aws.ses.report(all_clears(harness)[0], "Bounce", bounce)
    harness.settle()

    assert [(each.all_clear, each.problem) for each in listed(harness, incident_id)] == [("failed", "bounced")]
    assert not harness.services.tickets.get(first["thread_id"]).waits


def test_batches_are_spaced_out_and_the_sweep_queues_what_one_task_may_not(harness, monkeypatch):
    monkeypatch.setattr(all_clear, "BATCH", 1)
    monkeypatch.setattr(all_clear, "MAX_BATCHES", 2)
    incident_id = opened(harness)
    for number in range(3):
        harness.ask(SYNC, sender=f"c{number}@customer.example")

    resolve(harness, incident_id)
    queued = [call.json() for call in harness.calls if call.operation == "SendMessage" and b"AllClearDue" in call.body]
    assert [each["DelaySeconds"] for each in queued if json.loads(each["MessageBody"])["look"] == 1] == [0, 5]
    assert progress(harness, incident_id) == {"sent": 2, "waiting": 1}
    sweep(harness)

    assert len(all_clears(harness)) == 3


def test_the_first_to_resolve_wins_and_no_mail_means_no_mail(harness):
    incident_id = opened(harness)
    harness.ask(SYNC)
    resolve(harness, incident_id, None)

    with pytest.raises(Conflict, match=f"{STAFF} has already resolved this incident with no mail"):
        incidents.resolve_incident(harness.services, incident_id, "kim", ALL_CLEAR)
    with pytest.raises(Conflict, match="has resolved"):
        incidents.update_incident(harness.services, incident_id, hours=1)
    sweep(harness)

    assert not all_clears(harness)
    assert [(each.status, each.customers) for each in incidents.list_incidents(harness.services)] == [("resolved", 1)]


def test_an_incident_whose_time_has_passed_can_be_extended_or_resolved(harness):
    incident_id = opened(harness, hours=1)
    harness.clock.advance(hours=2)
    assert incidents.show_incident(harness.services, incident_id).status == "expired"
    assert harness.ask(SYNC, sender=BEN)["reason"] != "incident"

    incidents.update_incident(harness.services, incident_id, text="Sync is still down.", hours=1)
    assert "still down" in body(harness.ask(SYNC)["sent"][0])
    harness.clock.advance(hours=2)
    resolve(harness, incident_id)

    assert [mail.to for mail in all_clears(harness)] == [[ANA]]


def test_mistakes_and_limits_are_refused_with_their_cause(harness):
    services = harness.services
    assert opened(harness) == opened(harness)
    for about, text, hours, told in [
        (" ", MESSAGE, 1, "description is empty"),
        ("x" * (MAX_ABOUT + 1), MESSAGE, 1, f"limit is {MAX_ABOUT}"),
        ("Other", "x" * (MAX_TEXT + 1), 1, "limit is 2,000"),
        (ABOUT.upper(), "Other", 1, "Update or extend"),
        *(("Other", MESSAGE, hours, "at most 720 hours") for hours in (0, -1, 1e30, float("nan"))),
    ]:
        with pytest.raises(UserError, match=told):
            incidents.open_incident(services, about, text, STAFF, hours)
    for number in range(1, MAX_OPEN):
        opened(harness, f"Problem {number}")
    with pytest.raises(UserError, match="Resolve one first"):
        opened(harness, "One too many")
    for wrong in ("", "0123456789", "x" * 3000):
        with pytest.raises(NotFound):
            incidents.resolve_incident(services, wrong, STAFF, ALL_CLEAR)
