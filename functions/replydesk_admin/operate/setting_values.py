"""Converts a setting's value to and from the text that a person types, in a form or on the command line."""

import json
import math
import re
import tomllib
from contextlib import suppress
from typing import Any

from pydantic import JsonValue

from replydesk.domain import ids
from replydesk.domain.errors import UserError
from replydesk_admin.ingest.editable_settings import ENTRY_FIELDS, FIELDS, SettingField, SettingKey
from replydesk_admin.operate.typed_text import normalize_text

_YES_NO = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_MAX_NUMBER = 10**9
_MAX_LIST_CHARACTERS = 30_000


def as_text(value: JsonValue) -> str:
    """Returns a value as its field shows it."""
    match value:
        case None:
            return ""
        case bool():
            return json.dumps(value)
        case float():
            return str(value).removesuffix(".0")
        case list():
            return normalize_text("\n".join(map(as_text, value)))
        case dict():
            return "\n".join(f"{name} = {as_text(value[name])}" for name in sorted(value))
    return normalize_text(str(value))


def value_version(value: JsonValue) -> str:
    """A short hash of a value as it is shown. A form sends it back, so that a colleague's change is noticed."""
    return ids.hash_parts(as_text(value))[:12]


def in_words(key: str, value: JsonValue) -> str:
    """Returns a value as a support lead would read it, with a rule's or a procedure's parts on a line each."""
    parts = SettingKey.parse(key)
    if parts.table in ENTRY_FIELDS and isinstance(value, dict):
        fields = ENTRY_FIELDS[parts.table].items()
        return "\n".join(f"{each.label}: {_in_words(each, value[name])}" for name, each in fields if value.get(name))
    return _in_words(FIELDS[parts.pattern], value)


def _in_words(field: SettingField, value: JsonValue) -> str:
    text = as_text(value)
    return field.choices.get(text) or (text.replace("\n", ", ") if field.kind == "list" else text)


def parse_value(field: SettingField, given: JsonValue) -> JsonValue:
    """Converts typed text to the field's type. A value that has another type already is only checked for its size."""
    value: JsonValue = _parse_text(field, normalize_text(given)) if isinstance(given, str) else given
    if value is None and not field.optional and field.kind != "table":
        raise UserError(f"This cannot be empty. For example: {field.example}")
    if isinstance(value, str) and field.most and len(value) > field.most:
        raise UserError(f"It has {len(value):,} characters, and the limit is {field.most:,}. Shorten it.")
    if isinstance(value, int | float) and value > (most := field.most or _MAX_NUMBER):
        raise UserError(f"It cannot be more than {most:,}.")
    if isinstance(value, list):
        value = [
            each for each in (normalize_text(each) if isinstance(each, str) else each for each in value) if each != ""
        ]
        if len(as_text(value)) > _MAX_LIST_CHARACTERS:
            raise UserError(f"The list has more than {_MAX_LIST_CHARACTERS:,} characters. Shorten it.")
    return value


def _parse_text(field: SettingField, text: str) -> Any:
    if not text and (field.optional or field.kind in ("whole", "number", "yes_no")):
        return None
    match field.kind:
        case "whole" | "number":
            return parse_number(text)
        case "yes_no":
            if text.lower() not in _YES_NO:
                raise UserError(f"It cannot be {text!r}. Make it true or false.")
            return _YES_NO[text.lower()]
        case "lines" | "list":
            if text.startswith("[") and isinstance(listed := parse_structure(text), list):
                return listed
            return re.split("\n" if field.kind == "lines" else "[\n,;]", text)
        case "amounts" | "table":
            if not isinstance(table := parse_structure(text), dict):
                example = field.example if field.kind == "table" else f"{{amount = {field.example}}}"
                raise UserError(f"It must be a table in TOML or JSON, as in {example}")
            return table
    return text


def parse_number(text: str) -> int | float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(number) if number.is_integer() else number
    raise UserError(f"{text!r} is not a number. Write it in digits, with no unit or commas.")


def parse_structure(text: str) -> Any:
    """Reads a list or a table as JSON, as a TOML value or as lines of TOML. Returns None if it is none of them."""
    for read in (json.loads, lambda each: tomllib.loads(f"value = {each}")["value"], tomllib.loads):
        with suppress(ValueError, RecursionError):
            return json.loads(json.dumps(read(text), default=str))
    return None
