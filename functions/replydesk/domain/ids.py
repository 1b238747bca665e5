"""How ids are made. Each is a hash, so that every worker derives the same one and none gives away an address."""

import hashlib
import re

_SES_MESSAGE_ID = re.compile(r"<([^<>@\s]+)@(?:[a-z0-9-]+\.)+amazonses\.com>", re.IGNORECASE)


def hash_parts(*parts: str) -> str:
    """A short hash in hex, which is legal in an SES tag, an S3 key and the local part of an address."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


def file_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def content_hash(data: bytes) -> str:
    """Names a stored object by its content, or tells whether a fetched page has changed."""
    return hashlib.sha256(data).hexdigest()[:24]


def customer_key(address: str) -> str:
    return hash_parts("customer", address.strip().lower())


def thread_id(customer: str, root_message_id: str) -> str:
    """The customer is part of the id, so two people who answer the same newsletter get a thread each."""
    return hash_parts("thread", customer, root_message_id)


def isolated_thread_id(email_id: str) -> str:
    """The thread id for mail whose sender is not trusted. It depends only on this email, so no other can derive it."""
    return hash_parts("alone", email_id)


def ses_id(message_id: str) -> str | None:
    """The id that SES gave a mail of ours, taken from its Message-ID. None if SES did not make that Message-ID."""
    match = _SES_MESSAGE_ID.fullmatch(message_id)
    return match[1] if match else None


def ses_ids_in(text: str) -> list[str]:
    return _SES_MESSAGE_ID.findall(text)
