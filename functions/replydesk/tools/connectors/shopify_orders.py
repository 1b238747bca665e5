"""Finds and reads the sender's orders in Shopify. Every order that leaves this module has the sender's address."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from replydesk.domain.errors import Refused
from replydesk.tools.connectors import shopify_queries as queries
from replydesk.tools.connectors.base import ConnectorSession
from replydesk.tools.results import ServiceFailed

if TYPE_CHECKING:
    from replydesk.tools.connectors.shopify_api import ShopifyClient, ShopifyRecord

MAX_PAGES = 10
WHY_NOT_VISIBLE = (
    "Orders over 60 days old, very new ones and those under another email address may not be visible here."
)
NOT_VISIBLE = f"That order is not visible here, but it may well exist. {WHY_NOT_VISIBLE} A person can look for it."
"""Said of somebody else's order too, so that the answer does not show which orders exist."""


@contextmanager
def open_orders(session: ConnectorSession) -> Iterator["SenderOrders"]:
    from replydesk.tools.connectors.shopify_api import open_shopify

    with open_shopify(session) as client:
        yield SenderOrders(client, session)


class SenderOrders:
    def __init__(self, client: "ShopifyClient", session: ConnectorSession) -> None:
        self.client, self._session = client, session

    def search(self) -> Iterator["ShopifyRecord"]:
        """Yield each order's id, name and date, newest first. Shopify's search also finds similar addresses."""
        escaped = re.sub(r'[\\":()]', r"\\\g<0>", self._session.customer)
        found = self._nodes(queries.SEARCH_ORDERS, "orders", search=f'email:"{escaped}"')
        return (each for each in found if self._session.is_customer(each["email"]))

    def find(self, reference: str) -> "ShopifyRecord":
        """Read the order with this name or confirmation number. It is matched here, and never put into a search."""
        wanted, orders = _comparable(reference), list(self.search())
        for field in ("name", "confirmationNumber"):
            found = [each for each in orders if wanted and _comparable(each[field] or "") == wanted]
            if len(found) > 1:
                raise Refused("Several orders have that number, so a person has to find the right one.")
            if found:
                return self.read_with_items(found[0]["id"])
        raise Refused(NOT_VISIBLE)

    def read_with_items(self, order_id: str) -> "ShopifyRecord":
        """Read an order, with all its line items as the list `items`."""
        order = self.read(queries.ORDER, order_id)
        page = order["lineItems"]
        items = list(page["nodes"])
        while page["pageInfo"]["hasNextPage"]:
            page = self.read(queries.ORDER, order_id, after=page["pageInfo"]["endCursor"])["lineItems"]
            items += page["nodes"]
        return order | {"items": items}

    def read(self, query: str, order_id: str, **variables: object) -> "ShopifyRecord":
        """Run a query about one order. Its address is compared again, because the search index lags behind it."""
        order: ShopifyRecord | None = self.client.run(query, id=order_id, **variables)["order"]
        if not (order and self._session.is_customer(order["email"])):
            raise Refused(NOT_VISIBLE)
        return order

    def returnable(self, order: "ShopifyRecord") -> "list[ShopifyRecord]":
        """The shipped lines of an order from `find`, each with the quantity that is not in a return yet."""
        shipments = self._nodes(queries.RETURNABLE, "returnableFulfillments", id=order["id"])
        pages = [each["returnableFulfillmentLineItems"] for each in shipments]
        if any(page["pageInfo"]["hasNextPage"] for page in pages):
            raise Refused("That order has so many items that a person has to arrange the return.")
        return [line for page in pages for line in page["nodes"] if line["quantity"] > 0]

    def _nodes(self, query: str, connection: str, **variables: object) -> Iterator["ShopifyRecord"]:
        after = None
        for _ in range(MAX_PAGES):
            page = self.client.run(query, after=after, **variables)[connection]
            yield from page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]
        raise ServiceFailed("Shopify found more records for this customer than can be read.", final=True)


def _comparable(reference: str) -> str:
    return reference.strip().removeprefix("#").strip().casefold()
