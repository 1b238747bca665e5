"""Staff see a customer's other threads and records, and run an action for them at most once."""

import re

import pytest

from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.outcomes import Reason
from replydesk.store.runs import Runs
from replydesk.store.threads import Threads
from replydesk_admin.operate import customer_panel, export, reviews, running_actions, threads
from replydesk_admin.operate.actions import list_actions
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.customers import erase
from tests.support import fake_actions, fake_stripe
from tests.support.connector_scenarios import PROPOSAL_IS_WHOLE
from tests.support.connectors import skip_pauses
from tests.support.fake_service import CUSTOMER
from tests.support.harness import ANA, BEN, REFUND, STAFF, TRIAL, UNANSWERABLE, crash
from tests.support.model_servers import call


def ran(shop):
    return [each["order"] for each in fake_actions.calls_made(shop.services)]


def check(shop, thread_id, name="cancel_order", person=STAFF, **arguments):
    asked = running_actions.ask_check(shop.services, thread_id, person, name, arguments or {"order": "A"})
    shop.settle()
    return running_actions.find_check(shop.services, thread_id, person, asked.request_id)


def confirm(shop, checked, person=STAFF):
    return running_actions.run_action(
        shop.services, checked.thread_id, person, checked.request_id, checked.confirmation
    )


def ending(shop, checked):
    shop.settle()
    return running_actions.find_action(shop.services, checked.thread_id, checked.request_id).action


def run(shop, thread_id, name="cancel_order", **arguments):
    confirm(shop, checked := check(shop, thread_id, name, **arguments))
    return ending(shop, checked)


def waits(shop, thread_id):
    return [wait.reason for wait in shop.services.tickets.get(thread_id).waits]


def test_confirmed_call_runs_once_in_a_thread_that_staff_own_and_sends_nothing(shop):
    thread_id = shop.ask(UNANSWERABLE)["thread_id"]
    checked, sent = check(shop, thread_id), len(shop.sent())
    assert (checked.summary, ran(shop)) == ('Cancel order "A"', [])

    for _ in range(2):
        confirm(shop, checked)
    action = ending(shop, checked)
    confirm(shop, checked)
    shop.settle()

    assert (ran(shop), len(shop.sent())) == (["A"], sent)
    assert (action.status, action.approved_by, action.summary) == ("done", STAFF, checked.summary)
    assert list(list_actions(shop.services)) == [action]
    assert threads.show_thread(shop.services, thread_id).emails[-1].actions == [action]
    exported = export.build_export(shop.services, find_customer_data(shop.services, ANA))
    assert exported.emails[-1].actions == [action]
    assert exported.emails[0].staff_requests[0]["by"] == STAFF


@pytest.mark.parametrize(
    ("order", "reason", "stays"),
    [
        ("A", Reason.ACTION_DONE, False),
        ("shipped", Reason.ACTION_NOT_DONE, False),
        ("broken", Reason.ACTION_UNKNOWN, True),
    ],
)
def test_ending_waits_in_the_inbox_until_it_is_seen_and_an_unknown_one_stays(shop, order, reason, stays):
    thread_id = shop.ask(REFUND)["thread_id"]
    action = run(shop, thread_id, order=order)

    running_actions.mark_seen(shop.services, thread_id, "kim@acme.example", action.email_id)
    assert waits(shop, thread_id) == [reason]
    running_actions.mark_seen(shop.services, thread_id, STAFF, action.email_id)
    assert waits(shop, thread_id) == [reason] * stays
    assert len(shop.sent_to_staff()) == stays


def test_crash_after_the_claim_ends_as_unknown_and_is_not_called_again(shop):
    confirm(shop, checked := check(shop, shop.ask(REFUND)["thread_id"]))
    shop.once("act", "PutItem", before=crash)

    assert (ending(shop, checked).status, ran(shop)) == ("unknown", ["A"])


def test_only_the_person_who_checked_can_confirm_and_only_those_words_in_time(shop):
    checked = check(shop, shop.ask(REFUND)["thread_id"])
    with pytest.raises(NotFound):
        confirm(shop, checked, "kim@acme.example")
    with pytest.raises(Conflict, match="changed"):
        confirm(shop, checked.model_copy(update={"confirmation": "other words"}))
    shop.clock.advance(hours=1)
    with pytest.raises(Conflict, match="too long ago"):
        confirm(shop, checked)


