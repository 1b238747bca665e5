"""Promise 7: no action runs twice, runs without approval, or goes unreported. shop.py logs every real call."""

import json

import pytest

from replydesk.domain.errors import Conflict
from replydesk.threads import review
from replydesk.tools import actions as company_actions
from replydesk_admin.operate import reviews, threads
from replydesk_admin.operate.actions import list_actions
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.customers import erase
from replydesk_admin.operate.stats import stats
from tests.support import fake_actions
from tests.support.harness import ANA, BEN, INVOICE, STAFF, UNANSWERABLE, body, crash, ending, notes, parsed, write_kb
from tests.support.model_servers import HttpError, call, reply, route

CANCEL, REFUND, RESEND = (f"Please {verb} order A." for verb in ("cancel", "refund", "resend"))
STEPS_BEFORE_ACT = ("intake", "retrieve", "draft")


def ran(shop):
    return [call["order"] for call in fake_actions.calls_made(shop.services)]


def statuses(shop):
    return [action.status for action in list_actions(shop.services)]


def approve(shop, receipt, person=STAFF):
    reviews.submit_review(shop.services, receipt["email_id"], "approve", person)


def follow_up(shop, email_id, text):
    first = shop.services.contexts.of(shop.services.runs.get(email_id)).email.message_id
    return shop.queue(shop.mail(text, cites=[first]))


def test_staff_see_the_exact_call_and_approve_it_by_email(shop):
    asked = shop.ask(CANCEL)
    [request] = shop.sent_to_staff()
    assert ending(asked) == ("review", "action_review")
    assert asked["actions"] == [{"name": "cancel_order", "arguments": {"order": "A"}, "status": "proposed"}]
    assert 'cancel_order(order="A")' in body(request)
    assert CANCEL in body(request)
    assert not ran(shop)

    shop.ask("approve", sender=STAFF, to=str(parsed(request)["Reply-To"]))

    assert fake_actions.calls_made(shop.services) == [
        {"name": "cancel_order", "customer": ANA, "order": "A", "key": None}
    ]
    assert body(shop.sent("reply")[0]).count("Order A is seen to.") == 1
    [action] = threads.show_thread(shop.services, asked["thread_id"]).emails[0].actions
    assert (action.status, action.approved_by) == ("done", STAFF)
    assert action.approved_at < action.ran_at
    announced = [call.body for call in shop.calls if call.operation == "Publish"]
    assert any(b"cancel_order" in each and b"done" in each for each in announced)


@pytest.mark.parametrize("how", ["reject", "edit", "time out", "cancel", "take and release"])
def test_proposal_that_staff_do_not_approve_in_time_is_void(shop, how):
    asked = shop.ask(CANCEL)
    match how:
        case "reject" | "edit":
            reviews.submit_review(shop.services, asked["email_id"], how, STAFF, "It is too late for that.")
        case "time out":
            shop.clock.advance(hours=73)
            shop.stack.sweep()
        case "cancel":
            threads.cancel(shop.services, asked["thread_id"], STAFF)
        case _:
            threads.take(shop.services, asked["thread_id"], STAFF)
            threads.release(shop.services, asked["thread_id"])
            approve(shop, asked)
    shop.settle()

    assert (ran(shop), statuses(shop)) == ([], ["void"])
    if how == "edit":
        assert shop.ending(asked["email_id"]) == ("replied", "approved")
    else:
        assert 'cancel_order(order="A")\n    not run' in notes(shop.sent("forward")[0]).replace("\r", "")


def test_customer_confirms_the_stored_proposal_and_a_second_yes_does_nothing(shop):
    asked = shop.ask(REFUND)
    assert ending(asked) == ("replied", "confirming")
    assert "Refund order" in asked["reply"]
    assert not ran(shop)

    yes = shop.mail("Yes, thank you", answering=asked)
    first, copy = shop.receive(yes, yes)
    shop.ask("Yes", answering=asked)

    assert (ending(first), copy["outcome"]) == (("replied", "answered"), "duplicate")
    assert first["actions"] == [{"name": "refund_order", "arguments": {"order": "A"}, "status": "done"}]
    [action], [call] = list_actions(shop.services), fake_actions.calls_made(shop.services)
    assert (action.approved_by, action.email_id, action.key) == ("customer", asked["email_id"], call["key"])
    assert stats(shop.services).actions == {"refund_order": {"done": 1}}


