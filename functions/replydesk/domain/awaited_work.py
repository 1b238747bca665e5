"""What is stored about model work that a staff member asked for and is waiting to see."""

from datetime import datetime

from replydesk.domain.context import DraftResult, Usage
from replydesk.domain.record import Record


class AwaitedWork(Record):
    """The request, and later its result. It is kept in an email's folder, and is deleted with that email."""

    by: str
    asked_at: datetime
    release: str
    drafted: DraftResult | None = None
    """What the model wrote, or why it wrote nothing. None until the work has ended."""
    usage: tuple[Usage, ...] = ()
