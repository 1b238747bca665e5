"""A stored email, drafted afresh against today's knowledge. It is kept among the email's dossiers, and never sent."""

from datetime import datetime

from replydesk.domain.dossier import Dossier, Drafted, Usage
from replydesk.domain.record import Record


class Rerun(Record):
    by: str
    asked_at: datetime
    department: str
    release: str
    dossier: Dossier
    """What the model is given. Retrieve adds the passages."""
    drafted: Drafted | None = None
    """None until draft has done it."""
    usage: tuple[Usage, ...] = ()
