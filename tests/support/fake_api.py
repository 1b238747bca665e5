"""A stateful fake of a company's own API, and the settings of an HTTP connector for it."""

import json
from urllib.parse import unquote

from tests.support.fake_service import CUSTOMER, SIMILAR, Answer, FakeService

KEY = "dummy-key-of-the-api"
SETTINGS = """
[connectors.shop]
kind = "http"
base_url = "{url}/v2"
header = "X-Api-Key: {secret}"
actions = ["refund_order", "cancel_order"]

[connectors.shop.calls.list_orders]
description = "This customer's orders."
request = "GET /orders?email={customer}"
fields = ["orders.id", "orders.status", "orders.total"]

[connectors.shop.calls.get_order]
description = "One of this customer's orders, with its tracking link."
request = "GET /orders/{order}"
owner = "email"
fields = ["id", "status", "total", "tracking.url"]

[connectors.shop.calls.refund_order]
description = "Refund some or all of an order."
request = "POST /orders/{order}/refunds"
parameters = { amount = "number" }
check = "get_order"
fields = ["refunded"]
idempotent = true

[connectors.shop.calls.cancel_order]
description = "Cancel an order that has not shipped."
request = "POST /orders/{order}/cancel"
check = "get_order"
fields = ["status", "error"]
"""


class FakeApi(FakeService):
    """Its search matches part of an address, it gives any order to whoever asks, and only refunds are idempotent."""

    def __init__(self):
        super().__init__()
        self.orders, self._replays = {}, {}
        self.settings = SETTINGS.replace("{url}", self.url)
        for name, email, total in (("W-5521", CUSTOMER, 96), ("W-7001", SIMILAR, 777)):
            tracking = {"url": f"https://track.example/{name}", "cost": "Internal: 3.10"}
            order = {"id": name, "email": email, "status": "packed", "total": total, "refunded": 0}
            self.orders[name] = order | {"tracking": tracking, "note": "Internal: a difficult customer"}

    def answer(self, request):
        if request.headers.get("X-Api-Key") != KEY:
            return Answer(401, {"error": f"Bad key {request.headers.get('X-Api-Key')}"})
        match request.method, *map(unquote, request.path.split("/")[1:]):
            case "GET", "v2", "orders":
                found = [each for each in self.orders.values() if request.query["email"] in each["email"].lower()]
                return Answer(200, {"orders": found})
            case "GET", "v2", "orders", name if name in self.orders:
                return Answer(200, self.orders[name])
            case "POST", "v2", "orders", name, "refunds" if name in self.orders:
                if (key := request.headers["Idempotency-Key"]) not in self._replays:
                    self._replays[key] = self._refund(self.orders[name], json.loads(request.body)["amount"])
                return self._replays[key]
            case "POST", "v2", "orders", name, "cancel" if name in self.orders:
                if self.orders[name]["status"] == "shipped":
                    return Answer(422, {"error": "It has shipped", "trace": "Internal: line 7"})
                self.orders[name]["status"] = "cancelled"
                self.changes.append(("cancel", name))
                return Answer(200, self.orders[name])
        return Answer(404, {"error": "Not found"})

    def _refund(self, order, amount):
        if amount > order["total"] - order["refunded"]:
            return Answer(422, {"error": "Too much"})
        order["refunded"] += amount
        self.changes.append(("refund", order["id"], amount))
        return Answer(201, dict(order))
