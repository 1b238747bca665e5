"""The mail that a customer gets. Each says that it is automatic, and goes to the customer alone."""

from replydesk.domain import tokens
from replydesk.domain.dossier import Draft, Passage
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.mail.composing import Outgoing, reply_subject

_AUTOMATIC = "This is an automatic reply. If it does not help, reply and ask for a person."
_APPROVED = "This reply was sent by our automatic assistant, after a person on our team approved it."
_NOTICE = "Hello,\n\nThank you for your email. A person on our team has it now, and will answer you."


def reply(email: Email, draft: Draft, thread_id: str, settings: Settings, *, approved: bool) -> Outgoing:
    sources = "\n".join(f"- {source}" for source in dict.fromkeys(map(source_name, draft.citations)))
    footer = [f"Sources:\n{sources}"] if sources else []
    footer.append(_APPROVED if approved else _AUTOMATIC)
    return _letter("reply", email, draft.text, footer, thread_id, settings)


def handover_notice(email: Email, thread_id: str, settings: Settings) -> Outgoing:
    return _letter("notice", email, _NOTICE, ["This is an automatic message."], thread_id, settings)


def source_name(passage: Passage) -> str:
    if passage.document.startswith("tool:"):
        return "Our records for your account"
    return f"{passage.title or passage.document} ({passage.url or passage.document})"


def references(email: Email) -> tuple[str, ...]:
    return (*email.references, email.message_id) if email.message_id else email.references


def _letter(kind: str, email: Email, text: str, footer: list[str], thread_id: str, settings: Settings) -> Outgoing:
    return Outgoing(
        kind=kind,
        sender=settings.address,
        sender_name=settings.team,
        to=str(email.customer),
        subject=reply_subject(email.subject),
        text="\n\n".join([text.strip(), settings.signature or f"Best regards,\n{settings.team}", *footer]) + "\n",
        reply_to=tokens.thread_address(settings.address, thread_id) if settings.reply_tokens else None,
        in_reply_to=email.message_id,
        references=references(email),
    )
