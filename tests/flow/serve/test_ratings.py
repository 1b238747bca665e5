"""A customer rates a reply, on the page that the links below it open."""

import re
from dataclasses import replace

import pytest

from replydesk.domain.outcomes import Reason
from replydesk_admin.operate import customers, ratings, tickets
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.export import build_export
from replydesk_ops.local.server_urls import announcing, served_url
from replydesk_ops.local.template import load_template
from tests.support import gateway
from tests.support.harness import ANA, INVOICE, REFUND, STAFF, UNANSWERABLE, body, failing, parsed
from tests.support.model_servers import call, hand_over, route
from tests.support.pages import found, words
from tests.support.permissions import Policies, denied, needs_of


def with_console(harness):
    harness.services.resources = replace(harness.services.resources, console_url=gateway.ORIGIN)
    return harness


@pytest.fixture
def harness(harness_with, monkeypatch):
    harness = with_console(harness_with())
    gateway.host(harness.services, monkeypatch)
    yield harness
    made = {need for call in harness.calls if call.caller == "console" for need in needs_of(call)}
    assert not denied(made, Policies(load_template().document, Address="*").of_function("console"))


def links(receipt):
    return re.findall(r"https://\S+/rate/\S+", body(receipt["sent"][0]))


def press(receipt, answer, comment=""):
    return gateway.client().post(links(receipt)[0], data={"answer": answer, "comment": comment})


def ticket_of(harness, receipt):
    return harness.services.tickets.get(receipt["thread_id"])


def waits(harness, receipt):
    return [wait.reason for wait in ticket_of(harness, receipt).waits]


def writes(calls):
    return [call.operation for call in calls if not call.operation.startswith(("Get", "BatchGet", "Query", "List"))]


def test_an_answer_ends_with_both_links_in_its_text_and_its_html(harness):
    receipt = harness.ask(REFUND)
    yes, no = links(receipt)
    html = parsed(receipt["sent"][0]).get_body(("html",)).get_content()

    assert body(receipt["sent"][0]).splitlines()[-3:] == ["Did this help?", f"Yes: {yes}", f"No: {no}"]
    assert re.findall(r'href="([^"]*/rate/[^"]*)"', html) == [yes, no]
    assert not [each for each in (receipt["email_id"], receipt["thread_id"]) if each[:8] in yes]


def test_the_key_is_read_once_and_not_for_each_email(harness):
    harness.ask(REFUND)
    harness.calls.clear()

    assert links(harness.ask(INVOICE))
    assert not [call for call in harness.calls if b"rating-key" in call.body]


def test_there_are_no_links_without_a_console(harness_with):
    assert "Did this help" not in body(harness_with().ask(REFUND)["sent"][0])


def test_a_setting_turns_the_links_off(harness_with):
    assert "Did this help" not in body(with_console(harness_with("ratings = false")).ask(REFUND)["sent"][0])


def test_the_links_and_their_page_are_in_the_customers_language(harness):
    harness.models.script("triage", route("billing", language="ar", questions=[REFUND]))
    receipt = harness.ask(REFUND)
    page = gateway.client().get(links(receipt)[0])

    assert f"نعم: {links(receipt)[0]}" in body(receipt["sent"][0])
    assert (found(page, "html")[0].attr("dir"), words(page, "button")) == ("rtl", "إرسال")


def test_a_question_back_is_not_rated(harness):
    harness.models.script(
        "draft", call("submit_reply", reply="Which order do you mean?", citations=[], kind="question")
    )
    receipt = harness.ask(REFUND)

    assert (receipt["reason"], links(receipt)) == ("asked", [])


def test_a_request_to_confirm_is_not_rated_but_the_result_is(shop):
    asked = with_console(shop).ask("Please refund order A.")
    done = shop.ask("Yes", answering=asked)

    assert (asked["reason"], len(links(asked)), len(links(done))) == ("confirming", 0, 2)


def test_a_home_has_a_console_only_while_it_is_served(tmp_path):
    with announcing(tmp_path, "console", "http://127.0.0.1:8025"):
        assert served_url(tmp_path, "console") == "http://127.0.0.1:8025"
    assert served_url(tmp_path, "console") == ""


def test_opening_a_link_records_nothing_and_shows_nothing_of_the_thread(harness):
    receipt = harness.ask(REFUND, subject="My blue kettle")
    press(receipt, "yes", "Very quick")
    harness.calls.clear()
    page, head = gateway.client().get(links(receipt)[1]), gateway.client().head(links(receipt)[1])

    assert (page.status_code, head.status_code, writes(harness.calls)) == (200, 200, [])
    assert [each.attr("value") for each in found(page, "[checked]")] == ["no"]
    private = (ANA, "kettle", "efund", "Very quick", receipt["email_id"], receipt["thread_id"], "<script", "Inbox")
    assert [each for each in private if each in page.text] == []
    assert "set-cookie" not in page.headers


def test_a_link_opens_nothing_else_and_a_changed_one_is_dead(harness):
    link, client = links(harness.ask(REFUND))[0], gateway.client()
    forged = link[:-1] + ("a" if link[-1] != "a" else "b")

    assert client.get("/rate/style.css").status_code == 200
    assert client.get("/threads", params={"token": link[-40:]}).status_code == 401
    dead = (forged, link[:-3], link.replace("/yes/", "/maybe/"), "/rate/", "/rate/threads", "/rate/openapi.json")
    assert {client.get(each).status_code for each in dead} == {404}
    assert client.post(forged, data={"answer": "no"}).status_code == 404
    assert "Bewertung" in client.get(forged, headers={"Accept-Language": "de-AT,de;q=0.9"}).text


