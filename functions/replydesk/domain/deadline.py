"""A limit on wall-clock time, which stops the work that outlasts it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Timer


class OutOfTime(Exception):
    """The deadline passed."""


class Deadline:
    def __init__(self, seconds: float = float("inf")) -> None:
        self._end = time.monotonic() + seconds

    def has_passed(self) -> bool:
        return time.monotonic() >= self._end

    def left(self, at_most: float = float("inf")) -> float:
        """The seconds that the next piece of work may take. Raises OutOfTime if there are none."""
        if (seconds := self._end - time.monotonic()) <= 0:
            raise OutOfTime
        return min(seconds, at_most)


@contextmanager
def cut_off(seconds: float, stop: Callable[[], None]) -> Iterator[Event]:
    """Calls `stop` from another thread if the block runs late, and sets the event first."""
    late = Event()

    def expire() -> None:
        late.set()
        stop()

    timer = Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield late
    finally:
        timer.cancel()
        timer.join()
