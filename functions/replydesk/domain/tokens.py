"""The `+tags` that we add to our own address in Reply-To, so that an answer names its thread or its review."""

import base64
import secrets
from collections.abc import Iterable
from typing import NamedTuple

from replydesk.domain.addresses import untagged

_ID_END = 21
"""A tag is one letter for its kind, an id of 20 characters, and then for a review its secret."""


class ReviewToken(NamedTuple):
    email_id: str
    secret: str


def new_secret() -> str:
    """Make 80 random bits in lower case, since mail servers may change the case of an address."""
    return base64.b32encode(secrets.token_bytes(10)).decode().lower()


def review_address(address: str, token: ReviewToken) -> str:
    return _tagged(address, f"r{token.email_id}{token.secret}")


def thread_address(address: str, thread_id: str) -> str:
    """Our address, tagged with a thread. It needs no secret, as the tag counts only in mail from that thread's
    customer.
    """
    return _tagged(address, f"t{thread_id}")


def review_in(tags: Iterable[str]) -> ReviewToken | None:
    return next((ReviewToken(tag[1:_ID_END], tag[_ID_END:]) for tag in tags if tag.startswith("r")), None)


def thread_in(tags: Iterable[str]) -> str | None:
    return next((tag[1:_ID_END] for tag in tags if tag.startswith("t")), None)


def _tagged(address: str, tag: str) -> str:
    return untagged(address).replace("@", f"+{tag}@")
