"""Finds a customer's files and pictures in their raw mail, to show to staff.

`read_attachments` does not affect this.
"""

from collections.abc import Iterable

from replydesk.domain.context import Turn
from replydesk.domain.message import Email
from replydesk.domain.run import Run
from replydesk.mail.composing import File
from replydesk.mail.files.finding import find_customer_files, is_picture
from replydesk.runtime.services import Services
from replydesk.store.bucket import Missing

_MAX_PICTURES_SHOWN = 20
# The most that one mail to staff attaches. In base64 it stays under the 25 MB that Gmail and others accept.
MAX_ATTACHED_BYTES = 15_000_000


def pictures_of(run: Run, email: Email, services: Services) -> list[File]:
    """The email's pictures, without logos. Each has the media type that its bytes show, which is never SVG."""
    return list(filter(is_picture, files_of(run, email, services)))[:_MAX_PICTURES_SHOWN]


def files_of(run: Run, email: Email, services: Services) -> list[File]:
    """The files that the customer attached. There are none if SES found a virus, or if the raw mail is gone."""
    if not email.attachments or email.unreadable or run.envelope.verdicts.virus == "FAIL":
        return []
    try:
        with services.raw_mail.open(run.envelope) as raw:
            return find_customer_files(raw)
    except Missing:
        return []


def pictures_for_staff(
    turns: Iterable[Turn], services: Services, max_bytes: int = MAX_ATTACHED_BYTES
) -> tuple[File, ...]:
    """The pictures of these turns, up to `max_bytes` bytes.

    Repeats are dropped: some programs resend them with every reply.
    """
    found: dict[bytes, File] = {}
    for turn in turns:
        if turn.author == "customer" and turn.attachments and (run := services.runs.get(turn.email_id)):
            for file in pictures_of(run, services.contexts.of(run).email, services):
                if file.data not in found and len(file.data) <= max_bytes:
                    found[file.data] = file
                    max_bytes -= len(file.data)
    return tuple(found.values())


def unread_attachment_notes(turns: Iterable[Turn]) -> list[str]:
    """A sentence for staff about each attachment that the model did not read."""
    files = (each for turn in turns for each in turn.attachment_contents)
    return [f"The model did not read {each.name}: {each.unread}." for each in files if each.unread]
