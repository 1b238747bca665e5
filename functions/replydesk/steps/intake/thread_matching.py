"""Finds an email's thread. A thread has one customer: nobody else's mail can join it or learn what is in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from replydesk.domain import ids, tokens
from replydesk.domain.errors import TransientError
from replydesk.domain.events import EmailParsed, ThreadEvent
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Ticket
from replydesk.mail.subjects import base_subject
from replydesk.runtime import limits, notifications
from replydesk.runtime.services import Services
from replydesk.store.known_ids import KnownId
from replydesk.store.threads import SUBJECT_LENGTH
from replydesk.threads.policy import Blocker

_MAX_REFERENCES = 40
_SUBJECT_MATCH_WINDOW = timedelta(days=14)
"""How long after its last activity a thread is matched by subject. Later, it is probably a new matter."""
_MAX_THREADS = 50
_NO_SUBJECT = ("", "(no subject)")


class InThread(EmailParsed, ThreadEvent):
    """An email whose thread intake has found. It is never stored: intake turns it into the next event."""


@dataclass(frozen=True)
class Placement:
    """The thread that an email belongs to, and what was learnt in finding it."""

    event: InThread
    duplicate: bool = False
    blocker: Blocker | None = None
    """Set if this sender may not get an automatic reply."""
    owner_address: str | None = None
    """Where the hand-over goes, if only its subject placed the email in a thread that staff own."""
    customers_threads: Sequence[Thread] | None = None
    """All of the customer's threads, if they had to be loaded, so that triage need not load them again."""


def find_thread(
    event: EmailParsed, email: Email, settings: Settings, services: Services, *, wait: bool = True
) -> Placement:
    """Find the email's thread, and record its Message-ID.

    With `wait`, raise TransientError if it may answer a reply of ours whose id is about to be stored.
    """
    if reason := _why_untrusted(event, email, settings):
        event = event.then(InThread, thread_id=ids.isolated_thread_id(event.email_id))
        # Untrusted mail is recorded under its content too, so that a forger cannot take a real customer's Message-ID.
        content = _content_hash(email)
        known = services.known_ids.remember(f"distrusted {email.message_id} {content}", event, content=content)
        duplicate = bool(email.message_id) and known.email_id != event.email_id
        if duplicate:
            return Placement(event.with_fields(thread_id=known.thread_id), duplicate=True)
        return Placement(event, blocker=Blocker(reason))
    customer = email.customer or ""
    cited = cited_ids(email, services)
    own = next((known.thread_id for known in cited if known.customer_key == event.customer_key), None)
    thread_id = own or _thread_by_token(event, email, settings, services)
    if wait and not (thread_id or cited) and _only_ses_ids(email) and limits.mailed_recently(customer, services):
        raise TransientError("SES's id for the reply that this answers is not stored", Reason.UNKNOWN_THREAD)
    if not (thread_id or cited):
        return _place_by_subject(event, email, settings, services)
    event, duplicate = record_message_id(event, thread_id or new_thread_id(customer, email), email, services)
    if not thread_id:
        return Placement(event, duplicate, Blocker(Reason.THIRD_PARTY, f"It cites thread {cited[0].thread_id}."))
    return Placement(event, duplicate)


def cited_ids(email: Email, services: Services) -> list[KnownId]:
    """Look up the Message-IDs that this email cites, the most recent first."""
    return services.known_ids.find(_cited(email))


def new_thread_id(customer: str, email: Email) -> str:
    """Derive a thread id from the conversation's first Message-ID, so that the order of arrival cannot change it."""
    return ids.thread_id(customer, email.references[0] if email.references else _message_id(email))


def record_message_id(parsed: EmailParsed, thread_id: str, email: Email, services: Services) -> tuple[InThread, bool]:
    """Record the email's Message-ID. Returns the event with the thread on record, and whether it is a duplicate."""
    event, content = parsed.then(InThread, thread_id=thread_id), _content_hash(email)
    known = services.known_ids.remember(_message_id(email), event, content=content)
    if known.customer_key != event.customer_key or known.content not in (content, _content_hash(email, by_size=True)):
        # The sender has reused a Message-ID for different text. Record that text too, since it may also arrive twice.
        known = services.known_ids.remember(f"{_message_id(email)} {content}", event, content=content)
    return event.with_fields(thread_id=known.thread_id), known.email_id != event.email_id


def address_tags(event: EmailParsed, email: Email, settings: Settings) -> tuple[str, ...]:
    """The `+tags` on our addresses. They are read from To as well, since a forwarder drops them from the envelope."""
    return event.envelope.tags + notifications.plus_tags(filter(settings.is_ours, email.recipients))


