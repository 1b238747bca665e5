"""The mail that a customer gets. Each says, in their language, that it is automatic."""

from datetime import datetime

from replydesk.domain import tokens
from replydesk.domain.dossier import ACTION, TOOL, Dossier, Passage
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.mail.composing import Outgoing, reply_subject


def reply(dossier: Dossier, thread_id: str, settings: Settings, *, approved: bool) -> Outgoing:
    draft, phrases = dossier.draft, settings.phrases(dossier.triage.language)
    assert draft, "only a run with a draft is answered"
    sources = "\n".join(f"- {source}" for source in dict.fromkeys(map(source_name, draft.citations)))
    footer = [f"{phrases.sources}\n{sources}"] if sources else []
    footer.append(phrases.approved if approved else phrases.automatic)
    return _letter("reply", dossier, draft.text, footer, thread_id, settings)


def handover_notice(dossier: Dossier, thread_id: str, settings: Settings, now: datetime) -> Outgoing:
    phrases = settings.phrases(dossier.triage.language)
    return _letter("notice", dossier, phrases.notice, [phrases.notice_footer], thread_id, settings)


def source_name(passage: Passage) -> str:
    if passage.document.startswith((TOOL, ACTION)):
        return "Our records for your account"
    return f"{passage.title or passage.document} ({passage.url or passage.document})"


def references(email: Email) -> tuple[str, ...]:
    return (*email.references, email.message_id) if email.message_id else email.references


def _letter(kind: str, dossier: Dossier, text: str, footer: list[str], thread_id: str, settings: Settings) -> Outgoing:
    email = dossier.email
    signature = settings.phrases(dossier.triage.language).signature.replace("{team}", settings.team)
    return Outgoing(
        kind=kind,
        sender=settings.address,
        sender_name=settings.team,
        to=str(email.customer),
        subject=reply_subject(email.subject),
        text="\n\n".join([text.strip(), signature, *footer]) + "\n",
        reply_to=tokens.thread_address(settings.address, thread_id) if settings.reply_tokens else None,
        in_reply_to=email.message_id,
        references=references(email),
    )
