"""The hosted console, through its Lambda handler: who gets in, what each may do, and what is recorded."""

import base64
import hashlib
import io
import json
import os
import re
import zipfile

import pytest

from replydesk_admin.console import hosted
from replydesk_admin.console.hosted.sign_in import SESSION_COOKIE
from replydesk_admin.operate import access, audit
from replydesk_admin.operate.incidents import open_incident
from replydesk_ops.local.template import load_template
from tests.support import gateway
from tests.support.command_line import replydesk
from tests.support.gateway import ORIGIN
from tests.support.harness import ANA, BEN, INVOICE, PASSWORD, REFUND, UNANSWERABLE, failing
from tests.support.permissions import Need, Policies, denied, needs, needs_of, of_model
from tests.support.previews import preview_ids

KIM, LEE = "kim@acme.example", "lee@acme.example"


def grants(**parameters):
    return Policies(load_template().document, Address="*", **parameters).of_function("console")


@pytest.fixture
def harness(harness_with, monkeypatch):
    """Also checks, after each test, that the console's IAM role allows every call that the console made."""
    harness = harness_with(mode="review")
    gateway.host(harness.services, monkeypatch)
    yield harness
    made = {need for call in harness.calls if call.caller == "console" for need in needs_of(call)}
    assert not denied(made, grants())


def session(harness, name=KIM, role="agent"):
    return access.start_session(harness.services, access.add_user(harness.services, name, role, "sam"))


def browser(secret, origin=ORIGIN):
    return gateway.client(headers={"Cookie": f"{SESSION_COOKIE}={secret}"} | ({"Origin": origin} if origin else {}))


def program(harness, name, role):
    return gateway.client(
        headers={"Authorization": f"Bearer {access.add_token(harness.services, name, role, 'sam')[1]}"}
    )


def answers(client, walked):
    return {client.request(*route).status_code for route in walked}


def test_every_route_refuses_a_stranger_a_dead_session_another_site_and_an_agent_where_it_should(harness):
    expired = session(harness)
    harness.clock.advance(hours=12)
    removed = session(harness, LEE, "admin")
    access.add_user(harness.services, "max@acme.example", "admin", "sam")
    access.remove_user(harness.services, LEE)
    revoked = program(harness, "old", "admin")
    access.remove_token(harness.services, "old")
    agent, admin, token = (
        session(harness),
        session(harness, "max@acme.example", "admin"),
        program(harness, "crm", "agent"),
    )
    wrong = gateway.client(headers={"Authorization": "Bearer rdk_crm_" + "0" * 64})
    walked = gateway.routes(hosted.deployed_app())
    posts = [route for route in walked if route[0] not in ("GET", "HEAD")]
    admins = [route for route in walked if "admin" in route[1]]
    pages = [route for route in walked if not route[1].startswith(("/api/", "/openapi"))]

    assert {("POST", "/threads/1/reply"), ("GET", "/api/threads"), ("GET", "/openapi.json")} < set(walked)
    assert {path.rpartition("/")[2] for _, path in admins} > {"pause", "resume", "rollback", "export", "erase", "audit"}
    for nobody in (gateway.client(), browser(expired), browser(removed), browser(admin[::-1]), revoked, wrong):
        assert answers(nobody, walked) == {401}
    assert answers(token, pages) == {401}
    for origin in ("https://elsewhere.example", f"{ORIGIN}.elsewhere.example", "null", None):
        assert answers(browser(admin, origin), posts) == {403}
    assert list(audit.list_entries(harness.services)) == []
    assert answers(browser(agent), admins) == answers(token, set(admins) - set(pages)) == {403}
    assert not harness.services.flags.paused()


def test_an_admin_can_open_every_page_within_the_consoles_role(harness):
    draft, _ = harness.ask(REFUND), harness.ask(UNANSWERABLE, sender=BEN)
    harness.stack.lambdas.invoke("reconcile", {})
    admin = browser(session(harness, role="admin"))
    paths = gateway.pages(draft["email_id"], draft["thread_id"])
    opened = {path: admin.get(path, params=gateway.PAGE_QUERY).status_code for path in paths}

    assert {path: status for path, status in opened.items() if status >= 400} == {}
    assert opened["/admin"] == opened["/gaps"] == 200


