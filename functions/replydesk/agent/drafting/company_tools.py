"""Loads the look-ups of the company's `tools.py` and of its connectors, to offer them to the model as tools."""

from dataclasses import dataclass

from pydantic import BaseModel

from replydesk.agent.drafting.schemas import schema_for_function
from replydesk.domain.connectors import BUILT_IN_TOOLS, CUSTOMER
from replydesk.domain.errors import UserError
from replydesk.tools.code import LOAD_SECONDS
from replydesk.tools.functions import Functions
from replydesk.tools.results import FunctionSpec
from replydesk.tools.source import FunctionSource


@dataclass(frozen=True)
class CompanyTool:
    name: str
    source: FunctionSource
    schema: type[BaseModel]
    """Describes the function to the model. It validates nothing: the function's source does that."""
    takes_customer: bool
    required: list[str]
    """The names of the arguments that the model must give."""


def load_tools(functions: Functions, seconds: float = LOAD_SECONDS) -> tuple[CompanyTool, ...]:
    """Return a tool for each look-up. Raises UserError if one cannot be offered."""
    return tuple(_make_tool(source, function) for function, source in functions.look_ups(seconds))


def _make_tool(source: FunctionSource, function: FunctionSpec) -> CompanyTool:
    if function.name in BUILT_IN_TOOLS:
        raise UserError(f"{source.label}: {function.name}() has the name of a built-in tool. Rename it.")
    schema = schema_for_function(function.description, function.parameters)
    return CompanyTool(
        function.name, source, schema, CUSTOMER in function.bound, function.parameters.get("required", [])
    )
