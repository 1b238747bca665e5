"""The arguments of the built-in drafting tools. The model is sent each class's docstring and field descriptions."""

import json
import re
from typing import Any, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from replydesk.domain.context import DraftKind
from replydesk.domain.text import without_surrogates

MAX_BARE_QUESTION = 400
MAX_LEFT_OPEN = 500


class SubmitReply(BaseModel):
    """Send your reply to the customer."""

    reply: str = Field(description="The greeting and the answer, with no signature.")
    citations: list[str] = Field(description='The ids of the sources that the reply rests on, such as ["S1"].')
    kind: DraftKind = Field("answer", description="What the reply is.")
    left_open: str = Field("", description="With `partial`: what is left for a person, as the customer's question.")
    assumed: str = Field(
        "", description="With `proposal`: a sentence to the customer on what you chose for them. Empty if nothing."
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_fields(cls, given: object) -> object:
        """Treat a null or empty optional field as absent, since models often fill unused fields that way."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value or name not in ("kind", "left_open", "assumed")}

    @model_validator(mode="after")
    def _infer_kind(self) -> Self:
        """If the model gave no kind, infer it from the reply. The checks for that kind still apply."""
        if "kind" not in self.model_fields_set:
            asks = self.reply.rstrip().endswith(("?", "？", "؟")) and len(self.reply) <= MAX_BARE_QUESTION
            self.kind = "partial" if self.left_open else "question" if asks and not self.citations else "answer"
        words = without_surrogates(self.left_open).split() if self.kind == "partial" else []
        self.left_open = " ".join(words)[:MAX_LEFT_OPEN]
        self.assumed = " ".join(without_surrogates(self.assumed).split())
        return self

    @field_validator("citations", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> list[str]:
        """Accept a string, numbers or objects in place of a list of strings, as small models often give."""
        if isinstance(value, str):
            value = re.split(r"[,;\n]", value.strip("[] \n"))
        items = value if isinstance(value, list) else [value]
        named = (
            item.get("id") or item.get("document") or json.dumps(item) if isinstance(item, dict) else item
            for item in items
        )
        return [str(item) for item in named if item is not None and str(item).strip()]


class HandOver(BaseModel):
    """Give the email to a person. Use it when the sources hold nothing that helps, or a person must act."""

    reason: str = Field(description="One sentence for staff: what is missing, or what must be done.")
    needs_person: bool = Field(False, description="True if a person must act or decide; false if facts are missing.")
    draft: str = Field("", description="If a person must act and you have found facts: a reply for them to start from.")


class WithdrawProposal(BaseModel):
    """Take back every action that you have proposed for this email, so as to propose others or none."""


class Calculate(BaseModel):
    """Work out one sum or date. Use only today's date, and figures from a source, the customer or an earlier result.

    You may also multiply or divide by a constant such as 12, 100 or 365.
    """

    expression: str = Field(
        description="Such as: (4 + 3) * 9.50 * 12; 80 - 25% * 80; 2026-01-04 + 30 days (or business days, "
        "weeks, months, years); 2026-03-01 - 2026-01-04"
    )


class ListDocuments(BaseModel):
    """List the company's documents by folder and title."""

    folder: str = Field("", description="Empty for all.")
    title_contains: str = ""
    page: int = Field(1, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_fields(cls, given: object) -> object:
        return {name: value for name, value in given.items() if value} if isinstance(given, dict) else given


class ReadDocument(BaseModel):
    """Read one of the company's documents, or all those in a folder."""

    document: str = Field(description="A path that a source or list_documents gave, such as billing/refunds.md.")


class SearchDocuments(BaseModel):
    """Search the company's documents by meaning and keyword."""

    query: str = Field(description="A question or a few words, in the language of the documents.")


def schema_for_function(description: str, parameters: dict[str, Any]) -> type[BaseModel]:
    """Wrap the description and JSON Schema of one of the company's functions as a tool's schema.

    The class accepts any arguments, so the caller must validate them.
    """

    class FunctionSchema(BaseModel):
        __doc__ = description

        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return parameters

    return FunctionSchema


def wrong_arguments(errors: str) -> str:
    """Return the error that the model is sent for a call with invalid arguments."""
    return f"Error: the arguments must be a JSON object that fits the tool. {errors}"
