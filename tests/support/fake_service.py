"""The base of the fakes that connectors are tested against: a JSON server on loopback that can be made to fail.

with FakeStripe() as fake:
    fake.fail(Answer(429), times=3)                         # the next three requests
    fake.fail(DROP, when=fake.is_write, after=True)         # make the next write, and lose its answer
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

CUSTOMER = "dana@customer.example"
SIMILAR = "dana@customer.example.org"
"""Another customer, whom a search for CUSTOMER also finds."""


class Received(NamedTuple):
    method: str
    target: str
    """The path and the query, exactly as they were sent."""
    headers: object
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))


@dataclass
class Answer:
    status: int
    body: object = field(default_factory=dict)
    """Bytes are sent as they are, and anything else as JSON."""
    headers: dict = field(default_factory=dict)


DROP = "Close the connection with no answer."
HANG = "Say nothing until the fake is closed."


@dataclass
class _Fault:
    answer: object
    when: object
    times: float
    after: bool


class FakeService:
    """A subclass gives `answer`, and adds to `changes` whenever it changes a record."""

    def __init__(self):
        self.requests, self.changes, self.faults = [], [], []
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        raise NotImplementedError

    def is_write(self, request):
        return request.method != "GET"

    def fail(self, answer, *, when=lambda request: True, times=float("inf"), after=False):
        """Give `answer` to the requests that `when` picks. With `after`, each request has its effect first."""
        self.faults.append(_Fault(answer, when, times, after))

    def respond(self, request):
        with self._lock:
            self.requests.append(request)
            fault = next((each for each in self.faults if each.times > 0 and each.when(request)), None)
            if fault is None:
                return self.answer(request)
            fault.times -= 1
            if fault.after:
                self.answer(request)
        if fault.answer is HANG:
            self._closing.wait()
        return fault.answer


class _Handler(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.fake.respond(Received(self.command, self.path, self.headers, body))
        if not isinstance(answer, Answer):
            self.close_connection = True
            return
        content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **answer.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass
