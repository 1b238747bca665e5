"""Incidents in the console, its JSON routes and the commands, and the inbox's suggestion to open one."""

from datetime import timedelta
from unittest.mock import patch

import pytest

from replydesk.domain.errors import DatabaseUnavailable
from replydesk.readmodel.surges import MIN_CUSTOMERS
from replydesk.store.database import Database
from replydesk_admin.console.hosted import deployed_app
from replydesk_admin.operate import incident_suggestions, incidents
from tests.flow.serve.test_hosted import browser, grants, program, session
from tests.support import gateway
from tests.support.command_line import replydesk
from tests.support.harness import ANA, BEN, STAFF, body
from tests.support.outage import ABOUT, ALL_CLEAR, MESSAGE, SYNC, with_outage_model
from tests.support.pages import found, texts, words
from tests.support.permissions import denied, needs_of

PATH = "/automation/incidents"


@pytest.fixture
def harness(harness_with):
    return with_outage_model(harness_with())


@pytest.fixture
def hosted(harness, monkeypatch):
    gateway.host(harness.services, monkeypatch)
    yield harness
    assert not denied({need for call in harness.calls if call.caller == "console" for need in needs_of(call)}, grants())


def surge(harness, customers=MIN_CUSTOMERS, group="a"):
    harness.receive(*(harness.mail(f"{SYNC} {group}{n}", sender=f"{group}{n}@x.example") for n in range(customers)))


def suggested(harness):
    return [(each.topic, each.customers) for each in incident_suggestions.suggest_incidents(harness.services)]


def test_an_admin_opens_changes_and_resolves_an_incident_within_the_consoles_role(hosted):
    admin = browser(session(hosted, role="admin"))
    form = admin.get(PATH, params={"about": "<b>Sync", "text": MESSAGE})
    assert (found(form, "[name=about]")[0].attrs["value"], texts(form, "textarea")) == ("<b>Sync", [MESSAGE])
    page = admin.post(PATH, data={"about": ABOUT, "text": "Down.", "hours": 4}, follow_redirects=True).url.path
    admin.post(f"{page}/update", data={"about": ABOUT, "text": MESSAGE})
    admin.post(f"{page}/extend", data={"hours": 72})
    assert MESSAGE in body(hosted.ask(SYNC)["sent"][0])
    assert ABOUT in words(admin.get("/"), "#incidents")
    assert ANA in words(admin.get(page))
    assert "This sends the all-clear to 1 customer" in words(admin.get(f"{page}/resolve"))
    assert admin.post(f"{page}/resolve", data={"text": " "}).status_code == 400

    admin.post(f"{page}/resolve", data={"text": ALL_CLEAR})
    hosted.settle()
    admin.post(f"{page}/retry")
    hosted.settle()

    assert "Sent to 1 of 1 customer" in words(admin.get(page))
    thread = words(admin.get(found(admin.get(page), ".rows a")[0].attrs["href"]))
    assert (thread.count(ALL_CLEAR), "All-clear sent" in thread) == (1, True)
    assert "Resolved" in words(admin.get(PATH))
    assert words(admin.get("/"), "#incidents") == ""
    late = admin.post(f"{page}/resolve", data={"text": "Mine"})
    assert (late.status_code, "has already resolved" in words(late)) == (409, True)
    assert len(hosted.sent("reply")) == 2


def test_an_agent_may_read_incidents_and_change_none(hosted):
    incident_id = incidents.open_incident(hosted.services, ABOUT, MESSAGE, STAFF).incident_id
    agent, token = browser(session(hosted)), program(hosted, "crm", "agent")
    walked = [route for route in gateway.routes(deployed_app(), incident_id=incident_id) if "/incidents" in route[1]]

    for method, path in walked:
        answer = (token if path.startswith("/api") else agent).request(method, path)
        assert answer.status_code == (200 if method == "GET" else 403), path
    assert len(walked) > 15
    assert not found(agent.get(f"{PATH}/{incident_id}"), "main form")


def test_a_refused_form_keeps_what_was_typed(console):
    refused = console.post(PATH, data={"about": "x" * 301, "text": MESSAGE})

    assert (refused.status_code, texts(refused, "textarea")) == (400, [MESSAGE])
    assert "the limit is 300" in words(refused)


