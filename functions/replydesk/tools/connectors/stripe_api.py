"""Reads and writes one customer's records in Stripe, through its SDK. Only a connector that is in use imports this."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import stripe

from replydesk.domain.backports import cached_property
from replydesk.domain.deadline import Deadline
from replydesk.domain.errors import Refused
from replydesk.tools.connectors.base import ConnectorSession
from replydesk.tools.results import ServiceFailed
from replydesk.tools.web import BoundedClient

# Otherwise the SDK keeps an identifier in the home folder, and sends it with each request.
stripe.enable_telemetry = False

StripeRecord = dict[str, Any]

_KEY_FIELD = "replydesk_call"
_HELD_FOR_APPROVAL = (
    "Stripe is holding the request for approval, and will carry it out by itself if someone approves it there."
)
_DISPUTED = "The payment is disputed with the bank, so it cannot be refunded."
_REFUSALS = {
    "amount_too_large": "That is more than is left of the payment.",
    "charge_already_refunded": "The payment has already been refunded in full.",
    "charge_disputed": _DISPUTED,
    "charge_not_refundable": "The payment cannot be refunded.",
    "refund_disputed_payment": _DISPUTED,
}
"""The error codes that say for certain that no refund was made, with what the customer may be told."""


class _StripeTransport(stripe.HTTPClient):
    """Carries the SDK's requests. Its own client would wait 80 s for each read, which is past an action's limit."""

    name = "httpx"

    def __init__(self, client: BoundedClient, deadline: Deadline) -> None:
        super().__init__()
        self._client, self._deadline = client, deadline

    def request(
        self, method: str, url: str, headers: Mapping[str, str] | None, post_data: Any = None, **_: Any
    ) -> tuple[str, int, Mapping[str, str]]:
        if method == "get":
            answer = self._client.read(url, headers, self._deadline)
        else:
            answer = self._client.request(method, url, headers, self._deadline.left(), (post_data or "").encode())
        if answer.status == 202:
            raise ServiceFailed(_HELD_FOR_APPROVAL, final=True)
        return answer.body.decode(), answer.status, answer.headers


@contextmanager
def open_stripe(session: ConnectorSession) -> Iterator["StripeAccount"]:
    """Stripe's errors leave the block as ServiceFailed. Their messages are dropped, since one may quote the key."""
    with BoundedClient(session.address, public_only=session.public_only) as client:
        transport = _StripeTransport(client, session.deadline)
        sdk = stripe.StripeClient(session.secret, base_addresses={"api": session.address}, http_client=transport)
        try:
            yield StripeAccount(sdk, session)
        except stripe.StripeError as error:
            raise _failure(error) from None


def _code(error: stripe.StripeError) -> str:
    return str(error.code or (error.error and error.error.code) or "")


def _failure(error: stripe.StripeError) -> ServiceFailed:
    status = error.http_status or 0
    if _code(error) == "approval_required":
        # Each further try could leave one more request waiting for approval.
        return ServiceFailed(_HELD_FOR_APPROVAL, final=True)
    if isinstance(error, stripe.AuthenticationError):
        return ServiceFailed("Stripe does not accept the key. Check that it is whole, and has not expired.", final=True)
    if isinstance(error, stripe.PermissionError):
        return ServiceFailed(
            "The Stripe key lacks a permission. An engineer can find which with `replydesk doctor`.", final=True
        )
    if isinstance(error, stripe.RateLimitError):
        return ServiceFailed("Stripe is limiting the rate of requests.")
    detail = f" ({_code(error)})" if _code(error).isidentifier() else ""
    return ServiceFailed(f"Stripe answered {status}{detail}.", final=status in (400, 402, 404))


