"""The company's own functions in `kb/tools.py`, as tools.

A parameter named `customer` is filled in here with the authenticated address. The model never sees it, so no
email can talk the model into looking up somebody else.
"""

import inspect
import json
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel, PydanticUserError, create_model
from pydantic_core import to_jsonable_python

from replydesk.domain.errors import UserError

CUSTOMER = "customer"
RESERVED = ("submit_reply", "hand_over", "read_document", "search_documents")

_MEANS_CUSTOMER = re.compile(r"(?:customer|sender|user)_(?:email|address)|sender")
_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_]{0,63}")


@dataclass(frozen=True)
class CompanyTool:
    name: str
    function: Callable[..., object]
    form: type[BaseModel]
    """The arguments that the model may give. Its docstring is the function's."""
    takes_customer: bool

    def call(self, arguments: Mapping[str, Any], customer: str | None) -> str:
        bound = {CUSTOMER: customer} if self.takes_customer else {}
        result = self.function(**arguments, **bound)
        if isinstance(result, str):
            return result
        return json.dumps(to_jsonable_python(result, fallback=str), ensure_ascii=False, indent=1)


def load_tools(path: Path | None) -> tuple[CompanyTool, ...]:
    """Run the file, and make a tool of each public function that it defines. No file means no tools."""
    if path is None or not path.exists():
        return ()
    try:
        return _load(path, path.read_bytes())
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Make it a readable Python file.") from error


@lru_cache(maxsize=4)
def _load(path: Path, code: bytes) -> tuple[CompanyTool, ...]:
    module = _run(path, code)
    return tuple(
        _tool(path, name, value)
        for name, value in vars(module).items()
        if not name.startswith("_")
        and callable(value)
        and inspect.isfunction(inspect.unwrap(value))
        and value.__module__ == module.__name__
    )


def _run(path: Path, code: bytes) -> ModuleType:
    """Not through the import system, which would leave `__pycache__` in the knowledge folder."""
    module = ModuleType("replydesk_company_tools")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses and Pydantic look their module up by name.
    try:
        source = code.decode("utf-16") if code[:2] in (b"\xff\xfe", b"\xfe\xff") else code
        exec(compile(source, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        cause = " ".join(str(getattr(error, "msg", error)).split())
        where = f"{path}, line {line}" if line else str(path)
        raise UserError(f"{where}: {type(error).__name__}: {cause}. Mend the file, or remove it.") from error
    return module


def _tool(path: Path, name: str, function: Callable[..., object]) -> CompanyTool:
    try:
        parameters = inspect.signature(function, eval_str=True).parameters
        if problem := _problem(name, function, parameters):
            raise UserError(f"{path}: {name}() {problem}")
        fields: dict[str, Any] = {
            each.name: (
                str if each.annotation is each.empty else each.annotation,
                ... if each.default is each.empty else each.default,
            )
            for each in parameters.values()
            if each.name != CUSTOMER
        }
        # An argument that is not in the form is dropped, a `customer` of the model's own above all.
        config: Any = {"extra": "ignore", "coerce_numbers_to_str": True}
        form = create_model(name, __doc__=inspect.getdoc(function), __config__=config, **fields)
        form.model_json_schema()
    except (PydanticUserError, NameError, TypeError, ValueError, AttributeError, SyntaxError) as error:
        remedy = "Use plain names, and types such as str, int, float, bool and list[str]."
        raise UserError(f"{path}: {name}() has a parameter that a model cannot fill in. {remedy}") from error
    return CompanyTool(name, function, form, CUSTOMER in parameters)


def _problem(name: str, function: Callable[..., object], parameters: Mapping[str, inspect.Parameter]) -> str | None:
    if name in RESERVED:
        return "has the name of a built-in tool. Rename it."
    if not _NAME.fullmatch(name):
        return "has a name that models refuse. Use at most 64 ASCII letters, digits and underscores."
    if not inspect.getdoc(function):
        return "has no docstring to tell the model what it does. Add one, or start its name with _ if it is no tool."
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        return "is async or a generator. Make it a plain function that returns its result."
    if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in parameters.values()):
        return "takes *args, **kwargs or a positional-only parameter. Give each parameter a plain name."
    if CUSTOMER not in parameters and (near := next(filter(_MEANS_CUSTOMER.fullmatch, parameters), None)):
        return f"would let the model choose `{near}`, and so read anyone's data. Name it `customer` to bind it."
    return None
