"""Adding, promoting and removing colleagues in the hosted console, and what becomes of their threads and rules."""

from dataclasses import replace

import pytest
from botocore.stub import Stubber

from replydesk.domain.errors import Conflict
from replydesk.runtime.wiring import dummy_session
from replydesk_admin.console.hosted.sign_in import SESSION_COOKIE
from replydesk_admin.operate import access, audit, replying, tickets
from replydesk_ops.local.aws import calling_as
from replydesk_ops.local.template import load_template
from tests.support import gateway
from tests.support.command_line import replydesk
from tests.support.harness import BEN, REFUND, UNANSWERABLE, parsed
from tests.support.pages import words
from tests.support.permissions import Policies, denied, needs_of

KIM, LEE, MAX = (f"{name}@acme.example" for name in ("kim", "lee", "max"))
PEOPLE = "/api/admin/people"
RULE = f'[[rules]]\nname = "Key accounts"\nfrom = ["{BEN}"]\nassign = "{LEE}"\n'


@pytest.fixture
def harness(harness_with, monkeypatch):
    harness = harness_with(RULE)
    gateway.host(harness.services, monkeypatch)
    yield harness
    made = {need for call in harness.calls if call.caller == "console" for need in needs_of(call)}
    assert not denied(made, Policies(load_template().document, Address="*").of_function("console"))


@pytest.fixture
def kim(harness):
    return signed_in(harness, KIM, "admin")


@pytest.fixture
def cognito(harness, monkeypatch):
    services, client = harness.services, dummy_session().client("cognito-idp")
    connect = services.connect
    monkeypatch.setattr(services, "resources", replace(services.resources, user_pool="us-east-1_pool"))
    monkeypatch.setattr(services, "connect", lambda name: client if name == "cognito-idp" else connect(name))
    with Stubber(client) as stub:
        yield stub
        stub.assert_no_pending_responses()


def signed_in(harness, name, role):
    secret = access.start_session(harness.services, access.add_user(harness.services, name, role, "sam"))
    return gateway.client(headers={"Cookie": f"{SESSION_COOKIE}={secret}", "Origin": gateway.ORIGIN})


def roles(harness):
    return {user.name: user.role for user in access.list_users(harness.services)}


def test_a_new_role_and_a_removal_hold_from_the_next_request_and_are_audited(harness, kim):
    lee = signed_in(harness, LEE, "agent")
    kim.post("/admin/people/role", data={"email": LEE, "role": "admin"})
    assert lee.get("/admin/people").status_code == 200
    kim.post("/admin/people/role", data={"email": LEE, "role": "agent"})
    assert (lee.get("/").status_code, lee.get("/admin/people").status_code) == (200, 403)
    kim.post("/admin/people/remove", data={"email": LEE})

    assert lee.get("/").status_code == 401
    assert kim.post(f"{PEOPLE}/role", json={"email": LEE, "role": "admin"}).status_code == 404
    assert {(each.by, each.about) for each in audit.list_entries(harness.services) if each.status < 400} == {
        (KIM, (LEE, "admin")),
        (KIM, (LEE, "agent")),
        (KIM, (LEE,)),
    }


def test_with_the_companys_own_provider_the_page_gives_the_link_to_pass_on(harness, kim, monkeypatch):
    monkeypatch.setattr(harness.services, "resources", replace(harness.services.resources, console_url=gateway.ORIGIN))
    page = kim.post("/admin/people", data={"email": " Lee@Acme.example", "role": "agent"})

    assert gateway.ORIGIN in words(page, ".notice.good")
    for email, status in ((KIM, 409), ("lee", 400), ("", 400)):
        assert kim.post("/admin/people", data={"email": email, "role": "agent"}).status_code == status
    assert roles(harness) == {KIM: "admin", LEE: "agent"}


def test_cognito_invites_and_deletes_and_its_failure_lets_nobody_in(harness, kim, cognito):
    cognito.add_client_error("admin_get_user", "UserNotFoundException")
    cognito.add_client_error("admin_create_user", "LimitExceededException")
    assert kim.post(PEOPLE, json={"email": LEE}).status_code == 502
    assert LEE not in roles(harness)
    cognito.add_client_error("admin_get_user", "UserNotFoundException")
    cognito.add_response("admin_create_user", {})
    assert kim.post(PEOPLE, json={"email": LEE}).json()["invited"]

    cognito.add_client_error("admin_delete_user", "InternalErrorException")
    assert "Remove them again" in words(kim.post("/admin/people/remove", data={"email": LEE}))
    assert LEE not in roles(harness)
    cognito.add_response("admin_delete_user", {}, {"UserPoolId": "us-east-1_pool", "Username": LEE})
    assert kim.post("/admin/people/remove", data={"email": LEE}).status_code == 200