class StripeAccount:
    """Every record that it returns belongs to a Stripe customer who has the sender's address."""

    def __init__(self, sdk: stripe.StripeClient, session: ConnectorSession) -> None:
        self._v1, self._session = sdk.v1, session
        self._product_names: dict[str, str] = {}

    @cached_property
    def customer_ids(self) -> list[str]:
        """One address may have several customers. The list misses other capitals, and search lags and is fuzzy."""
        address = self._session.customer
        found = self._with_address(self._v1.customers.list({"email": address, "limit": 100}))
        quoted = address.replace("\\", "\\\\").replace('"', '\\"')
        try:
            found += self._with_address(self._v1.customers.search({"query": f'email:"{quoted}"', "limit": 100}))
        except stripe.InvalidRequestError:
            # Accounts in India have no search. Without it, finding nobody does not show that there is nobody.
            if not found:
                raise ServiceFailed("Stripe lists no customer with this address, and refuses to search.") from None
        return list(dict.fromkeys(found))

    def _with_address(self, page: Any) -> list[str]:
        customers = (each.to_dict() for each in page.auto_paging_iter())
        return [each["id"] for each in customers if self._session.is_customer(each.get("email"))]

    def subscriptions(self) -> list[StripeRecord]:
        return self._newest(self._v1.subscriptions.list, None, status="all")

    def invoices(self, most: int | None = None) -> list[StripeRecord]:
        """Drafts are left out, since the customer has not been sent them."""
        return self._newest(self._v1.invoices.list, most, skip="draft", expand=["data.payments"])

    def charges(self, most: int | None = None) -> list[StripeRecord]:
        return self._newest(self._v1.charges.list, most)

    def _newest(self, list_: Callable[..., Any], most: int | None, skip: str = "", **more: Any) -> list[StripeRecord]:
        """Return the newest `most` records across the sender's customers, or all of them, newest first."""
        records: list[StripeRecord] = []
        for customer in self.customer_ids:
            theirs = []
            for each in list_({"customer": customer, "limit": min(most or 100, 100), **more}).auto_paging_iter():
                if (record := each.to_dict())["customer"] == customer and record["status"] != skip:
                    theirs.append(record)
                if len(theirs) == most:
                    break
            records += theirs
        return sorted(records, key=lambda record: -record["created"])[:most]

    def product_name(self, product: str) -> str:
        """Return nothing if the key may not read products: a plan can be described without its name."""
        if product not in self._product_names:
            try:
                self._product_names[product] = self._v1.products.retrieve(product).name
            except (stripe.PermissionError, stripe.InvalidRequestError):
                self._product_names[product] = ""
        return self._product_names[product]

    def refund_made_with(self, key: str, charge: str) -> StripeRecord | None:
        """Find the refund that this call has already made. Stripe itself forgets an idempotency key after a day."""
        refunds = (
            each.to_dict() for each in self._v1.refunds.list({"charge": charge, "limit": 100}).auto_paging_iter()
        )
        return next((each for each in refunds if (each.get("metadata") or {}).get(_KEY_FIELD) == key), None)

    def refund(self, charge: str, amount: int, key: str) -> StripeRecord:
        try:
            # The reason is fixed, because `fraudulent` would put the customer's card and address on a block list.
            return self._v1.refunds.create(
                {"charge": charge, "amount": amount, "reason": "requested_by_customer", "metadata": {_KEY_FIELD: key}},
                {"idempotency_key": f"replydesk-{key}"},
            ).to_dict()
        except stripe.InvalidRequestError as error:
            if _code(error) in _REFUSALS:
                raise Refused(_REFUSALS[_code(error)]) from None
            raise

    def update_subscription(self, subscription: str, change: Any, key: str) -> StripeRecord:
        return self._v1.subscriptions.update(subscription, change, {"idempotency_key": f"replydesk-{key}"}).to_dict()

    def has_permission(self, permission: str) -> bool:
        """Whether the key has a permission. A write is tried on an id that no record has, so nothing can change."""
        v1 = self._v1
        attempts: dict[str, Callable[[], object]] = {
            "Customers: Read": lambda: v1.customers.list({"limit": 1}),
            "Subscriptions: Read": lambda: v1.subscriptions.list({"limit": 1}),
            "Invoices: Read": lambda: v1.invoices.list({"limit": 1, "expand": ["data.payments"]}),
            "Charges and Refunds: Read": lambda: v1.charges.list({"limit": 1}),
            "Products: Read": lambda: v1.products.retrieve("prod_replydesk_no_such_product"),
            "Charges and Refunds: Write": lambda: v1.refunds.create({"charge": "ch_replydesk_no_such_charge"}),
            "Subscriptions: Write": lambda: v1.subscriptions.update("sub_replydesk_no_such_subscription"),
        }
        try:
            attempts[permission]()
        except (stripe.PermissionError, stripe.InvalidRequestError) as error:
            if _code(error) == "approval_required":
                raise ServiceFailed(
                    "Stripe would hold each action for its own approval. Use a key that is not tagged for an agent."
                ) from None
            return isinstance(error, stripe.InvalidRequestError)
        return True
