"""No test can reach a real account, and none shares state with another."""

import gc
from pathlib import Path

import pytest

from tests.support.offline import stay_offline

stay_offline()
# The libraries make a large heap, which Python would otherwise search for garbage every 700 objects.
gc.set_threshold(50_000)

SLOW_FOLDERS = [Path(__file__).parent / name for name in ("e2e", "flow/serve", "formats")]


def pytest_itemcollected(item):
    if any(map(item.path.is_relative_to, SLOW_FOLDERS)):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLYDESK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
