"""A stateful fake of the part of Stripe's API that the connector uses, as Stripe documents it.

Its list of customers minds capitals, its search is fuzzy and may lag, its lists page, restricted keys have
permissions, and an idempotency key replays the first answer, even an error. test_stripe.py checks its fields against
the SDK's annotations.
"""

import copy
import itertools
import re
from urllib.parse import parse_qsl

from tests.support.fake_service import CUSTOMER, SIMILAR, Answer, FakeService

KEY, READ_KEY = "rk_test_dummy_for_everything", "rk_test_dummy_for_reading"
SETTINGS = """
[connectors.billing]
kind = "stripe"
actions = ["refund_payment", "cancel_subscription", "resume_subscription"]
base_url = "{url}"
"""
MARCH_1 = 1_803_859_200
"""Midnight UTC on 1 March 2027."""
DAY = 86_400
READS = {("GET", resource) for resource in ("customers", "subscriptions", "invoices", "charges", "products")}
_PARAMETERS = {
    ("GET", "customers"): {"email", "query", "page"},
    ("GET", "subscriptions"): {"customer", "status"},
    ("GET", "invoices"): {"customer", "expand"},
    ("GET", "charges"): {"customer"},
    ("GET", "refunds"): {"charge"},
    ("GET", "products"): set(),
    ("POST", "refunds"): {"charge", "amount", "reason", "metadata"},
    ("POST", "subscriptions"): {"cancel_at", "cancel_at_period_end"},
}


def error(status, code=None, kind="invalid_request_error", message="Something is wrong."):
    return Answer(status, {"error": {"type": kind, "message": message} | ({"code": code} if code else {})})


def _list(data, url="/v1/items", more=False):
    return {"object": "list", "data": data, "has_more": more, "url": url}


def _words(text):
    return " " + " ".join(re.findall(r"\w+", (text or "").lower())) + " "


