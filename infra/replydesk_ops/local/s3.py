"""Emulates S3, and persists the objects in the journal.

Plain reads, writes and deletes, and the store's listings, use the journal directly. moto answers the rest, such as HEAD
and range requests. It needs a copy of every object that a request could touch, which is slow in a large home.
"""

from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from replydesk_ops.local.journal import Journal
from replydesk_ops.local.template import REGION, Template
from replydesk_ops.local.wire import AwsCall, AwsResponse, moto, reset_moto, unsupported

_PAGE_SIZE = 1000
_PLAIN_LISTING = {"list-type", "encoding-type", "prefix", "continuation-token"}
_NO_SUCH_KEY = b"<Error><Code>NoSuchKey</Code><Message>The specified key does not exist.</Message></Error>"


class S3:
    def __init__(self, template: Template, journal: Journal) -> None:
        self._journal = journal
        self._bucket = template.variables()["REPLYDESK_BUCKET"]
        self._loaded: set[str] = set()

    def handle(self, call: AwsCall) -> AwsResponse:
        url = urlsplit(call.path)
        key = unquote(url.path.removeprefix("/").partition("/")[2])
        query = dict(parse_qsl(url.query))
        if call.method == "GET" and key and not url.query and "range" not in call.headers:
            return self._get(key)
        if call.operation == "ListObjectsV2" and query.keys() <= _PLAIN_LISTING:
            return self._list(query.get("prefix", ""), unquote(query.get("continuation-token", "")))
        if call.method in ("GET", "HEAD"):
            self._load([key] if key else self._keys_with_prefix(query.get("prefix", "")))
            return moto(call)
        is_conditional = any(name.startswith(("if-", "x-amz-copy")) for name in call.headers)
        if not key or url.query or is_conditional or call.method not in ("PUT", "DELETE"):
            return unsupported(f"S3's {call.operation or call.method}")
        if call.method == "PUT":
            self.put(key, call.body)
            return AwsResponse(200, {}, b"")
        self._journal.execute("DELETE FROM objects WHERE key = ?", key)
        self._unload(key)
        return AwsResponse(204, {}, b"")

    def put(self, key: str, data: bytes) -> None:
        self._journal.execute("REPLACE INTO objects VALUES (?, ?)", key, data)
        self._unload(key)

    def _get(self, key: str) -> AwsResponse:
        if (data := self._read_object(key)) is None:
            return AwsResponse(404, {}, _NO_SUCH_KEY)
        return AwsResponse(200, {"content-length": str(len(data))}, data)

    def _list(self, prefix: str, start: str) -> AwsResponse:
        """Return one page of keys. The token that asks for the next page is that page's first key."""
        keys = [quote(key) for key in self._keys_with_prefix(prefix, start, _PAGE_SIZE + 1)]
        page = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in keys[:_PAGE_SIZE])
        token = "".join(f"<NextContinuationToken>{key}</NextContinuationToken>" for key in keys[_PAGE_SIZE:])
        fields = f"<EncodingType>url</EncodingType><IsTruncated>{'true' if token else 'false'}</IsTruncated>"
        return AwsResponse(200, {}, f"<ListBucketResult>{fields}{token}{page}</ListBucketResult>".encode())

    @cached_property
    def _backend(self) -> Any:
        backend = reset_moto("s3")
        backend.create_bucket(self._bucket, REGION)
        return backend

    def _keys_with_prefix(self, prefix: str, start: str = "", limit: int = -1) -> list[str]:
        select = "SELECT key FROM objects WHERE key BETWEEN ? AND ? ORDER BY key LIMIT ?"
        return [key for (key,) in self._journal.rows(select, start or prefix, prefix + "\U0010ffff", limit)]

    def _read_object(self, key: str) -> bytes | None:
        data: bytes | None = self._journal.value("SELECT data FROM objects WHERE key = ?", key)
        return data

    def _load(self, keys: list[str]) -> None:
        backend = self._backend
        for key in set(keys) - self._loaded:
            if (data := self._read_object(key)) is not None:
                backend.put_object(self._bucket, key, data)
                self._loaded.add(key)

    def _unload(self, key: str) -> None:
        if key in self._loaded:
            self._backend.delete_object(self._bucket, key)
            self._loaded.remove(key)
