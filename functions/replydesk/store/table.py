"""A thin wrapper around the stack's DynamoDB table, which takes and returns plain Python values.

Every item has one key, `pk`, whose prefix says what kind of record it is. Reads by key are strongly consistent.

Lists come from two global secondary indexes. These hold only keys and are eventually consistent, so a caller that needs
the truth reads each listed item by key and checks it again. The customer index finds every item that has a given
`customer_key`. The other index groups items into named partitions, such as all runs with one status, and orders each
partition by time.

In the stored data, an index partition is called a "shelf": the index is `shelves`, and its attributes are `shelf` and
`shelved_at`. Existing tables have those names, so they cannot change. The code uses the constants below instead.
"""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from boto3.dynamodb.types import TypeDeserializer, TypeSerializer
from botocore.exceptions import ClientError

from replydesk.domain.backports import batched
from replydesk.domain.errors import NewerFormat, TransientError
from replydesk.domain.record import Record

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

Item = dict[str, Any]
R = TypeVar("R", bound=Record)

PLAIN_FORMAT = 1
"""The format version that flag and counter items are stored with."""

INDEX_PARTITION = "shelf"
"""The attribute that names the index partition in which an item is listed."""
INDEX_TIME = "shelved_at"
"""The attribute that orders an index partition. It holds a time, as written by `stamp`."""
_PARTITION_INDEX = "shelves"
_CUSTOMER_INDEX = "customers"

_MAX_KEYS_PER_QUERY = 5_000
"""About this many keys fit in the 1 MB at which DynamoDB cuts off a query's response."""
_FEW_CUSTOMER_ITEMS = 400
"""The items that about a hundred emails leave. A page of the console reads no more than this for one customer."""
_MAX_KEYS_PER_BATCH = 100
_MAX_ATTEMPTS = 5


class WriteResult(NamedTuple):
    """The outcome of a conditional write."""

    won: bool
    """Whether the condition held, so that the write was made."""
    item: Item | None
    """The item as it is now stored, whether or not the condition held."""


