"""Commands with --stack, against a stack in moto. Each test also shows that the OperatorPolicy allows its calls."""

import httpx
import pytest

from tests.support.account import STACK, Account, moto_server
from tests.support.harness import write_kb
from tests.support.model_servers import BedrockServer
from tests.support.permissions import Policies, denied
from tests.support.sam import translated

# `setup` changes how the whole region receives mail, so an administrator runs it and the policy omits these.
_SETUP_ONLY = {"ses:CreateEmailIdentity", "ses:DescribeReceiptRule", "ses:SetActiveReceiptRuleSet"}


@pytest.fixture(scope="session")
def moto_url():
    with moto_server() as url:
        yield url


@pytest.fixture
def account(moto_url, monkeypatch, tmp_path):
    httpx.post(f"{moto_url}/moto-api/reset", trust_env=False, timeout=60).raise_for_status()
    account = Account(moto_url, monkeypatch, tmp_path / "cluster.sqlite")
    yield account
    if account.parameters:
        names = account.names() | {"ConfigurationSet": STACK}
        policies = Policies(translated(), names, **account.parameters)
        grants = [
            grant for name in {"OperatorPolicy", "ApiKeyPolicy"} & set(names) for grant in policies.of_policy(name)
        ]
        assert not {need for need in denied(account.needed, grants) if need.action not in _SETUP_ONLY}


@pytest.fixture
def bedrock():
    with BedrockServer() as server:
        yield server
    assert not server.refused


@pytest.fixture
def kb(account, tmp_path, bedrock, monkeypatch):
    monkeypatch.setenv("REPLYDESK_KB", str(tmp_path / "kb"))
    account.examined = write_kb(tmp_path / "kb", bedrock)
    return account.examined
