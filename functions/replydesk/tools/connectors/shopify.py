"""The Shopify connector: a customer's orders, and cancelling, redirecting, refunding or returning one.

Each action has a function that reads the order and refuses what cannot work. It runs when the call is proposed, and
again just before the write.
"""

import uuid
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field, JsonValue

from replydesk.domain.errors import Refused
from replydesk.tools.connectors import shopify_queries as queries
from replydesk.tools.connectors import shopify_records as records
from replydesk.tools.connectors import shopify_refunds as refunds
from replydesk.tools.connectors.base import (
    Arguments,
    Connector,
    ConnectorAction,
    ConnectorLookUp,
    ConnectorSession,
    SecretReport,
)
from replydesk.tools.connectors.formatting import json_number
from replydesk.tools.connectors.shopify_orders import WHY_NOT_VISIBLE, SenderOrders, open_orders
from replydesk.tools.results import CheckedCall, ServiceFailed

if TYPE_CHECKING:
    from replydesk.tools.connectors.shopify_api import ShopifyRecord

MAX_SHOWN, MAX_LISTED = 5, 30
"""A look-up shows this many orders whole, and lists the rest of this many by name and date."""
_CANCEL_POLLS = 20
_ADDRESS_PARTS = {"zip": "postal code", "province": "state or province", "provinceCode": "state or province"}


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _not_blank(text: str) -> str:
    if not text:
        raise ValueError("it cannot be blank")
    return text


_Line = Annotated[str, Field(max_length=255), AfterValidator(_one_line)]
_FilledLine = Annotated[_Line, AfterValidator(_not_blank)]
_OrderName = Annotated[str, Field(description="The order's name from get_orders, such as #1001.")]


class GetOrders(Arguments):
    """Find this customer's latest orders, with their items, payment, shipping address, shipments and tracking."""

    order: str | None = Field(None, description="An order's name or confirmation number, to see only that order.")


class CancelOrder(Arguments):
    """Cancel the whole of one of this customer's orders that has not shipped, and refund it. It cannot be undone."""

    order: _OrderName
    amount: float | None = Field(None, ge=0, description="Leave this out. It is set to all that will be refunded.")


class ChangeShippingAddress(Arguments):
    """Send one of this customer's orders that has not shipped to another address. Give the whole new address."""

    order: _OrderName
    address1: _FilledLine = Field(description="The street and number.")
    address2: _Line | None = Field(None, description="The flat, suite or unit, if there is one.")
    company: _Line | None = Field(None, description="The company at the new address, if there is one.")
    city: _FilledLine
    province_code: _Line | None = Field(None, description="The code of the state or province, such as OR or QC.")
    zip: _Line | None = Field(None, description="The postal code.")
    country_code: str = Field(pattern="^[A-Za-z]{2}$", description="The two-letter ISO code, such as US or GB.")
    first_name: _Line | None = Field(None, description="Only if the recipient changes.")
    last_name: _Line | None = Field(None, description="Only if the recipient changes.")


class RefundOrder(Arguments):
    """Refund one of this customer's orders, in full or in part. It does not cancel the order or stop it shipping."""

    order: _OrderName
    amount: float | None = Field(
        None, gt=0, description="In the order's currency, as people write it: 12.5. Leave out for all that is left."
    )


class ReturnedItem(Arguments):
    """One item to send back."""

    name: str = Field(description="The item's name, exactly as get_orders gives it.")
    quantity: int = Field(1, ge=1)


class RequestReturn(Arguments):
    """Ask the shop to take back shipped items of one of this customer's orders. The shop decides, and refunds later."""

    order: _OrderName
    items: list[ReturnedItem] = Field(min_length=1, max_length=50)
    reason: _Line | None = Field(None, description="The customer's reason in a few words, if they gave one.")


