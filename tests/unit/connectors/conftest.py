import pytest

from tests.support.connectors import skip_pauses


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    skip_pauses(monkeypatch)
