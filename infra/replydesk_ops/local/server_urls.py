"""Tells every command on a home where the servers of `replydesk serve` are, for as long as it runs.

Replies carry rating links only while there is a console to answer them, and `local event` needs the endpoint's URL.
Each server holds a lock, so the URL that a killed server left behind is not used.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from replydesk.domain.errors import UserError

Server = Literal["console", "endpoint"]


@contextmanager
def announcing(home: Path, server: Server, url: str) -> Iterator[None]:
    """Announce the server's URL while the block runs. Raise UserError if the home already has such a server."""
    try:
        lock = FileLock(home / f"{server}.lock", thread_local=False).acquire(timeout=1)
    except Timeout:
        raise already_served(home) from None
    with lock:
        (home / f"{server}.url").write_text(url, encoding="utf-8")
        yield


def already_served(home: Path) -> UserError:
    return UserError(f"`replydesk serve` is already running on {home}. Stop it, or set REPLYDESK_HOME.")


def served_url(home: Path, server: Server) -> str:
    """Return the URL of the home's running server. It is empty if there is none."""
    if not (file := home / f"{server}.url").is_file():
        return ""
    try:
        with FileLock(home / f"{server}.lock", blocking=False):
            return ""
    except Timeout:
        return file.read_text(encoding="utf-8")
