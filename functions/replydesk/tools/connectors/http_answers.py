"""Cuts an HTTP API's answer down to the sender's records, and to the fields that the settings allow.

A field is a path with dots. A list on the way is looked through, so `orders.status` is the status of each order.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pydantic import JsonValue

from replydesk.tools.connectors.base import ConnectorSession
from replydesk.tools.results import ServiceFailed


def owned_records(
    answer: JsonValue, owner: str | None, searched_by: str | None, session: ConnectorSession
) -> JsonValue:
    """Leave out other people's records. Return None if nothing of the sender's is left.

    `owner` is the field that must hold the sender's address. Without it, if the API was searched by address, records
    with another address under the same name are left out, since many searches also match similar addresses.
    """
    if not owner:
        return _without_other_customers(answer, searched_by, session) if searched_by else answer
    if not _has_field(answer, owner.split(".")):
        raise ServiceFailed(f"The API's answer has no {owner}, so it is not known whose record it is.")
    return _owned(answer, owner.split("."), session)


def _has_field(value: JsonValue, path: list[str]) -> bool:
    """An empty list or a null on the way counts as having it: the API has said that there is no such record."""
    if isinstance(value, list):
        return not value or any(_has_field(each, path) for each in value)
    if not path or value is None:
        return True
    return isinstance(value, dict) and path[0] in value and _has_field(value[path[0]], path[1:])


def _owned(value: JsonValue, path: list[str], session: ConnectorSession) -> JsonValue:
    if isinstance(value, list):
        return [kept for each in value if (kept := _owned(each, path, session))] or None
    if not path:
        return value if session.is_customer(value) else None
    if isinstance(value, dict) and (inner := _owned(value.get(path[0]), path[1:], session)):
        return value | {path[0]: inner}
    return None


def _without_other_customers(value: JsonValue, key: str, session: ConnectorSession) -> JsonValue:
    """Return None for a record that has another address, itself or in a record that it holds outside a list."""
    if isinstance(value, list):
        return [kept for each in value if (kept := _without_other_customers(each, key, session)) is not None]
    if not isinstance(value, dict):
        return value
    if session.is_customer(address := value.get(key)):
        return value
    inner = {name: _without_other_customers(each, key, session) for name, each in value.items()}
    holds_another = any(inner[name] is None and each is not None for name, each in value.items())
    return None if holds_another or (isinstance(address, str) and "@" in address) else inner


def pick(value: JsonValue, fields: Iterable[str]) -> JsonValue:
    """Return only these fields of a record, or of each record in a list."""
    if isinstance(value, list):
        return [picked for each in value if (picked := pick(each, fields))]
    if not isinstance(value, dict):
        return None
    inside: defaultdict[str, list[str]] = defaultdict(list)
    for field in fields:
        key, _, rest = field.partition(".")
        inside[key].append(rest)
    return {key: value[key] if "" in rest else pick(value[key], rest) for key, rest in inside.items() if key in value}


def has_value(value: JsonValue) -> bool:
    return any(True for _ in _leaves(value, ""))


def in_words(body: bytes, fields: Iterable[str]) -> str:
    """Write the allowed fields of an action's answer for the customer, as in `Status: refunded. Amount: 96.`"""
    try:
        shown = pick(json.loads(body, parse_constant=lambda nan_or_infinity: None), fields)
    except (ValueError, RecursionError):
        return ""
    texts = ((key, str(each).strip().rstrip(".")) for key, each in _leaves(shown, ""))
    return " ".join(f"{key.replace('_', ' ').capitalize()}: {text}." for key, text in texts if text)


def _leaves(value: JsonValue, key: str) -> Iterator[tuple[str, JsonValue]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _leaves(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(each, key)
    elif value is not None:
        yield key, ("yes" if value else "no") if isinstance(value, bool) else value
