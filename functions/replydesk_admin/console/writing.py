"""The pages on which you are the customer. A deployed stack's console does not have them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from replydesk.domain.errors import UserError
from replydesk_admin.console.site import Visit, Visiting, see

if TYPE_CHECKING:
    from replydesk_admin.console.trial import Trial

router = APIRouter()

Field = Annotated[str, Form()]

_BLANK = {"sender": "Dana <dana@customer.example>", "subject": "", "text": ""}


@router.get("/write")
def blank(visit: Visiting) -> Response:
    return visit.page("write.html", form=_BLANK)


@router.post("/write")
def write(visit: Visiting, sender: Field = "", subject: Field = "", text: Field = "") -> Response:
    form = {"sender": sender, "subject": subject, "text": text}
    return _watch(visit, lambda trial: trial.write(**form), form)


@router.post("/write/file")
def drop(visit: Visiting, file: list[UploadFile]) -> Response:
    return _watch(visit, lambda trial: trial.drop(_only(file)), _BLANK)


def _only(files: list[UploadFile]) -> bytes:
    if len(files) > 1:
        raise UserError("Drop one file at a time, or give them all to `replydesk receive`.")
    return files[0].file.read()


@router.post("/write/reply/{thread_id}")
def reply(visit: Visiting, thread_id: str, text: Field = "") -> Response:
    return _watch(visit, lambda trial: trial.reply(thread_id, text), _BLANK | {"text": text})


def _watch(visit: Visit, deliver: Callable[["Trial"], str], form: dict[str, str]) -> Response:
    assert visit.site.trial, "only a site with a trial has these routes"
    try:
        return see(f"/emails/{deliver(visit.site.trial)}")
    except UserError as mistake:
        return visit.page("write.html", 400, form=form, problem=str(mistake))