class ShopifyConnector(Connector):
    secret_prompt = "Shopify app's CLIENT_ID:CLIENT_SECRET, or Admin API token (shpat_...)"

    def all_look_ups(self) -> Mapping[str, ConnectorLookUp]:
        return {"get_orders": ConnectorLookUp(GetOrders, _get_orders)}

    def all_actions(self) -> Mapping[str, ConnectorAction]:
        # Shopify takes no idempotency key for a cancellation or a return, so a second try could start a second one.
        return {
            "cancel_order": ConnectorAction(CancelOrder, _check_cancel, _cancel, idempotent=False),
            "change_shipping_address": ConnectorAction(
                ChangeShippingAddress, _check_address, _change_address, idempotent=True
            ),
            "refund_order": ConnectorAction(RefundOrder, _check_refund, _refund, idempotent=True),
            "request_return": ConnectorAction(RequestReturn, _check_return, _request_return, idempotent=False),
        }

    def probe(self, session: ConnectorSession, actions: tuple[str, ...]) -> SecretReport:
        from replydesk.tools.connectors.shopify_permissions import probe_permissions

        return probe_permissions(session, actions, listed=self.table.actions)


def _get_orders(session: ConnectorSession, given: GetOrders) -> JsonValue:
    zone = session.timezone
    with open_orders(session) as orders:
        if given.order:
            return {"orders": [records.order_record(orders.find(given.order), zone, most_items=75)]}
        if not (found := list(islice(orders.search(), MAX_LISTED))):
            # A refusal is not a source, so no reply can cite it to say that the customer has no orders.
            raise Refused(f"No order is visible here, but they may well have one. {WHY_NOT_VISIBLE} A person can look.")
        shown = [
            records.order_record(orders.read_with_items(each["id"]), zone, most_items=10) for each in found[:MAX_SHOWN]
        ]
    result: dict[str, JsonValue] = {"orders": shown}
    if earlier := found[MAX_SHOWN:]:
        result["earlier_orders"] = [
            f"{each['name']} of {records.date_in(each['processedAt'], zone)}" for each in earlier
        ]
    return result | {"note": f"They may have more orders, which can be looked up by name. {WHY_NOT_VISIBLE}"}


def _require_not_started(order: "ShopifyRecord") -> None:
    if order["cancelledAt"]:
        raise Refused("That order has already been cancelled.")
    if records.shipments(order) or order["displayFulfillmentStatus"] in ("FULFILLED", "PARTIALLY_FULFILLED"):
        raise Refused("That order has already shipped, in whole or in part.")
    if order["displayFulfillmentStatus"] not in records.NOT_STARTED:
        raise Refused("That order is already being handled, so a person has to change it.")


def _plan_cancel(orders: SenderOrders, given: CancelOrder) -> tuple["ShopifyRecord", "ShopifyRecord", Decimal, str]:
    """Return the order, its payments, the amount that cancelling refunds, and words for where that goes."""
    order = orders.find(given.order)
    _require_not_started(order)
    if order["returnStatus"] in ("RETURN_REQUESTED", "IN_PROGRESS", "INSPECTION_COMPLETE"):
        raise Refused("That order has a return in progress, so it cannot be cancelled.")
    payments, currency = orders.read(queries.PAYMENTS, order["id"]), records.currency_of(order)
    if {"kind": "AUTHORIZATION", "status": "PENDING"} in payments["transactions"]:
        raise Refused("That order's payment is still being authorised, so it cannot be cancelled yet.")
    amount = refunds.left_to_refund(payments)
    if given.amount is not None and Decimal(str(given.amount)) != amount:
        raise Refused(
            f"Cancelling that order would refund {records.format_price(amount, currency)}, and no other amount."
        )
    parts = refunds.split_refund(payments, amount)
    return order, payments, amount, f"{records.format_price(amount, currency)} {refunds.destination(parts, currency)}"


def _check_cancel(session: ConnectorSession, given: CancelOrder) -> CheckedCall:
    with open_orders(session) as orders:
        order, _, amount, refund = _plan_cancel(orders, given)
    ending = f"and refund {refund}" if amount else "which has no payment to refund"
    arguments = {"order": order["name"], "amount": json_number(amount)}
    return CheckedCall(arguments, f"Cancel {records.describe_order(order)}, {ending}.")


