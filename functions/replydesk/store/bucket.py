"""A thin wrapper around the stack's S3 bucket.

The bucket holds raw mail from SES, large email contexts, and releases.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, BinaryIO, TypeVar, cast

from botocore.exceptions import ClientError

from replydesk.domain.errors import PermanentError
from replydesk.domain.record import Record

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


R = TypeVar("R", bound=Record)


class Missing(PermanentError):
    """Raised when the bucket has no object with the requested key."""


class Bucket:
    def __init__(self, client: "S3Client", name: str) -> None:
        self._client = client
        self._name = name

    def url(self, key: str) -> str:
        return f"s3://{self._name}/{key}"

    @contextmanager
    def open(self, key: str) -> Iterator[BinaryIO]:
        """Stream an object. Raises `Missing` if it does not exist."""
        try:
            body = self._client.get_object(Bucket=self._name, Key=key)["Body"]
        except ClientError as error:
            if error.response["Error"]["Code"] != "NoSuchKey":
                raise
            raise Missing(f"{self.url(key)} is missing") from error
        with closing(body):
            yield cast(BinaryIO, body)

    def read(self, key: str) -> bytes:
        with self.open(key) as body:
            return body.read()

    def find_record(self, key: str, kind: type[R]) -> R | None:
        """Parse a JSON object, or return None if it does not exist."""
        try:
            return kind.model_validate_json(self.read(key))
        except Missing:
            return None

    def write(self, key: str, data: bytes) -> None:
        self._client.put_object(Bucket=self._name, Key=key, Body=data)

    def keys(self, prefix: str) -> Iterator[str]:
        for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=self._name, Prefix=prefix):
            yield from (entry["Key"] for entry in page.get("Contents", []))

    def delete(self, key: str) -> None:
        self._client.delete_object(Bucket=self._name, Key=key)

    def delete_under(self, prefix: str) -> None:
        for key in list(self.keys(prefix)):
            self.delete(key)
