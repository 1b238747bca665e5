"""The pages and JSON routes that preview a change of settings, which is for admins, and that try a typed email."""

from collections.abc import Mapping

from fastapi import APIRouter, Response
from pydantic import Field

from replydesk.domain.errors import NotFound, UserError
from replydesk.domain.previews import Preview
from replydesk_admin.console import api
from replydesk_admin.console.automation import render_entry_form, require_condition_and_effect
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, redirect
from replydesk_admin.console.errors import http_status
from replydesk_admin.console.settings import ADDRESSES, SettingValue, render_settings
from replydesk_admin.console.settings_forms import (
    PAGES,
    TEMPLATE_HELPERS,
    TypedForm,
    edits_in_entry_form,
    edits_in_settings_form,
)
from replydesk_admin.ingest.editable_settings import ENTRY_TABLES
from replydesk_admin.operate import preview_results, previews, settings
from replydesk_admin.operate.preview_results import PreviewReport, TriedEmail, preview_report, tried_email
from replydesk_admin.operate.settings_changes import edits_to_set

_WORDS = TEMPLATE_HELPERS | {
    "result_labels": preview_results.RESULT_LABELS,
    "why": preview_results.why,
    "facts": preview_results.facts,
}
_SAMPLE_SENDER = "someone@customer.example"


class EmailToTry(api.RequestBody):
    sender: str = Field(_SAMPLE_SENDER, description="Their records and earlier threads are read only for an admin.")
    to: str = Field("", description="By default, your support address.")
    subject: str = ""
    text: str = Field(examples=["How long does a refund take?"])


api_router = api.json_router("/api")
router = APIRouter()


@api_router.post("/admin/previews")
def start_preview(request: CurrentRequest, wanted: SettingValue) -> PreviewReport:
    """For admins. Try a change on the latest emails that it could affect, and on the saved cases. Nothing is saved."""
    edits = edits_to_set(request.services, wanted.key, wanted.value, wanted.seen)
    return preview_report(request.services, previews.start_preview(request.services, edits, request.person))


@api_router.get("/admin/previews/{preview_id}")
def get_preview(request: CurrentRequest, preview_id: str) -> PreviewReport:
    """For admins. Old beside new for each email. Ask again while `status` is `running`."""
    return preview_report(request.services, previews.find_preview(request.services, preview_id))


@api_router.post("/admin/previews/{preview_id}/stop")
def stop_preview(request: CurrentRequest, preview_id: str) -> PreviewReport:
    """For admins. Try no more of its emails."""
    preview = previews.find_preview(request.services, preview_id)
    return preview_report(request.services, previews.stop_preview(request.services, preview))


@api_router.post("/admin/previews/{preview_id}/save")
def save_preview(request: CurrentRequest, preview_id: str) -> settings.SaveResult:
    """For admins. Save exactly what was previewed. If someone has changed that setting since, you get 409."""
    preview = previews.find_preview(request.services, preview_id)
    return settings.save_result(request.services, previews.save_preview(request.services, preview, request.person))


@api_router.post("/try")
def try_email(request: CurrentRequest, wanted: EmailToTry) -> TriedEmail:
    """See what would happen to an email. Nothing is sent or run, and it leaves no thread."""
    preview = previews.try_email(request.services, request.person, **dict(wanted), is_admin=request.is_admin)
    return tried_email(request.services, preview)


@api_router.get("/try/{try_id}")
def get_tried_email(request: CurrentRequest, try_id: str) -> TriedEmail:
    """What would happen to a tried email. Ask again while `prediction` is null."""
    preview = previews.find_tried_email(request.services, try_id, request.person, is_admin=request.is_admin)
    return tried_email(request.services, preview)


