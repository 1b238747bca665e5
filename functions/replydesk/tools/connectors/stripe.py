"""The Stripe connector: a customer's billing, refunds, and cancelling a subscription or undoing that."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from pydantic import Field, JsonValue

from replydesk.domain.errors import Refused
from replydesk.tools.connectors import stripe_records as records
from replydesk.tools.connectors.base import (
    Arguments,
    Connector,
    ConnectorAction,
    ConnectorLookUp,
    ConnectorSession,
    SecretReport,
)
from replydesk.tools.connectors.formatting import json_number
from replydesk.tools.connectors.stripe_amounts import format_amount, to_major_units, to_minor_units
from replydesk.tools.results import CheckedCall, ServiceFailed

if TYPE_CHECKING:
    from replydesk.tools.connectors.stripe_api import StripeAccount, StripeRecord

MAX_SHOWN = 10
"""The most invoices, and the most payments, in one look-up."""
_TO_LOOK_UP = ("Customers: Read", "Subscriptions: Read", "Invoices: Read", "Charges and Refunds: Read")
_TO_ACT = {
    "refund_payment": "Charges and Refunds: Write",
    "cancel_subscription": "Subscriptions: Write",
    "resume_subscription": "Subscriptions: Write",
}


class GetBilling(Arguments):
    """Find this customer's subscriptions, their latest invoices with links, and their latest payments and refunds."""

    invoice: str | None = Field(None, description="An invoice's number, to see only it and its payment, however old.")


class RefundPayment(Arguments):
    """Refund one of this customer's payments, in full or in part. It does not cancel a subscription."""

    payment: str = Field(description="The payment's id from get_billing, or the number of the invoice that it paid.")
    amount: float | None = Field(
        None, gt=0, description="In the payment's currency, as people write it: 12.5. Leave out for all that is left."
    )


class CancelSubscription(Arguments):
    """Cancel one of this customer's subscriptions at the end of its current period. It refunds nothing."""

    subscription: str = Field(description="The subscription's id from get_billing.")


class ResumeSubscription(Arguments):
    """Undo the cancellation of one of this customer's subscriptions that has not ended yet, so that it renews."""

    subscription: str = Field(description="The subscription's id from get_billing.")


class StripeConnector(Connector):
    secret_prompt = "Stripe restricted key (rk_...)"

    def all_look_ups(self) -> Mapping[str, ConnectorLookUp]:
        return {"get_billing": ConnectorLookUp(GetBilling, _get_billing)}

    def all_actions(self) -> Mapping[str, ConnectorAction]:
        return {
            "refund_payment": ConnectorAction(RefundPayment, _check_refund, _refund, idempotent=True),
            "cancel_subscription": ConnectorAction(CancelSubscription, _check_cancel, _cancel, idempotent=True),
            "resume_subscription": ConnectorAction(ResumeSubscription, _check_resume, _resume, idempotent=True),
        }

    def probe(self, session: ConnectorSession, actions: tuple[str, ...]) -> SecretReport:
        writes = tuple(dict.fromkeys(_TO_ACT[name] for name in actions))
        with _open(session) as account:
            missing = tuple(each for each in (*_TO_LOOK_UP, *writes) if not account.has_permission(each))
            can_name_plans = account.has_permission("Products: Read")
        notes = [] if can_name_plans else ["Without Products: Read, plans are shown with no name."]
        if "_test_" in session.secret:
            notes.append("This is a sandbox key, so it finds no real customer.")
        return SecretReport(missing, not set(writes) <= set(missing) if writes else None, tuple(notes))


def _open(session: ConnectorSession) -> AbstractContextManager["StripeAccount"]:
    from replydesk.tools.connectors.stripe_api import open_stripe

    return open_stripe(session)


