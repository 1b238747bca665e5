"""The settings that were changed in the console, which lie over `replydesk.toml` key by key, and their history.

A key is a path in the file, such as `guidance` or `departments.billing.mode`. A whole rule is one key, `rules.NAME`,
and so is a whole procedure.
"""

from datetime import datetime

from pydantic import Field, JsonValue

from replydesk.domain.record import Frozen, Record


class Override(Frozen):
    value: JsonValue
    """What is used in place of the file's value. For a rule or a procedure, None removes the file's."""
    by: str
    at: datetime


class Overrides(Record):
    """A release input: every setting that is overridden, in the order in which they were first changed."""

    by_key: dict[str, Override] = Field(default_factory=dict)


class ChangedSetting(Frozen):
    """One key's values before and after a change, whether they came from the file or from the console."""

    key: str
    old: JsonValue
    new: JsonValue
    was_overridden: bool
    is_overridden: bool


class SettingsChange(Frozen):
    """All that one person saved at one time."""

    number: int
    """Changes are numbered from 1."""
    by: str
    at: datetime
    settings: tuple[ChangedSetting, ...]
    undoes: int | None = None
    """The number of the change that this one undid."""


class SettingsHistory(Record):
    """One page of the history, newest first. A save rewrites only the latest page."""

    changes: tuple[SettingsChange, ...] = ()
    earlier: str | None = None
    """The name of the page before this one."""
