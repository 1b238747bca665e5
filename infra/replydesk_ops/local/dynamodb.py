"""Emulates DynamoDB with moto, and persists the items in the journal.

Writes go through moto, which evaluates their conditions and update expressions. An item is loaded into moto when it is
first needed, and saved after each write. Key look-ups and index queries read the journal directly, because they need
none of moto's logic and moto is slow at both. So a command that only reads does not even import moto.
"""

import json
import re
from collections.abc import Iterable
from copy import deepcopy
from functools import cached_property
from typing import Any

from replydesk.domain.backports import batched
from replydesk_ops.local.journal import Journal
from replydesk_ops.local.template import Template
from replydesk_ops.local.wire import (
    AwsCall,
    AwsResponse,
    error_response,
    json_response,
    moto_action,
    moto_json,
    reset_moto,
    unsupported,
)

_TABLE_PROPERTIES = ("AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes", "BillingMode")


class DynamoDb:
    def __init__(self, template: Template, journal: Journal) -> None:
        declared = template.only("AWS::DynamoDB::Table")
        self._journal = journal
        self._name = template.variables()["REPLYDESK_TABLE"]
        self._key = declared["KeySchema"][0]["AttributeName"]
        self._properties = {name: declared[name] for name in _TABLE_PROPERTIES}
        self._indexes = {
            index["IndexName"]: [key["AttributeName"] for key in index["KeySchema"]]
            for index in declared["GlobalSecondaryIndexes"]
        }
        for name, keys in self._indexes.items():
            journal.execute(f"CREATE INDEX IF NOT EXISTS {name} ON items ({', '.join(map(_column, keys))})")

    def handle(self, call: AwsCall) -> AwsResponse:
        request = call.json()
        match call.target:
            case "GetItem":
                return json_response({"Item": found[0]} if (found := self._read_items([request["Key"]])) else {})
            case "BatchGetItem":
                return self._batch_get(request["RequestItems"][self._name]["Keys"])
            case "Query":
                return self._query(request)
            case "Scan":
                self._load(self._journal.rows("SELECT key, item FROM items"))
            case "PutItem" | "UpdateItem" | "DeleteItem":
                return self._write(call, request)
            case "TransactWriteItems":
                return self._transact(call, [action["Update"] for action in request["TransactItems"]])
            case other:
                return unsupported(f"DynamoDB's {other}")
        return moto_action("dynamodb", call.target, request)

    def _batch_get(self, keys: list[dict[str, Any]]) -> AwsResponse:
        if not 0 < len(keys) == len(set(map(str, keys))) <= 100:
            return error_response("ValidationException", "A batch takes 1 to 100 keys, and none twice")
        return json_response({"Responses": {self._name: self._read_items(keys)}, "UnprocessedKeys": {}})

    def _read_items(self, keys: list[dict[str, Any]]) -> list[Any]:
        items = (self._journal.value("SELECT item FROM items WHERE key = ?", key[self._key]["S"]) for key in keys)
        return [json.loads(item) for item in items if item]

    def _write(self, call: AwsCall, request: dict[str, Any]) -> AwsResponse:
        key = {self._key: (request.get("Key") or request["Item"])[self._key]}
        self._load_keys([key])
        response = moto_action("dynamodb", call.target, call.json())
        if not response.ok:
            return response
        if call.target == "DeleteItem":
            self._journal.execute("DELETE FROM items WHERE key = ?", key[self._key]["S"])
            return response
        item = request.get("Item") or (request.get("ReturnValues") == "ALL_NEW" and response.json()["Attributes"])
        item = item or moto_json("dynamodb", "GetItem", TableName=self._name, Key=key)["Item"]
        self._journal.execute("REPLACE INTO items VALUES (?, ?)", key[self._key]["S"], json.dumps(item))
        return response

    def _transact(self, call: AwsCall, updates: list[dict[str, Any]]) -> AwsResponse:
        """Apply the updates one by one, and undo them if one fails. moto's own transactions copy the whole table."""
        before = [self._read_items([update["Key"]]) for update in updates]
        responses = [self._write(_with_action(call, "UpdateItem", update), update) for update in updates]
        if all(response.ok for response in responses):
            return json_response({})
        for update, found in zip(updates, before, strict=True):
            undo = {"TableName": self._name, **({"Item": found[0]} if found else {"Key": update["Key"]})}
            self._write(_with_action(call, "PutItem" if found else "DeleteItem", undo), undo)
        if refused := [
            response for response in responses if not response.ok and b"ConditionalCheck" not in response.body
        ]:
            return refused[0]
        reasons = [{"Code": "None" if response.ok else "ConditionalCheckFailed"} for response in responses]
        return json_response({"__type": "TransactionCanceledException", "CancellationReasons": reasons}, 400)

    def _query(self, query: dict[str, Any]) -> AwsResponse:
        """Answer the two kinds of index query that the store makes: a whole partition, or a range of sort keys."""
        keys, forward = self._indexes[query["IndexName"]], query.get("ScanIndexForward", True)
        names = re.findall(r":\w+", query["KeyConditionExpression"])
        values = [query["ExpressionAttributeValues"][name]["S"] for name in names]
        if values[1:] != sorted(values[1:]):
            return error_response("ValidationException", "BETWEEN takes its lower bound first")
        partition, *order = columns = [*map(_column, keys), "key"]
        where = f"{partition} = ?" + (f" AND {order[0]} BETWEEN ? AND ?" if values[1:] else "")
        if start := query.get("ExclusiveStartKey"):
            where += f" AND ({', '.join(order)}) {'>' if forward else '<'} ({', '.join('?' * len(order))})"
            values += [start[name]["S"] for name in (*keys[1:], self._key)]
        by = ", ".join(column if forward else f"{column} DESC" for column in order)
        select = f"SELECT {', '.join(columns)} FROM items WHERE {where} ORDER BY {by} LIMIT ?"
        rows = self._journal.rows(select, *values, query.get("Limit", -1))
        items = [{name: {"S": value} for name, value in zip((*keys, self._key), row, strict=True)} for row in rows]
        more = {"LastEvaluatedKey": items[-1]} if len(items) == query.get("Limit") else {}
        return json_response({"Items": items, "Count": len(items), **more})

    @cached_property
    def _loaded(self) -> set[str]:
        """The keys whose items moto has. The first use creates moto's table, which is empty."""
        reset_moto("dynamodb")
        moto_json("dynamodb", "CreateTable", TableName=self._name, **deepcopy(self._properties))
        return set()

    def _load_keys(self, keys: Iterable[dict[str, Any]]) -> None:
        new = {key[self._key]["S"] for key in keys} - self._loaded
        self._load(row for key in new for row in self._journal.rows("SELECT key, item FROM items WHERE key = ?", key))
        self._loaded |= new

    def _load(self, rows: Iterable[tuple[str, str]]) -> None:
        loaded = self._loaded
        new = {key: item for key, item in rows if key not in loaded}
        puts = [{"PutRequest": {"Item": json.loads(item)}} for item in new.values()]
        for batch in batched(puts, 25):
            moto_json("dynamodb", "BatchWriteItem", RequestItems={self._name: batch})
        loaded.update(new)


def _column(attribute: str) -> str:
    return f"json_extract(item, '$.{attribute}.S')"


def _with_action(call: AwsCall, action: str, request: dict[str, Any]) -> AwsCall:
    """Return a copy of `call` with a different operation and request body."""
    headers = {**call.headers, "x-amz-target": f"DynamoDB_20120810.{action}"}
    return AwsCall(call.service, call.method, call.path, headers, json.dumps(request).encode())
