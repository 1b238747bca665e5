"""The built-in tools' arguments. Docstrings and descriptions here are read by the model."""

import json
import re

from pydantic import BaseModel, Field, field_validator


class SubmitReply(BaseModel):
    """Send your reply to the customer. Use it when the sources answer every question."""

    reply: str = Field(description="The greeting and the answer, in plain text, with no signature.")
    citations: list[str] = Field(description='The ids of the sources that the reply rests on, such as ["S1"].')

    @field_validator("citations", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> list[str]:
        """Small models give a string, numbers or objects where a list of strings was asked for."""
        if isinstance(value, str):
            value = re.split(r"[,;\n]", value.strip("[] \n"))
        items = value if isinstance(value, list) else [value]
        named = (
            item.get("id") or item.get("document") or json.dumps(item) if isinstance(item, dict) else item
            for item in items
        )
        return [str(item) for item in named if item is not None and str(item).strip()]


class HandOver(BaseModel):
    """Give the email to a person. Use it when the sources do not answer every question, or a person must act."""

    reason: str = Field(description="One sentence for staff: what is missing, or what must be done.")
    needs_person: bool = Field(False, description="True if a person must act or decide; false if facts are missing.")


class ReadDocument(BaseModel):
    """Read more of one of the company's documents."""

    document: str = Field(description="Its path, such as billing/refunds.md.")


class SearchDocuments(BaseModel):
    """Search the company's documents by keyword."""

    query: str = Field(description="A few words, in the language of the documents.")
