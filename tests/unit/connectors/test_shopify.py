"""The Shopify connector's look-up and actions, against a fake shop."""

import json
from decimal import Decimal

import pytest

from replydesk.tools.connectors.shopify_orders import NOT_VISIBLE
from replydesk.tools.results import Declined, ServiceFailed
from tests.support.connectors import Caller
from tests.support.fake_service import CUSTOMER, DROP, SIMILAR, Answer
from tests.support.fake_shopify import HOME, FakeShopify, connect_clock
from tests.support.fake_shopify_api import DAY, TOKEN, operation

pytestmark = pytest.mark.slow

MOVE = {"address1": "9 Oak Road", "city": "Salem", "province_code": "or", "zip": "97301", "country_code": "us"}
CALLS = {
    "cancel_order": {"order": "#1002"},
    "change_shipping_address": {"order": "#1002", **MOVE},
    "refund_order": {"order": "#1001", "amount": 5},
    "request_return": {"order": "#1001", "items": [{"name": "Mug"}]},
}
VISA = "to the Visa ending in 4242"


@pytest.fixture
def fake(monkeypatch):
    with connect_clock(FakeShopify().with_two_customers(), monkeypatch) as fake:
        yield fake
    assert fake.emails_sent == 0, "only the reply tells the customer"


@pytest.fixture
def shop(fake):
    return Caller(fake.settings, TOKEN)


@pytest.fixture
def refusal(fake, shop):
    """Returns why a call is refused, which must be so both when it is proposed and when it runs, with no write."""

    def refuse(name, **changed):
        checked, result = shop.check(name, **CALLS[name] | changed), shop.act(name, **CALLS[name] | changed)
        assert isinstance(checked, Declined)
        assert result[:2] == ("refused", checked.why)
        assert not any(map(fake.is_write, fake.requests))
        return checked.why

    return refuse


def names(found):
    return [each["name"] for each in found["orders"]]


def last_write(fake):
    return json.loads([each for each in fake.requests if fake.is_write(each)][-1].body)["variables"]


def test_an_order_is_a_small_record_with_its_tracking(shop):
    assert shop.look_up("get_orders", order="#1001")["orders"] == [
        {
            "name": "#1001",
            "confirmation_number": "XPAV1001T",
            "placed_on": "28 December 2026",
            "status": "shipped",
            "payment": "paid",
            "total": "$96.00",
            "items": [
                {"name": "Kettle - Blue", "quantity": 1, "price_each_before_discounts": "$72.00"},
                {"name": "Mug", "quantity": 2, "price_each_before_discounts": "$12.00"},
            ],
            "shipping_address": "Dana Reyes, Old Mill Ltd, 12 Elm Street, Flat 3, Portland, OR 97205, US",
            "shipments": [
                {
                    "status": "in transit",
                    "created_on": "30 December 2026",
                    "expected_on": "5 January 2027",
                    "contents": "Kettle - Blue and 2 × Mug",
                    "tracking": [{"carrier": "UPS", "number": "1Z999AA1", "link": "https://track.example/1Z999AA1"}],
                }
            ],
        }
    ]


def test_dates_are_in_the_companys_time_zone(fake):
    shop = Caller(f'timezone = "Asia/Tokyo"\n{fake.settings}', TOKEN)
    assert shop.look_up("get_orders")["orders"][0]["placed_on"] == "29 December 2026"


def test_each_parcel_and_number_is_shown_but_not_a_cancelled_one(fake, shop):
    order = fake.add_order("#1004", items=[("Tea", 3, "10")]).ship("VOID", [1], status="CANCELLED")
    order.ship("A1", [1], displayStatus="DELIVERED", deliveredAt="2027-01-01T10:00:00Z")
    order["fulfillments"][1]["trackingInfo"].append({"number": "A2"})
    [record] = shop.look_up("get_orders", order="1004")["orders"]
    [parcel] = record["shipments"]
    assert (record["status"], record["items"][0]["not_shipped_yet"]) == ("partly shipped", 1)
    assert (parcel["delivered_on"], "expected_on" in parcel) == ("1 January 2027", False)
    assert [each["number"] for each in parcel["tracking"]] == ["A1", "A2"]


