"""No test can reach a real account, and none shares state with another."""

import pytest

from tests.support.offline import stay_offline

stay_offline()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLYDESK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
