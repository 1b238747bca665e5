"""Lays out a look-up's result as labelled fields, so that staff need not read JSON."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import JsonValue

from replydesk.actions.records import in_words
from replydesk.actions.wording import CallWording, on_one_line
from replydesk.domain.actions import ActionCall, escape_invisible
from replydesk.domain.context import TOOL_PREFIX, LookUp, Passage


class LabelledField(NamedTuple):
    """A label with either a value or more fields. The entries of a list are labelled with their numbers."""

    label: str
    value: str = ""
    fields: tuple["LabelledField", ...] = ()


def look_up_title(look_up: LookUp) -> str:
    return on_one_line(CallWording().describe(ActionCall(name=look_up.name, arguments=look_up.arguments)))


def labelled_fields(text: str) -> tuple[LabelledField, ...]:
    """The fields of a look-up's result. There are none if it is prose, or was cut for length."""
    try:
        # Decimals stay as they were written, so that 49.90 does not become 49.9.
        result = json.loads(text, parse_float=str)
        return _fields(result) if isinstance(result, dict | list) else ()
    except (ValueError, RecursionError):
        return ()


def fields_text(text: str) -> str:
    """A look-up's result for a mail or a terminal, with a line for each field."""
    return "\n".join(_lines(labelled_fields(text))) or text


def source_text(passage: Passage) -> str:
    """A cited source for a mail or a terminal: a look-up as its fields, and a document as it is."""
    return fields_text(passage.text) if passage.document.startswith(TOOL_PREFIX) else passage.text


def _fields(value: dict[str, JsonValue] | list[JsonValue]) -> tuple[LabelledField, ...]:
    if isinstance(value, dict):
        return tuple(_field(_label(key), each) for key, each in value.items())
    return tuple(_field(str(number), each) for number, each in enumerate(value, 1))


def _field(label: str, value: JsonValue) -> LabelledField:
    if isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
        return LabelledField(label, ", ".join(map(_text, value)) or "—")
    if value and isinstance(value, dict | list):
        return LabelledField(label, fields=_fields(value))
    return LabelledField(label, _text(value))


def _label(key: str) -> str:
    """A field's name in words. A key with digits may be an id, which staff will want to match, so it is unchanged."""
    is_name = key.replace("_", "").replace(" ", "").isalpha()
    return escape_invisible(in_words(key).capitalize() if is_name else key)


def _text(value: JsonValue) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "—" if value in (None, "", {}) else escape_invisible(" ".join(str(value).split()))


def _lines(fields: tuple[LabelledField, ...]) -> Iterator[str]:
    for each in fields:
        yield f"{each.label}: {each.value}".rstrip()
        yield from (f"  {line}" for line in _lines(each.fields))
