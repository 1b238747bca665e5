"""The Shopify connector's documents, tokens, rate limit and errors, and the test of its secret."""

import httpx
import pytest
from graphql import TypeInfo, TypeInfoVisitor, Visitor, parse, validate, visit

from replydesk.tools.connectors import shopify_queries as queries
from replydesk.tools.results import ServiceFailed
from tests.support import shopify_schema
from tests.support.connectors import Caller
from tests.support.fake_service import DROP, HANG, Answer
from tests.support.fake_shopify import FakeShopify, connect_clock
from tests.support.fake_shopify_api import (
    CLIENT_ID,
    CREDENTIALS,
    DAY,
    MAX_COST,
    TOKEN,
    error_answer,
    operation,
    query_cost,
)
from tests.support.shopify_schema import admin_schema

pytestmark = pytest.mark.slow

DOCUMENTS = {name: text for name, text in vars(queries).items() if name.isupper() and name[0] != "_" and "{" in text}
ALL_ACTIONS = ("cancel_order", "change_shipping_address", "refund_order", "request_return")


@pytest.fixture
def fake(monkeypatch):
    with connect_clock(FakeShopify().with_two_customers(), monkeypatch) as fake:
        yield fake


@pytest.fixture
def shop(fake):
    return Caller(fake.settings, TOKEN)


def post(fake, document, **variables):
    url, headers = f"{fake.url}/admin/api/2026-10/graphql.json", {"X-Shopify-Access-Token": TOKEN}
    return httpx.post(url, json={"query": document, "variables": variables}, headers=headers, trust_env=False).json()


@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_document_fits_shopifys_schema_and_cost_limit_and_uses_nothing_deprecated(name):
    document, types, reasons = parse(DOCUMENTS[name]), TypeInfo(admin_schema()), []

    class Deprecations(Visitor):
        def enter_field(self, *_):
            reasons.append(types.get_field_def().deprecation_reason)

        def enter_argument(self, *_):
            reasons.append(types.get_argument().deprecation_reason)

    assert validate(admin_schema(), document) == []
    visit(document, TypeInfoVisitor(types, Deprecations()))
    assert set(reasons) == {None}
    assert query_cost(DOCUMENTS[name]) < MAX_COST / 4


