"""Changes the settings that a support lead controls, for the console, its JSON routes and the commands alike.

A change is checked and stored at once. It goes live when the publish function has applied it to the live release.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import JsonValue

from replydesk.domain.actions import Action
from replydesk.domain.errors import Conflict, NotFound, UserError, did_you_mean
from replydesk.domain.overrides import ChangedSetting, Override, Overrides, SettingsChange
from replydesk.domain.settings import Settings
from replydesk.domain.tasks import SettingsChanged
from replydesk.runtime.services import Services
from replydesk_admin.exam_gate import AutoRefused, require_auto_allowed
from replydesk_admin.ingest.editable_settings import ENTRY_FIELDS, ENTRY_TABLES, FIELDS, SettingKey, require_editable
from replydesk_admin.ingest.overrides import apply_overrides, value_of, with_value
from replydesk_admin.operate.setting_values import in_words, parse_number, parse_structure, parse_value, value_version
from replydesk_admin.operate.tickets import check_assignee


class SettingEdit(NamedTuple):
    key: str
    value: JsonValue = None
    """The new value, or the text that was typed for it. None removes a rule or a procedure."""
    seen: str | None = None
    """The `version` of the value that the person was looking at. If it has changed since, the edit is refused."""
    reset: bool = False
    """Drop the override instead, so that the file's value is used again."""


class InvalidSetting(UserError):
    """Some values were refused, so nothing was saved."""

    def __init__(self, reasons: Mapping[tuple[str, str], str]) -> None:
        (key, part), first = next(iter(reasons.items()))
        super().__init__(f"{key}{part and f'.{part}'}: {first}")
        self.reasons = reasons
        """By key and part, such as `("rules.VIP", "from")`. The part is empty for the value as a whole."""


@dataclass(frozen=True)
class SavedSettings:
    """The live release's replydesk.toml with the latest overrides applied. The newest of them may not be live yet."""

    file: Settings
    actions: tuple[Action, ...]
    overrides: Overrides
    settings: Settings
    unfit: dict[str, str]
    """The keys of the overrides that no longer fit the file and are not used, each with the reason."""

    @classmethod
    def of(cls, file: Settings, actions: tuple[Action, ...], overrides: Overrides) -> "SavedSettings":
        return cls(file, actions, overrides, *apply_overrides(file, actions, overrides))

    def value(self, key: str) -> JsonValue:
        """The key's value as it was saved, even if the file no longer fits it."""
        override = self.overrides.by_key.get(key)
        return override.value if override else value_of(self.file, key)

    def names(self, table: str) -> list[str]:
        """The names of the rules or the procedures, with those that are saved but not in use at the end."""
        used = [rule.name for rule in self.settings.rules] if table == "rules" else list(self.settings.procedures)
        unfit = (parts.name for parts in map(SettingKey.parse, self.unfit) if parts.table == table)
        return list(dict.fromkeys((*used, *unfit)))


def saved_settings(services: Services, overrides: Overrides | None = None) -> SavedSettings:
    if (live := services.releases.live()) is None:
        raise NotFound("Nothing is published yet, so there are no settings.", hint="`replydesk kb publish` does that.")
    base = services.releases.get(live.base).manifest
    overrides = overrides or services.inputs.overrides(services.inputs.current_overrides())
    return SavedSettings.of(base.settings, base.actions, overrides)


def proposed_settings(services: Services, edits: Sequence[SettingEdit]) -> Settings:
    """Return the checked settings that these edits would give, and save nothing. Raises what saving them would."""
    return _apply_edits(services, saved_settings(services), edits, "").settings


