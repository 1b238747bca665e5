"""Applies the settings that were changed in the console ("overrides") on top of those in the settings file.

An override was checked when it was saved, but a later file may no longer fit it: its department may be gone, say. That
must not stop the engineer from publishing. So the override is kept and reported, and is applied again once it fits.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import JsonValue

from replydesk.domain.actions import Action
from replydesk.domain.errors import UserError
from replydesk.domain.overrides import Overrides
from replydesk.domain.settings import Settings
from replydesk_admin.ingest.editable_settings import ENTRY_TABLES, SettingKey, require_editable
from replydesk_admin.ingest.settings_file import Mistake, check_settings, numeric_arguments


class Overridden(NamedTuple):
    settings: Settings
    unfit: dict[str, str]
    """For each override that could not be applied as it was saved, the reason."""


def apply_overrides(file: Settings, actions: Sequence[Action], overrides: Overrides) -> Overridden:
    settings, unfit = file, {}
    # Removals come first, since they make room for the rules and procedures that were added. `staff_above` comes last,
    # since one that does not fit makes the action's approval stricter.
    values = {key: override.value for key, override in overrides.by_key.items()}
    for key in sorted(
        values, key=lambda each: (values[each] is not None, SettingKey.parse(each).leaf == "staff_above")
    ):
        result = with_value(settings, actions, key, values[key])
        if isinstance(result, Settings):
            settings = result
        else:
            settings, instead = _safe_fallback(settings, actions, key, values[key])
            unfit[key] = f"{result[0].reason} {instead}"
    return Overridden(settings, unfit)


def with_value(settings: Settings, actions: Sequence[Action], key: str, value: JsonValue) -> Settings | list[Mistake]:
    """Returns the settings with one key changed, or else what is wrong with that value."""
    try:
        require_editable(key, settings, actions)
    except UserError as error:
        return [Mistake((), str(error))]
    table, name, leaf = SettingKey.parse(key)
    whole = settings.model_dump(mode="json")
    if table in ENTRY_TABLES:
        entries: dict[str, Any] = _entries(whole, table) | {name: value}
        entries = {each: entry for each, entry in entries.items() if entry is not None}
        whole[table] = [entry | {"name": each} for each, entry in entries.items()] if table == "rules" else entries
    else:
        parent = whole[table] if table else whole
        (parent.setdefault(name, {}) if name else parent)[leaf] = value
    return check_settings(whole, actions)


def value_of(settings: Settings, key: str) -> JsonValue:
    """Returns an editable key's value, or None if there is no such department, rule or procedure."""
    table, name, leaf = SettingKey.parse(key)
    whole = settings.model_dump(mode="json", include={table or leaf})
    found: JsonValue
    if table in ENTRY_TABLES:
        entry = _entries(whole, table).get(name)
        found = entry and {part: value for part, value in entry.items() if value and part != "name"}
    elif table == "actions":
        found = settings.action(name).model_dump(mode="json")[leaf]
    else:
        parent = whole[table] if table else whole
        found = (parent.get(name, {}) if name else parent).get(leaf)
    return found


def _entries(whole: dict[str, Any], table: str) -> dict[str, Any]:
    return {rule["name"]: rule for rule in whole[table]} if table == "rules" else dict(whole[table])


def _safe_fallback(settings: Settings, actions: Sequence[Action], key: str, value: Any) -> tuple[Settings, str]:
    """Returns the settings to use when an override does not fit, and a sentence that says what is done instead.

    Simply leaving out a limit or a rule could let the agent do what the support lead had forbidden.
    """
    table, name, leaf = SettingKey.parse(key)
    action = next((each for each in actions if table == "actions" and each.name == name), None)
    if action and leaf == "staff_above":
        kept = {argument: most for argument, most in value.items() if argument in numeric_arguments(action)}
        strict = settings.action(name).model_copy(update={"approval": "staff", "staff_above": kept})
        return settings.model_copy(update={"actions": settings.actions | {name: strict}}), "Staff approve every call."
    if table == "rules" and (ours := [address for address in value.get("to", ()) if settings.is_ours(address)]):
        narrower = with_value(settings, actions, key, value | {"to": ours})
        if isinstance(narrower, Settings):
            return narrower, "The rule still applies to its other addresses."
    return settings, "The change is kept, but is not in use."