def stamp(moment: datetime) -> str:
    """Format a time as a UTC string that sorts in time order."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def in_partition(partition: str, at: datetime) -> Item:
    """Return the attributes that list an item in an index partition, at the given time."""
    return {INDEX_PARTITION: partition, INDEX_TIME: stamp(at)}


def fits_one_query(expected: int | None) -> bool:
    """Return whether one query can list `expected` keys. None stands for a caller that takes keys as they come."""
    return expected is None or expected <= _MAX_KEYS_PER_QUERY


def checked_format(item: Item | None) -> Item:
    """Return a flag or counter item, or an empty item in place of None.

    Raises `NewerFormat` if a later version of replydesk wrote the item.
    """
    if item and item["format"] > PLAIN_FORMAT:
        raise NewerFormat("A stored flag or counter", item["format"], PLAIN_FORMAT)
    return item or {}


def record_in(item: Item | None, kind: type[R]) -> R:
    """Parse the record that `Table.change_record` stored in an item. With no item, return an empty record."""
    return kind.model_validate_json(item["record"]) if item else kind()


class Table:
    """Reads and writes items.

    In a condition or an update expression, `#name` stands for the attribute `name`, and `:name` for the value of the
    keyword argument `name`. A write whose condition fails reports that in its result, and does not raise.
    """

    def __init__(self, client: "DynamoDBClient", name: str) -> None:
        self._client = client
        self._name = name

    def get(self, pk: str) -> Item | None:
        found = self._client.get_item(TableName=self._name, Key=_serialize({"pk": pk}), ConsistentRead=True)
        return _deserialize(found["Item"]) if "Item" in found else None

    def get_many(self, pks: Iterable[str]) -> Iterator[Item]:
        """Yield the items that exist, in the order asked for. Each batch is fetched only when it is needed."""
        for batch in map(dict.fromkeys, batched(pks, _MAX_KEYS_PER_BATCH)):
            found = {item["pk"]: item for item in self._get_batch(batch)}
            yield from filter(None, map(found.get, batch))

    def _get_batch(self, pks: Iterable[str]) -> Iterator[Item]:
        wanted: Any = {self._name: {"Keys": [_serialize({"pk": pk}) for pk in pks], "ConsistentRead": True}}
        for attempt in range(_MAX_ATTEMPTS):
            answer = self._client.batch_get_item(RequestItems=wanted)
            yield from map(_deserialize, answer["Responses"].get(self._name, []))
            if not (wanted := answer.get("UnprocessedKeys")):
                return
            time.sleep(0.05 * 2**attempt)
        raise TransientError("DynamoDB kept throttling a batch read")

    def put(self, item: Item, condition: str | None = None, **values: object) -> WriteResult:
        """Create or replace an item. Attributes whose value is None are left out."""
        present = {name: value for name, value in item.items() if value is not None}
        try:
            self._write(self._client.put_item, Item=_serialize(present), **_expression(condition, values))
        except ClientError as error:
            return _condition_failed(error)
        return WriteResult(True, present)

    def update(self, pk: str, change: str, condition: str | None = None, **values: object) -> WriteResult:
        try:
            answer = self._write(
                self._client.update_item,
                Key=_serialize({"pk": pk}),
                UpdateExpression=change,
                ReturnValues="ALL_NEW",
                **_expression(condition, values, change),
            )
        except ClientError as error:
            return _condition_failed(error)
        return WriteResult(True, _deserialize(answer["Attributes"]))

    def change_record(self, pk: str, kind: type[R], apply: Callable[[R], R]) -> R:
        """Store the result of calling `apply` on the record under a key, or on an empty record, and return it.

        If another write comes first, `apply` is called again on the record that it left.
        """
        item = self.get(pk)
        while (new := apply(old := record_in(item, kind))) != old:
            loaded = item["revision"] if item else 0
            changed = {"pk": pk, "revision": loaded + 1, "record": new.model_dump_json(exclude_none=True)}
            won, item = self.put(changed, "attribute_not_exists(pk) OR #revision = :loaded", loaded=loaded)
            if won:
                break
        return new

    def update_in_transaction(self, updates: Mapping[str, Item], change: str, condition: str) -> str | None:
        """Apply one update to several items in a transaction, so that all of them change or none does.

        `updates` maps each key to the values for its expression. Returns None on success, and otherwise the key of the
        first item whose condition failed.
        """
        shared = {"TableName": self._name, "UpdateExpression": change}
        actions: Any = [
            {"Update": shared | {"Key": _serialize({"pk": pk})} | _expression(condition, values, change)}
            for pk, values in updates.items()
        ]
        for attempt in range(_MAX_ATTEMPTS):
            try:
                self._client.transact_write_items(TransactItems=actions)
            except self._client.exceptions.TransactionCanceledException as error:
                for pk, reason in zip(updates, error.response["CancellationReasons"], strict=True):
                    if reason["Code"] == "ConditionalCheckFailed":
                        return pk
                # The transaction met another write to one of its items, or was throttled. The SDK retries neither.
                _back_off(attempt)
            else:
                return None
        raise TransientError("DynamoDB kept cancelling a transaction")

    def delete(self, pk: str, condition: str | None = None, **values: object) -> bool:
        """Delete an item. Returns False if the condition failed."""
        try:
            self._write(self._client.delete_item, Key=_serialize({"pk": pk}), **_expression(condition, values))
        except ClientError as error:
            return _condition_failed(error).won
        return True

    def _write(self, operation: Callable[..., Any], **request: object) -> Any:
        """Make a write, and retry it while a transaction has the item locked. The SDK does not retry that error."""
        for attempt in range(_MAX_ATTEMPTS):
            try:
                return operation(TableName=self._name, **request)
            except self._client.exceptions.TransactionConflictException:
                _back_off(attempt)
        raise TransientError("DynamoDB kept refusing a write to an item that a transaction held")

    def list_keys(
        self,
        partition: str,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        newest_first: bool = False,
        expected: int | None = None,
    ) -> Iterator[str]:
        """Yield the keys in one index partition in time order, from `since` to `until` inclusive.

        The index lags behind the table, so check each item again after reading it. A caller that will stop early passes
        the number of keys that it is `expected` to use, because DynamoDB bills for every key fetched. That number only
        sizes the first query, and is not a limit.
        """
        return (
            item["pk"]["S"]
            for item in self._query_partition(partition, since, until, expected, forward=not newest_first)
        )

    def list_dated_keys(
        self,
        partition: str,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        expected: int | None = None,
    ) -> Iterator[tuple[str, datetime]]:
        """Like `list_keys`, oldest first, but yield each key with its time in the index."""
        items = self._query_partition(partition, since, until, expected, forward=True)
        return ((item["pk"]["S"], datetime.fromisoformat(item[INDEX_TIME]["S"])) for item in items)

    def of_customer(self, customer_key: str, *, expected: int | None = None) -> Iterator[str]:
        """Yield the key of every item that belongs to a customer, in no particular order."""
        items = self._query(_CUSTOMER_INDEX, "customer_key = :key", {"key": customer_key}, expected, forward=True)
        return (item["pk"]["S"] for item in items)

    def some_of_customer(self, customer_key: str) -> tuple[list[str], bool]:
        """Return as many keys of a customer's items as one page may read, and whether those are all of them."""
        keys = list(islice(self.of_customer(customer_key, expected=_FEW_CUSTOMER_ITEMS + 1), _FEW_CUSTOMER_ITEMS + 1))
        return keys, len(keys) <= _FEW_CUSTOMER_ITEMS

    def of_customer_if_few(self, customer_key: str) -> list[str] | None:
        """Return the keys of all a customer's items, or None if there are too many to read for one page.

        The customer index has no order, so a part of it is of no use.
        """
        keys, is_all = self.some_of_customer(customer_key)
        return keys if is_all else None

    def _query_partition(
        self, partition: str, since: datetime | None, until: datetime | None, expected: int | None, *, forward: bool
    ) -> Iterable[Item]:
        # Every stamp starts with a digit, so it sorts between "0" and "A".
        first, last = stamp(since) if since else "0", stamp(until) if until else "A"
        if first > last:
            return ()
        condition = f"{INDEX_PARTITION} = :partition AND {INDEX_TIME} BETWEEN :first AND :last"
        values = {"partition": partition, "first": first, "last": last}
        return self._query(_PARTITION_INDEX, condition, values, expected, forward=forward)

    def _query(
        self, index: str, condition: str, values: Item, expected: int | None, *, forward: bool
    ) -> Iterator[Item]:
        asked: Item = {"TableName": self._name, "IndexName": index, "KeyConditionExpression": condition}
        query = partial(self._client.query, **asked, ScanIndexForward=forward, **_expression(None, values))
        first_page_size = _MAX_KEYS_PER_QUERY if expected is None else min(expected, _MAX_KEYS_PER_QUERY)
        yield from (page := query(Limit=first_page_size))["Items"]
        while start := page.get("LastEvaluatedKey"):
            yield from (page := query(Limit=_MAX_KEYS_PER_QUERY, ExclusiveStartKey=start))["Items"]


