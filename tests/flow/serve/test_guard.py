"""The local console refuses strangers and other sites, and shows a customer's markup as text."""

import re
from email import message_from_bytes, policy
from email.message import EmailMessage

import pytest

from replydesk_admin.console import static_files
from replydesk_admin.console.app import JSON_ROUTES, PAGES
from replydesk_admin.operate import answers, incidents
from replydesk_ops.local.console import write_pages
from tests.support.gateway import example_path
from tests.support.harness import ADDRESS, ANA, REFUND, UNANSWERABLE
from tests.support.model_servers import reply
from tests.support.pages import found, words
from tests.support.previews import preview_ids

MARKUP = '"></textarea></title><script>alert(1)</script><img src="http://tracker.invalid/p.gif">'
WRITES = ("PutItem", "UpdateItem", "DeleteItem", "PutObject", "DeleteObject", "SendMessage", "SendEmail", "Publish")


def every_route(receipt):
    """Lists each method and path that the app serves, so that a new route is tested automatically."""
    ids = {name: receipt[name] for name in receipt if name.endswith("_id")} | {"action": "take"}
    routes = [route for router in (*JSON_ROUTES, *PAGES, write_pages.router) for route in router.routes]
    listed = [(method, example_path(route.path, **ids)) for route in routes for method in route.methods]
    return [*listed, ("GET", "/openapi.json"), ("GET", f"{static_files.prefix()}/live.js")]


@pytest.fixture
def harness(harness_with):
    return harness_with(mode="review")


def test_nothing_is_served_or_done_without_the_token(harness, console):
    receipt = harness.ask(REFUND)
    console.cookies.clear()
    harness.calls.clear()
    wrong = [{}, {"Authorization": "Bearer wrong"}, {"Cookie": "replydesk-8025="}, {"Authorization": b"Bearer \xe9"}]
    for method, path in every_route(receipt):
        for headers in wrong:
            refused = console.request(method, path, headers=headers, params={"token": "é"})
            assert (refused.status_code, refused.cookies) == (401, {}), path
            assert "replydesk serve" in refused.text
    assert harness.calls == []


def test_the_link_sets_a_cookie_that_scripts_and_other_sites_cannot_use(console):
    console.cookies.clear()
    opened = console.get("/", params={"token": console.site.token})
    assert opened.status_code == 200
    assert {"HttpOnly", "SameSite=lax"} <= set(opened.headers["set-cookie"].split("; "))
    assert console.site.token not in opened.text
    assert console.get("/review").status_code == 200


def test_another_host_or_origin_is_refused_even_with_the_token(harness, console):
    hosts = [{"Host": host, "Origin": f"http://{host}"} for host in ("rebound.invalid:8025", "127.0.0.1.invalid")]
    origins = [{"Origin": origin} for origin in ("https://other.invalid", "http://127.0.0.1:3000", "null")]
    console.headers["Authorization"] = f"Bearer {console.site.token}"
    harness.calls.clear()
    for headers in hosts + origins:
        assert console.get("/api/threads", headers=headers).status_code == 403, headers
        assert console.post("/write", data={"sender": ANA, "text": REFUND}, headers=headers).status_code == 403, headers
    assert harness.calls == []


def test_a_change_with_no_origin_needs_the_bearer_token(harness, console):
    take = f"/api/threads/{harness.ask(REFUND)['thread_id']}/take"
    del console.headers["Origin"]
    assert console.post(take).status_code == 403
    assert console.post(take, params={"token": console.site.token}).status_code == 403
    console.cookies.clear()
    assert console.post(take, headers={"Authorization": f"Bearer {console.site.token}"}).json()["owner"] == "sam"


def test_get_changes_nothing(harness, console):
    mail = message_from_bytes(harness.mail(REFUND), policy=policy.default)
    mail.add_attachment(b"GIF89a", "image", "gif", filename="screen.gif")
    [receipt] = harness.receive(mail.as_bytes())
    receipt["answer_id"] = answers.add_answer(harness.services, "Bees?", "No.", "sam").answer_id
    receipt["incident_id"] = incidents.open_incident(harness.services, "Down", "It is down.", "sam").incident_id
    receipt |= preview_ids(harness.services)
    console.post(f"/emails/{receipt['email_id']}/rerun")
    harness.calls.clear()
    for method, path in every_route(receipt):
        answer = console.get(path, params={"document": "billing/refunds.md", "action": "approve"})
        # Nobody has asked for a look-up or an action here, so the pages of their results are not found.
        found = 404 if re.search("/(look-ups|action-checks|staff-actions)/1", path) else 200
        assert answer.status_code in ((found,) if method == "GET" else (found, 405)), path
    assert harness.calls
    assert not [call.operation for call in harness.calls if call.operation in WRITES]


def test_a_customers_markup_is_text_on_every_page_and_nothing_remote_is_named(harness, console):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = ANA, ADDRESS, f"Refund {MARKUP}"
    mail.set_content(f"{REFUND} {MARKUP}")
    mail.add_attachment(b"x", "application", "pdf", filename=f"{MARKUP}\u202efdp.exe")
    harness.models.script("draft", reply("Hello,\n\nA refund can take as long as 5 business days.", "S1"))
    [asked] = harness.receive(mail.as_bytes())
    harness.ask(UNANSWERABLE.replace("festival", MARKUP), subject="Bees")
    aside = harness.ask(MARKUP, subject=MARKUP, Auto_Submitted="auto-replied")
    showing = ["/", f"/threads/{asked['thread_id']}", "/review", "/aside", f"/emails/{aside['email_id']}", "/gaps"]
    showing += ["/threads", console.post(f"/emails/{asked['email_id']}/rerun").url.path]
    echoed = {"search": MARKUP, "document": MARKUP, "customer": MARKUP, "about": MARKUP, "done": "take"}
    pages = [console.get(path) for path in showing]
    assert [page.url.path for page in pages if "<script>alert(1)" not in words(page)] == []
    assert "\ufffdfdp.exe" in words(pages[1], ".files")

    pages += [console.get(path, params=echoed) for path in ("/", "/citations", "/docs", "/write", "/reports")]
    pages += [console.get("/", params={"since": MARKUP}), console.post("/write", data={"sender": "", "text": MARKUP})]
    for page in pages:
        assert all(node.attrs.get("src", "").startswith("/static/") for node in found(page, "script, img"))
        assert all(re.match(r"/(?!/)|#", node.attrs["href"]) for node in found(page, "[href]"))
        assert "default-src 'none'" in page.headers["content-security-policy"]
        assert "unsafe" not in page.headers["content-security-policy"]
        assert page.headers["cache-control"] == "no-store"


def test_a_body_over_the_limit_is_refused_unread(console):
    refused = console.post("/write/file", headers={"Content-Length": str(50 * 1024 * 1024)})
    assert (refused.status_code, "40 MB" in refused.text) == (413, True)
