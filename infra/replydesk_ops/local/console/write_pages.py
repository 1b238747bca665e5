"""The pages on which the user writes as a customer. The console of a deployed stack does not have them."""

from collections.abc import Callable
from importlib.resources import files

from fastapi import APIRouter, Response, UploadFile

from replydesk.domain.errors import UserError
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, FormField, redirect, templates
from replydesk_ops.local.console.simulated_customer import SimulatedCustomer

router = APIRouter()


_BLANK = {"sender": "Dana <dana@customer.example>", "subject": "", "text": ""}


@router.get("/write")
def show_write_form(request: CurrentRequest) -> Response:
    return _render_form(request, _BLANK)


@router.post("/write")
def send_email(
    request: CurrentRequest, sender: FormField = "", subject: FormField = "", text: FormField = ""
) -> Response:
    form = {"sender": sender, "subject": subject, "text": text}
    return _deliver_and_redirect(request, lambda local_pages: local_pages.write(**form), form)


@router.post("/write/file")
def send_file(request: CurrentRequest, file: list[UploadFile]) -> Response:
    if len(file) > 1:
        return _render_form(request, _BLANK, problem="Drop one file at a time.")
    return _deliver_and_redirect(request, lambda local_pages: local_pages.deliver_file(file[0].file.read()), _BLANK)


@router.post("/write/reply/{thread_id}")
def send_customer_reply(request: CurrentRequest, thread_id: str, text: FormField = "") -> Response:
    return _deliver_and_redirect(
        request, lambda local_pages: local_pages.reply(thread_id, text), _BLANK | {"text": text}
    )


def _deliver_and_redirect(
    request: ConsoleRequest, deliver: Callable[[SimulatedCustomer], str], form: dict[str, str]
) -> Response:
    """Delivers an email and redirects to its page, or shows the form again with the error."""
    assert isinstance(request.site.local_pages, SimulatedCustomer), "only the local stack has these routes"
    try:
        return redirect(f"/emails/{deliver(request.site.local_pages)}")
    except UserError as error:
        return _render_form(request, form, problem=str(error))


def _render_form(request: ConsoleRequest, form: dict[str, str], problem: str | None = None) -> Response:
    template = templates().from_string(files(__package__).joinpath("templates/write.html").read_text(encoding="utf-8"))
    return request.render(template, 400 if problem else 200, form=form, problem=problem)