def test_what_an_agent_or_a_token_does_is_recorded_as_theirs_without_a_customers_words(harness):
    draft, other = harness.ask(REFUND), harness.ask(INVOICE, sender=BEN)
    spam = harness.ask(PASSWORD, sender="cy@customer.example", verdicts={"spam": "FAIL"})
    kim, crm, thread = browser(session(harness)), program(harness, "crm", "agent"), f"/threads/{draft['thread_id']}"
    done = [
        crm.post(f"/api/reviews/{draft['email_id']}", json={"action": "approve"}),
        kim.post(f"/review/{other['email_id']}", data={"action": "reject"}),
        kim.post(f"{thread}/here"),
        kim.post(f"{thread}/note", data={"text": f"{ANA} is upset"}),
        kim.post(f"{thread}/assign", data={"to": LEE}),
        kim.post(f"{thread}/reply", data={"text": "Sorry, Ana."}, files={"files": ("a.pdf", os.urandom(4_000_000))}),
        kim.post(f"{thread}/release"),
        kim.post(f"{thread}/close"),
        kim.post(f"/emails/{spam['email_id']}/retry"),
        kim.post(f"/emails/{draft['email_id']}/rerun"),
        kim.post("/answers/new", data={"question": "Do you ship?", "answer": "We ship."}),
        kim.post("/documents/sync"),
    ]
    assert [each.text for each in done if each.status_code >= 400] == []
    assert kim.post(f"/threads/{ANA}/take").status_code == 404
    record = browser(session(harness, LEE, "admin")).get("/api/admin/audit")
    first, second, *rest = reversed(record.json())

    assert (first["by"], first["about"], first["status"]) == ("token:crm", [draft["email_id"], "approve"], 202)
    assert (second["did"], second["about"]) == ("POST /review/{email_id}", [other["email_id"], "reject"])
    assert [(each["by"], each["status"]) for each in rest] == [(KIM, 303)] * 9 + [(KIM, 404)]
    assert not [words for words in (ANA, "upset", "Sorry", "ship") if words in record.text]
    assert harness.services.tickets.get(draft["thread_id"]).activities[-1].by == KIM


def test_nothing_is_done_that_cannot_be_recorded(harness):
    admin = browser(session(harness, role="admin"))
    harness.once("console", "PutItem", "audit#", before=failing("AccessDeniedException"))

    assert admin.post("/api/admin/pause").status_code == 502
    assert not harness.services.flags.paused()


def test_an_admin_pauses_resumes_and_rolls_back(harness):
    services, admin = harness.services, browser(session(harness, role="admin"))
    first = services.flags.live_release()
    (harness.kb / "billing" / "refunds.md").write_text("# Refunds\n\nA refund takes a year.\n")
    second = harness.stack.publish_folder(harness.kb).manifest.release

    admin.post("/admin/pause")
    assert services.flags.paused()
    admin.post("/admin/resume")
    assert not services.flags.paused()
    assert admin.post("/api/admin/rollback", json={}).json() == {"release": first}
    batch = harness.take("publish")
    harness.deliver("publish", batch)
    assert services.flags.live_release() == first
    assert next(audit.list_entries(services)).about == (first,)

    (harness.kb / "billing" / "refunds.md").write_text("# Refunds\n\nA refund takes a day.\n")
    third = harness.stack.publish_folder(harness.kb).manifest.release
    harness.stack.lambdas.invoke("publish", batch)
    assert services.flags.live_release() == third != second


def test_an_admin_exports_and_erases_a_customer(harness):
    asked, kept = harness.ask(UNANSWERABLE), harness.ask(PASSWORD, sender=BEN)
    harness.stack.lambdas.invoke("reconcile", {})
    admin = browser(session(harness, role="admin"))

    exported = zipfile.ZipFile(io.BytesIO(admin.post("/admin/export", data={"address": ANA}).content))
    assert [each["text"].strip() for each in json.loads(exported.read("customer.json"))["emails"]] == [UNANSWERABLE]
    harness.services.bucket.write(harness.services.runs.get(asked["email_id"]).envelope.key, os.urandom(4_100_000))
    assert "over the 4 MB" in admin.post("/api/admin/export", json={"address": ANA}).json()["detail"]

    assert admin.post("/admin/erase", data={"address": ANA, "again": BEN}).status_code == 400
    assert f"Erased {ANA}" in admin.post("/admin/erase", data={"address": ANA, "again": ANA}).text
    assert [each["thread_id"] for each in admin.get("/api/threads").json()] == [kept["thread_id"]]
    assert next(audit.list_entries(harness.services)).about == (asked["thread_id"],)
    assert ANA not in admin.get("/admin/audit").text