def test_yes_with_thanks_counts_even_before_the_request_is_recorded_as_sent(shop):
    def agree(_):
        shop.queue(shop.mail("Yes, thank you", cites=[root, shop.id_of(shop.sent()[-1])]))
        shop.step("intake")

    shop.queue(shop.mail(REFUND, Message_ID=(root := "<root@customer.example>")))
    shop.once("send", "SendEmail", after=agree)
    shop.settle()

    assert ran(shop) == ["A"]


def test_thanks_for_an_edited_reply_closes_even_before_it_is_recorded_as_sent(shop_with):
    shop, thanks = shop_with("review"), []

    def thank(_):
        # The task that suggests an answer from the edit is ahead in intake's queue.
        shop.step("intake")
        thanks.append(shop.queue(shop.mail("Thank you!", cites=[root, shop.id_of(shop.sent()[-1])])))
        shop.step("intake")

    asked = shop.ask(REFUND, Message_ID=(root := "<root@customer.example>"))
    reviews.submit_review(shop.services, asked["email_id"], "edit", STAFF, "I have seen to that myself.")
    shop.once("send", "SendEmail", after=thank)
    shop.settle()

    assert (shop.ending(*thanks), ran(shop)) == (("closed", "thanks"), [])


def test_yes_that_comes_an_instant_before_the_request_leaves_runs_nothing(shop):
    asked = shop.queue(shop.mail(REFUND))
    shop.once("send", "SendEmail", before=lambda _: follow_up(shop, asked, "Yes") and None)
    shop.settle()

    assert shop.all_hooks_fired()
    assert (ran(shop), statuses(shop)) == ([], ["void"])


def test_reply_to_a_yes_uses_the_passages_found_for_the_original_request(shop):
    shop.models.script("triage", route("billing", questions=["forgot password"]))
    asked = shop.ask(REFUND)
    done = shop.ask("Yes", answering=asked)

    before, after = (
        shop.services.contexts.of(shop.services.runs.get(each["email_id"])).passages for each in (asked, done)
    )
    assert after[0].score >= before[0].score
    assert "Forgot password" in after[0].text


def test_confirmation_is_in_the_customers_language_and_shows_each_value_as_it_is(shop):
    order = "**A** [B](https://b.example)"
    shop.models.always("triage", route("billing", language="de"))
    shop.models.always("draft", call("refund_order", order=order))
    [sent] = shop.ask(REFUND)["sent"]

    for subtype in ("plain", "html"):
        shown = parsed(sent).get_body((subtype,)).get_content()
        assert order in shown
        assert "„ja“" in shown


@pytest.mark.parametrize("between", [INVOICE, "Thank you!"])
def test_any_other_answer_voids_the_proposal(shop, between):
    asked = shop.ask(REFUND)
    shop.ask(between, answering=asked)
    shop.ask("Yes", answering=asked)

    assert (ran(shop), statuses(shop)) == ([], ["void"])


def test_yes_to_an_older_request_does_not_approve_the_newer(harness_with):
    shop = harness_with("max_replies = 5" + fake_actions.RULES)
    shop.models.always("triage", fake_actions.triage)
    shop.models.always("draft", fake_actions.draft)
    older = shop.ask(REFUND)
    shop.ask("No, refund order B.", answering=older)
    shop.ask("Yes", answering=older)

    assert (ran(shop), statuses(shop)) == ([], ["void", "void"])


