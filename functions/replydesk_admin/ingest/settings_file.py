"""Reads and validates `replydesk.toml`. Any mistake in it stops the command, so no setting is ignored or guessed at."""

import difflib
import json
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from replydesk.domain.actions import Action
from replydesk.domain.connectors import HttpCall, HttpParameter
from replydesk.domain.errors import UserError, did_you_mean
from replydesk.domain.settings import SHARED, Settings
from replydesk_admin.ingest import layout
from replydesk_admin.ingest.reading import decode_text

_DEFAULT_DEPARTMENT = "support"
_NAMED_TABLES = ("departments", "sources", "actions", "connectors")
# What to tell the user to write, for each type of pydantic error.
_EXPECTED = {
    "string_type": 'text in quotes, like "this"',
    "int_type": "a whole number, without quotes",
    "float_type": "a number, without quotes",
    "bool_type": "true or false, without quotes",
    "tuple_type": 'a list, like ["one", "two"]',
    "dict_type": "a table",
    "model_type": "a table",
}

Location = tuple[int | str, ...]


class Mistake(NamedTuple):
    location: Location
    reason: str
    """The cause and the fix, in words that make sense beside a form's field."""


class _SettingsError(Exception):
    """A mistake and its fix. `load_settings` adds the file's name and raises it as a UserError."""

    def __init__(self, message: str, mistakes: Sequence[Mistake] = ()) -> None:
        super().__init__(message)
        self.mistakes = list(mistakes) or [Mistake((), message)]


def load_settings(folder: Path, text: str | None = None) -> Settings:
    """Returns the folder's settings, with an entry for every department and with `default_department` filled in.

    `text` is read in place of the settings file, so that an edit can be checked before it is saved.
    """
    places = layout.folders(folder)
    file = folder / layout.SETTINGS_FILE
    try:
        stated = _validate(_parse_toml(read_settings_text(folder) if text is None else text))
        folders = [
            layout.document_name(path, folder)
            for path in places
            if not layout.is_in_folder_source(path, folder, stated)
        ]
        if not folders and not stated.departments and not stated.sources:
            raise UserError(
                f"{folder} has no department folders. Put your documents in one, such as {folder / 'support'}, "
                "or start from the sample with `replydesk init DIR`."
            )
        return _fill_in_departments(stated, [name for name in folders if name != SHARED])
    except _SettingsError as mistake:
        raise UserError(f"{file}: {mistake}") from mistake


def check_settings(table: dict[str, Any], actions: Sequence[Action]) -> Settings | list[Mistake]:
    """Checks complete settings as a file's are checked, and returns them, or else what is wrong with them."""
    try:
        settings = _validate(table)
    except _SettingsError as error:
        return error.mistakes
    return [*_unknown_names(settings), *staff_above_mistakes(settings, actions)] or settings


def staff_above_mistakes(settings: Settings, actions: Iterable[Action]) -> Iterator[Mistake]:
    """Finds each `staff_above` that names no numeric argument of its action, and so could never apply."""
    for action in actions:
        known = numeric_arguments(action)
        for name in sorted(set(settings.action(action.name).staff_above) - set(known)):
            remedy = did_you_mean(name, known) if known else "It takes no number, so remove this limit."
            location = ("actions", action.name, "staff_above")
            yield Mistake(location, f"{action.name} has no numeric argument {name!r}. {remedy}")


def numeric_arguments(action: Action) -> list[str]:
    def is_numeric(schema: dict[str, Any]) -> bool:
        kind = schema.get("type")
        kinds = kind if isinstance(kind, list) else [kind]
        return "number" in kinds or "integer" in kinds or any(map(is_numeric, schema.get("anyOf", ())))

    return [name for name, schema in action.parameters.get("properties", {}).items() if is_numeric(schema)]


def _unknown_names(settings: Settings) -> Iterator[Mistake]:
    """Finds the departments and addresses that a setting names, but that the company does not have."""

    def no_department(name: str) -> str:
        return f"No department {name!r}. {did_you_mean(name, settings.departments)}"

    if settings.default_department not in settings.departments:
        yield Mistake(("default_department",), no_department(settings.default_department))
    for at, rule in enumerate(settings.rules):
        if rule.department is not None and rule.department not in settings.departments:
            yield Mistake(("rules", at, "department"), no_department(rule.department))
        for address in rule.to:
            if not settings.is_ours(address):
                remedy = did_you_mean(address, (*settings.addresses, *settings.relays))
                yield Mistake(("rules", at, "to"), f"{address} is not one of our addresses. {remedy}")


