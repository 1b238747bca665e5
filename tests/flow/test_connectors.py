"""Stripe and an HTTP API, each from `replydesk init` with one setting and one key, against its fake."""

import pytest

from tests.support import fake_api, fake_stripe
from tests.support.connector_scenarios import (
    PROPOSAL_IS_WHOLE,
    ConnectedService,
    ConnectorScenarios,
    Write,
    ask,
    tell_result,
)
from tests.support.model_servers import call

pytestmark = pytest.mark.slow


class TestStripe(ConnectorScenarios):
    @pytest.fixture
    def service(self):
        with fake_stripe.FakeStripe().with_two_customers() as fake:
            refunded = "Refunded $96.00 of payment FW-1188 to the Visa ending in 4242."
            yield ConnectedService(
                fake,
                fake.settings,
                fake_stripe.KEY,
                look_up=call("get_billing"),
                fact="https://invoice.stripe.example/FW-1188",
                private=("777", "Secret plan", "Internal:"),
                refund=Write(call("refund_payment", payment="FW-1188"), ("refund", fake.payment["id"], 9600), refunded),
                others_refund=call("refund_payment", payment=fake.other_payment["id"], amount=5),
            )

    @pytest.fixture(params=["refund", "cancel", "resume"])
    def write(self, service, request):
        plan = service.fake.plan
        if request.param == "refund":
            return service.refund
        plan["cancel_at_period_end"] = request.param == "resume"
        proposal = call(f"{request.param}_subscription", subscription=plan["id"])
        return Write(proposal, (request.param, plan["id"]), "28 March 2027")

    @pytest.mark.parametrize(("amount", "refunded"), [({}, []), ({"amount": 50}, [5000])], ids=["full", "small"])
    def test_a_full_refund_cannot_avoid_staff_by_naming_no_amount(self, desk, service, amount, refunded):
        with (desk.kb / "replydesk.toml").open("a") as file:
            file.write('\n[actions.refund_payment]\napproval = "none"\nstaff_above = { amount = 50 }\n')
        desk.stack.publish_folder(desk.kb)
        desk.models.always("draft", tell_result)

        asked = ask(desk, call("refund_payment", payment="FW-1188", **amount), PROPOSAL_IS_WHOLE)

        assert asked["outcome"] == ("replied" if refunded else "review")
        assert [change[2] for change in service.fake.changes] == refunded


class TestHttp(ConnectorScenarios):
    @pytest.fixture
    def service(self):
        with fake_api.FakeApi() as fake:
            yield ConnectedService(
                fake,
                fake.settings,
                fake_api.KEY,
                look_up=call("get_order", order="W-5521"),
                fact="https://track.example/W-5521",
                private=("777", "Internal:"),
                refund=Write(
                    call("refund_order", order="W-5521", amount=96), ("refund", "W-5521", 96), "Refunded: 96."
                ),
                others_refund=call("refund_order", order="W-7001", amount=5),
            )

    @pytest.fixture(params=["refund", "cancel"])
    def write(self, service, request):
        cancel = Write(call("cancel_order", order="W-5521"), ("cancel", "W-5521"), "cancelled", idempotent=False)
        return service.refund if request.param == "refund" else cancel