def _cancel(session: ConnectorSession, given: CancelOrder, key: str) -> str:
    with open_orders(session) as orders:
        order, before, amount, refund = _plan_cancel(orders, given)
        started = orders.client.run(queries.CANCEL, id=order["id"], refund=bool(amount))["orderCancel"]
        if codes := {each["code"] for each in started["orderCancelUserErrors"]}:
            if codes <= {"INVALID", "NOT_FOUND"} and not started["jobResult"]:
                raise Refused("The shop did not accept the cancellation, so a person has to look at that order.")
            raise ServiceFailed(f"Shopify answered the cancellation with an error ({_code_list(codes)}).", final=True)
        try:
            _wait_until_cancelled(orders, order["id"], started["jobResult"])
            after = orders.read(queries.PAYMENTS, order["id"]) if amount else before
        except Refused:
            # The write has been sent, so it is too late to say that nothing changed.
            raise ServiceFailed("Shopify took the cancellation, and then did not show the order.", final=True) from None
    earlier = {each["id"] for each in before["refunds"]}
    progress = refunds.refund_progress([each for each in after["refunds"] if each["id"] not in earlier])
    if progress.paid_or_pending != amount:
        raise ServiceFailed("Shopify cancelled the order, but does not show its refund as paid in full.", final=True)
    cancelled = f"Cancelled {records.describe_order(order)}"
    if progress.pending:
        return f"{cancelled}. A refund of {refund} has been started, and is not complete yet."
    return f"{cancelled}, and refunded {refund}." if amount else f"{cancelled}. There was no payment to refund."


def _wait_until_cancelled(orders: SenderOrders, order_id: str, job: "ShopifyRecord | None") -> None:
    """The mutation only starts a job, which may still fail, perhaps after it has refunded the order."""
    for _ in range(_CANCEL_POLLS):
        result = job and orders.client.run(queries.CANCEL_STATUS, id=job["id"])["node"]
        if result and result["status"] == "FAILED":
            raise ServiceFailed("Shopify started to cancel the order, and failed.", final=True)
        if result["status"] == "SUCCEEDED" if result else orders.read(queries.ORDER, order_id)["cancelledAt"]:
            return
        orders.client.pause(1)
    raise ServiceFailed("Shopify started to cancel the order, and has not finished.", final=True)


def _code_list(codes: set[str | None]) -> str:
    return ", ".join(sorted(code for code in codes if code and code.isidentifier())) or "no code"


def _new_address(order: "ShopifyRecord", given: ChangeShippingAddress) -> "ShopifyRecord":
    """The whole address, with the fields that it is read with. Shopify overwrites the old one."""
    if not (old := order["shippingAddress"]):
        raise Refused("That order has no shipping address to change.")
    if given.country_code.upper() != old["countryCodeV2"]:
        raise Refused("Another country may change the tax and the shipping charge, so a person has to change it.")
    if old["zip"] and not given.zip:
        raise Refused("The new address needs its postal code.")
    if old["provinceCode"] and not given.province_code:
        raise Refused(f"The new address needs its state or province. The present one's is {old['provinceCode']}.")
    renamed = given.first_name or given.last_name
    if renamed and old["firstName"] and not (given.first_name and given.last_name):
        raise Refused("A new recipient needs both a first and a last name.")
    return {
        "firstName": given.first_name if renamed else old["firstName"],
        "lastName": given.last_name if renamed else old["lastName"],
        "company": given.company,
        "address1": given.address1,
        "address2": given.address2,
        "city": given.city,
        "provinceCode": given.province_code.upper() if given.province_code else None,
        "zip": given.zip,
        "countryCodeV2": old["countryCodeV2"],
    }


def _is_same_address(one: "ShopifyRecord", other: "ShopifyRecord") -> bool:
    return records.address_line(one).casefold() == records.address_line(other).casefold()


