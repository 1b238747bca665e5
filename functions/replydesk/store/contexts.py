"""Stores each email's context, and the pictures, files and work for staff that go with it.

A small context is kept inside its run's event, so it is read and committed together with the run. A large one is kept
in the bucket under the hash of its content, so a worker that loses a race cannot overwrite the winner's. Everything
that the bucket holds for an email, except its raw mail, is in one folder, which is deleted when the email is erased.
"""

import re
from collections.abc import Iterator
from typing import TypeVar

from replydesk.domain import ids
from replydesk.domain.attachments import MAX_PICTURES, TOO_MANY_PICTURES, AttachmentContent, pictures_in
from replydesk.domain.awaited_work import AwaitedWork
from replydesk.domain.context import EmailContext, Turn
from replydesk.domain.events import Envelope, ParsedEvent
from replydesk.domain.message import Attachment, Email
from replydesk.domain.rerun import RERUN, Rerun
from replydesk.domain.run import Run
from replydesk.store.bucket import Bucket

E = TypeVar("E", bound=ParsedEvent)
W = TypeVar("W", bound=AwaitedWork)

MAX_INLINE_BYTES = 24_000
"""The largest context kept in its run. Compressed, it is about 8 write units, which cost as much as one S3 write."""


class EmailContexts:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket

    def get(self, event: ParsedEvent) -> EmailContext:
        if isinstance(event.context, EmailContext):
            return event.context
        return EmailContext.model_validate_json(
            self._bucket.read(f"{email_folder(event.email_id)}{event.context}.json")
        )

    def of(self, run: Run) -> EmailContext:
        """Return a run's context, or an empty one if intake has not read the email yet."""
        return self.get(run.event) if isinstance(run.event, ParsedEvent) else EmailContext(email=Email())

    def put(self, event: E, context: EmailContext) -> E:
        """Store a context, and return a copy of the event that carries it."""
        return event.with_fields(context=self.write(event.email_id, context))

    def write(self, email_id: str, context: EmailContext) -> EmailContext | str:
        """Return the value for an event's `context` field.

        That is the context itself if it is small. A large one is written to the bucket, and its name is returned.
        """
        content = context.model_dump_json()
        if len(content.encode()) <= MAX_INLINE_BYTES:
            return context
        name = ids.hash_parts(content)
        self._bucket.write(f"{email_folder(email_id)}{name}.json", content.encode())
        return name

    def write_file(self, email_id: str, name: str, media_type: str, data: bytes) -> Attachment:
        """Store a file that a staff member attached to a reply. It is deleted with the email."""
        file = Attachment(name=name, type=media_type, size=len(data), digest=ids.file_digest(data))
        self._bucket.write(f"{email_folder(email_id)}files/{file.digest}", data)
        return file

    def read_file(self, email_id: str, file: Attachment) -> bytes:
        return self._bucket.read(f"{email_folder(email_id)}files/{file.digest}")

    def write_pictures(self, email_id: str, email: Email) -> None:
        """Store the pictures that a model is shown. They are kept apart from the context, so that it stays small."""
        for picture in pictures_in(email.attachment_contents):
            self._bucket.write(email_folder(email_id) + picture.name, picture.data)

    def with_pictures(self, context: EmailContext) -> EmailContext:
        """Return the context with the pictures of its unanswered emails loaded.

        If those emails have more than `MAX_PICTURES` between them, the newest emails' pictures are preferred.
        """
        pictures_left, turns = MAX_PICTURES, list[Turn]()
        for turn in reversed(context.unanswered):
            contents = []
            for content in turn.attachment_contents:
                fits = len(content.pictures) <= pictures_left
                contents.append(self._load_pictures(turn, content) if fits else content.as_unread(TOO_MANY_PICTURES))
                pictures_left -= len(contents[-1].pictures)
            turns.insert(0, turn.model_copy(update={"attachment_contents": tuple(contents)}))
        return context.model_copy(update={"unanswered": tuple(turns)})

    def _load_pictures(self, turn: Turn, content: AttachmentContent) -> AttachmentContent:
        folder = email_folder(turn.email_id)
        pictures = (it.model_copy(update={"data": self._bucket.read(folder + it.name)}) for it in content.pictures)
        return content.model_copy(update={"pictures": tuple(pictures)})

    def versions(self, email_id: str) -> Iterator[EmailContext]:
        """Yield every version of an email's context that is in the bucket, in no particular order.

        Up to run format 2, all contexts were kept in the bucket, so for such a run this is the whole history.
        """
        folder = email_folder(email_id)
        keys = [key for key in self._bucket.keys(folder) if re.fullmatch(r"[0-9a-f]+\.json", key.removeprefix(folder))]
        return (EmailContext.model_validate_json(self._bucket.read(key)) for key in keys)

    def rerun(self, email_id: str) -> Rerun | None:
        """Return the email's latest rerun, or None if it has had none."""
        return self.awaited_work(email_id, RERUN, Rerun)

    def awaited_work(self, email_id: str, name: str, kind: type[W]) -> W | None:
        return self._bucket.find_record(f"{email_folder(email_id)}{name}.json", kind)

    def all_awaited_work(self, email_id: str, prefix: str, kind: type[W]) -> Iterator[W]:
        """Yield the email's stored work whose name starts with `prefix`."""
        keys = self._bucket.keys(email_folder(email_id) + prefix)
        return (kind.model_validate_json(self._bucket.read(key)) for key in keys)

    def write_awaited_work(self, email_id: str, name: str, work: AwaitedWork) -> None:
        self._bucket.write(f"{email_folder(email_id)}{name}.json", work.model_dump_json().encode())

    def placeholder_envelope(self, email_id: str) -> Envelope:
        """Return an envelope for a run that has no raw mail, such as a reply written in the console.

        Its key names no object. The key is in the email's own folder, where every role that erases mail may delete.
        """
        return Envelope(key=f"{email_folder(email_id)}original")

    def delete_all(self, email_id: str) -> None:
        self._bucket.delete_under(email_folder(email_id))


def email_folder(email_id: str) -> str:
    # Existing buckets and the template's IAM policies use this prefix, so it cannot change.
    return f"dossiers/{email_id}/"