def read_settings_text(folder: Path) -> str:
    """Returns the text of the folder's settings file, which is empty if there is no such file."""
    file = folder / layout.SETTINGS_FILE
    try:
        data = file.read_bytes()
        # The file is too short to detect an encoding from, so fall back to cp1252, unless NUL bytes show it is UTF-16.
        text = decode_text(data, None if b"\0" in data else "cp1252")
        # Settings that were copied from a web page often have no-break spaces, which TOML rejects.
        return text.replace("\xa0", " ")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}. Make it a file that you may read.") from error
    except UnicodeError as error:
        raise UserError(f"{file}: This is not a text file. Save it as plain text in UTF-8.") from error


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise _SettingsError(
            f'Not valid TOML: {error}. Give each setting once, as name = "value", with straight quotes.'
        ) from error


def _validate(table: dict[str, Any]) -> Settings:
    try:
        # Validate strictly, or `max_replies = true` would mean 1. Go through JSON, because only there does strict mode
        # accept a list for a tuple.
        settings = Settings.model_validate_json(json.dumps(table, default=str), strict=True)
    except ValidationError as error:
        # Report an unknown key first: a misspelled key also makes the right one missing, and is the real cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        mistakes = [Mistake(each["loc"], _reason(each)) for each in error.errors()]
        raise _SettingsError(_explain_error(first), mistakes) from error
    if settings.judge and not settings.model:
        raise _SettingsError("[judge] checks the replies that [model] writes. Add [model], or remove [judge].")
    for key, provider in (("model", settings.model), ("judge", settings.judge), ("embedding", settings.embedding)):
        if provider and provider.provider == "openai" and not (provider.name or "").strip():
            raise _SettingsError(f'[{key}] uses the openai provider but has no name. Add name = "the model\'s id".')
        if provider and provider.base_url and not provider.base_url.startswith(("http://", "https://")):
            raise _SettingsError(f"{key}.base_url is not a web address. Start it with http:// or https://.")
    return settings


def _reason(error: ErrorDetails) -> str:
    """Rewrites a pydantic error as a sentence about one value, without that value's key."""
    kind, given, limit = error["type"], error["input"], error.get("ctx", {}).get("max_length")
    if kind == "extra_forbidden":
        return f"There is no {error['loc'][-1]!r}. {_unknown_key_hint(error['loc'])}"
    if kind in ("missing", "string_too_short"):
        return "This is needed. Fill it in."
    if kind == "string_too_long":
        return f"It has {len(given):,} characters, and the limit is {limit:,}. Shorten it."
    if kind == "too_long":
        return f"It has {len(given):,} entries, and the limit is {limit:,}. Remove some."
    if kind == "value_error":
        reason = error["msg"].removeprefix("Value error, ")
        return f"{reason[0].upper()}{reason[1:]}."
    return f"It cannot be {given!r}. Make it {_expected(error)}."


def _expected(error: ErrorDetails) -> str:
    return _EXPECTED.get(error["type"]) or error["msg"].removeprefix("Input should be ")


def _explain_error(error: ErrorDetails) -> str:
    """Rewrites a pydantic error as a message that says what to change in the file."""
    kind, location = error["type"], error["loc"]
    key = ".".join(part for part in location if isinstance(part, str) and part != "[key]")
    if location[:1] == ("rules",):
        if len(location) == 1 or kind == "model_type":
            return "rules must be a list of tables. Write [[rules]] above each rule."
        return ": ".join([f"Rule {int(location[1]) + 1}", *map(str, location[2:3]), _reason(error)])
    if kind == "extra_forbidden":
        return f"No setting {key!r}. {_unknown_key_hint(location)}"
    if kind == "missing":
        return f"{key} is missing. Add it, or leave out the whole [{key.rpartition('.')[0]}] table."
    if kind == "value_error":
        return f"{key}: {error['msg'].removeprefix('Value error, ')}." if key else _reason(error)
    if kind in ("string_too_short", "string_too_long", "too_long"):
        return f"{key}: {_reason(error)}"
    if kind in ("model_type", "dict_type"):
        return f"{key} must be a table. Write [{key}] on a line of its own, with its settings below."
    return f"{key} cannot be {error['input']!r}. Make it {_expected(error)}."


