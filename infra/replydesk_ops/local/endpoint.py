"""Serves the local stack over HTTP, for functions that run in another process, such as under `sam local invoke`.

The server listens only on loopback. Web pages can reach loopback too, so a request must also have a local Host header,
have none of the headers that browsers add, and have a header that would need a CORS preflight.
"""

import json
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from replydesk.domain.errors import StepError, UserError
from replydesk_ops.local.loopback import HOST
from replydesk_ops.local.server_urls import announcing
from replydesk_ops.local.stack import LocalStack
from replydesk_ops.local.wire import AwsCall, AwsResponse, error_response

_DEFAULT_PORT = 8026
DEFAULT_URL = f"http://{HOST}:{_DEFAULT_PORT}"

_LOCAL_HOSTS = re.compile(r"(127\.0\.0\.1|localhost|host\.docker\.internal)(:\d+)?", re.IGNORECASE)
_SIGNED_SERVICE = re.compile(r"Credential=[^/]+/\d+/[^/]+/([a-z0-9-]+)/aws4_request")


@contextmanager
def serve_aws(stack: LocalStack) -> Iterator[str]:
    """Serve the stack and yield its URL. Each request locks the home, so the caller must not hold that lock.

    It uses the default port if it is free, because settings files may refer to it, and otherwise any free port.
    """
    with _listen(stack) as server, announcing(stack.home, "endpoint", url := f"http://{HOST}:{server.server_port}"):
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        try:
            yield url
        finally:
            server.shutdown()


def _listen(stack: LocalStack) -> ThreadingHTTPServer:
    handler = partial(_Handler, stack)
    with suppress(OSError):
        return ThreadingHTTPServer((HOST, _DEFAULT_PORT), handler)
    return ThreadingHTTPServer((HOST, 0), handler)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, stack: LocalStack, *connection: Any) -> None:
        self._stack = stack
        super().__init__(*connection)

    def _serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "0")
        if _from_a_program(headers) and length.isdecimal():
            self._send(self._respond(headers, self.rfile.read(int(length))))
        else:
            self.close_connection = True
            self._send(error_response("AccessDenied", "Only an SDK on this computer may call the local stack", 403))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve  # noqa: N815 - http.server's names

    def _respond(self, headers: dict[str, str], body: bytes) -> AwsResponse:
        if (self.command, self.path) == ("POST", "/v1/embeddings"):
            return _embeddings(body)
        if not (signed := _SIGNED_SERVICE.search(headers.get("authorization", ""))):
            return error_response("MissingAuthenticationToken", "The request is not signed. Any keys will do", 403)
        operation = headers.get("x-amz-target", "").rpartition(".")[2]
        try:
            return self._stack.aws.handle(AwsCall(signed[1], self.command, self.path, headers, body, operation))
        except (ValueError, LookupError, TypeError) as error:
            return error_response("ValidationException", f"The local stack cannot read this request: {error!r}")

    def _send(self, response: AwsResponse) -> None:
        self.send_response_only(response.status)
        length = {} if self.command == "HEAD" else {"content-length": str(len(response.body))}
        for name, value in {**response.headers, **length}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    def log_message(self, *_: object) -> None:
        """Log nothing, so that requests do not clutter the output of `replydesk serve`."""


def _from_a_program(headers: Mapping[str, str]) -> bool:
    """Return whether the request came from a program on this computer, and not from a web page."""
    from_a_page = "origin" in headers or "sec-fetch-site" in headers
    needs_preflight = "authorization" in headers or headers.get("content-type", "").startswith("application/json")
    return bool(_LOCAL_HOSTS.fullmatch(headers.get("host", ""))) and needs_preflight and not from_a_page


def _embeddings(body: bytes) -> AwsResponse:
    """Serve the keyless embedder through OpenAI's API, because a function's zip has no ONNX runtime to run it."""
    from replydesk_ops.keyless.minilm import MiniLM

    try:
        given = json.loads(body)["input"]
    except (ValueError, LookupError, TypeError):
        given = None
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        return _json({"error": {"message": "`input` must be a text or a list of texts."}}, 400)
    try:
        embedder = MiniLM()
        vectors = embedder.get_text_embedding_batch(texts)
    except (UserError, StepError) as error:
        return _json({"error": {"message": str(error)}}, 503)
    rows = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(vectors)]
    return _json({"object": "list", "model": embedder.model_name, "data": rows})


def _json(payload: object, status: int = 200) -> AwsResponse:
    return AwsResponse(status, {"content-type": "application/json"}, json.dumps(payload).encode())