@router.post("/admin/settings/{form_name}/preview")
@router.post("/admin/automation/{form_name}/preview")
def submit_preview(request: CurrentRequest, form_name: str, typed: TypedForm) -> Response:
    """Takes the form of a page of settings, a rule or a procedure, as its Save button would have sent it."""
    if form_name not in (*PAGES, *ENTRY_TABLES):
        raise NotFound("The console has no such page.")
    try:
        if form_name == "rules":
            require_condition_and_effect(typed)
        edits = edits_in_entry_form(form_name, typed) if form_name in ENTRY_TABLES else edits_in_settings_form(typed)
        preview = previews.start_preview(request.services, edits, request.person, form_name, typed)
    except UserError as error:
        return _render_form(request, form_name, typed, error)
    return redirect(f"/admin/previews/{preview.preview_id}")


@router.get("/admin/previews/{preview_id}")
def show_preview(request: CurrentRequest, preview_id: str) -> Response:
    return _render_preview(request, previews.find_preview(request.services, preview_id))


@router.get("/admin/previews/{preview_id}/edit")
def show_previewed_form(request: CurrentRequest, preview_id: str) -> Response:
    preview = previews.find_preview(request.services, preview_id)
    return _render_form(request, preview.form_name or "general", preview.form)


@router.post("/admin/previews/{preview_id}/stop")
def submit_stop(request: CurrentRequest, preview_id: str) -> Response:
    previews.stop_preview(request.services, previews.find_preview(request.services, preview_id))
    return redirect(f"/admin/previews/{preview_id}")


@router.post("/admin/previews/{preview_id}/save")
def submit_save(request: CurrentRequest, preview_id: str) -> Response:
    preview = previews.find_preview(request.services, preview_id)
    try:
        change = previews.save_preview(request.services, preview, request.person)
    except UserError as error:
        if preview.form_name:
            return _render_form(request, preview.form_name, preview.form, error)
        return _render_preview(request, preview, error)
    return redirect(ADDRESSES[preview.form_name or "history"], done="settings" if change else "unchanged")


@router.get("/automation/try")
def show_try_form(request: CurrentRequest) -> Response:
    return _render_try(request, {"sender": _SAMPLE_SENDER})


@router.post("/automation/try")
def submit_try(request: CurrentRequest, typed: TypedForm) -> Response:
    fields = {name: typed.get(name, "") for name in EmailToTry.model_fields}
    try:
        preview = previews.try_email(request.services, request.person, **fields, is_admin=request.is_admin)
    except UserError as error:
        return _render_try(request, fields, error=error)
    return redirect(f"/automation/try/{preview.preview_id}")


@router.get("/automation/try/{try_id}")
def show_tried_email(request: CurrentRequest, try_id: str) -> Response:
    preview = previews.find_tried_email(request.services, try_id, request.person, is_admin=request.is_admin)
    return _render_try(request, dict(preview.typed or {}), tried_email(request.services, preview))


def _render_form(
    request: ConsoleRequest, form_name: str, typed: Mapping[str, str], error: UserError | None = None
) -> Response:
    return (render_entry_form if form_name in ENTRY_TABLES else render_settings)(request, form_name, typed, error)


def _render_preview(request: ConsoleRequest, preview: Preview, error: UserError | None = None) -> Response:
    return request.render(
        "preview.html",
        http_status(error),
        problem=error and str(error),
        report=preview_report(request.services, preview),
        form_name=preview.form_name,
        difference_labels=preview_results.DIFFERENCE_LABELS,
        how_compared=preview_results.HOW_COMPARED,
        **_WORDS,
    )


def _render_try(
    request: ConsoleRequest, form: Mapping[str, object], tried: TriedEmail | None = None, error: UserError | None = None
) -> Response:
    if request.services.flags.live_release() is None:
        return request.render("settings_unpublished.html", section="automation", table="try")
    return request.render(
        "try_email.html",
        http_status(error),
        problem=error and str(error),
        form=form,
        tried=tried,
        no_model=preview_results.NO_MODEL,
        max_subject=previews.MAX_SUBJECT_LENGTH,
        max_text=previews.MAX_TEXT_LENGTH,
        **_WORDS,
    )
