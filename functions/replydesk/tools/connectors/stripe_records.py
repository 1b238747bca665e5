"""What the model, and so the customer, may see of Stripe's subscriptions, invoices and charges."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from pydantic import JsonValue

from replydesk.tools.connectors.formatting import format_date, non_empty_fields
from replydesk.tools.connectors.stripe_amounts import format_amount

if TYPE_CHECKING:
    from replydesk.tools.connectors.stripe_api import StripeAccount, StripeRecord

ENDED = ("canceled", "incomplete_expired")
_BRANDS = {"amex": "American Express", "diners": "Diners Club", "jcb": "JCB", "unionpay": "UnionPay", "unknown": "card"}


def date_of(timestamp: int, timezone: ZoneInfo) -> str:
    return format_date(datetime.fromtimestamp(timestamp, UTC), timezone)


def period_end(subscription: "StripeRecord") -> int:
    """Each item has a period of its own, and a subscription is cancelled when the first of them ends."""
    return int(min(item["current_period_end"] for item in subscription["items"]["data"]))


def ends_at(subscription: "StripeRecord") -> int | None:
    """When the subscription is set to end, or None if it renews."""
    return subscription.get("cancel_at") or (period_end(subscription) if subscription["cancel_at_period_end"] else None)


def subscription_name(subscription: "StripeRecord", account: "StripeAccount") -> str:
    """Name it by its products. A price's nickname is not used, because Stripe hides that from customers."""
    names = (account.product_name(item["price"]["product"]) for item in subscription["items"]["data"])
    return " and ".join(dict.fromkeys(filter(None, names)))


def refundable(charge: "StripeRecord") -> int:
    return charge["amount_captured"] - charge["amount_refunded"] if charge["status"] == "succeeded" else 0


def paid_with(charge: "StripeRecord") -> str:
    """Name the means of payment, as in `Visa ending in 4242`, or return nothing if it is not a card."""
    card = (charge.get("payment_method_details") or {}).get("card") or {}
    brand = card.get("brand") or "unknown"
    return (
        f"{_BRANDS.get(brand, brand.replace('_', ' ').title())} ending in {card['last4']}" if card.get("last4") else ""
    )


def invoice_number(charge: "StripeRecord", invoices: "list[StripeRecord]") -> str:
    """A charge does not name its invoice. The invoice lists its payments, by payment intent or else by charge."""
    ids = {charge["id"], charge.get("payment_intent")} - {None}
    for invoice in invoices:
        payments = (each["payment"] for each in (invoice.get("payments") or {}).get("data", ()))
        if any(ids & {each.get("charge"), each.get("payment_intent")} for each in payments):
            return invoice.get("number") or ""
    return ""


def subscription_record(subscription: "StripeRecord", account: "StripeAccount", timezone: ZoneInfo) -> JsonValue:
    status, end = subscription["status"], ends_at(subscription)
    dates = {"started_on": subscription.get("start_date")}
    if status in ENDED:
        dates["ended_on"] = subscription.get("ended_at")
    else:
        dates["trial_ends_on"] = subscription.get("trial_end") if status == "trialing" else None
        dates["cancelled_with_effect_from"] = end
        dates["renews_on"] = None if end and end <= period_end(subscription) else period_end(subscription)
    prices = filter(None, (_price(item) for item in subscription["items"]["data"]))
    return non_empty_fields(
        id=subscription["id"],
        name=subscription_name(subscription, account) or "Subscription",
        status=status.replace("_", " "),
        price_before_tax_and_discounts="; ".join(prices),
        payments_paused=bool(subscription.get("pause_collection")),
        **{key: date_of(value, timezone) for key, value in dates.items() if value},
    )


def _price(item: "StripeRecord") -> str:
    """Return nothing for a tiered or packaged price, which is not an amount for each unit."""
    price, recurring = item["price"], item["price"].get("recurring") or {}
    if price.get("unit_amount") is None or price.get("transform_quantity") or not recurring:
        return ""
    count, unit, quantity = recurring.get("interval_count", 1), recurring["interval"], item.get("quantity")
    amount = format_amount(price["unit_amount"], price["currency"])
    each = f"{amount} for each unit used" if recurring.get("usage_type") == "metered" else amount
    period = unit if count == 1 else f"{count} {unit}s"
    return f"{each} every {period}" if quantity in (None, 1) else f"{quantity} × {each} every {period}"


def invoice_record(invoice: "StripeRecord", timezone: ZoneInfo) -> JsonValue:
    currency, is_open = invoice["currency"], invoice["status"] == "open"
    lines = (invoice.get("lines") or {}).get("data", [])[:5]
    return non_empty_fields(
        number=invoice.get("number"),
        date=date_of(invoice.get("effective_at") or invoice["created"], timezone),
        # To the customer, an invoice that the company has written off is still unpaid.
        status="unpaid" if invoice["status"] in ("open", "uncollectible") else invoice["status"],
        total=format_amount(invoice["total"], currency),
        still_to_pay=is_open and format_amount(invoice["amount_remaining"], currency),
        due_on=is_open and invoice.get("due_date") and date_of(invoice["due_date"], timezone),
        lines=[f"{line.get('description') or 'Item'}: {format_amount(line['amount'], currency)}" for line in lines],
        link=invoice.get("hosted_invoice_url"),
        pdf=invoice.get("invoice_pdf"),
    )


def payment_record(charge: "StripeRecord", invoices: "list[StripeRecord]", timezone: ZoneInfo) -> JsonValue:
    currency, number, date = charge["currency"], invoice_number(charge, invoices), date_of(charge["created"], timezone)
    is_held = charge["status"] == "succeeded" and not charge["amount_captured"]
    return non_empty_fields(
        id=charge["id"],
        name=f"Payment {number}" if number else f"Payment of {date}",
        invoice=number,
        date=date,
        amount=format_amount(charge["amount_captured"] or charge["amount"], currency),
        status="authorised, and not taken" if is_held else charge["status"],
        why_it_failed=charge.get("failure_message"),
        description=charge.get("description"),
        paid_with=paid_with(charge),
        refunded=charge["amount_refunded"] and not is_held and format_amount(charge["amount_refunded"], currency),
        left_to_refund=charge["amount_refunded"] and not is_held and format_amount(refundable(charge), currency),
        disputed=charge.get("disputed"),
        receipt=charge.get("receipt_url"),
    )
