"""Turns the body of a queue message into an event: one of our own, or SES's word that mail has come."""

import json
import re
from collections.abc import Iterable
from typing import Any

from replydesk.domain import ids
from replydesk.domain.chores import Chore
from replydesk.domain.errors import NewerFormat
from replydesk.domain.events import VERSION, EmailEvent, EmailReceived, Envelope, Event
from replydesk.domain.message import Verdicts

_SETUP_NOTIFICATION = "AMAZON_SES_SETUP_NOTIFICATION"
# Not one union, whose every validator a cold start would have to build.
_KINDS: dict[str, type[Event]] = {kind.__name__: kind for base in (EmailEvent, Chore) for kind in base.__subclasses__()}


def parse(body: str) -> Event | None:
    """None for the test message that SES sends when a receipt rule is made. Raises if it is malformed."""
    message = json.loads(body)
    if "notificationType" in message:
        return None if message["mail"]["messageId"] == _SETUP_NOTIFICATION else _received(message)
    if message["version"] > VERSION:
        # Checked first, because a later version may have types that this one has never heard of.
        raise NewerFormat("An event", message["version"], VERSION)
    return _KINDS[message["type"]].model_validate(message)


def email_id(ses_message_id: str) -> str:
    """SES's id is the same in every redelivery, and new for every mail that it accepts."""
    return ids.digest("email", ses_message_id)


def plus_tags(addresses: Iterable[str]) -> tuple[str, ...]:
    """The tags that could be our tokens. Others may hold a name, so they are left out."""
    found = (re.search(r"\+([rt][0-9a-f]{20}[0-9a-z]*)@", address.lower()) for address in addresses)
    return tuple(dict.fromkeys(match[1] for match in found if match))


def _received(message: dict[str, Any]) -> EmailReceived:
    mail, receipt = message["mail"], message["receipt"]
    statuses = {name: receipt.get(f"{name}Verdict", {}).get("status", "MISSING") for name in Verdicts.model_fields}
    envelope = Envelope(
        key=receipt["action"]["objectKey"], verdicts=Verdicts(**statuses), tags=plus_tags(receipt["recipients"])
    )
    return EmailReceived(email_id=email_id(mail["messageId"]), received_at=mail["timestamp"], envelope=envelope)
