"""Turns raw mail into an `Email`."""

import email
import email.policy
import re
from email.utils import getaddresses
from typing import BinaryIO

from replydesk.mail.syntax import MARK, is_address, one_line, valid_text
from replydesk.message import Email
from replydesk.settings import Settings


def read_email(stream: BinaryIO, settings: Settings) -> Email:
    message = email.message_from_bytes(stream.read(), policy=email.policy.default)
    sender = next((a.lower() for _, a in getaddresses([str(message["From"])]) if is_address(a)), None)
    body = message.get_body(("plain", "html"))
    text = valid_text(body.get_content()).strip() if body else ""
    cited = re.findall(r"<[^<>\s]+>", f"{message['References']} {message['In-Reply-To']}")
    return Email(
        sender=sender,
        customer=None if sender is None or settings.is_ours(sender) else sender,
        recipients=tuple(a.lower() for _, a in getaddresses([str(message["To"])]) if is_address(a)),
        message_id=str(message["Message-ID"] or "").strip() or None,
        references=tuple(dict.fromkeys(cited)),
        subject=one_line(message["Subject"] or ""),
        text=text,
        new_text="\n".join(line for line in text.splitlines() if not line.startswith(">")),
        automated="auto-reply" if message.get("Auto-Submitted", "no") != "no" else None,
        ours=MARK in message and sender == settings.address,
    )


def read_headers(stream: BinaryIO, settings: Settings) -> Email:
    return read_email(stream, settings).model_copy(update={"text": "", "new_text": ""})
