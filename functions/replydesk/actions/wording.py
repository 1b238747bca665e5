"""Puts a call into plain words, for the customer and for staff. No model writes them, so a yes is to what will run.

The words come from the action's name, the company's `labels` and the look-ups' records. Every argument is in them.
They are plain text, with a line for each detail if they are long. No value can start a line of its own.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue

from replydesk.actions.records import ADDRESS_FIELDS, LookedUpRecords, Meaning, in_words, words_of
from replydesk.domain.actions import Action, ActionCall, escape_invisible
from replydesk.domain.context import LookUp
from replydesk.domain.text import truncated

PLACEHOLDER = re.compile(r"\{(\w+)\}")
"""Stands for an argument in a company's sentence for an action, as in `Refund invoice {invoice}`."""

_MAX_LINE = 100
_MAX_NAME = 200
_MAX_CONTENTS = 4
_NOTHING = "—"
# A reference or a figure, which needs no quotation marks to tell where it ends.
_BARE = re.compile(r"(?=.*\d)[\w#$€£@.+/-]+")


@dataclass(frozen=True)
class CallWording:
    """Words calls with one language's labels, and with what one thread has looked up."""

    labels: Mapping[str, str] = field(default_factory=dict)
    records: LookedUpRecords = field(default_factory=lambda: LookedUpRecords(()))
    actions: Iterable[Action] = ()
    """These give the arguments that are left at their defaults, and the values that are fixed choices."""

    def describe(self, call: ActionCall) -> str:
        schema = next((each.parameters for each in self.actions if each.name == call.name), {})
        arguments, choices = _with_defaults(call.arguments, schema), set(_choices(schema))
        meanings = {name: [self._meaning(name, each) for each in _as_list(value)] for name, value in arguments.items()}
        # An order's items help to tell which order it is, unless the call names items itself.
        with_contents = not any(each.name and each.price for found in meanings.values() for each in found)
        if any("amount" in words_of(name) and value not in ("", None) for name, value in arguments.items()):
            meanings = {name: [*map(self._with_price_named, found)] for name, found in meanings.items()}
        shown = {
            name: [
                self._value(each, meaning, choices, with_contents=with_contents)
                for each, meaning in zip(_as_list(value), meanings[name], strict=True)
            ]
            for name, value in arguments.items()
        }
        sentence = self.labels.get(call.name) or _capitalised(in_words(call.name))
        heading = PLACEHOLDER.sub(lambda found: ", ".join(shown.get(found[1], [_NOTHING])), " ".join(sentence.split()))
        rest = {name: values for name, values in shown.items() if name not in PLACEHOLDER.findall(sentence)}
        details = list(self._details(rest, arguments))
        labels = [label.lower() for label, _ in details]
        # "Cancel order A1" reads better than "Cancel order: order A1".
        if labels and labels.count(labels[0]) == 1 and f" {heading.lower()}".endswith(f" {labels[0]}"):
            heading += f" {details.pop(0)[1]}"
        line = f"{heading}: {'; '.join(f'{label} {value}' for label, value in details)}" if details else heading
        if len(line) <= _MAX_LINE:
            return line
        return "\n".join([heading, *(f"{_capitalised(label)}: {value}" for label, value in details)])

    def _details(self, shown: dict[str, list[str]], arguments: Mapping[str, JsonValue]) -> Iterator[tuple[str, str]]:
        """A label and a value for each argument. An address is joined, and a replacement follows what it replaces."""
        address = [name for name in ADDRESS_FIELDS if name in shown and isinstance(arguments[name], str | None)]
        if len(address) < 3 or any(name in self.labels for name in address if name != "address"):
            address = []
        replaced = {name for name in shown if len(shown.get(f"new_{name}", ())) == len(shown[name])}
        replaced -= {*address, *(f"new_{name}" for name in replaced)}
        for name, values in shown.items():
            if name in address:
                if name == address[0]:
                    yield self._label("address"), _quoted(", ".join(str(arguments[n]) for n in address if arguments[n]))
            elif name in replaced:
                pairs = zip(values, shown[f"new_{name}"], strict=True)
                yield from ((self._label(name), f"{old} → {new}") for old, new in pairs)
            elif not (name.startswith("new_") and name.removeprefix("new_") in replaced):
                is_long = len(", ".join(values)) > _MAX_LINE // 2
                yield from ((self._label(name), value) for value in (values if is_long else [", ".join(values)]))

    def _label(self, name: str) -> str:
        """The company's word for a parameter, or else its name without `id`: `item` for `item_ids`."""
        words = words_of(name)
        plain = " ".join(words[:-1] if words[1:] and words[-1] in ("id", "ids") else words)
        return escape_invisible(self.labels.get(name) or plain)

    def _meaning(self, name: str, value: JsonValue) -> Meaning:
        return self.records.meaning(name, str(value)) if type(value) in (str, int) else Meaning()

    def _with_price_named(self, meaning: Meaning) -> Meaning:
        """Say what a record's price is, so that it is not taken for the amount that the call itself gives."""
        word = "price" if meaning.is_item else "total"
        return meaning._replace(price=f"{self.labels.get(word, word)} {meaning.price}") if meaning.price else meaning

    def _value(self, value: JsonValue, meaning: Meaning, choices: set[str], *, with_contents: bool) -> str:
        if value in ("", None, []):
            return _NOTHING
        if isinstance(value, bool):
            return self.labels.get(word := "yes" if value else "no", word)
        if isinstance(value, dict):
            return f"({', '.join(self._fields(value, choices))})"
        if isinstance(value, list):
            return f"({', '.join(self._value(each, Meaning(), choices, with_contents=False) for each in value)})"
        if value in choices:
            return escape_invisible(self.labels.get(str(value)) or str(value).replace("_", " "))
        exact = _quoted(value) if isinstance(value, str) and not _BARE.fullmatch(value) else str(value)
        if isinstance(value, float):
            exact = exact.removesuffix(".0")
        facts = [f"{self.labels.get(name, name)} {option}".strip() for name, option in meaning.options]
        if with_contents and meaning.contents:
            facts += [*meaning.contents[:_MAX_CONTENTS], *["…"] * (len(meaning.contents) > _MAX_CONTENTS)]
        # The id is left out only if the name alone tells which record is meant.
        subject, facts = (_name(meaning.name), facts) if meaning.is_unique else (exact, [meaning.name, *facts])
        explained = ", ".join(map(_name, filter(None, [*facts, meaning.price])))
        return f"{subject} ({explained})" if explained else subject

    def _fields(self, record: Mapping[str, JsonValue], choices: set[str]) -> Iterator[str]:
        for name, value in record.items():
            label = self._label(name) if name.isidentifier() else _quoted(name)
            yield f"{label} {self._value(value, self._meaning(name, value), choices, with_contents=False)}"


