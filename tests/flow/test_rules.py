"""The support lead's rules hand mail over, hold it for review, assign it and tag it."""

import pytest

from replydesk.domain.access import Grant
from replydesk.domain.errors import UserError
from replydesk_admin.operate import inbox, threads, tickets
from tests.support.harness import INVOICE, REFUND, STAFF, body, crash, ending, notes, parsed
from tests.support.model_wire import Says
from tests.support.triage import triage_says

MARIA = "maria@acme.example"
RULES = f"""
aliases = ["press@acme.example"]

[[rules]]
name = "Key accounts"
from = ["@bigco.example"]
then = "hand_over"
assign = "{MARIA}"
tags = ["vip"]

[[rules]]
name = "Leaving"
about = "wants to cancel"
then = "review"

[[rules]]
name = "Press about money"
to = ["press@acme.example"]
department = "billing"
assign = "{STAFF}"
tags = ["press"]

[[rules]]
name = "Angry"
about = "is angry"
then = "hand_over"
"""


@pytest.fixture
def harness(harness_with):
    harness = harness_with(RULES)
    triage_says(harness, rules=[])
    return harness


def ticket_of(harness, receipt):
    return harness.services.tickets.get(receipt["thread_id"])


def rules_shown(harness, receipt):
    return [it.text for it in threads.show_thread(harness.services, receipt["thread_id"]).activity if it.verb == "rule"]


def test_key_account_goes_to_its_colleague_in_one_mail(harness):
    receipt = harness.ask(REFUND, sender="lee@bigco.example")
    assert ending(receipt) == ("escalated", "rule")
    assert (ticket_of(harness, receipt).assignee, ticket_of(harness, receipt).tags) == (MARIA, ("vip",))
    assert rules_shown(harness, receipt) == ["Key accounts"]
    [mail] = harness.sent_to_staff()
    assert (parsed(mail)["To"], parsed(mail)["Cc"]) == (MARIA, "billing@acme.example")
    assert "Key accounts" in notes(mail)
    assert "Key accounts" not in body(mail)


@pytest.mark.parametrize("sender", ["lee@notbigco.example", "lee@bigco.example.org", "bigco.example@mail.example"])
def test_similar_address_matches_no_rule_and_takes_three_model_calls(harness, sender):
    receipt = harness.ask(REFUND, sender=sender)
    assert ending(receipt) == ("replied", "answered")
    assert not rules_shown(harness, receipt)
    assert [request.kind for request in harness.models.requests if request.kind != "embed"] == [
        "triage",
        "draft",
        "judge",
    ]


def test_rule_on_an_address_acts_even_if_triage_fails(harness):
    harness.models.always("triage", Says("Sorry?"))
    receipt = harness.ask(REFUND, sender="lee@bigco.example")
    assert receipt["outcome"] == "escalated"
    assert ticket_of(harness, receipt).assignee == MARIA


def test_all_of_a_rules_conditions_must_hold(harness):
    assert not ticket_of(harness, harness.ask("How do I reset my password?", to="press@acme.example")).tags
    assert not ticket_of(harness, harness.ask(INVOICE)).tags
    assert ticket_of(harness, harness.ask(REFUND, to="press@acme.example")).tags == ("press",)


def test_rule_that_only_assigns_lets_the_agent_answer_and_tells_the_assignee(harness):
    receipt = harness.ask(REFUND, to="press@acme.example")
    assert ending(receipt) == ("replied", "answered")
    [mail] = harness.sent_to_staff()
    assert (parsed(mail)["To"], parsed(mail)["Subject"]) == (STAFF, "[Assigned to you] Question")
    assert [row.assignee for row in inbox.list_inbox(harness.services, inbox.InboxSelection())] == [STAFF]


def test_rule_does_not_undo_what_staff_changed(harness):
    first = harness.ask(REFUND, to="press@acme.example")
    tickets.tag(harness.services, first["thread_id"], STAFF, remove=["press"])
    tickets.assign(harness.services, first["thread_id"], STAFF, None)
    harness.ask(INVOICE, to="press@acme.example", cites=[harness.id_of(harness.sent("reply")[0])])
    assert (ticket_of(harness, first).assignee, ticket_of(harness, first).tags) == (None, ())
    assert len(harness.thread(first["email_id"]).emails) == 2


