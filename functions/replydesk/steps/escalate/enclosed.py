"""A customer's attachments in mail to staff: the pictures in plain sight, and word of what the model did not read."""

from collections.abc import Iterable

from replydesk.conversation.pictures import pictures_of
from replydesk.domain.dossier import Turn
from replydesk.mail.composing import File
from replydesk.runtime.desk import Desk

# In base64 this stays under the 25 MB at which Gmail and others stop, which is less than SES allows.
MOST_BYTES = 15_000_000


def pictures(turns: Iterable[Turn], desk: Desk, room: int = MOST_BYTES) -> tuple[File, ...]:
    """As many as fit in `room`, each once: some mail programs send a thread's pictures again with every reply."""
    found: dict[bytes, File] = {}
    for turn in turns:
        if turn.author == "customer" and turn.attachments and (run := desk.runs.get(turn.email_id)):
            for file in pictures_of(run, desk.dossiers.of(run).email, desk):
                if file.data not in found and len(file.data) <= room:
                    found[file.data] = file
                    room -= len(file.data)
    return tuple(found.values())


def unread(turns: Iterable[Turn]) -> list[str]:
    files = (each for turn in turns for each in turn.enclosures)
    return [f"The model did not read {each.name}: {each.unread}." for each in files if each.unread]
