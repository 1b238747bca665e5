"""The connection to a model's server, cut when a call runs late.

A socket's own timeout is not enough: a server that drips bytes never trips it.
"""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any
from weakref import WeakSet

import httpx

from replydesk.domain.deadline import Deadline, cut_off
from replydesk.domain.errors import Fault
from replydesk.models.providers import faults


class _Line(threading.local):
    """One thread's sockets and its call in hand, so that cutting one call leaves other threads' alone."""

    def __init__(self) -> None:
        self.sockets: WeakSet[socket.socket] = WeakSet()
        self.deadline, self.answered = Deadline(), False
        self.client = lru_cache(_new_client)


def client(ca_bundle: str | None = None) -> httpx.Client:
    """For use inside `exchange`. It is kept, so that a warm function does not shake hands again for each email."""
    return _line.client(ca_bundle)


@contextmanager
def exchange(model: str, timeout: float, deadline: Deadline | None = None) -> Iterator[None]:
    """Around one request and the parsing of its response. What is the provider's doing becomes a fault."""
    seconds = deadline.left(timeout) if deadline else timeout
    _line.deadline, _line.answered, sockets = Deadline(seconds), False, _line.sockets
    with cut_off(seconds, lambda: _cut(sockets)):
        try:
            yield
        except Exception as error:
            if deadline:
                deadline.left()
            if _line.deadline.has_passed():
                raise faults.too_slow(model, timeout) from None
            if isinstance(error, httpx.HTTPError | httpx.InvalidURL):
                raise faults.unreachable(model) from error
            # Parsers trust a response's shape, and fail anyhow on another. Before there is one, the bug is ours.
            if _line.answered and not isinstance(error, Fault):
                raise faults.nonsense(model) from None
            raise


def _new_client(ca_bundle: str | None) -> httpx.Client:
    verify = ssl.create_default_context(cafile=ca_bundle) if ca_bundle else True
    return httpx.Client(verify=verify, event_hooks={"request": [_on_request], "response": [_on_response]})


def _on_request(request: httpx.Request) -> None:
    request.extensions |= {"timeout": httpx.Timeout(_line.deadline.left()).as_dict(), "trace": _on_trace}


def _on_trace(event: str, facts: dict[str, Any]) -> None:
    if event.endswith(("connect_tcp.complete", "start_tls.complete")):
        _line.sockets.add(facts["return_value"].get_extra_info("socket"))
        _line.deadline.left()  # It may have been opened just too late to be cut.


def _on_response(_: httpx.Response) -> None:
    _line.answered = True


def _cut(sockets: WeakSet[socket.socket]) -> None:
    for each in sockets.copy():
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


_line = _Line()
