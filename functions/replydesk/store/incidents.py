"""Stores incidents in the table, with the customers who wrote about each.

The open incidents share one item. A resolved one has an item of its own, and whoever creates that item has resolved it.
Each affected customer has one item for each incident, listed in an index partition for the status of their all-clear.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from datetime import datetime

from replydesk.domain.events import ThreadEvent
from replydesk.domain.incidents import (
    ALL_CLEAR_STATUSES,
    AffectedCustomer,
    AllClearProblem,
    AllClearStatus,
    DismissedTopics,
    OpenIncidents,
    ResolvedIncident,
)
from replydesk.store.table import INDEX_PARTITION, INDEX_TIME, Item, Table, in_partition, record_in, stamp

KEY = "incidents"
_DISMISSED = "incidents#dismissed"
_RESOLVED = "incident#"
_RESOLVED_PARTITION = "incidents"
_AFFECTED = "affected#"


class Incidents:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get_open(self) -> OpenIncidents:
        return record_in(self._table.get(KEY), OpenIncidents)

    def change_open(self, apply: Callable[[OpenIncidents], OpenIncidents]) -> OpenIncidents:
        return self._table.change_record(KEY, OpenIncidents, apply)

    def resolve(self, resolved: ResolvedIncident) -> ResolvedIncident:
        """Store how an incident was resolved, unless someone else has done so first. Returns whichever is stored."""
        _, item = self._table.put(_resolved_item(resolved), "attribute_not_exists(pk)")
        self.remove_from_open(resolved.incident.incident_id)
        return record_in(item, ResolvedIncident)

    def remove_from_open(self, incident_id: str) -> None:
        self.change_open(lambda old: old.without(incident_id))

    def get_resolved(self, incident_id: str) -> ResolvedIncident | None:
        return next(self.get_many_resolved([incident_id]), None)

    def get_many_resolved(self, incident_ids: Iterable[str]) -> Iterator[ResolvedIncident]:
        items = self._table.get_many(_RESOLVED + incident_id for incident_id in incident_ids)
        return (record_in(item, ResolvedIncident) for item in items)

    def recently_resolved(self, since: datetime | None = None) -> Iterator[ResolvedIncident]:
        """Yield the resolved incidents, the latest first."""
        pks = self._table.list_keys(_RESOLVED_PARTITION, since, newest_first=True)
        return self.get_many_resolved(pk.removeprefix(_RESOLVED) for pk in pks)

    def set_totals(self, resolved: ResolvedIncident, totals: dict[AllClearStatus, int] | None) -> None:
        if totals != resolved.totals:
            self._table.put(_resolved_item(resolved.model_copy(update={"totals": totals})))

    def add_thread(self, incident_id: str, event: ThreadEvent, now: datetime) -> None:
        """List an email and its thread under an incident, so that its customer gets the all-clear."""
        assert event.customer_key, "only a verified customer's email is listed"
        first_time = {
            "format": AffectedCustomer.FORMAT,
            "customer_key": event.customer_key,
            INDEX_PARTITION: _partition(incident_id, "waiting"),
            INDEX_TIME: stamp(now),
        }
        clauses = ", ".join(f"#{name} = if_not_exists(#{name}, :{name})" for name in first_time)
        key, emails = _affected_key(incident_id, event.customer_key), {f"{event.thread_id}:{event.email_id}"}
        self._table.update(key, f"SET {clauses} ADD emails :emails", None, emails=emails, **first_time)

    def customer_keys(self, incident_id: str, status: AllClearStatus) -> Iterator[str]:
        """Yield the customers with a status, by when each first wrote. This reads only the index, which may lag."""
        return (pk.rpartition("#")[2] for pk in self._table.list_keys(_partition(incident_id, status)))

    def statuses(self, incident_id: str) -> dict[str, AllClearStatus]:
        """Return each affected customer's status, by when they first wrote. This too reads only the index."""
        listed = (
            (at, pk.rpartition("#")[2], status)
            for status in ALL_CLEAR_STATUSES
            for pk, at in self._table.list_dated_keys(_partition(incident_id, status))
        )
        return {customer_key: status for _, customer_key, status in sorted(listed)}

    def affected(self, incident_id: str, customer_keys: Iterable[str]) -> Iterator[AffectedCustomer]:
        return map(_parse_affected, self._table.get_many(_affected_key(incident_id, key) for key in customer_keys))

    def set_status(
        self, customer: AffectedCustomer, status: AllClearStatus, problem: AllClearProblem | None = None
    ) -> None:
        """Move a customer's all-clear on, unless it has moved since `customer` was read or they have been erased.

        Going back to `waiting` starts a new attempt, so do that only when the last one certainly was not sent.
        """
        unchanged = f"{INDEX_PARTITION} = :old AND (attribute_not_exists(attempt) OR attempt = :loaded)"
        self._table.update(
            _affected_key(customer.incident_id, customer.customer_key),
            f"SET {INDEX_PARTITION} = :new, problem = :problem, attempt = :attempt",
            unchanged,
            old=_partition(customer.incident_id, customer.status),
            new=_partition(customer.incident_id, status),
            problem=problem,
            loaded=customer.attempt,
            attempt=customer.attempt + (status == "waiting"),
        )

    def mark_bounced(self, incident_id: str, customer_key: str) -> None:
        """Record that a customer's all-clear did not arrive, whatever its status was, if they are still listed."""
        self._table.update(
            _affected_key(incident_id, customer_key),
            f"SET {INDEX_PARTITION} = :failed, problem = :problem",
            "attribute_exists(pk)",
            failed=_partition(incident_id, "failed"),
            problem="bounced",
        )

    def remove(self, customer: AffectedCustomer) -> bool:
        """Take a customer off an incident's list. Returns False if they have written again since they were read."""
        key = _affected_key(customer.incident_id, customer.customer_key)
        if not customer.emails:
            return self._table.delete(key, "attribute_not_exists(emails)")
        return self._table.delete(key, "emails = :emails", emails=set(customer.emails))

    def of_customer(self, customer_key: str | None) -> list[AffectedCustomer]:
        """Return a customer's entry on the list of each incident that they wrote about."""
        pks = [pk for pk in self._table.of_customer(customer_key) if pk.startswith(_AFFECTED)] if customer_key else []
        return list(map(_parse_affected, self._table.get_many(pks)))

    def forget(self, customer: AffectedCustomer, email_ids: Container[str]) -> None:
        """Take these emails off a customer's entry, and the entry off the list if it has no others."""
        gone = {each for each in customer.emails if each.partition(":")[2] in email_ids}
        is_removed = gone == customer.emails and self.remove(customer)
        if gone and not is_removed:
            key = _affected_key(customer.incident_id, customer.customer_key)
            self._table.update(key, "DELETE emails :gone", "attribute_exists(pk)", gone=gone)

    def get_dismissed(self) -> DismissedTopics:
        return record_in(self._table.get(_DISMISSED), DismissedTopics)

    def change_dismissed(self, apply: Callable[[DismissedTopics], DismissedTopics]) -> None:
        self._table.change_record(_DISMISSED, DismissedTopics, apply)


def _resolved_item(resolved: ResolvedIncident) -> Item:
    item = {"pk": _RESOLVED + resolved.incident.incident_id, "record": resolved.model_dump_json(exclude_none=True)}
    return item | in_partition(_RESOLVED_PARTITION, resolved.at)


def _affected_key(incident_id: str, customer_key: str) -> str:
    return f"{_AFFECTED}{incident_id}#{customer_key}"


def _partition(incident_id: str, status: AllClearStatus) -> str:
    return f"{_AFFECTED}{incident_id}#{status}"


def _parse_affected(item: Item) -> AffectedCustomer:
    _, incident_id, status = item[INDEX_PARTITION].split("#")
    stored = {name: item[name] for name in ("format", "customer_key", "emails", "problem", "attempt") if name in item}
    return AffectedCustomer.model_validate({"incident_id": incident_id, "status": status, "emails": ()} | stored)
