"""Stores previews in the bucket, and the list of recent ones in the table.

A real email's part of a preview is in that email's own folder, so erasure and retention delete it with the email.
"""

from collections.abc import Callable, Iterator
from datetime import datetime

from replydesk.domain.previews import Preview, PreviewProgress, RecentPreviews
from replydesk.store.bucket import Bucket
from replydesk.store.contexts import email_folder
from replydesk.store.table import Table

_KEY = "previews"
_PREFIX = email_folder("previews")
"""It is beside the emails' folders, where every role that takes part may already read, write and delete."""


class Previews:
    def __init__(self, table: Table, bucket: Bucket) -> None:
        self._table = table
        self._bucket = bucket

    def get(self, preview_id: str) -> Preview | None:
        return self._bucket.find_record(f"{_PREFIX}{preview_id}.json", Preview)

    def all(self) -> Iterator[Preview]:
        return filter(None, (self._bucket.find_record(key, Preview) for key in list(self._bucket.keys(_PREFIX))))

    def write(self, preview: Preview) -> None:
        self._bucket.write(f"{_PREFIX}{preview.preview_id}.json", preview.model_dump_json().encode())

    def progress(self, preview_id: str, email_id: str) -> PreviewProgress:
        return self._bucket.find_record(_progress_key(preview_id, email_id), PreviewProgress) or PreviewProgress()

    def write_progress(self, preview_id: str, email_id: str, progress: PreviewProgress) -> None:
        self._bucket.write(_progress_key(preview_id, email_id), progress.model_dump_json().encode())

    def delete_progress(self, preview_id: str, email_id: str) -> None:
        self._bucket.delete(_progress_key(preview_id, email_id))

    def delete(self, preview: Preview) -> None:
        """Delete the preview last, since it is the only thing that says where its parts are."""
        for email in preview.emails:
            self.delete_progress(preview.preview_id, email.email_id)
        self._bucket.delete(f"{_PREFIX}{preview.preview_id}.json")

    def delete_expired(self, now: datetime) -> None:
        for preview in self.all():
            if preview.expires_at <= now:
                self.delete(preview)

    def typed_as(self, address: str) -> list[Preview]:
        """Return the previews of emails typed with this sender. Their replies may hold that customer's records."""
        return [each for each in self.all() if each.typed and each.typed.sender == address]

    def change_recent(self, apply: Callable[[RecentPreviews], RecentPreviews]) -> None:
        self._table.change_record(_KEY, RecentPreviews, apply)


def _progress_key(preview_id: str, email_id: str) -> str:
    return f"{email_folder(email_id)}previews/{preview_id}.json"
