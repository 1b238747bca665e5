"""The mail that a customer gets. Each says, in their language, that it is automatic."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from replydesk.domain import tokens
from replydesk.domain.dossier import Dossier, Passage
from replydesk.domain.hours import next_change
from replydesk.domain.message import Email
from replydesk.domain.phrases import Phrases
from replydesk.domain.settings import Settings
from replydesk.mail.composing import Outgoing, reply_subject
from replydesk.mail.layout import Letter, Link, is_public, left_to_right
from replydesk.mail.syntax import one_line

_MOST_NAMES = 10


def reply(dossier: Dossier, thread_id: str, settings: Settings, *, approved: bool, cc: Sequence[str] = ()) -> Outgoing:
    draft, language = dossier.draft, dossier.triage.language
    assert draft, "only a run with a draft is answered"
    phrases = settings.phrases(language)
    letter = Letter(
        body=draft.text,
        closing=[*_notes(dossier, phrases), signature(language, settings)],
        links=_links(draft.citations),
        links_heading=phrases.sources,
        footer=phrases.approved if approved else phrases.automatic,
        language=language,
    )
    return addressed("reply", letter, dossier.email, thread_id, settings, cc)


def handover_notice(dossier: Dossier, thread_id: str, settings: Settings, now: datetime) -> Outgoing:
    language = dossier.triage.language
    phrases = settings.phrases(language)
    closing = [*_when(language, settings, now), signature(language, settings)]
    letter = Letter(body=phrases.notice, closing=closing, footer=phrases.notice_footer, language=language)
    return addressed("notice", letter, dossier.email, thread_id, settings)


def addressed(
    kind: str, letter: Letter, email: Email, thread_id: str, settings: Settings, cc: Sequence[str] = ()
) -> Outgoing:
    """In answer to `email`, from the address that it was sent to."""
    sender = email.alias if email.alias and email.alias in settings.aliases else settings.address
    return Outgoing(
        kind=kind,
        sender=sender,
        sender_name=settings.team,
        to=str(email.customer),
        cc=tuple(cc),
        subject=reply_subject(email.subject),
        text=letter.text,
        html=letter.html,
        reply_to=tokens.thread_address(sender, thread_id) if settings.reply_tokens else None,
        in_reply_to=email.message_id,
        references=references(email),
    )


def signature(language: str | None, settings: Settings) -> str:
    return settings.phrases(language).signature.replace("{team}", settings.team)


def references(email: Email) -> tuple[str, ...]:
    return (*email.references, email.message_id) if email.message_id else email.references


def _notes(dossier: Dossier, phrases: Phrases) -> Iterator[str]:
    """What only code can know to be true."""
    if names := list(dict.fromkeys(each.name for each in dossier.enclosures if each.unread)):
        more = ["…"] if names[_MOST_NAMES:] else []
        yield phrases.unread.replace("{files}", ", ".join([*names[:_MOST_NAMES], *more]))
    if dossier.draft and dossier.draft.kind == "partial":
        yield phrases.rest


def _links(citations: Iterable[Passage]) -> list[Link]:
    """A path or an account's record is nothing that a customer could open."""
    titles = {each.url: one_line(each.title) for each in citations if each.url and is_public(each.url)}
    return [Link(title, url) for url, title in titles.items()]


def _when(language: str | None, settings: Settings, now: datetime) -> Iterator[str]:
    """The date is in figures that read alike in any language."""
    if change := settings.hours and next_change(settings.hours, now.astimezone(ZoneInfo(settings.timezone))):
        phrases = settings.phrases(language)
        time = left_to_right(f"{change.at:%Y-%m-%d %H:%M} ({settings.timezone})", language)
        yield (phrases.open if change.open_now else phrases.closed).replace("{time}", time)
