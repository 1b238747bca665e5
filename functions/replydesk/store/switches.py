"""Small items that steer the whole desk: the live release, the pause, suppressed addresses and counters."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from replydesk.domain.record import Record
from replydesk.store.table import Item, Table, stamp

_CONTROL = "control"
_SUPPRESSED = "suppressed#"
_COUNTER_LIFE = timedelta(days=3)


class Switch(Record):
    """Lends these items its format version."""


class Stops(NamedTuple):
    paused: bool
    suppressed: bool


class Switches:
    def __init__(self, table: Table) -> None:
        self._table = table

    def live_release(self) -> str | None:
        release: str | None = self._get(_CONTROL).get("release")
        return release

    def set_live_release(self, release: str) -> None:
        self._set_control("release", release)

    def swap_live_release(self, before: str | None, release: str) -> bool:
        change = "SET #release = :release, #format = :format"
        condition = "attribute_not_exists(#release) OR (#release = :before AND #format <= :format)"
        won, item = self._table.update(
            _CONTROL, change, condition, release=release, before=before or "", format=Switch.FORMAT
        )
        _checked(item)
        return won

    def paused(self) -> bool:
        return bool(self._get(_CONTROL).get("paused"))

    def set_paused(self, paused: bool) -> None:
        self._set_control("paused", paused)

    def stops(self, customer_key: str | None) -> Stops:
        """What forbids writing to a customer just now."""
        suppression = f"{_SUPPRESSED}{customer_key}"
        items = {item["pk"]: _checked(item) for item in self._table.get_many([_CONTROL, suppression])}
        return Stops(paused=bool(items.get(_CONTROL, {}).get("paused")), suppressed=suppression in items)

    def suppress(self, customer_key: str) -> None:
        self._table.put({"pk": _SUPPRESSED + customer_key, "format": Switch.FORMAT, "customer_key": customer_key})

    def unsuppress(self, customer_key: str) -> bool:
        """Whether the address was suppressed."""
        return self._table.delete(_SUPPRESSED + customer_key, "attribute_exists(pk)")

    def count(self, counter: str, now: datetime, limit: int = 1) -> bool:
        """Add one, unless the counter has reached its limit."""
        return self._table.update(
            f"count#{counter}",
            "ADD tally :one SET #format = :format, counted_at = :now, expires_at = :expiry",
            "attribute_not_exists(tally) OR tally < :limit",
            one=1,
            limit=limit,
            format=Switch.FORMAT,
            now=stamp(now),
            expiry=int((now + _COUNTER_LIFE).timestamp()),
        ).won

    def uncount(self, counter: str) -> None:
        self._table.update(f"count#{counter}", "ADD tally :less", "tally > :zero", less=-1, zero=0)

    def tallies(self, counters: Iterable[str]) -> dict[str, int]:
        items = map(_checked, self._table.get_many(f"count#{counter}" for counter in counters))
        return {item["pk"].removeprefix("count#"): int(item["tally"]) for item in items}

    def counted_at(self, counter: str) -> datetime | None:
        at = self._get(f"count#{counter}").get("counted_at")
        return datetime.fromisoformat(at) if at else None

    def _get(self, pk: str) -> Item:
        return _checked(self._table.get(pk))

    def _set_control(self, name: str, value: object) -> None:
        change = f"SET #{name} = :value, #format = :format"
        condition = "attribute_not_exists(pk) OR #format <= :format"
        _checked(self._table.update(_CONTROL, change, condition, value=value, format=Switch.FORMAT).item)


def _checked(item: Item | None) -> Item:
    if item:
        Switch.check_format(item["format"])
    return item or {}
