"""Ids are hashes, so that every worker derives the same one and none gives away an address."""

import hashlib
import re

_SES_MESSAGE_ID = re.compile(r"<([^<>@\s]+)@(?:[a-z0-9-]+\.)+amazonses\.com>", re.IGNORECASE)


def digest(*parts: str) -> str:
    """Hex, which is legal in an SES tag, an S3 key and the local part of an address."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


def file_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def customer_key(address: str) -> str:
    return digest("customer", address.strip().lower())


def thread_id(customer: str, root_message_id: str) -> str:
    """The customer is part of it, so two people who answer one newsletter get a thread each."""
    return digest("thread", customer, root_message_id)


def thread_alone(email_id: str) -> str:
    """For mail whose sender is not trusted. No other email can find it."""
    return digest("alone", email_id)


def ses_id(message_id: str) -> str | None:
    """The id that SES returned for a mail, given its Message-ID. The domain differs by region."""
    match = _SES_MESSAGE_ID.fullmatch(message_id)
    return match[1] if match else None


def ses_ids_in(text: str) -> list[str]:
    return _SES_MESSAGE_ID.findall(text)
