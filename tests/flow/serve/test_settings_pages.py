"""An admin changes settings, rules and procedures in forms that keep what was typed and overwrite nothing unseen."""

import html
import re

from tests.flow.serve.test_hosted import browser, grants, session
from tests.support import gateway
from tests.support.pages import found, texts, words
from tests.support.permissions import denied, needs_of

RULE_FORM = "/admin/automation/rules"
RULE = {"name": "Key accounts", "from": "@bigco.example\r\nceo@other.example", "then": "hand_over", "tags": "VIP"}


def hidden_fields(page):
    pairs = re.findall(r'type="hidden" name="(seen[^"]*|old_name)" value="([^"]*)"', page.text)
    return {html.unescape(name): html.unescape(value) for name, value in reversed(pairs)}


def submit(console, page, address, **typed):
    return console.post(address, data=hidden_fields(page) | typed)


def test_only_the_fields_that_were_changed_are_saved(harness, console, console_of):
    page = console.get("/admin/settings")
    submit(console_of(harness, "kim"), page, "/admin/settings/general", guidance="Hers", timezone="UTC")
    saved = submit(console, page, "/admin/settings/general", guidance="", timezone="Europe/Berlin")

    assert words(saved, "#publication") == "Going live…"
    assert re.search("Changed by kim.*The default.*Changed by sam", words(saved))
    harness.settle()
    live = harness.services.live_settings()
    assert (live.guidance, live.timezone) == ("Hers", "Europe/Berlin")
    assert words(console.get("/admin/settings"), "#publication") == "All changes are live"


def test_every_mistake_is_shown_beside_its_field_and_nothing_typed_is_lost(harness, console):
    typed = {"guidance": "Be <b>brief</b>.", "hours": "weekdays", "timezone": "Berlin"}
    refused = submit(console, console.get("/admin/settings"), "/admin/settings/general", **typed)

    assert (refused.status_code, len(found(refused, ".field-error"))) == (400, 2)
    assert "Write it like Mon-Fri" in words(refused, ".setting:has([name=hours]) .field-error")
    assert texts(refused, "[name=guidance]") == [typed["guidance"]]
    assert found(refused, "[name=hours][value=weekdays]")
    assert harness.services.inputs.current_overrides() is None


def test_a_colleagues_text_is_shown_before_it_is_replaced(harness, console, console_of):
    page = console.get("/admin/settings")
    submit(console_of(harness, "kim"), page, "/admin/settings/general", guidance="Hers")
    refused = submit(console, page, "/admin/settings/general", guidance="His")

    assert (refused.status_code, texts(refused, "[name=guidance]")) == (409, ["His"])
    assert "kim changed this while you were typing, to: Hers" in words(refused)
    submit(console, refused, "/admin/settings/general", guidance="His")
    assert texts(console.get("/admin/settings/history"), ".after") == ["After His", "After Hers"]
    assert found(console.post("/admin/settings/history/undo", data={"number": 1}), "[name=force]")
    console.post("/admin/settings/history/undo", data={"number": 2})
    assert texts(console.get("/admin/settings"), "[name=guidance]") == ["Hers"]


def test_no_form_or_route_changes_the_engineers_settings(harness, console):
    form = console.post("/admin/settings/general", data={"seen:address": "x", "address": "me@other.example"})
    route = console.post("/api/admin/settings/set", json={"key": "model.name", "value": "other"})

    assert (form.status_code, route.status_code) == (400, 400)
    assert "Only an engineer" in words(form)
    assert harness.services.inputs.current_overrides() is None


def test_a_fact_in_guidance_is_offered_as_a_saved_answer_or_an_incident(console):
    guidance = "Be brief. Sync is back at 14:30. Be kind."
    saved = submit(console, console.get("/admin/settings"), "/admin/settings/general", guidance=guidance)

    query = "?text=Sync+is+back+at+14%3A30."
    assert all(found(saved, f'a[href="{page}{query}"]') for page in ("/answers/new", "/automation/incidents"))
    assert texts(console.get(f"/answers/new{query}"), "[name=answer]") == ["Sync is back at 14:30."]


