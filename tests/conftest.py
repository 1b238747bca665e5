"""No test can reach a real account, and none shares state with another."""

import gc

import pytest

from tests.support.offline import stay_offline

stay_offline()
# The libraries make a large heap, which Python would otherwise search for garbage every 700 objects.
gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLYDESK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
