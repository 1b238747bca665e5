"""The messages of a conversation with a chat model, and the tools that it may call, independent of any provider."""

import json
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel

_SCHEMA_KEYS = ("type", "properties", "required", "definitions", "$defs")
# Strict mode takes only part of JSON Schema. Bedrock, for example, refuses `minimum` and `maxItems`.
_STRICT_KEYS = ("type", "description", "enum", "const", "items", "anyOf", "properties", "$defs")


@dataclass(frozen=True)
class ToolSpec:
    """A tool that is offered to the model, or the schema that its answer must follow."""

    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON Schema of the tool's arguments."""

    @classmethod
    def from_schema(cls, name: str, schema: type[BaseModel]) -> Self:
        """Describe a tool whose arguments are the fields of `schema`, and whose description is its docstring."""
        parameters = {key: value for key, value in schema.model_json_schema().items() if key in _SCHEMA_KEYS}
        return cls(name, " ".join((schema.__doc__ or "").split()), parameters)

    @property
    def strict_parameters(self) -> dict[str, Any]:
        """The schema as structured output needs it: every field is required, no other is allowed, and none has bounds.

        The bounds are still checked when the answer is validated.
        """
        return _strict(self.parameters)


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}  # OpenAI refuses any keyword beside a reference.
    strict = {key: value for key, value in schema.items() if key in _STRICT_KEYS}
    for key in strict.keys() & {"properties", "$defs"}:
        strict[key] = {name: _strict(each) for name, each in strict[key].items()}
    if "items" in strict:
        strict["items"] = _strict(strict["items"])
    if "anyOf" in strict:
        strict["anyOf"] = [*map(_strict, strict["anyOf"])]
    if "properties" in strict:
        strict |= {"required": [*strict["properties"]], "additionalProperties": False}
    return strict


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any] | None
    """None if what the model gave was not a JSON object."""
    id: str | None = None
    """None if the model wrote the call in its text, so that the server gave it no id."""

    @classmethod
    def from_response(cls, name: object, arguments: object, id: object) -> Self:
        """Build a call from the fields of a server's response. Raises TypeError if the response is malformed."""
        if not (isinstance(name, str) and isinstance(arguments, dict | str) and isinstance(id, str)):
            raise TypeError("The response holds a malformed tool call.")
        return cls(name, parse_arguments(arguments), id)


@dataclass(frozen=True)
class CaptionedImage:
    caption: str
    """Text that is sent directly before the image."""
    media_type: str
    data: bytes


@dataclass(frozen=True)
class SystemMessage:
    text: str


@dataclass(frozen=True)
class UserMessage:
    text: str
    images: tuple[CaptionedImage, ...] = ()
    """Sent before the text: models read images best there, and our own instructions still come last."""


@dataclass(frozen=True)
class AssistantMessage:
    """The model's response. To continue the conversation, append it to the history unchanged."""

    text: str
    calls: tuple[ToolCall, ...]
    finished: bool
    """False if the output was truncated or filtered, however complete it looks."""
    raw: Any
    """The turn in the provider's own format. Later requests replay it, because it holds signed reasoning."""


@dataclass(frozen=True)
class ToolMessage:
    """The result of the tool call whose id is `call_id`."""

    call_id: str
    text: str


ChatMessage = SystemMessage | UserMessage | AssistantMessage | ToolMessage


def parse_arguments(value: object) -> dict[str, Any] | None:
    """Return a tool call's arguments as a dict, or None if they are not a JSON object.

    Broken JSON is never repaired, because that would make a truncated reply look complete.
    """
    for _ in range(2):  # Small models sometimes encode the JSON twice.
        if isinstance(value, str):
            try:
                value = json.loads(value or "{}", strict=False)
            except (ValueError, RecursionError):
                return None
    return value if isinstance(value, dict) else None
