"""Splits a message into its parts, as views on the one copy in memory.

`email` keeps an object for every line and has no limits, so 40 MB of short lines or of tiny parts would
exhaust a Lambda before any check could run.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from replydesk.mail.encodings import decode_body, decode_words
from replydesk.mail.headers import Headers, split_headers
from replydesk.mail.limits import MAX_DEPTH, MAX_HEADERS, MAX_PARTS, MAX_SIZE, MIB, Allowance, PastLimit
from replydesk.mail.syntax import one_line

MESSAGE_TYPES = ("message/rfc822", "message/global")

_MEDIA_TYPE = re.compile(r"[a-z0-9.+-]{1,60}/[a-z0-9.+_-]{1,120}")
_FIRST_BOUNDARY = re.compile(rb"^--(\S[^\r\n]{0,200})\r?\n(?=content-)", re.I | re.M)
_LONGEST_NAME = 255
_TOO_MANY_PARTS = f"it has more than {MAX_PARTS:,} parts"


@dataclass(frozen=True)
class Part:
    headers: Headers
    type: str
    body: memoryview
    children: tuple["Part", ...] = ()
    """The parts of a multipart, or the message inside an attached mail."""

    @property
    def name(self) -> str:
        named = self.headers.parameter("content-disposition", "filename")
        return one_line(decode_words(named or self.headers.parameter("content-type", "name")))[-_LONGEST_NAME:]

    def content(self) -> bytes:
        encoding = self.headers.keyword("content-transfer-encoding")
        return decode_body(bytes(self.body), encoding, is_text=self.type.startswith("text/"))

    def leaves(self) -> Iterator["Part"]:
        """An attached mail is one leaf: what is inside it says nothing about this one."""
        if self.type.startswith("multipart/"):
            for child in self.children:
                yield from child.leaves()
        else:
            yield self


def parse(data: memoryview) -> Part:
    """Raises PastLimit."""
    if len(data) > MAX_SIZE:
        raise PastLimit(f"it is larger than {MAX_SIZE // MIB} MB")
    return _Parser().part(data, "text/plain", depth=0)


class _Parser:
    def __init__(self) -> None:
        self._parts = Allowance(MAX_PARTS, _TOO_MANY_PARTS)
        self._headers = Allowance(MAX_HEADERS, f"it has more than {MAX_HEADERS // MIB} MB of headers")
        self._copies = Allowance(2 * MAX_SIZE, "its attached mails are too large once decoded")

    def part(self, data: memoryview, default_type: str, depth: int) -> Part:
        if depth > MAX_DEPTH:
            raise PastLimit(f"its parts are nested more than {MAX_DEPTH} deep")
        self._parts.spend(1)
        headers, start = split_headers(data)
        self._headers.spend(start)
        declared = headers.keyword("content-type")
        part = Part(headers, declared if _MEDIA_TYPE.fullmatch(declared) else default_type, data[start:])
        if part.type.startswith("multipart/"):
            inner_type = "message/rfc822" if part.type == "multipart/digest" else "text/plain"
            children = tuple(self.part(piece, inner_type, depth + 1) for piece in _pieces(part))
            # With no boundary to be found, the body is still somebody's words.
            return Part(headers, part.type if children else "text/plain", part.body, children)
        if part.type in MESSAGE_TYPES or (part.type == "application/octet-stream" and part.name.endswith(".eml")):
            return Part(headers, part.type, part.body, (self.part(self._attached(part), "text/plain", depth + 1),))
        return part

    def _attached(self, part: Part) -> memoryview:
        if not part.headers.keyword("content-transfer-encoding").startswith(("base64", "quoted")):
            return part.body
        self._copies.spend(len(part.body))
        return memoryview(part.content())


def _pieces(part: Part) -> Iterator[memoryview]:
    declared = part.headers.parameter("content-type", "boundary").encode()[:200]
    if declared and any(not delimiter[1] for delimiter in islice(_delimiters(part.body, declared), 1)):
        yield from _between(part.body, declared)
    elif found := _FIRST_BOUNDARY.search(part.body[:10_000]):
        yield from _between(part.body, found[1].rstrip())


def _delimiters(body: memoryview, boundary: bytes) -> Iterator[re.Match[bytes]]:
    # A header's white space is collapsed on reading. The literal comes first because that makes the search fast.
    literal = rb"[ \t]++".join(map(re.escape, boundary.split()))
    line = rb"--" + literal + rb"(--)?[ \t]*+(?=\r?\n|\r?\Z)"
    if first := re.match(line, body):
        yield first
    yield from re.finditer(rb"\n" + line, body)


def _between(body: memoryview, boundary: bytes) -> Iterator[memoryview]:
    start = None
    for count, delimiter in enumerate(_delimiters(body, boundary)):
        if count > 2 * MAX_PARTS:
            raise PastLimit(_TOO_MANY_PARTS)
        if start is not None:
            end = delimiter.start()
            yield body[start : end - 1 if bytes(body[end - 1 : end]) == b"\r" else end]
        # A closing delimiter ends a part and no more: some programs reuse one boundary at two levels.
        start = None if delimiter[1] else _next_line(body, delimiter.end())
    if start is not None:
        yield body[start:]


def _next_line(body: memoryview, position: int) -> int:
    return position + (2 if bytes(body[position : position + 1]) == b"\r" else 1)