def test_a_program_opens_and_resolves_an_incident(harness, console):
    path = "/api/incidents/" + console.post("/api/incidents", json={"about": ABOUT, "text": "x"}).json()["incident_id"]
    assert console.post(f"{path}/update", json={"text": MESSAGE}).json()["text"] == MESSAGE
    harness.ask(SYNC)
    assert console.post(f"{path}/resolve", json={}).status_code == 400

    assert console.post(f"{path}/resolve", json={"text": ALL_CLEAR}).status_code == 202
    harness.settle()

    assert [(each["customer"], each["all_clear"]) for each in console.get(f"{path}/threads").json()] == [(ANA, "sent")]
    assert [each["progress"]["sent"] for each in console.get("/api/incidents").json()] == [1]


def test_the_command_says_how_many_it_will_mail_and_asks_first(harness):
    kb = ("--kb", harness.kb)
    [opened] = replydesk("incidents", "open", "--about", ABOUT, "--text", MESSAGE, "--json", *kb).lines
    # The commands use the real clock, and the harness its own.
    incidents.update_incident(harness.services, opened["incident_id"], hours=1)
    harness.ask(SYNC)
    harness.ask(SYNC, sender=BEN)
    resolve = ("incidents", "resolve", opened["incident_id"], *kb)

    declined = replydesk(*resolve, "--text", ALL_CLEAR, typed="n\n")
    assert (declined.status, "This sends the all-clear to 2 customers" in declined.err) == (2, True)
    assert replydesk(*resolve).status == replydesk(*resolve, "--text", "x", "--no-mail").status == 2
    assert replydesk("incidents", "list", "--json", *kb).lines[0]["resolved_at"] is None

    assert "2 customers: 2 sent" in replydesk(*resolve, "--text", ALL_CLEAR, typed="y\n").out
    assert "nothing to send again" in replydesk("incidents", "retry", opened["incident_id"], *kb).out
    [shown] = replydesk("incidents", "show", opened["incident_id"], "--json", *kb).lines
    assert [each["customer"] for each in shown["threads"]] == [BEN, ANA]


def test_the_inbox_suggests_an_incident_for_a_surge_until_it_is_dismissed(harness, console):
    surge(harness, MIN_CUSTOMERS - 1)
    harness.ask("Is sync back?", sender="a0@x.example", subject="Again")
    assert not suggested(harness)
    harness.ask(SYNC)
    inbox = console.get("/")
    assert "5 customers wrote about “ Sync ”" in words(inbox, "#incidents")
    assert found(inbox, "#incidents a")[0].attrs["href"] == f"{PATH}?about=Sync"

    console.post(f"{PATH}/suggestions/dismiss", data={"topic": "Sync"})
    harness.services.topics.change(lambda old: old.renamed("Sync", "Syncing"))

    assert words(console.get("/"), "#incidents") == ""


def test_no_incident_is_suggested_for_mail_that_one_covers_or_that_is_old(harness):
    surge(harness)
    assert suggested(harness) == [("Sync", MIN_CUSTOMERS)]
    with patch.object(harness.clock, "time", harness.clock.time + timedelta(minutes=61)):
        assert not suggested(harness)

    incident_id = incidents.open_incident(harness.services, ABOUT, MESSAGE, STAFF).incident_id
    assert not suggested(harness)
    surge(harness, group="b")
    assert not suggested(harness)
    incidents.resolve_incident(harness.services, incident_id, STAFF, None)
    assert not suggested(harness)


def test_a_topic_that_is_always_busy_is_not_a_surge(harness):
    surge(harness, 2 * MIN_CUSTOMERS + 1)
    harness.clock.advance(hours=20)
    surge(harness, group="b")

    assert not suggested(harness)


def test_the_hosted_inbox_does_not_wait_for_the_database(hosted, console):
    admin = browser(session(hosted, role="admin"))

    with patch.object(Database, "read", side_effect=DatabaseUnavailable("it is down")) as read:
        assert found(admin.get("/"), "#incident-suggestions")
        assert not read.called
        assert admin.get(f"{PATH}/suggestions").status_code == console.get("/").status_code == 200
        assert read.called
