"""The company's `tools.py` or `actions.py`, as a source of functions."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from replydesk.domain.actions import ACTIONS_FILE, Action, ActionCall
from replydesk.tools.actions import call_action, describe_actions
from replydesk.tools.code import open_code
from replydesk.tools.results import ActionResult, CallResult, FunctionSpec

_SAMPLE_HASHES = {
    "575badd8e4cf2fd934d2c24cdd146767365e2abd734b029cbe187b55bab0dcb9",
    "532b4f54182a6cd33419a6a2d39558634618867b3bb3b93e723f31049c137956",
}
"""The SHA-256 of the two files that `replydesk init` writes. A test fails if either changes."""


@dataclass(frozen=True)
class PythonFile:
    path: Path

    @property
    def label(self) -> str:
        return self.path.name

    @property
    def is_unchanged_sample(self) -> bool:
        with suppress(OSError):
            return hashlib.sha256(self.path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() in _SAMPLE_HASHES
        return False

    def look_ups(self, seconds: float) -> tuple[FunctionSpec, ...]:
        return () if self.path.name == ACTIONS_FILE else open_code(self.path).functions(seconds)

    def actions(self) -> tuple[Action, ...]:
        return describe_actions(self.path) if self.path.name == ACTIONS_FILE else ()

    def look_up(self, name: str, arguments: object, customer: str | None, seconds: float) -> CallResult:
        return open_code(self.path).call(name, arguments, {"customer": customer}, seconds)

    def check(self, call: ActionCall, customer: str | None, seconds: float) -> None:
        """Only the act step has `actions.py`, so it cannot be asked about a proposal."""

    def act(self, call: ActionCall, customer: str, key: str) -> ActionResult:
        return call_action(self.path, call, customer, key)
