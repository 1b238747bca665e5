"""A Shopify shop that keeps its orders. Where Shopify's documentation promises no safeguard, it has none."""

import itertools
import re
from decimal import Decimal

from tests.support.fake_service import CUSTOMER, SIMILAR
from tests.support.fake_shopify_api import FakeShopifyApi

ACTIONS = '["cancel_order", "change_shipping_address", "refund_order", "request_return"]'
HOME = {
    "firstName": "Dana",
    "lastName": "Reyes",
    "company": "Old Mill Ltd",
    "address1": "12 Elm Street",
    "address2": "Flat 3",
    "city": "Portland",
    "provinceCode": "OR",
    "zip": "97205",
    "countryCodeV2": "US",
    "phone": "+15035550142",
}
_ids = itertools.count(5_500_000_000_001)


def _id(kind):
    return f"gid://shopify/{kind}/{next(_ids)}"


def _amount(record):
    return Decimal(record["amountSet"]["presentmentMoney"]["amount"])


def _errors(field, message, code=None, key="userErrors"):
    return {key: [{"field": field, "message": f"Internal: {message}", "code": code}]}


class FakeOrder(dict):
    """An order's fields, by their names in the schema. Those that follow from others are functions."""

    def __init__(self, name, email, items, currency):
        self.currency, self.days_old, self.indexed_email, self.returned = currency, 3, email, {}
        lines = [
            {"id": _id("LineItem"), "name": title, "originalUnitPriceSet": self.money(each)}
            | dict.fromkeys(("quantity", "currentQuantity", "unfulfilledQuantity"), quantity)
            for title, quantity, each in items
        ]
        self.total = sum(quantity * Decimal(each) for _, quantity, each in items)
        super().__init__(
            id=_id("Order"),
            name=name,
            email=email,
            confirmationNumber=f"XPAV{name.lstrip('#')}T",
            processedAt="2026-12-28T23:30:00Z",
            note="Internal: a difficult customer",
            tags=["Internal: watch"],
            displayFinancialStatus="PAID",
            displayFulfillmentStatus="UNFULFILLED",
            returnStatus="NO_RETURN",
            totalPriceSet=self.money(self.total),
            totalRefundedSet=lambda info: self.money(self._refunded()),
            suggestedRefund=self._suggested_refund,
            shippingAddress=dict(HOME),
            lineItems=lines,
            fulfillments=[],
            transactions=[],
            refunds=[],
            disputes=[],
        )

    def money(self, amount):
        """The shop keeps its books in Canadian dollars, and Shopify writes one decimal at least in any currency."""
        return {
            "presentmentMoney": {"amount": str(float(amount)), "currencyCode": self.currency},
            "shopMoney": {"amount": str(float(amount) * 1.5), "currencyCode": "CAD"},
        }

    def pay(self, amount, gateway="shopify_payments", **more):
        card = {"__typename": "CardPaymentDetails", "company": "Visa", "number": "•••• •••• •••• 4242"}
        self["transactions"].append(
            {"id": _id("OrderTransaction"), "kind": "SALE", "status": "SUCCESS", "amountSet": self.money(amount)}
            | {"gateway": gateway, "formattedGateway": gateway.title(), "manualPaymentGateway": gateway == "manual"}
            | {"paymentDetails": card if gateway == "shopify_payments" else None}
            | more
        )
        return self

    def ship(self, number, quantities=None, **more):
        """Ship this many of each line, or else all that is left."""
        lines = []
        for at, item in enumerate(self["lineItems"]):
            if quantity := quantities[at] if quantities else item["unfulfilledQuantity"]:
                item["unfulfilledQuantity"] -= quantity
                lines.append({"id": _id("FulfillmentLineItem"), "quantity": quantity, "lineItem": item})
        self["fulfillments"].append(
            {"status": "SUCCESS", "displayStatus": "IN_TRANSIT", "fulfillmentLineItems": lines}
            | {"createdAt": "2026-12-30T09:00:00Z", "estimatedDeliveryAt": "2027-01-05T17:00:00Z"}
            | {"trackingInfo": [{"company": "UPS", "number": number, "url": f"https://track.example/{number}"}]}
            | more
        )
        waiting = any(item["unfulfilledQuantity"] for item in self["lineItems"])
        self["displayFulfillmentStatus"] = "PARTIALLY_FULFILLED" if waiting else "FULFILLED"
        return self

    def refundable(self):
        """What is left of each payment that was taken, by its id."""
        taken = [each for each in self["transactions"] if (each["kind"], each["status"]) == ("SALE", "SUCCESS")]
        return {each["id"]: _amount(each) - self._refunded(each["id"]) for each in taken}

    def refund(self, shares, note="Internal: goodwill", status="SUCCESS"):
        transactions = [
            {"kind": "REFUND", "status": status, "amountSet": self.money(amount), "parent": parent}
            for parent, amount in shares.items()
        ]
        self["transactions"] += transactions
        self["refunds"].append({"id": _id("Refund"), "note": note, "transactions": transactions})
        self["displayFinancialStatus"] = "PARTIALLY_REFUNDED" if any(self.refundable().values()) else "REFUNDED"
        return self["refunds"][-1]

    def _refunded(self, parent=None):
        made = [each for each in self["transactions"] if each["kind"] == "REFUND" and each["status"] != "FAILURE"]
        return sum(_amount(each) for each in made if parent in (None, each["parent"]))

    def _suggested_refund(self, info, **options):
        left = self.refundable()
        suggested = [
            each | {"parentTransaction": each} | dict.fromkeys(("amountSet", "maximumRefundableSet"), self.money(rest))
            for each in self["transactions"]
            if options.get("suggestFullRefund") and (rest := left.get(each.get("id")))
        ]
        return {"maximumRefundableSet": self.money(sum(left.values())), "suggestedTransactions": suggested}

    def returnable(self):
        return [
            [
                {"fulfillmentLineItem": line, "quantity": line["quantity"] - self.returned.get(line["id"], 0)}
                for line in each["fulfillmentLineItems"]
            ]
            for each in self["fulfillments"]
            if each["status"] == "SUCCESS"
        ]


