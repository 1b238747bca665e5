"""Dossiers in the bucket. Each is named by its content, so a worker that loses a race overwrites nothing."""

from typing import TypeVar

from replydesk.domain import ids
from replydesk.domain.dossier import Dossier
from replydesk.domain.events import EmailEvent
from replydesk.store.bucket import Bucket

E = TypeVar("E", bound=EmailEvent)


class Dossiers:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket

    def get(self, event: EmailEvent) -> Dossier:
        return Dossier.model_validate_json(self._bucket.read(f"{_folder(event.email_id)}{event.dossier}.json"))

    def put(self, event: E, dossier: Dossier) -> E:
        """Returns the event, now naming this dossier."""
        content = dossier.model_dump_json()
        name = ids.digest(content)
        self._bucket.write(f"{_folder(event.email_id)}{name}.json", content.encode())
        return event.knowing(dossier=name)

    def delete_all(self, email_id: str) -> None:
        for key in list(self._bucket.keys(_folder(email_id))):
            self._bucket.delete(key)


def _folder(email_id: str) -> str:
    return f"dossiers/{email_id}/"
