"""Prepares an email for triage and runs it: reads attachments, gathers the customer's other threads, masks secrets."""

from collections.abc import Sequence
from typing import NamedTuple

from replydesk.domain.context import EarlierThread, EmailContext, Triage, TriageChoices, Turn, awaits_answer
from replydesk.domain.events import EmailParsed
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.mail.files.finding import find_customer_files
from replydesk.mail.files.opening import open_files
from replydesk.mail.reactions import is_reaction
from replydesk.mail.secrets import masked_email
from replydesk.runtime.services import Services
from replydesk.steps.intake.thread_matching import Placement
from replydesk.threads.earlier_threads import read_earlier_threads, recent_threads
from replydesk.threads.rules import matching_rules
from replydesk.threads.transcript import Transcript


class Triaged(NamedTuple):
    context: EmailContext
    department: str
    """The thread's department if it has one, since that never changes. Otherwise the one that triage chose."""


def will_read_attachments(email: Email, settings: Settings) -> bool:
    return bool(email.attachments and settings.read_attachments and settings.model)


def with_attachment_contents(event: EmailParsed, email: Email, services: Services) -> Email:
    """Open the email's attachments for the model. Call this only for trusted mail: a forger's files stay closed."""
    with services.raw_mail.open(event.envelope) as raw:
        files = find_customer_files(raw)
    email = email.model_copy(update={"attachment_contents": open_files(files)})
    services.contexts.write_pictures(event.email_id, email)
    return email


def triage_email(
    placement: Placement,
    email: Email,
    thread: Thread | None,
    transcript: Transcript,
    choices: TriageChoices | None,
    services: Services,
) -> Triaged:
    """Without `choices`, which is for mail that goes to a person anyway, the model is not asked."""
    settings = services.settings(placement.event.release)
    others = recent_threads(placement.event, settings, services, placement.customers_threads) if choices else {}
    with_staff = read_earlier_threads((it for it in others.values() if it.is_with_staff(settings)), settings, services)
    triage = _run_triage(placement.event.release, email, thread, transcript.turns, with_staff, choices, services)

    secret_hashes = tuple(sorted(transcript.secret_hashes.union(triage.secret_hashes)))
    email = email.without_pictures() if triage.pictures_refused else email
    followed_up = others.get(triage.follows_up_thread or "")
    department = (thread and thread.department) or settings.known_department(
        followed_up.department if followed_up else triage.department
    )
    topic = next(filter(None, (earlier.topic for earlier in transcript.triages)), None)
    derived = {
        "secret_hashes": secret_hashes,
        "topic": topic or _topic_key(triage, choices, services),
        "rules": tuple(rule.name for rule in matching_rules(settings, email, department, triage.rules)),
    }
    owner_address = followed_up.owner_address(settings) if followed_up and not triage.is_urgent else None
    context = EmailContext(
        email=masked_email(email, secret_hashes) if secret_hashes else email,
        triage=triage.model_copy(update=derived),
        earlier_threads=tuple(others),
        owner_address=owner_address or placement.owner_address,
    )
    return Triaged(context, department)


def _topic_key(triage: Triage, choices: TriageChoices | None, services: Services) -> str | None:
    """The key of triage's topic, which is added to those in use if it is new and there is room."""
    name = triage.topic
    if not (name and choices) or triage.automated or triage.only_thanks:
        return None
    if name in choices.topics.names:
        return name
    return services.topics.change(lambda topics: topics.with_topic(name)).key(name)


def _run_triage(
    release_name: str | None,
    email: Email,
    thread: Thread | None,
    history: Sequence[Turn],
    with_staff: Sequence[EarlierThread],
    choices: TriageChoices | None,
    services: Services,
) -> Triage:
    if not release_name:
        return Triage()
    # A thumbs-up is a thank-you and needs no model, unless we asked a question, when it may be a yes.
    if thread and thread.has_heard_from_us and is_reaction(email, thread.subject) and not awaits_answer(history):
        return Triage(only_thanks=True)
    unquoted, release = email.model_copy(update={"text": email.new_text}), services.releases.get(release_name)
    if choices:
        return services.models.triage(unquoted, history, release, with_staff, choices)
    return services.models.triage_without_model(unquoted, history, release)
