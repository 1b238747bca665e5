"""Runs a `replydesk` command in this process, and captures its exit status and output."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from replydesk_ops.cli.main import main


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def replydesk(*arguments, typed="", terminal=False):
    keyboard, out, err = io.StringIO(typed), io.StringIO(), io.StringIO()
    keyboard.isatty = lambda: terminal
    argv = patch("sys.argv", ["replydesk", *map(str, arguments)])
    streams = patch("sys.stdin", keyboard), redirect_stdout(out), redirect_stderr(err)
    with argv, streams[0], streams[1], streams[2], pytest.raises(SystemExit) as ended:
        main()
    return CommandResult(ended.value.code or 0, out.getvalue(), err.getvalue())
