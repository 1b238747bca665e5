"""Addresses from headers. A display name never stands in for an address."""

import re
from collections.abc import Iterable
from email import utils
from typing import NamedTuple

from replydesk.mail.mime import decode_words
from replydesk.mail.syntax import is_address

# Newer Pythons give up on a whole header for one stray bracket, unless told not to.
_LENIENT = {"strict": False} if getattr(utils, "supports_strict_parsing", False) else {}
# A display name that could pass for an address, which the parser needs in quotes. Other quotes are dropped.
_NAME = re.compile(
    r"""("(?:\\.|[^"\\])*+")|"|(=\?[^?\s]*+\?\w\?[^?"]*+\?=|[^\s<>,"@]{1,64}+@[^\s<>,"]{1,255}+(?= *<))"""
)
_LONGEST_NAME = 200


class Mailbox(NamedTuple):
    address: str | None
    """None where there is an address that SES cannot write to."""
    name: str


def mailboxes(values: Iterable[str]) -> list[Mailbox]:
    """Each address once, in order."""
    found: dict[str | None, Mailbox] = {}
    for value in values:
        quoted = _NAME.sub(lambda name: f'"{name[2]}"' if name[2] else name[1] or "", value)
        for name, written in utils.getaddresses([quoted], **_LENIENT):
            if "@" in written:
                address = _normal(written)
                found.setdefault(address, Mailbox(address, decode_words(name).strip("' ")[:_LONGEST_NAME]))
    return list(found.values())


def addresses(values: Iterable[str]) -> list[str]:
    return [mailbox.address for mailbox in mailboxes(values) if mailbox.address]


def _normal(written: str) -> str | None:
    local, _, domain = (written[1:-1] if written[0] == written[-1] == "'" else written).rpartition("@")
    address = local.removeprefix('"').removesuffix('"') + "@" + _ascii_domain(domain.rstrip("."))
    return address.lower() if is_address(address) else None


def _ascii_domain(domain: str) -> str:
    if domain.isascii() or len(domain) > 253:
        return domain
    # Not the built-in codec, which turns straße.example into somebody else's strasse.example.
    import idna

    try:
        return idna.encode(domain, uts46=True).decode()
    except UnicodeError:
        return ""
