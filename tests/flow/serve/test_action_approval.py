"""Staff can see, approve and look up an action from the command line, the JSON routes and the inbox."""

import re

import pytest

from replydesk_admin.operate import export
from replydesk_admin.operate.customer_data import find_customer_data
from tests.support import fake_actions
from tests.support.command_line import replydesk
from tests.support.harness import ANA
from tests.support.model_servers import call
from tests.support.pages import found, words

CALL = 'cancel_order(order="A")'


@pytest.fixture
def shop(harness_with):
    harness = harness_with(fake_actions.RULES)
    fake_actions.call_log(harness.services).unlink(missing_ok=True)
    harness.models.always("draft", fake_actions.draft)
    return harness


def test_command_line_shows_the_call_runs_it_and_keeps_the_record(shop):
    def run(*arguments):
        ran = replydesk(*arguments, "--kb", shop.kb)
        assert ran.status == 0, ran.err
        return ran

    asked = shop.ask("Please cancel order A.")
    assert CALL in run("review", "list").out

    [receipt] = run("review", "approve", asked["email_id"], "--by", "kim", "--json").lines

    assert (receipt["outcome"], receipt["actions"][0]["status"]) == ("replied", "done")
    for shown in (run("actions", "list").out, run("threads", "show", asked["thread_id"]).out):
        assert CALL in shown
        assert "approved by kim" in shown
    assert run("actions", "list", "--status", "unknown", "--json").lines == []
    assert "Action cancel_order: done 1" in run("stats").out


def test_json_route_approves_once_and_the_export_has_the_call(shop, console_of):
    console, asked = console_of(shop), shop.ask("Please cancel order A.")
    [waiting] = console.get("/api/reviews").json()
    assert (waiting["reason"], waiting["actions"][0]["call"]) == ("action_review", CALL)

    answers = [console.post(f"/api/reviews/{asked['email_id']}", json={"action": "approve"}) for _ in range(2)]
    shop.settle()

    assert [answer.status_code for answer in answers] == [202, 409]
    [email] = export.build_export(shop.services, find_customer_data(shop.services, ANA)).emails
    assert [(action.call, action.status, action.approved_by) for action in email.actions] == [(CALL, "done", "sam")]


def test_thread_page_shows_a_newer_email_and_its_approver_is_not_stopped(shop, console_of):
    console, address = console_of(shop), f"/review/{shop.ask('Please cancel order A.')['email_id']}"
    shop.ask("Do NOT go ahead <b>after</b> all", subject="Stop")

    stale = console.post(address, data={"action": "approve"})
    assert (stale.status_code, "Do NOT go ahead &lt;b&gt;after" in stale.text) == (409, True)

    [keys] = re.findall(r'name="related" value="(\w+)"', console.get(address).text)
    console_of(shop, "kim").post(address, data={"action": "approve", "related": keys})
    shop.settle()
    assert len(fake_actions.calls_made(shop.services)) == 1


def test_pages_show_the_call_in_words_and_keep_the_exact_call(shop, console_of):
    console, asked = console_of(shop), shop.ask("Please cancel order A1.")
    pages = [f"/review/{asked['email_id']}", f"/threads/{asked['thread_id']}", "/actions"]
    assert "Cancel order A1" in console.get("/").text
    for page in map(console.get, pages):
        assert "Cancel order A1" in page.text
        assert "<summary>Exact call</summary><code>cancel_order(" in page.text

    console.post(pages[0], data={"action": "approve"})
    assert "Cancel order A1" in console.get("/admin/audit").text


@pytest.mark.parametrize(("order", "told"), [("A", True), ("shipped", False)])
def test_approver_in_a_review_department_is_shown_whether_the_customer_was_told(shop_with, console_of, order, told):
    shop = shop_with("review")
    console, asked = console_of(shop), shop.ask(f"Please cancel order {order}.")

    approved = console.post(f"/review/{asked['email_id']}", data={"action": "approve"})
    assert (approved.url.path, "data-busy" in approved.text) == (f"/threads/{asked['thread_id']}", True)
    shop.settle()

    page = console.get(approved.url.path)
    assert (bool(found(page, ".message.agent")), "The customer has not been told" in page.text) == (told, not told)
    assert "data-busy" not in page.text


def test_a_proposal_says_what_its_action_does(shop, console_of):
    page = console_of(shop).get(f"/threads/{shop.ask('Please cancel order A.')['thread_id']}")
    assert "Cancel one of this customer's orders." in words(page)


def test_a_thread_says_first_that_an_action_ran_untold_until_somebody_replies(shop, console_of):
    console, asked = console_of(shop), shop.ask("Please cancel order A.")
    thread = f"/threads/{asked['thread_id']}"
    assert not found(console.get(thread), "#untold")
    console.post(f"/review/{asked['email_id']}", data={"action": "approve"})
    shop.models.always("draft", lambda _: call("hand_over", why="I cannot say."))
    shop.settle()
    assert len(fake_actions.calls_made(shop.services)) == 1
    assert found(console.get(thread), "#warnings > *")[0].attrs["id"] == "untold"

    console.post(f"{thread}/reply", data={"text": "It is cancelled."})
    shop.settle()
    assert not found(console.get(thread), "#untold")


def test_command_line_says_when_the_reply_needs_a_second_approval(shop_with):
    shop = shop_with("review")
    email_id = shop.ask("Please cancel order shipped.")["email_id"]

    said = " ".join(replydesk("review", "approve", email_id, "--kb", shop.kb).out.split())

    assert "The customer has not been told" in said
    assert f"replydesk review approve {email_id}" in said
