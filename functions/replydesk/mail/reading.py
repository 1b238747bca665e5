"""Parses raw email into an `Email`. Bad email never raises: `unreadable` is set instead, so that staff read it."""

import codecs
import re
from datetime import UTC, datetime
from email.errors import InvalidBase64CharactersDefect, InvalidBase64LengthDefect, MissingHeaderBodySeparatorDefect
from email.utils import parsedate_to_datetime
from typing import BinaryIO

from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.mail.addresses import Mailbox, addresses
from replydesk.mail.automatic import AutomationSigns, classify_automated
from replydesk.mail.bodies import Body, find_attachments, find_bodies, find_files
from replydesk.mail.composing import File
from replydesk.mail.limits import MAX_HEADERS, MAX_SIZE, MIB, Budget, LimitExceeded
from replydesk.mail.mime import Part, decode_words, parse
from replydesk.mail.quoted_ratings import without_rating_links
from replydesk.mail.quotes import HeaderHints, without_footer, without_history
from replydesk.mail.rules import quoting
from replydesk.mail.senders import find_origin
from replydesk.mail.signed import has_pgp_message
from replydesk.mail.syntax import is_message_id

MAX_SUBJECT = 2000
MAX_RECIPIENTS = 200
MAX_REFERENCES = 100

# What a saved email may have before its headers: a byte order mark, blank lines and mbox's "From " line.
_PREAMBLE = re.compile(b"(?:" + codecs.BOM_UTF8 + rb")?[\r\n]*+(?:>?From [^\s:][^\n]*+\n)?")
# Text that a mail client adds around a file sent with no message, such as "[image: a.png]" or "Sent from my iPhone".
_FILLER = re.compile(rf"{quoting.PICTURE}|{quoting.DEVICE_LINE}|\ufffc", re.IGNORECASE)
_MAX_FILLER_LENGTH = 2000
_BAD_BASE64 = (InvalidBase64CharactersDefect, InvalidBase64LengthDefect)


def read_email(stream: BinaryIO, settings: Settings, authentic: bool = False) -> Email:
    """Parses a whole email. `authentic` means that the From address passed SES's authentication checks."""
    data = _load(stream, MAX_SIZE)
    email = Email()
    try:
        email = _from_headers(_parse_headers(data), settings, authentic)
        if len(data) > MAX_SIZE:
            raise LimitExceeded(f"it is larger than {MAX_SIZE // MIB} MB")
        root = parse(data, Budget())
        del data  # Free the memory: the parts hold a copy, and decoding a file makes two more.
        return _with_body(email, root, settings)
    except LimitExceeded as limit:
        return email.model_copy(update={"unreadable": str(limit)})
    except RecursionError:
        return email.model_copy(update={"unreadable": "a header is nested too deep"})
    except Exception as error:  # noqa: BLE001 - whatever the error, the email must reach staff.
        return email.model_copy(update={"unreadable": f"reading it failed with {type(error).__name__}"})


def read_headers(stream: BinaryIO, settings: Settings, authentic: bool = False) -> Email:
    """Parses only the headers, for an email whose body must not or cannot be opened."""
    data = _load(stream, MAX_HEADERS)
    try:
        return _from_headers(_parse_headers(data), settings, authentic)
    except Exception as error:  # noqa: BLE001 - whatever the error, the email must reach staff.
        return Email(unreadable=f"reading its headers failed with {type(error).__name__}")


def read_attachments(stream: BinaryIO) -> list[File]:
    """Returns the attachments and inline pictures of an email that `read_email` was able to read."""
    return [File(attachment.name, attachment.type, data) for attachment, data in find_files(read_parts(stream))]


def read_parts(stream: BinaryIO) -> Part:
    """Returns the email's tree of MIME parts. Raises LimitExceeded."""
    return parse(_load(stream, MAX_SIZE), Budget())


def _load(stream: BinaryIO, limit: int) -> bytes:
    """Reads the stream, stopping a little past `limit`. A network stream may return less than each read asks for."""
    data = bytearray()
    while len(data) <= limit + MIB and (chunk := stream.read(MIB)):
        data += chunk
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    preamble = _PREAMBLE.match(data[:2000])
    del data[: preamble.end() if preamble else 0]
    return bytes(data)


def _parse_headers(data: bytes) -> Part:
    """Parses the headers on their own, so that an email whose body exceeds a limit still has a sender and a subject."""
    return parse(re.split(rb"\n\r?\n", data[:MAX_HEADERS], maxsplit=1)[0], Budget())


