"""Shopify, from `replydesk init` with one setting and one key, against a fake shop."""

import re

import pytest

from replydesk_admin.operate import reviews
from tests.support.command_line import replydesk
from tests.support.connector_scenarios import ConnectedService, ConnectorScenarios, Write, ask
from tests.support.fake_shopify import FakeShopify, connect_clock
from tests.support.fake_shopify_api import CLIENT_SECRET, CREDENTIALS, error_answer
from tests.support.harness import body, ending, notes
from tests.support.model_servers import call, reply

pytestmark = pytest.mark.slow

PROPOSE = call("submit_reply", reply="", citations=[], kind="proposal")
REFUND = "$96.00 of order #1001 (Kettle - Blue and 2 × Mug) to the Visa ending in 4242."
NEW_ADDRESS = {"address1": "9 Oak Road", "city": "Salem", "province_code": "OR", "zip": "97301", "country_code": "US"}
WRITES = {
    "refund": Write(call("refund_order", order="1001"), ("refund", "#1001", 96), "Refunded $96.00 of order #1001"),
    "cancel": Write(call("cancel_order", order="#1002"), ("cancel", "#1002"), "refunded $40.50", idempotent=False),
    "address": Write(
        call("change_shipping_address", order="#1002", **NEW_ADDRESS),
        ("address", "#1002", "9 Oak Road"),
        "Dana Reyes, 9 Oak Road, Salem, OR 97301, US",
    ),
    "return": Write(
        call("request_return", order="#1001", items=[{"name": "Mug", "quantity": 2}]),
        ("return", "#1001", [2]),
        "Requested a return of 2 × Mug",
        idempotent=False,
    ),
}


class TestShopify(ConnectorScenarios):
    @pytest.fixture
    def service(self, monkeypatch):
        with connect_clock(FakeShopify().with_two_customers(), monkeypatch) as fake:
            yield ConnectedService(
                fake,
                fake.settings,
                CREDENTIALS,
                look_up=call("get_orders"),
                fact="https://track.example/1Z999AA1",
                private=("$777", "Secret lamp", "Internal:", "shpat_", CLIENT_SECRET),
                refund=WRITES["refund"],
                others_refund=call("refund_order", order="#1003", amount=5),
            )

    @pytest.fixture(params=WRITES)
    def write(self, request):
        return WRITES[request.param]

    @pytest.fixture
    def refunds_over_50_need_staff(self, kb):
        with (kb / "replydesk.toml").open("a") as file:
            file.write('\n[actions.refund_order]\napproval = "customer"\nstaff_above = { amount = 50 }\n')

    @pytest.mark.parametrize("code", ["THROTTLED", "ACCESS_DENIED", "INTERNAL_SERVER_ERROR"])
    def test_a_person_gets_the_email_when_an_answer_of_200_holds_an_error(self, desk, service, code):
        service.fake.fail(error_answer(code), when=lambda request: "graphql" in request.path)

        asked = ask(desk, service.look_up, reply("Hello,\n\nYou have no order with us."))

        assert (ending(asked), desk.sent("reply")) == (("escalated", "look_up_failed"), [])

    def test_an_order_too_old_to_see_gives_no_source_for_saying_that_there_is_none(self, desk, service):
        service.fake.shipped.days_old = service.fake.unshipped.days_old = 61
        desk.models.always("draft", reply("Hello,\n\nYou have no order with us."))

        asked = ask(desk, service.look_up)

        told = desk.models.asked("draft")[1].inputs[-1]
        assert "may well have one" in told
        assert "<source" not in told
        assert (asked["outcome"], desk.sent("reply")) == ("escalated", [])

    def test_a_full_refund_counts_by_its_amount_and_staff_read_it_in_words(
        self, refunds_over_50_need_staff, desk, service
    ):
        asked = ask(desk, service.look_up, service.refund.call, PROPOSE)

        assert ending(asked) == ("review", "action_review")
        assert any(f"Refund {REFUND}" in re.sub(r"\s+", " ", body(mail)) for mail in asked["sent"])

    def test_a_small_refund_is_put_to_the_customer_in_words(self, refunds_over_50_need_staff, desk, service):
        ask(desk, service.look_up, call("refund_order", order="#1001", amount=12), PROPOSE)

        [mail] = desk.sent("reply")
        assert f"Refund {REFUND.replace('96', '12')}" in body(mail)
        assert service.fake.changes == []

    def test_staff_are_told_when_an_order_was_cancelled_and_its_refund_failed(self, desk, service):
        asked = ask(desk, service.look_up, WRITES["cancel"].call, PROPOSE)
        service.fake.refund_status = "FAILURE"

        reviews.submit_review(desk.services, asked["email_id"], "approve", "sam@fernway.example")
        desk.settle()

        assert (desk.ending(asked["email_id"]), desk.sent("reply")) == (("escalated", "action_unknown"), [])
        assert "cancelled the order, but does not show its refund as paid" in notes(desk.sent()[-1])

    def test_connect_names_what_the_app_lacks(self, kb, service):
        service.fake.scopes = {"read_orders", "read_returns"}
        service.fake.protected_data -= {"email"}

        tested = replydesk("connect", "shop", "--kb", kb, "--json")

        missing = ["protected customer data (Email)", "write_orders", "write_returns"]
        assert (tested.status, tested.lines[0]["missing"]) == (1, missing)
