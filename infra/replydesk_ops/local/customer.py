"""Writes an email as a customer's mail client would, for the demo, the console and evaluation."""

import uuid
from collections.abc import Mapping, Sequence
from email import policy
from email.message import EmailMessage
from email.parser import BytesHeaderParser
from email.utils import formatdate

# At the default line length, Python writes a Message-ID as long as SES's in encoded words.
_POLICY = policy.SMTP.clone(max_line_length=998)


def write_email(
    sender: str,
    to: str,
    subject: str,
    text: str,
    *,
    cites: Sequence[str] = (),
    headers: Mapping[str, str] | None = None,
) -> bytes:
    """`cites` are the Message-IDs that it answers, root first. `headers` add to the usual ones or replace them."""
    fields = {
        "From": sender,
        "To": to,
        "Subject": subject,
        "Date": formatdate(usegmt=True),
        "Message-ID": f"<{uuid.uuid4()}@customer.example>",
        "In-Reply-To": " ".join(cites[-1:]),
        "References": " ".join(cites),
    }
    message = EmailMessage(_POLICY)
    for name, value in (fields | dict(headers or {})).items():
        if value:
            message[name] = " ".join(value.split())
    message.set_content(text, cte="quoted-printable")
    return message.as_bytes()


def message_id(raw: bytes) -> str:
    return str(BytesHeaderParser().parsebytes(raw)["Message-ID"]).strip()
