"""Connectors' settings, their secrets, and how their functions join those of the company's Python."""

import json
import shutil
import subprocess
import sys

import pytest

from replydesk.domain.errors import UserError
from replydesk.tools.code import CompanyCode
from replydesk.tools.connectors.secrets import EnvironmentSecrets
from replydesk.tools.functions import Functions, with_connector_actions
from replydesk.tools.results import ServiceFailed
from replydesk_admin.ingest.company_code import check_company_code
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_ops import paths
from tests.support import fake_stripe
from tests.support.command_line import replydesk
from tests.support.connectors import Caller, parse_settings

STRIPE = '[connectors.billing]\nkind = "stripe"\n'
REFUNDS = STRIPE + 'actions = ["refund_payment"]\n'
HTTP = '[connectors.crm]\nkind = "http"\nbase_url = "https://api.acme.example"\n'
CALL = HTTP + '[connectors.crm.calls.it]\ndescription = "It."\n'
GET = CALL + 'fields = ["plan"]\n'
OTHER = '\n[connectors.crm.calls.find]\ndescription = "Find."\nfields = ["id"]\nrequest = '


@pytest.fixture
def folder(tmp_path):
    def write(settings):
        (tmp_path / "support").mkdir(exist_ok=True)
        (tmp_path / "replydesk.toml").write_text(settings)
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (STRIPE + 'actions = ["refund"]', "no action 'refund'. Choose from: refund_payment, cancel_subscription"),
        (STRIPE + 'actions = ["get_billing"]', "no action 'get_billing'"),
        (STRIPE + 'action = ["refund_payment"]', "Did you mean 'actions'"),
        (STRIPE + 'base_url = "https://api.acme.example"', "can only be a fake on 127.0.0.1"),
        (STRIPE + 'shop = "acme.myshopify.com"', "only for kind = 'shopify'"),
        (STRIPE + STRIPE.replace("billing", "more"), "billing and more both have get_billing"),
        (STRIPE.replace("billing", "my-billing"), "cannot name a connector"),
        (STRIPE.replace("stripe", "paypal"), "'stripe', 'shopify' or 'http'"),
        (STRIPE.replace("stripe", "shopify"), "needs `shop`"),
        (STRIPE.replace("stripe", "shopify") + 'shop = "acme.myshopify.com.evil.example"', "not a shop's domain"),
        (HTTP, "needs `base_url`, and a"),
        (HTTP + 'header = "X-Key: abc123"', "{secret}"),
        (GET + 'request = "/plan"', "does not start with one of GET"),
        (GET + 'request = "GET https://elsewhere.example/plan"', "only the path"),
        (GET + 'request = "GET //elsewhere.example/plan"', "only the path"),
        (GET + 'request = "GET /plan/{customer"', "cannot hold '{'"),
        (GET + 'request = "GET /plan HTTP/1.1"', "cannot hold ' '"),
        (GET + 'request = "GET /a/../plan"', "has . or .."),
        (GET + 'request = "GET /plan/{customer_email}"', "Write {customer}"),
        (GET + 'request = "GET /plan"\nidempotent = true', "takes no `idempotent`"),
        (GET + 'request = "GET /plan"\nfeilds = []', "Did you mean 'fields'"),
        (GET + 'request = "GET /plan"\nparameters = { customer = "string" }', "code fills in {customer}"),
        (GET + 'request = "GET /plan"\nparameters = { seats = "int" }', "'integer'"),
        (GET.replace("calls.it", "calls.hand_over") + 'request = "GET /plan"', "built-in tool"),
        (CALL + 'request = "GET /plan"', "needs `fields`"),
        (CALL + 'request = "POST /plan"\nbody = { a = 1 }\nparameters = { b = "string" }', "nor `body` has {b}"),
        (CALL + 'request = "POST /{id}"\ncheck = "fnid"', "must name a GET"),
        (CALL + 'request = "POST /{id}"\ncheck = "find"' + OTHER + '"GET /{id}"', "with {customer} or `owner`"),
        (CALL + 'request = "POST /{id}"\ncheck = "find"' + OTHER + '"GET /{customer}"', "cannot check the record"),
    ],
)
def test_a_mistake_in_the_settings_is_explained_in_one_line(folder, settings, message):
    with pytest.raises(UserError) as error:
        load_settings(folder(settings))
    assert message in str(error.value)
    assert "\n" not in str(error.value)


def test_no_action_is_offered_until_it_is_listed_and_then_it_needs_staff():
    assert with_connector_actions((), parse_settings(STRIPE + CALL + 'request = "DELETE /{customer}"')) == ()
    [action] = with_connector_actions((), settings := parse_settings(REFUNDS))
    assert (action.name, settings.action(action.name).approval) == ("refund_payment", "staff")


def test_a_waiting_call_does_not_fit_an_action_whose_request_has_changed():
    listed = CALL.replace("base_url", 'actions = ["it"]\nbase_url') + 'request = "POST /pause/{customer}"\n'
    variants = (listed, listed.replace("pause", "close"), listed.replace("api.", "new."), listed + "body = { a = 1 }")
    assert len({with_connector_actions((), parse_settings(each))[0].signature for each in variants}) == 4


