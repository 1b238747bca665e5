"""The Stripe connector, through the real SDK, against the fake."""

import json
import re

import pytest

from replydesk.tools.connectors import base
from replydesk.tools.results import CheckedCall, Declined, ServiceFailed
from tests.support.connectors import Caller
from tests.support.fake_service import CUSTOMER, DROP, HANG, Answer
from tests.support.fake_stripe import DAY, KEY, MARCH_1, READ_KEY, FakeStripe, error

REFUNDED = "Refunded $96.00 of payment FW-1188 to the Visa ending in 4242."


@pytest.fixture
def fake():
    with FakeStripe().with_two_customers() as fake:
        yield fake


@pytest.fixture
def billing(fake):
    return Caller(fake.settings, READ_KEY, KEY)


def amounts(billing):
    return [payment["amount"] for payment in billing.look_up("get_billing")["payments"]]


def refund(billing, key="call-1", amount=96):
    return billing.act("refund_payment", key, payment="FW-1188", amount=amount)


def writes(fake):
    return [request for request in fake.requests if fake.is_write(request)]


def test_billing_shows_only_chosen_fields_as_people_write_them(fake, billing):
    assert billing.look_up("get_billing") == {
        "subscriptions": [
            {
                "id": fake.plan["id"],
                "name": "Team",
                "status": "active",
                "price_before_tax_and_discounts": "8 × $12.00 every month",
                "started_on": "1 March 2026",
                "renews_on": "28 March 2027",
            }
        ],
        "invoices": [
            {
                "number": "FW-1188",
                "date": "26 February 2027",
                "status": "paid",
                "total": "$96.00",
                "lines": ["8 × Team: $96.00"],
                "link": "https://invoice.stripe.example/FW-1188",
                "pdf": "https://pay.stripe.example/FW-1188.pdf",
            }
        ],
        "payments": [
            {
                "id": fake.payment["id"],
                "name": "Payment FW-1188",
                "invoice": "FW-1188",
                "date": "26 February 2027",
                "amount": "$96.00",
                "status": "succeeded",
                "paid_with": "Visa ending in 4242",
                "receipt": "https://pay.stripe.example/receipts/1",
            }
        ],
    }


def test_dates_are_in_the_companys_time_zone(fake):
    billing = Caller(f'timezone = "America/New_York"\n{fake.settings}', KEY)
    assert billing.look_up("get_billing")["subscriptions"][0]["renews_on"] == "27 March 2027"


def test_every_customer_with_the_address_is_found_and_none_with_a_similar_one(fake, billing):
    fake.page_size = 1
    not_yet_indexed = fake.customer(CUSTOMER)
    fake.unindexed.add(not_yet_indexed["id"])
    fake.charge(not_yet_indexed, 100)
    fake.charge(fake.customer("Dana@Customer.example"), 200)
    for similar in ("x.dana@customer.example", "dana.customer@example", "x+dana@customer.example", None):
        fake.charge(fake.customer(similar), 999)

    assert amounts(billing) == ["$2.00", "$1.00", "$96.00"]


@pytest.mark.parametrize(
    "address", ['x" OR email~"dana@customer.example', "x\\@customer.example", "\u212aim@a.example"]
)
def test_an_odd_address_finds_nobody_elses_account(fake, billing, address):
    fake.charge(fake.customer("kim@a.example"), 999)
    billing.customer = address
    assert list(billing.look_up("get_billing")) == ["note"]


def test_a_list_that_ignores_its_filter_shows_nobody_elses_records(fake, billing):
    everything = {"object": "list", "data": fake.of_kind("charge"), "has_more": False, "url": "/v1/charges"}
    fake.fail(Answer(200, everything), when=lambda request: request.path == "/v1/charges")
    assert amounts(billing) == ["$96.00"]


def test_without_search_a_listed_customer_is_found_and_an_unlisted_one_goes_to_a_person(fake, billing):
    fake.fail(error(400), when=lambda request: request.path.endswith("/search"))
    assert amounts(billing) == ["$96.00"]
    fake.dana["email"] = CUSTOMER.title()
    with pytest.raises(ServiceFailed, match="refuses to search"):
        billing.look_up("get_billing")


