"""Runs the hosted console in tests: a stand-in for API Gateway, and an OpenID provider on loopback."""

import base64
import json
import pkgutil
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from operator import attrgetter, itemgetter
from urllib.parse import urlsplit

import httpx
from fastapi.routing import iter_route_contexts

from replydesk_admin.console import hosted, static_files
from replydesk_admin.console.app import create_app
from replydesk_admin.console.console_request import ConsoleConfig
from replydesk_ops.local.aws import calling_as
from replydesk_ops.local.template import load_template

ORIGIN = "https://console.example"
HANDLER = load_template().document["Resources"]["ConsoleFunction"]["Properties"]["Handler"]
PAGE_QUERY = {"document": "billing/refunds.md"}
PAYLOAD = 6 * 2**20


def variables(origin=ORIGIN, issuer="http://127.0.0.1:1"):
    """Returns the environment variables that the template sets for the console function alone."""
    return {
        "REPLYDESK_CONSOLE": "oidc",
        "REPLYDESK_CONSOLE_URL": origin,
        "REPLYDESK_USER_POOL": "",
        "REPLYDESK_OIDC_ISSUER": issuer,
        "REPLYDESK_OIDC_CLIENT_ID": "console",
        "REPLYDESK_OIDC_CLIENT_SECRET": "",
    }


def host(services, monkeypatch, **where):
    """Makes the next invocation a cold start of the hosted console that uses these services."""
    for name, value in (variables(**where) | {"POWERTOOLS_SERVICE_NAME": "support"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(hosted, "deployed_services", lambda: services)
    hosted.deployed_app.cache_clear()


def example_path(path, **ids):
    """Fills in a route's path. An id that is not given is `1`, which names nothing."""
    values = {"page": "departments", "form_name": "rules", "table": "days" if path.endswith(".csv") else "rules"} | ids
    return re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], "1"), path)


def routes(app, **ids):
    """Lists every method and path that the app serves, except the two sign-in routes."""
    found = {("GET", f"{static_files.prefix()}/icon.svg")}
    for route in iter_route_contexts(app.routes):
        found |= {(method, example_path(route.path, **ids)) for method in route.methods or ()}
    return sorted(found - {("GET", "/auth/sign-in"), ("GET", "/auth/callback")})


def pages(email_id, thread_id):
    """Lists every path that can be opened with GET, given one email that has no attachment and no rerun."""
    found = routes(create_app(ConsoleConfig(None), 0), email_id=email_id, thread_id=thread_id)
    return [
        path for method, path in found if method == "GET" and "1" not in path.split("/") and not path.endswith("/rerun")
    ]


def in_process(event):
    with calling_as("console"):
        return pkgutil.resolve_name(HANDLER)(event, None)


def through_gateway(method, url, headers, body, invoke=in_process):
    """Invokes the handler as an HTTP API does, in payload format 2.0. Returns the status, headers and body."""
    address, headers = urlsplit(url), {name.lower(): value for name, value in headers.items()}
    event = {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": address.path,
        "rawQueryString": address.query,
        **({"cookies": headers.pop("cookie").split("; ")} if "cookie" in headers else {}),
        "headers": headers | {"x-forwarded-proto": address.scheme, "x-forwarded-port": str(address.port or 443)},
        "requestContext": {"http": {"method": method, "path": address.path, "sourceIp": "127.0.0.1"}},
        "body": base64.b64encode(body).decode(),
        "isBase64Encoded": True,
    }
    assert len(json.dumps(event)) <= PAYLOAD
    answer = invoke(event)
    assert len(json.dumps(answer)) <= PAYLOAD
    content = base64.b64decode(answer["body"]) if answer.get("isBase64Encoded") else answer["body"].encode()
    cookies = [("set-cookie", cookie) for cookie in answer.get("cookies", ())]
    return answer["statusCode"], [*answer["headers"].items(), *cookies], content


def client(invoke=in_process, **options):
    def send(request):
        status, headers, body = through_gateway(
            request.method, str(request.url), request.headers, request.read(), invoke
        )
        return httpx.Response(status, headers=headers, content=body)

    return httpx.Client(transport=httpx.MockTransport(send), base_url=ORIGIN, **options)


@contextmanager
def gateway():
    """Serves the console on a port and yields its origin. Browsers accept secure cookies from loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Gateway) as server:
        server.sandbox = threading.Lock()
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def provider(monkeypatch):
    """Runs an OpenID provider. Yields its issuer URL, and the parameters of its last request to each path."""
    import flask
    from authlib.oauth2.rfc6749 import AuthorizationCodeGrant
    from oidc_provider_mock import app
    from werkzeug.serving import make_server

    if version("oidc-provider-mock").startswith("0.3."):
        _bridge(monkeypatch)
    # Accept a client that has no secret, as Cognito does.
    monkeypatch.setattr(AuthorizationCodeGrant, "TOKEN_ENDPOINT_AUTH_METHODS", ["client_secret_basic", "none"])
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.1")
    asked, site = {}, app(require_nonce=True)
    site.before_request(lambda: asked.update({flask.request.path: flask.request.values.to_dict()}))
    server = make_server("127.0.0.1", 0, site, threaded=True)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
    try:
        # The console is at 127.0.0.1, so a browser treats `localhost` as another site.
        yield f"http://localhost:{server.server_port}", asked
    finally:
        server.shutdown()
        server.server_close()


def _bridge(monkeypatch):
    """Restores the older Authlib names that the mock provider's last release for Python 3.11 still uses."""
    from authlib.oauth2 import OAuth2Request
    from authlib.oidc.core import OpenIDCode

    for name in ("data", "redirect_uri"):
        monkeypatch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), raising=False)
    for name, read in {
        "resolve_client_private_key": itemgetter("key"),
        "get_client_algorithm": itemgetter("alg"),
        "get_client_claims": lambda config: {"iss": config["iss"]},
    }.items():
        monkeypatch.setattr(OpenIDCode, name, lambda self, client, read=read: read(self.get_jwt_config(None)))


def enrol(issuer, subject, **claims):
    httpx.put(f"{issuer}/users/{subject}", json=claims, trust_env=False).raise_for_status()


def authorise(browser, subject, onward="/"):
    """Signs in at the provider, and returns the callback URL that it redirects the browser to."""
    away = browser.get("/auth/sign-in", params={"next": onward}).headers["location"]
    answer = httpx.post(away, data={"sub": subject}, trust_env=False)
    assert answer.is_redirect, answer.text
    return answer.headers["location"]


class _Gateway(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.sandbox:
            url = f"http://{self.headers['Host']}{self.path}"
            status, headers, content = through_gateway(self.command, url, self.headers, body)
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        """Keeps the access log out of the test output."""
