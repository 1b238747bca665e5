"""Two signed-in people work the inbox in real browsers. A test that waits for a timer moves the page's clock."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import browser, fake_actions
from tests.support.browser import KIM, LEE
from tests.support.harness import ANA, BEN, INVOICE, REFUND, UNANSWERABLE, attachments, body

TERMS = {"name": "terms.txt", "mimeType": "text/plain", "buffer": b"Our terms."}


@pytest.fixture
def harness(home, tmp_path):
    with browser.reviewing_harness(home, tmp_path / "kb", fake_actions.RULES) as harness:
        fake_actions.call_log(harness.services).unlink(missing_ok=True)
        harness.models.always("draft", fake_actions.draft)
        yield harness


def address(receipt):
    return f"/threads/{receipt['thread_id']}"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press_and_leave(page, control):
    with page.expect_navigation():
        control.click()


def add_note(page, text):
    page.get_by_role("tab", name="Note").click()
    page.keyboard.type(text)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#conversation .note").last).to_contain_text(text)


def reject(page, why=""):
    button(page, "Reject").click()
    page.get_by_label("Why?").fill(why)
    page.get_by_role("button", name="Reject the").click()


@pytest.mark.parametrize("stale", ["Reject", "Close"])
def test_a_stale_button_says_that_a_colleague_ran_the_action_and_drops_no_confirmation(harness, tab, stale):
    asked = harness.ask("Please cancel order shipped.")
    kim, lee = tab(address(asked), clock_stopped=True), tab(address(asked), LEE)
    button(lee, "Approve and run").click()
    expect(lee.get_by_text("It is queued to run")).to_be_visible()
    harness.settle()

    reject(kim) if stale == "Reject" else button(kim, "Close").click()
    expect(kim.get_by_role("alert")).to_contain_text(LEE)
    expect(kim.get_by_text("Rejected")).to_have_count(0)
    expect(kim.get_by_label("Your reply")).to_have_value(re.compile("shipped"))
    kim.clock.run_for(1100)
    press_and_leave(kim, button(kim, "Approve and send"))
    harness.settle()
    assert (len(harness.sent("reply")), len(fake_actions.calls_made(harness.services))) == (1, 1)


def test_a_draft_that_a_colleague_settles_never_shows_the_next_customers_note_or_assignee(harness, tab):
    anas, bens = harness.ask(REFUND), harness.ask(INVOICE, sender=BEN)
    kim, lee = tab(address(anas), clock_stopped=True), tab(address(bens), LEE)
    add_note(lee, "Ben owes us money")
    button(lee, "Assign").click()
    button(lee, "Me").click()
    expect(lee.locator("#summary")).to_contain_text("Assigned to you")
    lee.goto(address(anas))
    expect(lee.locator("#colleagues")).to_contain_text(KIM)
    press_and_leave(lee, button(lee, "Approve and send"))
    harness.settle()

    kim.clock.run_for(6000)
    expect(kim.get_by_text("This thread has changed")).to_be_visible()
    expect(kim.locator(".customer-name")).to_contain_text(ANA)
    expect(kim.locator("#summary")).to_contain_text("Unassigned")
    expect(kim.get_by_text("Ben owes us money")).to_have_count(0)
    button(kim, "Approve and send").click()
    expect(kim.get_by_role("alert")).to_contain_text(LEE)
    expect(kim.get_by_label("Your reply")).to_have_value("")
    harness.settle()
    assert [mail.to for mail in harness.sent("reply")] == [[ANA]]


def test_keys_after_a_note_write_another_note_and_mail_nothing(harness, tab):
    waiting = harness.ask(REFUND)
    kim = tab(address(waiting))
    kim.keyboard.type("nShe is rude")
    kim.keyboard.press("Control+Enter")
    kim.keyboard.type("and never pays")
    expect(kim.locator("#conversation .note .text")).to_have_text(["She is rude"])
    expect(kim.get_by_label("Note for your team")).to_have_value("and never pays")
    expect(kim.get_by_label("Your reply")).to_be_hidden()
    for key in ("Escape", "Control+Enter", "Control+Enter"):
        kim.keyboard.press(key)
    expect(kim.locator("#conversation .note")).to_have_count(2)
    kim.keyboard.press("Control+Enter")

    lee = tab(address(waiting), LEE)
    expect(lee.locator("#conversation .note .text")).to_have_text(["She is rude", "and never pays"])
    harness.settle()
    assert (harness.sent("reply"), harness.ending(waiting["email_id"])) == ([], ("review", "review"))


def test_a_note_or_a_refusal_keeps_the_reply_its_file_and_the_typed_assignee_and_the_file_opens_again(harness, tab):
    thread = address(harness.ask(UNANSWERABLE))
    kim, lee = tab(thread, clock_stopped=True), tab(thread, LEE)
    kim.get_by_label("Your reply").fill("Gladly.")
    kim.get_by_text("Attach or copy in").click()
    kim.get_by_label("Files").set_input_files(TERMS)
    button(kim, "Assign").click()
    kim.locator("#assign").get_by_label("Someone else").fill("lee")
    kim.keyboard.press("Escape")
    add_note(kim, "Sending the terms")
    expect(kim.locator("#assign").get_by_label("Someone else")).to_have_value("lee")

    lee.get_by_label("Your reply").fill("One moment.")
    press_and_leave(lee, button(lee, "Send and keep open"))
    harness.settle()
    expect(lee.locator("#summary .state")).to_have_text("Open")
    kim.get_by_role("tab", name="Reply").click()
    button(kim, "Send reply").click()
    expect(kim.get_by_role("alert")).to_contain_text("has written since you looked")
    kim.clock.run_for(1100)
    press_and_leave(kim, button(kim, "Send reply"))
    harness.settle()
    sent = harness.sent("reply")[-1]
    assert (body(sent).startswith("Gladly."), list(attachments(sent))) == (True, ["terms.txt"])

    lee.reload()
    with lee.expect_download() as download:
        lee.get_by_role("link", name="terms.txt").click()
    assert download.value.path().read_bytes() == TERMS["buffer"]


def test_list_keys_move_between_threads_and_no_stray_key_changes_or_sends_a_draft(harness, tab):
    first, second = harness.ask(REFUND), harness.ask(INVOICE, sender=BEN)
    kim = tab(address(first))
    with kim.expect_navigation(url=f"**{address(second)}"):
        kim.keyboard.press("J")
    kim.keyboard.type("close it, as promised. Just refund\n")
    kim.keyboard.press("Control+Enter")
    expect(kim.get_by_label("Your reply")).to_be_focused()
    expect(kim.get_by_label("Your reply")).to_have_value(second["draft"])

    lee = tab(address(second), LEE)
    with lee.expect_navigation(url=f"**{address(first)}"):
        lee.keyboard.press("k")
    expect(lee.get_by_label("Your reply")).to_have_value(first["draft"])
    with lee.expect_navigation(url=f"**{address(second)}*"):
        lee.keyboard.press("Control+Enter")
    harness.settle()
    assert [mail.to for mail in harness.sent("reply")] == [[ANA]]
    assert harness.ending(first["email_id"]) == ("replied", "approved")


def test_an_answered_thread_counts_its_reply_looks_closed_and_is_not_reopened_by_thanks(harness, tab):
    asked = harness.ask(UNANSWERABLE, subject="Bees")
    kim = tab(address(asked))
    expect(kim.locator("#summary .state")).to_have_text("Open")
    kim.get_by_label("Your reply").fill("Gladly.")
    press_and_leave(kim, button(kim, "Send reply"))
    harness.settle()

    lee = tab(address(asked), LEE)
    expect(lee.locator("#reply-counts")).to_contain_text("1 by staff")
    expect(lee.locator("#summary .state")).to_have_text("Waiting for the customer")
    press_and_leave(lee, button(lee, "Close"))
    harness.ask("Thank you!", cites=[harness.id_of(harness.sent("reply")[-1])])
    kim.goto(address(asked))
    expect(kim.locator("#summary .state")).to_have_text("Closed")
    expect(kim.locator("#summary button")).to_have_text(["Assign", "Reopen"])
    expect(kim.get_by_text("Nothing needs a person")).to_be_visible()
    kim.goto("/threads")
    expect(kim.get_by_role("link", name="Bees")).to_contain_text("1 reply")


def test_a_rejected_action_tells_a_colleague_who_rejected_it_and_why(harness, tab):
    asked = harness.ask("Please cancel order A.")
    kim, lee = tab(address(asked)), tab(address(asked), LEE, clock_stopped=True)
    reject(kim, "It has <b>shipped")
    expect(kim.get_by_text("Rejected. The customer")).to_be_visible()
    harness.settle()

    button(lee, "Approve and run").click()
    expect(lee.get_by_role("alert")).to_contain_text(KIM)
    expect(lee.locator(".rejection")).to_have_text(f"Rejected by {KIM}: It has <b>shipped")
    expect(button(lee, "Approve and run")).to_have_count(0)
    assert fake_actions.calls_made(harness.services) == []


def test_an_error_stays_on_the_thread_with_the_typed_text_and_quotes_no_command(harness, tab):
    asked = harness.ask(UNANSWERABLE)
    kim = tab(address(asked))
    kim.get_by_label("Your reply").fill("Gladly.")
    button(kim, "Assign").click()
    kim.locator("#assign").get_by_label("Someone else").fill("nobody-we-know")
    kim.keyboard.press("Enter")
    expect(kim.get_by_role("alert")).to_contain_text("nobody-we-know")

    harness.services.threads.delete(asked["thread_id"])
    button(kim, "Send reply").click()
    expect(kim.get_by_role("alert")).to_contain_text("thread")
    expect(kim.get_by_role("alert")).not_to_contain_text("replydesk ")
    expect(kim.get_by_label("Your reply")).to_have_value("Gladly.")
    expect(tab(address(asked), LEE).locator("main")).not_to_contain_text("replydesk threads")


def test_snoozing_assigning_and_closing_by_keyboard_open_the_next_thread_in_the_same_view(harness, tab):
    first, second, third = (harness.ask(UNANSWERABLE, subject=name) for name in ("Bees", "Wasps", "Ants"))
    tab("/", LEE).close()
    kim = tab(f"{address(first)}?view=unassigned", clock_stopped=True)
    kim.clock.set_system_time(harness.clock())
    for keys, following in (("s", address(second)), ("a ArrowDown", address(third)), ("c", "/")):
        for key in keys.split():
            kim.keyboard.press(key)
        with kim.expect_navigation():
            kim.keyboard.press("Enter")
        expect(kim).to_have_url(re.compile(rf"\d{following}\?view=unassigned$"))
        kim.clock.run_for(1100)
    kim.get_by_role("link", name="Snoozed").click()
    expect(kim.locator(".thread-rows b")).to_have_text(["Bees"])
    expect(tab("/?view=mine", LEE).locator(".thread-rows b")).to_have_text(["Wasps"])


def test_one_reply_goes_to_each_chosen_customer_except_one_who_has_written_since(harness, tab):
    harness.ask(UNANSWERABLE, subject="Bees")
    bens = harness.ask(UNANSWERABLE, subject="Wasps", sender=BEN)
    kim = tab("/")
    kim.keyboard.type("jxjx")
    button(kim, "Reply").click()
    expect(kim.locator("#bulk-reply")).to_contain_text(f"{ANA}, {BEN}")
    kim.keyboard.type("Gladly.")
    harness.ask("Never mind the wasps, what about hornets?", sender=BEN, answering=bens)
    button(kim, "Send to 2 threads").click()
    expect(kim.get_by_role("alert")).to_contain_text(re.compile("Wasps: .*has written since"))
    expect(kim.locator(".thread-rows b")).to_have_text(["Wasps"])
    harness.settle()
    assert [mail.to for mail in harness.sent("reply")] == [[ANA]]


def test_keys_work_on_the_ticked_rows_and_a_key_that_does_not_send_says_so(harness, tab):
    anas, _ = harness.ask(UNANSWERABLE), harness.ask(UNANSWERABLE, sender=BEN)
    kim = tab(address(anas))
    kim.keyboard.type("rDear")
    for key in ("Control+a", "Escape", "Control+Enter"):
        kim.keyboard.press(key)
    expect(kim.get_by_text("Press Ctrl+Enter again to send")).to_be_visible()
    kim.keyboard.type(" Ana")
    expect(kim.locator("#reply-text")).to_have_value("Dear Ana")

    kim.locator("[name=chosen]").last.check()
    kim.keyboard.press("c")
    expect(button(kim, "Close the chosen threads")).to_be_focused()
    kim.keyboard.type("rGladly.")
    with kim.expect_navigation():
        kim.keyboard.press("Control+Enter")
    harness.settle()
    assert [mail.to for mail in harness.sent("reply")] == [[BEN]]


def test_after_closing_the_page_names_the_customer_and_can_put_the_thread_back(harness, tab):
    bens, _ = harness.ask(UNANSWERABLE, sender=BEN), harness.ask(UNANSWERABLE)
    kim = tab(address(bens))
    name = kim.locator(".customer-name h2").inner_text()
    kim.set_viewport_size({"width": 375, "height": 700})
    press_and_leave(kim, button(kim, "Close"))
    expect(kim.locator(".toast")).to_contain_text(f"The thread with {name} is closed.")
    toast, mail = (kim.locator(part).bounding_box() for part in (".toast", "#conversation"))
    assert toast["y"] + toast["height"] <= mail["y"]
    press_and_leave(kim, button(kim, "Put it back in the queue"))
    expect(kim.locator(".customer-name")).to_contain_text(BEN)
    expect(kim.locator("#summary .state")).to_have_text("Open")


def test_on_a_phone_a_reply_that_keeps_the_thread_open_is_shown_and_is_no_news(harness, tab):
    kim = tab(address(harness.ask(REFUND + "\n\nWe keep bees." * 60)))
    kim.set_viewport_size({"width": 375, "height": 700})
    press_and_leave(kim, button(kim, "Send and keep open"))
    harness.settle()
    expect(kim.locator("#conversation > .agent")).to_be_in_viewport(timeout=30_000)
    expect(kim.get_by_text("This thread has changed")).to_be_hidden()


def test_on_a_phone_the_main_button_is_in_reach_however_long_the_thread(harness, tab):
    padding = "\n\nWe keep bees." * 60
    for question, name in ((REFUND, "Approve and send"), ("Please cancel order A.", "Approve and run")):
        kim = tab("/")
        kim.set_viewport_size({"width": 375, "height": 700})
        kim.goto(address(harness.ask(question + padding)))
        expect(button(kim, name)).to_be_in_viewport(ratio=1)
        assert kim.evaluate("document.documentElement.scrollWidth") == 375
