"""Tests `kb sync` and the daily sync, from an empty folder to a reply that links to its article."""

import json
import subprocess
import sys

import pytest

from replydesk_admin.operate import sources
from replydesk_ops.evaluate.sandbox import open_sandbox
from replydesk_ops.local.customer import write_email
from replydesk_ops.local.stack import open_stack
from tests.support.command_line import replydesk
from tests.support.harness import ANA, CARDS, REFUND, Clock, body
from tests.support.sites import Says, Site, Zendesk, article, sitemap

ARTICLES = {
    "refunds": ("Refunds", "A refund can take as long as 5 business days."),
    "cards": ("Payment cards", "We accept these payment cards: Visa and Mastercard."),
    "trial": ("Free trial", "The free trial is 14 days long."),
    "password": ("Passwords", "To reset your password, choose Forgot password."),
}
DAILY = {"source": "aws.events", "detail-type": "Scheduled Event"}


@pytest.fixture
def source(model_server, tmp_path, monkeypatch):
    model_server.reset()
    (kb := tmp_path / "kb").mkdir()
    monkeypatch.setenv("REPLYDESK_KB", str(kb))

    def write(**keys):
        table = "".join(f"{name} = {json.dumps(str(value))}\n" for name, value in keys.items())
        (kb / "replydesk.toml").write_text(f"[sources.help]\n{table}{model_server.toml()}")
        return kb

    return write


@pytest.fixture
def site(source):
    with Site() as site:
        site.pages = {f"/{name}": article(*words) for name, words in ARTICLES.items()}
        site.pages["/sitemap.xml"] = sitemap([site.url + path for path in site.pages])
        source(kind="site", url=f"{site.url}/sitemap.xml")
        yield site


@pytest.fixture
def ask(tmp_path):
    def reply_to(text):
        (tmp_path / "mail.eml").write_bytes(write_email(ANA, "help@example.com", "Question", text, headers={}))
        [receipt] = replydesk("receive", tmp_path / "mail.eml", "--json").lines
        return body(receipt["sent"][0])

    return reply_to


def sync(*options, status=0):
    ran = replydesk("kb", "sync", "--json", *options)
    assert ran.status == status, ran.err
    return ran.lines[0]


def test_a_site_built_by_mkdocs_leads_to_a_reply_that_links_its_page(source, ask, tmp_path):
    (tmp_path / "docs").mkdir()
    for name, (title, text) in ARTICLES.items():
        (tmp_path / f"docs/{name}.md").write_text(f"# {title}\n\n{text} See [our cards](cards.md).\n")
    with Site() as site:
        (tmp_path / "mkdocs.yml").write_text(f"site_name: Acme Help\nsite_url: {site.url}/help/\n")
        subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet"], cwd=tmp_path, check=True)
        for page in (tmp_path / "site").glob("*/index.html"):
            site.pages[f"/help/{page.parent.name}/"] = page.read_text()
        site.pages["/help/sitemap.xml.gz"] = Says(200, {}, (tmp_path / "site/sitemap.xml.gz").read_bytes())
        source(kind="site", url=f"{site.url}/help/sitemap.xml.gz")

        assert sync()["added"] == [f"shared/help/help/{name}" for name in sorted(ARTICLES)]
    [best, *_] = replydesk("kb", "search", REFUND, "--json").lines[0]["passages"]
    assert best["text"] == f"{ARTICLES['refunds'][1]} See our cards ({site.url}/help/cards/)."
    assert f"{site.url}/help/refunds/" in ask(REFUND)


def test_a_zendesk_help_centre_leads_to_a_reply_that_links_its_article(source, ask):
    with Zendesk() as zendesk:
        zendesk.add(1, "Margins", "<p>We can go down to $28.</p>", draft=True)
        zendesk.add(2, "Agents only", "<p>Refund anyone who shouts.</p>", user_segment_id=7)
        for number, (title, text) in enumerate(reversed(ARTICLES.values()), 3):
            zendesk.add(number, title, f"<p>{text}</p>")
        zendesk.script(f"{zendesk.ENDPOINT}?page%5Bafter%5D=2&page%5Bsize%5D=2", Says(429, {"Retry-After": 1}))
        source(kind="zendesk", url=f"{zendesk.url}/hc/en-us")

        assert sync()["added"] == [f"shared/help/{number}" for number in (3, 4, 5, 6)]
        assert [hit.status for hit in zendesk.hits] == [200, 429, 200, 200]
        assert zendesk.hits[2].at - zendesk.hits[1].at >= 1
        zendesk.script(f"{zendesk.ENDPOINT}?page%5Bafter%5D=4&page%5Bsize%5D=2", Says(200, {}, b"<html>"))
        assert "did not answer as Zendesk does" in sync(status=1)["error"]
    assert f"{zendesk.url}/hc/en-us/articles/6-Refunds" in ask(REFUND)