def test_nothing_is_looked_up_or_run_for_an_unverified_sender(shop):
    thread_id = shop.ask(REFUND, verdicts={"spf": "FAIL", "dkim": "FAIL", "dmarc": "FAIL"})["thread_id"]

    assert not customer_panel.customer_panel(shop.services, thread_id).actions
    with pytest.raises(UserError, match="could not be verified"):
        customer_panel.ask_look_ups(shop.services, thread_id, STAFF)
    with pytest.raises(UserError, match="could not be verified"):
        check(shop, thread_id)


def test_daily_limit_holds_for_calls_that_were_all_checked_below_it(shop):
    thread_id, people = shop.ask(REFUND)["thread_id"], "abcd"
    checks = [check(shop, thread_id, "resend_receipt", person, order=person) for person in people]
    for checked, person in zip(checks, people, strict=True):
        confirm(shop, checked, person)

    assert sorted(ending(shop, checked).status for checked in checks) == ["done", "done", "done", "void"]
    assert "daily limit" in check(shop, thread_id, "resend_receipt").problem


def test_two_people_who_confirm_the_same_call_do_not_both_run_it_unwarned(shop):
    thread_id = shop.ask(REFUND)["thread_id"]
    first, second = check(shop, thread_id), check(shop, thread_id, person="kim")
    confirm(shop, first)
    with pytest.raises(Conflict):
        confirm(shop, second, "kim")

    warned = running_actions.find_check(shop.services, thread_id, "kim", second.request_id)
    assert "about to run" in warned.warnings[0].summary
    confirm(shop, warned, "kim")
    shop.settle()
    assert ran(shop) == ["A", "A"]


def test_waiting_proposal_in_the_thread_is_pointed_out_and_can_no_longer_run(shop):
    asked = shop.ask("Please cancel order A.")
    checked = check(shop, asked["thread_id"])
    assert "waiting for approval" in checked.warnings[0].summary
    confirm(shop, checked)

    with pytest.raises(Conflict):
        reviews.submit_review(shop.services, asked["email_id"], "approve", STAFF)
    assert (ending(shop, checked).status, ran(shop)) == ("done", ["A"])


def test_waiting_proposal_in_another_thread_runs_only_after_a_warning(shop):
    other, asked = shop.ask(REFUND, subject="Other"), shop.ask("Please cancel order A.")
    run(shop, other["thread_id"])

    with pytest.raises(Conflict):
        reviews.submit_review(shop.services, asked["email_id"], "approve", STAFF)
    reviews.submit_review(shop.services, asked["email_id"], "approve", STAFF)
    shop.settle()
    assert ran(shop) == ["A", "A"]


def test_customers_yes_does_not_repeat_what_staff_ran(shop):
    other, asked = shop.ask(REFUND, subject="Other"), shop.ask("Please refund order A.")
    run(shop, other["thread_id"], "refund_order")

    assert (shop.ask("Yes", answering=asked)["reason"], ran(shop)) == ("action_review", ["A"])


def test_panel_lists_only_this_customers_other_threads_without_the_database(shop, console_of):
    earlier = shop.ask(TRIAL, subject="<b>Trial</b>")
    shop.ask(TRIAL, sender=BEN, subject="Somebody else")
    thread_id = shop.ask(REFUND)["thread_id"]
    console = console_of(shop)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shop.services, "database", None)
        page = console.get(f"/threads/{thread_id}/customer").text

    assert re.findall(r'href="/threads/(\w+)"', page) == [earlier["thread_id"]]
    assert "&lt;b&gt;Trial" in page


@pytest.fixture
def stripe(harness, monkeypatch):
    with fake_stripe.FakeStripe().with_two_customers() as fake:
        monkeypatch.setenv("REPLYDESK_SECRET_BILLING", fake_stripe.KEY)
        with (harness.kb / "replydesk.toml").open("a") as file:
            file.write(fake.settings)
        harness.stack.publish_folder(harness.kb)
        yield fake


def answer_to(console, harness, address, **form):
    asked = console.post(address, data=form)
    harness.settle()
    return console.get(asked.url).text if asked.is_success else asked.text


