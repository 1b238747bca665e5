"""Turns the body of a queue message into an event: one of our own, or SES's notification of a new email."""

import json
import re
from collections.abc import Iterable
from typing import Any

from replydesk.domain import ids
from replydesk.domain.addresses import untagged
from replydesk.domain.events import EmailReceived, Envelope, Event, read_event
from replydesk.domain.message import Verdicts

_SETUP_NOTIFICATION = "AMAZON_SES_SETUP_NOTIFICATION"


def parse_message(body: str) -> Event | None:
    """Parse a message. Returns None for the test message that SES sends when a receipt rule is made."""
    message = json.loads(body)
    if "notificationType" in message:
        return None if message["mail"]["messageId"] == _SETUP_NOTIFICATION else _received(message)
    return read_event(message)


def email_id(ses_message_id: str) -> str:
    """Derive our id from SES's, which is new for each mail that SES accepts and the same in each redelivery."""
    return ids.hash_parts("email", ses_message_id)


def plus_tags(addresses: Iterable[str]) -> tuple[str, ...]:
    """The `+tags` of these addresses that look like our tokens. Other tags may hold a name, so they are left out."""
    found = (re.search(r"\+([rt][0-9a-f]{20}[0-9a-z]*)@", address.lower()) for address in addresses)
    return tuple(dict.fromkeys(match[1] for match in found if match))


def _received(message: dict[str, Any]) -> EmailReceived:
    mail, receipt = message["mail"], message["receipt"]
    statuses = {name: s for name in Verdicts.model_fields if (s := receipt.get(f"{name}Verdict", {}).get("status"))}
    envelope = Envelope(
        key=receipt["action"]["objectKey"],
        verdicts=Verdicts(**statuses),
        tags=plus_tags(receipt["recipients"]),
        mailboxes=tuple(untagged(each.lower()) for each in receipt["recipients"]),
    )
    return EmailReceived(email_id=email_id(mail["messageId"]), received_at=mail["timestamp"], envelope=envelope)
