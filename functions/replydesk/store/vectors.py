"""Stores the vectors of an unfinished build, because the next Lambda invocation may start with an empty /tmp.

Each publish task has its own vectors, so that the quick build for a saved answer does not clear those of a long sync.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress

from replydesk.domain import ids
from replydesk.store.bucket import Bucket, Missing

_PREFIX = "vectors/"
_HEADER = struct.Struct("<32sI")
"""Precedes each vector in a stored object: the SHA-256 of the embedded text, then the vector's length in bytes."""

VectorRow = tuple[bytes, bytes]
"""The SHA-256 of a text, and that text's vector as bytes."""


class StoredVectors:
    def __init__(self, bucket: Bucket) -> None:
        self._bucket = bucket

    def load(self, task: str, embedder: str) -> Iterator[VectorRow]:
        for key in self._bucket.keys(f"{_PREFIX}{task}/{embedder}/"):
            with suppress(Missing):  # Another build has just finished and deleted the object.
                data, offset = self._bucket.read(key), 0
                while offset < len(data):
                    digest, size = _HEADER.unpack_from(data, offset)
                    offset += _HEADER.size + size
                    yield digest, data[offset - size : offset]

    def save(self, task: str, embedder: str, rows: list[VectorRow]) -> None:
        data = b"".join(_HEADER.pack(digest, len(vector)) + vector for digest, vector in rows)
        self._bucket.write(f"{_PREFIX}{task}/{embedder}/{ids.content_hash(data)}", data)

    def clear(self, task: str) -> None:
        self._bucket.delete_under(f"{_PREFIX}{task}/")

    def clear_all(self) -> None:
        self._bucket.delete_under(_PREFIX)
