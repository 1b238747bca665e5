"""A support lead steers the agent from a browser alone, through the hosted console."""

import re
from contextlib import closing

from replydesk_ops.local.stack import LocalStack
from tests.support import gateway, outage
from tests.support.command_line import replydesk
from tests.support.harness import ANA, BEN, REFUND, TRIAL, Clock, Harness, ending, write_kb
from tests.support.model_servers import OpenAIServer, reply

KIM = "kim@acme.example"
TONE = "Be warm, and open with Hi there."
NOTICE = "Sync is down. Your files are safe."


def follows_the_tone(request):
    if TONE in request.text and REFUND in request.text.rpartition("<unanswered>")[2]:
        return reply("Hi there!\n\nA refund can take as long as 5 business days.", "S1")
    return outage.draft(request)


def test_an_admin_changes_the_tone_previews_it_adds_a_rule_and_handles_an_incident(page, home, tmp_path, monkeypatch):
    from playwright.sync_api import expect

    def go(*links):
        for name in links:
            page.get_by_role("link", name=name, exact=True).first.click()
            page.wait_for_load_state()

    def press(name):
        page.get_by_role("button", name=re.compile(f"^{name}")).click()
        page.wait_for_load_state()

    def sees(text):
        expect(page.get_by_text(text).first).to_be_visible()

    crashes, clock = [], Clock()
    page.on("pageerror", crashes.append)
    # The provider's page links a style sheet on the internet.
    page.route(re.compile("^https:"), lambda route: route.abort())
    assert replydesk("users", "add", KIM, "--role", "admin").status == 0
    with (
        OpenAIServer() as models,
        closing(LocalStack(home, clock)) as stack,
        gateway.provider(monkeypatch) as (issuer, _),
        gateway.gateway() as origin,
    ):
        harness = Harness(stack, clock, write_kb(tmp_path / "kb", models), models)
        stack.publish_folder(harness.kb)
        models.always("triage", outage.triage)
        models.always("draft", follows_the_tone)
        harness.ask(REFUND, subject="My refund")
        harness.ask(TRIAL, sender=BEN, subject="Trial")
        gateway.host(harness.services, monkeypatch, origin=origin, issuer=issuer)
        gateway.enrol(issuer, "kim", email=KIM, email_verified=True)
        page.goto(origin)
        page.get_by_role("link", name="Sign in").press("Enter")
        page.get_by_placeholder("sub").fill("kim")
        page.get_by_role("button", name="Authorize").click()

        go("Settings")
        page.locator("[name=guidance]").fill(TONE)
        press("Preview")
        sees("0 of 2 emails")
        harness.settle()
        sees("Tried on 2 emails")
        old, new = page.locator(".comparison").first.locator(".would-send").all()
        expect(old).to_contain_text("Hello,")
        expect(new).to_contain_text("Hi there!")
        assert (len(harness.sent()), harness.services.live_settings().guidance) == (2, "")
        go("Back to editing")
        expect(page.locator("[name=guidance]")).to_have_value(TONE)
        page.go_back()
        press("Save this change")
        harness.settle()
        sees("All changes are live")
        harness.ask(REFUND, sender="cy@customer.example")
        assert harness.sent()[-1].text().startswith("Hi there!")

        go("Automation", "Add a rule")
        page.get_by_label("Name").fill("Key accounts")
        page.get_by_label("The sender is").fill("@elsewhere.example")
        page.get_by_label("The reply").select_option(label="Hand over to a person")
        page.get_by_label("Assign to").fill(KIM)
        press("Preview")
        harness.settle()
        sees("Handled differently")
        press("Save this change")
        harness.settle()
        sees("Key accounts")
        assert ending(harness.ask(TRIAL, sender=BEN, subject="Again")) == ("escalated", "rule")

        go("Incidents")
        page.get_by_label("What is wrong").fill("Sync is down")
        page.get_by_label("What to tell customers").fill(NOTICE)
        press("Open the incident")
        incident = page.url
        go("Try an email")
        page.get_by_label("What they wrote").fill("Is sync down?")
        press("See what would happen")
        harness.settle()
        expect(page.locator(".would-send")).to_contain_text(NOTICE)
        assert ending(harness.ask("Is sync down?", subject="Sync")) == ("replied", "incident")

        page.goto(incident)
        sees("1 customer wrote about it")
        go("Resolve…")
        page.get_by_label("The all-clear").fill("Sync works again.")
        press("Resolve and mail 1 customer")
        harness.settle()
        sees("Sent to 1 of 1 customer")
        page.close()
        assert [mail.to for mail in harness.sent() if "Sync works again." in mail.text()] == [[ANA]]
    assert crashes == []