def change_settings(
    services: Services, edits: Sequence[SettingEdit], person: str, undoes: int | None = None
) -> SettingsChange | None:
    """Save all of the edits or none, and queue their release. Returns None if they would change nothing."""
    seen = {edit.key: edit.seen for edit in edits if edit.seen}

    def change(overrides: Overrides, number: int) -> tuple[Overrides, SettingsChange] | None:
        old = saved_settings(services, overrides)
        # This runs again if a colleague saves first. An edit with no `seen` then keeps the one from the first run.
        for edit in edits:
            if SettingKey.parse(edit.key).pattern in FIELDS:
                seen.setdefault(edit.key, value_version(old.value(edit.key)))
        new = _apply_edits(services, old, [edit._replace(seen=seen.get(edit.key)) for edit in edits], person)
        before, after = old.overrides.by_key, new.overrides.by_key
        changed = tuple(
            ChangedSetting(
                key=key,
                old=old.value(key),
                new=new.value(key),
                was_overridden=key in before,
                is_overridden=key in after,
            )
            for key in dict.fromkeys(edit.key for edit in edits)
            if before.get(key) != after.get(key)
        )
        entry = SettingsChange(number=number, by=person, at=services.now(), settings=changed, undoes=undoes)
        return (new.overrides, entry) if changed else None

    saved = services.inputs.change_overrides(change)
    # Queue it even if nothing changed, because this may repeat a request that died after saving.
    request_publish(services)
    return saved


def request_publish(services: Services) -> None:
    services.queues.send(SettingsChanged())


def find_change(services: Services, number: int | None) -> SettingsChange:
    """Return the change with this number, or by default the latest."""
    if found := next((each for each in services.inputs.settings_changes() if number in (None, each.number)), None):
        return found
    raise NotFound("No setting has been changed yet." if number is None else f"The history has no change {number}.")


def undo_change(services: Services, number: int | None, person: str, *, force: bool = False) -> SettingsChange | None:
    """Put back what a change replaced. Without `force`, raise `Conflict` if that would also undo a later change."""
    change, saved = find_change(services, number), saved_settings(services)
    edits = []
    for each in change.settings:
        # Once an override is dropped, only a new override is a later change. The engineer may have edited the file.
        is_untouched = force or not (each.is_overridden or each.key in saved.overrides.by_key)
        seen = None if is_untouched else value_version(each.new)
        edits.append(SettingEdit(each.key, each.old, seen, reset=not each.was_overridden))
    return change_settings(services, edits, person, undoes=change.number)


def edits_to_set(services: Services, key: str, value: JsonValue, seen: str | None = None) -> list[SettingEdit]:
    """Return the edits for `settings set KEY VALUE`.

    KEY may also be a part of one setting, as in `procedures.refund.steps` or `actions.refund.staff_above.amount`. With
    `rules` or `procedures` alone, the value replaces them all.
    """
    saved = saved_settings(services)
    if key in ENTRY_TABLES:
        return _replace_all(saved, key, value)
    whole, _, part = key.rpartition(".")
    table, name, leaf = SettingKey.parse(whole)
    old: Any
    if table in ENTRY_TABLES and part in ENTRY_FIELDS[table] and saved.value(key) is None:
        old = saved.value(_existing_entry(saved, whole))
        seen = seen or value_version(old)
        if part == "name":
            return edits_to_save_entry(table, name, old | {"name": value}, seen)
        return [SettingEdit(whole, old | {part: value}, seen)]
    if table == "actions" and name and leaf == "staff_above":
        old = saved.value(whole)
        amounts = {each: most for each, most in (old | {part: value}).items() if most not in ("", None)}
        return [SettingEdit(whole, amounts, seen or value_version(old))]
    require_editable(key, saved.settings, saved.actions)
    return [SettingEdit(key, value, seen)]


def edits_to_reset(services: Services, key: str, seen: str | None = None) -> list[SettingEdit]:
    """Return the edits that give a key, or every key under it, the file's value again."""
    saved = saved_settings(services)
    if key in saved.overrides.by_key:
        return [SettingEdit(key, seen=seen, reset=True)]
    under = [each for each in saved.overrides.by_key if each.startswith(f"{key}.")]
    if not under and SettingKey.parse(key).table in ENTRY_TABLES:
        _existing_entry(saved, key)
    elif not under and key not in ENTRY_TABLES:
        require_editable(key, saved.settings, saved.actions)
    return [SettingEdit(each, reset=True) for each in under]