def _back_off(attempt: int) -> None:
    """Sleep for a random time, so that writers that collided are unlikely to collide again."""
    time.sleep(random.uniform(0, 0.05 * 2**attempt))


def _expression(condition: str | None, values: Mapping[str, object], change: str = "") -> dict[str, Any]:
    """Build the request's expression arguments, declaring each `#name` that the condition or the change uses."""
    words = f"{change} {condition or ''}".translate(str.maketrans("(),", "   ")).split()
    arguments = {
        "ConditionExpression": condition,
        "ReturnValuesOnConditionCheckFailure": condition and "ALL_OLD",
        "ExpressionAttributeNames": {word: word[1:] for word in words if word.startswith("#")},
        "ExpressionAttributeValues": _serialize({f":{name}": value for name, value in values.items()}),
    }
    return {name: value for name, value in arguments.items() if value}


def _condition_failed(error: ClientError) -> WriteResult:
    """Turn a failed condition into a result that has the stored item. Any other error is raised again."""
    if error.response["Error"]["Code"] != "ConditionalCheckFailedException":
        raise error
    old: Any = error.response.get("Item")
    return WriteResult(False, _deserialize(old) if old else None)


def _serialize(item: Mapping[str, Any]) -> dict[str, Any]:
    return {name: TypeSerializer().serialize(value) for name, value in item.items()}


def _deserialize(item: Mapping[str, Any]) -> Item:
    return {name: TypeDeserializer().deserialize(value) for name, value in item.items()}