def summary_of(call: ActionCall, look_ups: Iterable[LookUp] = ()) -> str:
    """The words that were stored with a call. If it has none, as in older releases, they are made now."""
    return call.summary or CallWording(records=LookedUpRecords(look_ups)).describe(call)


def on_one_line(summary: str) -> str:
    heading, *details = summary.split("\n")
    return f"{heading}. {'; '.join(details)}" if details else heading


def _with_defaults(given: Mapping[str, JsonValue], schema: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """The arguments that will run, in the order of the function's parameters. An empty default says nothing."""
    parameters = found if isinstance(found := schema.get("properties"), dict) else {}
    defaults = {name: each.get("default") for name, each in parameters.items() if isinstance(each, dict)}
    return {name: each for name, each in defaults.items() if name in given or each not in (None, "", [])} | {**given}


def _choices(schema: JsonValue | Mapping[str, JsonValue]) -> Iterator[str]:
    """The strings that a JSON schema offers as fixed choices. The company wrote them, and not the model."""
    if isinstance(schema, Mapping):
        offered = [*_as_list(schema.get("enum")), schema.get("const")]
        yield from (each for each in offered if isinstance(each, str))
    for each in schema.values() if isinstance(schema, Mapping) else schema if isinstance(schema, list) else ():
        yield from _choices(each)


def _as_list(value: JsonValue) -> list[JsonValue]:
    return value if isinstance(value, list) and value else [value]


def _quoted(text: str) -> str:
    return escape_invisible(json.dumps(text, ensure_ascii=False))


def _name(text: str) -> str:
    """A record's name on one line. A customer may have chosen it."""
    return escape_invisible(" ".join(truncated(text, _MAX_NAME).split()))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
