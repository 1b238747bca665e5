"""Text that was typed into a form outside the inbox is marked as unsaved, and survives an error page."""

from playwright.sync_api import expect

from tests.support.harness import failing


def test_a_typed_setting_is_marked_and_is_still_there_after_an_error(harness, tab):
    page = tab("/admin/settings")
    guidance = page.get_by_label("Guidance")
    source = page.locator(".setting", has=guidance).locator(".source:visible")
    guidance.fill("Be brief.")
    expect(source).to_have_text("Not saved yet")
    guidance.fill("")
    expect(source).to_have_text("The default")

    guidance.fill("Be brief.")
    harness.once("console", "PutItem", before=failing("AccessDeniedException"))
    page.get_by_role("button", name="Save").click()
    back = page.get_by_role("link", name="Back to where you were")
    expect(back).to_be_visible()
    page.wait_for_load_state()  # The error page's script keeps the typed text, so it must have run.
    back.click()
    expect(guidance).to_have_value("Be brief.")
    expect(source).to_have_text("Not saved yet")
