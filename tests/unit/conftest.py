import pytest

from tests.support.model_servers import OpenAIServer


@pytest.fixture(scope="module")
def running_server():
    with OpenAIServer() as server:
        yield server


@pytest.fixture
def server(running_server):
    """A fake chat server with nothing scripted. The test fails if it sends a request that a real one would refuse."""
    running_server.reset()
    yield running_server
    assert running_server.refused == []
