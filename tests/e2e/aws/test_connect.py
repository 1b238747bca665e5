"""`connect` and `doctor` on a stack, and which function may read which of a connector's secrets."""

import json
from dataclasses import replace

import pytest

from replydesk.tools.functions import open_connector
from replydesk.tools.results import ServiceFailed
from replydesk_ops.deploy.connector_checks import connectors
from replydesk_ops.deploy.release_checks import release_problems
from replydesk_ops.deploy.stack import open_deployment
from replydesk_ops.local.template import load_template
from tests.support.account import STACK, on_stack
from tests.support.command_line import replydesk
from tests.support.connectors import parse_settings
from tests.support.fake_api import FakeApi
from tests.support.fake_service import CUSTOMER
from tests.support.fake_stripe import KEY, READ_KEY, FakeStripe
from tests.support.permissions import Policies, denied, needs
from tests.support.sam import translated


@pytest.fixture
def stripe(account, kb):
    account.deploy()
    with FakeStripe().with_two_customers() as fake:
        with (kb / "replydesk.toml").open("a") as file:
            file.write(fake.settings)
        yield fake


def connect(key, *options):
    return replydesk("connect", "billing", "--stack", STACK, *options, typed=key)


def doctor():
    with open_deployment(STACK) as deployment:
        return connectors(deployment)


def secrets(account):
    with account.as_aws():
        return sorted(each["Name"] for each in account.client("secretsmanager").list_secrets()["SecretList"])


def test_keys_are_tested_and_stored_with_no_deploy_and_doctor_says_what_is_missing(account, stripe):
    assert doctor().status == "skip"
    on_stack("kb", "publish")
    assert "No key is stored" in doctor().detail
    assert (connect("rk_test_wrong").status, secrets(account)) == (2, [])

    assert "safer" in connect(KEY).out
    assert doctor().detail.startswith("billing: One key serves both")
    assert "Charges and Refunds: Write" in connect(READ_KEY).out
    assert (doctor().status, "--write" in doctor().remedy) == ("fail", True)
    assert json.loads(connect(KEY, "--write", "--json").out)["missing"] == []
    assert doctor().detail.startswith("billing: Both keys work.")
    del stripe.keys[READ_KEY]
    assert "does not accept the key" in doctor().detail
    assert not stripe.changes


def test_only_draft_and_act_may_read_a_key_and_only_act_the_one_that_writes(account, stripe):
    connect(READ_KEY)
    connect(KEY, "--write")
    template = translated()
    policies = Policies(template, {"Table": account.names()["Table"]}, **account.parameters)
    functions = {*load_template().functions, "console"}

    def readers(secret):
        wanted = needs("secretsmanager", "GetSecretValue", {"SecretId": secret})
        return {name for name in functions if not denied(wanted, policies.of_function(name))}

    assert [readers(secret) for secret in secrets(account)] == [{"draft", "act"}, {"act"}]


def test_a_stored_key_is_not_sent_to_an_address_that_the_settings_name_later(stripe):
    connect(KEY)
    with FakeApi() as elsewhere, open_deployment(STACK) as deployment:
        settings = parse_settings(elsewhere.settings.replace("connectors.shop", "connectors.billing"))
        moved = open_connector("billing", settings, deployment.services.connector_secrets)
        with pytest.raises(ServiceFailed, match="was stored for"):
            moved.look_up("list_orders", {}, CUSTOMER, 5)
    assert not elsewhere.requests


def test_a_release_with_a_test_address_or_a_private_one_cannot_go_live_on_aws(stripe):
    with FakeApi() as api, open_deployment(STACK) as deployment:
        problems = release_problems(parse_settings(stripe.settings + api.settings), replace(deployment, emulated=False))
    assert [problem.split()[0] for problem in problems[-2:]] == ["[connectors.billing]", "[connectors.shop]"]
