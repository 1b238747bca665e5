"""The forms for settings, rules and procedures: what each field shows, and the edits that a submitted form asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Depends, Request
from pydantic import JsonValue

from replydesk.domain.errors import Conflict, UserError
from replydesk_admin.ingest.editable_settings import ENTRY_FIELDS, FIELDS, SettingField, SettingKey, name_as_heading
from replydesk_admin.ingest.overrides import value_of
from replydesk_admin.ingest.settings_file import numeric_arguments
from replydesk_admin.operate.setting_values import as_text, in_words, value_version
from replydesk_admin.operate.settings import SettingView, show_setting, stated_facts
from replydesk_admin.operate.settings_changes import InvalidSetting, SavedSettings, SettingEdit, edits_to_save_entry
from replydesk_admin.operate.typed_text import normalize_text

_SEEN = "seen:"
"""Each setting has a hidden field of this name and its key, with the version of the value that the page showed."""
_AMOUNT = "amount:"
"""The input for one argument of `staff_above` is named `amount:KEY:ARGUMENT`."""


async def _typed_fields(request: Request) -> dict[str, str]:
    return {name: normalize_text(value) for name, value in (await request.form()).items() if isinstance(value, str)}


TypedForm = Annotated[dict[str, str], Depends(_typed_fields)]
"""A submitted form whose fields are not known in advance."""


@dataclass(frozen=True)
class FormInput:
    """One field of a form, as the page shows it."""

    name: str
    field: SettingField
    text: str
    error: str | None = None
    setting: SettingView | None = None
    """The saved setting. A part of a rule or a procedure has none of its own."""
    seen: str = ""
    amounts: Mapping[str, str] | None = None
    """For `staff_above`, the text for each numeric argument."""
    is_conflict: bool = False
    """A colleague has saved another value since the form was opened."""
    is_edited: bool = False
    """The field holds what was typed, and not what is saved."""


@dataclass(frozen=True)
class FormCard:
    heading: str
    about: str
    inputs: list[FormInput]


PAGES = {
    "general": "General",
    "departments": "Departments",
    "actions": "Actions",
    "hand-overs": "Hand-overs and limits",
}

_FIXED_CARDS = {
    "general": [
        ("Voice", "How the agent writes, in every department.", ("guidance", "signature")),
        ("Hours", "The agent answers round the clock. These are your team's hours.", ("hours", "timezone")),
        ("Daily digest", "", ("digest.enabled", "digest.to", "digest.hour")),
    ],
    "hand-overs": [
        (
            "When a person takes over",
            "For more than this, such as assigning or tagging, add a rule under Automation.",
            ("max_replies", "needs_person.senders", "needs_person.phrases", "handover_notice"),
        ),
        (
            "Reviews",
            "Drafts that wait for approval, and what your team sees of the rest.",
            ("review.remind_after_hours", "review.escalate_after_hours", "copy_replies"),
        ),
        (
            "Loop limits",
            "Mail beyond a limit is not lost. It goes to your team.",
            ("limits.per_sender_per_day", "limits.per_text_per_day", "limits.overall_per_hour"),
        ),
    ],
}


def settings_cards(
    page: str, saved: SavedSettings, typed: Mapping[str, str], error: UserError | None = None
) -> list[FormCard]:
    """Returns a page's cards. After an error, each field that was changed keeps what was typed."""

    def keys_of(table: str, name: str) -> tuple[str, ...]:
        return tuple(pattern.replace("*", name) for pattern in FIELDS if pattern.startswith(f"{table}."))

    layout: list[tuple[str, str, tuple[str, ...]]]
    if page == "departments":
        layout = [(name_as_heading(name), "", keys_of(page, name)) for name in saved.settings.departments]
        layout.append(("Other mail", "", ("default_department",)))
    elif page == "actions":
        layout = [(name_as_heading(each.name), each.description, keys_of(page, each.name)) for each in saved.actions]
    else:
        layout = list(_FIXED_CARDS[page])
    edits = {edit.key: edit for edit in edits_in_settings_form(typed)}
    return [
        FormCard(heading, about, [_setting_input(saved, key, edits.get(key), error) for key in keys])
        for heading, about, keys in layout
    ]


def edits_in_settings_form(typed: Mapping[str, str]) -> list[SettingEdit]:
    """Returns an edit for each field that was changed. The others are left alone, so a colleague's changes stay."""
    edits = []
    for key, seen in ((name.removeprefix(_SEEN), text) for name, text in typed.items() if name.startswith(_SEEN)):
        prefix = f"{_AMOUNT}{key}:"
        amounts = {name.removeprefix(prefix): text for name, text in typed.items() if name.startswith(prefix)}
        value: JsonValue = {name: text for name, text in amounts.items() if text} if amounts else typed.get(key)
        if value is not None and value_version(value) != seen:
            edits.append(SettingEdit(key, value, seen))
    return edits


def _setting_input(saved: SavedSettings, key: str, edit: SettingEdit | None, error: UserError | None) -> FormInput:
    parts, setting = SettingKey.parse(key), show_setting(saved, key)
    described = FIELDS[parts.pattern]
    # An override that no longer fits is shown in a notice of its own, and the field shows what is in use instead.
    value = edit.value if edit else value_of(saved.settings, key)
    if key == "default_department":
        described = replace(described, choices={name: name_as_heading(name) for name in saved.settings.departments})
    amounts = {}
    if described.kind == "amounts" and isinstance(value, dict):
        action = next(each for each in saved.actions if each.name == parts.name)
        amounts = {name: as_text(value.get(name)) for name in numeric_arguments(action)}
    seen = edit.seen if edit and edit.seen else value_version(value)
    is_conflict = bool(edit and isinstance(error, Conflict) and setting.version not in (seen, value_version(value)))
    reason = error.reasons.get((key, "")) if isinstance(error, InvalidSetting) else None
    # Once the form has shown the colleague's value, its next save may replace that.
    seen = setting.version if is_conflict else seen
    return FormInput(key, described, as_text(value), reason, setting, seen, amounts, is_conflict, edit is not None)


def edits_in_entry_form(table: str, typed: Mapping[str, str]) -> list[SettingEdit]:
    """Returns the edits that a rule's or a procedure's form asks for."""
    parts = {part: typed.get(part, "") for part in ENTRY_FIELDS[table]}
    return edits_to_save_entry(table, typed.get("old_name", ""), parts, typed.get("seen") or None)


def entry_inputs(
    table: str, saved: SavedSettings, values: Mapping[str, JsonValue], error: UserError | None = None
) -> dict[str, FormInput]:
    """Returns the fields of a rule's or a procedure's form, by part."""
    reasons = {part: why for (_, part), why in error.reasons.items()} if isinstance(error, InvalidSetting) else {}
    fields = dict(ENTRY_FIELDS[table])
    if table == "rules":
        # Keep a department that has gone among the choices, or saving would widen the rule to every department.
        names = filter(None, (*saved.settings.departments, as_text(values.get("department"))))
        choices = {"": "Any department"} | {name: name_as_heading(name) for name in names}
        fields["department"] = replace(fields["department"], choices=choices)
    return {part: FormInput(part, each, as_text(values.get(part)), reasons.get(part)) for part, each in fields.items()}


TEMPLATE_HELPERS = {
    "in_words": in_words,
    "parse_key": SettingKey.parse,
    "title": name_as_heading,
    "stated_facts": stated_facts,
}
"""What the templates of these pages need to put a key or a value into words."""