@pytest.mark.parametrize("search_ignores_filter", [False, True])
def test_only_the_senders_orders_are_shown_whatever_search_finds(fake, shop, search_ignores_filter):
    fake.search_ignores_filter, fake.page_size = search_ignores_filter, 2
    for number, email in enumerate([CUSTOMER.upper(), f"x{CUSTOMER}", "dana+1@customer.example", None], 1004):
        fake.add_order(f"#{number}", email)
    assert names(shop.look_up("get_orders")) == ["#1004", "#1002", "#1001"]


@pytest.mark.parametrize("address", ['"a:b (c)"@customer.example', "o'neil\\x@customer.example"])
def test_an_address_is_quoted_and_escaped_in_the_search(fake, shop, address):
    fake.add_order("#1004", address)
    fake.page_size, shop.customer = 1, address
    assert names(shop.look_up("get_orders")) == ["#1004"]
    assert sum(map(operation("SearchOrders"), fake.requests)) == 1, "the filter was understood"


@pytest.mark.parametrize("reference", ["#1001", " 1001 ", "# 1001", "xpav1001t"])
def test_an_order_is_found_by_its_name_or_confirmation_number(shop, reference):
    assert names(shop.look_up("get_orders", order=reference)) == ["#1001"]


def test_an_old_a_missing_and_anothers_order_get_one_answer_which_denies_nothing(fake, shop):
    fake.shipped.days_old = 61
    for reference in ("#1001", "#9999", "#1003", "#100", "#", fake.others["id"], "1002 OR name:1003"):
        assert shop.look_up("get_orders", order=reference) == Declined(why=NOT_VISIBLE)
    assert "may well exist" in NOT_VISIBLE
    assert "60 days" in shop.look_up("get_orders")["note"]
    fake.scopes.add("read_all_orders")
    assert names(shop.look_up("get_orders", order="#1001")) == ["#1001"]


def test_many_orders_and_items_are_paged_and_the_record_says_what_it_leaves_out(fake, shop):
    for number in range(2000, 2006):
        fake.add_order(f"#{number}", items=[(f"Tea {each}", 1, "1") for each in range(12)])
    fake.page_size = 5
    found = shop.look_up("get_orders")
    assert (len(found["orders"]), found["orders"][0]["more_items_not_shown"]) == (5, 2)
    assert found["earlier_orders"][-1] == "#1001 of 28 December 2026"
    assert len(shop.look_up("get_orders", order="#2000")["orders"][0]["items"]) == 12
    assert "(Tea 0, Tea 1, Tea 2 and 9 more items)" in shop.check("cancel_order", order="#2000").summary


def test_a_search_that_cannot_be_read_to_its_end_is_a_failure(fake, shop):
    for number in range(2000, 2011):
        fake.add_order(f"#{number}", SIMILAR)
    fake.page_size = 1
    with pytest.raises(ServiceFailed, match="more records"):
        shop.look_up("get_orders")


def test_two_orders_of_one_name_are_not_guessed_between(fake, refusal):
    fake.add_order("#1001")
    assert "Several orders" in refusal("refund_order")


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("email", [SIMILAR, None])
def test_an_order_whose_address_changed_after_it_was_proposed_is_not_touched(fake, shop, refusal, name, email):
    assert shop.check(name, **CALLS[name]).summary
    fake.shipped["email"] = fake.unshipped["email"] = email
    assert refusal(name) == NOT_VISIBLE


def test_an_order_is_compared_again_when_it_is_read_after_the_search(fake, shop):
    listed = {key: fake.others[key] for key in ("id", "name", "confirmationNumber", "processedAt")}
    page = {"nodes": [listed | {"email": CUSTOMER}], "pageInfo": {"hasNextPage": False}}
    fake.fail(Answer(200, {"data": {"orders": page}}), when=operation("SearchOrders"))
    assert shop.look_up("get_orders") == Declined(why=NOT_VISIBLE)
    assert (shop.act("refund_order", order="#1003").status, fake.changes) == ("refused", [])


