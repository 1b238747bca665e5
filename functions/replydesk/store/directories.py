"""The directory is one object, which also says how far it reaches. So of two that write it, either may win."""

import gzip
from collections.abc import Collection

from replydesk.domain.directory import Directory
from replydesk.store.bucket import Bucket, Missing

_KEY = "directory/mail.json.gz"


class Directories:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket

    def get(self) -> Directory:
        try:
            return Directory.model_validate_json(gzip.decompress(self._bucket.read(_KEY)))
        except Missing:
            return Directory()

    def put(self, directory: Directory) -> None:
        self._bucket.write(_KEY, gzip.compress(directory.model_dump_json().encode(), compresslevel=1))

    def forget(self, ids: Collection[str]) -> None:
        """Drop these threads and emails."""
        directory = self.get()
        if [name for name in ids for listed in (directory.threads, directory.aside) if listed.pop(name, None)]:
            self.put(directory)
