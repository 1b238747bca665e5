"""Builds an email as a customer's mail client would, for the demo, the console and evaluations."""

import mimetypes
import uuid
from collections.abc import Mapping, Sequence
from email import policy
from email.message import EmailMessage
from email.parser import BytesHeaderParser
from email.utils import formatdate
from pathlib import Path

# At the default line length, Python would turn SES's long Message-IDs into RFC 2047 encoded words.
_POLICY = policy.SMTP.clone(max_line_length=998)


def write_email(
    sender: str,
    to: str,
    subject: str,
    text: str,
    *,
    cites: Sequence[str] = (),
    headers: Mapping[str, str] | None = None,
    attachments: Sequence[Path] = (),
) -> bytes:
    """Return a raw email. `cites` lists the Message-IDs of the thread that it replies to, oldest first.

    `headers` adds to the default headers or overrides them.
    """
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
    for file in attachments:
        main, _, sub = (mimetypes.guess_type(file)[0] or "application/octet-stream").partition("/")
        message.add_attachment(file.read_bytes(), maintype=main, subtype=sub, filename=file.name)
    return message.as_bytes()


def message_id(raw: bytes) -> str:
    return str(BytesHeaderParser().parsebytes(raw)["Message-ID"]).strip()
