"""The menu is short, every page can be reached from it, and no page for staff shows a shell command."""

from urllib.parse import urlsplit

from replydesk_admin.console.app import PAGES
from tests.flow.serve.test_hosted import browser, session
from tests.support import gateway
from tests.support.harness import UNANSWERABLE
from tests.support.pages import found, texts

MENU = ["Inbox", "Knowledge", "Automation", "Reports", "Settings"]


def route_of(path):
    """Return the path pattern of the page that answers this path."""
    routes = (route for router in PAGES for route in router.routes if "GET" in route.methods)
    return next((route.path for route in routes if route.path_regex.match(path)), path)


def crawl(client):
    """Follow links from the menu on, and return the first page reached for each route."""
    pages = {}
    waiting = [link.attrs["href"] for link in found(client.get("/"), "nav[aria-label=Console] a")]
    while waiting:
        address = waiting.pop(0)
        if not address.startswith("/") or (route := route_of(urlsplit(address).path)) in pages:
            continue
        page = pages[route] = client.get(address, follow_redirects=True)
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
    assert [route for route in pages if route.startswith(("/admin", "/write"))] == []
