"""Waits for a result that a queued task will store."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from replydesk.domain.errors import UserError

if TYPE_CHECKING:
    from replydesk_ops.local.stack import LocalStack

T = TypeVar("T")

_MAX_SECONDS = 600
_POLL_SECONDS = 1


def wait_for(find: Callable[[], T], is_done: Callable[[T], bool], local: "LocalStack | None", timed_out: str) -> T:
    """Call `find` until its result is done, or raise UserError with the message `timed_out`.

    On the local stack, the queued work is run first, so there is nothing to wait for.
    """
    if local:
        local.lambdas.drain()
    deadline = time.monotonic() + (0 if local else _MAX_SECONDS)
    while not is_done(found := find()):
        if time.monotonic() >= deadline:
            raise UserError(timed_out)
        time.sleep(_POLL_SECONDS)
    return found


def wait_for_draft(find: Callable[[], T], is_done: Callable[[T], bool], local: "LocalStack | None") -> T:
    return wait_for(find, is_done, local, "No draft came back. `replydesk dlq list` shows whether a function gave up.")