def test_a_full_refund_is_proposed_with_its_amount_and_paid_in_parts_until_nothing_is_left(fake, shop):
    words = f"of order #1001 (Kettle - Blue and 2 × Mug) {VISA}."
    assert shop.check("refund_order", order="1001") == ({"order": "#1001", "amount": 96}, f"Refund $96.00 {words}")
    assert shop.act("refund_order", "a", order="#1001", amount=19.99)[:2] == ("done", f"Refunded $19.99 {words}")
    assert shop.check("refund_order", order="#1001").arguments["amount"] == 76.01
    assert shop.act("refund_order", "b", order="#1001", amount=76.01).status == "done"
    assert "already been refunded in full" in shop.act("refund_order", "c", order="#1001", amount=1).text
    assert fake.changes == [("refund", "#1001", Decimal("19.99")), ("refund", "#1001", Decimal("76.01"))]


def test_a_refund_of_an_unshipped_order_says_that_it_does_not_cancel_it(shop):
    assert shop.check("refund_order", order="#1002").summary.endswith("without cancelling what has not shipped yet.")


@pytest.mark.parametrize(("amount", "why"), [(96.01, "Only $96.00"), (1e300, "Only $96.00"), (1.005, "of $0.01")])
def test_an_amount_that_cannot_be_paid_exactly_is_refused(refusal, amount, why):
    assert why in refusal("refund_order", amount=amount)


@pytest.mark.parametrize(("currency", "total", "shown"), [("JPY", "5000", "5,000 JPY"), ("KWD", "1.25", "1.250 KWD")])
def test_a_refund_is_in_the_currency_that_the_customer_paid_in(fake, shop, currency, total, shown):
    fake.add_order("#1004", items=[("Tea", 1, total)], currency=currency)
    assert shop.act("refund_order", order="#1004").text.startswith(f"Refunded {shown} of")
    assert fake.changes == [("refund", "#1004", Decimal(total))]


def test_a_refund_is_spread_over_the_payments(fake, shop):
    order = fake.add_order("#1004", paid=False).pay(4, "gift_card").pay(6)
    assert f"as $4.00 to the gift card and $3.00 {VISA}" in shop.check("refund_order", order="#1004", amount=7).summary
    shop.act("refund_order", order="#1004", amount=7)
    assert list(order.refundable().values()) == [0, 3]


@pytest.mark.parametrize("name", ["refund_order", "cancel_order"])
def test_money_that_shopify_cannot_send_back_is_left_to_a_person(fake, refusal, name):
    fake.add_order("#1004", paid=False).pay(10, "manual")
    fake.add_order("#1005")["disputes"].append({"status": "UNDER_REVIEW"})
    assert "a person has to refund" in refusal(name, order="#1004")
    assert "disputed" in refusal(name, order="#1005")


@pytest.mark.parametrize("seconds_later", [0, 2 * DAY])
@pytest.mark.parametrize("amount", [5, 96])
def test_a_refund_whose_answer_was_lost_is_found_and_not_made_again(fake, shop, amount, seconds_later):
    fake.fail(DROP, when=fake.is_write, times=1, after=True)
    assert shop.act("refund_order", order="#1001", amount=amount).status == "unknown"
    fake.pass_time(seconds_later)
    assert shop.act("refund_order", order="#1001", amount=amount).text.startswith(f"Refunded ${amount}.00")
    assert fake.changes == [("refund", "#1001", amount)]


def test_a_refund_that_is_not_listed_yet_is_kept_from_repeating_by_its_key(fake, shop):
    first = shop.act("refund_order", order="#1001", amount=5)
    fake.shipped["refunds"].clear()
    assert (shop.act("refund_order", order="#1001", amount=5), len(fake.changes)) == (first, 1)


