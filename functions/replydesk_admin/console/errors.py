"""Turns exceptions into HTTP responses: an error page for a browser, or a JSON `detail` for a program."""

from pathlib import PurePosixPath
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from botocore.exceptions import BotoCoreError, ClientError
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.routing import Match

from replydesk.domain.errors import Conflict, DatabaseUnavailable, NotFound, StepError, UserError
from replydesk.runtime import telemetry
from replydesk_admin.console.console_request import NOTICE_PARAMETERS, ConsoleRequest, redirect
from replydesk_admin.console.guard import RequestRefused, refusal_response, wants_json, with_security_headers
from replydesk_admin.operate.aws_errors import explaining_aws_errors
from replydesk_admin.operate.people import TokenNotAllowed

_STATUSES = {NotFound: 404, Conflict: 409, TokenNotAllowed: 403}
_TITLES = {
    403: "Not allowed",
    404: "Nothing here",
    500: "Something went wrong",
    502: "Something went wrong",
    503: "Not available just now",
}


def add_error_handlers(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, UserError, StepError, BotoCoreError, ClientError):
        app.add_exception_handler(kind, _respond)
    app.add_exception_handler(Exception, _respond_to_unexpected)


def http_status(error: UserError | None) -> int:
    """The status of a response that reports this error, or 200 if there is none."""
    return _STATUSES.get(type(error), 400) if error else 200


def _explain_unreadable_body(request: Request, error: RequestValidationError) -> str | None:
    """Explains why the body could not be read as a JSON object. Returns None if the error is about one field."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return f"The body is not valid JSON: {first['ctx']['error']}, at character {first['loc'][-1]}."
    if tuple(first["loc"]) != ("body",):
        return None
    if "json" not in request.headers.get("content-type", ""):
        return "Send a JSON body, with the header `Content-Type: application/json`."
    return "The body must be a JSON object. `/docs` has an example."


def _respond(request: Request, error: Exception) -> Response:
    status, message = _status_and_message(error)
    if isinstance(error, RequestValidationError) and wants_json(request):
        message = _explain_unreadable_body(request, error) or message
    headers = error.headers if isinstance(error, HTTPException) else None
    if wants_json(request):
        return JSONResponse({"detail": message}, status, headers)
    if (request.method, status) == ("GET", 405):
        return redirect(_parent_page(request))
    title = _TITLES.get(status, "That did not work")
    return ConsoleRequest(request).render_offline(
        "error.html", status, title=title, why=message, status=status, came_from=_previous_page(request)
    )


def _respond_to_unexpected(request: Request, error: Exception) -> Response:
    """Starlette calls this outside the guard, perhaps before anyone has signed in. It then raises the error again."""
    telemetry.report(error, step="console")
    message = f"An unexpected {type(error).__name__} stopped this request. The console's log has the details."
    if getattr(request.state, "person", None):
        response = _respond(request, HTTPException(500, message))
    else:
        response = refusal_response(request, RequestRefused(500, message))
    return with_security_headers(request, response)


def _previous_page(request: Request) -> str | None:
    """Returns the address of the console's page that led to this request, without its one-time notices."""
    referrer, origin = request.headers.get("referer", ""), f"{request.url.scheme}://{request.url.netloc}/"
    if not referrer.startswith(origin) or (request.method == "GET" and referrer == str(request.url)):
        return None
    parts = urlsplit(referrer)
    query = urlencode([each for each in parse_qsl(parts.query) if each[0] not in (*NOTICE_PARAMETERS, "token")])
    # Browsers read an address that starts with two slashes, or with a slash and a backslash, as another site's.
    return "/" + quote(unquote(parts.path).lstrip("/")) + (f"?{query}" if query else "")


def _parent_page(request: Request) -> str:
    """Returns the nearest parent path that has a page.

    A rejected form is displayed at the URL that it posted to, so a reload, a bookmark or a sign-in may GET that URL,
    which only accepts POST.
    """
    for above in map(str, PurePosixPath(request.scope["path"]).parents):
        scope = {"type": "http", "method": "GET", "path": above}
        if any(route.matches(scope)[0] is Match.FULL for route in request.app.routes):
            return quote(above)
    return "/"


def _status_and_message(error: Exception) -> tuple[int, str]:
    """Returns the HTTP status and the message for an error. A failure in AWS or in a step is a 502."""
    match error:
        case HTTPException(status_code=404, detail="Not Found"):
            return 404, "The console has no such page."
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
        case DatabaseUnavailable():
            return 503, f"{error}. Mail is still being answered, and the inbox works. Try again in a few minutes."
        case UserError():
            return http_status(error), str(error)
    try:
        with explaining_aws_errors():
            raise error
    except UserError as refusal:
        return 502, str(refusal)
    except (StepError, BotoCoreError, ClientError):
        return 502, f"{telemetry.describe(error)}. Try again."
