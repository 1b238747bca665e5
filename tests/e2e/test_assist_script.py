"""Telling the agent, the summary and translations, in a real browser."""

from playwright.sync_api import expect

from tests.support.harness import REFUND, UNANSWERABLE
from tests.support.model_servers import call, reply, route

GRANTED = "Hello Ana,\n\nYou now have 60 days."
MARKUP = "<b>bold</b>"


def tell(page, harness, line, key, *steps):
    harness.models.script("draft", *steps)
    page.fill("#instruction", line)
    with page.expect_response(lambda answer: answer.request.method == "POST" and answer.url.endswith("/draft")):
        page.press("#instruction", key)
    harness.settle()


def test_enter_writes_a_reply_and_sends_nothing_and_typed_text_is_kept(harness, tab):
    page = tab(f"/threads/{harness.ask(REFUND)['thread_id']}")
    box = page.locator("#reply-text")

    tell(page, harness, "fine, give her 60 days", "Enter", reply(GRANTED))
    expect(box).to_have_value(GRANTED)
    expect(page.locator("#instruction")).to_be_focused()

    box.fill("My own words.")
    tell(page, harness, "make it 30 days", "Control+Enter", reply(GRANTED), reply(GRANTED))
    for _ in range(2):
        expect(box).to_have_value(f"My own words.\n\n{GRANTED}")
        expect(page.locator("#assist-status .warn")).to_contain_text("'60 days' is in no cited source")
        page.reload()
    harness.settle()
    assert harness.sent("reply") == []


def test_on_a_phone_an_objection_comes_into_view_and_its_draft_is_sent_only_after_a_question(harness, tab):
    thread = f"/threads/{harness.ask(UNANSWERABLE + ' We keep bees.' * 20)['thread_id']}"
    page = tab(thread)
    page.set_viewport_size({"width": 375, "height": 700})
    tell(page, harness, "make it 30 days", "Enter", reply(GRANTED), reply(GRANTED))
    expect(page.locator("#assist-status .warn")).to_be_in_viewport(ratio=0.99)
    box, buttons = (page.locator(name).bounding_box() for name in ("#reply-text", "#reply-buttons"))
    assert box["y"] + box["height"] <= buttons["y"]

    page.get_by_role("button", name="Send reply").dblclick()
    expect(page.get_by_role("dialog")).to_contain_text("'60 days' is in no cited source")
    page.get_by_role("button", name="Go back and edit it").click()
    expect(page.locator("#reply-text")).to_be_focused()
    harness.settle()
    assert harness.sent("reply") == []

    other = tab(thread)
    other.get_by_role("button", name="Send and keep open").click()
    with other.expect_navigation(url=f"**{thread}*"):
        other.get_by_role("button", name="Send it anyway").click()
    harness.settle()
    assert len(harness.sent("reply")) == 1


def test_a_long_thread_is_summarised_and_a_foreign_email_translated_as_text(harness, tab):
    harness.models.script("triage", route("support", language="de"))
    receipt = harness.ask(UNANSWERABLE + " Viele Grüße aus Köln." * 150)
    harness.models.script("draft", call("give_summary", wants=MARKUP, stands="It is open."))
    page = tab("/")
    with page.expect_response(lambda answer: answer.url.endswith("/summary")):
        page.goto(f"/threads/{receipt['thread_id']}")
    harness.settle()
    expect(page.locator("#model-summary .text")).to_have_text(f"{MARKUP} It is open.")

    harness.models.script("draft", call("give_translation", translation=MARKUP))
    with page.expect_response(lambda answer: answer.url.endswith("/translation")):
        page.get_by_role("button", name="Translate").click()
    harness.settle()
    expect(page.locator(".translation .model-text")).to_have_text(f"Translation, written by the model{MARKUP}")