def test_a_rule_is_added_edited_by_two_people_and_removed(harness, console, console_of):
    refused = console.post(RULE_FORM, data=RULE | {"to": "halp@acme.example"})
    assert "Did you mean 'help@acme.example'" in words(refused, ".setting:has([name=to]) .field-error")
    assert "at least one condition" in words(console.post(RULE_FORM, data=RULE | {"from": ""}), ".field-error")
    listed = console.post(RULE_FORM, data=RULE)
    assert words(listed, ".clauses") == (
        "If the sender is @bigco.example ceo@other.example Then hand it over to a person and tag it vip"
    )
    assert console.post(RULE_FORM, data=RULE | {"tags": "other"}).status_code == 409

    form = console.get(RULE_FORM, params={"name": RULE["name"]})
    submit(console_of(harness, "kim"), form, RULE_FORM, **RULE | {"tags": "hers"})
    refused = submit(console, form, RULE_FORM, **RULE | {"tags": "his"})
    assert ("Add tags: hers" in words(refused), texts(refused, "[name=tags]")) == (True, ["his"])
    assert "tag it his" in words(submit(console, refused, RULE_FORM, **RULE | {"tags": "his"}))
    removed = console.post("/admin/settings/remove", data={"key": "rules.Key accounts", "back": "rules"})
    assert "No rules yet" in words(removed)


def test_the_json_routes_refuse_a_version_that_is_out_of_date(harness, console):
    procedure = {"key": "procedures.damaged", "value": {"when": "It is damaged", "steps": "Ask for a photo."}}
    version = console.post("/api/admin/settings/set", json=procedure).json()["settings"][0]["version"]
    steps = {"key": "procedures.damaged.steps", "seen": version}

    assert console.post("/api/admin/settings/set", json=steps | {"value": "First"}).status_code == 200
    assert console.post("/api/admin/settings/set", json=steps | {"value": "Second"}).status_code == 409
    assert console.get("/api/procedures").json()[0]["value"] == {"when": "It is damaged", "steps": "First"}
    assert "First" in words(console.get("/automation/procedures"))


def test_a_change_that_no_longer_fits_is_shown_and_can_be_discarded(harness_with, console_of):
    legal = '[departments.legal]\ninbox = "legal@acme.example"\n'
    harness = harness_with(legal)
    console = console_of(harness)
    console.post("/api/admin/settings/set", json={"key": "departments.legal.guidance", "value": "Admit nothing."})
    console.post(RULE_FORM, data=RULE | {"department": "legal"})
    file = harness.kb / "replydesk.toml"
    file.write_text(file.read_text().replace(legal, ""))
    harness.stack.publish_folder(harness.kb)

    assert re.search("no longer fits.*No department 'legal'.*Admit nothing", words(console.get("/admin/settings")))
    assert "no longer fits" in words(console.get("/automation/rules"), ".entry")
    assert found(console.get(RULE_FORM, params={"name": RULE["name"]}), "option[value=legal][selected]")
    assert "Admit nothing" not in words(
        console.post("/admin/settings/reset", data={"key": "departments.legal.guidance"})
    )


def test_hosted_staff_read_the_rules_and_only_an_admin_changes_them(harness, monkeypatch):
    gateway.host(harness.services, monkeypatch)
    admin, agent = browser(session(harness, "max@acme.example", "admin")), browser(session(harness))

    assert agent.post(RULE_FORM, data=RULE).status_code == 403
    assert admin.post(RULE_FORM, data=RULE | {"assign": "max"}).status_code < 400
    page = agent.get("/automation/rules")
    assert "assign it to max@acme.example" in words(page)
    assert not found(page, 'main [href^="/admin"], main form')
    made = {need for call in harness.calls if call.caller == "console" for need in needs_of(call)}
    assert not denied(made, grants())


def test_the_export_route_gives_the_file_with_the_consoles_changes(harness, console):
    console.post("/api/admin/settings/set", json={"key": "guidance", "value": "Be brief."})
    exported = console.get("/api/admin/settings/export").json()

    assert (exported["guidance"], exported["address"]) == ("Be brief.", harness.services.live_settings().address)