def edits_to_remove(services: Services, key: str, seen: str | None = None) -> list[SettingEdit]:
    """Return the edit that removes a rule or a procedure, whether it comes from the file or from the console."""
    if SettingKey.parse(key).table not in ENTRY_TABLES:
        raise UserError(f"Only a rule or a procedure can be removed, as in rules.NAME, and {key!r} is neither.")
    return [SettingEdit(_existing_entry(saved_settings(services), key), None, seen)]


def edits_to_save_entry(table: str, old_name: str, parts: dict[str, Any], seen: str | None) -> list[SettingEdit]:
    """Return the edits that add, change or rename a rule or a procedure. `old_name` is empty for a new one."""
    name = " ".join(str(parts.get("name") or "").split())
    entry = {part: value for part, value in parts.items() if part != "name"}
    if not name:
        raise InvalidSetting({(f"{table}.{old_name}".rstrip("."), "name"): "This is needed. Fill it in."})
    if name == " ".join(old_name.split()):
        return [SettingEdit(f"{table}.{old_name}", entry, seen)]
    added = SettingEdit(f"{table}.{name}", entry, value_version(None))
    return [SettingEdit(f"{table}.{old_name}", None, seen), added] if old_name else [added]


def _existing_entry(saved: SavedSettings, key: str) -> str:
    table, name, _ = SettingKey.parse(key)
    if name not in (names := saved.names(table)):
        add = f"Add one by setting {key} to a table, as in {FIELDS[f'{table}.*'].example}"
        raise NotFound(f"No {table.removesuffix('s')} {name!r}. {did_you_mean(name, names) if names else ''} {add}")
    return key


def _replace_all(saved: SavedSettings, table: str, value: JsonValue) -> list[SettingEdit]:
    given: Any = parse_structure(value) if isinstance(value, str) else value
    entries: dict[str, Any]
    if table == "procedures" and isinstance(given, dict):
        entries = given
    elif table == "rules" and isinstance(given, list) and all(isinstance(each, dict) for each in given):
        entries = {str(each.get("name", "")): each for each in given}
        if len(entries) < len(given) or "" in entries:
            raise UserError("Give each rule a name of its own.")
    else:
        raise UserError(f"To add or change one, set {table}.NAME to a table, as in {FIELDS[f'{table}.*'].example}")
    removed = dict.fromkeys(name for name in saved.names(table) if name not in entries)
    return [SettingEdit(f"{table}.{name}", entry) for name, entry in (removed | entries).items()]


def _apply_edits(services: Services, old: SavedSettings, edits: Sequence[SettingEdit], person: str) -> SavedSettings:
    """Check the edits, and return the settings with them. Raises `InvalidSetting` with every mistake, or `Conflict`."""
    by_key = dict(old.overrides.by_key)
    reasons: dict[tuple[str, str], str] = {}
    for edit in edits:
        if edit.reset:
            by_key.pop(edit.key, None)
    settings = apply_overrides(old.file, old.actions, Overrides(by_key=by_key)).settings
    for edit in sorted((each for each in edits if not each.reset), key=lambda each: each.value is not None):
        try:
            settings = _checked(services, settings, old.actions, edit)
        except InvalidSetting as error:
            reasons |= error.reasons
            continue
        value = value_of(settings, edit.key)
        if value is None and SettingKey.parse(edit.key).table in ENTRY_TABLES and value_of(old.file, edit.key) is None:
            by_key.pop(edit.key, None)
        elif edit.key not in by_key or by_key[edit.key].value != value:
            by_key[edit.key] = Override(value=value, by=person, at=services.now())
    if reasons:
        raise InvalidSetting(reasons)
    new = SavedSettings.of(old.file, old.actions, Overrides(by_key=by_key))
    for edit in edits:
        _require_unchanged(edit, old, new)
    if broken := next((key for key in new.unfit if key not in old.unfit), None):
        raise UserError(f"That would put “{SettingKey.parse(broken).label}” out of use. {new.unfit[broken]}")
    _require_auto_allowed_in_edits(services, old.settings, new.settings)
    return new


