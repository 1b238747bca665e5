"""Where dossiers lie. A small one is part of its run's event, so it is read and committed with the run.

A large one is in the bucket, named by its content, so a worker that loses a race overwrites nothing.
"""

import re
from collections.abc import Iterator
from typing import TypeVar

from replydesk.domain import ids
from replydesk.domain.dossier import Dossier
from replydesk.domain.events import Read
from replydesk.domain.message import Attachment, Email
from replydesk.domain.rerun import Rerun
from replydesk.domain.run import Run
from replydesk.store.bucket import Bucket, Missing

E = TypeVar("E", bound=Read)

LARGEST_IN_A_RUN = 24_000
"""In bytes. Compressed, that is about 8 write units, which cost what one write to the bucket does."""


class Dossiers:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket

    def get(self, event: Read) -> Dossier:
        if isinstance(event.dossier, Dossier):
            return event.dossier
        return Dossier.model_validate_json(self._bucket.read(f"{_folder(event.email_id)}{event.dossier}.json"))

    def of(self, run: Run) -> Dossier:
        """Empty for a run whose email has not been read."""
        return self.get(run.event) if isinstance(run.event, Read) else Dossier(email=Email())

    def put(self, event: E, dossier: Dossier) -> E:
        """Returns the event, now with this dossier."""
        return event.knowing(dossier=self.write(event.email_id, dossier))

    def write(self, email_id: str, dossier: Dossier) -> Dossier | str:
        content = dossier.model_dump_json()
        if len(content.encode()) <= LARGEST_IN_A_RUN:
            return dossier
        name = ids.digest(content)
        self._bucket.write(f"{_folder(email_id)}{name}.json", content.encode())
        return name

    def write_file(self, email_id: str, name: str, media_type: str, data: bytes) -> Attachment:
        """A file that a person sends with their reply. It lies among the email's dossiers, and goes with them."""
        file = Attachment(name=name, type=media_type, size=len(data), digest=ids.file_digest(data))
        self._bucket.write(f"{_folder(email_id)}files/{file.digest}", data)
        return file

    def read_file(self, email_id: str, file: Attachment) -> bytes:
        return self._bucket.read(f"{_folder(email_id)}files/{file.digest}")

    def versions(self, email_id: str) -> Iterator[Dossier]:
        """Those in the bucket, in no order. Up to format 2, that is every one that the email has had."""
        folder = _folder(email_id)
        keys = [key for key in self._bucket.keys(folder) if re.fullmatch(r"[0-9a-f]+\.json", key.removeprefix(folder))]
        return (Dossier.model_validate_json(self._bucket.read(key)) for key in keys)

    def rerun(self, email_id: str) -> Rerun | None:
        try:
            return Rerun.model_validate_json(self._bucket.read(f"{_folder(email_id)}rerun.json"))
        except Missing:
            return None

    def write_rerun(self, email_id: str, rerun: Rerun) -> None:
        self._bucket.write(f"{_folder(email_id)}rerun.json", rerun.model_dump_json().encode())

    def delete_all(self, email_id: str) -> None:
        for key in list(self._bucket.keys(_folder(email_id))):
            self._bucket.delete(key)


def _folder(email_id: str) -> str:
    return f"dossiers/{email_id}/"
