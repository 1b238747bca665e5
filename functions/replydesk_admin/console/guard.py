"""Authenticates every request and sets the security headers.

A guard is middleware, so a route that is added later is protected without having to opt in.
"""

import base64
import hashlib
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool

from replydesk.domain import rating_links
from replydesk.domain.errors import UserError
from replydesk.store.damage import skipping_damaged_runs
from replydesk_admin.console import auditing, static_files
from replydesk_admin.console.formatting import code_spans
from replydesk_admin.operate import access
from replydesk_admin.operate.access import Principal

CallNext = Callable[[Request], Awaitable[Response]]

MAX_BODY_BYTES = 41 * 1024 * 1024
"""Enough for SES's largest email, 40 MB, and the form that carries it."""
READ_METHODS = ("GET", "HEAD")

_MAX_IDS_IN_HEADER = 50
_OUR_HOSTS = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_NO_TOKEN = "The console needs its token. Open the link that `replydesk serve` printed; it is new at each start."

# The refusal page has an inline style, because a visitor with no token cannot fetch the style sheets.
_STYLE = "html{color-scheme:light dark;font:16px/1.5 system-ui}body{max-width:30rem;margin:20vh auto;padding:1rem}"
_REFUSAL_PAGE = (
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">'
    "<title>replydesk</title><style>{style}</style><h1>replydesk</h1><p>{message}</p>{sign_in_link}</html>"
)
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; "
    f"style-src 'self' 'sha256-{base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, browsers would post our own forms with `Origin: null`, which the guard refuses.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class RequestRefused(Exception):
    """Ends a request with this status and message. The response needs no template and no signed-in user."""

    status: int
    message: str
    sign_in: str | None = None
    """The URL of the sign-in page, if the response should link to it."""


class Guard(ABC):
    @abstractmethod
    def authenticate(self, request: Request) -> Principal | None:
        """Returns the user, or None for a sign-in route, which needs none. Raises `RequestRefused` otherwise."""

    async def __call__(self, request: Request, call_next: CallNext) -> Response:
        try:
            response = await self.handle(request, call_next)
        except RequestRefused as refusal:
            response = refusal_response(request, refusal)
        return with_security_headers(request, response)

    async def handle(self, request: Request, call_next: CallNext) -> Response:
        """Authenticates the request, runs its route and completes its audit entry."""
        if request.scope["path"].startswith(f"{rating_links.PATH}/"):
            # Customers have no account. Only the rating page is mounted here, and it checks the link's signature.
            return await call_next(request)
        request.state.person, request.state.about = await run_in_threadpool(self.authenticate, request), ()
        # A read may skip damaged records and report them. A write must fail instead, or it could miss one.
        with skipping_damaged_runs() if request.method in READ_METHODS else nullcontext(set[str]()) as left_out:
            request.state.left_out = left_out
            response = await call_next(request)
        if left_out:
            response.headers["Replydesk-Left-Out"] = ",".join(sorted(left_out)[:_MAX_IDS_IN_HEADER])
        # A full local disk raises UserError here. The work is done and its start was audited, so the request succeeds.
        with suppress(UserError):
            await run_in_threadpool(auditing.finish_entry, request, response.status_code)
        return response


@dataclass(frozen=True)
class LoopbackGuard(Guard):
    """The guard for `replydesk serve`.

    A loopback port can be reached by other users of the computer and by any page in the browser. The token keeps out
    other users. The Host check stops DNS rebinding, and the Origin check stops cross-site posts.
    """

    token: str
    cookie: str
    """The cookie's name. Browsers share cookies between ports, so each console needs its own name."""
    operator_name: str

    def authenticate(self, request: Request) -> Principal:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        reading, bearer = request.method in READ_METHODS, self._is_token(bearer_token(request))
        in_link = reading and self._is_token(request.query_params.get("token"))
        length = request.headers.get("content-length", "0")
        if not _OUR_HOSTS.fullmatch(host):
            raise RequestRefused(403, "The console answers only as 127.0.0.1 or localhost.")
        if origin not in (None, f"http://{host}"):
            raise RequestRefused(403, "The console takes no requests from other sites.")
        program = token_user(request)
        if not (program or bearer or in_link or self._is_token(request.cookies.get(self.cookie))):
            raise RequestRefused(401, _NO_TOKEN)
        if not (reading or origin or bearer or program):
            raise RequestRefused(
                403, "A change needs the console's own Origin, or the token as `Authorization: Bearer`."
            )
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            raise RequestRefused(413, "That is too large. The limit for a mail is 40 MB, as it is in SES.")
        return program or Principal(self.operator_name, "admin")

    async def handle(self, request: Request, call_next: CallNext) -> Response:
        response = await super().handle(request, call_next)
        if self._is_token(request.query_params.get("token")):
            response.set_cookie(self.cookie, self.token, httponly=True, samesite="lax")
        return response

    def _is_token(self, given: str | None) -> bool:
        return given is not None and secrets.compare_digest(given.encode(errors="replace"), self.token.encode())


def wants_json(request: Request) -> bool:
    return str(request.scope["path"]).startswith(("/api/", "/openapi.json"))


def bearer_token(request: Request) -> str:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    return credentials.strip() if scheme.lower() == "bearer" else ""


def token_user(request: Request) -> Principal | None:
    """Returns the user of a token from `tokens add`. Such a token works on the JSON routes, and not on pages."""
    return (
        access.authenticate_token(request.app.state.site.services, bearer_token(request))
        if wants_json(request)
        else None
    )


def with_security_headers(request: Request, response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers["Cache-Control"] = _cache_control(request, response)
    return response


def _cache_control(request: Request, response: Response) -> str:
    """Lets a browser cache only static files, so that a customer's mail does not outlive its erasure there."""
    is_static = request.scope["path"].startswith(f"{static_files.prefix()}/") and response.status_code in (200, 304)
    return "private, max-age=31536000, immutable" if is_static and "set-cookie" not in response.headers else "no-store"


def refusal_response(request: Request, refusal: RequestRefused) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
    if wants_json(request):
        return JSONResponse({"detail": refusal.message}, refusal.status, headers)
    sign_in_link = (
        Markup('<p><a href="{}" autofocus>Sign in</a></p>').format(refusal.sign_in) if refusal.sign_in else ""
    )
    page = _REFUSAL_PAGE.format(style=_STYLE, message=code_spans(refusal.message), sign_in_link=sign_in_link)
    return HTMLResponse(page, refusal.status, headers)
