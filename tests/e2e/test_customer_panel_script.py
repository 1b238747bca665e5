"""The customer panel in a real browser, against the sample's look-ups and actions."""

import shutil
from pathlib import Path

from playwright.sync_api import expect

from replydesk_admin.operate.actions import list_actions
from tests.support import browser
from tests.support.harness import TRIAL, UNANSWERABLE

DANA = "dana@customer.example"
SAMPLE = Path(__file__).parents[2] / "kb"


def test_staff_look_a_customer_up_and_run_an_action_without_losing_their_reply(page, home, tmp_path, monkeypatch):
    with browser.reviewing_harness(home, tmp_path / "kb") as harness:
        for name in ("tools.py", "actions.py"):
            shutil.copy(SAMPLE / name, harness.kb)
        harness.stack.publish_folder(harness.kb)
        harness.ask(TRIAL, sender=DANA, subject="Trial")
        thread_id = harness.ask(UNANSWERABLE, sender=DANA)["thread_id"]
        sent = len(harness.sent())
        with browser.tabs(page.context.browser, harness, monkeypatch) as open_tab:
            tab = open_tab(f"/threads/{thread_id}?view=all")
            panel = tab.locator("#customer-panel")

            def after_work(waiting, result):
                panel.get_by_text(waiting).wait_for()
                harness.settle()
                panel.get_by_text(result).first.wait_for()

            tab.locator("#reply-text").fill("Dear Dana,")
            panel.get_by_role("button", name="Look up this customer").click()
            after_work("Looking up", "FW-1188")
            expect(panel.get_by_role("link", name="Trial")).to_have_js_property("search", "?view=all")
            panel.locator("summary", has_text="Look up refunds").click()
            panel.get_by_label("Invoice (optional)").fill("FW-9")
            panel.get_by_label("Invoice (optional)").press("Control+Enter")
            after_work("Looking up", "No such refund")

            panel.locator("summary", has_text="Refund payment").click()
            panel.get_by_label("Invoice", exact=True).fill("FW-1188")
            tab.keyboard.press("Enter")
            after_work("Preparing", "This takes the thread")
            panel.get_by_role("button", name="Run it").dblclick()
            with tab.expect_response(lambda response: response.url.endswith("/seen")):
                after_work("Running.", "is on its way back")

            tab.locator("#conversation").get_by_text(f"Action run by {browser.KIM}").wait_for()
            expect(tab.locator("#reply-text")).to_have_value("Dear Dana,")
        assert [action.status for action in list_actions(harness.services)] == ["done"]
        assert [wait.reason for wait in harness.services.tickets.get(thread_id).waits] == ["no_answer"]
        assert len(harness.sent()) == sent
