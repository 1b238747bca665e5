"""The `+tags` that we put on our own address in Reply-To: one names a thread, the other a review."""

import base64
import secrets
from collections.abc import Iterable
from typing import NamedTuple

from replydesk.domain.settings import untagged

_ID_END = 21


class ReviewToken(NamedTuple):
    email_id: str
    secret: str


def new_secret() -> str:
    """80 bits, in lower case, since mail servers may fold the case of an address."""
    return base64.b32encode(secrets.token_bytes(10)).decode().lower()


def review_address(address: str, token: ReviewToken) -> str:
    return _tagged(address, f"r{token.email_id}{token.secret}")


def thread_address(address: str, thread_id: str) -> str:
    """It needs no secret: it counts only in mail from the thread's own customer."""
    return _tagged(address, f"t{thread_id}")


def review_in(tags: Iterable[str]) -> ReviewToken | None:
    return next((ReviewToken(tag[1:_ID_END], tag[_ID_END:]) for tag in tags if tag.startswith("r")), None)


def thread_in(tags: Iterable[str]) -> str | None:
    return next((tag[1:_ID_END] for tag in tags if tag.startswith("t")), None)


def _tagged(address: str, tag: str) -> str:
    return untagged(address).replace("@", f"+{tag}@")
