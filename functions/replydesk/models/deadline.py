"""A limit on wall-clock time. A socket's timeout is not one: a server that drips bytes never trips it."""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


class OutOfTime(Exception):
    """The deadline passed."""


class TooSlow(Exception):
    """One call outlasted its own limit, with time still left before the deadline."""


class Deadline:
    def __init__(self, seconds: float = float("inf")) -> None:
        self._end = time.monotonic() + seconds

    def run(self, work: Callable[[], T], limit: float) -> T:
        """Wait at most `limit` seconds for `work`. Python cannot kill a thread, so a late one is abandoned."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise OutOfTime
        result: Future[T] = Future()
        # A daemon, unlike an executor's worker, does not hold up the process's exit.
        Thread(target=_settle, args=(result, work), daemon=True).start()
        if not wait([result], timeout=min(limit, left)).done:
            raise OutOfTime if left <= limit else TooSlow
        return result.result()


def _settle(result: Future[T], work: Callable[[], T]) -> None:
    try:
        result.set_result(work())
    except BaseException as error:  # noqa: BLE001 - raised again in the thread that waits
        result.set_exception(error)
