"""What the console's scripts do, in a real browser. A test that waits for a timer moves the page's clock."""

from email import message_from_bytes, policy
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from replydesk_admin.operate import answers, reruns, tickets
from tests.support.browser import KIM
from tests.support.harness import ANA, BEN, INVOICE, REFUND, UNANSWERABLE


def test_forms_still_post_after_a_download(harness, tab):
    harness.ask(UNANSWERABLE)
    page = tab("/admin")
    page.get_by_label("Address to export").fill(BEN)
    page.get_by_role("button", name="Download a zip").click()
    expect(page.get_by_role("alert")).to_contain_text(f"Nothing is stored about {BEN}")
    page.get_by_label("Address to export").fill(ANA)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download a zip").click()
    assert download.value.suggested_filename == f"{ANA}.zip"
    page.get_by_role("button", name="Pause replies").click()
    expect(page.get_by_role("button", name="Resume replies")).to_be_visible()


def test_a_second_click_or_repeated_keys_do_not_approve_the_next_draft(harness, tab):
    drafts = [harness.ask(REFUND, sender=f"{name}@customer.example") for name in ("ann", "bob", "cyd")]
    page = tab(f"/threads/{drafts[0]['thread_id']}", clock_stopped=True)
    posted = []
    page.on("request", lambda request: "/review/" in request.url and posted.append(request.url))
    for current, following in pairwise(drafts):
        assert current["thread_id"] in page.url
        with page.expect_navigation():
            page.get_by_role("button", name="Approve and send").click()
        place = page.get_by_role("button", name="Approve and send").bounding_box()
        for _ in range(3):
            page.clock.run_for(700)
            page.mouse.click(place["x"] + 9, place["y"] + 9)
            page.clock.run_for(700)
            page.locator("[data-main]").press("Control+Enter")
        assert following["thread_id"] in page.url
        expect(page.get_by_text("that press did nothing")).to_be_visible()
        page.clock.run_for(1000)
    page.reload()
    assert [url.rpartition("/")[2] for url in posted] == [each["email_id"] for each in drafts[:2]]
    assert harness.ending(drafts[2]["email_id"]) == ("review", "review")


@pytest.mark.parametrize("in_bulk", [False, True])
def test_a_refresh_does_not_count_a_new_email_as_seen(harness, tab, in_bulk):
    first = harness.ask(UNANSWERABLE, subject="Bees")
    page = tab("/" if in_bulk else f"/threads/{first['thread_id']}", clock_stopped=True)
    harness.ask("Well?", answering=first)
    tickets.assign(harness.services, first["thread_id"], KIM, "newcomer@acme.example")
    page.clock.run_for(6000)
    expect(page.locator("#inbox" if in_bulk else "#summary")).to_contain_text("newcomer")
    if in_bulk:
        page.get_by_label("Choose Bees").check()
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_text("has written since you looked")).to_be_visible()
    assert len(harness.services.tickets.get(first["thread_id"]).waits) == 2


def test_closing_leads_back_to_the_same_part_of_the_inbox(harness, tab):
    for subject in ("Bees", "Wasps"):
        harness.ask(UNANSWERABLE, subject=subject)
    page = tab("/?view=unassigned")
    page.get_by_label("Choose Bees").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Close").click()
    page.get_by_role("link", name="Wasps").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Close", exact=True).click()
    expect(page.get_by_text("Nothing here needs a person")).to_be_visible()
    assert "/?view=unassigned" in page.url


def test_after_back_a_filter_says_what_the_list_shows(tab):
    page = tab("/admin/audit")
    page.get_by_label("From").fill("2030-01-01")
    with page.expect_navigation():
        page.get_by_role("button", name="Show").click()
    page.go_back()
    expect(page.get_by_label("From")).to_have_value("")


def test_tabs_share_their_typed_text_and_none_offers_it_again_once_it_is_sent(harness, tab):
    thread = f"/threads/{harness.ask(UNANSWERABLE)['thread_id']}"
    one = tab(thread)
    one.get_by_label("Your reply").fill("Gladly.")
    one.get_by_text("Attach or copy in").click()
    one.get_by_label("Cc").fill(BEN)
    two = tab(thread)
    expect(two.get_by_label("Cc")).to_have_value(BEN)
    two.get_by_label("Your reply").fill("Never.")
    expect(one.get_by_label("Your reply")).to_have_value("Never.")

    with two.expect_navigation():
        two.get_by_role("button", name="Send reply").click()
    two.wait_for_load_state()
    two.go_back()
    for page in (one, two):
        for name in ("Your reply", "Cc"):
            expect(page.get_by_label(name)).to_have_value("")


