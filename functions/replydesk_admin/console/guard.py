"""Stands before every route. Loopback is open to other users of the computer, and to any page in the browser.

The token keeps out the first. Host keeps out a page whose name was pointed at loopback, and Origin one that posts here.
"""

import base64
import hashlib
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from replydesk_admin.console.wording import prose

LARGEST_BODY = 41 * 1024 * 1024
"""The largest mail, and the form around it."""

_OUR_HOSTS = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_READING = ("GET", "HEAD")
_NO_TOKEN = "The console needs its token. Open the link that `replydesk serve` printed; it is new at each start."

# A visitor with no token cannot fetch the style sheet.
_STYLE = "html{color-scheme:light dark;font:16px/1.5 system-ui}body{max-width:30rem;margin:20vh auto;padding:1rem}"
_REFUSAL = (
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">'
    "<title>replydesk</title><style>{style}</style><h1>replydesk</h1><p>{message}</p></html>"
)
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; "
    f"style-src 'self' 'sha256-{base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    # Not `no-referrer`, under which a browser posts our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    token: str
    cookie: str
    """Its name. Cookies ignore the port, so each console needs one of its own."""

    async def __call__(self, request: Request, forward: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = self._refusal(request)
        response = _refuse(request, *refusal) if refusal else await forward(request)
        if not refusal and self._is_token(request.query_params.get("token")):
            response.set_cookie(self.cookie, self.token, httponly=True, samesite="lax")
        response.headers.update(_HEADERS)
        # Customers' mail must not outlive its erasure in a browser's cache.
        response.headers["Cache-Control"] = "no-cache" if request.scope["path"].startswith("/static/") else "no-store"
        return response

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        reading = request.method in _READING
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        bearer = scheme.lower() == "bearer" and self._is_token(credentials.strip())
        linked = reading and self._is_token(request.query_params.get("token"))
        length = request.headers.get("content-length", "0")
        if not _OUR_HOSTS.fullmatch(host):
            return 403, "The console answers only as 127.0.0.1 or localhost."
        if origin not in (None, f"http://{host}"):
            return 403, "The console takes no requests from other sites."
        if not (bearer or linked or self._is_token(request.cookies.get(self.cookie))):
            return 401, _NO_TOKEN
        if not (reading or origin or bearer):
            return 403, "A change needs the console's own Origin, or the token as `Authorization: Bearer`."
        if not length.isdecimal() or int(length) > LARGEST_BODY:
            return 413, "That is too large. The limit for a mail is 40 MB, as it is in SES."
        return None

    def _is_token(self, given: str | None) -> bool:
        return given is not None and secrets.compare_digest(given.encode(errors="replace"), self.token.encode())


def wants_json(request: Request) -> bool:
    return str(request.scope["path"]).startswith(("/api/", "/openapi.json"))


def _refuse(request: Request, status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    if wants_json(request):
        return JSONResponse({"detail": message}, status, headers)
    return HTMLResponse(_REFUSAL.format(style=_STYLE, message=prose(message)), status, headers)
