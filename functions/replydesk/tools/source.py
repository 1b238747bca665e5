"""What every source of look-ups and actions provides, whether it is the company's Python or a connector."""

from typing import Protocol

from replydesk.domain.actions import Action, ActionCall
from replydesk.tools.results import ActionResult, CallResult, CheckedCall, Declined, FunctionSpec


class FunctionSource(Protocol):
    """`customer` is the sender's authenticated address, or None if that is in doubt. `seconds` is a time limit."""

    @property
    def label(self) -> str:
        """Names the source in a message, as in `tools.py` or `[connectors.billing]`."""

    def look_ups(self, seconds: float) -> tuple[FunctionSpec, ...]:
        """Describe the look-ups. Raises UserError if they cannot be loaded."""

    def actions(self) -> tuple[Action, ...]:
        """Describe the actions. Raises UserError if they cannot be loaded."""

    def look_up(self, name: str, arguments: object, customer: str | None, seconds: float) -> CallResult:
        """Make a look-up with a model's arguments. A connector raises ServiceFailed if it gets no answer."""

    def check(self, call: ActionCall, customer: str | None, seconds: float) -> CheckedCall | Declined | None:
        """Check a proposed call by reading only. Return None if this source cannot tell whose record it names."""

    def act(self, call: ActionCall, customer: str, key: str) -> ActionResult:
        """Make an approved call. `key` names this one call, and is the same when it is made again."""
