"""A decision applies only to the draft or proposal that was shown, and a rejection says who made it and why."""

import pytest

from tests.support import fake_actions
from tests.support.command_line import replydesk
from tests.support.harness import INVOICE, STAFF, body, parsed
from tests.support.model_servers import route


@pytest.fixture
def shop(harness_with):
    harness = harness_with(fake_actions.RULES, mode="review")
    fake_actions.call_log(harness.services).unlink(missing_ok=True)
    harness.models.always("draft", fake_actions.draft)
    # With a second question, approving the action does not cover the reply, which then waits for review too.
    harness.models.always("triage", route("billing", questions=["cancel an order", INVOICE]))
    harness.ask("Please cancel order A.")
    return harness


def waiting(console):
    [review] = console.get("/api/reviews").json()
    return review


def decide(console, review, action, **more):
    return console.post(f"/api/reviews/{review['email_id']}", json={"action": action, **more})


def command(shop, request, text):
    shop.ask(text, sender=STAFF, to=parsed(request)["Reply-To"], subject="Re: [Review] Question")


def test_no_late_decision_drops_the_result_of_an_action_that_a_colleague_ran(shop, console_of):
    kim, sam = console_of(shop, "kim"), console_of(shop)
    shown, [request] = waiting(sam), shop.sent("review")
    decide(kim, shown, "approve", version=shown["version"])
    shop.settle()
    thread = f"/api/threads/{shown['thread_id']}"

    late = [
        decide(sam, shown, "reject", version=shown["version"]),
        decide(sam, shown, "approve", version=shown["version"]),
        decide(sam, shown, "reject"),
        decide(sam, shown, "edit", text="We cannot cancel it."),
        sam.post(f"{thread}/close", json={"seen": 1}),
        sam.post(f"{thread}/snooze", json={"until": "reply", "seen": 1}),
        sam.post(f"{thread}/reply", json={"text": "We cannot cancel it.", "seen": 1}),
    ]
    rejected = replydesk("review", "reject", shown["email_id"], "--kb", shop.kb)
    command(shop, request, "reject")

    assert ({each.status_code for each in late}, rejected.status) == ({409}, 2)
    for said in (*(each.json()["detail"] for each in late), rejected.err, body(shop.sent_to_staff()[-1])):
        assert "kim approved this. It ran: " in " ".join(said.split())
    result = waiting(sam)
    assert decide(sam, result, "approve", version=result["version"]).status_code == 202
    shop.settle()
    assert len(shop.sent("reply")) == 1


def test_rejecting_the_reply_about_a_result_hands_the_result_to_staff(shop, console_of):
    console = console_of(shop)
    decide(console, waiting(console), "approve")
    shop.settle()
    result = waiting(console)
    assert decide(console, result, "reject", version=result["version"]).status_code == 202
    shop.settle()
    thread = console.get(f"/api/threads/{result['thread_id']}").json()
    [action] = thread["emails"][0]["actions"]
    assert (thread["state"], action["status"], action["rejected_by"]) == ("open", "done", None)


@pytest.mark.parametrize("way", ["route", "command", "mail"])
def test_a_rejection_records_who_and_why(shop, console_of, way):
    console, why = console_of(shop, STAFF), "It has shipped."
    shown = waiting(console)
    if way == "route":
        decide(console, shown, "reject", why=why)
    elif way == "command":
        replydesk("review", "reject", shown["email_id"], "--why", why, "--by", STAFF, "--kb", shop.kb)
    else:
        command(shop, shop.sent("review")[0], f"reject: {why}\n\nThanks,\nSam")
    shop.settle()
    [action] = console.get("/api/actions").json()
    assert (action["status"], action["rejected_by"], action["rejected_why"]) == ("void", STAFF, why)
    assert f"{STAFF} rejected this." in decide(console, shown, "approve").json()["detail"]
