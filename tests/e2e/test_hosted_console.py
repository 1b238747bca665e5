"""A real browser, a real OpenID provider, and the console's Lambda handler behind a stand-in for API Gateway."""

import re
from contextlib import closing

from replydesk_admin.operate import audit
from replydesk_ops.local.stack import LocalStack
from tests.support import gateway
from tests.support.command_line import replydesk
from tests.support.harness import ANA, UNANSWERABLE, Clock, Harness, attachments, write_kb
from tests.support.model_servers import OpenAIServer

KIM = "kim@acme.example"


def test_a_person_signs_in_and_works_a_thread_to_its_end(page, home, tmp_path, monkeypatch):
    from playwright.sync_api import expect

    def sign_in():
        page.get_by_role("link", name="Sign in").press("Enter")
        page.get_by_placeholder("sub").fill("kim")
        page.get_by_role("button", name="Authorize").click()

    crashes, clock = [], Clock()
    page.on("pageerror", crashes.append)
    # The provider's page links a style sheet on the internet.
    page.route(re.compile("^https:"), lambda route: route.abort())
    assert replydesk("users", "add", KIM).status == 0
    with (
        OpenAIServer() as models,
        closing(LocalStack(home, clock)) as stack,
        gateway.provider(monkeypatch) as (issuer, _),
        gateway.gateway() as origin,
    ):
        harness = Harness(stack, clock, write_kb(tmp_path / "kb", models), models)
        stack.publish_folder(harness.kb)
        harness.ask(UNANSWERABLE, subject="Bees")
        gateway.host(harness.services, monkeypatch, origin=origin, issuer=issuer)
        gateway.enrol(issuer, "kim", email=KIM, email_verified=True)

        page.goto(origin)
        sign_in()
        page.get_by_role("link", name="Settings").click()
        expect(page.get_by_role("link", name="Admin tools")).to_have_count(0)
        page.goto(origin)
        page.get_by_role("link", name="Bees").click()
        page.wait_for_load_state()
        page.get_by_role("button", name="Assign", exact=True).click()
        page.get_by_role("button", name="Me", exact=True).click()
        expect(page.locator("#summary")).to_contain_text("Assigned to you")
        # The user types before the autosave script has loaded.
        held = []
        page.route("**/autosave.js", lambda route: held.append(route), times=1)
        with page.expect_request("**/autosave.js"):
            page.reload(wait_until="commit")
        page.get_by_label("Your reply").fill("We would be glad to.")
        held[0].continue_()
        page.wait_for_load_state()

        clock.advance(hours=13)
        page.get_by_role("button", name="Send reply").click()
        expect(page.get_by_text("Your session has ended")).to_be_visible()
        page.get_by_role("link", name="Continue").click()
        sign_in()
        expect(page.get_by_label("Your reply")).to_have_value("We would be glad to.")

        page.get_by_text("Attach or copy in").click()
        files = page.get_by_label("Files")
        files.set_input_files({"name": "film.txt", "mimeType": "text/plain", "buffer": bytes(4_000_001)})
        assert "4 MB" in files.evaluate("input => input.validationMessage")
        files.set_input_files({"name": "terms.txt", "mimeType": "text/plain", "buffer": b"Our terms."})
        page.get_by_role("button", name="Send reply").click()
        expect(page.get_by_text("Your reply is queued")).to_be_visible()
        harness.settle()
        expect(page.get_by_text("Nothing needs a person")).to_be_visible()
        expect(page.get_by_role("link", name="Bees")).to_have_count(0)
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("link", name="Sign in")).to_be_visible()
        page.close()

        [reply] = [mail for mail in harness.sent("reply") if mail.to == [ANA]]
        assert "We would be glad to." in reply.text()
        assert list(attachments(reply)) == ["terms.txt"]
        hers = [entry.did.rpartition("/")[2] for entry in audit.list_entries(harness.services) if entry.by == KIM]
        assert hers[::-1] == ["sign in", "assign", "sign in", "reply", "sign-out"]
    assert crashes == []
