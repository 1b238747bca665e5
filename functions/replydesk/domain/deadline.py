"""Limits on wall-clock time."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from threading import Event, Timer
from weakref import WeakSet


class OutOfTime(Exception):
    """The deadline passed."""


class Deadline:
    """A moment by which some work must end, `seconds` from now. By default it never comes."""

    def __init__(self, seconds: float = float("inf")) -> None:
        self._end = time.monotonic() + seconds

    def has_passed(self) -> bool:
        return time.monotonic() >= self._end

    def left(self, at_most: float = float("inf")) -> float:
        """Return the seconds that remain, but no more than `at_most`. Raises OutOfTime if none do."""
        if (seconds := self._end - time.monotonic()) <= 0:
            raise OutOfTime
        return min(seconds, at_most)


@contextmanager
def cut_off(seconds: float, stop: Callable[[], None]) -> Iterator[Event]:
    """Call `stop` from another thread if the block runs longer than `seconds`.

    Yields an event that is set just before `stop` is called, so that the block can tell why it was interrupted.
    """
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


class TimedSockets:
    """The sockets of one thread's HTTP client, which are shut down when a request runs out of time.

    That interrupts a read that is blocked on one of them. Closing the socket would not.
    """

    def __init__(self) -> None:
        self._sockets: WeakSet[socket.socket] = WeakSet()
        self.deadline = Deadline()
        """That of the latest request."""

    def add(self, opened: socket.socket) -> None:
        self._sockets.add(opened)
        if self.deadline.has_passed():  # The timer has fired already, and so has missed this socket.
            self._shut_down()

    def time_limit(self, seconds: float) -> AbstractContextManager[Event]:
        """Shut the sockets down if the block runs longer than `seconds`."""
        self.deadline = Deadline(seconds)
        return cut_off(seconds, self._shut_down)

    def _shut_down(self) -> None:
        for each in self._sockets.copy():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
