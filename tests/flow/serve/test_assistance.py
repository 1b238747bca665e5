"""Staff tell the agent what to reply, and ask for a summary or a translation."""

import pytest

from replydesk.domain.errors import UserError
from replydesk_admin.operate import assistance, running_actions, tickets
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.export import build_export
from tests.support import fake_actions
from tests.support.harness import ANA, REFUND, UNANSWERABLE
from tests.support.model_servers import HttpError, call, hand_over, reply, verdict
from tests.support.pages import words as page_words

LINE = "fine, give her 60 days"
GRANTED = "Hello Ana,\n\nI have extended your trial, so you now have 60 days."
SUMMARY = call("give_summary", wants="Ana wants\na sponsor.", stands="Nobody has answered.")


def state(harness, receipt):
    return harness.thread(receipt["email_id"]), len(harness.sent())


def told(harness, console, receipt, *steps, line=LINE):
    route = f"/api/threads/{receipt['thread_id']}/draft"
    harness.models.requests.clear()
    harness.models.script("draft", *steps)
    assert console.post(route, json={"instruction": line}).json()["status"] == "working"
    harness.settle()
    return console.get(route).json()


def chats(harness):
    return [each for each in harness.models.requests if each.kind != "embed"]


def test_an_instruction_is_a_source_in_a_thread_that_staff_own_and_nothing_is_sent(harness, console, console_of):
    receipt = harness.ask(UNANSWERABLE)
    tickets.note(harness.services, receipt["thread_id"], "sam", "She is a known haggler.")
    before = state(harness, receipt)

    draft = told(harness, console, receipt, reply(GRANTED.replace("60 days", "**60 days**")))

    assert (draft["status"], draft["text"], draft["objection"]) == ("ready", GRANTED, None)
    assert [(each.kind, LINE in each.text, "haggler" in each.text) for each in chats(harness)] == [
        ("draft", True, False),
        ("judge", True, False),
    ]
    assert state(harness, receipt) == before
    assert console_of(harness, "kim").get(f"/api/threads/{receipt['thread_id']}/draft").json()["status"] == "none"


def test_a_follow_up_is_written_past_the_cap_from_the_documents_and_the_guidance(harness_with, console_of):
    harness = harness_with('max_replies = 1\nguidance = "Call it a workspace."')
    receipt, text = harness.ask(REFUND), "Hello,\n\nYou have 60 days. Would that suit you?"
    draft = told(harness, console_of(harness), receipt, call("submit_reply", reply=text, citations=[], kind="question"))
    assert (draft["text"], draft["objection"]) == (text, None)
    assert all(words in chats(harness)[0].text for words in ("Call it a workspace.", "refunds.md"))


@pytest.mark.parametrize(
    ("text", "verdicts", "objection"),
    [
        ("Hello,\n\nYou now have 90 days.", [], "'90 days' is in no cited source"),
        ("Hello,\n\nFine, give her 60 days.", [], "quotes the private instruction"),
        (GRANTED, [verdict("It overdoes it.", supported=False)] * 2, "It overdoes it."),
        (GRANTED, [HttpError(500)], "could not finish"),
    ],
)
def test_a_draft_that_does_not_pass_still_comes_with_the_objection(harness, console, text, verdicts, objection):
    receipt = harness.ask(UNANSWERABLE)
    harness.models.script("judge", *verdicts)
    draft = told(harness, console, receipt, *[reply(text)] * (1 if len(verdicts) == 1 else 2))
    assert (draft["text"], objection in draft["objection"]) == (text, True)


def test_no_action_is_offered_and_no_draft_is_a_failure_with_its_reason(harness_with, console_of):
    harness = harness_with(fake_actions.RULES)
    draft = told(harness, console_of(harness), harness.ask(UNANSWERABLE), hand_over("It makes no sense."))
    assert (draft["status"], draft["text"], "It makes no sense." in draft["error"]) == ("failed", None, True)
    assert not chats(harness)[0].tools.keys() & harness.services.live_settings().actions.keys()


@pytest.mark.parametrize("verified", [True, False])
def test_an_unverified_sender_s_account_is_not_looked_up(harness, console, monkeypatch, verified):
    from replydesk.agent.drafting import loop

    receipt = harness.ask(UNANSWERABLE, verdicts=None if verified else {"dmarc": "FAIL", "dkim": "FAIL"})
    jobs, draft_reply = [], loop.draft_reply
    monkeypatch.setattr(loop, "draft_reply", lambda job, *rest: jobs.append(job) or draft_reply(job, *rest))
    assert told(harness, console, receipt, reply(GRANTED))["text"] == GRANTED
    assert [job.customer for job in jobs] == [ANA if verified else None]


