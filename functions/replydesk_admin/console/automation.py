"""The pages of rules and procedures. Staff may read the lists. The forms are under `/admin`, so they need an admin."""

from collections.abc import Mapping
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import JsonValue

from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.settings import MAX_PROCEDURES, MAX_RULES
from replydesk_admin.console import api
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, redirect
from replydesk_admin.console.errors import http_status
from replydesk_admin.console.settings import problem_in_words
from replydesk_admin.console.settings_forms import TEMPLATE_HELPERS, TypedForm, edits_in_entry_form, entry_inputs
from replydesk_admin.operate import settings
from replydesk_admin.operate.settings_changes import InvalidSetting, change_settings, saved_settings
from replydesk_admin.operate.tickets import known_colleagues

EntryTable = Literal["rules", "procedures"]

_MOST = {"rules": MAX_RULES, "procedures": MAX_PROCEDURES}
_CONDITIONS = ("from", "to", "department", "about")
_EFFECTS = ("then", "assign", "tags")

api_router = api.json_router("/api")
router = APIRouter()


@api_router.get("/rules")
def list_rules(request: CurrentRequest) -> list[settings.SettingView]:
    """The rules, in the order in which they apply. `/api/admin/settings/set` changes one."""
    return settings.list_entries(saved_settings(request.services), "rules")


@api_router.get("/procedures")
def list_procedures(request: CurrentRequest) -> list[settings.SettingView]:
    """The procedures. They are internal, so never show one to a customer."""
    return settings.list_entries(saved_settings(request.services), "procedures")


@router.get("/automation")
def show_automation() -> Response:
    return redirect("/automation/rules")


@router.get("/automation/rules")
def show_rules(request: CurrentRequest) -> Response:
    return _render_list(request, "rules")


@router.get("/automation/procedures")
def show_procedures(request: CurrentRequest) -> Response:
    return _render_list(request, "procedures")


@router.get("/admin/automation/{table}")
def show_entry_form(request: CurrentRequest, table: EntryTable, name: str = "") -> Response:
    """Shows the form for the rule or the procedure called `name`, or for a new one."""
    if not name:
        return render_entry_form(request, table, {})
    setting = settings.show_setting(saved_settings(request.services), f"{table}.{name}")
    if not isinstance(setting.value, dict):
        raise NotFound(f"There is no {table.removesuffix('s')} “{name}”. It may have been renamed or removed.")
    return render_entry_form(request, table, setting.value | {"name": name, "old_name": name, "seen": setting.version})


@router.post("/admin/automation/{table}")
def submit_entry(request: CurrentRequest, table: EntryTable, typed: TypedForm) -> Response:
    try:
        if table == "rules":
            require_condition_and_effect(typed)
        change = change_settings(request.services, edits_in_entry_form(table, typed), request.person)
    except UserError as error:
        return render_entry_form(request, table, typed, error)
    return redirect(f"/automation/{table}", done="settings" if change else "unchanged")


def render_entry_form(
    request: ConsoleRequest, table: str, values: Mapping[str, JsonValue], error: UserError | None = None
) -> Response:
    """Renders a rule's or a procedure's form with these values, which after an error are those that were typed."""
    saved, old_name, seen = saved_settings(request.services), values.get("old_name", ""), values.get("seen", "")
    old = settings.show_setting(saved, f"{table}.{old_name}") if old_name else None
    inputs = entry_inputs(table, saved, values, error)
    theirs = old if old and isinstance(error, Conflict) and old.version != seen else None
    if theirs:
        problem = "Nothing was saved, because someone has changed this in the meantime. Save again to replace theirs."
    elif any(each.error for each in inputs.values()):
        problem = "Nothing was saved. See the marked fields below."
    else:
        problem = problem_in_words(error) or ""
    return request.render(
        "automation_entry.html",
        http_status(error),
        problem=problem,
        table=table,
        inputs=inputs,
        old=old,
        old_name=old_name,
        # Once the form has shown the colleague's version, its next save may replace that.
        seen=theirs.version if theirs else seen,
        theirs=theirs,
        colleagues=known_colleagues(request.services, saved.settings),
        **TEMPLATE_HELPERS,
    )


def require_condition_and_effect(typed: Mapping[str, str]) -> None:
    """The settings refuse such a rule too, but in the words of the file."""
    if not any(map(typed.get, _CONDITIONS)):
        raise InvalidSetting({("rules", "from"): "Fill in at least one condition: this, or one of the three below."})
    if not any(map(typed.get, _EFFECTS)):
        raise InvalidSetting({("rules", "then"): "This rule does nothing yet. Choose here, or assign or tag below."})


def _render_list(request: ConsoleRequest, table: str) -> Response:
    if request.services.flags.live_release() is None:
        return request.render("settings_unpublished.html", section="automation", table=table)
    saved = saved_settings(request.services)
    return request.render(
        "automation_list.html",
        table=table,
        entries=settings.list_entries(saved, table),
        removed=[each for each in settings.list_settings(saved, table) if each.value is None],
        most=_MOST[table],
        publication=settings.settings_status(request.services),
        **TEMPLATE_HELPERS,
    )
