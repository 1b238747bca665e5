"""The intake step reads an email, finds its thread, triages it, and sends it toward a reply or a person.

Code decides what it can before the model is asked, so that a forgery or a mail loop costs no model call. Intake does
not add the email to its thread: retrieve or escalate does that, once intake has committed.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import BinaryIO, TypeVar

from replydesk.domain import ids
from replydesk.domain.context import (
    EmailContext,
    Triage,
    TriageChoices,
    Turn,
    awaits_answer,
    awaits_confirmation,
    is_follow_up,
)
from replydesk.domain.errors import AttemptDied, StepError
from replydesk.domain.events import (
    EmailParsed,
    EmailReceived,
    EmailRouted,
    EscalationRequested,
    Finished,
    ParsedEvent,
    StaffReplied,
)
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.mail.aliases import addressed_alias
from replydesk.mail.reading import read_email, read_headers
from replydesk.mail.secrets import masked_email
from replydesk.runtime.limits import RateLimit
from replydesk.runtime.runner import Step
from replydesk.runtime.services import Services
from replydesk.steps.intake import thread_matching
from replydesk.steps.intake.automatic_mail import quarantine_reason, set_aside
from replydesk.steps.intake.staff import handle_staff_mail
from replydesk.steps.intake.triage import triage_email, will_read_attachments, with_attachment_contents
from replydesk.tasks.registry import run_task
from replydesk.threads import policy
from replydesk.threads.rules import matching_rules
from replydesk.threads.thanks import may_only_thank_staff
from replydesk.threads.transcript import Transcript, read_transcript

E = TypeVar("E", bound=ParsedEvent)

_EMAILS_FOR_TRIAGE = 2
"""How many earlier emails of the thread triage sees: enough to know what "that" and "the other one" mean."""


def intake(
    event: EmailReceived | EmailParsed, services: Services
) -> EmailRouted | EscalationRequested | StaffReplied | Finished:
    parsed, email, settings = _read(event, services, read_headers if quarantine_reason(event) else read_email)
    decided = (
        # Spam, viruses, bounces and other automatic mail are kept, and never answered.
        set_aside(parsed, email, services)
        # Staff's mail is a command about a draft, their own answer to a customer, or a forward.
        or handle_staff_mail(parsed, email, settings, services)
        or _from_customer(thread_matching.find_thread(parsed, email, settings, services), settings, services)
    )
    return _store_context(decided, services)


def _from_customer(  # noqa: C901 - a flat list of decisions reads best in one place
    placement: thread_matching.Placement, settings: Settings, services: Services
) -> EmailRouted | EscalationRequested | Finished:
    """Intake's decisions about a customer's email, in order. The first that applies ends the step."""
    event, thread = placement.event, services.threads.get(placement.event.thread_id)
    transcript = read_transcript(thread, services, last=_EMAILS_FOR_TRIAGE) if thread else Transcript()
    email = services.contexts.get(event).email
    if transcript.secret_hashes:
        email = masked_email(email, transcript.secret_hashes)

    # 1. A second copy of an email is dropped.
    if placement.duplicate:
        return event.with_fields(context=EmailContext(email=email)).finish(Outcome.DUPLICATE, Reason.DUPLICATE)

    # 2. Code looks for a reason not to reply. If it finds one, no attachment is opened and no model is called.
    # Many people report an outage in the same words, so during an incident the limit on one text waits for triage.
    choices = services.triage_choices() if settings.model else TriageChoices()
    limit = _reached_limit(email, thread, transcript.turns, settings, services, any_text=bool(choices.incidents))

    def why_not_reply(email: Email, *, has_unread_attachments: bool = False) -> policy.Blocker | None:
        if placement.blocker or not event.release:
            return placement.blocker or policy.Blocker(Reason.NO_RELEASE)
        return policy.why_not_reply(
            settings,
            thread=thread,
            email=email,
            reached_limit=limit,
            before_drafting=True,
            has_unread_attachments=has_unread_attachments,
        )

    has_attachments = will_read_attachments(email, settings)
    blocker = why_not_reply(email, has_unread_attachments=has_attachments)
    if has_attachments and not _always_goes_to_staff(blocker):
        email = with_attachment_contents(event, email, services)
        blocker = why_not_reply(email)

    # 3. Triage reads the email. If the model would not take its pictures, there may be nothing left to answer.
    # In a thread that staff own, the model is asked only if the email may be a thank-you for their answer.
    may_thank_staff = (
        blocker is not None
        and blocker.reason is Reason.HUMAN_OWNED
        and may_only_thank_staff(email, transcript.turns)
        and not (email.why_unverified or policy.why_not_reply(settings, email=email))
    )
    triage_with = partial(triage_email, placement, email, thread, transcript, services=services)
    try:
        context, department = triage_with(choices if may_thank_staff or not _always_goes_to_staff(blocker) else None)
    except StepError:
        if not may_thank_staff:
            raise
        # Staff's mail must not wait for a model that is down.
        context, department = triage_with(None)
    triage, event = context.triage, event.with_fields(context=context)
    if choices.incidents and not triage.incident_id:
        limit = limit or _reached_limit(email, thread, transcript.turns, settings, services, any_text=False)
    if triage.pictures_refused or limit:
        blocker = why_not_reply(context.email)

    # 4. Automatic mail that triage recognised by its wording is set aside.
    if triage.automated and not (triage.needs_person or may_thank_staff):
        automatic = context.email.model_copy(update={"automated": triage.automated})
        if finished := set_aside(event, automatic, services):
            return finished

    if triage.incident_id:
        services.incidents.add_thread(triage.incident_id, event, services.now())

    # 5. A person gets the email if code found a reason, if it follows up on staff's thread, or if it is urgent.
    event = event.with_fields(department=department if event.release else None)
    if may_thank_staff and triage.only_thanks and not (triage.needs_person or triage.follows_up_thread):
        # Escalate adds a thank-you for staff's answer to the transcript, and tells nobody.
        return event.escalate(Reason.THANKS)
    if blocker and _always_goes_to_staff(blocker):
        return event.escalate(*blocker)
    if triage.follows_up_thread and not triage.is_urgent:
        return event.escalate(Reason.CHASING, f"That thread is {triage.follows_up_thread}.")
    if triage.needs_person and (triage.is_urgent or blocker):
        return event.escalate(Reason.NEEDS_PERSON, triage.needs_person)

    # 6. A plain thank-you closes, even at the cap.
    if triage.only_thanks and not triage.needs_person and _may_close(thread, transcript.turns):
        # Any email ends a snooze, and it is escalate that may write the ticket.
        is_snoozed = services.tickets.get(event.thread_id).is_snoozed(services.now())
        return event.escalate(Reason.THANKS) if is_snoozed else event.finish(Outcome.CLOSED, Reason.THANKS)

    # 7. One of the company's rules hands it over.
    if rule := next((it for it in settings.rules_named(triage.rules) if it.then == "hand_over"), None):
        return event.escalate(Reason.RULE, f"The rule is “{rule.name}”.")

    # 8. At the cap a person gets it. Anything else is drafted, even a request that only staff can carry out.
    return event.escalate(*blocker) if blocker else event.then(EmailRouted)


def rescue(event: EmailReceived | EmailParsed, services: Services, error: StepError) -> EscalationRequested | Finished:
    """Hand the email over after intake has failed, with no model call and no waiting.

    If the last attempt died, parsing the body may be what killed it, so only the headers are read.
    """
    event, email, settings = _read(event, services, read_headers if isinstance(error, AttemptDied) else read_email)
    if finished := set_aside(event, email, services):
        return _store_context(finished, services)
    event = thread_matching.find_thread(event, email, settings, services, wait=False).event
    matched = tuple(rule.name for rule in matching_rules(settings, email, event.department))
    event = event.with_fields(context=services.contexts.get(event).model_copy(update={"triage": Triage(rules=matched)}))
    return _store_context(event.escalate(error.reason, f"intake: {error}"), services)


def _read(
    event: EmailReceived | EmailParsed, services: Services, reader: Callable[[BinaryIO, Settings, bool], Email]
) -> tuple[EmailParsed, Email, Settings]:
    """Parse the raw mail. The returned `Email` is unmasked, for finding duplicates; the event's copy is masked."""
    release = services.flags.live_release()
    settings = services.settings(release)
    with services.raw_mail.open(event.envelope) as raw:
        email = reader(raw, settings, event.envelope.verdicts.authentic)
    email = email.model_copy(update={"alias": addressed_alias(event.envelope.mailboxes, email.recipients, settings)})
    address = email.customer or email.sender
    context = EmailContext(email=masked_email(email))
    parsed = event.then(
        EmailParsed, context=context, release=release, customer_key=address and ids.customer_key(address)
    )
    return parsed, email, settings


