"""Makes a form from a function's parameters, and reads what was typed into it as that function's arguments."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import JsonValue

from replydesk.actions.records import in_words
from replydesk.domain.errors import UserError
from replydesk.mail.syntax import valid_text
from replydesk_admin.operate import views

FieldKind = Literal["text", "integer", "number", "choice", "lines", "json"]
_KINDS: dict[str, FieldKind] = {"string": "text", "integer": "integer", "number": "number"}


class ArgumentField(views.View):
    name: str
    label: str
    kind: FieldKind
    """`lines` is a list with one entry on each line, and `json` is anything that has no simpler field."""
    required: bool
    description: str
    choices: dict[str, Any]
    """The value for each text that may be chosen."""
    entry: "ArgumentField | None" = None
    """For `lines`, what each line is."""


class FunctionForm(views.View):
    name: str
    label: str
    description: str
    fields: list[ArgumentField]


def form_for(name: str, description: str, schema: Mapping[str, Any], labels: Mapping[str, str]) -> FunctionForm:
    """Make the form for a function with this JSON schema.

    `labels` are the company's own names for functions and parameters. A label with a `{placeholder}` is a sentence
    that describes one call, so it is not used here.
    """

    def label(key: str) -> str:
        own = labels.get(key, "")
        return own if own and "{" not in own else in_words(key).capitalize()

    fields = [
        _make_field(key, label(key), each, schema, required=key in schema.get("required", ()))
        for key, each in schema.get("properties", {}).items()
    ]
    return FunctionForm(name=name, label=label(name), description=description, fields=fields)


def read_arguments(form: FunctionForm, typed: Mapping[str, str]) -> dict[str, JsonValue]:
    """Convert typed text to each parameter's type. A field that was left empty keeps its default."""
    fields = {field.name: field for field in form.fields}
    if unknown := sorted(typed.keys() - fields.keys()):
        raise UserError(f"{form.label} has no argument {unknown[0]!r}. It has: {', '.join(fields) or 'none'}.")
    given = {name: kept for name, text in typed.items() if (kept := valid_text(text).strip())}
    if missing := [field.label for field in form.fields if field.required and field.name not in given]:
        raise UserError(f"{missing[0]} is needed.")
    return {name: _parse_value(field, given[name]) for name, field in fields.items() if name in given}


def _make_field(
    name: str, label: str, schema: Mapping[str, Any], root: Mapping[str, Any], *, required: bool
) -> ArgumentField:
    resolved = _resolve_schema(schema, root)
    choices = resolved.get("enum") or ([resolved["const"]] if "const" in resolved else [])
    choices = [True, False] if resolved.get("type") == "boolean" else choices
    kind, entry = "choice" if choices else _KINDS.get(str(resolved.get("type")), "json"), None
    if (
        resolved.get("type") == "array"
        and (items := _resolve_schema(resolved.get("items", {}), root)).get("type") != "array"
    ):
        entry = _make_field(name, label, items, root, required=True)
        kind, entry = ("json", None) if entry.kind == "json" else ("lines", entry)
    return ArgumentField(
        name=name,
        label=label,
        kind=kind,
        required=required,
        description=schema.get("description", ""),
        choices={("yes" if each else "no") if isinstance(each, bool) else str(each): each for each in choices},
        entry=entry,
    )


def _resolve_schema(schema: Mapping[str, Any], root: Mapping[str, Any]) -> Mapping[str, Any]:
    """Follow a `$ref`, and replace an `anyOf` with its first alternative that is not null."""
    if "$ref" in schema:
        return _resolve_schema(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if alternatives := [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]:
        return _resolve_schema(alternatives[0], root)
    return schema


def _parse_value(field: ArgumentField, text: str) -> JsonValue:
    if field.entry:
        return [_parse_value(field.entry, line.strip()) for line in text.splitlines() if line.strip()]
    if field.kind == "text":
        return text
    try:
        value: JsonValue = field.choices[text] if field.choices else json.loads(text)
        # Python reads NaN, infinity and half of a surrogate pair, none of which can be stored.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        if field.kind in ("integer", "number") and type(value) not in (int, float):
            raise ValueError(text)
        if field.kind == "integer" and isinstance(value, float) and not value.is_integer():
            raise ValueError(text)
    except (KeyError, ValueError, RecursionError) as error:
        wanted = {"choice": f"one of {', '.join(field.choices)}", "json": "valid JSON", "integer": "a whole number"}
        raise UserError(f"{field.label} must be {wanted.get(field.kind, 'a plain number, such as 12.50')}.") from error
    return value
