"""An HTTP client for one host, which obeys robots.txt, limits time and size, and never leaves that host."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple, Self

import httpx
from protego import Protego

from replydesk.domain.deadline import Deadline, OutOfTime
from replydesk.tools.web import USER_AGENT, BoundedClient, NotPublic, require_public, retry_after
from replydesk_admin.ingest.sources.job import FetchFailed

PAGE_MIB = 5
LIST_MIB = 50
TOTAL_MIB = 1000
PAGE_SECONDS = 30
"""The limit for a whole request. A server that sends a byte at a time would never trigger a read timeout."""
LIST_SECONDS = 60
_MAX_REDIRECTS = 5
_PAUSES = (0.5, 1, 2)


class OffLimits(FetchFailed):
    """The page may not or cannot be read: it is on another host, forbidden, gone or not a web page."""


class LimitReached(FetchFailed):
    """A limit on time, size or pages was reached, so nothing more is fetched from this source in this sync."""


class WebResponse(NamedTuple):
    url: str
    """The final URL, after any redirects."""
    status: int
    headers: httpx.Headers
    body: bytes


class Host:
    """Fetches URLs from one host, with retries and any crawl delay. Threads may share an instance."""

    def __init__(self, url: str, deadline: Deadline, *, local: bool) -> None:
        self._start_url, self._deadline = httpx.URL(url), deadline
        self._public_only = not local
        try:
            if self._public_only:
                require_public(url)
        except NotPublic:
            raise _not_public(url) from None
        self._connections: dict[int, BoundedClient] = {}
        self._robots = Protego.parse("")
        self._lock = threading.Lock()
        self._not_before, self._spacing, self._bytes = 0.0, 0.0, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for connection in self._connections.values():
            connection.close()

    def is_same_host(self, url: str) -> bool:
        """Whether a URL has this host and port. Plain HTTP may be upgraded to HTTPS, but never the reverse."""
        try:
            other = httpx.URL(url)
        except httpx.InvalidURL:
            return False
        # Compare `raw_host`, because `host` raises for a name that is not valid IDNA, such as one with an emoji.
        same = (other.raw_host, other.port, other.userinfo) == (self._start_url.raw_host, self._start_url.port, b"")
        return same and other.scheme in (self._start_url.scheme, "https")

    def require_allowed(self, url: str) -> None:
        if not self.is_same_host(url):
            raise OffLimits(f"It leads to {url}, outside {self._start_url.copy_with(raw_path=b'/')}.")
        if not self._robots.can_fetch(url, USER_AGENT):
            raise OffLimits(f"robots.txt forbids {url}.")

    def obey_robots(self) -> None:
        """Loads robots.txt. As in RFC 9309, a missing file allows everything, and a server error stops the fetch."""
        with suppress(OffLimits):
            if (response := self.get(str(self._start_url.join("/robots.txt")))).status == 200:
                self._robots = Protego.parse(response.body.decode("utf-8-sig", "replace"))
                self._spacing = self._robots.crawl_delay(USER_AGENT) or 0

    def get(
        self,
        url: str,
        headers: Mapping[str, str] | None = None,
        max_mib: int = PAGE_MIB,
        wanted: Callable[[str], bool] = lambda content_type: True,
    ) -> WebResponse:
        """Fetches a URL and follows its redirects. The body is left empty unless `wanted` accepts its content type."""
        asked = url
        for _ in range(_MAX_REDIRECTS + 1):
            self.require_allowed(url)
            response = self._get_with_retries(url, headers, max_mib, wanted)
            if response.status not in (301, 302, 303, 307, 308):
                return response
            url = str(httpx.URL(url).join(response.headers.get("location", "")).copy_with(fragment=None))
        raise FetchFailed(f"{asked} redirects more than {_MAX_REDIRECTS} times.")

    def _get_with_retries(
        self, url: str, headers: Mapping[str, str] | None, max_mib: int, wanted: Callable[[str], bool]
    ) -> WebResponse:
        seconds = LIST_SECONDS if max_mib > PAGE_MIB else PAGE_SECONDS
        for pause in (*_PAUSES, None):
            try:
                self._wait_for_turn()
                with self._connection().stream("GET", url, headers, self._deadline.left(seconds)) as response:
                    status = response.status_code
                    if status not in (408, 429) and status < 500:
                        is_wanted = status == 200 and wanted(response.headers.get("content-type", "").lower())
                        return WebResponse(
                            url, status, response.headers, self._body(response, max_mib) if is_wanted else b""
                        )
                    cause, server_wait = f"answered {status}", retry_after(response.headers)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                cause, server_wait = f"could not be fetched ({str(error) or type(error).__name__})", 0
            except NotPublic:
                raise _not_public(url) from None
            except (OutOfTime, TimeoutError):
                if self._deadline.has_passed():
                    raise LimitReached("The time limit for a sync was met.") from None
                # A request that timed out is not retried, since that would hold up the sync for as long again.
                raise FetchFailed(f"{url} took more than {seconds} seconds.") from None
            with self._lock:
                self._not_before = max(self._not_before, time.monotonic() + max(server_wait, pause or 0))
        raise FetchFailed(f"{url} {cause}.")

    def _connection(self) -> BoundedClient:
        if (thread := threading.get_ident()) not in self._connections:
            self._connections[thread] = BoundedClient(str(self._start_url), public_only=self._public_only)
        return self._connections[thread]

    def _wait_for_turn(self) -> None:
        while True:
            with self._lock:
                if (wait := self._not_before - time.monotonic()) <= 0:
                    self._not_before = time.monotonic() + self._spacing
                    return
            if wait > self._deadline.left():
                raise LimitReached(
                    f"{self._start_url.host} asks for a wait of {wait:.0f} seconds, past a sync's time limit."
                )
            time.sleep(wait)

    def _body(self, response: httpx.Response, max_mib: int) -> bytes:
        body = bytearray()
        for chunk in response.iter_bytes():
            self._deadline.left()
            body += chunk
            with self._lock:
                self._bytes += len(chunk)
            if self._bytes > TOTAL_MIB * 2**20:
                raise LimitReached(f"The limit of {TOTAL_MIB} MiB for a source was met.")
            if len(body) > max_mib * 2**20:
                raise FetchFailed(f"{response.url} is over the limit of {max_mib} MiB.")
        return bytes(body)


def _not_public(url: str) -> FetchFailed:
    return FetchFailed(f"A stack fetches only from a public https:// address, which {url} is not.")