def _store_context(event: E, services: Services) -> E:
    """Intake carries the context in the event whatever its size, so that a large one goes to the bucket only once."""
    return services.contexts.put(event, services.contexts.get(event))


def _reached_limit(
    email: Email,
    thread: Thread | None,
    history: Sequence[Turn],
    settings: Settings,
    services: Services,
    *,
    any_text: bool,
) -> str | None:
    """The loop limit that would stop a reply, if any. Limits do not apply where staff approve every reply."""
    departments = [thread.department] if thread else list(settings.departments)
    if "auto" not in map(settings.mode, departments):
        return None
    any_text, awaited = any_text or is_follow_up(history), awaits_answer(history)
    return RateLimit.for_mail(email, settings.limits, services, any_text=any_text, awaited=awaited).reached_limit()


def _always_goes_to_staff(blocker: policy.Blocker | None) -> bool:
    """Whether a person gets the email whatever it says. At the cap it is still triaged, since it may be a thank-you."""
    return blocker is not None and blocker.reason is not Reason.REPLY_CAP


def _may_close(thread: Thread | None, history: Sequence[Turn]) -> bool:
    """Whether a thank-you needs no answer. After a request to confirm it does: it says yes, or voids the proposal."""
    return thread is not None and thread.has_heard_from_us and not thread.owner and not awaits_confirmation(history)


handler = Step(intake, rescue, run_task)
