"""What the real SES refuses to send. moto accepts all of it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from email import message_from_bytes
from email.utils import getaddresses

from replydesk.mail.banned import is_banned

_LARGEST = 40 * 1024 * 1024
_MOST_RECIPIENTS = 50
_ONCE = {"from", "sender", "to", "cc", "bcc", "subject", "date", "message-id", "references", "in-reply-to", "reply-to"}
_TAG = re.compile(r"[A-Za-z0-9_-]{1,256}")
_ADDRESS = re.compile(r"[!-~]+@[A-Za-z0-9.-]+\.[A-Za-z0-9-]+")


def refusals(
    raw: bytes, recipients: list[str], tags: Mapping[str, str], verified: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each error code and message that SES would answer with."""
    if len(raw) > _LARGEST:
        yield "BadRequestException", "Message length is more than 40 MB"
    if not 1 <= len(recipients) <= _MOST_RECIPIENTS:
        yield "BadRequestException", "A message needs 1 to 50 recipients"
    if not all(_TAG.fullmatch(text) for tag in tags.items() for text in tag):
        yield "BadRequestException", "Invalid tag name or value"
    if max(map(len, raw.split(b"\r\n"))) > 998:
        yield "BadRequestException", "A line is longer than 1,000 characters"
    if not raw.partition(b"\r\n\r\n")[0].isascii():
        yield "BadRequestException", "Headers must be ASCII"
    yield from _of_content(raw, recipients, verified)


def _of_content(raw: bytes, recipients: list[str], verified: Collection[str]) -> Iterator[tuple[str, str]]:
    message = message_from_bytes(raw)
    for name, times in Counter(name.lower() for name in message).items():
        if times > 1 and name in _ONCE:
            yield "BadRequestException", f"Duplicate header '{name}'"
    senders = [address for _, address in getaddresses(message.get_all("From", []))]
    named = [address for _, address in getaddresses(message.get_all("To", []) + message.get_all("Reply-To", []))]
    if not all(_ADDRESS.fullmatch(address) for address in [*senders, *named, *recipients]):
        yield "BadRequestException", "Illegal address"
    domain = "." + senders[0].rpartition("@")[2].lower() if senders else ""
    if not any(domain.endswith(f".{identity}") for identity in verified):
        yield "MessageRejected", "Email address is not verified"
    # Whether SES looks inside an attached message is not documented, so assume that it does.
    for part in message.walk():
        if is_banned(part.get_filename() or ""):
            yield "BadRequestException", "Illegal filename"