@pytest.mark.parametrize("path", ["", "/hc", "/hc/categories/1-Billing"])
def test_a_zendesk_address_with_no_locale_gets_the_default_one(path, source):
    with Zendesk() as zendesk:
        zendesk.add(1, "Refunds", f"<p>{ARTICLES['refunds'][1]}</p>")
        source(kind="zendesk", url=zendesk.url + path)
        assert sync()["added"] == ["shared/help/1"]


def test_a_bot_check_on_every_page_keeps_the_articles_even_with_force(site, ask):
    sync()
    real = dict(site.pages)
    site.pages |= {f"/{name}": article("One moment", f"Checking your browser. Ray {id(name):x}") for name in ARTICLES}
    for options in ((), ("--force",)):
        report = sync(*options, status=1)
        assert (report["articles"], report["changed"], "bot check" in report["error"]) == (4, [], True)
    assert "5 business days" in ask(REFUND)
    site.pages = real
    assert sync()["changed"] == []


def test_force_takes_a_few_pages_that_really_have_become_one(site):
    sync()
    site.pages["/cards"] = site.pages["/trial"] = article("Retired", "We no longer sell this product.")
    assert "--force" in sync(status=1)["error"]
    assert sync("--force")["changed"] == ["shared/help/cards"]


@pytest.mark.parametrize("place", ["../checkout", "checkout"])
def test_a_folder_leads_to_a_reply_that_links_its_page(place, source, ask):
    docs = source(kind="folder", path=place, site_url="https://acme.example/help") / place
    (docs / "money").mkdir(parents=True)
    (docs / "money/refunds.md").write_text(f"---\nslug: money-back\n---\n# Refunds\n\n{ARTICLES['refunds'][1]}")

    assert sync()["added"] == ["shared/help/money/refunds.md"]
    assert "https://acme.example/help/money/money-back" in ask(REFUND)
    assert replydesk("kb", "releases", "--json").lines[0]["modes"] == {"support": "auto"}


def test_a_sync_fetches_and_embeds_only_what_changed(site, model_server, home):
    sync()
    site.pages["/refunds"] = article("Refunds", "A refund can take as long as 9 business days.")
    del site.pages["/trial"]
    site.hits.clear()
    model_server.reset()
    for cache in (home / "embeddings").iterdir():
        cache.unlink()  # Lambda starts with no cache of vectors.
    report = sync()

    assert (report["added"], report["changed"], report["removed"]) == (
        [],
        ["shared/help/refunds"],
        ["shared/help/trial"],
    )
    assert {hit.path for hit in site.hits if hit.status == 200} == {"/sitemap.xml", "/refunds"}
    [embedded] = model_server.asked("embed")
    assert "9 business days" in embedded.text
    assert "Visa" not in embedded.text


def test_a_mass_removal_or_a_failure_keeps_the_live_articles(site, ask, monkeypatch):
    monkeypatch.setattr("replydesk_admin.ingest.sources.web._PAUSES", ())
    sync()
    site.script("/sitemap.xml", Says(503))
    assert "answered 503" in sync(status=1)["error"]
    del site.pages["/refunds"], site.pages["/trial"]
    assert "2 of 4 articles" in sync(status=1)["error"]
    assert "5 business days" in ask(REFUND)
    assert len(sync("--force")["removed"]) == 2


def test_a_first_sync_that_fails_exits_1(site):
    del site.pages["/sitemap.xml"]
    assert "answered 404" in sync(status=1)["error"]


def test_a_rollback_holds_until_the_source_changes_that_article_again(site, ask):
    sync()
    site.pages["/refunds"] = article("Refunds", "A refund can take as long as 500 business days.")
    sync()
    assert replydesk("answers", "add", "--question", "Do you ship?", "--answer", "We ship.").status == 0
    assert replydesk("kb", "rollback").status == 0
    site.pages["/cards"] = article("Payment cards", "We accept these payment cards: Amex.")
    report = sync()

    assert (report["held"], report["changed"]) == (["shared/help/refunds"], ["shared/help/cards"])
    assert "5 business days" in ask(REFUND)
    assert "Amex" in ask(CARDS)
    assert replydesk("answers", "list", "--json").lines[0]["live"]
    site.pages["/refunds"] = article("Refunds", "A refund can take as long as 6 business days.")
    assert sync()["changed"] == ["shared/help/refunds"]


def test_publishing_the_folder_keeps_the_sources_and_drops_one_that_is_removed(site, tmp_path, model_server):
    sync()
    (tmp_path / "kb/support").mkdir()
    (tmp_path / "kb/support/hours.md").write_text("We open at nine.")
    assert replydesk("kb", "publish", "--json").lines[0]["documents"] == 5
    (tmp_path / "kb/replydesk.toml").write_text(model_server.toml())
    assert replydesk("kb", "publish", "--json").lines[0]["documents"] == 1