def test_an_old_invoice_is_left_out_but_can_be_found_and_refunded_by_its_number(fake, billing):
    fake.page_size = 7
    for number in range(15):
        fake.charge(fake.dana, 100, invoice=f"FW-3{number:03}")
    fake.invoice(fake.dana, "DRAFT-1", status="draft")
    latest = billing.look_up("get_billing")

    assert [each["number"] for each in latest["invoices"]] == [f"FW-3{number:03}" for number in range(14, 4, -1)]
    assert "Older records exist" in latest["note"]
    assert [each["id"] for each in billing.look_up("get_billing", invoice="fw-1188")["payments"]] == [
        fake.payment["id"]
    ]
    assert isinstance(billing.look_up("get_billing", invoice="FW-2001"), Declined)
    assert refund(billing).text == REFUNDED


def test_an_ended_subscription_is_shown_after_those_that_run(fake, billing):
    fake.subscription(fake.dana, "Starter", status="canceled", ended_at=MARCH_1)
    shown = billing.look_up("get_billing")["subscriptions"]
    assert [(each["name"], each.get("ended_on")) for each in shown] == [("Team", None), ("Starter", "1 March 2027")]


@pytest.mark.parametrize(
    ("currency", "paid", "shown", "part", "sent", "too_fine"),
    [
        ("usd", 123456, "$1,234.56", 19.99, 1999, 0.005),
        ("eur", 5000, "€50.00", 1.1, 110, 1.111),
        ("jpy", 5000, "5,000 JPY", 1200, 1200, 1.5),
        ("kwd", 5120, "5.120 KWD", 1.25, 1250, 1.255),
        ("isk", 500000, "5,000 ISK", 1200, 120000, 1.5),
        ("ugx", 500000, "5,000 UGX", 1200, 120000, 1.5),
        ("huf", 500000, "5,000.00 HUF", 10.5, 1050, 0.001),
        ("twd", 500000, "5,000.00 TWD", 10.5, 1050, 0.001),
    ],
)
def test_amounts_are_in_stripes_units_and_never_rounded(fake, billing, currency, paid, shown, part, sent, too_fine):
    charge = fake.charge(fake.dana, paid, currency)["id"]

    assert amounts(billing)[0] == shown
    assert billing.act("refund_payment", "one", payment=charge, amount=too_fine).status == "refused"
    assert billing.act("refund_payment", "two", payment=charge, amount=part).status == "done"
    assert fake.changes == [("refund", charge, sent)]


def test_a_full_refund_is_proposed_with_the_amount_that_is_left(fake, billing):
    fake.payment["amount_refunded"] = 1050
    for reference in ("FW-1188", fake.payment["id"], fake.payment["payment_intent"]):
        assert billing.check("refund_payment", payment=reference) == CheckedCall(
            {"payment": fake.payment["id"], "amount": 85.5},
            "Refund $85.50 of payment FW-1188 to the Visa ending in 4242.",
        )
    assert {request.headers["Authorization"] for request in fake.requests} == {f"Bearer {READ_KEY}"}


def test_a_payment_with_no_invoice_and_no_card_is_named_by_its_amount_and_date(fake, billing):
    charge = fake.charge(fake.dana, 2000, payment_intent=None, payment_method_details={"type": "sepa_debit"})
    summary = billing.check("refund_payment", payment=charge["id"], amount=5).summary
    assert summary == "Refund $5.00 of the $20.00 payment of 26 February 2027 to the account that it came from."


def test_an_invoices_number_names_the_attempt_that_went_through_but_not_one_of_two_payments(fake, billing):
    fake.charge(fake.dana, 9600, status="failed", amount_captured=0, payment_intent=fake.payment["payment_intent"])
    fake.invoice(fake.dana, "FW-5", fake.charge(fake.dana, 100), fake.charge(fake.dana, 200, payment_intent=None))

    assert billing.check("refund_payment", payment="FW-1188").arguments["payment"] == fake.payment["id"]
    assert "several payments" in billing.check("refund_payment", payment="FW-5").why


def test_partial_refunds_may_repeat_until_nothing_is_left(fake, billing):
    results = [refund(billing, f"call-{number}", amount) for number, amount in enumerate((50, 50, 46, 1))]

    assert [result.status for result in results] == ["done", "refused", "done", "refused"]
    assert results[1].text == "Only $46.00 of that payment is left to refund."
    assert {each["reason"] for each in fake.of_kind("refund")} == {"requested_by_customer"}


@pytest.mark.parametrize(
    "arguments", [{"reason": "fraudulent"}, {"amount": 0}, {"amount": -5}, {"amount": float("nan")}, {"amount": 1e300}]
)
def test_a_model_cannot_choose_a_reason_or_an_impossible_amount(fake, billing, arguments):
    assert isinstance(billing.check("refund_payment", payment="FW-1188", **arguments), Declined)


