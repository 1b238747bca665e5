"""Parses the mail that was sent, so that the checks see what its recipients would."""

import re
from dataclasses import dataclass

from tests.support.harness import attachments, notes, parsed


def markers(text):
    """Return the markers in the text. A marker is the unique word, such as `zqab`, that identifies one email."""
    return set(re.findall(r"\bzq[a-z]{2}\b", text))


def orders_in(text):
    """Return the names of the orders in the text, such as `ordbx-shipped`."""
    return set(re.findall(r"\bord(?:[a-z][xy]|again|staff(?:both)?)\b(?:-\w+)?", text))


def notes_of(sent):
    """Return the notes of a hand-over, or nothing if it has none."""
    return notes(sent) if "notes.txt" in attachments(sent) else ""


@dataclass(frozen=True)
class SentMail:
    at: int
    kind: str
    subject: str
    about: str | None
    """The id of the incoming email that it was sent for."""
    to: str
    for_customer: bool
    reply_to: str
    text: str
    text_markers: set
    """The markers in its text."""
    all_markers: set
    """The markers anywhere in the mail, including its attachments."""


def read(sent, at):
    message, text = parsed(sent), sent.text()
    parts = (part.get_payload(decode=True) or b"" for part in message.walk())
    everything = re.sub(r"=\r?\n", "", " ".join(part.decode(errors="replace") for part in parts))
    return SentMail(
        at=at,
        kind=sent.kind,
        subject=str(message["Subject"]),
        about=sent.tags.get("email_id"),
        to=sent.to[0],
        for_customer=not sent.to[0].endswith(("@acme.example", "@example.com")),
        reply_to=str(message["Reply-To"] or ""),
        text=text,
        text_markers=markers(text),
        all_markers=markers(everything),
    )
