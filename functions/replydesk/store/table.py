"""The one DynamoDB table, in plain values. Every read by key is consistent; lists come from an index."""

import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from boto3.dynamodb.types import TypeDeserializer, TypeSerializer
from botocore.exceptions import ClientError

from replydesk.domain.batches import batched
from replydesk.domain.errors import PassingFault

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

Item = dict[str, Any]

_BATCH = 100
_BATCH_TRIES = 5


class Written(NamedTuple):
    won: bool
    item: Item | None
    """The item as it now stands, whether or not the condition held."""


def stamp(moment: datetime) -> str:
    """A time that sorts as text."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


class Table:
    """An expression names an attribute as `#name` and a value as `:name`, which is a keyword argument."""

    def __init__(self, client: "DynamoDBClient", name: str) -> None:
        self._client = client
        self._name = name

    def get(self, pk: str) -> Item | None:
        found = self._client.get_item(TableName=self._name, Key=_typed({"pk": pk}), ConsistentRead=True)
        return _plain(found["Item"]) if "Item" in found else None

    def get_many(self, pks: Iterable[str]) -> Iterator[Item]:
        """Those that exist, in the order asked, fetched a batch at a time."""
        for batch in map(dict.fromkeys, batched(pks, _BATCH)):
            found = {item["pk"]: item for item in self._get_batch(batch)}
            yield from (found[pk] for pk in batch if pk in found)

    def _get_batch(self, pks: Iterable[str]) -> Iterator[Item]:
        wanted: Any = {self._name: {"Keys": [_typed({"pk": pk}) for pk in pks], "ConsistentRead": True}}
        for attempt in range(_BATCH_TRIES):
            answer = self._client.batch_get_item(RequestItems=wanted)
            yield from map(_plain, answer["Responses"].get(self._name, []))
            if not (wanted := answer.get("UnprocessedKeys")):
                return
            time.sleep(0.05 * 2**attempt)
        raise PassingFault("DynamoDB kept throttling a batch read")

    def put(self, item: Item, condition: str | None = None, **values: object) -> Written:
        present = {name: value for name, value in item.items() if value is not None}
        try:
            self._client.put_item(TableName=self._name, Item=_typed(present), **_expression(condition, values))
        except ClientError as error:
            return _lost(error)
        return Written(True, present)

    def update(self, pk: str, change: str, condition: str | None = None, **values: object) -> Written:
        try:
            answer = self._client.update_item(
                TableName=self._name,
                Key=_typed({"pk": pk}),
                UpdateExpression=change,
                ReturnValues="ALL_NEW",
                **_expression(condition, values, change),
            )
        except ClientError as error:
            return _lost(error)
        return Written(True, _plain(answer["Attributes"]))

    def delete(self, pk: str, condition: str | None = None, **values: object) -> bool:
        try:
            self._client.delete_item(TableName=self._name, Key=_typed({"pk": pk}), **_expression(condition, values))
        except ClientError as error:
            return _lost(error).won
        return True

    def shelf(
        self, name: str, since: datetime | None = None, until: datetime | None = None, *, newest_first: bool = False
    ) -> Iterator[str]:
        """The keys on one list, by time, both ends included. An index lags, so check each item again."""
        first, last = stamp(since) if since else "0", stamp(until) if until else "A"
        if first > last:
            return iter(())
        condition = "shelf = :shelf AND shelved_at BETWEEN :first AND :last"
        return self._keys("shelves", condition, {"shelf": name, "first": first, "last": last}, not newest_first)

    def of_customer(self, customer_key: str) -> Iterator[str]:
        """The key of every item that concerns a customer."""
        return self._keys("customers", "customer_key = :key", {"key": customer_key}, True)

    def _keys(self, index: str, condition: str, values: Item, forward: bool) -> Iterator[str]:
        pages = self._client.get_paginator("query").paginate(
            TableName=self._name,
            IndexName=index,
            KeyConditionExpression=condition,
            ScanIndexForward=forward,
            PaginationConfig={"PageSize": _BATCH},
            **_expression(None, values),
        )
        return (item["pk"]["S"] for page in pages for item in page["Items"])


def _expression(condition: str | None, values: Mapping[str, object], change: str = "") -> dict[str, Any]:
    words = f"{change} {condition or ''}".translate(str.maketrans("(),", "   ")).split()
    arguments = {
        "ConditionExpression": condition,
        "ReturnValuesOnConditionCheckFailure": condition and "ALL_OLD",
        "ExpressionAttributeNames": {word: word[1:] for word in words if word.startswith("#")},
        "ExpressionAttributeValues": _typed({f":{name}": value for name, value in values.items()}),
    }
    return {name: value for name, value in arguments.items() if value}


def _lost(error: ClientError) -> Written:
    if error.response["Error"]["Code"] != "ConditionalCheckFailedException":
        raise error
    old: Any = error.response.get("Item")
    return Written(False, _plain(old) if old else None)


def _typed(item: Mapping[str, Any]) -> dict[str, Any]:
    return {name: TypeSerializer().serialize(value) for name, value in item.items()}


def _plain(item: Mapping[str, Any]) -> Item:
    return {name: TypeDeserializer().deserialize(value) for name, value in item.items()}
