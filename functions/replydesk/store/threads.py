"""Stores threads in the table.

Every change is a single conditional write. There are no locks and no ordered queues, so these conditions alone decide
what happens when two workers, or a worker and a staff member, act on a thread at the same time.

A claim is a write that grants the right to do something once, such as sending a reply. It is made before the act and is
never undone, so a retry cannot repeat the act.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from replydesk.domain.errors import PermanentError, TransientError
from replydesk.domain.events import ThreadEvent
from replydesk.domain.message import Email
from replydesk.domain.run import Run
from replydesk.domain.thread import Claim, Thread
from replydesk.store.table import INDEX_PARTITION, INDEX_TIME, Item, Table, fits_one_query, stamp

PREFIX = "thread#"
_PARTITION = "threads"
SUBJECT_LENGTH = 120
# This list is capped because every write to a thread is billed for the size of the whole item.
MAX_RELATED_EMAILS = 100

_KNOWN_FORMAT = "#format <= :format"
CLAIM_CONDITIONS = {
    "is last": "last_email = :id",
    "same customer": "customer = :to",
    "not claimed": "NOT contains(claimed, :id)",
    "not handed": "NOT contains(handed, :id)",
    "no person": "attribute_not_exists(person)",
    "cap has room": "(attribute_not_exists(claimed) OR size(claimed) < :cap)",
}
"""What must all be true to claim a reply. The attribute `person` holds the thread's owner."""
ACTION_CONDITIONS = {
    "is last": "last_email = :id",
    "not claimed": "NOT contains(acted, :key)",
    "no person": "attribute_not_exists(person)",
    "no person since": "(attribute_not_exists(interrupted) OR NOT interrupted IN (:id, :asked))",
}
"""What must all be true to claim an action call.

`interrupted` is the email that was last when staff released the thread.
"""
STAFF_ACTION_CONDITIONS = {
    "confirmed": "contains(staff_actions, :id)",
    "same customer": "customer = :customer",
    "not claimed": "NOT contains(acted, :key)",
    "not stopped": "NOT contains(stopped_calls, :key)",
}
"""What must all be true to claim a call that staff run. Draft, which runs the company's code, can forge a run, but it
cannot add to `staff_actions`.
"""


class _ThreadWrite(NamedTuple):
    won: bool
    thread: Thread


