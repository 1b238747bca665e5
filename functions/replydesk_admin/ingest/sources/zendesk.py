"""Fetches a Zendesk help centre through its API. No credentials are sent, so only public articles are returned."""

import re
from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from pydantic import BaseModel, Field, ValidationError

from replydesk.domain.ids import content_hash
from replydesk.domain.source_state import Page
from replydesk_admin.ingest.reader_process import run_with_limits
from replydesk_admin.ingest.reading import ReadProblem
from replydesk_admin.ingest.sources import pages
from replydesk_admin.ingest.sources.job import MAX_PAGES, Fetched, FetchFailed, SyncJob
from replydesk_admin.ingest.sources.web import LIST_MIB, Host

_PAGE_SIZE = 100
_LOCALE = r"[a-z]{2,3}(?:-[a-z0-9]+)*"


class _Locales(BaseModel):
    default_locale: str = Field(pattern=f"(?i)^{_LOCALE}$")


class _ZendeskArticle(BaseModel):
    id: int
    title: str
    html_url: str
    body: str | None = None
    draft: bool = False
    user_segment_id: int | None = None


class _Meta(BaseModel):
    has_more: bool


class _Links(BaseModel):
    next: str | None = None


class _ArticleList(BaseModel):
    articles: list[_ZendeskArticle]
    meta: _Meta
    links: _Links = _Links()


def fetch(job: SyncJob) -> Fetched:
    fetched = Fetched()
    with Host(job.source.location, job.deadline, local=job.local) as host:
        listed = _articles(job.source.location, host)
        public = [each for each in listed if not each.draft and each.user_segment_id is None]
    for article in job.progress.progress(public, f"Reading {job.name}", len(public)):
        key, version = str(article.id), content_hash(article.model_dump_json().encode())
        if (page := job.known.get(key)) is None or page.digest != version:
            facts = article.html_url, article.title, article.body or "", job.path(key), job.settings.company
            try:
                read = run_with_limits(pages.read_article, *facts)
                page = Page(document=read.document, digest=version, internal=read.internal)
            except ReadProblem as problem:
                fetched.partial_failure = f"{article.html_url} cannot be read, and stays as it was. {problem}"
        fetched.pages |= {key: page} if page else {}
    return fetched


def _locale(help_centre: str, host: Host) -> str:
    """Returns the locale in the URL, or else the help centre's default.

    Zendesk lists no articles to an anonymous caller who does not name a locale.
    """
    if named := re.match(f"/hc/({_LOCALE})(/|$)", urlsplit(help_centre).path.lower()):
        return named[1]
    response = host.get(urljoin(help_centre, "/api/v2/help_center/locales"))
    try:
        return _Locales.model_validate_json(response.body).default_locale.lower()
    except ValidationError as error:
        raise FetchFailed(
            f"{response.url} answered {response.status}, and named no default language. "
            f"Put one in the address, as in {urljoin(help_centre, '/hc/en-us')}."
        ) from error


def _articles(help_centre: str, host: Host) -> Iterator[_ZendeskArticle]:
    """Yields every article. Any failure raises FetchFailed, because a partial list would remove the missing ones."""
    endpoint = urljoin(help_centre, f"/api/v2/help_center/{_locale(help_centre, host)}/articles")
    queries, count = [f"page[size]={_PAGE_SIZE}"], 0
    for query in queries:
        response = host.get(f"{endpoint}?{query}", max_mib=LIST_MIB)
        if response.status != 200:
            raise FetchFailed(
                f"{endpoint} answered {response.status}. Check the address, and that it needs no sign-in."
            )
        try:
            listing = _ArticleList.model_validate_json(response.body)
        except ValidationError as error:
            raise FetchFailed(f"{endpoint} did not answer as Zendesk does. Check the address.") from error
        yield from listing.articles
        if (count := count + len(listing.articles)) > MAX_PAGES:
            raise FetchFailed(f"It has more than the limit of {MAX_PAGES} articles.")
        if listing.meta.has_more:
            # Take only the query with the cursor, because the link may name zendesk.com instead of the company's
            # domain.
            following = urlsplit(listing.links.next or "").query
            if not following or following in queries:
                raise FetchFailed(f"{endpoint} has more articles, but gives no way on to them.")
            queries.append(following)
