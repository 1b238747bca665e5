"""How a call to a look-up or an action can end.

The child process that runs the company's Python sends most of these to its parent. They carry no type tag: each class
has a different set of fields, and the parent tells them apart by that.
"""

from typing import Any, NamedTuple

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from replydesk.domain.actions import CallStatus

MAX_RESULT = 4_000
"""The most characters that are kept of an action's result."""


class _ChildMessage(BaseModel, frozen=True, extra="forbid"): ...


class FunctionSpec(_ChildMessage, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON schema of the arguments that a model may give."""
    bound: tuple[str, ...]
    """The parameters that only code may fill in, such as `customer`."""


class Loaded(_ChildMessage, frozen=True):
    functions: tuple[FunctionSpec, ...]


class LoadFailed(_ChildMessage, frozen=True):
    """The file does not load, so nothing was called."""

    problem: str


class InvalidArguments(_ChildMessage, frozen=True):
    """The arguments do not fit the function, so it was not called."""

    errors: str


class Returned(_ChildMessage, frozen=True):
    text: str
    """The return value: a string unchanged, and anything else as JSON."""
    arguments: tuple[str, ...]
    """The argument values that the function received, including defaults."""


class Declined(_ChildMessage, frozen=True):
    """The function refused, with a reason meant for the customer. An action that refuses has changed nothing."""

    why: str


class Raised(_ChildMessage, frozen=True):
    """The function raised an unexpected exception. Its message may hold anything, so no model may see it."""

    type: str
    message: str
    line: int | None = None
    """The last line of the company's file in the traceback."""


class TimedOut(_ChildMessage, frozen=True):
    """The call ran out of time and was killed. It may have done any part of its work."""


class Crashed(_ChildMessage, frozen=True):
    """The child process exited without replying."""

    status: int


CallResult = Returned | Declined | Raised | InvalidArguments | LoadFailed | TimedOut | Crashed
ChildReply = Loaded | CallResult
CHILD_REPLY: TypeAdapter[ChildReply] = TypeAdapter(ChildReply)


class CheckedCall(NamedTuple):
    """A proposed call that has passed its checks."""

    arguments: dict[str, JsonValue]
    """What will run. A connector fills in what the model left open, such as the amount of a full refund."""
    summary: str = ""
    """The call as one sentence of plain text, or nothing if its source cannot put it into words."""


class ActionResult(NamedTuple):
    """How a call to an action ended, and the result or error that it gave."""

    status: CallStatus
    text: str
    log_summary: str = "was refused when it was called again"
    """Why the call did not return, in words that are safe to log. `text` is not, as it may hold customer data."""
    final: bool = False
    """The call must not be made again, even if its action is idempotent."""


class ServiceFailed(Exception):
    """A connector got no usable answer: its service is down or throttled, or its secret is missing or refused.

    Nothing follows about the record, nor about whether a write took effect. The message goes to the log and to staff,
    so it is written by us, and never quotes the service, a secret or a customer. `final` means that trying again
    cannot help, or could do harm.
    """

    def __init__(self, message: str, *, final: bool = False) -> None:
        super().__init__(message)
        self.final = final


def describe_validation_error(error: ValidationError) -> str:
    """Describe what is wrong with a model's arguments, in words for the model."""
    return "; ".join(f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()[:5])