def _check_address(session: ConnectorSession, given: ChangeShippingAddress) -> CheckedCall:
    with open_orders(session) as orders:
        order = orders.find(given.order)
    _require_not_started(order)
    new, old = _new_address(order, given), order["shippingAddress"]
    if _is_same_address(new, old):
        raise Refused("That order already has that shipping address.")
    change = f"to {records.address_line(new)}, instead of {records.address_line(old)}"
    arguments = given.model_dump(exclude_none=True) | {"order": order["name"]}
    return CheckedCall(arguments, f"Send {records.describe_order(order)} {change}.")


def _change_address(session: ConnectorSession, given: ChangeShippingAddress, key: str) -> str:
    with open_orders(session) as orders:
        order = orders.find(given.order)
        address = _new_address(order, given)
        if order["cancelledAt"] or not _is_same_address(address, order["shippingAddress"]):
            _require_not_started(order)
            address = _update_address(orders, order, address)
    return f"Changed the shipping address of {records.describe_order(order)} to {records.address_line(address)}."


def _update_address(orders: SenderOrders, order: "ShopifyRecord", address: "ShopifyRecord") -> "ShopifyRecord":
    """Return the address as Shopify stored it."""
    whole = {name.removesuffix("V2"): value for name, value in address.items()}
    whole |= orders.read(queries.PHONE, order["id"])["shippingAddress"]
    updated = orders.client.run(queries.UPDATE_ADDRESS, id=order["id"], address=whole)["orderUpdate"]
    fields = [each["field"] or [] for each in updated["userErrors"]]
    if fields and all("shippingAddress" in each for each in fields):
        parts = " and ".join(dict.fromkeys(_ADDRESS_PARTS.get(each[-1], "spelling") for each in fields))
        raise Refused(f"The shop did not accept that address. Please check its {parts}.")
    stored: ShopifyRecord | None = (updated["order"] or {}).get("shippingAddress")
    if fields or not stored or _is_same_address(stored, order["shippingAddress"]):
        raise ServiceFailed("Shopify took the request, but does not show the new address.", final=True)
    return stored


def _check_refund(session: ConnectorSession, given: RefundOrder) -> CheckedCall:
    with open_orders(session) as orders:
        order = orders.find(given.order)
        payments, currency = orders.read(queries.PAYMENTS, order["id"]), records.currency_of(order)
    amount = refunds.amount_to_refund(payments, given.amount, currency)
    where = refunds.destination(refunds.split_refund(payments, amount), currency)
    still_ships = not order["cancelledAt"] and any(each["unfulfilledQuantity"] for each in order["items"])
    warning = ", without cancelling what has not shipped yet" if still_ships else ""
    summary = f"Refund {records.format_price(amount, currency)} of {records.describe_order(order)} {where}{warning}."
    return CheckedCall({"order": order["name"], "amount": json_number(amount)}, summary)


def _refund(session: ConnectorSession, given: RefundOrder, key: str) -> str:
    # Shopify forgets a key after a day, so the refund's note, which only staff see, carries it too.
    key = str(uuid.uuid5(uuid.NAMESPACE_URL, f"replydesk:{key}"))
    note, where = f"Refunded by replydesk ({key}).", "to the original payment method"
    with open_orders(session) as orders:
        order = orders.find(given.order)
        payments, currency = orders.read(queries.PAYMENTS, order["id"]), records.currency_of(order)
        # Look for our own refund before checking what is left, or a second try would refuse the first one's success.
        if made := [each for each in payments["refunds"] if key in (each["note"] or "")]:
            amount = refunds.refund_progress(made).requested
        else:
            amount = refunds.amount_to_refund(payments, given.amount, currency)
            parts = refunds.split_refund(payments, amount)
            request, where = (
                refunds.refund_input(order["id"], parts, currency, note),
                refunds.destination(parts, currency),
            )
            created = orders.client.run(queries.REFUND, input=request, key=key)["refundCreate"]
            if created["userErrors"] or not created["refund"]:
                # These errors have no code, and one of them means that the same refund is still being made.
                raise ServiceFailed("Shopify answered the refund with an error, and may or may not have made it.")
            made = [created["refund"]]
    if (progress := refunds.refund_progress(made)).paid_or_pending != amount or not amount:
        raise ServiceFailed("Shopify recorded the refund, but does not show it as paid in full.", final=True)
    refund = f"{records.format_price(amount, currency)} of {records.describe_order(order)} {where}"
    return (
        f"A refund of {refund} has been started, and is not complete yet."
        if progress.pending
        else f"Refunded {refund}."
    )