def test_triage_sees_only_the_subject_matter_of_rules_and_every_match_applies(harness):
    triage_says(harness, rules=[1, 2])
    receipt = harness.ask(REFUND, sender="lee@bigco.example")
    assert rules_shown(harness, receipt) == ["Key accounts", "Leaving", "Angry"]
    prompt = harness.models.requests[-1].inputs[0]
    assert "1. wants to cancel\n2. is angry" in prompt
    assert "bigco" not in prompt


def test_hold_for_review_lasts_for_the_thread(harness):
    triage_says(harness, rules=[1])
    mail = harness.mail(REFUND, Message_ID="<first@customer.example>")
    assert ending(harness.receive(mail)[0]) == ("review", "review")
    triage_says(harness, rules=[])
    assert ending(harness.ask(INVOICE, cites=["<first@customer.example>"])) == ("review", "review")
    assert not harness.sent("reply")


@pytest.mark.parametrize(("text", "rules"), [(REFUND, [2]), (f"{REFUND} Ask my solicitor.", [])], ids=["rule", "list"])
def test_newer_email_is_not_drafted_while_a_hand_over_is_half_done(harness_with, text, rules):
    harness = harness_with(f'{RULES}\n[needs_person]\nphrases = ["solicitor"]')
    triage_says(harness, rules=rules)
    harness.queue(harness.mail(text, Message_ID="<first@customer.example>"))
    harness.step("intake")
    harness.once("escalate", "UpdateItem", "list_append", after=crash)
    harness.step("escalate")

    triage_says(harness, rules=[])
    newer = harness.queue(harness.mail(INVOICE, cites=["<first@customer.example>"]))
    harness.settle()

    assert harness.ending(newer) == ("escalated", "human_owned")
    assert (harness.models.asked("draft"), harness.sent("reply")) == ([], [])


def test_rule_never_makes_a_department_less_careful(harness_with):
    harness = harness_with(RULES, "suggest")
    triage_says(harness, rules=[1])
    assert ending(harness.ask(REFUND)) == ("escalated", "suggest")


@pytest.mark.parametrize("answer", [{}, {"rules": [3]}, {"rules": None}])
def test_email_goes_to_a_person_if_triage_does_not_say_which_rules_match(harness, answer):
    triage_says(harness, **answer)
    assert ending(harness.ask(REFUND)) == ("escalated", "model_error")


def test_rule_does_not_mail_a_thread_to_someone_who_has_left(harness_with):
    harness = harness_with()
    receipt = harness.ask(REFUND)
    harness.services.access.add_user(
        Grant(name="kim@agency.example", role="agent", added_by=STAFF, added_at=harness.clock())
    )
    tickets.assign(harness.services, receipt["thread_id"], STAFF, "kim")
    harness.settle()
    harness.services.access.delete_agent("kim@agency.example")
    harness.ask("I want a human.", answering=receipt)
    assert [parsed(mail)["To"] for mail in harness.sent_to_staff()] == ["kim@agency.example", "billing@acme.example"]


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("kimm", "Did you mean kim@agency.example"),
        ("kim@agancy.example", "Did you mean"),
        ("Bo b@acme.example", "Give"),
    ],
)
def test_unknown_assignee_is_refused(harness, name, hint):
    thread_id = harness.ask(REFUND)["thread_id"]
    harness.services.access.add_user(
        Grant(name="kim@agency.example", role="agent", added_by=STAFF, added_at=harness.clock())
    )
    with pytest.raises(UserError, match=hint):
        tickets.assign(harness.services, thread_id, STAFF, name)
    assert harness.services.tickets.get(thread_id).assignee is None


def test_assignee_is_mailed_once_and_not_for_taking_a_thread_themselves(harness):
    thread_id = harness.ask(REFUND)["thread_id"]
    for to in (STAFF, MARIA, MARIA):
        tickets.assign(harness.services, thread_id, STAFF, to)
        harness.settle()
    assert [parsed(mail)["To"] for mail in harness.sent_to_staff()] == [MARIA]


def test_tags_are_tidied_and_bad_ones_refused(harness):
    thread_id = harness.ask(REFUND)["thread_id"]
    tickets.tag(harness.services, thread_id, STAFF, add=[" Big  Deal", "vip", "VIP"])
    with pytest.raises(UserError, match="is not a tag"):
        tickets.tag(harness.services, thread_id, STAFF, add=["fine", "=1+1"])
    assert harness.services.tickets.get(thread_id).tags == ("big deal", "vip")
