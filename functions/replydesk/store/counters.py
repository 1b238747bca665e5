"""Short-lived table items: the counters behind every limit, and the emails that recently asked for each action."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from replydesk.store.table import PLAIN_FORMAT, Item, Table, checked_format, stamp

_COUNT = "count#"
_REQUEST = "request#"
_ADD_ONE = "ADD tally :one SET #format = :format, counted_at = :now, expires_at = :expiry"
_BELOW_LIMIT = "attribute_not_exists(tally) OR tally < :limit"
_LIFETIME = timedelta(days=3)


class Counters:
    """Named counters that expire after a few days.

    A counter's name includes its period, such as the day, so each new period starts a new counter.
    """

    def __init__(self, table: Table) -> None:
        self._table = table

    def increment(self, counter: str, now: datetime, limit: int = 1, lifetime: timedelta = _LIFETIME) -> bool:
        """Add one, unless the counter has reached its limit. Returns whether one was added."""
        return self._table.update(_COUNT + counter, _ADD_ONE, _BELOW_LIMIT, **_values(limit, now, lifetime)).won

    def increment_all(self, limits: Mapping[str, int], now: datetime) -> str | None:
        """Add one to every counter and return None. If one is at its limit, add to none and return its name."""
        updates = {_COUNT + counter: _values(limit, now) for counter, limit in limits.items()}
        full = self._table.update_in_transaction(updates, _ADD_ONE, _BELOW_LIMIT)
        return full and full.removeprefix(_COUNT)

    def decrement(self, counter: str) -> None:
        self._table.update(_COUNT + counter, "ADD tally :less", "tally > :zero", less=-1, zero=0)

    def values(self, counters: Iterable[str]) -> dict[str, int]:
        """Return the current value of each of these counters, leaving out those that do not exist."""
        items = map(checked_format, self._table.get_many(_COUNT + counter for counter in counters))
        return {item["pk"].removeprefix(_COUNT): int(item["tally"]) for item in items}

    def last_incremented(self, counter: str) -> datetime | None:
        at = checked_format(self._table.get(_COUNT + counter)).get("counted_at")
        return datetime.fromisoformat(at) if at else None


class RequestedCalls:
    """Records which emails asked for each action call, by the call's fingerprint.

    These items are read by key, so two emails that ask for the same call at the same moment find each other before any
    index lists them.
    """

    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, fingerprint: str, email_id: str, now: datetime) -> None:
        change = "ADD emails :ids SET #format = :format, expires_at = :expiry"
        self._table.update(_REQUEST + fingerprint, change, ids={email_id}, format=PLAIN_FORMAT, expiry=_expiry(now))

    def emails_by_call(self, fingerprints: Iterable[str]) -> dict[str, set[str]]:
        items = map(checked_format, self._table.get_many(_REQUEST + each for each in fingerprints))
        return {item["pk"].removeprefix(_REQUEST): item["emails"] for item in items}


def _values(limit: int, now: datetime, lifetime: timedelta = _LIFETIME) -> Item:
    return {"one": 1, "limit": limit, "format": PLAIN_FORMAT, "now": stamp(now), "expiry": _expiry(now, lifetime)}


def _expiry(now: datetime, lifetime: timedelta = _LIFETIME) -> int:
    return int((now + lifetime).timestamp())
