"""The sign-in and sign-out routes. The provider identifies a person, and our user list decides if they may enter."""

import re
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from replydesk.runtime.services import Services
from replydesk_admin.console.console_request import redirect
from replydesk_admin.console.guard import RequestRefused
from replydesk_admin.console.hosted.provider import SignInAttempt
from replydesk_admin.operate import access, audit

SIGN_IN, CALLBACK = "/auth/sign-in", "/auth/callback"
# The `__Host-` prefix stops any other host, such as another API under amazonaws.com, from setting these cookies.
SESSION_COOKIE, _ATTEMPT_COOKIE = "__Host-replydesk", "__Host-replydesk-attempt"

_ATTEMPT_LIFE = timedelta(minutes=30)
_LOCAL_PATH = re.compile(r"/(?![/\\]|auth/)[!-~]{0,1000}")

router = APIRouter()


@router.get(SIGN_IN)
async def sign_in(request: Request, next_path: Annotated[str, Query(alias="next")] = "/") -> Response:
    address, attempt = await request.app.state.provider.begin_sign_in(
        next_path if _LOCAL_PATH.fullmatch(next_path) else "/"
    )
    return _with_cookie(redirect(address), _ATTEMPT_COOKIE, attempt.model_dump_json().encode().hex(), _ATTEMPT_LIFE)


@router.get(CALLBACK)
async def handle_callback(request: Request, code: str = "", state: str = "") -> Response:
    attempt = _attempt_from_cookie(request)
    if attempt is None or state != attempt.state:
        raise RequestRefused(401, "That sign-in took too long, or was begun in another tab or browser.", SIGN_IN)
    if not code:
        raise RequestRefused(401, "The sign-in provider did not let you in.", SIGN_IN)
    address = await request.app.state.provider.finish_sign_in(code, attempt)
    secret = await run_in_threadpool(_start_session, request.app.state.site.services, address)
    return _with_cookie(
        _with_cookie(redirect(attempt.next), _ATTEMPT_COOKIE), SESSION_COOKIE, secret, access.SESSION_LIFE
    )


@router.post("/auth/sign-out")
def sign_out(request: Request) -> Response:
    access.end_session(request.app.state.site.services, request.cookies[SESSION_COOKIE])
    return _with_cookie(redirect("/"), SESSION_COOKIE)


def _attempt_from_cookie(request: Request) -> SignInAttempt | None:
    try:
        return SignInAttempt.model_validate_json(bytes.fromhex(request.cookies.get(_ATTEMPT_COOKIE, "")))
    except ValueError:
        return None


def _start_session(services: Services, address: str) -> str:
    """Starts a session for a listed user, and returns the session's secret."""
    # Only ASCII addresses are lower-cased. Lower-casing other letters can turn one person's address into another's.
    user = access.find_user(services, address.lower() if address.isascii() else address)
    if user is None:
        raise RequestRefused(403, f"{address} may not use this console. Ask an admin to add you under People.", SIGN_IN)
    audit.record_success(services, user.name, "sign in")
    return access.start_session(services, user)


def _with_cookie(response: Response, name: str, value: str = "", life: timedelta = timedelta()) -> Response:
    """Sets a cookie, or deletes it if there is no value.

    SameSite is Lax, because the redirect from the provider and links in mail must carry the cookie.
    """
    response.set_cookie(name, value, max_age=int(life.total_seconds()), secure=True, httponly=True, samesite="lax")
    return response
