"""The Settings pages and their JSON routes. `auditing` requires an admin for every path under their prefixes."""

from collections.abc import Callable, Mapping
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import Field, JsonValue

from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.overrides import SettingsChange
from replydesk_admin.console import api
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, redirect
from replydesk_admin.console.errors import http_status
from replydesk_admin.console.settings_forms import (
    PAGES,
    TEMPLATE_HELPERS,
    TypedForm,
    edits_in_settings_form,
    settings_cards,
)
from replydesk_admin.operate import settings, settings_changes
from replydesk_admin.operate.answers import Publication
from replydesk_admin.operate.paging import page_of
from replydesk_admin.operate.settings_changes import InvalidSetting, SettingEdit, saved_settings

ADDRESSES = {
    "general": "/admin/settings",
    **{page: f"/admin/settings/{page}" for page in (*PAGES, "history") if page != "general"},
    **{page: f"/automation/{page}" for page in ("rules", "procedures")},
}
"""The pages that a form may return to, by the name that it sends as `back`."""


class SettingName(api.RequestBody):
    key: str = Field(examples=["guidance"])
    seen: str | None = Field(None, description="The `version` that you read. If it has changed, you get 409.")


class SettingValue(SettingName):
    value: JsonValue = Field(examples=["Be brief."])


class EntryName(SettingName):
    key: str = Field(examples=["rules.Key accounts"])


class Undo(api.RequestBody):
    number: int | None = Field(None, description="From the history. By default, the latest.", examples=[None])
    force: bool = Field(False, description="Even if the setting was changed again later.")


api_router = api.json_router("/api/admin/settings")
router = APIRouter(prefix="/admin/settings")


@api_router.get("")
def list_settings(request: CurrentRequest, key: str | None = None) -> list[settings.SettingView]:
    """For admins. The settings, rules and procedures that can be changed here, or those under `key`."""
    return settings.list_settings(saved_settings(request.services), key)


@api_router.get("/status")
def settings_status(request: CurrentRequest) -> Publication:
    """For admins. Whether a change is still waiting to go live, and why if that has failed."""
    return settings.settings_status(request.services)


@api_router.get("/export")
def export_settings(request: CurrentRequest) -> dict[str, JsonValue]:
    """For admins. The whole of replydesk.toml as it would be with these changes in it. Defaults are left out."""
    return settings.export_settings(saved_settings(request.services))


@api_router.post("/set")
def set_setting(request: CurrentRequest, wanted: SettingValue) -> settings.SaveResult:
    """For admins. Change a setting, or add or change `rules.NAME` or `procedures.NAME`. It is live within a minute."""
    return _save(request, settings_changes.edits_to_set(request.services, wanted.key, wanted.value, wanted.seen))


@api_router.post("/reset")
def reset_setting(request: CurrentRequest, wanted: SettingName) -> settings.SaveResult:
    """For admins. Go back to the file's value."""
    return _save(request, settings_changes.edits_to_reset(request.services, wanted.key, wanted.seen))


@api_router.post("/remove")
def remove_entry(request: CurrentRequest, wanted: EntryName) -> settings.SaveResult:
    """For admins. Remove a rule or a procedure, even one that the file has."""
    return _save(request, settings_changes.edits_to_remove(request.services, wanted.key, wanted.seen))


@api_router.get("/history")
def list_settings_changes(request: CurrentRequest, limit: api.Limit = 50, page: api.Page = 1) -> list[SettingsChange]:
    """For admins. Who changed which settings, with the old and new values, newest first."""
    return page_of(request.services.inputs.settings_changes(), page, limit).rows


@api_router.post("/undo")
def undo_change(request: CurrentRequest, wanted: Undo) -> settings.SaveResult:
    """For admins. Put back what a change replaced."""
    change = settings_changes.undo_change(request.services, wanted.number, request.person, force=wanted.force)
    return settings.save_result(request.services, change)


@router.get("/history")
def show_history(request: CurrentRequest, page: api.Page = 1) -> Response:
    return _render_history(request, page)


