"""The menu is short, every page can be reached from it, and no page for staff shows a shell command."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from botocore.exceptions import NoCredentialsError

from replydesk_admin.console.app import PAGES
from tests.flow.serve.test_hosted import browser, session
from tests.support import gateway
from tests.support.harness import BEN, REFUND, STAFF, UNANSWERABLE
from tests.support.pages import found, texts, words

MENU = ["Inbox", "Knowledge", "Automation", "Reports", "Settings"]
SHELL_COMMAND = re.compile(r"\b(?:replydesk|kb|aws|sam|curl) [a-z-]+|(?<![\w-])--[a-z]{2,}")

NOT_PAGES = {
    *("/automation", "/inbox/next", "/review", "/review/{email_id}", "/openapi.json"),
    *(
        "/answers/picks",
        "/emails/{email_id}/files",
        "/emails/{email_id}/files/{number}",
        "/automation/incidents/suggestions",
        "/inbox/counts",
        "/threads/{thread_id}/customer",
        "/threads/{thread_id}/look-ups/{request_id}",
        "/threads/{thread_id}/action-checks/{request_id}",
        "/threads/{thread_id}/staff-actions/{request_id}",
    ),
}
"""Routes that only redirect, or that give a part of a page, such as an email's files."""
OPENED_BY_A_BUTTON = {"/admin/previews/{preview_id}", "/admin/previews/{preview_id}/edit", "/automation/try/{try_id}"}


def route_of(path):
    """Return the path pattern of the page that answers this path."""
    routes = (route for router in PAGES for route in router.routes if "GET" in route.methods)
    return next((route.path for route in routes if route.path_regex.match(path)), path)


def shell_commands(page):
    """Return the commands that a page quotes, as code or by one of their options."""
    quoted = [text for text in texts(page, "body :is(code, pre)") if SHELL_COMMAND.match(text)]
    return quoted + re.findall(r"`[^`]*`|(?<![\w-])--[a-z]{2,}", words(page, "body"))


def crawl(client):
    """Follow links from the menu on, and return the pages by their paths."""
    pages, seen = {}, set()
    waiting = [link.attrs["href"] for link in found(client.get("/"), "nav[aria-label=Console] a")]
    while waiting:
        address = waiting.pop(0)
        path = urlsplit(address).path
        # Of all the parameters, only a document's name makes a different page of the same path.
        key = (path, *parse_qs(urlsplit(address).query).get("document", ()))
        if not address.startswith("/") or key in seen:
            continue
        seen.add(key)
        page = client.get(address, follow_redirects=False)
        if page.is_redirect:
            waiting.append(page.headers["location"])
            continue
        pages[path] = page
        assert page.status_code == 200, address
        if "html" in page.headers["content-type"]:
            waiting += [link.attrs["href"] for link in found(page, "a[href]")]
    return pages


def test_the_menu_has_five_entries_and_marks_the_section_and_the_tab(console):
    page = console.get("/gaps")
    assert texts(page, "nav[aria-label=Console] a") == MENU
    assert texts(page, ".sidebar [aria-current], .section-tabs [aria-current]") == ["Knowledge", "Gaps"]


def test_staff_who_are_not_admins_are_offered_only_pages_that_they_may_open(harness, monkeypatch):
    harness.ask(UNANSWERABLE)
    gateway.host(harness.services, monkeypatch)
    pages = crawl(browser(session(harness)))
    assert {"/docs", "/automation/rules", "/reports/quality", "/actions"} <= set(pages)
    assert [path for path in pages if path.startswith(("/admin", "/write"))] == []


def test_every_page_is_reached_from_the_menu_and_none_quotes_a_shell_command(harness, console):
    answered = harness.ask(REFUND)["email_id"]
    harness.ask(UNANSWERABLE, sender=BEN)
    harness.ask("I am away.", Auto_Submitted="auto-replied")
    for address, form in {
        "/answers/new": {"question": "Bees?", "answer": "None."},
        "/admin/people": {"email": STAFF, "role": "agent"},
        "/automation/incidents": {"about": "Sync fails", "text": "Sync is down.", "hours": 4},
        f"/emails/{answered}/check": {"verdict": "right"},
        f"/emails/{answered}/case": {},
        "/admin/pause": {},
    }.items():
        assert console.post(address, data=form).status_code == 200, address
    harness.settle()

    pages = crawl(console)
    routes = {route.path for router in PAGES for route in router.routes if "GET" in route.methods}
    assert routes - NOT_PAGES - OPENED_BY_A_BUTTON - {route_of(path) for path in pages} == set()
    assert "/write" in pages
    # The API reference says that it is for engineers.
    for_staff = {
        path: page for path, page in pages.items() if "html" in page.headers["content-type"] and path != "/docs"
    }
    assert {path: quoted for path, page in for_staff.items() if (quoted := shell_commands(page))} == {}


def test_no_error_page_quotes_a_shell_command(harness, console):
    def signed_out(call):
        raise NoCredentialsError

    routes = [route for router in PAGES for route in router.routes if "{" in route.path]
    asked = [(method, re.sub(r"\{.*?\}", "abcd", route.path)) for route in routes for method in route.methods]
    pages = {each: console.request(*each) for each in (*asked, ("GET", "/threads?topic=none"), ("GET", "/nowhere"))}
    harness.once("operator", "Query", before=signed_out)
    pages["signed out"] = console.get("/")
    assert {400, 404, 502} <= {page.status_code for page in pages.values()}
    assert {each: quoted for each, page in pages.items() if (quoted := shell_commands(page))} == {}


@pytest.mark.parametrize(
    ("referrer", "links"),
    [
        ("http://127.0.0.1:8025/gaps?days=7&done=settings", ["/gaps?days=7", "/"]),
        ("http://127.0.0.1:8025//elsewhere.example", ["/elsewhere.example", "/"]),
        ("http://elsewhere.example/gaps", ["/"]),
        ("", ["/"]),
    ],
)
def test_an_error_page_leads_back_to_the_work(console, referrer, links):
    page = console.get("/answers/abcd", headers={"Referer": referrer})
    assert (page.status_code, [link.attrs["href"] for link in found(page, "#error-page a")]) == (404, links)
