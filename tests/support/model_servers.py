"""Fake Bedrock and OpenAI-compatible servers on loopback. They can be scripted, and reject what the real ones reject.

    with OpenAIServer() as server:                    # or BedrockServer()
        settings = Settings(model=server.provider(), embedding=server.provider(embedding=True))
        text = server.toml()                          # or: the [model] and [embedding] tables of replydesk.toml

        server.script("draft", call("search_documents", query="refund"), reply("It takes 5 days.", "S1"))
        server.script("judge", verdict(supported=False))
        server.script("triage", HttpError(429), Slow(2), Raw("<html>"))
        server.always("embed", HttpError(500))            # until `reset`
        ...
        assert "4111" not in server.asked("draft")[0].text

A request's kind is `triage`, `draft`, `judge`, `suggestion`, `grade` or `embed`. A step is one scripted response, or a
function that takes the `Request` and returns one. To a request for structured output, a scripted call is sent as JSON.

With nothing scripted, `simple_model` answers: it routes by word overlap, quotes the best passage or hands
over, approves as judge, and embeds by hashed words. `refused` lists the requests that broke the service's rules.
"""

import json
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from replydesk.domain.settings import Provider
from replydesk.llm.chat import refused_schemas
from tests.support import model_wire, simple_model
from tests.support.model_wire import InvalidRequest, Request, Says

__all__ = [
    *("BedrockServer", "OpenAIServer", "Request"),
    *("Drop", "HttpError", "Raw", "Says", "Slow", "call", "hand_over", "reply", "route", "verdict"),
]


@dataclass(frozen=True)
class HttpError:
    """Respond with an error in the service's own format. The code defaults to the usual one for the status."""

    status: int
    code: str | None = None
    message: str = "Scripted fault."


@dataclass(frozen=True)
class Raw:
    """Respond with exactly this body. A body that is not bytes or a string is encoded as JSON."""

    body: object
    content_type: str = "application/json"
    status: int = 200


@dataclass(frozen=True)
class Slow:
    """Wait, and then respond with `then`, or as `simple_model` would if that is None."""

    seconds: float
    then: object = None


@dataclass(frozen=True)
class Drop:
    """Close the connection with no answer."""


def call(tool, /, **arguments):
    return Says(calls=((tool, arguments),))


def reply(text, *citations):
    return call("submit_reply", reply=text, citations=list(citations))


def hand_over(reason="The documents do not say.", needs_person=False):
    return call("hand_over", reason=reason, needs_person=needs_person)


def route(department, needs_person="none", **fields):
    return call(
        "route_email",
        department=department,
        needs_person=needs_person,
        **{"secrets": [], "confirms": False, "chases": 0} | fields,
    )


def verdict(problem="", **answers):
    return call("give_verdict", **simple_model.ALL_IS_WELL | answers, problem=problem)


@dataclass
class ModelServer:
    key: str | None = None
    """If set, any other API key is refused. Bedrock checks only that a request is signed for it."""
    requests: list[Request] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def __enter__(self):
        self._steps, self._always = defaultdict(deque), {}
        self._closing = threading.Event()
        self._wire = self.wire(self.key)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        threading.Thread(target=self._http.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_):
        refused_schemas.clear()  # The next server may get this one's port.
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._http.server_port}{self.wire.ROOT}"

    def provider(self, embedding=False, **settings):
        name = self.wire.EMBEDDER if embedding else self.wire.CHAT
        return Provider(
            **{"provider": self.wire.PROVIDER, "name": name, "base_url": self.url, "timeout": 30, **settings}
        )

    def toml(self, model=True, embedding=True):
        tables = [("model", self.wire.CHAT)] * model + [("embedding", self.wire.EMBEDDER)] * embedding
        return "".join(
            f'\n[{table}]\nprovider = "{self.wire.PROVIDER}"\nname = "{name}"\nbase_url = "{self.url}"\ntimeout = 30\n'
            for table, name in tables
        )

    def script(self, kind, *steps):
        """Queue responses for the next requests of this kind."""
        self._steps[kind].extend(steps)

    def always(self, kind, step):
        """Set the response to requests of this kind for whenever the queue is empty."""
        self._always[kind] = step

    def reset(self):
        for record in (self._steps, self._always, self.requests, self.refused, refused_schemas):
            record.clear()

    def asked(self, kind):
        """Return the requests of this kind that were received."""
        return [request for request in self.requests if request.kind == kind]

    def respond(self, path, headers, payload):
        try:
            request = self._wire.read(path, headers, payload)
        except InvalidRequest as refusal:
            self.refused.append(refusal.message)
            return self._wire.error(refusal.status, None, refusal.message)
        self.requests.append(request)
        queue = self._steps[request.kind]
        return self._play(queue.popleft() if queue else self._always.get(request.kind), request)

    def _play(self, step, request):
        match step:
            case None if request.kind == "embed":
                return self._play([simple_model.embed(text, request.dimensions) for text in request.inputs], request)
            case None:
                return self._play(simple_model.answer(request), request)
            case list(vectors):
                return 200, {}, self._wire.vectors(request, vectors)
            case Says():
                return 200, {}, self._wire.says(request, step.as_json(*request.tools) if request.structured else step)
            case HttpError(status, code, message):
                return self._wire.error(status, code, message)
            case Raw(body, content_type, status):
                return status, {"Content-Type": content_type}, body
            case Slow(seconds, then):
                return None if self._closing.wait(seconds) else self._play(then, request)
            case Drop():
                return None
        return self._play(step(request), request)


class OpenAIServer(ModelServer):
    wire = model_wire.OpenAI


class BedrockServer(ModelServer):
    wire = model_wire.Bedrock


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if response := self.server.model.respond(self.path, self.headers, payload):
            status, headers, body = response
            content = (
                body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
            )
            try:
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)
            except ConnectionError:
                self.close_connection = True  # The client timed out, as the test intended.

    def log_message(self, *_):
        """Log nothing, or the lines would appear in the output of the command under test."""
