"""A preview plays real emails through the real steps under two sets of settings, and changes nothing."""

import pytest

from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk_admin.operate import customers, incidents, preview_emails, previews, quality, saved_cases
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.preview_results import preview_report, tried_email
from replydesk_admin.operate.settings_changes import change_settings, edits_to_set
from tests.support import fake_actions, simple_model
from tests.support.command_line import replydesk
from tests.support.harness import ANA, BEN, INVOICE, LONG_PADDING, PASSWORD, REFUND, TRIAL, body, crash, write_kb
from tests.support.model_servers import HttpError, reply, route
from tests.support.outage import with_outage_model

SAM = "sam@acme.example"


def start(harness, key, value, person=SAM):
    return previews.start_preview(harness.services, edits_to_set(harness.services, key, value), person)


def previewed(harness, key, value):
    preview = start(harness, key, value)
    harness.settle()
    return preview_report(harness.services, preview)


def start_try(harness, text, sender=ANA, *, is_admin=True, to=""):
    return previews.try_email(harness.services, SAM, sender=sender, to=to, subject="Hi", text=text, is_admin=is_admin)


def tried(harness, text, **options):
    preview = start_try(harness, text, **options)
    harness.settle()
    return tried_email(harness.services, preview).prediction


def stored(harness):
    return [key for key in harness.services.bucket.keys("") if "previews/" in key]


def cheerful(request):
    if "Be cheerful" in request.text:
        return reply("Hi there!\n\nA refund can take as long as 5 business days.", "S1")
    return simple_model.answer(request)


def test_a_customers_earlier_threads_are_rewound_in_one_read_however_many(harness):
    def reads():
        harness.calls.clear()
        tried(harness, REFUND)
        return sum((call.caller, call.operation) == ("intake", "BatchGetItem") for call in harness.calls)

    for question in (INVOICE, PASSWORD, TRIAL):
        harness.ask(question)
    before = reads()
    harness.ask(REFUND)

    assert reads() == before


def test_new_guidance_is_shown_beside_the_reply_that_todays_settings_give(harness):
    harness.models.always("draft", cheerful)
    real = harness.ask(REFUND + LONG_PADDING)
    harness.ask(PASSWORD, sender=BEN)
    triaged = len(harness.models.asked("triage"))

    report = previewed(harness, "departments.billing.guidance", "Be cheerful.")

    [email] = report.emails
    assert (report.status, email.email_id, email.difference) == ("done", real["email_id"], "reply")
    assert email.old.reply.splitlines() == body(real["sent"][0]).strip().splitlines()
    assert email.new.reply.startswith("Hi there!")
    assert len(harness.models.asked("triage")) == triaged + 1
    assert report.tokens_in > 0
    assert not harness.services.live_settings().departments["billing"].guidance


def test_a_change_that_the_model_never_sees_is_drafted_once(harness):
    harness.ask(REFUND)
    [email] = previewed(harness, "signature", "Yours, Acme").emails

    assert "Yours, Acme" in email.new.reply
    assert "Yours, Acme" not in email.old.reply
    assert len(harness.models.asked("draft")) == 2


def test_a_rule_on_senders_is_tried_on_their_mail_however_old(harness, monkeypatch):
    theirs = harness.ask(REFUND, sender=BEN)
    harness.ask(TRIAL), harness.ask(INVOICE)
    monkeypatch.setattr(preview_emails, "_MAX_CANDIDATES", 1)
    rule = {"from": ["@elsewhere.example"], "then": "hand_over", "assign": SAM, "tags": ["vip"]}

    [email] = previewed(harness, "rules.Key accounts", rule).emails

    assert (email.email_id, email.difference, email.old.result) == (theirs["email_id"], "outcome", "reply")
    assert (email.new.result, email.new.reason, email.new.rules) == ("hand_over", "rule", ("Key accounts",))
    assert (email.new.goes_to, email.new.tags) == (SAM, ("vip",))


def test_each_email_meets_its_thread_as_it_was_and_changed_ones_come_first(harness):
    first = harness.ask(REFUND)
    second = harness.ask(INVOICE, answering=first)
    harness.ask("I want a human.", answering=second)
    harness.ask(TRIAL, sender=BEN)
    harness.models.reset()

    report = previewed(harness, "max_replies", "1")

    changed, *others = report.emails
    assert (changed.email_id, changed.old.result, changed.new.reason) == (second["email_id"], "reply", "reply_cap")
    assert next(each for each in others if each.email_id == first["email_id"]).new.result == "reply"
    about_first = [each for each in harness.models.asked("draft") if REFUND in each.text.rpartition("<unanswered>")[2]]
    assert {INVOICE in each.text for each in about_first} == {False}


def test_a_preview_writes_only_its_own_results_and_runs_no_action(shop_with):
    shop = shop_with(settings='[[rules]]\nname = "All"\nto = ["help@acme.example"]\ntags = ["x"]\n')
    with_outage_model(shop)
    shop.ask("Please cancel order A")
    shop.ask("Is sync down?", sender=BEN)
    incidents.open_incident(shop.services, "Sync is down", "Sync is down. We are on it.", SAM)
    shop.models.script("triage", route("billing", topic="Brand new topic"))
    sent, shop.calls[:] = len(shop.sent()), []

    [email] = previewed(shop, "actions.cancel_order.approval", "none").emails
    outage = tried(shop, "Is sync down?", sender=BEN)

    assert (email.old.result, email.new.result, len(email.new.actions)) == ("approve", "run", 1)
    assert (outage.reason, outage.incident) == ("incident", "Sync is down. We are on it.")
    assert (len(shop.sent()), fake_actions.calls_made(shop.services)) == (sent, [])
    by_steps = [call for call in shop.calls if call.caller in shop.stack.lambdas.functions]
    writes = [call for call in by_steps if not call.operation.startswith(("Get", "BatchGet", "Query", "List"))]
    assert {call.operation for call in writes} == {"PutObject", "SendMessage"}
    assert all("/previews/" in call.path for call in writes if call.operation == "PutObject")
    assert all(b"Preview" in call.body for call in writes if call.operation == "SendMessage")


def test_an_action_that_really_ran_is_not_taken_for_its_own_repeat_and_counts_toward_later_limits(shop):
    first, second = shop.ask("Please resend order A"), shop.ask("Please resend order B", subject="Another")

    report = previewed(shop, "actions.resend_receipt.per_customer_per_day", "1")

    results = [(each.email_id, each.old.result, each.new.reason) for each in report.emails]
    assert results == [(second["email_id"], "run", "action_limit"), (first["email_id"], "run", None)]
    assert len(fake_actions.calls_made(shop.services)) == 2


def test_a_customers_yes_is_played_against_the_proposal_that_it_answered(shop):
    asked = shop.ask("Please refund order A")
    shop.ask("Yes", answering=asked)

    report = previewed(shop, "actions.refund_order.approval", "staff")

    assert [(it.old.result, it.new.result) for it in report.emails] == [("run", "approve"), ("confirm", "approve")]


def test_a_procedure_is_named_where_triage_picks_it(harness):
    harness.ask(REFUND)
    harness.models.always("triage", lambda request: route("billing", procedures=[1] * ("late money" in request.text)))
    [email] = previewed(harness, "procedures.Late", {"when": "late money", "steps": "Apologise first."}).emails
    assert (email.old.procedures, email.new.procedures) == ((), ("Late",))


def test_a_saved_case_is_played_though_it_is_old_and_its_failure_is_pointed_out(harness, monkeypatch):
    monkeypatch.setattr(preview_emails, "MAX_EMAILS", 1)
    case = harness.ask(REFUND)["email_id"]
    quality.check(harness.services, case, SAM, is_right=True)
    saved_cases.save_case(harness.services, case, must_say="5 business days")
    harness.ask(INVOICE, sender=BEN)

    report = previewed(harness, "departments.billing.mode", "suggest")

    assert [(each.old_passes, each.new_passes) for each in report.emails] == [(None, None), (True, False)]
    assert "1 saved case would no longer pass" in report.notes[0]


def test_one_failure_or_crash_leaves_the_other_emails_alone(harness):
    harness.ask(REFUND), harness.ask(TRIAL, sender=BEN)
    harness.models.always("draft", lambda it: HttpError(401) if TRIAL in it.text else simple_model.answer(it))
    harness.once("intake", "PutObject", after=crash)
    harness.once("retrieve", "PutObject", before=crash)

    report = previewed(harness, "guidance", "Be brief.")

    assert (report.status, report.differences) == ("done", {"failed": 1, "none": 1})
    assert harness.all_hooks_fired()
    assert not harness.dead_letters("draft")


def test_work_that_never_comes_back_ends_as_failed(harness):
    harness.ask(REFUND)
    preview = start(harness, "guidance", "Be brief.")
    harness.clock.advance(minutes=31)
    harness.settle()
    assert preview_report(harness.services, preview).differences == {"failed": 1}


