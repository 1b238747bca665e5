"""An HTTP client with a limit on a request's whole time, which can be kept to public addresses.

The connectors and the site crawler share it. It follows no redirect.
"""

import ipaddress
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, NamedTuple, Self

import httpx

from replydesk.domain.deadline import Deadline, TimedSockets

USER_AGENT = "replydesk"
_TIMEOUT = 20
_PAUSES = (0.5, 1.5)
_MAX_PAUSE = 5
_MAX_ANSWER_BYTES = 5 * 2**20


class NotPublic(Exception):
    """The address is not a public `https://` one, so nothing was sent to it."""


class AnswerTooLarge(Exception):
    """The answer was not read to its end."""


class HttpAnswer(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes


class BoundedClient:
    """One thread's client for one host.

    With `public_only`, raises NotPublic if the URL is not public. Each connection's own address is checked too, before
    anything is sent, because a name may resolve differently the second time.
    """

    def __init__(self, url: str, *, public_only: bool) -> None:
        if public_only:
            require_public(url)
        # Through a proxy, the address that is connected to would be the proxy's, and could not be checked.
        by_proxy = not public_only and not any(each.is_loopback for each in _addresses(httpx.URL(url).host))
        self._client = httpx.Client(headers={"User-Agent": USER_AGENT}, verify=_tls_context(), trust_env=by_proxy)
        self._public_only = public_only
        self._sockets = TimedSockets()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def read(self, url: str, headers: Mapping[str, str] | None, deadline: Deadline) -> HttpAnswer:
        """GET a URL, with retries."""
        return with_retries(lambda: self.request("GET", url, headers, deadline.left()), deadline, time.sleep)

    def request(
        self, method: str, url: str, headers: Mapping[str, str] | None, seconds: float, content: bytes | None = None
    ) -> HttpAnswer:
        """Like `stream`, but read the whole answer. Raises AnswerTooLarge past 5 MiB."""
        body = bytearray()
        with self.stream(method, url, headers, seconds, content) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MAX_ANSWER_BYTES:
                    raise AnswerTooLarge
        return HttpAnswer(response.status_code, response.headers, bytes(body))

    @contextmanager
    def stream(
        self, method: str, url: str, headers: Mapping[str, str] | None, seconds: float, content: bytes | None = None
    ) -> Iterator[httpx.Response]:
        """Raises TimeoutError if the request and the caller's reading take more than `seconds` together."""

        def trace(event: str, facts: dict[str, Any]) -> None:
            if event.endswith(("connect_tcp.complete", "start_tls.complete")):
                connection = facts["return_value"]
                self._sockets.add(connection.get_extra_info("socket"))
                if self._public_only and not _is_public(connection.get_extra_info("server_addr")[0]):
                    connection.close()
                    raise NotPublic

        options: dict[str, Any] = {"timeout": min(seconds, _TIMEOUT), "extensions": {"trace": trace}}
        try:
            with (
                self._sockets.time_limit(seconds),
                self._client.stream(method, url, headers=headers, content=content, **options) as response,
            ):
                yield response
        except httpx.HTTPError:
            if not self._sockets.deadline.has_passed():
                raise
        # Check even if nothing failed, because a body with no Content-Length looks complete after it is cut off.
        if self._sockets.deadline.has_passed():
            raise TimeoutError


def with_retries(send: Callable[[], HttpAnswer], deadline: Deadline, sleep: Callable[[float], None]) -> HttpAnswer:
    """Send a request that changes nothing. Retry while there is time if the server is busy or the connection drops."""
    for pause in _PAUSES:
        try:
            answer = send()
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            sleep(deadline.left(pause))
            continue
        wait = max(pause, retry_after(answer.headers))
        if (answer.status not in (408, 429) and answer.status < 500) or wait >= deadline.left(_MAX_PAUSE):
            return answer
        sleep(wait)
    return send()


def retry_after(headers: httpx.Headers) -> float:
    """Returns the seconds to wait. The Retry-After header may give either seconds or a date."""
    stated = headers.get("retry-after", "").strip()
    try:
        return (
            float(stated) if stated.isdecimal() else (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds()
        )
    except (TypeError, ValueError):
        return 0


def is_same_origin(url: str, other: str) -> bool:
    one, two = httpx.URL(url), httpx.URL(other)
    return (one.scheme, one.raw_host, one.port, one.userinfo) == (two.scheme, two.raw_host, two.port, two.userinfo)


def require_public(url: str) -> None:
    named = httpx.URL(url)
    if named.scheme != "https" or not all(_is_public(str(each)) for each in _addresses(named.host)):
        raise NotPublic


@cache
def _tls_context() -> ssl.SSLContext:
    """Loading the certificates takes longer than most requests, so it is done once."""
    return httpx.create_ssl_context()


def _is_public(address: str) -> bool:
    return ipaddress.ip_address(address).is_global


def _addresses(host: str) -> list[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    try:
        return [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
    except (OSError, UnicodeError):
        # Behind a proxy, perhaps only the proxy can resolve the name. Otherwise the first request reports the error.
        return []
