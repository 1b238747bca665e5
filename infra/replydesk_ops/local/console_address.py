"""Tells every command on a home where its console is, for as long as `replydesk serve` runs.

Replies carry rating links only while there is a console to answer them. The server holds a lock, so the address that a
killed server left behind is not used.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_ADDRESS, _LOCK = "console-address", "console-address.lock"


@contextmanager
def announcing_console(home: Path, url: str) -> Iterator[None]:
    """Announce this console while the block runs. If the home is served already, that console stays the one named."""
    lock = FileLock(home / _LOCK)
    with suppress(Timeout):
        lock.acquire(timeout=1)
        (home / _ADDRESS).write_text(url, encoding="utf-8")
    try:
        yield
    finally:
        lock.release()


def served_console_url(home: Path) -> str:
    """The address of the console that serves this home now. It is empty if none does."""
    if not (home / _ADDRESS).exists():
        return ""
    try:
        with FileLock(home / _LOCK, blocking=False):
            return ""
    except Timeout:
        return (home / _ADDRESS).read_text(encoding="utf-8")