def _plan_return(orders: SenderOrders, given: RequestReturn) -> tuple["ShopifyRecord", "list[ShopifyRecord]", str]:
    """Return the order, the lines to send to Shopify, and words for the items."""
    order = orders.find(given.order)
    if order["cancelledAt"]:
        raise Refused("That order has been cancelled.")
    if not (returnable := orders.returnable(order)):
        raise Refused("Nothing in that order can be returned now. It has not shipped, or is already being returned.")
    names = {_one_line(_item_of(each)["name"]).casefold(): _item_of(each)["name"] for each in returnable}
    wanted: Counter[str] = Counter()
    for item in given.items:
        if not (name := names.get(_one_line(item.name).casefold())):
            choices = records.item_list((each, 1) for each in names.values())
            raise Refused(f"Of that order, only this can be returned: {choices}.")
        wanted[name] += item.quantity
    lines = [line for name, quantity in wanted.items() for line in _return_lines(returnable, name, quantity)]
    note = {"customerNote": given.reason} if given.reason else {}
    return order, [line | note for line in lines], f"{records.item_list(wanted.items())} from order {order['name']}"


def _item_of(returnable: "ShopifyRecord") -> "ShopifyRecord":
    return dict(returnable["fulfillmentLineItem"]["lineItem"])


def _return_lines(returnable: "list[ShopifyRecord]", name: str, quantity: int) -> "list[ShopifyRecord]":
    """A return names what was in each shipment, and one item's units may have come in several."""
    shipped = [each for each in returnable if _item_of(each)["name"] == name]
    if quantity > (available := sum(each["quantity"] for each in shipped)):
        raise Refused(f"Only {available} of {name} can be returned.")
    if quantity < available and len({_item_of(each)["id"] for each in shipped}) > 1:
        raise Refused(f"That order has different items called {name}, so a person has to arrange the return.")
    lines = []
    for each in shipped:
        if share := min(quantity, each["quantity"]):
            lines.append({"fulfillmentLineItemId": each["fulfillmentLineItem"]["id"], "quantity": share})
            quantity -= share
    return lines


def _check_return(session: ConnectorSession, given: RequestReturn) -> CheckedCall:
    with open_orders(session) as orders:
        order, _, items = _plan_return(orders, given)
    reason = f', with the reason "{given.reason}"' if given.reason else ""
    arguments = given.model_dump(exclude_none=True) | {"order": order["name"]}
    return CheckedCall(arguments, f"Request a return of {items}{reason}.")


def _request_return(session: ConnectorSession, given: RequestReturn, key: str) -> str:
    with open_orders(session) as orders:
        order, lines, items = _plan_return(orders, given)
        request = {"orderId": order["id"], "returnLineItems": lines}
        answer = orders.client.run(queries.REQUEST_RETURN, input=request)["returnRequest"]
    codes = {each["code"] for each in answer["userErrors"]}
    if codes and codes <= {"INVALID", "INVALID_STATE", "NOT_FOUND"} and not answer["return"]:
        raise Refused("The shop did not accept the return request, so a person has to look at that order.")
    if codes or (answer["return"] or {}).get("status") not in ("REQUESTED", "OPEN"):
        raise ServiceFailed(f"Shopify did not confirm the return request ({_code_list(codes)}).", final=True)
    waits = " The shop has yet to approve it." if answer["return"]["status"] == "REQUESTED" else ""
    return f"Requested a return of {items}, as {answer['return']['name']}.{waits} Nothing has been refunded for it yet."
