"""Works out which of an order's payments a refund goes back to, and whether a refund has moved the money."""

import re
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from replydesk.domain.errors import Refused
from replydesk.tools.connectors.shopify_records import amount_of, format_price, smallest_amount

if TYPE_CHECKING:
    from replydesk.tools.connectors.shopify_api import ShopifyRecord


class RefundPart(NamedTuple):
    payment: "ShopifyRecord"
    """One of the transactions that Shopify suggests for a full refund."""
    amount: Decimal


def left_to_refund(payments: "ShopifyRecord") -> Decimal:
    return amount_of(payments["suggestedRefund"]["maximumRefundableSet"])


def amount_to_refund(payments: "ShopifyRecord", wanted: float | None, currency: str) -> Decimal:
    """Return all that is left if no amount is wanted. An amount is never rounded, as nobody approved the result."""
    left = left_to_refund(payments)
    if left <= 0:
        why = "has already been refunded in full" if payments["refunds"] else "has not been charged"
        raise Refused(f"That order {why}, so there is nothing to refund.")
    amount = left if wanted is None else Decimal(str(wanted))
    if amount > left:
        raise Refused(f"Only {format_price(left, currency)} of that order is left to refund.")
    if amount != left and amount % smallest_amount(currency):
        raise Refused(f"The amount must be a multiple of {format_price(smallest_amount(currency), currency)}.")
    return amount


def split_refund(payments: "ShopifyRecord", amount: Decimal) -> list[RefundPart]:
    """Spread an amount over the order's payments, in the order that Shopify suggests them."""
    if amount and any(each["status"] != "WON" for each in payments["disputes"]):
        raise Refused("That order's payment has been disputed with the bank, so it cannot be refunded this way.")
    parts = []
    for payment in payments["suggestedRefund"]["suggestedTransactions"]:
        # For cash or a bank transfer, Shopify would record a refund as successful and move no money.
        if not payment["parentTransaction"] or payment["parentTransaction"]["manualPaymentGateway"]:
            continue
        if (share := min(amount, amount_of(payment["maximumRefundableSet"] or payment["amountSet"]))) > 0:
            parts.append(RefundPart(payment, share))
            amount -= share
    if amount:
        raise Refused("That order was paid in a way that a person has to refund.")
    return parts


def destination(parts: list[RefundPart], currency: str) -> str:
    """Say where the money goes, as in `to the Visa ending in 4242`."""
    if len(parts) == 1:
        return f"to the {_paid_with(parts[0].payment)}"
    shares = (f"{format_price(part.amount, currency)} to the {_paid_with(part.payment)}" for part in parts)
    return f"as {' and '.join(shares)}"


def _paid_with(payment: "ShopifyRecord") -> str:
    card = payment["paymentDetails"] or {}
    if last_four := re.search(r"\d{4}$", card.get("number") or ""):
        return f"{card.get('company') or 'card'} ending in {last_four[0]}"
    if payment["gateway"] == "gift_card":
        return "gift card"
    return f"{payment['formattedGateway'] or 'original'} payment method"


def refund_input(order_id: str, parts: list[RefundPart], currency: str, note: str) -> "ShopifyRecord":
    """The transactions are what pays the money. Shopify sends no email, because the reply tells the customer."""
    transactions = [
        {
            "orderId": order_id,
            "kind": "REFUND",
            "parentId": part.payment["parentTransaction"]["id"],
            "gateway": part.payment["gateway"],
            "amount": f"{part.amount:f}",
        }
        for part in parts
    ]
    return {"orderId": order_id, "currency": currency, "note": note, "notify": False, "transactions": transactions}


class RefundProgress(NamedTuple):
    """The sums of some refunds' transactions. A refund exists even if its transactions failed."""

    requested: Decimal
    paid_or_pending: Decimal
    pending: Decimal


def refund_progress(refunds: "list[ShopifyRecord]") -> RefundProgress:
    transactions = [each for refund in refunds for each in refund["transactions"]["nodes"] if each["kind"] == "REFUND"]

    def total(*statuses: str) -> Decimal:
        counted = (each for each in transactions if not statuses or each["status"] in statuses)
        return sum((amount_of(each["amountSet"]) for each in counted), Decimal(0))

    return RefundProgress(total(), total("SUCCESS", "PENDING"), total("PENDING"))