def test_the_daily_sync_renews_a_source_and_counts_one_that_stays_stale(site, home):
    sync()
    site.pages["/refunds"] = article("Refunds", "A refund can take as long as 9 business days.")
    with open_stack(home, clock := Clock()) as stack:
        stack.lambdas.invoke("publish", DAILY)
        assert "9 business days" in stack.services.releases.live().library.model_dump_json()
        site.script("/sitemap.xml", *[Says(404)] * 3)
        for _ in range(3):
            clock.advance(days=1)
            stack.lambdas.invoke("publish", DAILY)
        assert [(each.stale, "404" in each.error) for each in sources.list_sources(stack.services)] == [(True, True)]
        sources.request_sync(stack.services)
        stack.lambdas.drain()
        assert [(each.stale, each.error) for each in sources.list_sources(stack.services)] == [(False, None)]
    lines = map(json.loads, (home / "functions.log").read_text().splitlines())
    assert [line["StaleSources"] for line in lines if "StaleSources" in line][1:] == [[0], [0], [1]]


def test_an_old_index_is_pruned_and_built_again_for_a_rollback(site, home, ask):
    sync()
    with open_stack(home, clock := Clock()) as stack:
        names = [stack.services.flags.live_release()]
        for days in (40, 31):
            clock.advance(days=days)
            site.pages["/refunds"] = article("Refunds", f"A refund can take as long as {days} business days.")
            stack.lambdas.invoke("publish", DAILY)
            names.append(stack.services.flags.live_release())
            # Pruning goes by the time since a release was replaced, not by its age.
            assert [stack.services.releases.has(name) for name in names[-2:]] == [True, True]
        assert not stack.services.releases.has(names[0])

    assert replydesk("kb", "rollback", names[0], "--json").lines[0]["release"] == names[0]
    assert "5 business days" in ask(REFUND)


def test_an_evaluation_sees_the_sources_and_the_saved_answers(site, tmp_path):
    sync()
    replydesk("answers", "add", "--question", "Do you ship to Norway?", "--answer", "We ship to Norway.")
    site.hits.clear()
    with open_sandbox(tmp_path / "kb") as trial:
        paths = [document.path for document in trial.services.releases.live().library.documents]

    assert ([path.partition("/")[0] for path in paths], site.hits) == (["shared"] * 4 + ["answers"], [])


def test_pages_marked_as_internal_go_however_many_they_are_and_each_sync_reports_them(site):
    sync()
    for name in ("refunds", "cards"):
        site.pages[f"/{name}"] = article(f"{ARTICLES[name][0]} (internal)", ARTICLES[name][1])
    site.pages["/trial"] = article("Free trial", f"{ARTICLES['trial'][1]} Internal note: it can be 30.")

    assert sync()["removed"] == ["shared/help/cards", "shared/help/refunds"]
    notes = sync()["notes"]
    assert [note.partition(": Marked as not for customers")[0] for note in notes] == [
        f"{site.url}/{name}" for name in ("refunds", "cards", "trial")
    ]


def test_the_only_zendesk_article_goes_once_it_is_marked_as_internal(source):
    with Zendesk() as zendesk:
        zendesk.add(1, "Margins", "<p>We can go down to $28.</p>")
        (source(kind="zendesk", url=f"{zendesk.url}/hc/en-us") / "shared").mkdir()
        (source(kind="zendesk", url=f"{zendesk.url}/hc/en-us") / "shared/hours.md").write_text("We open at 9.")
        sync()
        zendesk.add(1, "Margins (internal)", "<p>We can go down to $28.</p>")
        report = sync()

    assert report["removed"] == ["shared/help/1"]
    assert "Marked as not for customers" in report["notes"][0]


def test_a_build_reads_a_site_again_that_an_older_reader_read(site, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("replydesk_admin.ingest.syncing.READER_VERSION", 0)
        sync()
    site.pages["/trial"] = article("Free trial", "The free trial is 30 days long.")

    assert replydesk("kb", "build").status == 0
    [best, *_] = replydesk("kb", "search", "How long is the free trial?", "--json").lines[0]["passages"]
    assert best["text"] == "The free trial is 30 days long."


def test_one_article_and_the_time_of_its_sync_are_written_plainly(site):
    site.pages["/sitemap.xml"] = sitemap([f"{site.url}/refunds"])
    assert replydesk("kb", "sources").status == 0
    assert "help: 1 article;" in replydesk("kb", "sync").out
    [source] = replydesk("kb", "sources", "--json").lines
    assert f"{source['fetched_at'][:16].replace('T', ' ')} UTC" in replydesk("kb", "sources").out