def test_a_refunds_error_is_unknown_since_it_may_mean_still_running(fake, shop):
    fake.fail(DROP, when=fake.is_write, times=1)
    shop.act("refund_order", order="#1001")
    fake.keys_in_progress.add(last_write(fake)["key"])
    result = shop.act("refund_order", order="#1001")
    assert (result.status, result.final, fake.changes) == ("unknown", False, [])


@pytest.mark.parametrize("name", ["refund_order", "cancel_order"])
@pytest.mark.parametrize(
    ("status", "ending", "words"), [("PENDING", "done", "is not complete yet"), ("FAILURE", "unknown", "as paid")]
)
def test_a_refund_counts_only_as_far_as_its_transactions_went(fake, shop, name, status, ending, words):
    fake.refund_status = status
    result = shop.act(name, **CALLS[name])
    assert (result.status, result.final, words in result.text) == (ending, ending == "unknown", True)


def test_a_cancellation_names_its_refund_and_waits_for_its_job(fake, shop):
    fake.job_seconds = 3
    summary = f"Cancel order #1002 (Teapot), and refund $40.50 {VISA}."
    assert shop.check("cancel_order", order="1002") == ({"order": "#1002", "amount": 40.5}, summary)
    result = shop.act("cancel_order", order="#1002", amount=40.5)
    assert result[:2] == ("done", f"Cancelled order #1002 (Teapot), and refunded $40.50 {VISA}.")
    [record] = shop.look_up("get_orders", order="#1002")["orders"]
    assert (record["status"], record["refunded"]) == ("cancelled", "$40.50")


def test_a_cancellation_with_no_job_to_ask_waits_for_the_order(fake, shop):
    fake.job_seconds, started = 2, {"orderCancel": {"jobResult": None, "orderCancelUserErrors": []}}
    fake.fail(Answer(200, {"data": started}), when=fake.is_write, after=True)
    assert (shop.act("cancel_order", order="#1002").status, len(fake.changes)) == ("done", 1)


@pytest.mark.parametrize(("seconds", "fails"), [(600, False), (0, True)])
def test_a_job_that_fails_or_does_not_end_is_unknown(fake, shop, seconds, fails):
    fake.job_seconds, fake.job_fails = seconds, fails
    assert shop.act("cancel_order", order="#1002").status == "unknown"


def test_an_order_that_vanishes_after_its_cancellation_is_not_a_refusal(fake, shop):
    fake.fail(Answer(200, {"data": {"order": None}}), when=lambda each: fake.changes and operation("Payments")(each))
    assert shop.act("cancel_order", order="#1002").status == "unknown"


def test_an_unpaid_order_is_cancelled_with_no_refund_and_cannot_be_refunded(fake, shop, refusal):
    fake.add_order("#1004", paid=False).pay(10, kind="AUTHORIZATION")
    assert "has not been charged" in refusal("refund_order", order="#1004")
    assert shop.check("cancel_order", order="#1004").arguments["amount"] == 0
    assert shop.act("cancel_order", order="#1004", amount=0).text.endswith("There was no payment to refund.")


def test_a_cancellation_refunds_only_the_amount_that_was_approved(fake, refusal):
    fake.unshipped.pay(20)
    assert "would refund $60.50" in refusal("cancel_order", amount=40.5)


@pytest.mark.parametrize("name", ["cancel_order", "change_shipping_address"])
@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda order: order.ship("A1"), "already shipped"),
        (lambda order: order.update(displayFulfillmentStatus="IN_PROGRESS"), "being handled"),
        (lambda order: order.update(cancelledAt="2027-01-01T00:00:00Z"), "already been cancelled"),
    ],
)
def test_an_order_that_has_moved_on_is_neither_cancelled_nor_redirected(fake, refusal, name, change, why):
    change(fake.unshipped)
    assert why in refusal(name)


