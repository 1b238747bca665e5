"""The base of everything that is stored or queued: frozen, strict about fields, and versioned."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator

from replydesk.domain.errors import NewerFormat


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Record(Frozen):
    """A stored thing. A subclass raises FORMAT when its shape changes, and migrates the older shapes."""

    FORMAT: ClassVar[int] = 1

    format: int = 1

    @classmethod
    def check_format(cls, found: int) -> None:
        if found > cls.FORMAT:
            raise NewerFormat(f"A stored {cls.__name__}", found, cls.FORMAT)

    @model_validator(mode="before")
    @classmethod
    def _refuse_newer(cls, data: Any) -> Any:
        if isinstance(data, dict):
            cls.check_format(int(data.get("format", 1)))
        return data