def test_what_was_previewed_is_saved_unless_a_colleague_got_there_first(harness):
    mine, stale = start(harness, "guidance", "Be brief."), start(harness, "guidance", "Be kind.")
    previews.save_preview(harness.services, mine, SAM)
    with pytest.raises(Conflict, match="in the meantime"):
        previews.save_preview(harness.services, stale, SAM)
    harness.settle()
    assert harness.services.live_settings().guidance == "Be brief."


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("guidance", "", "Nothing is different"), ("digest.hour", "9", "show nothing"), ("max_replies", "x", "number")],
)
def test_a_change_with_nothing_to_show_is_refused(harness, key, value, message):
    with pytest.raises(UserError, match=message):
        start(harness, key, value)


def test_previews_are_limited_and_a_new_one_replaces_the_same_persons(harness, monkeypatch):
    monkeypatch.setattr(previews, "MAX_PREVIEWS_AN_HOUR", 4)
    harness.ask(REFUND)
    first, _ = start(harness, "guidance", "One"), start(harness, "guidance", "Two")
    start(harness, "guidance", "Three", "kim")
    with pytest.raises(Conflict, match="each have a preview running"):
        start(harness, "guidance", "Four", "max")
    harness.settle()
    assert preview_report(harness.services, previews.find_preview(harness.services, first.preview_id)).finished == 0

    start(harness, "guidance", "Four", "max")
    with pytest.raises(Conflict, match="4 previews in an hour"):
        start(harness, "guidance", "Five")
    harness.clock.advance(hours=1)
    start(harness, "guidance", "Five")


def test_erasure_takes_a_customers_words_out_of_previews_even_while_the_model_works(harness):
    def erase(_=None):
        customers.erase(harness.services, find_customer_data(harness.services, ANA))

    harness.ask(REFUND)
    tried(harness, REFUND)
    preview = start(harness, "guidance", "Be brief.")
    harness.once("draft", "PutObject", before=erase)
    harness.settle()

    assert stored(harness) == [f"dossiers/previews/{preview.preview_id}.json"]
    assert preview_report(harness.services, preview).emails == []
    tried(harness, REFUND)
    assert find_customer_data(harness.services, ANA).anything


def test_previews_expire(harness):
    harness.ask(REFUND)
    tried(harness, REFUND)
    report = previewed(harness, "guidance", "Be brief.")
    harness.clock.advance(hours=25)
    with pytest.raises(NotFound):
        previews.find_preview(harness.services, report.preview_id)
    harness.stack.sweep()
    assert stored(harness) == []


def test_only_an_admins_typed_sender_opens_that_customers_threads_and_account(shop):
    shop.ask(f"{REFUND} My parrot is called Zebulon.")
    for is_admin in (True, False):
        before = len(shop.models.requests)
        result = tried(shop, "Please resend order A", is_admin=is_admin).result
        requests = shop.models.requests[before:]
        assert any("Zebulon" in each.text for each in requests) is is_admin
        assert any("resend_receipt" in each.tools for each in requests if each.kind == "draft") is is_admin
        assert (result == "run") is is_admin
    assert len(list(shop.services.threads.ids())) == 1


def test_a_typed_email_meets_the_rules_on_the_address_that_it_was_written_to(harness_with):
    harness = harness_with('aliases = ["sales@shop.example"]')
    rule = {"to": ["sales@shop.example"], "then": "review"}
    change_settings(harness.services, edits_to_set(harness.services, "rules.Sales", rule), SAM)
    held = tried(harness, TRIAL, to="sales@shop.example", is_admin=False)
    assert (held.result, held.rules) == ("review", ("Sales",))
    assert tried(harness, TRIAL).result == "reply"


def test_the_command_prints_each_email_and_saves_nothing(home, model_server, tmp_path):
    model_server.reset()
    kb, mail = write_kb(tmp_path / "kb", model_server), tmp_path / "question.eml"
    mail.write_text(f"From: {ANA}\nTo: help@acme.example\nSubject: Refund\n\n{REFUND}\n")
    replydesk("receive", mail, "--kb", kb)
    command = ("settings", "preview", "departments.billing.mode", "review", "--kb", kb)

    [line] = replydesk(*command, "--json").lines
    assert (line["old"]["result"], line["new"]["result"]) == ("reply", "review")
    assert "Handled differently: Refund" in replydesk(*command).out
