"""Builds the mail that a customer gets, a reply or a hand-over notice, and decides who stays in Cc."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from replydesk.domain import ids, tokens
from replydesk.domain.context import EmailContext, Passage
from replydesk.domain.events import ReplyDrafted
from replydesk.domain.hours import next_change
from replydesk.domain.message import Email
from replydesk.domain.phrases import Phrases
from replydesk.domain.rating_links import RatingLinks, rating_links
from replydesk.domain.run import Run
from replydesk.domain.settings import Settings
from replydesk.mail.composing import OutgoingMessage, reply_subject
from replydesk.mail.rendering import Link, MailBody, is_public_url, isolate_left_to_right
from replydesk.mail.syntax import one_line
from replydesk.runtime.services import Services

_MAX_NAMES = 10
_MAX_CC = 5


def reply_mail(
    context: EmailContext,
    thread_id: str,
    settings: Settings,
    *,
    approved: bool,
    cc: Sequence[str] = (),
    rating: RatingLinks | None = None,
) -> OutgoingMessage:
    """The agent's reply: the draft, the signature, links to its sources, and a line that says that it is automatic."""
    draft, language = context.draft, context.triage.language
    assert draft, "only a run with a draft is answered"
    phrases = settings.phrases(language)
    body = MailBody(
        body=draft.text,
        closing=[*_notes(context, phrases), signature(language, settings)],
        links=_links(draft.citations),
        links_heading=phrases.sources,
        footer=phrases.approved if approved else phrases.automatic,
        language=language,
        question=phrases.rating if rating else "",
        answers=[Link(phrases.rating_yes, rating.yes), Link(phrases.rating_no, rating.no)] if rating else (),
    )
    return mail_to_customer("reply", body, context.email, thread_id, settings, cc)


def links_to_rate(
    event: ReplyDrafted, context: EmailContext, settings: Settings, services: Services
) -> RatingLinks | None:
    """The links with which to rate this reply, if it is an answer of the agent's and a console can take the rating."""
    console_url = services.resources.console_url
    is_answer = context.draft and context.draft.kind in ("answer", "partial") and not event.proposes
    if not (console_url and settings.ratings and is_answer) or context.staff_reply:
        return None
    return rating_links(console_url, event.email_id, services.rating_key.get_or_create())


def handover_notice(context: EmailContext, thread_id: str, settings: Settings, now: datetime) -> OutgoingMessage:
    language = context.triage.language
    phrases = settings.phrases(language)
    closing = [*_working_hours(language, settings, now), signature(language, settings)]
    body = MailBody(body=phrases.notice, closing=closing, footer=phrases.notice_footer, language=language)
    return mail_to_customer("notice", body, context.email, thread_id, settings)


def mail_to_customer(
    kind: str, body: MailBody, email: Email, thread_id: str, settings: Settings, cc: Sequence[str] = ()
) -> OutgoingMessage:
    """Address a mail as the answer to `email`, from whichever of our addresses the customer wrote to."""
    sender = email.alias if email.alias and email.alias in settings.aliases else settings.address
    return OutgoingMessage(
        kind=kind,
        sender=sender,
        sender_name=settings.team,
        to=str(email.customer),
        cc=tuple(cc),
        subject=reply_subject(email.subject),
        text=body.text,
        html=body.html,
        reply_to=tokens.thread_address(sender, thread_id) if settings.reply_tokens else None,
        in_reply_to=email.message_id,
        references=references(email),
    )


def signature(language: str | None, settings: Settings) -> str:
    return settings.phrases(language).signature.replace("{team}", settings.team)


def references(email: Email) -> tuple[str, ...]:
    """The References header for an answer to this email."""
    return (*email.references, email.message_id) if email.message_id else email.references


def _notes(context: EmailContext, phrases: Phrases) -> Iterator[str]:
    """The lines that code adds below a draft: which attachments were not read, and that a person has the rest."""
    if names := list(dict.fromkeys(each.name for each in context.attachment_contents if each.unread)):
        more = ["…"] if names[_MAX_NAMES:] else []
        yield phrases.unread.replace("{files}", ", ".join([*names[:_MAX_NAMES], *more]))
    if context.draft and context.draft.kind == "partial":
        yield phrases.rest


def _links(citations: Iterable[Passage]) -> list[Link]:
    """The public links of the cited documents. A passage with no such link is not listed."""
    titles = {each.url: one_line(each.title) for each in citations if each.url and is_public_url(each.url)}
    return [Link(title, url) for url, title in titles.items()]


def _working_hours(language: str | None, settings: Settings, now: datetime) -> Iterator[str]:
    """The sentence that says when staff are at work. The date is all digits, so it needs no translation."""
    if change := settings.hours and next_change(settings.hours, now.astimezone(ZoneInfo(settings.timezone))):
        phrases = settings.phrases(language)
        time = isolate_left_to_right(f"{change.at:%Y-%m-%d %H:%M} ({settings.timezone})", language)
        yield (phrases.open if change.open_now else phrases.closed).replace("{time}", time)


def cc_recipients(context: EmailContext, settings: Settings, services: Services) -> list[str]:
    """Who is copied on an automatic reply. Nobody is, if the reply could hold the customer's account data."""
    if not settings.wants_cc(context.email) or _is_private(context):
        return []
    others = (address for address in context.email.others if not settings.is_ours(address))
    allowed = (each for each in others if not services.flags.reply_flags(ids.customer_key(each)).suppressed)
    return list(islice(allowed, _MAX_CC))


def failed_for_cc(run: Run, named: Iterable[str], services: Services) -> bool:
    """Whether a bounce or complaint that names these recipients may be about someone in Cc, and not the customer."""
    context, failed = services.contexts.of(run), {address.lower() for address in named}
    automatic = context.email.others if services.settings(run.release).reply_all else ()
    copied = context.staff_reply.cc if context.staff_reply else automatic
    return bool(copied) and failed <= {*copied} - {context.email.customer}


def _is_private(context: EmailContext) -> bool:
    """Whether the model saw any of the customer's account data.

    It may use what it does not cite, so seeing is enough.
    """
    cited = context.draft.citations if context.draft else ()
    return bool(
        context.look_ups
        or context.earlier_threads
        or context.proposal
        or any(turn.proposal for turn in (*context.history, *context.unanswered))
        or any(passage.is_call_result for passage in cited)
    )
