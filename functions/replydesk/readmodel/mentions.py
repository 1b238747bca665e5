"""Decides whether a stored email mentions a customer, so that an erasure can find it.

An email mentions a customer if it contains their address, or the id of one of their emails or threads. We search the
raw bytes instead of parsing them, because a bounce quotes the original message in whatever shape its server likes.

So that an erasure need not read every such email, the read model stores mention hashes: a short hash of each
address and id in the email. The hashes can only rule an email out. An email whose hashes match is still read.
"""

import base64
import binascii
import quopri
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from replydesk.domain.backports import cached_property
from replydesk.domain.events import Envelope
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.run import SET_ASIDE, Run
from replydesk.domain.settings import Settings
from replydesk.store import known_ids
from replydesk.store.bucket import Missing
from replydesk.store.raw_mail import RawMail

UNSEARCHED = "*"
"""Stored in place of the mention hashes of an email that was not searched. It matches every customer."""

_MAY_BE_ABOUT_OTHERS = (Reason.THIRD_PARTY, Reason.UNAUTHENTICATED, Reason.NOT_STAFF, Reason.UNKNOWN_THREAD)
_MAX_SEARCHED_BYTES = 5_000_000
_MAX_HASHES = 500

# Matches the local part of an address and the start of its domain. A fragment begins and ends only where
# `contains_address` lets an address do so, so a text that contains an address has all of that address's fragments.
_ADDRESS_FRAGMENT = re.compile(r"(?<![\w.+-])([\w.+-]*+)@(?=([a-z0-9-]++\.[a-z0-9]))")
_OUR_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{20}(?![0-9a-f])|(?<=\+[rt])[0-9a-f]{20}")
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{3,998}>")
_BASE64 = re.compile(rb"(?:^[A-Za-z0-9+/]{2,}+={0,2}\r?(?:\n|\Z))++|(?<=\?[Bb]\?)[A-Za-z0-9+/]++", re.MULTILINE)
_MAX_BASE64_DEPTH = 3


@dataclass(frozen=True)
class CustomerIdentifiers:
    """Everything by which an email could refer to one customer."""

    address: str
    ids: frozenset[str]
    """The ids of the customer's emails and threads.

    Our mail to staff prints these, and review addresses contain one.
    """
    message_id_fingerprints: frozenset[str]
    """The fingerprints of the Message-IDs of mail from and to the customer."""

    def are_in(self, raw: bytes) -> bool:
        """Return whether a raw email contains any of these identifiers."""
        return any(
            contains_address(text, self.address)
            or not self.ids.isdisjoint(_OUR_ID.findall(text))
            or not self.message_id_fingerprints.isdisjoint(
                map(known_ids.message_id_fingerprint, _MESSAGE_ID.findall(text))
            )
            for text in _decodings(raw)
        )

    def may_be_in(self, hashes: str | None) -> bool:
        """Return whether an email's mention hashes leave it open that it mentions this customer."""
        return hashes is None or self._hashes is None or not self._hashes.isdisjoint(hashes.split())

    @cached_property
    def _hashes(self) -> set[str] | None:
        """None if the address has a shape that the hashes do not cover."""
        if not (of_address := address_hashes(self.address)):
            return None
        return {UNSEARCHED, *of_address, *map(_short_hash, (*self.ids, *self.message_id_fingerprints))}


def address_hashes(address: str) -> set[str]:
    """Return the mention hashes that any email which contains this address has."""
    return set(map(_short_hash, _address_fragments(address)))


def is_ordinary_customer_mail(
    outcome: str | None, reason: str | None, customer: str | None, settings: Settings
) -> bool:
    """Return whether an email is a customer's own mail in their thread.

    `customer` is the thread's customer. Such mail is never searched for mentions of other customers.
    """
    return is_customer(customer, settings) and outcome != Outcome.STAFF and reason not in _MAY_BE_ABOUT_OTHERS


def may_be_about_others(run: Run, customer: str | None) -> bool:
    """Whether an erasure is likely to search this email, so that its mention hashes are worth storing.

    The projector reads no settings, so it takes a writer at the mailbox's own domain for a colleague. A wrong guess
    only makes an erasure read an email that the hashes could have ruled out.
    """
    our_domains = tuple("@" + mailbox.rpartition("@")[2] for mailbox in run.envelope.mailboxes)
    return (
        not (run.thread_id and customer)
        or customer.endswith(our_domains)
        or run.outcome in (Outcome.STAFF, *SET_ASIDE)
        or run.reason in (Reason.FORWARDED, *_MAY_BE_ABOUT_OTHERS)
    )


def is_customer(address: str | None, settings: Settings) -> bool:
    return address is not None and not settings.is_company(address)


def read_mention_hashes(raw_mail: RawMail, envelope: Envelope) -> str:
    """Read a stored email, and return its mention hashes."""
    try:
        return mention_hashes(raw_mail.read(envelope, at_most=_MAX_SEARCHED_BYTES + 1))
    except Missing:
        # A reply that staff wrote in the console has no raw mail.
        return ""


def mention_hashes(raw: bytes) -> str:
    """Return the hashes of the addresses and ids in a raw email, separated by spaces.

    Returns `UNSEARCHED` if the email is too large or has too many.
    """
    if len(raw) > _MAX_SEARCHED_BYTES:
        return UNSEARCHED
    found: set[str] = set()
    for text in _decodings(raw):
        found.update(
            _address_fragments(text),
            _OUR_ID.findall(text),
            map(known_ids.message_id_fingerprint, set(_MESSAGE_ID.findall(text))),
        )
    return " ".join(sorted(map(_short_hash, found))) if len(found) <= _MAX_HASHES else UNSEARCHED


def contains_address(text: str, address: str) -> bool:
    """Return whether the text contains the whole address.

    For example, `ana@acme.example` is not in `diana@acme.example` or in `ana@acme.example.org`.
    """
    whole = rf"(?<![\w.+-])(?<!\w'){re.escape(address)}(?![\w-]|\.\w)"
    return address in (lower := text.lower()) and bool(re.search(whole, lower))


def our_ids_in(raw: bytes) -> set[str]:
    """Return everything in a raw email that has the shape of one of our email or thread ids."""
    return {found for text in _decodings(raw) for found in _OUR_ID.findall(text)}


def _address_fragments(text: str) -> set[str]:
    return set(map("@".join, _ADDRESS_FRAGMENT.findall(text.lower())))


def _short_hash(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"


def _decodings(raw: bytes, depth: int = _MAX_BASE64_DEPTH) -> Iterator[str]:
    """Yield a raw email as it is stored, and with quoted-printable and base64 decoded.

    Zero bytes are removed first, which makes UTF-16 text read as ASCII.
    """
    raw = raw.replace(b"\0", b"")
    yield raw.decode("latin-1")
    yield quopri.decodestring(raw).decode("latin-1")
    for block in _BASE64.findall(raw) if depth else ():
        try:
            yield from _decodings(base64.b64decode(block + b"=="), depth - 1)
        except binascii.Error:
            continue
