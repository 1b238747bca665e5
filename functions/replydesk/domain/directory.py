"""The directory finds old mail by its words, so that no search has to read all that is stored.

It only narrows a search: whatever it names is read and checked. It holds no text of a customer's, only a Bloom filter
of each one's three-letter runs, which lets a part of a word be found.
"""

import unicodedata
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from replydesk.domain.record import Record

_BITS = 9
"""A filter has 2 ** 9 bits, and each run sets three."""


class Listing(NamedTuple):
    at: datetime
    letters: str
    """The filter, in hex."""
    department: str | None = None


class Directory(Record):
    threads: dict[str, Listing] = Field(default_factory=dict)
    threads_until: datetime | None = None
    """Every thread whose last email is older than this is listed."""
    aside: dict[str, Listing] = Field(default_factory=dict)
    aside_until: datetime | None = None
    since: datetime | None = None
    """Nothing older is listed, since it is past its retention. The little that outlives that is read instead."""


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def searchable(address: str | None, name: str, subject: str) -> str:
    """What a search looks through. An address is there as stored, and as its owner writes it."""
    local, _, domain = (address or "").rpartition("@")
    readable = ".".join(map(_unicode, domain.split(".")))
    return folded(" ".join([address or "", f"{local}@{readable}" if readable != domain else "", name, subject]))


def letters(words: Iterable[str]) -> int:
    found = 0
    for run in {word[at : at + 3] for word in words for at in range(len(word) - 2)}:
        hashed = zlib.crc32(run.encode(errors="replace"))
        for part in range(3):
            found |= 1 << (hashed >> part * _BITS) % 2**_BITS
    return found


def _unicode(label: str) -> str:
    with suppress(UnicodeError):
        return label[4:].encode().decode("punycode") if label.startswith("xn--") else label
    return label