class Threads:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, thread_id: str) -> Thread | None:
        item = self._table.get(PREFIX + thread_id)
        return _parse(item) if item else None

    def of(self, run: Run) -> Thread | None:
        return self.get(run.thread_id) if run.thread_id else None

    def recent(self, since: datetime | None = None, until: datetime | None = None) -> Iterator[Thread]:
        """Yield the threads whose last email falls in a period, newest first."""
        return self._load(self._table.list_keys(_PARTITION, since, until, newest_first=True))

    def get_many(self, thread_ids: Iterable[str]) -> Iterator[Thread]:
        return self._load(PREFIX + thread_id for thread_id in thread_ids)

    def ids(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        newest_first: bool = False,
        expected: int | None = None,
    ) -> Iterator[str]:
        """Yield thread ids by the time of their last email. This reads only the index, which may be out of date."""
        pks = self._table.list_keys(_PARTITION, since, until, newest_first=newest_first, expected=expected)
        return (pk.removeprefix(PREFIX) for pk in pks)

    def dated_ids(self, since: datetime | None, *, expected: int | None = None) -> Iterator[tuple[str, datetime]]:
        """Like `ids`, oldest first, but yield each id with the time of the thread's last email."""
        dated = self._table.list_dated_keys(_PARTITION, since, expected=expected)
        return ((pk.removeprefix(PREFIX), at) for pk, at in dated)

    def can_list_in_one_call(self, expected: int | None) -> bool:
        """Return whether `ids` gets this many ids from a single call to DynamoDB."""
        return fits_one_query(expected)

    def of_customer(self, customer_key: str, *, excluding: str = "") -> Iterator[Thread]:
        """Yield a customer's threads in no particular order, except the one whose id is `excluding`."""
        pks = self._table.of_customer(customer_key)
        return self._load(pk for pk in pks if pk.startswith(PREFIX) and pk != PREFIX + excluding)

    def some_of_customer(self, customer_key: str) -> tuple[list[Thread], bool]:
        """Return the threads among a customer's first few hundred items, and whether those are all of their items."""
        pks, is_all = self._table.some_of_customer(customer_key)
        return list(self._load(pk for pk in pks if pk.startswith(PREFIX))), is_all

    def join(self, event: ThreadEvent, email: Email, now: datetime) -> Thread:
        """Add a customer's email to its thread, unless it is there already.

        The first email to join creates the thread and decides its department.
        """
        change = "SET emails = list_append(if_not_exists(emails, :none), :ids), last_email = :id, {opening}"
        values: Item = {"id": event.email_id, "ids": [event.email_id], "none": []}
        if email.customer_name:
            change += ", customer_name = if_not_exists(customer_name, :name)"
            values["name"] = email.customer_name
        return self._create_or_update(event, email, now, change, "NOT contains(emails, :id)", values)

    def add_staff_answer(self, event: ThreadEvent, email: Email, now: datetime) -> Thread:
        """Record an answer that a staff member sent by email, and make them the thread's owner."""
        change = "SET person = :person, {opening} ADD staff_emails :ids"
        values = {"id": event.email_id, "ids": {event.email_id}, "person": email.sender}
        return self._create_or_update(event, email, now, change, "NOT contains(staff_emails, :id)", values)

    def claim_reply(self, thread_id: str, email_id: str, to: str | None, cap: int) -> Claim:
        """Claim the right to send the agent's reply to an email. Only the caller that wins may call SES."""
        conditions = CLAIM_CONDITIONS.values()
        values = {"id": email_id, "ids": {email_id}, "to": to, "cap": cap}
        won, thread = self._change(thread_id, "ADD claimed :ids", *conditions, **values)
        if thread.customer != to:
            # `to` comes from the email's context, which the draft step writes. That step runs the company's own code,
            # so we check the address against the thread, which the draft step cannot write.
            raise PermanentError("The reply is not addressed to the thread's customer")
        return Claim.WON if won else thread.why_not_claimed(email_id)

    def claim_action(self, thread_id: str, email_id: str, proposed_for: str, key: str) -> Claim:
        """Claim the right to make the action call named by `key`. Only the caller that wins may make the call.

        `email_id` is the email being processed. `proposed_for` is the email that asked for the action, which is an
        earlier one if the customer had to confirm.
        """
        values = {"id": email_id, "asked": proposed_for, "key": key, "keys": {key}}
        won, thread = self._change(thread_id, "ADD acted :keys", *ACTION_CONDITIONS.values(), **values)
        if won or key in thread.claimed_calls:
            return Claim.WON if won else Claim.ALREADY_CLAIMED
        return Claim.OVERTAKEN if thread.is_overtaken(email_id) else Claim.HUMAN_OWNED

    def add_staff_action(self, thread_id: str, run_id: str, person: str, now: datetime) -> None:
        """List an action that a staff member confirmed, and make them the owner, which stops the agent's own calls."""
        change = f"SET person = :person, #format = :format, {INDEX_TIME} = :now ADD staff_actions :ids"
        self._change(thread_id, change, person=person, now=stamp(now), ids={run_id})

    def claim_staff_action(self, thread_id: str, run_id: str, customer: str | None, key: str) -> bool:
        """Claim the right to make a call that staff confirmed. Neither an owner nor a newer email prevents this."""
        values = {"id": run_id, "customer": customer, "key": key, "keys": {key}}
        return self._change(thread_id, "ADD acted :keys", *STAFF_ACTION_CONDITIONS.values(), **values).won

    def stop_staff_action(self, thread_id: str, key: str) -> bool:
        """Make sure that a call that staff confirmed is never made. Returns False if it has been claimed already."""
        return self._change(thread_id, "ADD stopped_calls :keys", "NOT contains(acted, :key)", key=key, keys={key}).won

    def claim_staff_reply(self, thread_id: str, email_id: str, now: datetime) -> bool:
        """Claim the right to send a staff member's own reply. Neither the reply cap nor an owner prevents this."""
        change, absent = f"SET {INDEX_TIME} = :now ADD staff_emails :ids", "NOT contains(staff_emails, :id)"
        return self._change(thread_id, change, absent, id=email_id, ids={email_id}, now=stamp(now)).won

    def set_name(self, thread_id: str, name: str) -> None:
        """Set the customer's name on a thread, if the thread still exists."""
        self._table.update(PREFIX + thread_id, "SET customer_name = :name", "attribute_exists(pk)", name=name)

    def add_related_email(self, thread_id: str, email_id: str) -> None:
        """List an email that belongs to a thread but did not join it, such as a thank-you or a duplicate."""
        below_limit = "attribute_exists(pk) AND (attribute_not_exists(beside) OR size(beside) < :most)"
        self._table.update(PREFIX + thread_id, "ADD beside :ids", below_limit, ids={email_id}, most=MAX_RELATED_EMAILS)

    def mark_refused(self, thread_id: str, email_id: str) -> None:
        """Record that the claimed reply to an email certainly was not sent."""
        self._change(thread_id, "ADD refused :ids", ids={email_id})

    def hand_over(self, thread_id: str, email_id: str, inbox: str) -> Thread:
        """Record that an email was handed over to staff. `inbox` becomes the owner, unless the thread has one."""
        change = "SET person = if_not_exists(person, :inbox) ADD handed :ids"
        return self._change(thread_id, change, inbox=inbox, ids={email_id}).thread

    def take(self, thread_id: str, person: str) -> Thread:
        """Make a staff member the thread's owner."""
        return self._change(thread_id, "SET person = :person", person=person).thread

    def take_to_reply(self, thread_id: str, person: str, now: datetime) -> None:
        """Like `take`, but also renew the thread's time, so that it cannot expire before the reply is sent."""
        self._change(thread_id, f"SET person = :person, {INDEX_TIME} = :now", person=person, now=stamp(now))

    def release(self, thread_id: str) -> Thread:
        """Give the thread back to the agent, and record its last email, so that earlier proposals count as stale."""
        change = "SET interrupted = if_not_exists(last_email, :none) REMOVE person"
        return self._change(thread_id, change, "attribute_exists(person)", none="").thread

    def claim_notice(self, thread: Thread, email_id: str) -> bool:
        """Claim the right to send a hand-over notice. Fails if another was claimed since `thread` was read."""
        change = "SET noticed = :yes, noticed_for = :id"
        unchanged = "(attribute_not_exists(noticed) OR noticed_for = :before)"
        return self._change(
            thread.thread_id, change, unchanged, yes=True, id=email_id, before=thread.notice_sent_for or ""
        ).won

    def record_failure(self, thread_id: str, failure: str) -> None:
        """Record a bounce or a complaint, written as `kind:email_id`."""
        self._change(thread_id, "ADD failures :failures", failures={failure})

    def delete(self, thread_id: str, *, idle_since: datetime | None = None) -> bool:
        """Delete a thread. With `idle_since`, keep it and return False if it has had an email after that time."""
        if idle_since is None:
            return self._table.delete(PREFIX + thread_id)
        return self._table.delete(PREFIX + thread_id, f"{INDEX_TIME} <= :idle", idle=stamp(idle_since))

    def _create_or_update(
        self, event: ThreadEvent, email: Email, now: datetime, change: str, absent: str, values: Item
    ) -> Thread:
        """Apply `change` if the condition `absent` holds, creating the thread if there is none.

        `{opening}` in `change` is replaced by the clauses that renew the thread's time and fill in its basic fields.
        """
        facts = {
            "format": Thread.FORMAT,
            INDEX_PARTITION: _PARTITION,
            "customer": email.customer,
            "customer_key": event.customer_key,
            "subject": email.subject[:SUBJECT_LENGTH],
            "department": event.department,
        }
        known: Item = {name: value for name, value in facts.items() if value}
        opening = ", ".join([f"{INDEX_TIME} = :now", *(f"#{name} = if_not_exists(#{name}, :{name})" for name in known)])
        condition = f"{absent} AND (attribute_not_exists(pk) OR {_KNOWN_FORMAT})"
        key = f"{PREFIX}{event.thread_id}"
        written = self._table.update(key, change.format(opening=opening), condition, now=stamp(now), **known, **values)
        return _parse_existing(written.item)

    def _change(self, thread_id: str, change: str, *conditions: str, **values: object) -> _ThreadWrite:
        """Update an existing thread if all the conditions hold.

        The condition on the format fails for a missing item too, so a write cannot bring back a deleted thread.
        """
        condition = " AND ".join([_KNOWN_FORMAT, *conditions])
        won, item = self._table.update(f"{PREFIX}{thread_id}", change, condition, format=Thread.FORMAT, **values)
        return _ThreadWrite(won, _parse_existing(item))

    def _load(self, pks: Iterable[str]) -> Iterator[Thread]:
        return map(_parse, self._table.get_many(pks))


def _parse_existing(item: Item | None) -> Thread:
    if item is None:
        raise TransientError("The thread has been deleted")
    return _parse(item)


def _parse(item: Item) -> Thread:
    keys = (field.serialization_alias or name for name, field in Thread.model_fields.items())
    fields = {key: item[key] for key in keys if key in item}
    return Thread(thread_id=item["pk"].removeprefix(PREFIX), updated_at=item[INDEX_TIME], **fields)