@pytest.mark.parametrize(
    ("state", "why"),
    [
        ({"disputed": True}, "disputed"),
        ({"status": "pending"}, "not been taken"),
        ({"amount_captured": 0}, "not been taken"),
        ({"amount_refunded": 9600}, "already been refunded"),
    ],
)
def test_a_payment_that_cannot_be_refunded_is_refused_without_a_write(fake, billing, state, why):
    fake.payment.update(state)

    assert why in billing.check("refund_payment", payment="FW-1188").why
    assert (refund(billing).status, writes(fake)) == ("refused", [])


def test_another_customers_records_are_refused_when_proposed_and_again_when_run(fake, billing):
    calls = [("refund_payment", {"payment": each}) for each in ("FW-2001", fake.other_payment["id"], "", "../refunds")]
    calls += [(f"{verb}_subscription", {"subscription": fake.other_plan["id"]}) for verb in ("cancel", "resume")]
    for name, arguments in calls:
        assert "No such" in billing.check(name, **arguments).why
        assert billing.act(name, **arguments).status == "refused"
    fake.dana["email"] = "new.owner@elsewhere.example"
    assert (refund(billing).status, writes(fake)) == ("refused", [])


@pytest.mark.parametrize("amount", [96, 10])
def test_a_refund_whose_answer_was_lost_is_found_even_after_stripe_forgets_the_key(fake, billing, amount):
    fake.fail(DROP, when=fake.is_write, times=1, after=True)
    assert refund(billing, amount=amount).status == "unknown"
    fake.replays.clear()

    assert refund(billing, amount=amount).status == "done"
    assert fake.changes == [("refund", fake.payment["id"], amount * 100)]


def test_the_idempotency_key_covers_a_twin_that_does_not_see_the_first_refund_yet(fake, billing):
    fake.fail(
        Answer(200, {"object": "list", "data": [], "has_more": False}), when=lambda request: "charge" in request.query
    )
    assert refund(billing, amount=10) == refund(billing, amount=10)
    assert (len(writes(fake)), len(fake.changes)) == (2, 1)


@pytest.mark.parametrize(
    ("answer", "status", "final"),
    [
        *[
            (error(400, code), "refused", False)
            for code in (
                *("charge_already_refunded", "charge_disputed", "refund_disputed_payment"),
                *("charge_not_refundable", "amount_too_large"),
            )
        ],
        (error(409, "idempotency_key_in_use"), "unknown", False),
        (error(500, kind="api_error"), "unknown", False),
        (error(500, "charge_disputed"), "unknown", False),
        (Answer(502, b"<html>Bad gateway"), "unknown", False),
        (error(429, "rate_limit"), "unknown", False),
        (error(400, kind="idempotency_error"), "unknown", True),
        (error(400, "a_new_code"), "unknown", True),
        *[(error(status, "approval_required"), "unknown", True) for status in (400, 403, 409)],
        (error(403), "unknown", True),
    ],
)
def test_only_a_definite_no_is_a_refusal(fake, billing, answer, status, final):
    fake.fail(answer, when=fake.is_write)
    result = refund(billing)
    assert (result.status, result.final, len(writes(fake))) == (status, final, 1)


@pytest.mark.parametrize(
    ("status", "ending", "words"),
    [
        ("pending", "done", "is not complete yet"),
        ("requires_action", "unknown", "requires_action"),
        ("failed", "unknown", "failed"),
        ("canceled", "unknown", "canceled"),
    ],
)
def test_a_refund_is_reported_by_its_own_status(fake, billing, status, ending, words):
    fake.refund_status = status
    result = refund(billing)
    assert (result.status, words in result.text) == (ending, True)
    assert refund(billing) == result


def test_a_write_that_hangs_is_cut_off(fake, billing, monkeypatch):
    assert base.ACTION_SECONDS < 60
    amounts(billing)
    monkeypatch.setattr(base, "ACTION_SECONDS", 0.3)
    fake.fail(HANG, when=fake.is_write)
    result = refund(billing)
    assert (result.status, "no answer within" in result.text) == ("unknown", True)


