"""Counts what the code under test does: its AWS calls, DynamoDB units, and CPU outside the emulator."""

import math
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

from replydesk_ops.local.wire import moto, moto_json

_INDEXES = (("shelf", "shelved_at"), ("customer_key",))


@dataclass
class Reading:
    cpu: float = 0.0
    units: int = 0
    """Write units."""
    read_units: float = 0
    calls: Counter = field(default_factory=Counter)


class Meter:
    def __init__(self, aws):
        self.reading, self._on = Reading(), False
        self._table = "table"
        self._lock = threading.RLock()
        self._handle, aws.handle = aws.handle, self._count

    @contextmanager
    def running(self):
        """Process time, so that the peer's background threads count too."""
        self._on, started = True, time.process_time()
        try:
            yield
        finally:
            self._on = False
            self.reading.cpu += time.process_time() - started

    def take(self):
        reading, self.reading = self.reading, Reading()
        return reading

    def _count(self, call):
        if not self._on:
            return self._handle(call)
        started = time.thread_time()
        with self._lock:
            self.reading.calls[f"{call.service}:{call.operation}"] += 1
            answer = self._dynamodb(call) if call.service == "dynamodb" else self._handle(call)
            self.reading.cpu -= time.thread_time() - started
        return answer

    def _dynamodb(self, call):
        request = call.json()
        table = request.get("TableName", self._table)
        perform = self._handle if table == self._table else moto
        if call.operation == "TransactWriteItems":
            written, price = [each["Update"]["Key"] for each in request["TransactItems"]], 2
        elif call.operation in ("PutItem", "UpdateItem", "DeleteItem"):
            written, price = [request.get("Key") or request["Item"]], 1
        else:
            answer = perform(call)
            self.reading.read_units += read_units(request, answer.json())
            return answer
        keys = [{name: given[name] for name in ("pk", "PK", "SK") if name in given} for given in written]
        before = _items(table, keys)
        answer = perform(call)
        self.reading.units += price * sum(map(write_units, before, _items(table, keys)))
        return answer


def _items(table, keys):
    return [moto_json("dynamodb", "GetItem", TableName=table, Key=key).get("Item", {}) for key in keys]


def read_units(request, answer):
    """A unit for each 4 KB of each item asked for by key, even a missing one. A query costs half, by its total."""
    if "Items" in answer:
        return max(1, math.ceil(_size({"L": [{"M": item} for item in answer["Items"]]}) / 4096)) / 2
    asked = sum(len(each["Keys"]) for each in request.get("RequestItems", {}).values()) or 1
    found = [item for items in answer.get("Responses", {}).values() for item in items] or [answer.get("Item", {})]
    return asked + sum(_size({"M": item}) // 4096 for item in found)


def write_units(before, after):
    """A unit for each KB of the larger item, and one for each entry added to or removed from a keys-only index."""
    units = max(1, *(math.ceil(_size({"M": item}) / 1024) for item in (before, after)))
    for index in _INDEXES:
        old, new = (tuple(item.get(name, {}).get("S") for name in index) for item in (before, after))
        units += (all(old) + all(new)) * (old != new)
    return units


def _size(value):
    [(kind, content)] = value.items()
    match kind:
        case "M":
            return sum(len(name) + _size(inner) for name, inner in content.items())
        case "L":
            return 3 + sum(1 + _size(inner) for inner in content)
        case "SS":
            return sum(len(text.encode()) for text in content)
        case "S":
            return len(content.encode())
        case "B":
            return len(content) * 3 // 4
        case "N":
            return 1 + math.ceil(len(content) / 2)
    return 1
