"""Fetches a website: the pages in a sitemap, or a start page and the pages under it.

A page that cannot be fetched keeps its previous version.
"""

import mimetypes
import posixpath
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import unquote, urlsplit

from replydesk.domain.ids import content_hash
from replydesk.domain.source_state import Page
from replydesk_admin.ingest.reader_process import run_with_limits
from replydesk_admin.ingest.reading import ReadProblem, list_examples
from replydesk_admin.ingest.sources import block_pages, pages, sitemaps
from replydesk_admin.ingest.sources.job import MAX_PAGES, Fetched, FetchFailed, SyncJob
from replydesk_admin.ingest.sources.web import LIST_MIB, Host, LimitReached, OffLimits, WebResponse

_THREADS = 4
_MAX_FAILURES = 10
_TRUST_LASTMOD_FOR = timedelta(days=7)
"""How long a page is skipped because its `lastmod` in the sitemap is unchanged. Some sites never update theirs."""


def fetch(job: SyncJob) -> Fetched:
    start = job.source.location
    with Host(start, job.deadline, local=job.local) as host:
        host.obey_robots()
        first = host.get(start, max_mib=LIST_MIB, wanted=lambda content_type: "html" not in content_type)
        if first.status != 200:
            raise FetchFailed(f"{start} answered {first.status}.")
        if first.body or urlsplit(start).path.endswith((".xml", ".gz")):
            sitemap = first if first.body else host.get(start, max_mib=LIST_MIB)
            return _Crawl(job, host, under=None).run(sitemaps.list_pages(sitemap, host))
        path = urlsplit(start).path
        under = posixpath.dirname(path) if posixpath.splitext(path)[1].lower().strip(".").isalpha() else path
        return _Crawl(job, host, under.rstrip("/") + "/").run({first.url: ""})