def test_cancelling_waits_for_the_first_items_period_to_end_and_can_be_undone(fake, billing):
    plan = {"subscription": fake.subscription(fake.dana, "Pro", ends=(MARCH_1 + 300 * DAY, MARCH_1 + DAY))["id"]}

    assert "nothing to undo" in billing.check("resume_subscription", **plan).why
    assert billing.check("cancel_subscription", **plan).summary == (
        "Cancel the Pro subscription at the end of its current period, on 2 March 2027."
    )
    assert billing.act("cancel_subscription", "one", **plan) == billing.act("cancel_subscription", "one", **plan)
    shown = billing.look_up("get_billing")["subscriptions"][0]
    assert (shown["cancelled_with_effect_from"], "renews_on" in shown) == ("2 March 2027", False)
    assert "already cancelled" in billing.check("cancel_subscription", **plan).why
    assert billing.act("resume_subscription", "two", **plan).text.endswith("It renews on 2 March 2027.")
    assert [change for change, _ in fake.changes] == ["cancel", "resume"]
    assert {request.method for request in writes(fake)} == {"POST"}, "DELETE would end it at once"


@pytest.mark.parametrize(("verb", "end"), [("cancel", MARCH_1 + 27 * DAY), ("resume", None)])
def test_a_subscription_that_is_set_to_end_on_a_later_date_can_be_changed(fake, billing, verb, end):
    fake.plan["cancel_at"] = MARCH_1 + 200 * DAY
    assert billing.act(f"{verb}_subscription", subscription=fake.plan["id"]).status == "done"
    assert fake.plan["cancel_at"] == end


@pytest.mark.parametrize("state", [{"schedule": "sub_sched_1"}, {"status": "canceled"}])
def test_a_subscription_that_has_ended_or_follows_a_schedule_is_left_alone(fake, billing, state):
    fake.plan.update(state)
    assert (billing.act("cancel_subscription", subscription=fake.plan["id"]).status, writes(fake)) == ("refused", [])


def test_a_short_throttle_is_waited_out_and_a_long_one_fails_the_whole_look_up(fake, billing):
    fake.fail(error(429, "rate_limit"), times=2)
    assert amounts(billing) == ["$96.00"]
    fake.fail(error(429, "rate_limit"), when=lambda request: request.path == "/v1/charges")
    with pytest.raises(ServiceFailed, match="limiting the rate"):
        billing.look_up("get_billing")


def test_an_error_never_repeats_the_key(fake):
    with pytest.raises(ServiceFailed, match="does not accept the key") as failure:
        Caller(fake.settings, "rk_test_wrong").look_up("get_billing")
    assert "rk_" not in f"{failure.value} {refund(Caller(fake.settings, READ_KEY))}"
    assert failure.value.__cause__ is None


def test_a_keys_test_names_what_it_lacks_and_changes_nothing(fake, billing):
    fake.keys[READ_KEY] -= {("GET", "invoices"), ("GET", "products")}
    report = billing.connector.test(READ_KEY, ("refund_payment",))

    assert (report.missing, report.can_write) == (("Invoices: Read", "Charges and Refunds: Write"), False)
    assert "Products: Read" in report.notes[0]
    assert billing.connector.test(KEY, billing.connector.table.actions)[:2] == ((), True)
    assert not fake.changes
    fake.fail(error(403, "approval_required"), when=fake.is_write)
    with pytest.raises(ServiceFailed, match="tagged for an agent"):
        billing.connector.test(KEY, ("refund_payment",))


def test_a_plan_is_shown_without_its_name_if_the_key_may_not_read_products(fake, billing):
    fake.keys[READ_KEY].remove(("GET", "products"))
    assert billing.look_up("get_billing")["subscriptions"][0]["name"] == "Subscription"


def test_the_fake_has_only_fields_that_the_sdk_declares(fake, billing):
    import stripe

    def undeclared(value, kind, path):
        if isinstance(value, list):
            return [name for each in value for name in undeclared(each, kind, path)]
        if not isinstance(value, dict) or path.endswith(".metadata"):
            return []
        if value.get("object") == "list":
            return undeclared(value["data"], None, path)
        if name := value.get("object"):
            kind = stripe.InvoiceLineItem if name == "line_item" else getattr(stripe, name.title().replace("_", ""))
        found = [f"{path}.{key}" for key in value if key not in kind.__annotations__]
        for key in value.keys() & kind.__annotations__:
            annotation = str(kind.__annotations__[key])
            if value[key] is None and not re.search("Optional|None", annotation):
                found.append(f"{path}.{key} is null")
            if isinstance(value[key], int) and type(value[key]).__name__ not in annotation:
                found.append(f"{path}.{key} is a number")
            found += undeclared(value[key], kind._inner_class_types.get(key), f"{path}.{key}")
        return found

    refund(billing)
    fake.charge(fake.dana, 100, invoice="FW-9", payment_intent=None)

    assert undeclared(json.loads(json.dumps(list(fake.records.values()))), None, "") == []
    assert undeclared({"object": "subscription", "current_period_end": 1}, None, "") == [".current_period_end"]
