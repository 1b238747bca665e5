"""Stores the flags that control the agent: the live release, the pause, and the addresses that must not be mailed."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from replydesk.store.table import PLAIN_FORMAT, Item, Table, checked_format

_CONTROL = "control"
_SUPPRESSED = "suppressed#"

Milestone = Literal["tried_email", "had_mail"]
"""Something that has happened at least once in this stack. The console's first steps are ticked off by these."""


class ControlFlags(NamedTuple):
    """The flags that a page of the console needs. They are in one item, so they cost one read."""

    release: str | None
    paused: bool
    milestones: frozenset[Milestone]


class ReplyFlags(NamedTuple):
    """The two flags that forbid writing to a customer."""

    paused: bool
    suppressed: bool


class Flags:
    def __init__(self, table: Table) -> None:
        self._table = table

    def read(self) -> ControlFlags:
        item = self._control()
        milestones = frozenset(name for name in get_args(Milestone) if item.get(name))
        return ControlFlags(item.get("release"), bool(item.get("paused")), milestones)

    def mark(self, milestone: Milestone) -> None:
        self._set_control(milestone, True)

    def live_release(self) -> str | None:
        release: str | None = self._control().get("release")
        return release

    def swap_live_release(self, before: str | None, release: str) -> bool:
        """Make `release` live only if `before` is still the live release. Returns whether the swap was made."""
        change = "SET #release = :release, #format = :format"
        condition = "attribute_not_exists(#release) OR (#release = :before AND #format <= :format)"
        won, item = self._table.update(
            _CONTROL, change, condition, release=release, before=before or "", format=PLAIN_FORMAT
        )
        checked_format(item)
        return won

    def paused(self) -> bool:
        return bool(self._control().get("paused"))

    def set_paused(self, paused: bool) -> None:
        self._set_control("paused", paused)

    def reply_flags(self, customer_key: str | None) -> ReplyFlags:
        """Read the pause and this customer's suppression in one call."""
        keys = [_CONTROL, _SUPPRESSED + customer_key] if customer_key else [_CONTROL]
        items = {item["pk"]: checked_format(item) for item in self._table.get_many(keys)}
        return ReplyFlags(paused=bool(items.pop(_CONTROL, {}).get("paused")), suppressed=bool(items))

    def _control(self) -> Item:
        return checked_format(self._table.get(_CONTROL))

    def _set_control(self, name: str, value: object) -> None:
        change = f"SET #{name} = :value, #format = :format"
        condition = "attribute_not_exists(pk) OR #format <= :format"
        checked_format(self._table.update(_CONTROL, change, condition, value=value, format=PLAIN_FORMAT).item)


class Suppressions:
    """The customers whom we must not mail, because of a bounce or a complaint. Each is named by `ids.customer_key`."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def among(self, customer_keys: Iterable[str]) -> set[str]:
        """Return those of the given customers who are suppressed."""
        items = map(checked_format, self._table.get_many(_SUPPRESSED + key for key in customer_keys))
        return {item["pk"].removeprefix(_SUPPRESSED) for item in items}

    def add(self, customer_key: str) -> None:
        self._table.put({"pk": _SUPPRESSED + customer_key, "format": PLAIN_FORMAT, "customer_key": customer_key})

    def remove(self, customer_key: str) -> bool:
        """Lift a suppression, and return whether there was one."""
        return self._table.delete(_SUPPRESSED + customer_key, "attribute_exists(pk)")
