"""Finds what an id in a call stands for, in the records that the thread's look-ups returned.

The customer reads what is found, and a record may hold notes, costs or flags that are meant for staff. So only the
fields that are listed here are ever read. And a wrong name is worse than none, so an id in doubt is not explained.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from pydantic import JsonValue

from replydesk.domain.context import LookUp

ADDRESS_FIELDS = (
    *("address", "address1", "address_line1", "line1", "street", "address2", "address_line2", "line2", "city"),
    *("state", "province", "region", "zip", "zip_code", "postal_code", "postcode", "country"),
)
_NAMES = ("name", "title", "display_name")
_PRODUCT_NAMES = ("product_name", "product_title", "item_name", "product")
_OPTION_GROUPS = ("options", "selected_options", "variant_title", "variant_name", "variant")
_OPTIONS = ("color", "colour", "size", "material", "style", "capacity", "flavor", "flavour", "finish", "interval")
_PRICES = ("price", "unit_price", "total", "total_price", "amount")
_CONTENTS = ("items", "line_items", "lines", "products")
_ID_WORDS = {"id", "number", "no", "ref", "reference", "code"}
_ITEM_WORDS = {"item", "variant", "sku", "line", "product"}
_SHORT_NUMBER = re.compile(r"[\d.,-]{1,7}")

_Fields = Mapping[str, JsonValue]


class Meaning(NamedTuple):
    """What the look-ups say of one id. Any field may be empty."""

    name: str = ""
    options: tuple[tuple[str, str], ...] = ()
    """Pairs such as `("color", "red")`. An option with no name has an empty first part."""
    price: str = ""
    contents: tuple[str, ...] = ()
    """The names of the items, if the record is something like an order."""
    is_unique: bool = False
    """No other record has this name and these options, so they can be shown in place of the id."""
    is_item: bool = False
    """The record is a product or a line of an order, so `price` is not a total."""


@dataclass(frozen=True)
class _Found:
    """One JSON object in a look-up's result, and where it was."""

    fields: _Fields
    kinds: frozenset[str]
    """The words of the key that it is listed under, or at the top level those of the look-up's name."""
    key: str = ""
    """The id that it is filed under, or was looked up by."""
    product: str = ""
    """The name of the record that it is a variant of."""

    @property
    def name(self) -> str:
        own = _first_text(self.fields, _NAMES)
        product = self.product or (_first_text(self.fields, _PRODUCT_NAMES) if self.is_item else "")
        if product.casefold() not in own.casefold():
            return ", ".join(filter(None, [product, own]))
        return own or self._payment_method or self._address

    @property
    def is_item(self) -> bool:
        """Whether it is a product or a line of an order, and not an order that mentions a product."""
        if self.kinds & _ITEM_WORDS or "sku" in self.fields:
            return True
        is_order = "order" in self.kinds or any(_noun(key) == "order" for key in self.fields)
        return not is_order and "price" in self.fields

    @property
    def _payment_method(self) -> str:
        card = inner if isinstance(inner := self.fields.get("card"), dict) else self.fields
        if digits := _first_text(card, ("last4", "last_4", "last_four")):
            return f"{_first_text(card, ('brand',)).title()} •••• {digits}".strip()
        return _first_text(self.fields, ("source", "type")).replace("_", " ") if "method" in self.kinds else ""

    @property
    def _address(self) -> str:
        parts = (_text(self.fields.get(key)) for key in ADDRESS_FIELDS) if "address" in self.kinds else ()
        return ", ".join(filter(None, parts))

    @property
    def options(self) -> tuple[tuple[str, str], ...]:
        attributes = inner if isinstance(inner := self.fields.get("attributes"), dict) else {}
        pairs = [pair for key in _OPTION_GROUPS for pair in _pairs(self.fields.get(key))]
        pairs += [(key, _text(fields.get(key))) for fields in (self.fields, attributes) for key in _OPTIONS]
        in_name = {part.strip().casefold() for part in re.split("[,/()]", self.name)}
        return tuple(sorted({pair for pair in pairs if pair[1] and pair[1].casefold() not in in_name}))

    @property
    def contents(self) -> tuple[str, ...]:
        listed = next((each for key in _CONTENTS if isinstance(each := self.fields.get(key), list)), [])
        # A list of bare strings may hold ids, which would explain nothing.
        names = (_first_text(each, _NAMES + _PRODUCT_NAMES) for each in listed if isinstance(each, dict))
        words = (each for each in listed if isinstance(each, str) and not re.search(r"\d", each))
        return tuple(filter(None, (*names, *words)))

    def is_kind(self, noun: str) -> bool:
        return noun in self.kinds or (noun in _ITEM_WORDS and self.is_item)

    def has_id(self, noun: str, value: str) -> bool:
        """Whether this is the record of the `noun` with this id, and not one that only refers to it."""
        keys = [key for key, each in self.fields.items() if _text(each) == value and not isinstance(each, float)]
        if self.is_kind(noun):
            own = {"", noun, *(_ITEM_WORDS - {"product"} if noun in _ITEM_WORDS else ())}
            return self.key == value or any(_noun(key) in own for key in keys)
        if _SHORT_NUMBER.fullmatch(value):
            return False  # It may be a quantity, or the id of some other kind of thing.
        if "id" in keys:
            return "name" in self.fields or bool(_price(self.fields) or self._payment_method)
        is_own = noun in keys or (bool(self.contents) and noun in map(_noun, keys))
        return is_own and not _first_text(self.fields, _NAMES)


