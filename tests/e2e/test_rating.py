"""A customer rates a reply in a browser, and the support lead finds that rating in the report."""

import json
import re
import signal
import subprocess

from playwright.sync_api import expect

from replydesk_ops.local.customer import write_email
from tests.e2e.test_serve import REPLYDESK, serving, workspace  # noqa: F401 - `workspace` is a fixture
from tests.support.harness import ADDRESS, ANA, PASSWORD, parsed


def receive(workspace, question):  # noqa: F811
    """Answers an email with a command of its own, and returns the HTML of the reply."""
    (mail := workspace.home.with_name("question.eml")).write_bytes(write_email(ANA, ADDRESS, "Locked out", question))
    receipt = json.loads(subprocess.check_output([REPLYDESK, "receive", mail, "--json"], **workspace.run))
    return parsed(receipt["sent"][0]).get_body(("html",)).get_content()


def test_a_reply_is_rated_in_a_browser_and_the_rating_is_in_the_report(page, workspace):  # noqa: F811
    with serving(workspace, signal.SIGTERM) as served:
        customer, origin = page.context.browser.new_page(), served.console.partition("/?")[0]
        customer.set_content(receive(workspace, PASSWORD))
        customer.get_by_role("link", name="No", exact=True).click()
        expect(customer.get_by_label("No")).to_be_checked()

        page.goto(served.console)
        page.goto(f"{origin}/reports")
        expect(page.locator("#rated")).not_to_contain_text("1 not helpful")

        customer.get_by_label("Add a comment").fill("I see no <b>Forgot password</b> link.")
        customer.get_by_role("button", name="Send").click()
        expect(customer.get_by_role("heading")).to_have_text("Thank you for your feedback.")
        assert customer.request.get(f"{origin}/threads").status == 401

        page.reload()
        page.locator("#rated").get_by_role("link", name="1 not helpful").click()
        page.get_by_role("link", name=re.compile("Locked out")).click()
        expect(page.locator("#rating")).to_contain_text("I see no <b>Forgot password</b> link.")
        expect(page.locator("#resolution")).to_have_text("The agent's answer did not help")

        customer.get_by_role("link", name="Change your answer").click()
        customer.get_by_label("Yes").check()
        customer.get_by_role("button", name="Send").click()
        expect(customer.get_by_role("heading")).to_have_text("Thank you for your feedback.")
        page.goto(f"{origin}/reports")
        expect(page.locator("#rated").get_by_role("link", name="1 helpful")).to_be_visible()
        page.close()