@router.post("/history/undo")
def submit_undo(
    request: CurrentRequest, number: Annotated[int, Form()], force: Annotated[bool, Form()] = False
) -> Response:
    try:
        change = settings_changes.undo_change(request.services, number, request.person, force=force)
    except UserError as error:
        return _render_history(request, 1, error, number if isinstance(error, Conflict) else None)
    return redirect(ADDRESSES["history"], done="undone" if change else "unchanged")


@router.post("/reset")
def submit_reset(request: CurrentRequest, typed: TypedForm) -> Response:
    return _submit_key(request, typed, reset_setting)


@router.post("/remove")
def submit_remove(request: CurrentRequest, typed: TypedForm) -> Response:
    return _submit_key(request, typed, remove_entry)


@router.post("/publish")
def submit_publish_again(request: CurrentRequest, typed: TypedForm) -> Response:
    settings_changes.request_publish(request.services)
    return redirect(_back(typed))


@router.get("")
@router.get("/{page}")
def show_settings(request: CurrentRequest, page: str = "general") -> Response:
    # A form's own address, such as `reset`, matches this route too when it is reloaded or bookmarked.
    return render_settings(request, page, {}) if page in PAGES else redirect(ADDRESSES["general"])


@router.post("/{page}")
def submit_settings(request: CurrentRequest, page: str, typed: TypedForm) -> Response:
    if page not in PAGES:
        raise NotFound("The console has no such page.")
    try:
        change = settings_changes.change_settings(request.services, edits_in_settings_form(typed), request.person)
    except UserError as error:
        return render_settings(request, page, typed, error)
    return redirect(ADDRESSES[page], done="settings" if change else "unchanged")


def render_settings(
    request: ConsoleRequest, page: str, typed: Mapping[str, str], error: UserError | None = None
) -> Response:
    """Renders a page of settings. After an error, `typed` is the form that was refused."""
    if request.services.flags.live_release() is None:
        return request.render("settings_unpublished.html", section="settings")
    saved = saved_settings(request.services)
    cards = settings_cards(page, saved, typed, error)
    is_beside_a_field = any(each.error or each.is_conflict for card in cards for each in card.inputs)
    return request.render(
        "settings.html",
        http_status(error),
        problem="Nothing was saved. See the marked fields below." if is_beside_a_field else problem_in_words(error),
        page=page,
        pages=PAGES,
        address=ADDRESSES[page],
        cards=cards,
        unfit=[settings.show_setting(saved, key) for key in saved.unfit],
        publication=settings.settings_status(request.services),
        **TEMPLATE_HELPERS,
    )


def problem_in_words(error: UserError | None) -> str | None:
    """Returns an error's message for a page, which unlike a command does not show a setting's key."""
    if isinstance(error, InvalidSetting):
        return f"Nothing was saved. {next(iter(error.reasons.values()))}"
    return str(error) if error else None


def _save(request: ConsoleRequest, edits: list[SettingEdit]) -> settings.SaveResult:
    change = settings_changes.change_settings(request.services, edits, request.person)
    return settings.save_result(request.services, change)


def _submit_key(
    request: ConsoleRequest, typed: Mapping[str, str], route: Callable[[ConsoleRequest, EntryName], settings.SaveResult]
) -> Response:
    result = route(request, EntryName(key=typed.get("key", ""), seen=typed.get("seen") or None))
    return redirect(_back(typed), done="settings" if result.change else "unchanged")


def _back(typed: Mapping[str, str]) -> str:
    return ADDRESSES.get(typed.get("back", ""), ADDRESSES["general"])


def _render_history(
    request: ConsoleRequest, page: int, error: UserError | None = None, can_force: int | None = None
) -> Response:
    return request.render(
        "settings_history.html",
        http_status(error),
        problem=problem_in_words(error),
        can_force=can_force,
        pages=PAGES,
        found=request.paginate(request.services.inputs.settings_changes(), page),
        publication=settings.settings_status(request.services),
        **TEMPLATE_HELPERS,
    )