def test_a_pending_authorisation_or_a_return_stops_a_cancellation(fake, refusal):
    fake.unshipped.pay(1, kind="AUTHORIZATION", status="PENDING")
    assert "still being authorised" in refusal("cancel_order")
    fake.unshipped["returnStatus"] = "IN_PROGRESS"
    assert "return in progress" in refusal("cancel_order")


@pytest.mark.parametrize(("code", "status"), [("INVALID", "refused"), ("INTERNAL_ERROR", "unknown"), (None, "unknown")])
def test_only_a_definite_error_refuses_a_cancellation_or_a_return(fake, shop, code, status):
    errors = [{"code": code}]
    data = {
        "orderCancel": {"jobResult": None, "orderCancelUserErrors": errors},
        "returnRequest": {"return": None, "userErrors": errors},
    }
    fake.fail(Answer(200, {"data": data}), when=fake.is_write)
    assert [shop.act(name, **CALLS[name]).status for name in ("cancel_order", "request_return")] == [status] * 2


def test_a_new_address_keeps_the_name_and_phone_and_nothing_else_of_the_old(fake, shop):
    new = "Dana Reyes, 9 Oak Road, Salem, OR 97301, US"
    arguments, summary = shop.check("change_shipping_address", order="1002", **MOVE | {"address1": "9 Oak\r\nRoad"})
    assert summary.startswith(f"Send order #1002 (Teapot) to {new}, instead of Dana Reyes, Old Mill Ltd, 12 Elm")
    results = {shop.act("change_shipping_address", **arguments)[:2] for _ in range(2)}
    assert results == {("done", f"Changed the shipping address of order #1002 (Teapot) to {new}.")}
    moved = {"address1": "9 Oak Road", "address2": None, "company": None, "city": "Salem", "zip": "97301"}
    assert (fake.unshipped["shippingAddress"], len(fake.changes)) == (HOME | moved, 1)
    assert "already has" in shop.check("change_shipping_address", **arguments).why


@pytest.mark.parametrize(
    ("changed", "why"),
    [
        ({"country_code": "CA"}, "Another country"),
        ({"zip": " "}, "postal code"),
        ({"province_code": None}, "state or province"),
        ({"first_name": "Sam"}, "first and a last name"),
    ],
)
def test_an_address_that_is_not_whole_or_is_abroad_is_refused(refusal, changed, why):
    assert why in refusal("change_shipping_address", **changed)


def test_an_address_that_shopify_rejects_is_refused_in_our_own_words(fake, shop):
    result = shop.act("change_shipping_address", order="#1002", **MOVE | {"zip": "9"})
    assert result[:2] == ("refused", "The shop did not accept that address. Please check its postal code.")


def test_a_return_is_only_requested_and_takes_units_from_each_parcel(fake, shop):
    fake.add_order("#1004", items=[("Mug", 4, "12")]).ship("A1", [1]).ship("A2", [2])
    fake.page_size = 1
    given = {"order": "#1004", "items": [{"name": "mug"}, {"name": "Mug "}], "reason": "Chipped"}
    summary = 'Request a return of 2 × Mug from order #1004, with the reason "Chipped".'
    assert shop.check("request_return", **given).summary == summary
    assert "as #1004-R1. The shop has yet to approve it." in shop.act("request_return", **given).text
    assert fake.changes == [("return", "#1004", [1, 1])]
    assert last_write(fake)["input"]["returnLineItems"][0]["customerNote"] == "Chipped"
    assert shop.check("request_return", **given).why == "Only 1 of Mug can be returned."
    assert shop.look_up("get_orders")["orders"][0]["return_status"] == "return requested"


def test_only_what_has_shipped_and_is_clearly_named_can_be_returned(fake, refusal):
    fake.add_order("#1004", items=[("Mug", 1, "12"), ("Mug", 1, "15")]).ship("A1")
    assert "Nothing in that order" in refusal("request_return", order="#1002")
    assert "only this can be returned: Kettle - Blue and Mug" in refusal("request_return", items=[{"name": "Kettle"}])
    assert "different items called Mug" in refusal("request_return", order="#1004")
