"""Text that was typed into a form outside the inbox is marked as unsaved, and survives an error page."""

from tests.support.browser import KIM, reviewing_harness, tabs
from tests.support.harness import failing


def test_a_typed_setting_is_marked_and_is_still_there_after_an_error(page, home, tmp_path, monkeypatch):
    from playwright.sync_api import expect

    with (
        reviewing_harness(home, tmp_path / "kb") as harness,
        tabs(page.context.browser, harness, monkeypatch) as open_tab,
    ):
        tab = open_tab("/admin/settings", KIM)
        guidance = tab.get_by_label("Guidance")
        source = tab.locator(".setting", has=guidance).locator(".source:visible")
        guidance.fill("Be brief.")
        expect(source).to_have_text("Not saved yet")
        guidance.fill("")
        expect(source).to_have_text("The default")

        guidance.fill("Be brief.")
        harness.once("console", "PutItem", before=failing("AccessDeniedException"))
        tab.get_by_role("button", name="Save").click()
        tab.get_by_role("link", name="Back to where you were").click()
        expect(guidance).to_have_value("Be brief.")
        expect(source).to_have_text("Not saved yet")
