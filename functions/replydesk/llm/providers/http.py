"""The HTTP transport for every request to a model. It limits the request's total time and the response's size.

The SDKs' own transports limit neither. Their timeouts apply to each read, so a server that sends a byte at a time never
trips one. Here a timer shuts the socket down when the time is up. The transport is built on urllib3, which botocore has
loaded already, so that a call to Bedrock loads no second HTTP library.
"""

import os
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

import urllib3
from botocore.httpsession import ProxyConfiguration, get_cert_path
from botocore.utils import get_environ_proxies
from urllib3.connection import HTTPConnection, HTTPSConnection

from replydesk.domain.deadline import Deadline, TimedSockets
from replydesk.domain.errors import StepError
from replydesk.llm.providers import errors

if TYPE_CHECKING:
    import httpx

MAX_RESPONSE_BYTES = 16 * 2**20
"""Applies both as sent and after decompression. The largest real response, a batch of embeddings, is about 3 MB."""
MAX_IDLE_SECONDS = 5
"""A connection that was idle for longer is not reused: the network may have dropped it, and we never retry."""


class HttpResponse(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes
    """Complete, and already decompressed."""


class _ThreadState(threading.local):
    """Each thread has its own connections, so that cutting off one thread's request does not disturb another's."""

    def __init__(self) -> None:
        self.pools: dict[tuple[str | None, str | None], urllib3.PoolManager] = {}
        self.sockets = TimedSockets()
        self.last_used = 0.0
        # These two describe the request in progress.
        self.responded = self.too_large = False


_state = _ThreadState()


@contextmanager
def exchange(model: str, timeout: float, deadline: Deadline | None = None) -> Iterator[None]:
    """Wrap one request to a model and the parsing of its response.

    The request is cut off after `timeout` seconds, or at `deadline` if that is sooner. Passing `deadline` raises
    `OutOfTime`, and a failure of the server or the network raises a `ModelError`. A bug of ours is raised unchanged.
    """
    seconds = deadline.left(timeout) if deadline else timeout
    _state.responded = _state.too_large = False
    with _state.sockets.time_limit(seconds):
        try:
            yield
        except Exception as error:
            if deadline:
                deadline.left()  # Raises OutOfTime if the deadline has passed.
            # The SDKs wrap the transport's errors, so the error's type cannot identify these two cases.
            if _state.too_large:
                raise errors.too_large(model, MAX_RESPONSE_BYTES) from None
            if _state.sockets.deadline.has_passed():
                raise errors.too_slow(model, timeout) from None
            if isinstance(error, urllib3.exceptions.HTTPError):
                raise errors.unreachable(model) from error
            # A response of the wrong shape can make a parser raise anything. An error before any response is our bug.
            if _state.responded and not isinstance(error, StepError):
                raise errors.bad_response(model) from None
            raise


def send(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None, ca_bundle: str | None = None
) -> HttpResponse:
    """Make one request, with no retries or redirects. Call it inside `exchange`, which sets the time limit."""
    response = _pool_for(url, ca_bundle).urlopen(
        method,
        url,
        headers=headers,
        body=body,
        timeout=_state.sockets.deadline.left(),
        retries=False,
        redirect=False,
        preload_content=False,
        decode_content=False,
    )
    _state.responded = True
    content = _read_body(response)
    _state.last_used = time.monotonic()
    kept = {name.lower(): value for name, value in response.headers.itermerged() if name.lower() != "content-encoding"}
    return HttpResponse(response.status, kept | {"content-length": str(len(content))}, content)


def client() -> "httpx.Client":
    """Return an httpx client whose requests go through `send`, for calls to OpenAI-compatible servers."""
    from replydesk.llm.providers.httpx_adapter import shared_client

    return shared_client(send)


def _read_body(response: urllib3.BaseHTTPResponse) -> bytes:
    """Read and decompress the body, and stop as soon as either form of it exceeds the size limit."""
    sent = bytearray()
    try:
        for chunk in response.stream(decode_content=False):
            sent += chunk
            _check_size(len(sent))
    except BaseException:
        response.close()
        raise
    encoding = {"content-encoding": response.headers.get("content-encoding", "")}
    body = urllib3.HTTPResponse(BytesIO(sent), encoding, preload_content=False).read(MAX_RESPONSE_BYTES + 1)
    _check_size(len(body))
    return body


def _check_size(size: int) -> None:
    if size > MAX_RESPONSE_BYTES:
        _state.too_large = True
        raise urllib3.exceptions.HTTPError("The response is too large.")


def _pool_for(url: str, ca_bundle: str | None) -> urllib3.PoolManager:
    """Return this thread's connection pool for a URL. It honours HTTPS_PROXY, NO_PROXY and their relatives."""
    proxies = get_environ_proxies(url)
    config = ProxyConfiguration({"http": proxies.get("all"), "https": proxies.get("all")} | proxies)
    proxy = config.proxy_url_for(url)
    if (pool := _state.pools.get((proxy, ca_bundle))) is None:
        ca_certs = ca_bundle or os.environ.get("SSL_CERT_FILE") or get_cert_path(True)
        if proxy:
            pool = urllib3.ProxyManager(proxy, proxy_headers=config.proxy_headers_for(proxy), ca_certs=ca_certs)
        else:
            pool = urllib3.PoolManager(ca_certs=ca_certs)
        pool.pool_classes_by_scheme = {"http": _HttpPool, "https": _HttpsPool}
        _state.pools[proxy, ca_bundle] = pool
    elif time.monotonic() - _state.last_used > MAX_IDLE_SECONDS:
        pool.clear()
    return pool


class _TracksSockets:
    """Records each socket that a urllib3 connection opens, plain or TLS, so that the timer can shut it down."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if isinstance(value, socket.socket):
            _state.sockets.add(value)


class _HttpConnection(_TracksSockets, HTTPConnection): ...


class _HttpsConnection(_TracksSockets, HTTPSConnection): ...


class _HttpPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _HttpConnection


class _HttpsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _HttpsConnection
