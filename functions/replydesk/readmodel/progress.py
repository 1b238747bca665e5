"""Records how far the fill and the repair have got, and keeps readers from a copy that is not yet complete."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, Row, select

from replydesk.domain.errors import DatabaseUnavailable
from replydesk.domain.record import Frozen
from replydesk.readmodel import schema
from replydesk.runtime.services import Services
from replydesk.store.damage import note_skipped

T = TypeVar("T")

FILL = "fill"
_MAX_DAMAGED_NOTED = 100


class Walk(Frozen):
    """A position in a walk through all the mail. It is stored in the read model, and is dropped with it."""

    started_at: datetime
    moved_at: datetime | None = None
    stage: int = 0
    """Which list is being read: see `rebuild.STAGES`."""
    after: str | None = None
    """The last time or key that was read in that list."""
    since: datetime | None = None
    """Older mail is passed over."""
    is_finished: bool = False
    is_first: bool = False
    """This walk fills an empty copy, which cannot be used until it has finished."""
    visited: int = 0
    tasks: int = 0
    """How many tasks in a row have each queued the next."""


def stored_walk(name: str, connection: Connection) -> Walk | None:
    value = connection.scalar(select(schema.progress.c.value).where(schema.progress.c.name == name))
    return Walk.model_validate_json(value) if value else None


def read(services: Services, work: Callable[[Connection], T]) -> T:
    """Like `Database.read`, but raise while the copy is first being filled, when any list or figure would be short.

    Runs that the copy leaves out because they cannot be read are noted, so that a page or a command can say so.
    """

    def checked(connection: Connection) -> tuple[T, Sequence[str]]:
        if (fill := stored_walk(FILL, connection)) and fill.is_first and not fill.is_finished:
            raise DatabaseUnavailable("the stored mail is still being copied to the database")
        return work(connection), connection.scalars(select(schema.damaged_emails).limit(_MAX_DAMAGED_NOTED)).all()

    result, damaged = services.database.read(checked)
    list(services.runs.get_many_including_erased(damaged, note_skipped))
    return result


def rows(services: Services, query: Executable) -> Sequence[Row[Any]]:
    """Return all the rows of one query, with the same check as `read`."""
    return read(services, lambda connection: connection.execute(query).all())