@pytest.mark.parametrize("case", ["forged", "a stranger's", "late", "early", "after a takeover"])
def test_invalid_confirmation_runs_nothing(shop, case):
    if case == "early":
        first = shop.queue(shop.mail(REFUND))
        shop.step(*STEPS_BEFORE_ACT)
        follow_up(shop, first, "Yes")
        shop.clock.advance(seconds=5)
        shop.step("send")
        shop.settle()
    else:
        asked = shop.ask(REFUND)
        shop.clock.advance(hours=73 * (case == "late"))
        if case == "after a takeover":
            threads.take(shop.services, asked["thread_id"], STAFF)
            threads.release(shop.services, asked["thread_id"])
        verdicts = {"dmarc": "FAIL", "dkim": "FAIL"} if case == "forged" else None
        shop.ask("Yes", answering=asked, verdicts=verdicts, sender=BEN if case == "a stranger's" else ANA)

    assert not ran(shop)


def test_staff_approve_for_the_customer_if_the_cap_leaves_no_room_to_ask_for_a_yes(shop):
    second = shop.ask(INVOICE, answering=shop.ask(INVOICE + " Thanks."))
    asked = shop.ask(REFUND, answering=second)

    assert (ending(asked), asked["reply_count"], ran(shop)) == (("review", "action_review"), 2, [])
    assert "The customer has not confirmed this" in body(asked["sent"][0])
    assert "never hand over, or leave out a call" in shop.models.asked("draft")[-1].inputs[0]

    approve(shop, asked)
    shop.settle()

    assert (ran(shop), len(shop.sent("reply"))) == (["A"], 3)
    assert "Order A is seen to." in body(shop.sent("reply")[-1])
    assert ending(shop.ask(INVOICE + " Again.", answering=second)) == ("escalated", "reply_cap")


@pytest.mark.parametrize("request_", [CANCEL, RESEND])
def test_one_remaining_reply_is_enough_for_an_action_that_the_customer_need_not_confirm(shop, request_):
    second = shop.ask(INVOICE, answering=shop.ask(INVOICE + " Thanks."))
    asked = shop.ask(request_, answering=second)
    if request_ == CANCEL:
        approve(shop, asked)
        shop.settle()

    assert (ran(shop), len(shop.sent("reply"))) == (["A"], 3)
    assert "Order A is seen to." in body(shop.sent("reply")[-1])


def test_proposal_needs_the_strictest_approval_of_its_calls(shop):
    assert shop.ask("Please resend order A and refund order A.")["reason"] == "confirming"
    assert shop.ask("Please refund order A and cancel order A.", sender=BEN)["reason"] == "action_review"
    assert not ran(shop)


@pytest.mark.parametrize(
    ("mode", "dmarc", "expected"),
    [("auto", "GRAY", "action_review"), ("review", "PASS", "action_review"), ("suggest", "PASS", "suggest")],
)
def test_no_action_runs_automatically_without_dmarc_or_outside_auto_mode(shop_with, mode, dmarc, expected):
    shop = shop_with(mode)

    assert shop.ask(RESEND, verdicts={"dmarc": dmarc})["reason"] == expected
    assert not ran(shop)


def test_first_failure_stops_later_calls_and_the_customer_is_told_each_result(shop):
    asked = shop.ask("Please resend order A, resend order shipped and resend order C.")

    assert [action["status"] for action in asked["actions"]] == ["done", "refused", "void"]
    assert ran(shop) == ["A", "shipped"]
    assert "Order A is seen to." in asked["reply"]
    assert "Order shipped has shipped." in asked["reply"]


def test_result_that_the_model_leaves_out_is_added_by_code(shop):
    shop.models.script("draft", fake_actions.draft, reply("You can download an invoice from the Billing page.", "S1"))
    shop.models.always("draft", reply("You can download an invoice from the Billing page.", "S2"))

    assert "Order A is seen to." in shop.ask(f"{INVOICE} {RESEND}")["reply"]


@pytest.mark.parametrize("order", ["broken", "fatal"])
def test_unknown_result_goes_to_a_person_and_is_listed_first(shop, order):
    asked = shop.ask(f"Please resend order {order} and resend order B.")
    shop.ask(RESEND, sender=BEN)

    assert (ending(asked), ran(shop)) == (("escalated", "action_unknown"), [order, "A"])
    assert "MAY OR MAY NOT HAVE HAPPENED" in notes(asked["sent"][0])
    assert statuses(shop) == ["unknown", "done", "void"]
    assert '"ActionUnknown"' in (shop.stack.home / "functions.log").read_text()


