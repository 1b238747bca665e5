"""The child process that runs a company's file. It reads requests and writes replies, as one JSON object per line.

A parameter named `customer` is filled in with the authenticated address. The model never sees that parameter, so no
email can talk the model into looking up somebody else. An action's `idempotency_key` is bound in the same way.
"""

import inspect
import io
import json
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from queue import SimpleQueue
from types import ModuleType
from typing import Any, BinaryIO, NamedTuple

from pydantic import BaseModel, PydanticUserError, ValidationError, create_model
from pydantic_core import to_jsonable_python

from replydesk.domain.actions import ACTIONS_FILE
from replydesk.domain.connectors import CUSTOMER, MEANS_CUSTOMER
from replydesk.domain.errors import Refused, UserError
from replydesk.domain.text import without_surrogates
from replydesk.tools.results import (
    CallResult,
    ChildReply,
    Declined,
    FunctionSpec,
    InvalidArguments,
    Loaded,
    LoadFailed,
    Raised,
    Returned,
    describe_validation_error,
)

MAX_TEXT = 200_000
"""The most characters of a result or an error that are sent to the parent process. The rest is dropped."""


_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_]{0,63}")


class _LoadedFunction(NamedTuple):
    spec: FunctionSpec
    function: Callable[..., object]
    arguments_model: type[BaseModel]
    is_action: bool
    path: Path


def serve() -> None:
    # Keep the parent's pipes on new descriptors. The company's code then has an empty stdin, and prints to stderr.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: SimpleQueue[dict[str, Any]] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    loaded: dict[str, _LoadedFunction] = {}
    while True:
        outgoing.write(_answer(requests.get(), loaded).model_dump_json().encode() + b"\n")
        outgoing.flush()


def _listen(incoming: BinaryIO, requests: SimpleQueue[dict[str, Any]]) -> None:
    """Queue each request. When the parent is gone, kill this process and its children, even during a call."""
    try:
        for line in incoming:
            requests.put(json.loads(line))
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


def _answer(request: dict[str, Any], loaded: dict[str, _LoadedFunction]) -> ChildReply:
    if "source" in request:
        try:
            loaded.update(_load(Path(request["path"]), request["source"]))
        except UserError as error:
            return LoadFailed(problem=_text(error))
    if "name" not in request:
        return Loaded(functions=tuple(each.spec for each in loaded.values()))
    if request["name"] not in loaded:
        return InvalidArguments(errors="There is no such function.")
    return _call(loaded[request["name"]], request["arguments"], request["bound"])


def _call(target: _LoadedFunction, given: object, bound: Mapping[str, object]) -> CallResult:
    try:
        arguments = dict(target.arguments_model.model_validate(given))
    except ValidationError as error:
        return InvalidArguments(errors=_text(describe_validation_error(error)))
    try:
        result = target.function(**arguments, **{name: bound[name] for name in target.spec.bound})
        text = result if isinstance(result, str) else _as_json(result)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the company's code may raise anything
        if isinstance(error, Refused) or (not target.is_action and _is_own_lookup_error(error, target.path)):
            return Declined(why=_text(error))
        return Raised(type=type(error).__name__, message=_text(error), line=_last_line_in(target.path, error))
    return Returned(text=_text(text), arguments=tuple(map(_text, arguments.values())))


def _is_own_lookup_error(error: BaseException, path: Path) -> bool:
    """Whether the company's file itself raised a plain LookupError, which is how a tool says "no such record".

    A KeyError, or a LookupError from a library, is a bug instead.
    """
    raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
    return type(error) is LookupError and raised_in == str(path)


def _last_line_in(path: Path, error: BaseException) -> int | None:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    return lines[-1] if lines else None


def _as_json(result: object) -> str:
    """Encode a result as JSON, stopping once there is more text than can be sent to the parent."""
    text = io.StringIO()
    for piece in json.JSONEncoder(ensure_ascii=False, indent=1).iterencode(to_jsonable_python(result, fallback=str)):
        text.write(piece[:MAX_TEXT])
        if text.tell() >= MAX_TEXT:
            break
    return text.getvalue()


def _text(value: object) -> str:
    return without_surrogates(str(value)[:MAX_TEXT])


def _load(path: Path, source: str) -> dict[str, _LoadedFunction]:
    module = _run(path, source)
    return {
        name: _describe(path, name, value)
        for name, value in vars(module).items()
        if not name.startswith("_")
        and callable(value)
        and inspect.isfunction(inspect.unwrap(value))
        and value.__module__ == module.__name__
    }


def _run(path: Path, source: str) -> ModuleType:
    """Execute the file as a module. Importing it would leave `__pycache__` in the knowledge folder."""
    module = ModuleType("replydesk_company_tools")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses and Pydantic look their module up by name.
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        line = _last_line_in(path, error) or getattr(error, "lineno", None)
        cause = " ".join(str(getattr(error, "msg", error)).split())
        where = f"{path}, line {line}" if line else str(path)
        raise UserError(f"{where}: {type(error).__name__}: {cause}. Fix the file, or remove it.") from error
    return module


def _describe(path: Path, name: str, function: Callable[..., object]) -> _LoadedFunction:
    is_action = path.name == ACTIONS_FILE
    bindable = (CUSTOMER, "idempotency_key") if is_action else (CUSTOMER,)
    try:
        parameters = inspect.signature(function, eval_str=True).parameters
        if problem := _why_unusable(name, function, parameters):
            raise UserError(f"{path}: {name}() {problem}")
        fields: dict[str, Any] = {
            each.name: (
                str if each.annotation is each.empty else each.annotation,
                ... if each.default is each.empty else each.default,
            )
            for each in parameters.values()
            if each.name not in bindable
        }
        # Only arguments in the schema reach the function, so the model cannot supply its own `customer`.
        config: Any = {"extra": "forbid" if is_action else "ignore", "coerce_numbers_to_str": True}
        arguments_model = create_model(name, __doc__=inspect.getdoc(function), __config__=config, **fields)
        schema = arguments_model.model_json_schema()
    except (PydanticUserError, NameError, TypeError, ValueError, AttributeError, SyntaxError) as error:
        remedy = "Use plain names, and types such as str, int, float, bool and list[str]."
        raise UserError(f"{path}: {name}() has a parameter that a model cannot fill in. {remedy}") from error
    bound = tuple(each for each in bindable if each in parameters)
    spec = FunctionSpec(name=name, description=str(arguments_model.__doc__), parameters=schema, bound=bound)
    return _LoadedFunction(spec, function, arguments_model, is_action, path)


def _why_unusable(
    name: str, function: Callable[..., object], parameters: Mapping[str, inspect.Parameter]
) -> str | None:
    """Return why the function cannot be offered to a model, or None if it can."""
    if not _NAME.fullmatch(name):
        return "has a name that models refuse. Use at most 64 ASCII letters, digits and underscores."
    if not inspect.getdoc(function):
        return "has no docstring to tell the model what it does. Add one, or start its name with _ to hide it."
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        return "is async or a generator. Make it a plain function that returns its result."
    if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in parameters.values()):
        return "takes *args, **kwargs or a positional-only parameter. Give each parameter a plain name."
    if CUSTOMER not in parameters and (near := next(filter(MEANS_CUSTOMER.fullmatch, parameters), None)):
        return f"would let the model choose `{near}`, and so reach anyone's data. Name it `customer` to bind it."
    return None


if __name__ == "__main__":
    serve()