def test_an_answer_that_lambda_could_not_carry_says_so(harness, monkeypatch):
    monkeypatch.setattr(hosted, "_MAX_RESPONSE_BYTES", 1000)
    answer = browser(session(harness)).get("/openapi.json")

    assert (answer.status_code, "6 MB" in answer.json()["detail"]) == (413, True)


def test_the_commands_take_effect_at_the_next_request_and_store_no_secret(harness):
    def run(*arguments):
        ran = replydesk(*arguments, "--json")
        assert ran.status == 0, ran.err
        return ran.lines

    run("users", "add", "Kim@Acme.example", "--role", "admin", "--by", "sam")
    [token] = run("tokens", "add", "crm")
    secret = access.start_session(harness.services, access.find_user(harness.services, KIM))
    kim, crm = browser(secret), gateway.client(headers={"Authorization": f"Bearer {token['token']}"})
    assert kim.get("/admin").status_code == crm.get("/api/threads").status_code == 200
    assert [(each["email"], each["role"]) for each in run("users", "list")] == [(KIM, "admin")]
    assert [set(each) for each in run("tokens", "list")] == [set(token) - {"token"}]
    assert replydesk("tokens", "add", "crm").status == 2
    stored = str([harness.services.table.get("token#crm"), *(call.body for call in harness.calls)])
    assert not [each for each in (token["token"][8:], secret) if each in stored]

    assert (
        replydesk("users", "add", KIM, "--role", "agent").status == replydesk("users", "remove", KIM, "-y").status == 2
    )
    run("users", "add", LEE, "--role", "admin")
    run("users", "add", KIM, "--role", "agent")
    assert (kim.get("/").status_code, kim.get("/admin").status_code) == (200, 403)
    run("users", "remove", KIM, "--yes")
    run("tokens", "remove", "crm", "--yes")
    assert kim.get("/").status_code == crm.get("/api/threads").status_code == 401
    assert replydesk("users", "remove", KIM, "--yes").status == 2


def test_adding_a_person_again_does_not_revive_their_session(harness):
    kim = browser(session(harness))
    access.remove_user(harness.services, KIM)
    access.add_user(harness.services, KIM, "agent", "sam")

    assert kim.get("/").status_code == 401


def test_serve_takes_a_stored_token_with_its_role(harness, console_of):
    served = console_of(harness)
    bearer = {"Authorization": f"Bearer {access.add_token(harness.services, 'crm', 'agent', 'sam')[1]}"}

    assert served.post("/api/admin/pause", headers=bearer).status_code == 403
    assert served.post("/api/admin/pause").json() == {"paused": True}
    assert [(each.by, each.status) for each in audit.list_entries(harness.services)] == [
        ("sam", 200),
        ("token:crm", 403),
    ]


def test_signing_in_needs_our_own_attempt_a_verified_address_and_a_listed_user(harness, monkeypatch):
    access.add_user(harness.services, KIM, "agent", "sam")
    with gateway.provider(monkeypatch) as (issuer, asked):
        gateway.host(harness.services, monkeypatch, issuer=issuer)
        gateway.enrol(issuer, "kim", email=KIM.title(), email_verified=True)
        gateway.enrol(issuer, "lee", email=LEE, email_verified=True)
        gateway.enrol(issuer, "unverified", email=KIM, email_verified=False)
        gateway.enrol(issuer, "unsaid", email=KIM)
        kim = gateway.client()
        for subject in ("lee", "unverified", "unsaid"):
            assert kim.get(gateway.authorise(kim, subject)).status_code == 403

        theirs = gateway.authorise(gateway.client(), "kim")
        ours = gateway.authorise(kim, "kim")
        assert kim.get(theirs).status_code == 401
        # Send another browser's code with our state. This provider does not check PKCE, so only the nonce catches it.
        swapped = re.sub(r"state=\w+", re.search(r"state=\w+", ours)[0], theirs)
        assert (kim.get(swapped).status_code, kim.get("/").status_code) == (401, 401)

        for onward, lands in (("//elsewhere.example", "/"), ("/threads?search=a", "/threads?search=a")):
            back = kim.get(gateway.authorise(kim, "kim", onward))
            assert back.headers["location"] == lands
    challenge = base64.urlsafe_b64encode(hashlib.sha256(asked["/oauth2/token"]["code_verifier"].encode()).digest())
    [cookie] = [each for each in back.headers.get_list("set-cookie") if each.startswith(f"{SESSION_COOKIE}=")]

    assert challenge.decode().rstrip("=") == asked["/oauth2/authorize"]["code_challenge"]
    assert {"Secure", "HttpOnly", "SameSite=lax", "Path=/"} < set(cookie.split("; "))
    assert KIM in kim.get("/").text
    copied = browser(kim.cookies[SESSION_COOKIE])
    kim.post("/auth/sign-out", headers={"Origin": ORIGIN})
    assert copied.get("/").status_code == 401


