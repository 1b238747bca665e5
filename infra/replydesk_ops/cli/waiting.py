"""Waits for a result that a queued task will store."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from replydesk.domain.errors import UserError

if TYPE_CHECKING:
    from replydesk_ops.local.stack import LocalStack

T = TypeVar("T")

_MAX_SECONDS = 600
_POLL_SECONDS = 2


def wait_for_draft(find: Callable[[], T], is_done: Callable[[T], bool], local: "LocalStack | None") -> T:
    """Call `find` until its result is done. On the local stack, the queued work is run first."""
    if local:
        local.lambdas.drain()
    deadline = time.monotonic() + (0 if local else _MAX_SECONDS)
    while not is_done(found := find()):
        if time.monotonic() >= deadline:
            raise UserError("No draft came back. `replydesk dlq list` shows whether a function gave up.")
        time.sleep(_POLL_SECONDS)
    return found
