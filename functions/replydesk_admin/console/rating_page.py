"""The page on which a customer rates a reply. It is the only part of the console that needs no sign-in.

It is an app of its own, so it shares no layout, script, error page or audit entry with the pages for staff. It shows
nothing of the thread, not even an earlier rating. Mail scanners open links and run scripts, so opening the page records
nothing, and it has no script. Only pressing its button records a rating.
"""

from typing import Annotated, Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.run import Run
from replydesk.domain.settings import Settings
from replydesk.mail.rendering import text_direction
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services
from replydesk_admin.console import static_files
from replydesk_admin.console.console_request import templates
from replydesk_admin.console.guard import CallNext
from replydesk_admin.operate import ratings

router = APIRouter()

_ANSWERS = ("yes", "no")
_MAX_FORM_BYTES = 20_000
"""Enough for the longest comment, of which one character may take twelve bytes in a form."""


def create_rating_app(services: Services) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.services = services
    app.include_router(router)
    app.add_exception_handler(NotFound, _show_dead_link)
    app.add_exception_handler(404, _show_dead_link)
    app.middleware("http")(_show_errors_as_page)
    return app


async def _read_form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_FORM_BYTES:
            raise HTTPException(413, f"A comment can have {ratings.MAX_COMMENT_LENGTH:,} characters.")
    return dict(parse_qsl(body.decode(errors="replace")))


@router.get("/style.css")
def get_style_sheet() -> Response:
    return FileResponse(static_files.FOLDER / "rating.css")


@router.api_route("/{answer}/{token}", methods=["GET", "HEAD"])
def show_form(request: Request, answer: str, token: str) -> Response:
    """Shows the question, with the answer from the link already chosen."""
    if answer not in _ANSWERS:
        raise NotFound("No reply has this link.")
    services = request.app.state.services
    return _render_for(ratings.find_rated_email(services, token), services, "form", 200, answer=answer)


@router.post("/{_}/{token}")
def record_rating(request: Request, token: str, form: Annotated[dict[str, str], Depends(_read_form)]) -> Response:
    services, answer, comment = request.app.state.services, form.get("answer", ""), form.get("comment", "")
    run = ratings.find_rated_email(services, token)
    if answer not in _ANSWERS:
        return _render_for(run, services, "form", 400, comment=comment)
    try:
        ratings.rate(services, run, helpful=answer == "yes", comment=comment)
    except NotFound:
        raise
    except Conflict:
        return _render_for(run, services, "closed", 429)
    except UserError:
        return _render_for(run, services, "form", 400, answer=answer, comment=comment)
    return _render_for(run, services, "thanks", 200, answer=answer, token=token)


def _show_dead_link(request: Request, error: Exception) -> Response:
    return _render("closed", 404, _browser_language(request), request.app.state.services.live_settings())


async def _show_errors_as_page(request: Request, call_next: CallNext) -> Response:
    """This is middleware because Starlette raises an error again after its handler, which would log its message."""
    try:
        return await call_next(request)
    except Exception as error:  # noqa: BLE001 - a customer gets a page whatever went wrong
        telemetry.report(error, step="console")
        # The live settings may be what could not be read, so use the built-in wording, which needs no AWS call.
        return _render("closed", 500, _browser_language(request), request.app.state.services.settings(None))


def _browser_language(request: Request) -> str:
    """The language for a page that cannot tell which language the email was in."""
    return request.headers.get("accept-language", "")[:35].partition(",")[0].partition(";")[0].strip()


_Part = Literal["form", "thanks", "closed"]


def _render_for(run: Run, services: Services, part: _Part, status: int, **values: str) -> Response:
    return _render(part, status, services.contexts.of(run).triage.language, services.live_settings(), **values)


def _render(part: _Part, status: int, language: str | None, settings: Settings, **values: str) -> Response:
    phrases = settings.phrases(language)
    # A language with no translation gets the English words, which must not be laid out from right to left.
    shown = language if language and phrases.rating != settings.phrases(None).rating else "en"
    frame = {"part": part, "phrases": phrases, "team": settings.team, "limit": ratings.MAX_COMMENT_LENGTH}
    blank = {"language": shown, "direction": text_direction(shown), "answer": "", "comment": ""}
    return HTMLResponse(templates().get_template("rating.html").render(frame | blank | values), status)
