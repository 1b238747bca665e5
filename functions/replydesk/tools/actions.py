"""Describes and calls the actions in `kb/actions.py`. A build describes them, and only the act step calls them."""

from pathlib import Path

from replydesk.domain.actions import Action, ActionCall
from replydesk.tools.code import open_code
from replydesk.tools.results import (
    MAX_RESULT,
    ActionResult,
    Declined,
    InvalidArguments,
    LoadFailed,
    Raised,
    Returned,
    TimedOut,
)

CALL_SECONDS = 60


def describe_actions(path: Path) -> tuple[Action, ...]:
    """Return the actions in the file, or none if there is no file.

    Raises UserError if the file does not load, or if one of its functions cannot be an action.
    """
    if not path.exists():
        return ()
    return tuple(
        Action(
            name=function.name,
            description=function.description,
            parameters=function.parameters,
            takes_customer="customer" in function.bound,
            idempotent="idempotency_key" in function.bound,
        )
        for function in open_code(path).functions()
    )


def call_action(path: Path, call: ActionCall, customer: str, key: str) -> ActionResult:
    """Call an approved action. Its arguments are validated again first, against the function's current signature."""
    match open_code(path).call(call.name, call.arguments, {"customer": customer, "idempotency_key": key}, CALL_SECONDS):
        case Returned(text=text):
            return ActionResult("done", "" if text == "null" else text[:MAX_RESULT])
        case Declined(why=why):
            return ActionResult("refused", why[:MAX_RESULT])
        case InvalidArguments(errors=problem) | LoadFailed(problem=problem):
            return ActionResult("void", problem[:MAX_RESULT], "could not be called again")
        case Raised(type=kind, message=message):
            return ActionResult("unknown", f"{kind}: {message}"[:MAX_RESULT], f"raised {kind}")
        case TimedOut():
            return ActionResult("unknown", f"It was stopped after {CALL_SECONDS} s.", "timed out")
    return ActionResult("unknown", "Its process crashed.", "crashed")
