"""Lets whoever only reads go on past a stored run that is damaged. For anybody else, a list raises there."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from replydesk.domain.errors import NewerFormat

_left_out: ContextVar[tuple[set[str], ...]] = ContextVar("left_out", default=())


@contextmanager
def leaving_out() -> Iterator[set[str]]:
    """Gives the ids of the emails that lists have left out within it."""
    token = _left_out.set((*_left_out.get(), email_ids := set[str]()))
    try:
        yield email_ids
    finally:
        _left_out.reset(token)


def leave_out_or_raise(error: Exception, email_id: str) -> None:
    """A newer format is no damage: its remedy is to upgrade, which the error says."""
    if isinstance(error, NewerFormat) or not _left_out.get():
        raise error
    for email_ids in _left_out.get():
        email_ids.add(email_id)
