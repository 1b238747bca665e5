"""What all mail to staff shares: its sender, and the plain-text layout of a transcript and of a draft's sources."""

from collections.abc import Iterable
from typing import Any

from replydesk.actions.look_up_fields import source_text
from replydesk.domain.context import Passage, Turn
from replydesk.domain.settings import Settings
from replydesk.mail.composing import OutgoingMessage
from replydesk.threads.transcript import Transcript


def mail_to_staff(kind: str, to: str, subject: str, text: str, settings: Settings, **headers: Any) -> OutgoingMessage:
    """Build a mail to staff. Only a `notice` is marked as automatic, because ticket systems drop mail that is."""
    text = text.rstrip() + "\n"
    return OutgoingMessage(
        kind, settings.address, "replydesk", to, subject, text, automatic=kind == "notice", **headers
    )


def transcript_text(transcript: Transcript, customer: str | None, settings: Settings) -> str:
    omitted = [f"[{transcript.omitted} earlier emails are not shown.]"] if transcript.omitted else []
    return "\n\n".join([*omitted, turns_text(transcript.turns, customer, settings)])


def turns_text(messages: Iterable[Turn], customer: str | None, settings: Settings) -> str:
    team = settings.team
    names = {"customer": customer or "Unknown sender", "agent": f"{team} (automatic reply)", "staff": team}
    return "\n\n".join(_turn(turn, names[turn.author]) for turn in messages)


def sources_text(passages: Iterable[Passage]) -> str:
    return "\n\n".join(f"{' > '.join([p.document, *p.headings])}\n{indented(source_text(p))}" for p in passages)


def indented(text: str) -> str:
    """Indent untrusted text. Only our own lines start at the margin, so a customer cannot forge a
    heading or a reply.
    """
    return "\n".join(f"  {line}".rstrip() for line in text.splitlines())


def _turn(turn: Turn, name: str) -> str:
    doubt = " (possibly answered: its delivery is not confirmed)" if turn.unconfirmed else ""
    heads = {"Subject": turn.subject, "Also to": ", ".join(turn.others)}
    lines = [f"{head}: {value}" for head, value in heads.items() if value]
    lines += [""] * bool(lines) + [turn.text or "[No text]"]
    if turn.attachments:
        lines.append(f"[Attached: {', '.join(turn.attachments)}]")
    return f"{name}, {turn.at:%Y-%m-%d %H:%M} UTC{doubt}\n" + indented("\n".join(lines))
