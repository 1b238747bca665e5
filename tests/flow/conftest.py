"""Each flow test gets a stack of its own, copied from one that was built once for its settings."""

import shutil
from contextlib import ExitStack

import pytest

from replydesk_ops.local.aws import LocalAws
from replydesk_ops.local.stack import open_stack
from replydesk_ops.local.template import load_template
from tests.support import fake_actions
from tests.support.harness import Clock, Harness, write_kb
from tests.support.model_servers import OpenAIServer
from tests.support.permissions import Policies, denied, needs_of


@pytest.fixture(scope="session")
def model_server():
    with OpenAIServer() as server:
        yield server


@pytest.fixture(scope="session")
def prepared(model_server, tmp_path_factory):
    homes = {}

    def prepare(settings, mode):
        if (settings, mode) not in homes:
            folder = tmp_path_factory.mktemp("prepared")
            with open_stack(folder / "home", Clock()) as stack:
                stack.publish_folder(write_kb(folder / "kb", model_server, settings, mode))
            homes[settings, mode] = folder
        return homes[settings, mode]

    return prepare


@pytest.fixture
def opener():
    return open_stack


@pytest.fixture
def harness_with(prepared, opener, model_server, home, tmp_path, request):
    with ExitStack() as stacks:

        def open_harness(settings="", mode="auto"):
            shutil.copytree(prepared(settings, mode), tmp_path, dirs_exist_ok=True)
            model_server.reset()
            clock = Clock()
            harness = Harness(stacks.enter_context(opener(home, clock)), clock, tmp_path / "kb", model_server)
            if request.node.get_closest_marker("databases"):
                harness.stack.stream.catch_up()  # So that the test's mail comes through the stream, and not the fill.
            return harness

        yield open_harness
    assert not model_server.refused


@pytest.fixture
def harness(harness_with):
    return harness_with()


@pytest.fixture
def shop_with(harness_with):
    def open_shop(mode="auto", settings=""):
        harness = harness_with(settings + fake_actions.RULES, mode)
        fake_actions.call_log(harness.services).unlink(missing_ok=True)
        harness.models.always("triage", fake_actions.triage)
        harness.models.always("draft", fake_actions.draft)
        return harness

    return open_shop


@pytest.fixture
def shop(shop_with):
    return shop_with()


@pytest.fixture(autouse=True)
def within_roles(monkeypatch):
    """Every flow test also shows that each function's role allows the calls that it made."""
    template, handle, calls = load_template(), LocalAws.handle, []
    monkeypatch.setattr(LocalAws, "handle", lambda aws, call: calls.append(call) or handle(aws, call))
    yield
    # The tests send from several addresses, so allow any. test_roles.py checks that a role is limited to one.
    policies = Policies(template.document, Address="*")
    for name in {call.caller for call in calls} & {*template.functions, "projector", "database_setup"}:
        needed = {need for call in calls if call.caller == name for need in needs_of(call)}
        assert not denied(needed, policies.of_function(name)), f"template.yaml does not let {name} do this"
