"""Finds the scopes and the protected customer data that a Shopify app lacks, by reading only."""

from replydesk.tools.connectors import shopify_queries as queries
from replydesk.tools.connectors.base import ConnectorSession, SecretReport
from replydesk.tools.connectors.shopify_api import ShopifyClient, error_code, open_shopify
from replydesk.tools.results import ServiceFailed

_SCOPE_TO_ACT = {
    "cancel_order": "write_orders",
    "change_shipping_address": "write_orders",
    "refund_order": "write_orders",
    "request_return": "write_returns",
}
_PROTECTED_FIELDS = {"email": "Email", "firstName": "Name", "address1": "Address", "phone": "Phone"}
"""A field of each kind of protected customer data, and the name under which Shopify's settings grant that kind."""


def probe_permissions(session: ConnectorSession, actions: tuple[str, ...], listed: tuple[str, ...]) -> SecretReport:
    """Test the secret for the look-up, for checking the `listed` actions, and for running `actions`."""
    with open_shopify(session) as client:
        client.forget_token()
        scopes = {each["handle"] for each in client.run(queries.SCOPES)["currentAppInstallation"]["accessScopes"]}
        scopes |= {each.replace("write_", "read_", 1) for each in scopes}
        denied, notes = _denied_customer_data(client) if "read_orders" in scopes else ([], [])
    # A proposed return is checked with the look-ups' secret.
    to_read = ("read_orders", "read_returns") if "request_return" in listed else ("read_orders",)
    needed = dict.fromkeys((*to_read, *(_SCOPE_TO_ACT[name] for name in actions)))
    # Only a change of address reads the phone number, in order to keep it.
    denied = [each for each in denied if each != "Phone" or "change_shipping_address" in actions]
    if denied:
        notes.append("Switch on protected customer data in the app's Settings > Access requests.")
    if "read_all_orders" not in scopes:
        notes.append("Without read_all_orders, orders over 60 days old cannot be seen.")
    if client.served_version != queries.VERSION:
        notes.append(f"Shopify no longer answers with API version {queries.VERSION}. Upgrade replydesk.")
    missing = [each for each in needed if each not in scopes] + [f"protected customer data ({each})" for each in denied]
    return SecretReport(tuple(missing), any(each.startswith("write_") for each in scopes), tuple(notes))


def _denied_customer_data(client: ShopifyClient) -> tuple[list[str], list[str]]:
    """Return the kinds of protected data that the app may not read, and any note. Only reading an order shows it."""
    answer, denied = client.run_with_errors(queries.PROTECTED_DATA), set()
    for error in answer.get("errors") or ():
        field = (error.get("path") or [None])[-1]
        if field in _PROTECTED_FIELDS and error_code(error) in ("ACCESS_DENIED", ""):
            denied.add(field)
        elif error_code(error) == "ACCESS_DENIED":
            denied |= {"address1"} if field == "shippingAddress" else set(_PROTECTED_FIELDS)
        else:
            raise ServiceFailed("Shopify answered with an error when asked for an order.")
    if denied:
        return [name for field, name in _PROTECTED_FIELDS.items() if field in denied], []
    if any(each["shippingAddress"] for each in answer["data"]["orders"]["nodes"]):
        return [], []
    return [], ["No recent order has a shipping address, so access to protected customer data is not fully tested."]
