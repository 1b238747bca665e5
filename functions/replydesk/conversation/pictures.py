"""A customer's pictures and files, for staff. They are their own bytes, undecoded, whatever `read_attachments` says."""

from replydesk.domain.message import Email
from replydesk.domain.run import Run
from replydesk.mail.composing import File
from replydesk.mail.files.finding import is_picture, meant_files
from replydesk.runtime.desk import Desk
from replydesk.store.bucket import Missing

MAX_PICTURES = 20


def pictures_of(run: Run, email: Email, desk: Desk) -> list[File]:
    """Without logos. Each has the type that its bytes show, which is never SVG. Quarantined mail has none."""
    return list(filter(is_picture, files_of(run, email, desk)))[:MAX_PICTURES]


def files_of(run: Run, email: Email, desk: Desk) -> list[File]:
    if not email.attachments or email.unreadable or run.envelope.verdicts.virus == "FAIL":
        return []
    try:
        with desk.bucket.open(run.envelope.key) as raw:
            return meant_files(raw)
    except Missing:
        return []