def _place_by_subject(parsed: EmailParsed, email: Email, settings: Settings, services: Services) -> Placement:
    """Place mail that cites nothing that we know. It opens a new thread, unless staff own one with the same subject.

    Some relays drop the References header, so the subject may be all that links an answer to its thread.
    """
    thread_id = new_thread_id(email.customer or "", email)
    threads = list(services.threads.of_customer(str(parsed.customer_key)))
    has_thread = any(thread.thread_id == thread_id for thread in threads)
    owned = None if has_thread else owned_thread_with_subject(email.subject, threads, services)
    event, duplicate = record_message_id(parsed, owned.thread_id if owned else thread_id, email, services)
    owner_address = owned.owner_address(settings) if owned and owned.thread_id == event.thread_id else None
    return Placement(event, duplicate, owner_address=owner_address, customers_threads=threads)


def _cited(email: Email) -> list[str]:
    return [*email.references[: -_MAX_REFERENCES - 1 : -1], *email.references[:1]]


def _why_untrusted(event: EmailParsed, email: Email, settings: Settings) -> Reason | None:
    """Why the sender cannot be trusted to be the customer, or None if they can."""
    if not email.customer:
        return Reason.UNREADABLE if email.unreadable else Reason.NO_ADDRESS
    if email.why_unverified or not event.envelope.verdicts.authentic:
        return Reason.UNAUTHENTICATED
    return Reason.NOT_STAFF if tokens.review_in(address_tags(event, email, settings)) else None


def _thread_by_token(event: EmailParsed, email: Email, settings: Settings, services: Services) -> str | None:
    thread_id = tokens.thread_in(address_tags(event, email, settings))
    thread = services.threads.get(thread_id) if thread_id else None
    return thread.thread_id if thread and thread.customer == email.customer else None


def _only_ses_ids(email: Email) -> bool:
    return bool(email.references) and all(map(ids.ses_id, email.references))


def _message_id(email: Email) -> str:
    return email.message_id or f"derived {email.date} {_content_hash(email)}"


def _content_hash(email: Email, *, by_size: bool = False) -> str:
    """A hash of what the email says. `by_size` gives the hash that older versions stored, before files had digests."""
    files = [f"{file.name} {file.size if by_size else file.digest}" for file in email.attachments]
    who = email.customer or email.sender or ""
    return ids.hash_parts(who, email.subject, " ".join(email.text.split()), *email.references[-1:], *files)


def owned_thread_with_subject(subject: str, threads: Iterable[Thread], services: Services) -> Thread | None:
    """The latest staff-owned thread whose first or last email has this subject, ignoring prefixes such as "Re:"."""
    wanted = base_subject(subject)
    owned = sorted(filter(_is_candidate, threads), key=lambda thread: thread.updated_at, reverse=True)[:_MAX_THREADS]
    if wanted in _NO_SUBJECT or not owned:
        return None
    tickets = {each.thread_id: each for each in services.tickets.get_many(thread.thread_id for thread in owned)}
    now = services.now()
    current = (thread for thread in owned if _is_current(thread, tickets.get(thread.thread_id), now))
    return next((thread for thread in current if wanted in map(base_subject, _subjects(thread, services))), None)


def _is_candidate(thread: Thread) -> bool:
    """Whether staff own the thread, and the customer knows of it: they are verified, or staff have answered."""
    is_unverified = bool(thread.emails) and not thread.is_verified
    return bool(thread.owner) and (bool(thread.staff_emails) or not is_unverified)


def _is_current(thread: Thread, ticket: Ticket | None, now: datetime) -> bool:
    """Whether the thread is in the inbox, or was active recently."""
    if ticket and ticket.waits:
        # A thread that waits only for a loop limit is not joined, or staff would get each email of a flood singly.
        return bool(ticket.activities) or any(wait.reason is not Reason.RATE_LIMIT for wait in ticket.waits)
    acted = [activity.at for activity in ticket.activities] if ticket else []
    return now - max([thread.updated_at, *acted]) <= _SUBJECT_MATCH_WINDOW


def _subjects(thread: Thread, services: Services) -> list[str]:
    """The subjects that an answer may have: the thread's first, in full, and that of its last email."""
    is_truncated = len(thread.subject) == SUBJECT_LENGTH
    first = (thread.emails[:1] or sorted(thread.staff_emails)[:1]) if is_truncated else ()
    runs = services.runs.get_many([*first, *thread.emails[1:][-1:]])
    return [thread.subject, *(services.contexts.of(run).email.subject for run in runs)]