def test_a_no_reaches_the_inbox_and_is_mailed_to_staff_once(harness):
    receipt = harness.ask(REFUND)
    answers = [press(receipt, "no", "Still waiting"), press(receipt, "no", "Still waiting")]
    harness.settle()
    press(receipt, "yes")
    press(receipt, "no", "No after all")
    harness.settle()
    [mail] = harness.sent_to_staff()

    assert "will look at your question" in words(answers[1])
    assert waits(harness, receipt) == [Reason.RATED_UNHELPFUL]
    assert (parsed(mail)["To"], parsed(mail)["Reply-To"]) == ("billing@acme.example", ANA)
    assert "Still waiting" in body(mail)
    assert "/rate/" not in body(mail)


def test_staff_who_answer_that_mail_take_the_thread_out_of_the_inbox(harness):
    receipt = harness.ask(REFUND)
    press(receipt, "no")
    harness.settle()
    harness.ask(
        "It left today.", sender=STAFF, to=ANA, Cc="help@acme.example", cites=[harness.id_of(harness.sent()[-1])]
    )

    assert waits(harness, receipt) == []


def test_a_no_that_turns_to_yes_leaves_the_inbox_but_other_reasons_stay(harness):
    receipt = harness.ask(REFUND)
    press(receipt, "no")
    press(receipt, "yes")
    harness.settle()
    assert (waits(harness, receipt), harness.sent_to_staff()) == ([], [])

    harness.ask(UNANSWERABLE, answering=receipt)
    press(receipt, "no")
    press(receipt, "yes")
    assert waits(harness, receipt) == [Reason.NO_ANSWER]


def test_a_yes_to_an_earlier_reply_does_not_take_back_a_no_to_a_later_one(harness):
    first = harness.ask(REFUND)
    press(harness.ask(INVOICE, answering=first), "no")
    press(first, "yes")

    assert waits(harness, first) == [Reason.RATED_UNHELPFUL]


def test_after_staff_close_the_thread_only_something_new_reopens_it(harness):
    receipt = harness.ask(REFUND)
    press(receipt, "no", "Too slow")
    tickets.close(harness.services, receipt["thread_id"], "sam")
    press(receipt, "no")
    press(receipt, "no", "Too slow")
    assert (waits(harness, receipt), ticket_of(harness, receipt).rating.comment) == ([], "Too slow")

    press(receipt, "no", "It has been 9 days now")
    assert waits(harness, receipt) == [Reason.RATED_UNHELPFUL]


def test_a_flood_of_posts_stops_being_stored_until_a_day_has_passed(harness):
    receipt = harness.ask(REFUND)
    for number in range(ratings.MAX_CHANGES + 1):
        press(receipt, "no", f"Comment {number}")
    harness.calls.clear()

    assert (press(receipt, "yes").status_code, writes(harness.calls)) == (429, [])
    harness.clock.advance(days=1)
    assert press(receipt, "yes").status_code == 200


def test_staff_are_still_mailed_if_the_first_attempt_to_queue_that_failed(harness):
    receipt = harness.ask(REFUND)
    harness.once("console", "SendMessage", before=failing("AccessDenied"))
    assert press(receipt, "no").status_code == 500
    harness.clock.advance(minutes=2)
    press(receipt, "no")
    harness.settle()

    assert len(harness.sent_to_staff()) == 1


def test_an_unexpected_error_shows_a_page_in_the_browsers_language(harness):
    link = links(harness.ask(REFUND))[0]
    harness.once("console", "GetItem", before=failing("AccessDeniedException"), times=99)

    page = gateway.client().get(link, headers={"Accept-Language": "de-DE,de;q=0.9"})

    assert page.status_code == 500
    assert "antworten Sie auf unsere E-Mail" in page.text
    assert "AccessDenied" not in page.text
    assert "Content-Security-Policy" in page.headers


def test_a_comment_is_masked_limited_and_shown_as_text(harness, console):
    receipt = harness.ask(REFUND)
    long, huge = press(receipt, "no", "x" * 1001), press(receipt, "no", "x" * 30_000)
    assert (long.status_code, words(long, "textarea"), huge.status_code) == (400, "x" * 1001, 413)
    assert (press(receipt, "perhaps").status_code, ticket_of(harness, receipt).rating) == (400, None)

    press(receipt, "no", "<b>Card</b>\0 4111 1111 1111 1111")
    shown = words(console.get(f"/threads/{receipt['thread_id']}"), "#rating")
    assert "<b>Card</b> " in shown
    assert "4111 1111" not in shown + ticket_of(harness, receipt).rating.comment


def test_a_rating_is_exported_and_erased_and_cannot_be_stored_again(harness):
    receipt = harness.ask(REFUND)
    link = links(receipt)[1]
    press(receipt, "no", "Too slow")
    [thread] = build_export(harness.services, find_customer_data(harness.services, ANA)).threads
    assert (thread.customer_rating.helpful, thread.customer_rating.comment) == (False, "Too slow")

    customers.erase(harness.services, find_customer_data(harness.services, ANA))
    harness.settle()
    harness.calls.clear()
    assert gateway.client().post(link, data={"answer": "no", "comment": "Again"}).status_code == 404
    assert (writes(harness.calls), harness.sent_to_staff()) == ([], [])
    assert harness.services.table.get(f"handling#{receipt['thread_id']}") is None


def test_a_quoted_link_reaches_neither_the_model_nor_staff(harness):
    first = harness.ask(REFUND)
    harness.models.always("draft", hand_over())
    second = harness.ask(f"{UNANSWERABLE} You wrote:\n\n{body(first['sent'][0])}", answering=first)
    context = harness.services.contexts.of(harness.services.runs.get(second["email_id"]))

    assert "5 business days" in context.email.new_text
    assert not re.search("/rate/|Did this help", context.model_dump_json() + body(harness.sent_to_staff()[0]))
