"""moto's S3, with each object saved in the journal. A plain read leaves moto nothing to decide, and skips it."""

from urllib.parse import parse_qs, quote, unquote, urlsplit

from replydesk_ops.local.journal import Journal
from replydesk_ops.local.template import Template
from replydesk_ops.local.wire import Answer, Call, empty_moto, moto, unsupported


class S3:
    def __init__(self, template: Template, journal: Journal) -> None:
        self._journal = journal
        self._bucket = template.variables()["REPLYDESK_BUCKET"]
        self._loaded: set[str] = set()
        empty_moto("s3")
        moto(Call("s3", "PUT", f"/{self._bucket}"))

    def handle(self, call: Call) -> Answer:
        url = urlsplit(call.path)
        key = unquote(url.path.removeprefix("/").partition("/")[2])
        is_plain_read = call.method == "GET" and not url.query and "range" not in call.headers
        if is_plain_read and (data := self._stored(key)) is not None:
            return Answer(200, {"content-length": str(len(data))}, data)
        if call.method in ("GET", "HEAD"):
            self._load([key] if key else self._listed(parse_qs(url.query).get("prefix", [""])[0]))
            return moto(call)
        if not key or url.query or call.method not in ("PUT", "DELETE"):
            return unsupported(f"S3's {call.operation or call.method}")
        answer = moto(call)
        if answer.ok:
            self._loaded.add(key)
            if call.method == "PUT":
                self._journal.execute("REPLACE INTO objects VALUES (?, ?)", key, call.body)
            else:
                self._journal.execute("DELETE FROM objects WHERE key = ?", key)
        return answer

    def put(self, key: str, data: bytes) -> None:
        self.handle(self._put(key, data))

    def _put(self, key: str, data: bytes) -> Call:
        headers = {"content-type": "application/octet-stream"}
        return Call("s3", "PUT", f"/{self._bucket}/{quote(key)}", headers, data)

    def _listed(self, prefix: str) -> list[str]:
        rows = self._journal.rows("SELECT key FROM objects WHERE key BETWEEN ? AND ?", prefix, prefix + "\U0010ffff")
        return [key for (key,) in rows]

    def _stored(self, key: str) -> bytes | None:
        data: bytes | None = self._journal.value("SELECT data FROM objects WHERE key = ?", key)
        return data

    def _load(self, keys: list[str]) -> None:
        for key in set(keys) - self._loaded:
            if (data := self._stored(key)) is not None:
                moto(self._put(key, data))
            self._loaded.add(key)
