"""What all mail to staff shares: its sender, and the plain-text layout of a transcript and of a draft's sources."""

from collections.abc import Iterable, Mapping
from typing import Any

from replydesk.actions.look_up_fields import source_text
from replydesk.domain.context import Passage, Turn
from replydesk.domain.message import Email
from replydesk.domain.quantities import format_utc
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.mail.composing import OutgoingMessage
from replydesk.runtime.services import Services
from replydesk.threads.customer_mail import references
from replydesk.threads.transcript import Transcript, read_transcript


def mail_to_staff(kind: str, to: str, subject: str, text: str, settings: Settings, **headers: Any) -> OutgoingMessage:
    """Build a mail to staff. Only a `notice` is marked as automatic, because ticket systems drop mail that is."""
    text = text.rstrip() + "\n"
    return OutgoingMessage(
        kind, settings.address, "replydesk", to, subject, text, automatic=kind == "notice", **headers
    )


def forward_to_staff(
    email: Email, to: str, subject: str, text: str, settings: Settings, **headers: Any
) -> OutgoingMessage:
    """Build a mail whose Reply goes to the customer, in their conversation. That quotes `text` to them too."""
    threading = {"reply_to": email.customer, "in_reply_to": email.message_id, "references": references(email)}
    return mail_to_staff("forward", to, subject, text, settings, **threading, **headers)


def sections_text(sections: Mapping[str, Iterable[str]]) -> str:
    """Put each section's lines under its title, and leave out the sections that have none."""
    return "\n\n".join(f"== {title} ==\n{text}" for title, lines in sections.items() if (text := "\n".join(lines)))


def thread_text(thread: Thread, settings: Settings, services: Services) -> str:
    return transcript_text(read_transcript(thread, services), thread.customer, settings)


def transcript_text(transcript: Transcript, customer: str | None, settings: Settings) -> str:
    omitted = [f"[{transcript.omitted} earlier emails are not shown.]"] if transcript.omitted else []
    return "\n\n".join([*omitted, turns_text(transcript.turns, customer, settings)])


def turns_text(messages: Iterable[Turn], customer: str | None, settings: Settings) -> str:
    team = settings.team
    names = {"customer": customer or "Unknown sender", "agent": f"{team} (automatic reply)", "staff": team}
    return "\n\n".join(_turn(turn, names[turn.author]) for turn in messages)


def sources_text(passages: Iterable[Passage]) -> str:
    return "\n\n".join(f"{p.location}\n{indented(source_text(p))}" for p in passages)


def indented(text: str) -> str:
    """Indent untrusted text. Only our own lines start at the margin, so a customer cannot forge a heading."""
    return "\n".join(f"  {line}".rstrip() for line in text.splitlines())


def _turn(turn: Turn, name: str) -> str:
    caveat = " (possibly answered: its delivery is not confirmed)" if turn.unconfirmed else ""
    heads = {"Subject": turn.subject, "Also to": ", ".join(turn.others)}
    lines = [f"{head}: {value}" for head, value in heads.items() if value]
    lines += [""] * bool(lines) + [turn.text or "[No text]"]
    if turn.attachments:
        lines.append(f"[Attached: {', '.join(turn.attachments)}]")
    return f"{name}, {format_utc(turn.at)}{caveat}\n" + indented("\n".join(lines))
