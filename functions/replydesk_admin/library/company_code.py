"""What `kb check` finds wrong with `tools.py` and `actions.py`, each alone or beside the other."""

from collections.abc import Iterator
from pathlib import Path

from replydesk.company.actions import describe_actions
from replydesk.domain.actions import ACTIONS_FILE
from replydesk.domain.errors import UserError
from replydesk.domain.settings import Settings, suggestion
from replydesk.models.drafting.company_tools import RESERVED, load_tools


def flaws(folder: Path, settings: Settings) -> Iterator[tuple[str, str]]:
    """Each is `tools` or `actions`, with the cause and the remedy."""
    taken = set(RESERVED)
    try:
        taken |= {tool.name for tool in load_tools(folder / "tools.py")}
    except UserError as error:
        yield "tools", str(error)
    try:
        names = {action.name for action in describe_actions(folder / ACTIONS_FILE)}
    except UserError as error:
        yield "actions", str(error)
        return
    for name in sorted(names & taken):
        yield "actions", f"{name}() has the name of a tool, so the model could not tell them apart. Rename it."
    for name in sorted(settings.actions.keys() - names):
        remedy = suggestion(name, names) if names else "Remove that table from replydesk.toml."
        yield "actions", f"[actions.{name}] names no function in {ACTIONS_FILE}. {remedy}"
