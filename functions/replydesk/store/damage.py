"""Lets lists and reports skip a stored run that is damaged, where it would otherwise raise an error.

Only code that just reads should opt in. Code that changes or erases data must not silently miss a run.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from replydesk.domain.errors import NewerFormat

_skipped: ContextVar[tuple[set[str], ...]] = ContextVar("skipped", default=())
"""One set of email ids for each `skipping_damaged_runs` block that is open, since the blocks can be nested."""


@contextmanager
def skipping_damaged_runs() -> Iterator[set[str]]:
    """Make lists of runs skip damaged ones within this block. Yields a set that collects their email ids."""
    token = _skipped.set((*_skipped.get(), email_ids := set[str]()))
    try:
        yield email_ids
    finally:
        _skipped.reset(token)


def skip_or_raise(error: Exception, email_id: str) -> None:
    """Record a damaged run as skipped, or raise the error if no caller has opted in."""
    if not _skipped.get():
        raise error
    note_skipped(error, email_id)


def note_skipped(error: Exception, email_id: str) -> None:
    """Record a damaged run as skipped, for any caller that collects them.

    A run in a newer format is not damaged, so that error is always raised: it tells the user to upgrade.
    """
    if isinstance(error, NewerFormat):
        raise error
    for email_ids in _skipped.get():
        email_ids.add(email_id)
