"""The table's indexes as DynamoDB keeps them: some time behind. moto's are never so."""

from replydesk_ops.local.wire import json_answer

_KEYS = {"shelves": ("shelf", "shelved_at"), "customers": ("customer_key",)}


class LaggingIndexes:
    def __init__(self):
        self._held = {}

    def hold(self, pk, item, tick, ticks):
        """For a while the indexes show this item as it was, or not at all if it is new."""
        if pk not in self._stale(tick):
            self._held[pk] = item, tick + ticks

    def catch_up(self):
        self._held.clear()

    def answer(self, query, fresh, tick):
        """`fresh` itself, unless the lag changes which keys it lists. No schedule fills a page."""
        stale, rows = self._stale(tick), fresh.json()["Items"]
        keys = _KEYS[query["IndexName"]]
        shown = [row for row in rows if row["pk"]["S"] not in stale]
        shown += [{name: item[name] for name in ("pk", *keys)} for item in stale.values() if _fits(item, keys, query)]
        if {row["pk"]["S"] for row in shown} == {row["pk"]["S"] for row in rows}:
            return fresh
        shown.sort(key=lambda row: row[keys[-1]]["S"], reverse=not query.get("ScanIndexForward", True))
        return json_answer({"Items": shown, "Count": len(shown)})

    def _stale(self, tick):
        return {pk: item for pk, (item, until) in self._held.items() if tick < until}


def _fits(item, keys, query):
    if not all(name in item for name in keys):
        return False
    values, words = query["ExpressionAttributeValues"], query["KeyConditionExpression"].split()
    partition, *bounds = (values[word]["S"] for word in words if word in values)
    return item[keys[0]]["S"] == partition and (not bounds or bounds[0] <= item[keys[1]]["S"] <= bounds[1])