class LookedUpRecords:
    """The records in a thread's look-ups."""

    def __init__(self, look_ups: Iterable[LookUp]) -> None:
        self._found: list[_Found] = []
        for look_up in look_ups:
            given = [*map(_text, look_up.arguments.values())]
            with suppress(ValueError, RecursionError):  # A look-up may return any text, and a long one is cut.
                result = json.loads(look_up.text)
                key = given[0] if len(given) == 1 and isinstance(result, dict) and "id" not in result else ""
                self._found += _objects(result, frozenset(_singulars(look_up.name)), key)

    def meaning(self, parameter: str, value: str) -> Meaning:
        """What `value` stands for when it is given as this parameter."""
        noun = _noun(parameter)
        found = [each for each in self._found if value and each.has_id(noun, value)]
        found = [each for each in found if each.is_kind(noun)] or found
        names = sorted({each.name for each in found} - {"", value}, key=len)
        options = {each.options for each in found} - {()}
        if len(options) > 1 or not all(name in names[-1] for name in names):
            return Meaning()
        name, prices = "".join(names[-1:]), {_price(each.fields) for each in found} - {""}
        chosen = next(iter(options), ())
        # A line of an order may hold its own variant, which is the same thing and not a second one.
        same = [part for each in found for part in (each.fields, *each.fields.values())]
        alike = (each for each in self._found if (each.name, each.options) == (name, chosen) and _is_listed(each))
        has_twin = any(each not in found and not any(each.fields is part for part in same) for each in alike)
        return Meaning(
            name,
            chosen,
            prices.pop() if len(prices) == 1 else "",
            max((each.contents for each in found), key=len, default=()),
            is_unique=bool(name) and not has_twin,
            is_item=any(each.is_item for each in found),
        )


def words_of(identifier: str) -> list[str]:
    """Split a name from code, in snake case or camel case, into lower-case words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", identifier).lower().split()


def in_words(identifier: str) -> str:
    """A name from code as a phrase: `cancel order` for `cancel_order` or `cancelOrder`."""
    return " ".join(words_of(identifier))


def _singulars(identifier: str) -> list[str]:
    return [re.sub(r"(?<=ss)es$|(?<!s)s$", "", word) for word in words_of(identifier)]


def _noun(identifier: str) -> str:
    """The kind of thing that a field or a parameter names: `item` for `new_item_ids`, and nothing for `id`."""
    return next((word for word in reversed(_singulars(identifier)) if word not in _ID_WORDS), "")


def _is_listed(found: _Found) -> bool:
    """Whether the record has an id, and so could have been given in a call."""
    return bool(found.key) or any({*_singulars(key)[-1:]} & {*_ID_WORDS, "sku"} for key in found.fields)


def _objects(value: JsonValue, kinds: frozenset[str], key: str = "", product: str = "") -> Iterator[_Found]:
    """Every object in a JSON value, at any depth."""
    if isinstance(value, list):
        for each in value:
            yield from _objects(each, kinds, product=product)
    elif isinstance(value, dict):
        yield _Found(value, kinds, key, product)
        for name, each in value.items():
            if re.search(r"\d", name):  # The object is a table of records by their ids.
                yield from _objects(each, kinds, name, product)
            else:
                inner = frozenset(_singulars(name)[-1:])
                is_wrapper = name in ("data", "result", "results", "edges", "node", "nodes")
                parent = _first_text(value, _NAMES + _PRODUCT_NAMES) if inner & {"variant", "sku"} else ""
                yield from _objects(each, kinds if is_wrapper else inner, "", product if is_wrapper else parent)


def _pairs(options: JsonValue) -> list[tuple[str, str]]:
    """Read options from a table, a list of names and values, a list of values, or one value."""
    if isinstance(options, dict):
        if "value" in options:
            return [(_text(options.get("name")), _text(options["value"]))]
        # A nested record, such as a line's `variant`, may have internal fields beside its options.
        is_record = any(_noun(key) in ("", "sku", "price", "cost") for key in options)
        return [(key, _text(each)) for key, each in options.items() if not is_record or key in _OPTIONS]
    if isinstance(options, list):
        return [pair for each in options for pair in _pairs(each)]
    return [("", _text(options))]


def _price(fields: _Fields) -> str:
    """The record's price or amount, with its currency if it gives one."""
    for key in _PRICES:
        value, currency = fields.get(key), _first_text(fields, ("currency", "currency_code")).upper()
        if type(cents := fields.get(f"{key}_cents")) is int:
            return f"{Decimal(cents) / 100:.2f} {currency}".strip()
        if isinstance(value, dict):
            currency = _first_text(value, ("currency", "currency_code", "currencyCode")).upper()
            value = value.get("amount")
        if text := f"{value:.2f}" if isinstance(value, float) and round(value, 2) == value else _text(value):
            return f"{text} {currency}".strip() if text[0].isdigit() and text[-1].isdigit() else text
    return ""


def _first_text(fields: _Fields, keys: Iterable[str]) -> str:
    return next(filter(None, (_text(fields.get(key)) for key in keys)), "")


def _text(value: JsonValue) -> str:
    """A string or a number as text. Anything else is empty."""
    return str(value).strip() if isinstance(value, str | int | float) and not isinstance(value, bool) else ""
