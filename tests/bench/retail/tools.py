"""The shop's look-ups. The benchmark puts its records beside this file."""

import json
from pathlib import Path


def _records(customer):
    shop = json.loads(Path(__file__).with_name("_shop.json").read_text(encoding="utf-8"))
    return shop, next((user for user in shop["users"].values() if user["email"].lower() == customer), None)


def _item(product, variant):
    options = ", ".join(map(" ".join, sorted(variant["options"].items())))
    return {"id": variant["item_id"], "name": f"{product}, {options}", "price": variant["price"]}


def _method(method):
    card = "last_four" in method and f"{method['brand']} ending in {method['last_four']}"
    return method | {"name": card or method["source"].replace("_", " ")}


def get_account(customer: str) -> dict | str:
    """This customer's verified profile: default address, payment methods, and each order's status and products."""
    shop, user = _records(customer)
    if user is None:
        return "No account has this email address."
    orders = {
        order["order_id"]: {"status": order["status"], "products": [item["name"] for item in order["items"]]}
        for order in map(shop["orders"].get, user["orders"])
    }
    methods = [*map(_method, user["payment_methods"].values())]
    return user | {"payment_methods": methods, "orders": orders}


def get_order(customer: str, order_id: str) -> dict | str:
    """One of this customer's orders in full: address, items with their ids and prices, tracking and payments."""
    shop, user = _records(customer)
    order_id = "#" + order_id.strip().lstrip("#")
    if not user or order_id not in user["orders"]:
        return "This customer has no such order."
    order = shop["orders"][order_id]
    return order | {
        "items": [_item(each["name"], each) | {"product_id": each["product_id"]} for each in order["items"]]
    }


def get_product(customer: str, product: str) -> dict | str:
    """The variants of a product that are in stock, with their item ids and prices. Give its product id or name."""
    products = _records(customer)[0]["products"].values()
    found = next((each for each in products if product.lower() in (each["product_id"], each["name"].lower())), None)
    if found is None:
        return f"No such product. The shop sells: {', '.join(sorted(each['name'] for each in products))}."
    in_stock = [_item(found["name"], each) for each in found["variants"].values() if each["available"]]
    return {
        "name": found["name"],
        "product_id": found["product_id"],
        "variants_in_stock": len(in_stock),
        "variants": in_stock,
    }