class FakeStripe(FakeService):
    def __init__(self):
        super().__init__()
        self.records, self.replays = {}, {}
        self.keys = {KEY: READS | {("POST", "charges"), ("POST", "subscriptions")}, READ_KEY: set(READS)}
        self.page_size, self.refund_status, self.unindexed = 100, "succeeded", set()
        self._numbers = itertools.count(1)
        self.settings = SETTINGS.format(url=self.url)

    def with_two_customers(self):
        """Give CUSTOMER and SIMILAR a subscription and a paid invoice each."""
        self.dana, self.other = self.customer(CUSTOMER), self.customer(SIMILAR)
        self.plan, self.other_plan = self.subscription(self.dana), self.subscription(self.other, "Secret plan")
        self.payment = self.charge(self.dana, 9600, invoice="FW-1188")
        self.other_payment = self.charge(self.other, 77700, invoice="FW-2001")
        return self

    def add(self, kind, prefix, /, **fields):
        number = next(self._numbers)
        record = {"id": f"{prefix}_{number}", "object": kind, "created": MARCH_1 - 3 * DAY + number} | fields
        self.records[record["id"]] = record
        return record

    def of_kind(self, kind):
        return [each for each in reversed(self.records.values()) if each["object"] == kind]

    def customer(self, email):
        return self.add("customer", "cus", email=email, description="Internal: a difficult customer")

    def subscription(self, customer, product="Team", ends=(MARCH_1 + 27 * DAY,), **fields):
        recurring = {"interval": "month", "interval_count": 1, "usage_type": "licensed"}
        price = {"id": "price_1", "object": "price", "currency": "usd", "unit_amount": 1200, "recurring": recurring}
        price |= {"nickname": "Internal: legacy", "product": self.add("product", "prod", name=product)["id"]}
        item = {"object": "subscription_item", "price": price | {"transform_quantity": None}, "quantity": 8}
        items = [item | {"id": f"si_{end}", "current_period_end": end} for end in ends]
        unset = dict.fromkeys(("cancel_at", "ended_at", "pause_collection", "schedule", "trial_end"))
        usual = unset | {"status": "active", "cancel_at_period_end": False, "start_date": MARCH_1 - 365 * DAY}
        return self.add("subscription", "sub", customer=customer["id"], items=_list(items), **usual | fields)

    def charge(self, customer, amount, currency="usd", invoice=None, **fields):
        usual = {
            "amount": amount,
            "amount_captured": amount,
            "amount_refunded": 0,
            "currency": currency,
            "status": "succeeded",
            "disputed": False,
            "description": None,
            "failure_message": None,
            "payment_intent": f"pi_{next(self._numbers)}",
            "payment_method_details": {"type": "card", "card": {"brand": "visa", "last4": "4242", "exp_year": 2031}},
            "receipt_url": "https://pay.stripe.example/receipts/1",
            "metadata": {"note": "Internal: watch this one"},
        }
        charge = self.add("charge", "ch", customer=customer["id"], **usual | fields)
        if invoice:
            self.invoice(customer, invoice, charge)
        return charge

    def invoice(self, customer, number, *charges, **fields):
        total, currency = sum(each["amount"] for each in charges), charges[0]["currency"] if charges else "usd"
        paid_by = [
            {"type": "payment_intent", "payment_intent": each["payment_intent"]}
            if each["payment_intent"]
            else {"type": "charge", "charge": each["id"]}
            for each in charges
        ]
        usual = {
            "number": number,
            "status": "paid",
            "total": total,
            "amount_remaining": 0,
            "currency": currency,
            "due_date": None,
            "effective_at": None,
            "invoice_pdf": f"https://pay.stripe.example/{number}.pdf",
            "hosted_invoice_url": f"https://invoice.stripe.example/{number}",
            "lines": _list([{"id": "il_1", "object": "line_item", "amount": total, "description": "8 × Team"}]),
            "payments": _list([{"id": "inpay_1", "object": "invoice_payment", "payment": each} for each in paid_by]),
        }
        return self.add("invoice", "in", customer=customer["id"], **usual | fields)

    def answer(self, request):
        key = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if key not in self.keys:
            return error(401, message=f"Invalid API Key provided: {key}")
        _, _, resource, *rest = request.path.split("/")
        if (request.method, "charges" if resource == "refunds" else resource) not in self.keys[key]:
            return error(403, message=f"The provided key '{key}' does not have the required permissions.")
        given = request.query | dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        if (
            {name.partition("[")[0] for name in given}
            - {"limit", "starting_after"}
            - _PARAMETERS[request.method, resource]
        ):
            return error(400, "parameter_unknown")
        if request.method == "GET":
            return self._read(resource, rest, given, request.path)
        once = request.headers.get("Idempotency-Key")
        if once not in self.replays:
            answer = self._refund(given) if resource == "refunds" else self._update(rest[0], given)
            self.replays[once] = (request.path, given), copy.deepcopy(answer)
        first, answer = self.replays[once]
        return answer if first == (request.path, given) else error(400, kind="idempotency_error")

    def _read(self, resource, rest, given, url):
        if not 1 <= (limit := int(given.get("limit", 10))) <= 100:
            return error(400, "parameter_invalid_integer")
        size, found = min(limit, self.page_size), self.of_kind(resource.removesuffix("s"))
        if rest == ["search"]:
            return self._search(found, given, size)
        if rest:
            return Answer(200, self.records[rest[0]]) if rest[0] in self.records else error(404, "resource_missing")
        for name in {"email", "customer", "charge"} & set(given):
            found = [each for each in found if each[name] == given[name]]
        if resource == "subscriptions" and given.get("status") != "all":
            found = [each for each in found if each["status"] != "canceled"]
        if "data.payments" not in given.values():
            found = [{name: value for name, value in each.items() if name != "payments"} for each in found]
        if after := given.get("starting_after"):
            found = found[[each["id"] for each in found].index(after) + 1 :]
        return Answer(200, _list(found[:size], url, len(found) > size))

    def _search(self, customers, given, size):
        if not (query := re.fullmatch(r'email:"((?:[^"\\]|\\.)*)"', given["query"])):
            return error(400)
        found = [each for each in customers if _words(query[1]) in _words(each["email"])]
        found = [each for each in found if each["id"] not in self.unindexed][(start := int(given.get("page", 0))) :]
        page = _list(found[:size], "/v1/customers/search", more := len(found) > size)
        return Answer(200, page | {"object": "search_result", "next_page": str(start + size) if more else None})

    def _refund(self, given):
        if not (charge := self.records.get(given["charge"])):
            return error(404, "resource_missing")
        left = charge["amount_captured"] - charge["amount_refunded"]
        amount = int(given.get("amount", left))
        if charge["disputed"] or not left or amount > left:
            return error(
                400,
                "charge_disputed" if charge["disputed"] else "amount_too_large" if left else "charge_already_refunded",
            )
        if self.refund_status != "failed":
            charge["amount_refunded"] += amount
        metadata = {name[9:-1]: value for name, value in given.items() if name.startswith("metadata[")}
        fields = {"charge": charge["id"], "amount": amount, "currency": charge["currency"], "metadata": metadata}
        self.changes.append(("refund", charge["id"], amount))
        return Answer(200, self.add("refund", "re", status=self.refund_status, reason=given.get("reason"), **fields))

    def _update(self, name, given):
        if not (subscription := self.records.get(name)):
            return error(404, "resource_missing")
        if len(given) > 1 or subscription["status"] == "canceled" or subscription["schedule"]:
            return error(400)
        at_period_end = given.get("cancel_at_period_end", "").lower() == "true"
        ends = at_period_end or given.get("cancel_at") == "min_period_end"
        end = min(item["current_period_end"] for item in subscription["items"]["data"])
        subscription.update(cancel_at_period_end=at_period_end, cancel_at=end if ends else None)
        self.changes.append(("cancel" if ends else "resume", name))
        return Answer(200, subscription)
