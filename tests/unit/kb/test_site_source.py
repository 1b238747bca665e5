"""A site is fetched within its host, its robots.txt and our bounds, and a page that fails stays as it was."""

from datetime import UTC, datetime, timedelta

import pytest

from replydesk.domain.deadline import Deadline
from replydesk.domain.settings import Settings
from replydesk_admin.library.sources import site as site_source
from replydesk_admin.library.sources import sitemaps, web
from replydesk_admin.library.sources.job import FetchFailed, Job
from replydesk_admin.progress import SILENT
from tests.support.sites import Says, Site, article, sitemap

NOW = datetime(2027, 3, 1, 12, tzinfo=UTC)


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(web, "_PAUSES", (0,))
    with Site() as site:
        site.pages = {f"/help/{name}": article(name, f"All about {name}.") for name in "abcd"}
        site.pages["/sitemap.xml"] = sitemap([site.url + path for path in site.pages])
        yield site


def fetch(site, path="/sitemap.xml", before=None, *, now=NOW, seconds=30, local=True):
    site.hits.clear()
    settings = Settings(sources={"help": {"kind": "site", "url": site.url + path}})
    return site_source.fetch(
        Job("help", settings, before.pages if before else {}, now, Deadline(seconds), SILENT, local)
    )


def texts(fetched):
    documents = (page.document for page in fetched.pages.values() if page.document)
    return {each.title: " ".join(passage.text for passage in each.passages) for each in documents}


def moved(to):
    return Says(301, {"Location": to})


def test_a_start_page_leads_to_the_pages_under_it_and_no_others(site):
    site.pages["/help"] = moved("/help/")
    site.pages["/help/"] = article("Help", "Welcome.", "a#top", "/help/old", "/helpers", "/pricing", "logo.png", "//[")
    site.pages["/help/a"] = article("a", "All about a.", "./c", "/help/")
    site.pages["/help/old"] = moved("b")
    fetched = fetch(site, "/help")

    assert set(texts(fetched)) == {"Help", "a", "b", "c"}
    assert fetched.pages[f"{site.url}/help/old"].document.url == f"{site.url}/help/b"
    assert not {hit.path for hit in site.hits} & {"/helpers", "/pricing", "/help/logo.png"}


def test_no_link_redirect_or_sitemap_leads_off_the_host(site):
    with Site() as other:
        site.pages["/help/a"] = site.pages["/robots.txt"] = moved(f"{other.url}/a")
        site.pages["/sitemap.xml"] = sitemap([f"{site.url}/help/a", f"{site.url}/help/b", f"{other.url}/c"])
        site.pages["/index.xml"] = sitemap([f"{site.url}/sitemap.xml", f"{other.url}/sitemap.xml"], index=True)
        fetched = fetch(site)
        with pytest.raises(FetchFailed, match="outside"):
            fetch(site, "/index.xml")

    assert (set(texts(fetched)), other.hits) == ({"b"}, [])
    assert f"{other.url}/a" in fetched.notes[0]


def test_a_stack_fetches_nothing_over_plain_http_or_from_itself(site):
    for url in (site.url, site.url.replace("http", "https")):
        with pytest.raises(FetchFailed, match="only from a public https"):
            web.Host(url, Deadline(), local=False)
    assert not site.hits


def test_robots_txt_is_obeyed_through_redirects_and_one_that_fails_stops_the_fetch(site):
    site.pages["/robots.txt"] = Says(200, {}, b"User-agent: *\nDisallow: /*/a$\n")
    site.pages["/help/b"] = moved("/help/a")

    assert set(texts(fetch(site))) == {"c", "d"}
    assert "/help/a" not in {hit.path for hit in site.hits}
    site.pages["/robots.txt"] = Says(503)
    with pytest.raises(FetchFailed, match=r"robots\.txt answered 503"):
        fetch(site)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Says(500), "answered 500"),
        (moved("/help/a"), "redirects more than"),
        (Says(200, {"Content-Type": "text/html"}, b" " * (5 * 2**20 + 1)), "over the limit of 5 MiB"),
        (
            Says(200, {"Content-Type": "text/html", "Content-Length": 99, "Connection": "close"}, b"<p>"),
            "not be fetched",
        ),
        (Says(429, {"Retry-After": 3600}), "asks for a wait of 3600 seconds"),
    ],
    ids=["error", "loop", "huge", "cut short", "long wait"],
)
def test_a_page_that_fails_stays_as_it_was(answer, said, site):
    before = fetch(site)
    site.pages["/help/a"] = answer
    after = fetch(site, before=before)

    assert texts(after) == texts(before)
    assert said in after.shortfall


def test_the_page_limit_is_said(site, monkeypatch):
    monkeypatch.setattr(site_source, "MOST_PAGES", 3)
    fetched = fetch(site)

    assert (len(fetched.pages), "limit of 3 pages" in fetched.shortfall) == (3, True)


@pytest.mark.parametrize(
    ("lastmod", "days", "asked"),
    [("2027-01-05", 1, False), ("2027-03-01T09:00:00Z", 1, False), ("2027-03-01", 1, True), ("2027-01-05", 8, True)],
)
def test_an_unchanged_lastmod_spares_a_request_while_it_can_be_believed(lastmod, days, asked, site):
    site.pages["/part.xml"] = sitemap([f"{site.url}/help/a"], lastmod)
    site.pages["/index.xml"] = sitemap([f"{site.url}/part.xml", f"{site.url}/index.xml"], index=True)

    assert set(texts(fetch(site, "/index.xml", fetch(site, "/index.xml"), now=NOW + timedelta(days)))) == {"a"}
    assert [hit.status for hit in site.hits if hit.path == "/help/a"] == [304] * asked


def test_the_article_is_found_on_a_page_that_does_not_mark_it(site):
    words = "A café order is refunded in full within thirty days of the payment, and you need give no reason. " * 3
    links = "".join(f'<li><a href="/{name}">Browse our {name}</a></li>' for name in ("shoes", "hats", "coats"))
    page = (
        f'<div class="top"><h1>Acme</h1><ul>{links}</ul></div><div class="x"><div class="post"><h1>Refunds</h1>'
        f'<p>{words}</p><p>See <a href="b">our terms</a> for the rest of the rules.</p></div></div>'
        '<div class="bottom"><a href="/legal">Copyright Acme</a></div>'
    )
    site.pages["/help/a"] = Says(200, {"Content-Type": "text/html; charset=iso-8859-1"}, page.encode("latin-1"))

    assert (
        texts(fetch(site))["Refunds"]
        == f"{words.strip()}\n\nSee our terms for the rest of the rules (our terms: {site.url}/help/b)."
    )


def test_a_secure_sitemap_that_lists_plain_http_is_read_as_secure():
    answer = web.Answer("https://acme.example/sitemap.xml", 200, {}, sitemap(["http://acme.example/a"]).body)
    assert list(sitemaps.listed(answer, host=None)) == ["https://acme.example/a"]
