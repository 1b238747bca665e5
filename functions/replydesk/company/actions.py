"""The company's functions in `kb/actions.py`. Only the act step calls them; a build reads what they are."""

from pathlib import Path

from replydesk.company.code import open_code
from replydesk.domain.actions import Action


def describe_actions(path: Path) -> tuple[Action, ...]:
    """No file means no actions. Raises UserError if it does not load, or one of its functions cannot be an action."""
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
