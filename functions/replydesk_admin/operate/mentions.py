"""Whether a stored mail is about a customer: it names their address, or cites one of their emails or threads.

It searches bytes rather than parsing them. A bounce returns the original in whatever shape its server likes.
"""

import base64
import binascii
import quopri
import re
from collections.abc import Iterator
from dataclasses import dataclass

from replydesk.store import known_ids

_OUR_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{20}(?![0-9a-f])|(?<=\+[rt])[0-9a-f]{20}")
_MESSAGE_ID = re.compile(r"<[^<>\s]{3,998}>")
_BASE64 = re.compile(rb"(?:^[A-Za-z0-9+/]{2,}+={0,2}\r?(?:\n|\Z))++|(?<=\?[Bb]\?)[A-Za-z0-9+/]++", re.MULTILINE)
_DEPTH = 3


@dataclass(frozen=True)
class Marks:
    address: str
    ids: frozenset[str]
    """Of their emails and threads. Our mail to staff prints these, and a review's address holds one."""
    keys: frozenset[str]
    """Of their items in the table, among which are the Message-IDs that we know."""

    def are_in(self, raw: bytes) -> bool:
        return any(
            names(text, self.address)
            or not self.ids.isdisjoint(_OUR_ID.findall(text))
            or not self.keys.isdisjoint(map(known_ids.key_of, _MESSAGE_ID.findall(text)))
            for text in _readings(raw)
        )


def names(text: str, address: str) -> bool:
    """`ana@acme.example` is not in `diana@acme.example` or in `ana@acme.example.org`."""
    whole = rf"(?<![\w.+-])(?<!\w'){re.escape(address)}(?![\w-]|\.\w)"
    return address in (lower := text.lower()) and bool(re.search(whole, lower))


def ids_in(raw: bytes) -> set[str]:
    return {found for text in _readings(raw) for found in _OUR_ID.findall(text)}


def _readings(raw: bytes, depth: int = _DEPTH) -> Iterator[str]:
    """As stored, and with each transfer encoding undone. Without its zeros, UTF-16 reads as ASCII."""
    raw = raw.replace(b"\0", b"")
    yield raw.decode("latin-1")
    yield quopri.decodestring(raw).decode("latin-1")
    for block in _BASE64.findall(raw) if depth else ():
        try:
            yield from _readings(base64.b64decode(block + b"=="), depth - 1)
        except binascii.Error:
            continue
