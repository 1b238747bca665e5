"""Calls the functions in one of the company's files, in a child process because Python cannot stop a thread.

The child is reused between calls. When a call times out, the child is killed along with any process that it started.
The child is a new interpreter and not a fork, because a fork would inherit locks held by other threads.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from replydesk.domain.charsets import decode
from replydesk.domain.deadline import cut_off
from replydesk.domain.errors import UserError
from replydesk.tools import aws_role
from replydesk.tools.results import (
    CHILD_REPLY,
    CallResult,
    ChildReply,
    Crashed,
    Declined,
    FunctionSpec,
    InvalidArguments,
    Loaded,
    LoadFailed,
    Raised,
    Returned,
    TimedOut,
)

LOAD_SECONDS = 30


class LoadTimeout(UserError):
    """The company's file was still loading when its time ran out."""


def open_code(path: Path) -> "CompanyCode":
    """Return the runner for a file. The same runner and child process are reused while the file is unchanged."""
    try:
        return _cached_code(path, path.read_bytes())
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Make it a readable Python file.") from error


@lru_cache(maxsize=4)
def _cached_code(path: Path, content: bytes) -> "CompanyCode":
    return CompanyCode(path, decode(content))


class CompanyCode:
    """Runs one of the company's files in a child process, one request at a time, and restarts it when needed."""

    def __init__(self, path: Path, source: str) -> None:
        self.path, self._source = path, source
        self._lock = threading.Lock()
        self._child: _Child | None = None

    def functions(self, seconds: float = LOAD_SECONDS) -> tuple[FunctionSpec, ...]:
        """Return the file's public functions. Raises UserError if it does not load, or a function is not usable."""
        match self._ask({}, seconds):
            case Loaded(functions=functions):
                return functions
            case LoadFailed(problem=problem):
                raise UserError(problem)
            case TimedOut():
                raise LoadTimeout(f"{self.path} did not load within {seconds:g} s. Move slow work into its functions.")
        raise UserError(f"{self.path} ended its process while it loaded. Fix the file, or remove it.")

    def call(self, name: str, arguments: object, bound: Mapping[str, object], seconds: float) -> CallResult:
        """Call a function, and return how the call ended.

        `arguments` come from a model, and are validated. `bound` holds values that only code may supply, such as
        `customer`, and the function gets those for which it has a parameter.
        """
        answer = self._ask({"name": name, "arguments": arguments, "bound": dict(bound)}, seconds)
        assert not isinstance(answer, Loaded)
        if not isinstance(answer, Returned | Declined | InvalidArguments):
            _log(f"{self.path.name}: {name}()", answer)
        return answer

    def _ask(self, request: dict[str, Any], seconds: float) -> ChildReply:
        with self._lock:
            credentials = aws_role.credentials()
            if not (self._child and self._child.is_alive() and self._child.credentials == credentials):
                self._child = _Child(credentials)
                request |= {"path": str(self.path), "source": self._source}
            answer = self._child.ask(request, seconds)
            if isinstance(answer, LoadFailed):
                self._child.stop()
            return answer


def _log(function: str, ending: CallResult) -> None:
    """Log a failed call. An exception's type is logged but never its message, which may quote a customer."""
    from aws_lambda_powertools import Logger

    match ending:
        case Raised(type=kind, line=line):
            what = f"raised {kind} at line {line}"
        case TimedOut():
            what = "did not answer in time"
        case _:
            what = "crashed"
    Logger(utc=True).warning(f"{function} {what}")


class _Child:
    def __init__(self, credentials: dict[str, str]) -> None:
        self.credentials = credentials
        self._process = subprocess.Popen(
            [sys.executable, "-BPu", "-m", "replydesk.tools.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=aws_role.inherited_environment()
            | credentials
            | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _stop, self._process)

    def is_alive(self) -> bool:
        return self.stop.alive and self._process.poll() is None

    def ask(self, request: dict[str, Any], seconds: float) -> ChildReply:
        process, line = self._process, b""
        assert process.stdin
        assert process.stdout
        with cut_off(seconds, lambda: _kill(process)) as late, suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            line = process.stdout.readline()
        if late.is_set() or not line.endswith(b"\n"):
            self.stop()
        if line.endswith(b"\n"):
            return CHILD_REPLY.validate_json(line)
        return TimedOut() if late.is_set() else Crashed(status=process.returncode)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _stop(process: subprocess.Popen[bytes]) -> None:
    # Leaving the block closes the pipes and reaps the child. A child that was already reaped must not be killed, since
    # its process id may now belong to another process.
    with suppress(BrokenPipeError), process:
        if process.returncode is None:
            _kill(process)