def test_forms_look_up_and_refund_in_stripe(harness, stripe, console):
    here = f"/threads/{harness.ask(UNANSWERABLE, sender=CUSTOMER)['thread_id']}"
    assert "FW-1188" in answer_to(console, harness, f"{here}/look-ups")

    def checked(payment, amount=""):
        typed = {"argument.payment": payment, "argument.amount": amount}
        return answer_to(console, harness, f"{here}/action-checks", name="refund_payment", **typed)

    assert "Amount must be a plain number" in checked("FW-1188", "1,5")
    assert "confirmation" not in checked(stripe.other_payment["id"])
    page = checked("FW-1188")
    assert "Refund $96.00 of payment FW-1188 to the Visa ending in 4242." in page
    address, confirmation = re.search(r'action="(.*?)".*?name="confirmation" value="(\w+)"', page, re.DOTALL).groups()
    for _ in range(2):
        assert "Done." in answer_to(console, harness, address, confirmation=confirmation)
    assert stripe.changes == [("refund", stripe.payment["id"], 9600)]


def test_service_that_cannot_be_used_says_so(harness, stripe, console, monkeypatch):
    skip_pauses(monkeypatch)
    here = f"/threads/{harness.ask(UNANSWERABLE, sender=CUSTOMER)['thread_id']}"
    stripe.keys.clear()

    assert "The service is not available" in answer_to(console, harness, f"{here}/look-ups")
    page = answer_to(
        console, harness, f"{here}/action-checks", name="refund_payment", **{"argument.payment": "FW-1188"}
    )
    assert "could not be reached" in page


def test_staffs_call_counts_toward_staff_above(harness, stripe):
    with (harness.kb / "replydesk.toml").open("a") as file:
        file.write('\n[actions.refund_payment]\napproval = "none"\nstaff_above = { amount = 50 }\n')
    harness.stack.publish_folder(harness.kb)
    run(harness, harness.ask(REFUND, sender=CUSTOMER)["thread_id"], "refund_payment", payment="FW-1188", amount=40)
    harness.models.script("draft", call("refund_payment", payment="FW-1188", amount=20), PROPOSAL_IS_WHOLE)

    asked = harness.ask("Please refund 20.", sender=CUSTOMER, subject="More")

    assert asked["reason"] == "action_review", asked
    assert [change[2] for change in stripe.changes] == [4000]


def test_json_routes_run_a_call_and_the_audit_names_who_did(shop, console_of):
    console, here = console_of(shop), f"/api/threads/{shop.ask(REFUND)['thread_id']}"
    asked = console.post(f"{here}/action-checks", json={"name": "cancel_order", "arguments": {"order": "A"}}).json()
    shop.settle()
    confirmation = console.get(f"{here}/action-checks/{asked['request_id']}").json()["confirmation"]
    address = f"{here}/staff-actions/{asked['request_id']}"

    assert console.post(address, json={"confirmation": "other"}).status_code == 409
    assert console.post(address, json={"confirmation": confirmation}).json()["finished"] is False
    shop.settle()
    assert console.get(address).json()["action"]["status"] == "done"
    assert "Run an action" in console.get("/admin/audit").text


def test_erasure_takes_an_action_that_staff_confirm_while_it_runs(shop, monkeypatch):
    checked, services = check(shop, shop.ask(UNANSWERABLE)["thread_id"]), shop.services
    begin_erasing = Runs.begin_erasing

    def confirming_first(runs, run):
        monkeypatch.setattr(Runs, "begin_erasing", begin_erasing)
        confirm(shop, checked)
        shop.settle()
        return begin_erasing(runs, run)

    monkeypatch.setattr(Runs, "begin_erasing", confirming_first)
    erase(services, find_customer_data(services, ANA))

    assert ran(shop) == ["A"]
    assert not find_customer_data(services, ANA).anything


def test_action_that_is_stored_just_after_an_erasure_is_erased_too(shop, monkeypatch):
    checked, services = check(shop, shop.ask(UNANSWERABLE)["thread_id"]), shop.services
    add_staff_action = Threads.add_staff_action

    def then_erased(*given):
        add_staff_action(*given)
        erase(services, find_customer_data(services, ANA))

    monkeypatch.setattr(Threads, "add_staff_action", then_erased)
    with pytest.raises(NotFound):
        confirm(shop, checked)
    shop.settle()

    assert (ran(shop), services.runs.get(checked.request_id).erased) == ([], True)