def test_without_npm_the_schema_fails_where_it_is_required(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("REQUIRE_NPM", "1")
    with pytest.raises(AssertionError, match="npm is not installed"):
        shopify_schema._download()


def test_the_fake_refuses_a_field_that_shopify_lacks(fake):
    assert "trackingCode" in post(fake, '{ order(id: "1") { trackingCode } }')["errors"][0]["message"]


def test_the_fake_insists_on_a_refunds_key_and_honours_it_for_a_day(fake):
    order = fake.shipped
    payment = {"orderId": order["id"], "kind": "REFUND", "gateway": "x", "parentId": order["transactions"][0]["id"]}

    def refund(amount, document=queries.REFUND):
        given = {"orderId": order["id"], "currency": "USD", "transactions": [payment | {"amount": amount}]}
        return post(fake, document, input=given, key="k")

    without_key = "mutation Refund($input: RefundInput!) { refundCreate(input: $input) { refund { id } } }"
    assert "@idempotent" in refund("5", without_key)["errors"][0]["message"]
    assert refund("5")["data"] == refund("5")["data"]
    assert refund("6")["data"]["refundCreate"]["userErrors"]
    assert len(fake.changes) == 1
    fake.pass_time(DAY + 1)
    refund("5")
    assert len(fake.changes) == 2


def test_client_credentials_get_one_token_and_another_after_a_day(fake):
    shop = Caller(fake.settings, CREDENTIALS)
    assert shop.look_up("get_orders") == shop.look_up("get_orders")
    assert len(fake.tokens) == 1
    fake.pass_time(DAY)
    assert shop.act("refund_order", order="#1001").status == "done"
    assert len(fake.tokens) == 2


def test_a_scope_that_is_granted_later_takes_effect_within_the_day(fake):
    shop, fake.scopes = Caller(fake.settings, CREDENTIALS), {"read_orders"}
    denied = shop.act("refund_order", order="#1001")
    assert (denied.status, denied.final, fake.changes) == ("unknown", True, [])
    fake.scopes = {"write_orders"}
    assert shop.act("refund_order", order="#1001").status == "done"


@pytest.mark.parametrize(
    ("secret", "same_organisation", "problem"),
    [
        ("shpat_wrong-token", True, "does not accept the token.*CLIENT_ID:CLIENT_SECRET"),
        (f"{CLIENT_ID}:wrong", True, "does not accept the client id and secret. Check both"),
        (CREDENTIALS, False, "same organisation"),
    ],
)
def test_a_secret_that_is_refused_names_the_cause(fake, shop, secret, same_organisation, problem):
    fake.same_organisation = same_organisation
    with pytest.raises(ServiceFailed, match=problem):
        shop.connector.test(secret, ())


def test_a_new_token_that_is_rejected_is_not_asked_for_without_end(fake):
    fake.fail(Answer(401), when=operation("SearchOrders"))
    with pytest.raises(ServiceFailed, match="does not accept"):
        Caller(fake.settings, CREDENTIALS).look_up("get_orders")
    assert len(fake.tokens) == 1


def test_a_throttled_query_waits_as_long_as_its_cost_needs(fake, shop):
    fake.restore_rate, fake.points = 2, 0
    fake.orders.clear()
    shop.look_up("get_orders")
    [pause] = fake.pauses
    assert query_cost(queries.SEARCH_ORDERS) / 2 >= pause > 3


def test_a_bucket_that_refills_too_slowly_is_a_failure_at_once(fake, shop):
    fake.restore_rate, fake.points = 0.01, 0
    with pytest.raises(ServiceFailed, match="limiting the rate"):
        shop.look_up("get_orders")
    assert fake.pauses == []


def test_a_throttled_mutation_has_not_started_and_is_sent_again(fake, shop):
    fake.fail(error_answer("THROTTLED"), when=fake.is_write, times=1)
    assert (shop.act("cancel_order", order="#1002").status, fake.changes) == ("done", [("cancel", "#1002")])


@pytest.mark.parametrize("fault", [Answer(429), Answer(502), DROP])
def test_a_query_is_sent_again_after_a_passing_fault(fake, shop, fault):
    fake.fail(fault, times=2)
    assert len(shop.look_up("get_orders")["orders"]) == 2


FAULTS = [
    *map(error_answer, ("ACCESS_DENIED", "MAX_COST_EXCEEDED", "INTERNAL_SERVER_ERROR", "NEW_CODE")),
    *map(Answer, (200, 202, 402, 403, 404, 409, 423, 429, 500)),
    Answer(200, b"<html>Internal: down</html>"),
    Answer(302, headers={"Location": "/password"}),
    DROP,
]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_never_an_empty_list_or_a_refusal_and_no_mutation_is_sent_twice(fake, shop, fault):
    fake.fail(fault, when=fake.is_write, after=True)
    result = shop.act("cancel_order", order="#1002")
    assert (result.status, sum(map(fake.is_write, fake.requests))) == ("unknown", 1)
    assert "Internal" not in result.text
    fake.fail(fault)
    with pytest.raises(ServiceFailed):
        shop.look_up("get_orders")


def test_a_shop_that_does_not_answer_is_given_up_on(fake, shop):
    fake.fail(HANG)
    with pytest.raises(ServiceFailed, match="no answer"):
        shop.connector.look_up("get_orders", {}, shop.customer, 0.2)


@pytest.mark.parametrize("denied", ["orders", "email", "address"])
def test_protected_data_that_is_denied_is_a_failure_and_not_an_empty_field(fake, shop, denied):
    fake.protected_data.remove(denied)
    with pytest.raises(ServiceFailed, match="protected customer data"):
        shop.look_up("get_orders")


def test_read_scopes_are_enough_to_look_up_and_to_check_every_action(fake, shop):
    fake.scopes = {"read_orders"}
    assert shop.look_up("get_orders")["orders"]
    assert shop.check("cancel_order", order="#1002").summary
    assert shop.check("refund_order", order="#1001").summary
    fake.scopes.add("read_returns")
    assert shop.check("request_return", order="#1001", items=[{"name": "Mug"}]).summary


@pytest.mark.parametrize(
    ("scopes", "actions", "missing", "can_write"),
    [
        ({"write_orders", "write_returns"}, ALL_ACTIONS, (), True),
        ({"read_orders", "read_returns"}, ALL_ACTIONS, ("write_orders", "write_returns"), False),
        ({"read_orders", "read_returns"}, ("refund_order",), ("write_orders",), False),
        ({"read_products"}, (), ("read_orders", "read_returns"), False),
    ],
)
def test_the_probe_names_missing_scopes_and_writes_nothing(fake, shop, scopes, actions, missing, can_write):
    fake.scopes = scopes
    assert shop.connector.test(TOKEN, actions)[:2] == (missing, can_write)
    assert not any(map(fake.is_write, fake.requests))


def test_the_probe_asks_of_a_look_up_key_what_checking_a_return_needs(fake, shop):
    fake.scopes = {"read_orders"}
    assert shop.connector.test(TOKEN, ()).missing == ("read_returns",)


@pytest.mark.parametrize(
    ("denied", "actions", "named"),
    [
        ({"orders"}, (), ["Email", "Name", "Address"]),
        ({"email", "address"}, (), ["Email", "Address"]),
        ({"phone"}, ("change_shipping_address",), ["Phone"]),
        ({"phone"}, ("refund_order",), []),
    ],
)
def test_the_probe_names_protected_data(fake, shop, denied, actions, named):
    fake.protected_data -= denied
    report = shop.connector.test(TOKEN, actions)
    assert report.missing == tuple(f"protected customer data ({each})" for each in named)
    assert any("Access requests" in note for note in report.notes) == bool(named)


def test_the_probe_notes_old_orders_an_empty_shop_and_a_retired_version(fake, shop):
    fake.scopes.add("read_all_orders")
    assert shop.connector.test(TOKEN, ()).notes == ()
    assert {request.path for request in fake.requests} == {"/admin/api/2026-10/graphql.json"}
    fake.scopes.remove("read_all_orders")
    fake.orders, fake.version = [], "2027-01"
    untested, old, retired = shop.connector.test(TOKEN, ()).notes
    assert ("not fully tested" in untested, "60 days" in old, "2026-10" in retired) == (True, True, True)