def test_an_action_that_staff_ran_is_a_source(harness_with, console_of):
    harness = harness_with(fake_actions.RULES)
    services, receipt = harness.services, harness.ask(UNANSWERABLE)
    thread_id = receipt["thread_id"]
    asked = running_actions.ask_check(services, thread_id, "sam", "refund_order", {"order": "A"})
    harness.settle()
    checked = running_actions.find_check(services, thread_id, "sam", asked.request_id)
    running_actions.run_action(services, thread_id, "sam", asked.request_id, checked.confirmation)
    harness.settle()

    told(harness, console_of(harness), receipt, reply(GRANTED))
    assert 'document="action:refund_order" title="done"' in chats(harness)[0].text


def test_without_a_chat_model_the_controls_say_that_they_need_one(harness, console, monkeypatch):
    receipt = harness.ask(UNANSWERABLE + " Thank you kindly." * 200)
    monkeypatch.setitem(vars(harness.services.live_settings()), "model", None)
    page = page_words(console.get(f"/threads/{receipt['thread_id']}"))
    assert page.count("needs a chat model") == 2
    refused = console.post(f"/api/emails/{receipt['email_id']}/translation", json={})
    assert (refused.status_code, "need a chat model" in refused.json()["detail"]) == (400, True)


def test_a_summary_is_made_once_for_each_state_of_the_thread(harness, console):
    receipt = harness.ask(UNANSWERABLE)
    route = f"/api/threads/{receipt['thread_id']}/summary"
    harness.models.requests.clear()
    harness.models.script("draft", SUMMARY)
    for _ in range(2):
        console.post(route, json={})
        console.post(route, json={})
        harness.settle()
    assert (console.get(route).json()["text"], len(chats(harness))) == ("Ana wants a sponsor.\nNobody has answered.", 1)

    console.post(f"/api/threads/{receipt['thread_id']}/reply", json={"text": "We will not."})
    harness.settle()
    assert console.get(route).json()["status"] == "none"


def test_a_translation_hides_a_card_says_when_it_is_cut_and_can_be_retried(harness, console):
    receipt = harness.ask(f"{UNANSWERABLE} 4111 1111 1111 1111 " + "Grüße aus Köln. " * 600)
    route = f"/api/emails/{receipt['email_id']}/translation"
    harness.models.script("draft", HttpError(500), call("give_translation", translation="Bonjour"))
    for status in ("failed", "ready"):
        console.post(route, json={"language": "fr"})
        harness.settle()
        assert (found := console.get(route, params={"language": "fr"}).json())["status"] == status
    assert found["text"] == "Bonjour\n\n[The rest of this long email is not translated.]"
    assert "4111 1111" not in chats(harness)[-1].text


def test_bad_input_and_too_many_requests_are_refused_and_lost_work_fails(harness, console, monkeypatch):
    monkeypatch.setitem(assistance.PER_PERSON_PER_HOUR, "draft", 1)
    thread_id = harness.ask(UNANSWERABLE)["thread_id"]
    route = f"/api/threads/{thread_id}"
    asked = [console.post(f"{route}/draft", json={"instruction": line}) for line in (" ", "x" * 2001, LINE, LINE)]
    assert [each.status_code for each in asked] == [400, 400, 202, 400]
    assert "limit" in asked[-1].json()["detail"]
    with pytest.raises(UserError, match="not a language"):
        assistance.ask_for_summary(harness.services, thread_id, "../rerun", "sam")
    harness.clock.advance(minutes=11)
    assert console.get(f"{route}/draft").json()["status"] == "failed"


def test_a_local_model_that_takes_half_an_hour_is_waited_for(harness_with, model_server, console_of):
    harness = harness_with(f'[judge]\nprovider = "openai"\nname = "slow"\nbase_url = "{model_server.url}"')
    console, thread_id = console_of(harness), harness.ask(UNANSWERABLE)["thread_id"]
    route = f"/api/threads/{thread_id}/draft"

    def slow_verdict(request):
        harness.clock.advance(minutes=30)
        harness.stack.aws.sqs._skipped += 30 * 60  # The message's visibility timeout passes too.

    harness.models.script("draft", reply(GRANTED))
    harness.models.script("judge", slow_verdict)
    console.post(route, json={"instruction": LINE})
    harness.clock.advance(minutes=30)
    assert console.get(route).json()["status"] != "failed"
    harness.settle()
    assert console.get(route).json()["text"] == GRANTED
    assert [request.model for request in harness.models.asked("judge")] == ["slow"]


def test_what_is_stored_is_exported_and_then_deleted_with_the_thread(harness_with, console_of):
    from replydesk.tasks.retention import delete_expired_mail

    harness = harness_with("retention_days = 1")
    services = harness.services
    told(harness, console_of(harness), harness.ask(UNANSWERABLE), reply(GRANTED))
    [thread] = build_export(services, find_customer_data(services, ANA)).threads
    assert [(each.instruction, each.text) for each in thread.assistance] == [(LINE, GRANTED)]
    harness.clock.advance(days=2)
    delete_expired_mail(services)
    assert list(services.bucket.keys("dossiers/")) == []
