"""What the model, and so the customer, may see of a Shopify order, and the words for its parts."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from pydantic import JsonValue

from replydesk.tools.connectors.formatting import format_date, format_money, non_empty_fields

if TYPE_CHECKING:
    from replydesk.tools.connectors.shopify_api import ShopifyRecord

_DECIMALS = {
    **dict.fromkeys(("BIF", "CLP", "DJF", "GNF", "ISK", "JPY", "KMF", "KRW", "PYG", "RWF", "UGX", "VND", "VUV"), 0),
    **dict.fromkeys(("XAF", "XOF", "XPF"), 0),
    **dict.fromkeys(("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"), 3),
}
NOT_STARTED = ("UNFULFILLED", "OPEN", "ON_HOLD", "SCHEDULED", "REQUEST_DECLINED", "RESTOCKED")
"""The fulfilment statuses of an order that nobody has begun to pack."""
_SHIPPING = {
    # Why an order is held, or that a warehouse declined it, is for staff only.
    **dict.fromkeys(NOT_STARTED, "not shipped yet"),
    "IN_PROGRESS": "being prepared",
    "PENDING_FULFILLMENT": "being prepared",
    "PARTIALLY_FULFILLED": "partly shipped",
    "FULFILLED": "shipped",
    "FULFILLMENT_NOT_REQUIRED": "nothing to ship",
}


def amount_of(money_bag: "ShopifyRecord") -> Decimal:
    return Decimal(money_bag["presentmentMoney"]["amount"])


def currency_of(order: "ShopifyRecord") -> str:
    return str(order["totalPriceSet"]["presentmentMoney"]["currencyCode"])


def smallest_amount(currency: str) -> Decimal:
    return Decimal(1).scaleb(-_DECIMALS.get(currency, 2))


def format_price(amount: Decimal, currency: str) -> str:
    """Shopify gives `96.0` in any currency. Write it with the currency's own decimals, but never round it."""
    usual = amount.quantize(smallest_amount(currency))
    return format_money(usual if usual == amount else amount, currency)


def address_line(address: "ShopifyRecord") -> str:
    lines = (
        ("firstName", "lastName"),
        ("company",),
        ("address1",),
        ("address2",),
        ("city",),
        ("provinceCode", "zip"),
        ("countryCodeV2",),
    )
    return ", ".join(filter(None, (" ".join(filter(None, map(address.get, line))) for line in lines)))


def item_list(items: Iterable[tuple[str, int]], most: int | None = None) -> str:
    """Write names, each with its quantity if that is more than one, as a list in a sentence."""
    names = [name if quantity == 1 else f"{quantity} × {name}" for name, quantity in items if quantity]
    if most and len(names) > most + 1:
        names[most:] = [f"{len(names) - most} more items"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def describe_order(order: "ShopifyRecord") -> str:
    """Name an order so that a reader can tell if it is the wrong one, as in `order #1001 (Kettle and Mug)`."""
    items = item_list(((each["name"], each["currentQuantity"]) for each in order["items"]), most=3)
    return f"order {order['name']} ({items})" if items else f"order {order['name']}"


def shipments(order: "ShopifyRecord") -> "list[ShopifyRecord]":
    """A fulfilment that was cancelled or failed keeps its tracking number, but no parcel is on its way."""
    return [each for each in order["fulfillments"] if each["status"] not in ("CANCELLED", "ERROR", "FAILURE")]


def order_record(order: "ShopifyRecord", timezone: ZoneInfo, most_items: int) -> JsonValue:
    currency, refunded, is_open = currency_of(order), amount_of(order["totalRefundedSet"]), not order["cancelledAt"]
    status = order["displayFulfillmentStatus"]
    return non_empty_fields(
        name=order["name"],
        confirmation_number=order["confirmationNumber"],
        placed_on=date_in(order["processedAt"], timezone),
        status=_SHIPPING.get(status, _words(status)) if is_open else "cancelled",
        cancelled_on=date_in(order["cancelledAt"], timezone),
        payment=_words(order["displayFinancialStatus"]),
        total=format_price(amount_of(order["totalPriceSet"]), currency),
        refunded=bool(refunded) and format_price(refunded, currency),
        items=[_item_record(each, currency, status == "PARTIALLY_FULFILLED") for each in order["items"][:most_items]],
        more_items_not_shown=len(order["items"][most_items:]),
        shipping_address=address_line(order["shippingAddress"] or {}),
        shipments=[_shipment_record(each, timezone) for each in shipments(order)],
        return_status=order["returnStatus"] != "NO_RETURN" and _words(order["returnStatus"]),
    )


def _item_record(item: "ShopifyRecord", currency: str, partly_shipped: bool) -> JsonValue:
    return non_empty_fields(
        name=item["name"],
        quantity=item["quantity"],
        price_each_before_discounts=format_price(amount_of(item["originalUnitPriceSet"]), currency),
        removed_or_refunded=item["quantity"] - item["currentQuantity"],
        not_shipped_yet=partly_shipped and item["unfulfilledQuantity"],
    )


def _shipment_record(shipment: "ShopifyRecord", timezone: ZoneInfo) -> JsonValue:
    lines = shipment["fulfillmentLineItems"]
    contents = item_list((each["lineItem"]["name"], each["quantity"]) for each in lines["nodes"])
    return non_empty_fields(
        status=_words(shipment["displayStatus"]),
        created_on=date_in(shipment["createdAt"], timezone),
        expected_on=not shipment["deliveredAt"] and date_in(shipment["estimatedDeliveryAt"], timezone),
        delivered_on=date_in(shipment["deliveredAt"], timezone),
        contents=f"{contents}, among others" if lines["pageInfo"]["hasNextPage"] else contents,
        tracking=[
            non_empty_fields(carrier=each["company"], number=each["number"], link=each["url"])
            for each in shipment["trackingInfo"]
        ],
    )


def date_in(moment: str | None, timezone: ZoneInfo) -> str:
    return format_date(datetime.fromisoformat(moment), timezone) if moment else ""


def _words(status: str | None) -> str:
    return (status or "").replace("_", " ").lower()
