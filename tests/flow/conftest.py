"""Each flow test gets a stack of its own, copied from one that was built once for its settings."""

import shutil
from contextlib import ExitStack

import pytest

from replydesk_ops.local.stack import open_stack
from tests.support.model_servers import OpenAIServer
from tests.support.office import Clock, Office, write_kb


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
                stack.follow(write_kb(folder / "kb", model_server, settings, mode))
            homes[settings, mode] = folder
        return homes[settings, mode]

    return prepare


@pytest.fixture
def office_with(prepared, model_server, home, tmp_path):
    with ExitStack() as stacks:

        def open_office(settings="", mode="auto"):
            shutil.copytree(prepared(settings, mode), tmp_path, dirs_exist_ok=True)
            model_server.reset()
            clock = Clock()
            return Office(stacks.enter_context(open_stack(home, clock)), clock, tmp_path / "kb", model_server)

        yield open_office
    assert not model_server.refused


@pytest.fixture
def office(office_with):
    return office_with()