class FakeShopify(FakeShopifyApi):
    def __init__(self):
        super().__init__()
        self.orders, self.jobs, self.emails_sent = [], {}, 0
        self.refund_status, self.search_ignores_filter = "SUCCESS", False
        self.job_seconds, self.job_fails = 0, False
        self.settings = (
            f'\n[connectors.shop]\nkind = "shopify"\nshop = "fernway.myshopify.com"\n'
            f'base_url = "{self.url}"\nactions = {ACTIONS}\n'
        )

    def with_two_customers(self):
        self.shipped = self.add_order("#1001", items=[("Kettle - Blue", 1, "72"), ("Mug", 2, "12")]).ship("1Z999AA1")
        self.unshipped = self.add_order("#1002", items=[("Teapot", 1, "40.5")])
        self.others = self.add_order("#1003", SIMILAR, [("Secret lamp", 1, "777")])
        return self

    def add_order(self, name, email=CUSTOMER, items=(("Tea", 1, "10"),), currency="USD", paid=True):
        self.orders.append(order := FakeOrder(name, email, items, currency))
        return order.pay(order.total) if paid else order

    def root(self):
        self._finish_jobs()
        return {
            "orders": self._search,
            "order": lambda info, id: self._order(info, id),
            "node": lambda info, id: self.jobs.get(id),
            "returnableFulfillments": self._returnable,
            "currentAppInstallation": {"accessScopes": [{"handle": each} for each in self.scopes]},
            "orderCancel": self._cancel,
            "orderUpdate": self._update,
            "refundCreate": self._refund,
            "returnRequest": self._request_return,
        }

    def _visible(self, info):
        return [each for each in self.orders if each.days_old <= 60 or "read_all_orders" in info.context]

    def _order(self, info, order_id):
        return next((each for each in self._visible(info) if each["id"] == order_id), None)

    def _search(self, info, query="", reverse=False, **_):
        """A phrase finds any address that holds it. A filter that is not understood is dropped, and so finds all."""
        found = self._visible(info)
        if (phrase := re.fullmatch(r'email:"((?:[^\\":()]|\\.)*)"', query)) and not self.search_ignores_filter:
            wanted = re.sub(r"\\(.)", r"\1", phrase[1]).lower()
            found = [each for each in found if wanted in (each.indexed_email or "").lower()]
        return found[::-1] if reverse else found

    def _returnable(self, info, **given):
        return [{"returnableFulfillmentLineItems": each} for each in self._order(info, given["orderId"]).returnable()]

    def _cancel(self, info, **given):
        order = self._order(info, given["orderId"])
        pending = any((each["kind"], each["status"]) == ("AUTHORIZATION", "PENDING") for each in order["transactions"])
        if order.get("cancelledAt") or pending or order["returnStatus"] in ("RETURN_REQUESTED", "IN_PROGRESS"):
            return _errors(["orderId"], "Cannot cancel this order", "INVALID", "orderCancelUserErrors")
        self.emails_sent += bool(given.get("notifyCustomer"))
        job = {"__typename": "OrderCancelJobResult", "id": _id("OrderCancelJobResult"), "status": "STARTED"}
        refunds = (given.get("refundMethod") or {}).get("originalPaymentMethodsRefund")
        self.jobs[job["id"]] = job | {"order": order, "refunds": refunds, "due": self.now() + self.job_seconds}
        self._finish_jobs()
        return {"jobResult": job, "orderCancelUserErrors": []}

    def _finish_jobs(self):
        for job in self.jobs.values():
            if job["status"] == "STARTED" and job["due"] <= self.now():
                job["status"], order = "FAILED" if self.job_fails else "SUCCEEDED", job["order"]
                if self.job_fails:
                    continue
                if job["refunds"]:
                    order.refund(order.refundable(), "Order cancelled", self.refund_status)
                order["cancelledAt"] = "2027-01-02T10:00:00Z"
                self.changes.append(("cancel", order["name"]))

    def _update(self, info, input):
        """Overwrites the whole address, even if the order has shipped."""
        order, address = self._order(info, input["id"]), dict(input["shippingAddress"])
        if address.get("countryCode") == "US" and not re.fullmatch(r"\d{5}(-\d{4})?", address.get("zip") or ""):
            return _errors(["shippingAddress", "zip"], "Enter a valid ZIP code") | {"order": order}
        address["countryCodeV2"] = address.pop("countryCode", None)
        order["shippingAddress"] = address
        self.changes.append(("address", order["name"], address["address1"]))
        return {"order": order, "userErrors": []}

    def _refund(self, info, input):
        """Pays only what `transactions` says, so a refund without them moves no money."""
        order = self._order(info, input["orderId"])
        if input.get("currency", "CAD") != order.currency:
            return _errors(["currency"], "Currency must be the presentment currency")
        shares = {each.get("parentId"): Decimal(each["amount"]) for each in input.get("transactions") or ()}
        if not all(0 < amount <= order.refundable().get(parent, 0) for parent, amount in shares.items()):
            return _errors(["transactions"], "Refund amount is greater than net payment received")
        self.emails_sent += bool(input.get("notify"))
        self.changes.append(("refund", order["name"], sum(shares.values())))
        return {"refund": order.refund(shares, input.get("note"), self.refund_status), "userErrors": []}

    def _request_return(self, info, input):
        order, lines = self._order(info, input["orderId"]), input["returnLineItems"]
        left = {each["fulfillmentLineItem"]["id"]: each["quantity"] for box in order.returnable() for each in box}
        if not all(0 < each["quantity"] <= left.get(each["fulfillmentLineItemId"], 0) for each in lines):
            return _errors(["input", "returnLineItems"], "Invalid quantity", "INVALID")
        for each in lines:
            line = each["fulfillmentLineItemId"]
            order.returned[line] = order.returned.get(line, 0) + each["quantity"]
        order["returnStatus"] = "RETURN_REQUESTED"
        self.changes.append(("return", order["name"], [each["quantity"] for each in lines]))
        number = sum(change[:2] == ("return", order["name"]) for change in self.changes)
        return {"return": {"name": f"{order['name']}-R{number}", "status": "REQUESTED"}, "userErrors": []}


def connect_clock(fake, monkeypatch):
    """Have the connector's pauses move the shop's clock and take no time, and forget the tokens of other shops."""
    monkeypatch.setattr("replydesk.tools.connectors.shopify_api.sleep", fake.pass_time)
    monkeypatch.setattr("replydesk.tools.connectors.shopify_api._tokens", {})
    return fake