def _require_auto_allowed_in_edits(services: Services, old: Settings, new: Settings) -> None:
    """Refuse only the modes that these edits change, so that one which is saved but cannot go live can be put right."""
    try:
        require_auto_allowed(services, new)
    except AutoRefused as refusal:
        if changed := [name for name in refusal.departments if old.mode(name) != "auto"]:
            invalid = InvalidSetting({(mode_key(name), ""): str(refusal) for name in changed})
            invalid.args, invalid.hint = refusal.args, refusal.hint  # The message names the departments already.
            raise invalid from refusal


def mode_key(department: str) -> str:
    return f"departments.{department}.mode"


def _checked(services: Services, settings: Settings, actions: Sequence[Action], edit: SettingEdit) -> Settings:
    """Return the settings with one edit made. Raises `InvalidSetting`."""
    key, parts = edit.key, SettingKey.parse(edit.key)
    try:
        field = require_editable(key, settings, actions)
        value = parse_value(field, edit.value)
        if field.kind == "amounts" and isinstance(value, dict):
            value = {name: parse_number(most) if isinstance(most, str) else most for name, most in value.items()}
    except UserError as error:
        invalid = InvalidSetting({(key, ""): str(error)})
        invalid.hint = error.hint
        raise invalid from error
    if parts.table in ENTRY_TABLES and value is not None:
        value = entry = _parse_entry(key, value)
        if isinstance(assignee := entry.get("assign"), str):
            try:
                entry["assign"] = check_assignee(services, assignee, settings)
            except UserError as error:
                raise InvalidSetting({(key, "assign"): str(error)}) from error
    result = with_value(settings, actions, key, value)
    if not isinstance(result, Settings):
        is_entry = parts.table in ENTRY_TABLES
        named = ((each.location[2] if is_entry and each.location[2:] else "", each.reason) for each in result[::-1])
        raise InvalidSetting({(key, "name" if part == "[key]" else str(part)): reason for part, reason in named})
    return result


def _parse_entry(key: str, given: JsonValue) -> dict[str, JsonValue]:
    """Convert the typed parts of a rule or a procedure. A part that it cannot have is left for the check to name."""
    table, name, _ = SettingKey.parse(key)
    if not isinstance(given, dict):
        raise InvalidSetting({(key, ""): f"It must be a table, as in {FIELDS[f'{table}.*'].example}"})
    if name != " ".join(name.split()) or not name.isprintable():
        raise InvalidSetting({(key, "name"): "A name must be one line of text, with no extra spaces."})
    if given.get("name", name) != name:
        raise InvalidSetting({(key, "name"): f"The key has the name already. To rename it, set {key}.name alone."})
    entry, fields = {}, ENTRY_FIELDS[table]
    for part, value in given.items():
        try:
            entry[part] = parse_value(fields[part], value) if part in fields else value
        except UserError as error:
            raise InvalidSetting({(key, part): str(error)}) from error
    return {part: value for part, value in entry.items() if part != "name"}


def _require_unchanged(edit: SettingEdit, old: SavedSettings, new: SavedSettings) -> None:
    """Raise `Conflict`, with both texts, if the edit would replace a value that its author has not seen."""
    table, name, _ = SettingKey.parse(edit.key)
    theirs = old.value(edit.key)
    if edit.seen is None or value_version(theirs) in (edit.seen, value_version(new.value(edit.key))):
        return
    if table not in ENTRY_TABLES and edit.seen == value_version(value_of(old.settings, edit.key)):
        return  # The override does not fit, so the form showed the value that is used in its place.
    override = old.overrides.by_key.get(edit.key)
    now, yours = (in_words(edit.key, value) or "(nothing)" for value in (theirs, new.value(edit.key)))
    if table in ENTRY_TABLES and edit.seen == value_version(None) and not edit.reset:
        raise Conflict(f"There is a {table.removesuffix('s')} named “{name}” already, so nothing was saved: “{now}”.")
    raise Conflict(
        f"{override.by if override else 'Someone'} has changed “{SettingKey.parse(edit.key).label}” in the meantime, "
        f"so nothing was saved. It is now: “{now}”. Yours would make it: “{yours}”."
    )
