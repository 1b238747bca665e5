"""Addresses from headers as they are really written. A display name never stands in for an address.

`email.utils.getaddresses` gives up on a whole header for one stray bracket, and differently in each Python.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from replydesk.mail.encodings import decode_words
from replydesk.mail.syntax import is_address, one_line

_TOKEN = re.compile(
    r"""(?P<name>=\?[^?\s]*+\?[bBqQ]\?[^?]*+\?=(?![^\s<>,]{0,64}@)|"(?:\\.|[^"\\]){0,300}+"(?!@))
      | \((?P<comment>(?:[^()]|\([^()]*+\)){0,300}+)\)
      | <(?P<bracketed>[^<>]*+)>
      | (?P<separator>[,;])
      | (?P<word>(?:"[^"]{0,100}"(?=@))?[^\s<>(),;:"]++)""",
    re.VERBOSE,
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
        # An unbalanced quote or bracket can swallow the only address.
        for mailbox in list(_mailboxes(value)) or _mailboxes(re.sub(r'["()]', " ", value)):
            found.setdefault(mailbox.address, mailbox)
    return list(found.values())


def addresses(values: Iterable[str]) -> list[str]:
    return [mailbox.address for mailbox in mailboxes(values) if mailbox.address]


def _mailboxes(value: str) -> Iterator[Mailbox]:
    names: list[str] = []
    bare: list[str] = []
    bracketed: list[str] = []
    for token in _TOKEN.finditer(value + ","):
        if token["separator"] and (bare or bracketed):
            name = one_line(decode_words(" ".join(names))).strip("' ")[:_LONGEST_NAME]
            yield from (Mailbox(_normal(address), name) for address in bracketed or bare)
            names, bare, bracketed = [], [], []
        elif token["bracketed"] is not None and "@" in token["bracketed"]:
            bracketed.append(token["bracketed"])
        elif "@" in (token["word"] or ""):
            bare.append(token["word"])
        elif words := token["name"] or token["word"] or token["comment"]:
            names.append(re.sub(r"\\(.)", r"\1", words.strip('"')))


def _normal(written: str) -> str | None:
    # Before a colon is a source route or `mailto`.
    local, _, domain = re.sub(r"\([^()]*\)", "", written).rpartition(":")[2].strip().rpartition("@")
    if local.startswith("'") and domain.endswith("'"):
        local, domain = local[1:], domain[:-1]
    address = local.strip().removeprefix('"').removesuffix('"') + "@" + _ascii_domain(domain.strip().rstrip("."))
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
