"""Checks a company's `tools.py`, `actions.py` and connectors for `kb check`, both separately and against each other."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from replydesk.actions.wording import PLACEHOLDER
from replydesk.agent.drafting.company_tools import CompanyTool, load_tools
from replydesk.domain.actions import ACTIONS_FILE, Action
from replydesk.domain.connectors import BUILT_IN_TOOLS
from replydesk.domain.errors import UserError, did_you_mean
from replydesk.domain.settings import Settings
from replydesk.tools.actions import describe_actions
from replydesk.tools.functions import Functions
from replydesk_admin.ingest.settings_file import staff_above_mistakes


def check_company_code(folder: Path, settings: Settings) -> Iterator[tuple[str, str]]:
    """Yields each problem as a pair: "tools" or "actions", and a message with the cause and the fix."""
    taken, functions = set(BUILT_IN_TOOLS), Functions.of(folder / "tools.py", settings)
    try:
        tools = load_tools(functions)
    except UserError as error:
        yield "tools", str(error)
    else:
        taken |= {tool.name for tool in tools}
        yield from (("tools", problem) for problem in _tool_problems(tools, settings))
    try:
        actions = [action for action, _ in functions.actions().values()]
    except UserError as error:
        yield "actions", str(error)
        return
    names = {action.name for action in actions}
    yield from (("actions", problem) for problem in _unknown_parameters(actions, settings))
    for name in sorted(names & taken):
        yield "actions", f"{name}() has the name of a tool, so the model could not tell them apart. Rename it."
    yield from (("actions", f"staff_above: {each.reason}") for each in staff_above_mistakes(settings, actions))
    # The sample's settings name the sample's actions, which are left out once there is a connector.
    names |= {action.name for action in describe_actions(folder / ACTIONS_FILE)}
    yield from (("actions", problem) for problem in _unknown_tables("actions", settings, names))


def _tool_problems(tools: Sequence[CompanyTool], settings: Settings) -> Iterator[str]:
    for tool in tools:
        if not (tool.takes_customer or settings.is_public_tool(tool.name)):
            yield (
                f"{tool.name}() takes no `customer`, so it could show anyone's data, and is not offered. Add that "
                f"parameter, or if anyone may see what it returns, set `public = true` under [tools.{tool.name}]."
            )
    yield from _unknown_tables("tools", settings, {tool.name for tool in tools})


def _unknown_tables(kind: str, settings: Settings, functions: set[str]) -> Iterator[str]:
    elsewhere = " or of a connector" if settings.connectors else ""
    for name in sorted(set(getattr(settings, kind)) - functions):
        remedy = did_you_mean(name, functions) if functions else "Remove that table from replydesk.toml."
        yield f"[{kind}.{name}] names no function in {kind}.py{elsewhere}. {remedy}"


def _unknown_parameters(actions: Iterable[Action], settings: Settings) -> Iterator[str]:
    """Finds each sentence in `labels` that names a parameter that its action does not have."""
    for action in actions:
        known = action.parameters.get("properties", {})
        for language, phrases in settings.wording.items():
            for key in PLACEHOLDER.findall(phrases.labels.get(action.name, "")):
                if key not in known:
                    place = f"`labels` in [wording.{language}]"
                    remedy = did_you_mean(key, known) if known else "Remove it."
                    yield f"{place} names {key!r}, which is no parameter of {action.name}(). {remedy}"