def _get_billing(session: ConnectorSession, given: GetBilling) -> JsonValue:
    with _open(session) as account:
        if not account.customer_ids:
            return {"note": "No billing account has this email address. They may have paid under another address."}
        if given.invoice:
            return _get_invoice(account, session, given.invoice)
        invoices, charges, zone = account.invoices(MAX_SHOWN + 1), account.charges(MAX_SHOWN + 1), session.timezone
        # Those that still run come first, so that old ones cannot crowd them out.
        subscriptions = sorted(account.subscriptions(), key=lambda each: each["status"] in records.ENDED)
        billing: dict[str, JsonValue] = {
            "subscriptions": [records.subscription_record(each, account, zone) for each in subscriptions[:MAX_SHOWN]],
            "invoices": [records.invoice_record(each, zone) for each in invoices[:MAX_SHOWN]],
            "payments": [records.payment_record(each, invoices, zone) for each in charges[:MAX_SHOWN]],
        }
    if max(map(len, (subscriptions, invoices, charges))) > MAX_SHOWN:
        billing["note"] = "Older records exist, and are not shown. An older invoice can be found by its number."
    return billing


def _get_invoice(account: "StripeAccount", session: ConnectorSession, number: str) -> JsonValue:
    if not (invoices := _numbered(account.invoices(), number)):
        raise Refused("No invoice with that number is under this email address.")
    charges = [each for each in account.charges() if records.invoice_number(each, invoices)]
    return {
        "invoices": [records.invoice_record(each, session.timezone) for each in invoices],
        "payments": [records.payment_record(each, invoices, session.timezone) for each in charges[:MAX_SHOWN]],
    }


def _numbered(invoices: "list[StripeRecord]", number: str) -> "list[StripeRecord]":
    wanted = number.strip().removeprefix("#").casefold()
    return [each for each in invoices if wanted and (each.get("number") or "").casefold() == wanted]


def _find_payment(account: "StripeAccount", session: ConnectorSession, reference: str) -> tuple["StripeRecord", str]:
    """Return the charge that a reference names among this customer's own, and words for it and where it came from."""
    charges, invoices = account.charges(), account.invoices()
    named = _numbered(invoices, reference)
    found = [
        each
        for each in charges
        if reference in (each["id"], each.get("payment_intent")) or records.invoice_number(each, named)
    ]
    # Attempts that failed share the invoice and the payment intent of the one that went through.
    found = [each for each in found if each["status"] == "succeeded"] or found[:1]
    if not found:
        raise Refused("No such payment is under this email address.")
    if len(found) > 1:
        raise Refused("That invoice was paid in several payments. The refund must name one of them.")
    [charge] = found
    number = records.invoice_number(charge, invoices)
    total = format_amount(charge["amount"], charge["currency"])
    date = records.date_of(charge["created"], session.timezone)
    name = f"payment {number}" if number else f"the {total} payment of {date}"
    return charge, f"{name} to the {records.paid_with(charge) or 'account that it came from'}"


def _amount_to_refund(charge: "StripeRecord", wanted: float | None) -> int:
    currency, left = charge["currency"], records.refundable(charge)
    if charge["status"] != "succeeded" or not charge["amount_captured"]:
        raise Refused("That payment has not been taken, so there is nothing to refund.")
    if charge.get("disputed"):
        raise Refused("That payment has been disputed with the bank, so it cannot be refunded this way.")
    if not left:
        raise Refused("That payment has already been refunded in full.")
    if (amount := left if wanted is None else to_minor_units(wanted, currency)) > left:
        raise Refused(f"Only {format_amount(left, currency)} of that payment is left to refund.")
    return amount


def _check_refund(session: ConnectorSession, given: RefundPayment) -> CheckedCall:
    with _open(session) as account:
        charge, words = _find_payment(account, session, given.payment)
    amount, currency = _amount_to_refund(charge, given.amount), charge["currency"]
    arguments = {"payment": charge["id"], "amount": json_number(to_major_units(amount, currency))}
    return CheckedCall(arguments, f"Refund {format_amount(amount, currency)} of {words}.")


