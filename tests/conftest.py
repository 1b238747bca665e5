"""Setup for all tests: none can reach a real account, and none shares state with another."""

import gc
import io
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from replydesk.runtime import telemetry
from tests.support.offline import stay_offline

pytest_plugins = ["tests.support.databases"]

stay_offline()
# The libraries make a large heap, and by default Python would start a garbage collection every 700 allocations.
gc.set_threshold(50_000)
# The process's one logger keeps the first stdout that it sees. A test's captured stdout would later be closed.
telemetry.logger().registered_handler.setStream(io.StringIO())

# Property tests draw the same examples on every run and are never timed. `--hypothesis-profile long` draws many
# more, and other ones for each `--hypothesis-seed`.
settings.register_profile(
    "quick", max_examples=100, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=3000, derandomize=False)
settings.load_profile("quick")

_LONG_FLOWS = (
    *("all_clear", "console_settings", "customers", "eval_conversations", "eval_and_replay", "full_disk", "previews"),
    *("read_model", "real_mail", "retention", "roles", "stream", "sync"),
)
_SLOW = ("e2e", "formats", "flow/serve", *(f"flow/test_{name}.py" for name in _LONG_FLOWS))
SLOW_PATHS = [Path(__file__).parent / name for name in _SLOW]


def pytest_itemcollected(item):
    if any(map(item.path.is_relative_to, SLOW_PATHS)):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLYDESK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