def test_a_refused_reply_stays_kept_when_a_change_to_it_is_undone(harness, tab):
    thread = f"/threads/{harness.ask(UNANSWERABLE)['thread_id']}"
    page = tab(thread)
    page.get_by_label("Your reply").fill("Run this.")
    page.locator("[type=file]").set_input_files({"name": "a.exe", "mimeType": "text/plain", "buffer": b"MZ"})
    page.get_by_role("button", name="Send reply").click()
    expect(page.get_by_role("alert")).to_contain_text("a.exe")
    for text in ("Run this.x", "Run this."):
        page.get_by_label("Your reply").fill(text)
    page.goto(thread)
    expect(page.get_by_label("Your reply")).to_have_value("Run this.")


def test_an_edit_of_a_draft_is_kept_until_it_is_sent(harness, tab):
    thread = f"/threads/{harness.ask(REFUND)['thread_id']}"
    page = tab(thread)
    page.get_by_label("Your reply").fill("By Friday.")
    page.reload()
    expect(page.get_by_label("Your reply")).to_have_value("By Friday.")
    with page.expect_navigation():
        page.get_by_role("button", name="Send my version").click()
    harness.settle()
    page.goto(thread)
    expect(page.get_by_label("Your reply")).to_have_value("")


def test_the_reply_box_gains_a_rejected_edit_and_a_new_draft_once(harness, tab):
    waiting = harness.ask(REFUND)
    page = tab(f"/threads/{waiting['thread_id']}")
    page.locator("[data-main]").fill("By Friday.")
    page.get_by_role("button", name="Reject").click()
    page.get_by_role("button", name="Reject the draft").click()
    expect(page.get_by_role("button", name="Send reply")).to_be_visible()
    expect(page.get_by_label("Your reply")).to_have_value("By Friday.")

    reruns.rerun(harness.services, waiting["email_id"], KIM)
    harness.settle()
    page.goto(f"/emails/{waiting['email_id']}/rerun")
    page.get_by_role("link", name="Start a reply from the new draft").click()
    expect(page.get_by_label("Your reply")).to_have_value(f"By Friday.\n\n{waiting['draft']}")
    page.get_by_label("Your reply").fill("By Monday.")
    page.reload()
    expect(page.get_by_label("Your reply")).to_have_value("By Monday.")


def test_long_names_fit_a_phone_and_a_file_is_listed_once(harness, tab):
    name = "report" * 15 + ".zip"
    mail = message_from_bytes(harness.mail(INVOICE, sender="a" * 60 + "@customer.example"), policy=policy.default)
    mail.add_attachment(b"PK", "application", "zip", filename=name)
    [asked] = harness.receive(mail.as_bytes())
    page = tab("/")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.goto(f"/threads/{asked['thread_id']}")
    expect(page.get_by_role("link", name=name)).to_be_visible()
    expect(page.get_by_text(name).filter(visible=True)).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_long_thread_opens_at_the_customers_last_words(harness, tab):
    first = harness.ask(UNANSWERABLE + "\n\nWe keep bees." * 80)
    harness.ask("Any news?", answering=first)
    page = tab(f"/threads/{first['thread_id']}")
    expect(page.locator("#conversation").get_by_text("Any news?")).to_be_in_viewport()
    expect(page.get_by_label("Your reply")).to_be_in_viewport()


def test_text_abandoned_in_a_saved_answers_form_does_not_cover_a_colleagues_edit(harness, tab):
    saved = answers.add_answer(harness.services, "Returns?", "45 days.", "sam")
    page = tab(f"/answers/{saved.answer_id}")
    box = page.locator("textarea[name=answer]")
    box.fill("50 days.")
    page.reload()
    expect(box).to_have_value("50 days.")
    answers.edit_answer(harness.services, saved.answer_id, "lee", answer="60 days.")
    page.reload()

    expect(box).to_have_value("60 days.")
    expect(page.get_by_text("50 days.")).to_be_visible()
    page.get_by_label("Question").fill("How long for returns?")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    assert answers.find_answer(harness.services, saved.answer_id).answer == "60 days."