def test_the_consoles_role_cannot_mail_draft_act_publish_or_make_a_token():
    def write(action, key):
        return needs("dynamodb", action, {"TableName": "table", "Key": {"pk": {"S": key}}})[0]

    [secret] = needs("secretsmanager", "GetSecretValue", {"SecretId": "client"})
    forbidden = {
        *(write(action, "token#a") for action in ("PutItem", "UpdateItem", "DeleteItem")),
        write("DeleteItem", "audit#1"),
        of_model("anthropic.claude-haiku-5-5")[1],
        Need("s3:PutObject", "arn:aws:s3:::bucket/releases/1/manifest.json"),
        secret,
    }

    assert denied(forbidden, grants()) == forbidden
    assert not [grant for grant in grants() if grant.action.startswith(("ses:", "sts:", "lambda:", "cognito"))]
    allowed = [secret, *of_model("amazon.titan-embed-text-v2:0")]
    assert not denied(allowed, grants(Console="oidc", OidcClientSecret="client"))


def test_the_console_is_off_by_default_and_nobody_can_sign_up_to_its_pool():
    template = load_template()
    resources = template.document["Resources"]
    ours = [each for name, each in resources.items() if name.startswith(("Console", "UserPool"))]
    given = resources["ConsoleFunction"]["Properties"]["Environment"]["Variables"]

    assert template.document["Parameters"]["Console"]["Default"] == "none"
    assert {each.get("Condition") for each in ours} == {"HasConsole", "HasUserPool"}
    assert template.only("AWS::Cognito::UserPool")["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"] is True
    assert {name for name in given if not name.startswith("REPLYDESK_DATABASE_")} == set(gateway.variables())


def test_a_forms_address_opens_the_page_that_it_belongs_to(harness):
    asked, admin = harness.ask(UNANSWERABLE), gateway.client(cookies={SESSION_COOKIE: session(harness, role="admin")})
    thread = f"/threads/{asked['thread_id']}"
    incident_id = open_incident(harness.services, "Down", "It is down.", "sam").incident_id
    walked = gateway.routes(hosted.deployed_app(), **asked, **preview_ids(harness.services), incident_id=incident_id)
    forms = [path for _, path in walked if ("GET", path) not in walked and not path.startswith(("/api/", "/answers/"))]
    forms.remove(f"{thread}/staff-actions/1/seen")  # Its page exists only once an action has been run.
    opened = {path: admin.get(path, follow_redirects=True) for path in forms}

    assert [path for path, page in opened.items() if page.status_code != 200] == []
    landed = [opened[path].url.path for path in (f"{thread}/reply", "/admin/erase", "/inbox/close")]
    assert landed == [thread, "/admin", "/"]
    assert admin.get(f"/api{thread}/reply").status_code == 405


def test_entra_id_may_say_in_a_string_whether_an_address_is_verified(harness, monkeypatch):
    access.add_user(harness.services, KIM, "agent", "sam")
    verified, unverified = [True, "1", "true", "True"], [False, "0", "false", "", None, ["1"]]
    with gateway.provider(monkeypatch) as (issuer, _):
        gateway.host(harness.services, monkeypatch, issuer=issuer)

        def sign_in(claim):
            gateway.enrol(issuer, "kim", email=KIM, xms_edov=claim)
            kim = gateway.client()
            return kim.get(gateway.authorise(kim, "kim")).status_code

        assert [sign_in(claim) for claim in verified] == [303] * len(verified)
        assert [sign_in(claim) for claim in unverified] == [403] * len(unverified)
