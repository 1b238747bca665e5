"""The pages that preview a change and try an email keep what was typed, and show each person only what they may see."""

from tests.flow.serve.test_hosted import browser, grants, session
from tests.flow.serve.test_settings_pages import RULE, submit
from tests.support import gateway
from tests.support.harness import ANA, REFUND
from tests.support.pages import found, texts, words
from tests.support.permissions import denied, needs_of


def preview_general(console, **typed):
    return submit(console, console.get("/admin/settings"), "/admin/settings/general/preview", **typed)


def test_a_preview_shows_progress_and_goes_back_to_what_was_typed(harness, console):
    harness.ask(f"{REFUND} <script>alert(1)</script>")
    running = preview_general(console, signature="<b>Yours</b>", hours="Mon-Fri 09:00-17:00")
    assert "0 of 1 email" in words(running)
    harness.settle()

    done = console.get(running.url)
    assert "1 worded differently" in words(done)
    assert "a preview cannot show its effect" in words(done)
    assert not found(done, "main script, .would-send b")
    assert texts(console.get(f"{running.url}/edit"), "[name=signature]") == ["<b>Yours</b>"]
    console.post(f"{running.url}/save")
    harness.settle()
    live = harness.services.live_settings()
    assert (live.signature, live.hours) == ("<b>Yours</b>", "Mon-Fri 09:00-17:00")


def test_a_mistake_or_a_colleagues_change_returns_to_the_form_with_its_text(harness, console):
    refused = console.post("/admin/automation/rules/preview", data=RULE | {"from": "bigco"})
    assert (refused.status_code, texts(refused, "[name=from]")) == (400, ["bigco"])

    preview = preview_general(console, guidance="Mine")
    assert "No email to try it on" in words(preview)
    console.post("/api/admin/settings/set", json={"key": "guidance", "value": "Theirs"})
    conflict = console.post(f"{preview.url}/save")
    assert (conflict.status_code, texts(conflict, "[name=guidance]")) == (409, ["Mine"])
    assert "Theirs" in words(conflict)


def test_a_bad_typed_email_is_refused_and_kept(console):
    for sender in ("nobody", "sam@acme.example", "a@b.example\nBcc: c@d.example"):
        refused = console.post("/automation/try", data={"sender": sender, "text": "Kept?"})
        assert (refused.status_code, texts(refused, "textarea")) == (400, ["Kept?"])
    assert console.post("/api/try", json={"text": " "}).status_code == 400
    assert console.post("/api/try", json={"text": "é\0\x85", "subject": "a\r\nb"}).status_code == 200


def test_hosted_staff_try_emails_and_only_an_admin_previews(harness, monkeypatch):
    harness.ask(REFUND)
    gateway.host(harness.services, monkeypatch)
    admin, agent = browser(session(harness, "max@acme.example", "admin")), browser(session(harness))
    change = {"key": "departments.billing.mode", "value": "review"}

    assert agent.post("/api/admin/previews", json=change).status_code == 403
    path = f"/api/admin/previews/{admin.post('/api/admin/previews', json=change).json()['preview_id']}"
    admins, agents = (
        each.post("/api/try", json={"sender": ANA, "text": REFUND}).json()["try_id"] for each in (admin, agent)
    )
    harness.settle()

    assert admin.get(path).json()["emails"][0]["new"]["result"] == "review"
    assert admin.post(f"{path}/save").json()["change"]["by"] == "max@acme.example"
    assert "5 business days" in words(agent.get(f"/automation/try/{agents}"), "#tried")
    assert agent.get(f"/api/try/{admins}").status_code == 404
    made = {need for call in harness.calls if call.caller == "console" for need in needs_of(call)}
    assert not denied(made, grants())
