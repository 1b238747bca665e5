"""A topic is a few words for what a thread is about, such as "Refund status". Reports group threads by topic."""

import re
from typing import Self

from pydantic import Field

from replydesk.domain.record import Record

MAX_TOPICS = 100
"""Triage reads every topic's name with each email. Once there are this many, it makes no new one."""
MAX_NAME = 40

_NAME = re.compile(r"[^\W_][\w '’&/+-]*")


def usable_name(given: str) -> str | None:
    """Tidy a name that the model made up. Returns None if it is too long, or could hold an address, a link or an id.

    The name is shown to the model with other customers' mail, so it must not carry one customer's words or details.
    """
    name = " ".join(given.split())
    is_short = len(name) <= MAX_NAME and len(name.split()) <= 4
    return name[0].upper() + name[1:] if is_short and _NAME.fullmatch(name) and not re.search(r"\d{3}", name) else None


class Topics(Record):
    """The topics in use.

    A thread stores its topic's key, which never changes. Renaming a topic changes only this record, and two keys with
    the same name are one merged topic.
    """

    names: dict[str, str] = Field(default_factory=dict)
    """Maps each key to its topic's present name. A key is the topic's first name."""
    archived: frozenset[str] = frozenset()
    """The keys of the topics that triage is no longer offered. They do not count toward `MAX_TOPICS`."""

    @property
    def all_names(self) -> list[str]:
        return list(dict.fromkeys(self.names.values()))

    @property
    def in_use(self) -> list[str]:
        return list(dict.fromkeys(name for key, name in self.names.items() if key not in self.archived))

    def name(self, key: str) -> str:
        return self.names.get(key, key)

    def keys(self, name: str) -> list[str]:
        """The keys of the topic that is now called `name`, ignoring case."""
        return [key for key, each in self.names.items() if each.casefold() == name.casefold()]

    def key(self, name: str) -> str | None:
        """The key under which to file a thread, for a topic's present name or its first one."""
        return next(iter(self.keys(name) or [key for key in self.names if key.casefold() == name.casefold()]), None)

    def with_topic(self, name: str) -> Self:
        """Return the topics with this one added, unless it is known or there is no room."""
        if self.key(name) or len(self.in_use) >= MAX_TOPICS:
            return self
        return self.model_copy(update={"names": self.names | {name: name}})

    def renamed(self, name: str, new_name: str) -> Self:
        """Return the topics with one renamed. If `new_name` is another topic's, the two are merged."""
        keys = (*self.keys(name), *self.keys(new_name))
        return self.model_copy(update={"names": self.names | dict.fromkeys(keys, new_name)})

    def with_archived(self, name: str, *, archived: bool) -> Self:
        keys = self.keys(name)
        return self.model_copy(update={"archived": self.archived.union(keys) if archived else self.archived - {*keys}})