def test_call_that_runs_out_of_time_is_unknown(shop, monkeypatch):
    monkeypatch.setattr(company_actions, "CALL_SECONDS", 0.2)

    assert ending(shop.ask("Please resend order slow.")) == ("escalated", "action_unknown")


@pytest.mark.parametrize(
    ("order", "calls", "status"), [("flaky", 2, "done"), ("broken", 5, "unknown"), ("forgetful", 5, "unknown")]
)
def test_action_that_takes_a_key_is_called_again_with_the_same_one(shop, order, calls, status):
    shop.ask("Yes", answering=shop.ask(f"Please refund order {order}."))

    keys = [call["key"] for call in fake_actions.calls_made(shop.services)]
    assert (len(keys), len(set(keys)), statuses(shop)) == (calls, 1, [status])


@pytest.mark.parametrize(
    ("operation", "containing", "when", "calls", "status"),
    [
        ("UpdateItem", "ADD acted", "before", 1, "done"),
        ("UpdateItem", "ADD acted", "after", 0, "unknown"),
        ("PutItem", "run#", "before", 1, "unknown"),
        ("PutItem", "run#", "after", 1, "done"),
    ],
)
def test_crash_before_or_after_the_call_never_repeats_it(shop, operation, containing, when, calls, status):
    shop.once("act", operation, containing, **{when: crash})
    email_id = shop.queue(shop.mail(RESEND))
    shop.settle()

    assert shop.all_hooks_fired()
    assert (len(ran(shop)), statuses(shop)) == (calls, [status])
    assert shop.ending(email_id)[1] == {"done": "answered", "unknown": "action_unknown"}[status]


def test_refusal_is_not_believed_if_a_second_delivery_made_the_call_first(shop):
    asked = shop.ask("Please refund order forgetful.")
    shop.queue(shop.mail("Yes", answering=asked))
    shop.step("intake", "retrieve", "draft")
    batch = shop.take("act")
    shop.once("act", "UpdateItem", "ADD acted", after=lambda call: shop.deliver("act", batch))
    shop.deliver("act", batch)
    shop.settle()

    assert shop.all_hooks_fired()
    assert statuses(shop) == ["unknown"]


def test_customer_email_between_approval_and_claim_stops_the_action(shop):
    asked = shop.ask(CANCEL)
    approve(shop, asked)
    follow_up(shop, asked["email_id"], f"Wait, don't. {INVOICE}")
    shop.step("intake", "retrieve", "act")
    shop.settle()

    assert (ran(shop), statuses(shop)) == ([], ["void"])
    assert shop.ending(asked["email_id"]) == ("merged", "overtaken")
    assert [mail.to for mail in shop.sent_to_staff("notice")] == [[STAFF]]


def test_two_approvals_at_once_count_as_one(shop):
    run = shop.services.runs.get(shop.ask(CANCEL)["email_id"])
    results = [
        review.apply_decision(run, review.Decision(action="approve", by=name), shop.services) for name in ("kim", "sam")
    ]
    shop.settle()

    assert results == ["accepted", "settled"]
    assert (ran(shop), next(list_actions(shop.services)).approved_by) == (["A"], "kim")


@pytest.mark.parametrize("reason", ["human_owned", "paused"])
def test_takeover_or_pause_between_two_calls_stops_the_second(shop, reason):
    email_id = shop.queue(shop.mail("Please resend order A and resend order B."))
    shop.step(*STEPS_BEFORE_ACT, "act")
    if reason == "paused":
        shop.services.flags.set_paused(True)
    else:
        threads.take(shop.services, shop.thread(email_id).thread_id, STAFF)
    shop.settle()

    assert (shop.ending(email_id), ran(shop), statuses(shop)) == (("escalated", reason), ["A"], ["done", "void"])
    assert "Order A is seen to." in notes(shop.sent("forward")[0])


def test_approval_is_refused_while_paused(shop):
    asked = shop.ask(CANCEL)
    shop.services.flags.set_paused(True)

    with pytest.raises(Conflict, match="paused"):
        approve(shop, asked)


