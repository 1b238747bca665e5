"""The checklist in an empty console's inbox."""

import pytest

from replydesk_admin.console.hosted.sign_in import SESSION_COOKIE
from replydesk_admin.operate import access
from tests.support import gateway
from tests.support.harness import REFUND
from tests.support.pages import found, texts, words


def ticked(console):
    return [heading.removesuffix(" Done") for heading in texts(console.get("/"), ".first-steps .ticked h3")]


def test_each_step_ticks_itself_off_even_if_the_files_mode_is_kept(harness, console):
    assert ticked(console) == ["Bring your knowledge"]
    console.post("/admin/mode", data={"mode": "auto"})
    assert ticked(console) == ["Bring your knowledge", "Choose a mode"]
    console.post("/automation/try", data={"sender": "ana@customer.example", "text": REFUND})
    harness.settle()
    assert ticked(console) == ["Bring your knowledge", "Try an email", "Choose a mode"]
    console.post("/admin/mode", data={"mode": "review"})
    harness.settle()

    assert {each.mode for each in harness.services.live_settings().departments.values()} == {"review"}
    assert console.post("/admin/mode", data={"mode": "off"}).status_code == 400


def test_it_goes_away_with_the_first_email_and_then_reads_nothing(harness, console):
    harness.ask(REFUND)
    assert not found(console.get("/"), ".first-steps")
    harness.calls.clear()

    assert not found(console.get("/"), ".first-steps")
    assert not [call for call in harness.calls if b'"threads"' in call.body or call.operation == "UpdateItem"]
    assert sum(b'"control"' in call.body for call in harness.calls) == 1


@pytest.mark.parametrize("role", ["admin", "agent"])
def test_hosted_it_offers_only_what_the_person_can_do_before_and_after_the_first_release(harness, monkeypatch, role):
    services = harness.services
    gateway.host(services, monkeypatch)
    secret = access.start_session(services, access.add_user(services, "kim@acme.example", role, "sam"))
    kim = gateway.client(headers={"Cookie": f"{SESSION_COOKIE}={secret}", "Origin": gateway.ORIGIN})
    assert bool(found(kim.get("/"), ".first-steps form")) == (role == "admin")
    services.table.delete("control")
    page = kim.get("/")

    assert "This step takes your engineer" in words(page, ".first-steps")
    assert not found(page, ".first-steps form, .first-steps .ticked")
    assert [link.attrs["href"] for link in found(page, ".first-steps a")] == ["/answers/new"]
    assert kim.post("/answers/new", data={"question": "Do you ship?", "answer": "We do."}).status_code == 303
    assert kim.get("/admin/people").status_code == (200 if role == "admin" else 403)