def test_a_call_with_no_customer_is_a_problem_unless_it_is_public(folder):
    settings = GET + 'request = "GET /prices"\n'
    [(_, problem)] = check_company_code(folder(settings), parse_settings(settings))

    assert "set `public = true` under [tools.it]" in problem
    assert not list(check_company_code(folder(settings), parse_settings(settings + "[tools.it]\npublic = true")))


def test_the_samples_give_way_to_a_connector_until_they_are_edited(tmp_path):
    for name in ("tools.py", "actions.py"):
        shutil.copy(paths.bundled("kb") / name, tmp_path)
    tools, settings = tmp_path / "tools.py", parse_settings(REFUNDS)

    assert len(Functions.of(tools, parse_settings("")).files) == 2
    assert not Functions.of(tools, settings).files, "after a change to a sample, add its hash to tools/python_file.py"
    (tmp_path / "actions.py").write_text((tmp_path / "actions.py").read_text() + "# Ours now.\n")
    with pytest.raises(UserError, match=r"actions.py and \[connectors.billing\] both have refund_payment"):
        Functions.of(tools, settings).actions()


def test_python_look_ups_are_offered_beside_a_connectors_unless_they_share_a_name(tmp_path):
    (tools := tmp_path / "tools.py").write_text('def refund_payment(customer):\n    "Mine."')

    names = [spec.name for spec, _ in Functions.of(tools, parse_settings(STRIPE)).look_ups()]
    assert names == ["refund_payment", "get_billing"]
    with pytest.raises(UserError, match="both have refund_payment"):
        Functions.of(tools, parse_settings(REFUNDS)).look_ups()


def test_describing_a_connector_loads_no_library_for_calling_it():
    settings = parse_settings(REFUNDS + GET + 'request = "GET /"')
    program = f"""
import sys
from replydesk.domain.settings import Settings
from replydesk.tools.functions import with_connector_actions
with_connector_actions((), Settings.model_validate_json({settings.model_dump_json()!r}))
print(sorted({{"stripe", "httpx", "requests"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_actions_use_the_second_secret_if_there_is_one_and_look_ups_never_do(monkeypatch):
    table, secrets = parse_settings(STRIPE).connectors["billing"], EnvironmentSecrets()
    monkeypatch.setenv("REPLYDESK_WRITE_SECRET_BILLING", "second")
    with pytest.raises(ServiceFailed, match="Set REPLYDESK_SECRET_BILLING"):
        secrets.get("billing", table, "read")
    monkeypatch.setenv("REPLYDESK_SECRET_BILLING", "first\n")

    assert [secrets.get("billing", table, purpose) for purpose in ("read", "write")] == ["first", "second"]
    monkeypatch.delenv("REPLYDESK_WRITE_SECRET_BILLING")
    assert secrets.get("billing", table, "write") == "first"


def test_the_companys_python_is_not_handed_a_connectors_secret(tmp_path, monkeypatch):
    for name in ("REPLYDESK_SECRET_BILLING", "REPLYDESK_WRITE_SECRET_BILLING", "THEIR_OWN_KEY"):
        monkeypatch.setenv(name, "dummy-value")
    source = (
        'import os\ndef names():\n    "Names."\n    return [k for k in os.environ if os.environ[k] == "dummy-value"]'
    )
    assert json.loads(CompanyCode(tmp_path / "tools.py", source).call("names", {}, {}, 30).text) == ["THEIR_OWN_KEY"]


def test_a_stack_never_sends_a_key_to_a_test_address():
    with fake_stripe.FakeStripe() as fake, pytest.raises(ServiceFailed, match="only for tests"):
        Caller(fake.settings, fake_stripe.KEY, public_only=True).look_up("get_billing")
    assert not fake.requests


def test_connect_tests_a_piped_key_and_says_what_it_lacks(folder):
    with fake_stripe.FakeStripe() as fake:
        command = ("connect", "billing", "--kb", folder(fake.settings))
        reading = replydesk(*command, typed=f"{fake_stripe.READ_KEY}\n")
        writing = replydesk(*command, "--write", "--json", typed=fake_stripe.READ_KEY)
        mistakes = [replydesk(*command, typed=typed) for typed in ("", "rk_one\nrk_two", "rk_wrong")]

    assert (reading.status, writing.status) == (0, 1)
    assert "REPLYDESK_WRITE_SECRET_BILLING" in reading.out
    assert ("It was only tested." in reading.out, "REPLYDESK_SECRET_BILLING" in mistakes[0].err) == (True, True)
    assert writing.lines[0]["missing"] == ["Charges and Refunds: Write", "Subscriptions: Write"]
    assert [each.status for each in mistakes] == [2, 2, 2]
    assert not any("rk_" in each.out + each.err for each in (reading, writing, *mistakes))
    assert "Did you mean 'billing'?" in replydesk("connect", "biling", *command[2:]).err