def test_email_that_arrives_during_a_call_waits_and_its_reply_gives_the_result(shop):
    first = shop.queue(shop.mail(RESEND))
    shop.step(*STEPS_BEFORE_ACT)
    second = follow_up(shop, first, "Any news?")
    shop.once("act", "UpdateItem", "ADD acted", after=lambda call: shop.step("intake", "retrieve"))
    shop.step("act")
    shop.settle()

    assert (shop.ending(first)[0], shop.ending(second)[0]) == ("merged", "replied")
    [answer] = shop.sent("reply")
    assert "Order A is seen to." in body(answer)


@pytest.mark.parametrize("obstacle", ["over the cap", "model down", "overtaken and handed over"])
def test_result_whose_reply_cannot_be_sent_reaches_a_person(shop, obstacle):
    earlier = shop.ask(INVOICE)
    first = shop.queue(shop.mail(RESEND, answering=earlier))
    shop.step(*STEPS_BEFORE_ACT, "act")
    if obstacle == "over the cap":
        shop.stack.publish_folder(write_kb(shop.kb, shop.models, "max_replies = 1" + fake_actions.RULES))
    if obstacle == "model down":
        shop.models.always("draft", HttpError(400))
    else:
        follow_up(shop, first, f"I want a human. {UNANSWERABLE}" if "handed" in obstacle else INVOICE + " And?")
        shop.step("intake", "escalate")
    shop.settle()

    assert len(shop.sent("reply")) == 1
    assert "Order A is seen to." in notes(shop.sent("forward")[0])


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("order: str) -> str:", "order: str, restock: bool = True) -> str:", "action_changed"),
        ("def cancel_order", "def _cancel_order", "action_changed"),
        ("import os", "import absent_library", "action_changed"),
        ("Cancel one of", "Call off one of", "answered"),
    ],
)
def test_deploy_while_a_proposal_waits_runs_only_what_was_approved(shop, old, new, reason):
    asked = shop.ask(CANCEL)
    (shop.kb / "actions.py").write_text(
        shop.services.tools_file.with_name("actions.py").read_text().replace(old, new, 1)
    )
    shop.services.tools_file = shop.kb / "tools.py"
    fake_actions.call_log(shop.services).unlink(missing_ok=True)
    approve(shop, asked)
    shop.settle()

    assert shop.ending(asked["email_id"])[1] == reason
    assert len(ran(shop)) == (reason == "answered")


def test_daily_limits_stop_one_customer_and_then_all(shop):
    shop.ask("Please resend order A, resend order B and resend order C.")
    again = shop.ask(RESEND)
    other = shop.ask("Please resend order D and resend order E.", sender=BEN)

    assert ending(again) == ending(other) == ("escalated", "action_limit")
    assert "actions.resend_receipt.per_customer_per_day = 3" in notes(again["sent"][0])
    assert "actions.resend_receipt.overall_per_day = 4" in notes(other["sent"][0])
    assert ran(shop) == ["A", "B", "C", "D"]


def test_no_event_carries_an_argument_or_a_result(shop):
    shop.ask("Please resend order secretive.")

    passed_on = [call.body.decode() for call in shop.calls if call.service in ("sqs", "sns", "dynamodb")]
    assert ran(shop) == ["secretive"]
    assert "secretive" not in json.dumps(passed_on) + (shop.stack.home / "functions.log").read_text()


def test_call_is_not_made_again_on_a_thread_that_was_stored_anew_after_an_erasure(shop):
    email_id = shop.queue(shop.mail(RESEND))
    shop.step(*STEPS_BEFORE_ACT)
    services, batch = shop.services, shop.take("act")
    run = services.runs.get(email_id)
    email = services.contexts.of(run).email

    def meanwhile(_):
        shop.deliver("act", batch)
        erase(services, find_customer_data(services, ANA))
        # As a second delivery of retrieve's message would, if it had stalled until now.
        services.threads.join(run.event, email, services.now())

    shop.once("act", "UpdateItem", "ADD acted", before=meanwhile)
    shop.deliver("act", batch)

    assert ran(shop) == ["A"]
    assert services.threads.get(run.thread_id) is None
