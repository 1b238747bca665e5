"""Checks the Cognito calls that add and remove users against Cognito's API model and the policies that allow them."""

import re

import pytest
from botocore.stub import ANY, Stubber

from replydesk.runtime.wiring import dummy_session
from replydesk_admin.operate.user_pool import UserPool
from replydesk_ops.local.template import load_template
from tests.support.permissions import Policies, denied, needs

KIM, POOL = "kim@acme.example", "us-east-1_pool"
WHO = {"UserPoolId": POOL, "Username": KIM}
BY_MAIL = WHO | {"DesiredDeliveryMediums": ["EMAIL"], "TemporaryPassword": ANY}


@pytest.fixture
def cognito():
    client, made = dummy_session().client("cognito-idp"), []
    client.meta.events.register(
        "provide-client-params", lambda params, model, **_: made.extend(needs("cognito-idp", model.name, params))
    )
    with Stubber(client) as stub:
        yield stub
        stub.assert_no_pending_responses()
    policies = Policies(load_template().document, {"UserPool": POOL}, Address="*", Console="cognito")
    assert made
    assert not denied(made, policies.of_policy("OperatorPolicy"))
    assert not denied(made, policies.of_function("console"))


def test_somebody_new_is_invited_with_their_address_verified(cognito):
    attributes = [{"Name": "email", "Value": KIM}, {"Name": "email_verified", "Value": "true"}]
    cognito.add_client_error("admin_get_user", "UserNotFoundException")
    cognito.add_response("admin_create_user", {}, BY_MAIL | {"UserAttributes": attributes})

    assert UserPool(cognito.client, POOL).invite(KIM)


def test_an_invitation_is_resent_only_until_it_is_accepted(cognito):
    cognito.add_response("admin_get_user", {"Username": KIM, "UserStatus": "FORCE_CHANGE_PASSWORD"}, WHO)
    cognito.add_response("admin_create_user", {}, BY_MAIL | {"MessageAction": "RESEND"})
    cognito.add_response("admin_get_user", {"Username": KIM, "UserStatus": "CONFIRMED"}, WHO)

    assert [UserPool(cognito.client, POOL).invite(KIM) for _ in range(2)] == [True, False]


def test_removing_twice_is_no_error(cognito):
    cognito.add_response("admin_delete_user", {}, WHO)
    cognito.add_client_error("admin_delete_user", "UserNotFoundException")

    assert [UserPool(cognito.client, POOL).remove(KIM) for _ in range(2)] == [True, False]


def test_each_temporary_password_is_new_meets_the_pools_policy_and_survives_html(cognito):
    policy = load_template().document["Resources"]["UserPool"]["Properties"]["Policies"]["PasswordPolicy"]
    passwords = []
    cognito.client.meta.events.register(
        "provide-client-params.*.AdminCreateUser", lambda params, **_: passwords.append(params["TemporaryPassword"])
    )
    for _ in range(50):
        cognito.add_response("admin_get_user", {"Username": KIM, "UserStatus": "FORCE_CHANGE_PASSWORD"})
        cognito.add_response("admin_create_user", {})
        UserPool(cognito.client, POOL).invite(KIM)

    assert len(set(passwords)) == 50
    for password in passwords:
        assert len(password) >= policy["MinimumLength"]
        assert re.fullmatch(r"[A-Za-z0-9-]+", password)
        assert all(re.search(kind, password) for kind in ("[A-Z]", "[a-z]", "[0-9]", "-"))