def _refund(session: ConnectorSession, given: RefundPayment, key: str) -> str:
    with _open(session) as account:
        charge, words = _find_payment(account, session, given.payment)
        # Look for our own refund before checking what is left, or a second try would refuse the first one's success.
        refund = account.refund_made_with(key, charge["id"]) or account.refund(
            charge["id"], _amount_to_refund(charge, given.amount), key
        )
    if (status := refund.get("status")) not in ("succeeded", "pending"):
        known = status if status in ("requires_action", "failed", "canceled") else "not known"
        raise ServiceFailed(f"Stripe took the request, but the refund's status is {known}.", final=True)
    amount = format_amount(refund["amount"], charge["currency"])
    if status == "pending":
        return f"A refund of {amount} of {words} has been started, and is not complete yet."
    return f"Refunded {amount} of {words}."


def _find_subscription(account: "StripeAccount", reference: str) -> tuple["StripeRecord", str]:
    """Return one of this customer's subscriptions that can be changed, and words for it."""
    subscription = next((each for each in account.subscriptions() if each["id"] == reference), None)
    if subscription is None:
        raise Refused("No such subscription is under this email address.")
    if subscription["status"] in records.ENDED:
        raise Refused("That subscription has already ended.")
    if subscription.get("schedule"):
        # A schedule's next phase could overwrite the change.
        raise Refused("That subscription follows an agreed schedule, so a person has to change it.")
    name = records.subscription_name(subscription, account)
    return subscription, f"the {name} subscription" if name else "the subscription"


def _ends_this_period(subscription: "StripeRecord") -> bool:
    return (end := records.ends_at(subscription)) is not None and end <= records.period_end(subscription)


def _last_day(subscription: "StripeRecord", session: ConnectorSession) -> str:
    end = records.period_end(subscription)
    return records.date_of(min(end, records.ends_at(subscription) or end), session.timezone)


def _check_cancel(session: ConnectorSession, given: CancelSubscription) -> CheckedCall:
    with _open(session) as account:
        subscription, words = _find_subscription(account, given.subscription)
    date = _last_day(subscription, session)
    if _ends_this_period(subscription):
        raise Refused(f"That subscription is already cancelled, and ends on {date}.")
    return CheckedCall(given.model_dump(), f"Cancel {words} at the end of its current period, on {date}.")


def _cancel(session: ConnectorSession, given: CancelSubscription, key: str) -> str:
    with _open(session) as account:
        subscription, words = _find_subscription(account, given.subscription)
        if not _ends_this_period(subscription):
            # A later date that is already set is moved, since Stripe takes only one of these two at a time.
            change = (
                {"cancel_at": "min_period_end"} if subscription.get("cancel_at") else {"cancel_at_period_end": True}
            )
            subscription = account.update_subscription(subscription["id"], change, key)
    if not _ends_this_period(subscription):
        raise ServiceFailed("Stripe took the request, but the subscription still renews.", final=True)
    return f"Cancelled {words}. It ends on {_last_day(subscription, session)}, and will not renew."


def _check_resume(session: ConnectorSession, given: ResumeSubscription) -> CheckedCall:
    with _open(session) as account:
        subscription, words = _find_subscription(account, given.subscription)
    if not records.ends_at(subscription):
        raise Refused("That subscription is not cancelled, so there is nothing to undo.")
    date = records.date_of(records.period_end(subscription), session.timezone)
    return CheckedCall(given.model_dump(), f"Undo the cancellation of {words}, so that it renews on {date}.")


def _resume(session: ConnectorSession, given: ResumeSubscription, key: str) -> str:
    with _open(session) as account:
        subscription, words = _find_subscription(account, given.subscription)
        if records.ends_at(subscription):
            change = {"cancel_at_period_end": False} if subscription["cancel_at_period_end"] else {"cancel_at": ""}
            subscription = account.update_subscription(subscription["id"], change, key)
    if records.ends_at(subscription):
        raise ServiceFailed("Stripe took the request, but the subscription is still set to end.", final=True)
    return f"Undid the cancellation of {words}. It renews on {_last_day(subscription, session)}."
