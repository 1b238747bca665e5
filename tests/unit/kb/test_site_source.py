"""A site is fetched within its host, its robots.txt and our limits. A page that fails keeps its previous version."""

from datetime import UTC, datetime, timedelta

import pytest

from replydesk.domain.deadline import Deadline
from replydesk.domain.settings import Settings
from replydesk_admin.ingest.sources import site as site_source
from replydesk_admin.ingest.sources import sitemaps, web
from replydesk_admin.ingest.sources.job import FetchFailed, SyncJob
from replydesk_admin.progress import SILENT
from tests.support.sites import Drips, Says, Site, article, sitemap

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
        SyncJob("help", settings, before.pages if before else {}, now, Deadline(seconds), SILENT, local)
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
    assert said in after.partial_failure


def test_the_page_limit_is_said(site, monkeypatch):
    monkeypatch.setattr(site_source, "MAX_PAGES", 3)
    fetched = fetch(site)

    assert (len(fetched.pages), "limit of 3 pages" in fetched.partial_failure) == (3, True)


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


@pytest.mark.parametrize(
    "other_part",
    [
        "<div><h2>Fee</h2><p>It is $8.</p></div>",
        "<div><table><tr><td>Fee<td>$8</table></div>",
        "<div>Sending a parcel back costs you $8.</div>",
    ],
)
def test_every_section_of_an_unmarked_article_is_read_without_the_menu_and_footer(site, other_part):
    longest = "<p>An order is refunded in full within thirty days, and you need give no reason, at any time.</p>" * 8
    site.pages["/help/a"] = (
        '<div>Acme</div><ul><li><a href="/shoes">Browse our shoes</a></ul>'
        f"<div><h1>Refunds</h1><div><div>{longest}</div></div>{other_part}</div>"
        '<div class="site-footer"><p>Copyright Acme. All rights are reserved.</p></div>'
    )
    documents = [page.document for page in fetch(site).pages.values() if page.document]
    text = " ".join(passage.text for each in documents if each.title == "Refunds" for passage in each.passages)
    assert [words in text for words in ("thirty days", "$8", "Browse", "Copyright")] == [True, True, False, False]


def test_a_secure_sitemap_that_lists_plain_http_is_read_as_secure():
    answer = web.WebResponse("https://acme.example/sitemap.xml", 200, {}, sitemap(["http://acme.example/a"]).body)
    assert list(sitemaps.list_pages(answer, host=None)) == ["https://acme.example/a"]


def test_a_link_or_redirect_to_an_emoji_domain_costs_no_other_page(site):
    emoji_domain = site.url.replace("127.0.0.1", "xn--i-7iq.localhost")
    site.pages["/help/"] = article("Help", "Welcome.", "a", "b", f"{emoji_domain}/help/c")
    site.pages["/help/b"] = moved(f"{emoji_domain}/help/b")
    fetched = fetch(site, "/help/")

    assert set(texts(fetched)) == {"Help", "a"}
    assert f"{site.url}/help/b could not be fetched" in fetched.partial_failure


def test_a_sitemap_in_an_unknown_encoding_fails_the_fetch_with_the_cause(site):
    site.pages["/sitemap.xml"] = Says(200, {}, b'<?xml version="1.0" encoding="utf8mb4"?><urlset/>')
    with pytest.raises(FetchFailed, match="unknown encoding: utf8mb4"):
        fetch(site)


def challenge(ray):
    text = f"Verify you are human by completing the action below. We must review your connection. Ray ID: {ray}"
    return article("Just a moment...", text)


WALLS = {
    "the same page": lambda name: challenge("8f2a"),
    "an id of its own": lambda name: challenge(f"8f2a{ord(name)}c01de"),
    "an id of letters": lambda name: challenge(name * 9),
    "its own address": lambda name: article(f"Fehler bei /help/{name}", f"Die Seite /help/{name} ist gestört."),
    "its own title": lambda name: article(name, f"Something went wrong. Reference 7c00{ord(name)}f."),
    "a sign-in page": lambda name: moved(f"/login?next={name}"),
    "only a script": lambda name: f"<title>Wait</title><script>solve({ord(name)})</script>",
}


@pytest.mark.parametrize("behind", ["abcd", "ab"])
@pytest.mark.parametrize("block_page", WALLS)
def test_pages_that_a_block_page_has_replaced_stay_as_they_were(site, block_page, behind):
    before = fetch(site)
    site.pages |= {f"/login?next={name}": article("Sign in", "Enter your email to go on.") for name in behind}
    site.pages["/help/d"] = article("d", "All about d, and more.")
    site.pages |= {f"/help/{name}": WALLS[block_page](name) for name in behind}
    fetched = fetch(site, before=before)

    assert texts(fetched) == texts(before) | ({} if "d" in behind else {"d": "All about d, and more."})
    assert "bot check" in fetched.partial_failure


@pytest.mark.parametrize("sign", ['<meta name="ROBOTS" content="noindex,nofollow">', '<input type="password">'])
def test_one_page_behind_a_block_page_stays_with_the_pages_that_it_led_to(site, sign):
    site.pages["/help/"] = article("Help", "Welcome to our help.", "a", "b")
    site.pages["/help/a"] = article("a", "All about a.", "c")
    before = fetch(site, "/help/")
    site.pages["/help/a"] = challenge("1") + sign
    fetched = fetch(site, "/help/", before)

    assert (texts(fetched), f"{site.url}/help/a" in fetched.partial_failure) == (texts(before), True)


def test_a_block_page_is_not_taken_for_articles_at_a_first_sync(site):
    site.pages |= {f"/help/{name}": challenge(ord(name)) for name in "abcd"}
    fetched = fetch(site)
    assert (texts(fetched), "bot check" in fetched.partial_failure) == ({}, True)


def test_pages_that_are_rewritten_or_merged_are_taken(site):
    before = fetch(site)
    site.pages |= {f"/help/{name}": article(f"Plan {ord(name)}", f"This plan costs ${ord(name)}.") for name in "abcd"}
    rewritten = fetch(site, before=before)
    site.pages["/help/a"] = site.pages["/help/b"] = moved("/help/e")
    site.pages["/help/e"] = article("Plans", "This plan costs $97. This plan costs $98.")
    merged = fetch(site, before=rewritten)

    assert (len(texts(rewritten)), rewritten.partial_failure) == (4, None)
    assert (set(texts(merged)), merged.partial_failure) == ({"Plans", "Plan 99", "Plan 100"}, None)


@pytest.mark.parametrize(
    "start",
    [
        b"HTTP/1.1 200 OK\r\nX-Slow: ",
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99999\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<main><h1>a</h1><p>Half of ",
    ],
)
def test_a_dripping_page_stays_as_it_was_and_the_others_are_synced(site, start, monkeypatch):
    before = fetch(site)
    monkeypatch.setattr(web, "PAGE_SECONDS", 1, raising=False)
    site.script("/help/a", Drips(start))
    site.pages["/help/d"] = article("d", "All about d, and more.")
    fetched = fetch(site, before=before, seconds=8)

    assert texts(fetched) == texts(before) | {"d": "All about d, and more."}
    assert f"{site.url}/help/a took more than 1 seconds" in fetched.partial_failure
    assert not site.dripped_to_the_end