class _Crawl:
    """One crawl of a site, breadth first."""

    def __init__(self, job: SyncJob, host: Host, under: str | None) -> None:
        """Links are followed only to paths that start with `under`. If it is None, no links are followed."""
        self._job, self._host, self._under = job, host, under
        self._left_out: list[str] = []
        self._failures: list[str] = []
        self._blocked: list[str] = []

    def run(self, lastmods: dict[str, str]) -> Fetched:
        """Fetches these URLs and the pages that they lead to. Each URL maps to its `lastmod`, or to ""."""
        fetched, seen, batch = Fetched(), set(lastmods), list(lastmods)
        pool = ThreadPoolExecutor(_THREADS)
        try:
            while batch:
                allowed = batch[: MAX_PAGES - len(seen) + len(batch)]
                visits = zip(
                    allowed, pool.map(lambda url: self._visit(url, lastmods.get(url, "")), allowed), strict=True
                )
                done = self._job.progress.progress(visits, f"Fetching {self._job.name}", len(allowed))
                for url, page in done:
                    fetched.pages |= {url: page} if page else {}
                    if len(self._failures) > _MAX_FAILURES:
                        raise FetchFailed(f"Over {_MAX_FAILURES} pages failed. The first: {self._failures[0]}")
                if len(allowed) < len(batch):
                    raise LimitReached(
                        f"The limit of {MAX_PAGES} pages was met. Name a narrower sitemap or start page."
                    )
                links = (link for url in batch if url in fetched.pages for link in fetched.pages[url].links)
                batch = [link for link in dict.fromkeys(links) if link not in seen]
                seen.update(batch)
        except LimitReached as limit:
            fetched.pages = {**self._job.known, **fetched.pages}
            fetched.partial_failure, fetched.stopped = f"{limit} Pages that were not reached stay as they were.", True
        finally:
            pool.shutdown(cancel_futures=True)
        if self._failures and not fetched.partial_failure:
            fetched.partial_failure = (
                f"{' '.join(sorted(self._failures)[:3])} Pages that stay as they were: {len(self._failures)}."
            )
            fetched.stopped = 3 * len(self._failures) > len(seen)
        if blocked := block_pages.find_blocked_urls(
            self._job.known, fetched.pages, self._blocked, force=self._job.force
        ):
            self._restore(sorted(blocked), seen, fetched)
        if self._left_out:
            fetched.notes.append(f"Left out: {list_examples(sorted(self._left_out), 3)}")
        return fetched

    def _restore(self, blocked: list[str], seen: set[str], fetched: Fetched) -> None:
        """Restores the previous version of each blocked page, and of the pages that only its links led to."""
        known, restored = self._job.known, list(blocked)
        for url in restored:
            fetched.pages.pop(url, None)
            if url in known:
                fetched.pages[url] = known[url]
                hidden = [link for link in known[url].links if link not in seen]
                restored += hidden
                seen.update(hidden)
        cause = (
            "The site gave what looks like a bot check, a sign-in page or an error page for "
            f"{list_examples(blocked, 3)}, so nothing was taken from there. Let the user agent `replydesk` through."
        )
        forcing = "If the pages have really changed so, an engineer can run `replydesk kb sync --force`."
        remedy = None if self._job.force else forcing
        fetched.partial_failure = " ".join(filter(None, [cause, remedy, fetched.partial_failure]))
        fetched.stopped |= 3 * (len(restored) + len(self._failures)) > len(seen)

    def _visit(self, url: str, lastmod: str) -> Page | None:
        """Returns the page, or its previous version if the fetch fails. Returns None if it is gone or not public."""
        known = self._job.known.get(url)
        try:
            self._host.require_allowed(url)
            if known and self._is_unchanged(known, lastmod):
                return known
            response = self._host.get(url, known.validators if known else None, wanted=lambda kind: "html" in kind)
            if known and response.status == 304:
                return known.model_copy(update={"lastmod": lastmod, "seen_at": self._job.now})
            if response.status in (401, 403, 404, 410):
                raise OffLimits(f"{url} answered {response.status}.")
            if response.status != 200:
                raise FetchFailed(f"{url} answered {response.status}.")
            if not response.body:
                raise OffLimits(f"{url} is not a web page.")
            page = known if known and known.digest == _digest(response) else self._read(url, response)
            return page.model_copy(
                update={"lastmod": lastmod, "seen_at": self._job.now, "validators": _validators(response)}
            )
        except LimitReached:
            raise
        except OffLimits as reason:
            self._left_out.append(str(reason))
            return None
        except FetchFailed as failure:
            self._failures.append(str(failure))
            return known

    def _is_unchanged(self, known: Page, lastmod: str) -> bool:
        """Whether the sitemap's `lastmod` shows that the page need not be requested again."""
        if (
            not lastmod
            or lastmod != known.lastmod
            or not known.seen_at
            or self._job.now - known.seen_at > _TRUST_LASTMOD_FOR
        ):
            return False
        # A bare date does not show a second edit on the same day, in whatever time zone.
        return "T" in lastmod or lastmod < (known.seen_at - timedelta(days=1)).date().isoformat()

    def _read(self, url: str, response: WebResponse) -> Page:
        address = urlsplit(response.url)
        inner = (unquote(address.path).strip("/") or "index") + (f"?{address.query}" if address.query else "")
        page = response.url, response.headers.get("content-type", ""), response.body
        try:
            document, links, internal = run_with_limits(
                pages.read, *page, self._job.path(inner), self._job.settings.company
            )
            old = self._job.known.get(url, Page()).document
            if (
                old
                and block_pages.is_replaced(old, document)
                and run_with_limits(block_pages.is_block_page, old, document, response.body)
            ):
                self._blocked.append(url)
        except ReadProblem as problem:
            raise FetchFailed(f"{response.url} cannot be read as a web page. {problem}") from problem
        links = tuple(filter(self._is_under, links))
        return Page(document=document, digest=_digest(response), links=links, internal=internal)

    def _is_under(self, url: str) -> bool:
        path = urlsplit(url).path
        could_be_a_page = "html" in (mimetypes.guess_type(path)[0] or "html")
        return bool(
            self._under and f"{path}/".startswith(self._under) and could_be_a_page and self._host.is_same_host(url)
        )


def _digest(response: WebResponse) -> str:
    return content_hash(response.url.encode() + response.body)


def _validators(response: WebResponse) -> dict[str, str]:
    """Returns the headers with which the next sync can ask for the page only if it has changed."""
    if (etag := response.headers.get("etag", "")) and etag.isascii():
        return {"If-None-Match": etag}
    with suppress(KeyError, TypeError, ValueError):
        modified, sent = (parsedate_to_datetime(response.headers[name]) for name in ("last-modified", "date"))
        # Last-Modified has whole seconds, so a page sent in the second of its edit could change again unnoticed.
        if modified < sent:
            return {"If-Modified-Since": response.headers["last-modified"]}
    return {}