def _from_headers(headers: Part, settings: Settings, authentic: bool) -> Email:
    origin = find_origin(headers, settings, authentic)
    cited = _message_ids(*headers.all("references"), *headers.all("in-reply-to"))
    to = set(addresses(headers.all("to")))
    recipients = tuple(addresses([*headers.all("to"), *headers.all("cc")])[:MAX_RECIPIENTS])
    writer = (origin.sender, origin.customer.address)
    others = tuple(address for address in recipients if not (settings.is_ours(address) or address in writer))
    is_named = any(map(settings.is_ours, recipients))
    return Email(
        sender=origin.sender,
        customer=origin.customer.address,
        customer_name=origin.customer.name,
        relayed=origin.relayed,
        why_unverified=origin.why_unverified,
        recipients=recipients,
        others=others,
        only_copied=is_named and not any(map(settings.is_ours, to)) and not to.isdisjoint(others),
        message_id=next(iter(_message_ids(headers.first("message-id"))), None),
        references=(*cited[:1], *cited[1:][1 - MAX_REFERENCES :]),
        date=_parse_date(headers.first("date")),
        subject=decode_words(headers.first("subject"))[:MAX_SUBJECT],
        automated=classify_automated(AutomationSigns(headers, origin, settings)),
        ours=origin.ours,
    )


def _with_body(email: Email, root: Part, settings: Settings) -> Email:
    bodies = [Body(without_rating_links(body.text, settings), body.forwarded) for body in find_bodies(root)]
    attachments = find_attachments(root)
    known = (*settings.addresses, *settings.relays, *filter(None, [email.customer]))
    hints = HeaderHints(email.subject, bool(email.references), known, Mailbox(email.customer, email.customer_name))
    text = "\n\n".join(body.text for body in bodies)
    new_parts = (body.text if body.forwarded else without_history(body.text, hints) for body in bodies)
    new_text = "\n\n".join(filter(None, new_parts))
    if attachments and len(new_text) < _MAX_FILLER_LENGTH and not _FILLER.sub("", new_text).strip():
        new_text = ""
    own_text = next((body.text for body in bodies if not body.forwarded), "")
    part_types = tuple(part.type for part in root.leaves())
    signs = AutomationSigns(root, find_origin(root, settings), settings, own_text, part_types)
    return email.model_copy(
        update={
            "text": text,
            # Nobody sends only a quote. If there is no new text and no attachment, the customer must have typed inside
            # the quote, so keep all of it.
            "new_text": without_footer(new_text if new_text or attachments else text, settings),
            "attachments": attachments,
            "automated": classify_automated(signs),
            "unreadable": _damage_reason(root) or _encryption_reason(root, new_text),
        }
    )


def _damage_reason(root: Part) -> str | None:
    """Describes any damage that the parser tolerates but that could hide text or a second sender."""
    if not any(name in root for name in ("from", "to", "subject", "received", "message-id", "content-type")):
        return "it has no mail headers"
    if any(isinstance(defect, MissingHeaderBodySeparatorDefect) for defect in root.defects):
        return "a line among its headers is no header"
    in_text = (
        defect for part in root.leaves() if part.type.startswith("text/") and not part.name for defect in part.defects
    )
    return "its text is damaged base64" if any(isinstance(defect, _BAD_BASE64) for defect in in_text) else None


def _encryption_reason(root: Part, new_text: str) -> str | None:
    """Returns the reason that an encrypted email cannot be read, or None if it is not encrypted.

    Any readable text next to an encrypted part is a gateway's footer or a notice, and not the customer's question.
    """
    is_encrypted = any(part.is_smime_body or part.type == "application/pgp-encrypted" for part in root.leaves())
    return "it is encrypted, or its wrapping cannot be opened" if is_encrypted or has_pgp_message(new_text) else None


def _message_ids(*values: str) -> list[str]:
    """Extracts valid message ids from headers. Some clients fold an id, encode it, or omit its angle brackets."""
    found: list[str] = []
    for value in map(decode_words, values):
        bracketed = [inner.replace(" ", "") for inner in re.findall(r"<([^<>]*)>", value)]
        found += bracketed or [word.strip("<>,") for word in value.split() if "@" in word or word == value]
    return list(dict.fromkeys(filter(is_message_id, (f"<{inner}>" for inner in found))))


def _parse_date(value: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(value[:100])
        return date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError, IndexError):
        return None
