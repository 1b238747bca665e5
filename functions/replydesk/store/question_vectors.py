"""Stores the gaps report's cache of the embeddings of unanswered questions, as one object in the bucket."""

from replydesk.store.bucket import Bucket, Missing

_KEY = "gaps/vectors.npz"


class QuestionVectors:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket

    def read(self) -> bytes | None:
        try:
            return self._bucket.read(_KEY)
        except Missing:
            return None

    def write(self, data: bytes) -> None:
        self._bucket.write(_KEY, data)

    def delete(self) -> None:
        """Delete the whole cache. Call this when an unanswered question is erased, so that its vector goes too."""
        self._bucket.delete(_KEY)