def test_no_route_removes_or_demotes_the_last_admin(harness, kim):
    demotion = {"email": KIM, "role": "agent"}
    refused = [
        kim.post(PEOPLE, json=demotion),
        kim.post(f"{PEOPLE}/role", json=demotion),
        kim.post(f"{PEOPLE}/remove", json={"email": KIM}),
        kim.post("/admin/people/role", data=demotion),
        kim.post("/admin/people/remove", data={"email": KIM}),
    ]

    assert {(each.status_code, "only admin" in each.text) for each in refused} == {(409, True)}
    assert roles(harness) == {KIM: "admin"}


def test_of_two_admins_who_remove_each_other_at_once_one_stays(harness, kim):
    def lee_is_first(call):
        with calling_as("operator"):
            access.remove_user(harness.services, KIM)

    access.add_user(harness.services, LEE, "admin", "sam")
    harness.once("console", "TransactWriteItems", before=lee_is_first)

    assert kim.post(f"{PEOPLE}/remove", json={"email": LEE}).status_code == 409
    assert roles(harness) == {LEE: "admin"}
    with pytest.raises(Conflict):
        access.remove_user(harness.services, LEE)


def test_a_token_may_take_access_away_but_not_give_it(harness, kim):
    access.add_user(harness.services, LEE, "agent", "sam")
    secret = access.add_token(harness.services, "hr", "admin", "sam")[1]
    token = gateway.client(headers={"Authorization": f"Bearer {secret}"})

    assert token.post(PEOPLE, json={"email": MAX}).status_code == 403
    assert token.post(f"{PEOPLE}/role", json={"email": LEE, "role": "admin"}).status_code == 403
    assert roles(harness) == {KIM: "admin", LEE: "agent"}
    assert token.post(f"{PEOPLE}/remove", json={"email": LEE}).status_code == 200
    assert [each["email"] for each in token.get(PEOPLE).json()] == [KIM]


def test_waiting_threads_and_rules_go_to_the_chosen_colleague(harness, kim):
    access.add_user(harness.services, LEE, "agent", "sam")
    thread_id = harness.ask(UNANSWERABLE, sender=BEN)["thread_id"]
    assert "1 thread waiting" in words(kim.get("/admin/people/remove", params={"email": LEE}))
    for nobody in (LEE, "stranger@elsewhere.example"):
        assert kim.post(f"{PEOPLE}/remove", json={"email": LEE, "give_to": nobody}).status_code == 400
    assert LEE in roles(harness)
    removed = replydesk("users", "remove", LEE, "--give-to", MAX, "--yes", "--json").lines[0]

    assert (removed["threads"], removed["rules"]) == (1, ["Key accounts"])
    assert harness.services.tickets.get(thread_id).assignee == harness.services.live_settings().rules[0].assign == MAX
    assert parsed(harness.sent_to_staff()[-1])["To"] == MAX


def test_a_removed_colleagues_snoozed_thread_goes_to_the_successor_and_stays_snoozed(harness, kim):
    access.add_user(harness.services, LEE, "agent", "sam")
    thread_id = harness.ask(UNANSWERABLE, sender=BEN)["thread_id"]
    tickets.snooze(harness.services, thread_id, LEE, None)

    assert kim.post(f"{PEOPLE}/remove", json={"email": LEE, "give_to": KIM}).json()["threads"] == 1
    thread = kim.get(f"/api/threads/{thread_id}").json()
    assert (thread["assignee"], thread["state"]) == (KIM, "snoozed")


def test_with_no_successor_nothing_goes_to_the_removed_colleague_though_staff_covers_them(harness, kim):
    services = harness.services
    access.add_user(services, LEE, "agent", "sam")
    waiting, closed = harness.ask(UNANSWERABLE, sender=BEN), harness.ask(REFUND)
    replying.reply(services, closed["thread_id"], LEE, "It is on its way.", adopt=True)
    harness.settle()
    assert services.tickets.get(closed["thread_id"]).assignee == LEE
    page = kim.post("/admin/people/remove", data={"email": LEE})
    before = len(harness.sent_to_staff())
    harness.ask("It has not come.", answering=closed)
    by_rule = harness.ask(REFUND, sender=BEN, subject="Another matter")

    assert "Key accounts" in words(page, ".notice.warn")
    assert {row["thread_id"] for row in kim.get("/api/inbox", params={"assignee": ""}).json()} == {
        each["thread_id"] for each in (waiting, closed, by_rule)
    }
    assert [parsed(mail)["To"] for mail in harness.sent_to_staff()[before:]] == ["billing@acme.example"]
    assert "was removed" in kim.post(f"/threads/{closed['thread_id']}/assign", data={"to": LEE}).text
    harness.stack.publish_folder(harness.kb)
    access.add_user(services, LEE, "agent", "sam")
    assert tickets.assign(services, closed["thread_id"], KIM, LEE).assignee == LEE