def _unknown_key_hint(location: Location) -> str:
    """Suggests a fix for an unknown key: the table to move it to, or the setting that was probably meant."""
    *tables, key = map(str, location)
    if tables[:1] == ["connectors"] and "calls" in tables[2:]:
        return did_you_mean(key.lower(), (HttpParameter if "parameters" in tables[4:] else HttpCall).model_fields)
    if tables and key in Settings.model_fields:
        return f"In TOML a key belongs to the table above it: move {key} to the top of the file."
    if tables:
        return did_you_mean(key.lower(), _keys_of(tables[0]))
    parent_tables = [name for name in Settings.model_fields if key in _keys_of(name)]
    if parent_tables and f"{key}s" not in Settings.model_fields:
        table = parent_tables[0]
        return f"Move it under [{table}{'.NAME' if table in _NAMED_TABLES else ''}]."
    return did_you_mean(key.lower(), Settings.model_fields)


def _keys_of(table: str) -> list[str]:
    annotation: Any = Settings.model_fields[table].annotation
    models = (each for each in (annotation, *get_args(annotation)) if hasattr(each, "model_fields"))
    return [field.serialization_alias or key for model in models for key, field in model.model_fields.items()]


def _fill_in_departments(stated: Settings, folders: list[str]) -> Settings:
    """Adds a department for each folder, picks the default, and checks the departments that settings refer to."""
    tables = {_match_case(name, folders): table.model_dump() for name, table in stated.departments.items()}
    if len(tables) < len(stated.departments):
        raise _SettingsError("Two [departments.NAME] tables differ only in upper and lower case. Keep one.")
    for name in tables:
        if name not in folders:
            _refuse_misspelling(name, folders, configured=set(tables))
    names = sorted({*folders, *tables}) or [_DEFAULT_DEPARTMENT]
    default = _match_case(stated.default_department or _DEFAULT_DEPARTMENT, names)
    if default not in names:
        if stated.default_department:
            raise _SettingsError(f"default_department: No department {default!r}. {did_you_mean(default, names)}")
        default = (folders or names)[0]
    departments = {name: tables.get(name, {}) for name in names}
    sources = {name: source.model_dump() for name, source in stated.sources.items()}
    for name, source in sources.items():
        source["department"] = owner = _match_case(source["department"], known := [*names, SHARED])
        if owner not in known:
            raise _SettingsError(
                f"sources.{name}: No department {owner!r}. {did_you_mean(owner, known)} "
                f"A new one needs a [departments.{owner}] table."
            )
    completed = {"departments": departments, "default_department": default, "sources": sources}
    # Validate again, because a department that was just added may have an inbox that would create a mail loop.
    settings = _validate(stated.model_dump() | completed)
    if mistake := next(_unknown_names(settings), None):
        raise _SettingsError(f"The rule {settings.rules[int(mistake.location[1])].name!r}: {mistake.reason}")
    return settings


def _match_case(name: str, known: list[str]) -> str:
    """Returns the known name that matches ignoring case, so `[departments.billing]` applies to the folder `Billing`."""
    name = unicodedata.normalize("NFC", name)
    return name if name in known else next((each for each in known if each.casefold() == name.casefold()), name)


def _refuse_misspelling(name: str, folders: list[str], configured: set[str]) -> None:
    """Rejects a department that has no folder if its name is reserved or is close to a folder's name.

    Having no folder is otherwise fine: git drops empty ones, and a department may exist only to receive hand-overs.
    """
    if name.casefold() == SHARED or not name.strip() or name.startswith((".", "_")):
        raise _SettingsError(f"{name!r} cannot be a department. Rename or remove its [departments] table.")
    for folder in sorted(folders, key=lambda each: -_similarity(name, each)):
        # A folder that already has its own table is less likely to be the one that was meant, so require a closer
        # match.
        if _similarity(name, folder) >= (0.88 if folder in configured else 0.7):
            raise _SettingsError(
                f"No department {name!r}. Did you mean {folder!r}? If it is a department of its own, give it a folder."
            )


def _similarity(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one.casefold(), other.casefold()).ratio()
