"""Intake reads an email and decides where it goes. It never writes the thread, so it cannot disturb one."""

from collections.abc import Callable
from typing import BinaryIO

from replydesk.domain import ids
from replydesk.domain.dossier import Dossier
from replydesk.domain.errors import AttemptDied, Fault
from replydesk.domain.events import EmailReceived, EmailRouted, EscalationRequested, Finished, StaffReplied
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.mail.reading import read_email, read_headers
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import Step
from replydesk.steps.intake import placing
from replydesk.steps.intake.aside import quarantine_reason, set_aside
from replydesk.steps.intake.routing import classify
from replydesk.steps.intake.staff import from_staff
from replydesk_ops.keyless.rules import needs_person
from replydesk_ops.keyless.thanks import is_thank_you


def intake(event: EmailReceived, desk: Desk) -> EmailRouted | EscalationRequested | StaffReplied | Finished:
    """Set the email aside, or place it in its thread and send it toward a reply or a person."""
    event, email, settings = _read(event, desk, read_headers if quarantine_reason(event) else read_email)
    if settled := set_aside(event, email, desk) or from_staff(event, email, settings, desk):
        return settled
    place = placing.place(event, email, settings, desk)
    event = place.event
    if place.duplicate:
        return event.finish(Outcome.DUPLICATE, Reason.DUPLICATE)
    thread = desk.threads.get(event.thread_id)
    if thread and thread.department:
        event, flagged = event.knowing(department=thread.department), None
    else:
        event, flagged = classify(event, email, settings, desk)
    if place.obstacle:
        return event.escalate(place.obstacle, place.detail)
    if reason := _cannot_be_drafted(event, email, thread, settings):
        return event.escalate(reason)
    if rule := needs_person(email, settings) or flagged:
        return desk.dossiers.put(event, Dossier(email=email, note=rule)).escalate(Reason.NEEDS_PERSON)
    if thread and thread.reply_count and not thread.person and is_thank_you(email, [thread.subject]):
        return event.finish(Outcome.CLOSED, Reason.THANKS)
    return event.then(EmailRouted)


def rescue(event: EmailReceived, desk: Desk, fault: Fault) -> EscalationRequested | Finished:
    """Hand the email over with no model and no waiting. If reading may be what killed us, read only headers."""
    event, email, settings = _read(event, desk, read_headers if isinstance(fault, AttemptDied) else read_email)
    if settled := set_aside(event, email, desk):
        return settled
    event = placing.place(event, email, settings, desk, wait=False).event
    if fault.reason is Reason.MODEL_ERROR and (rule := needs_person(email, settings)):
        event = desk.dossiers.put(event, Dossier(email=email, note=rule))
    return event.escalate(fault.reason, f"intake: {fault}")


def _read(
    event: EmailReceived, desk: Desk, reader: Callable[[BinaryIO, Settings], Email]
) -> tuple[EmailReceived, Email, Settings]:
    release = desk.switches.live_release()
    settings = desk.settings(release)
    with desk.bucket.open(event.envelope.key) as raw:
        email = reader(raw, settings)
    address = email.customer or email.sender
    event = event.knowing(release=release, customer_key=address and ids.customer_key(address))
    return desk.dossiers.put(event, Dossier(email=email)), email, settings


def _cannot_be_drafted(event: EmailReceived, email: Email, thread: Thread | None, settings: Settings) -> Reason | None:
    if not event.release:
        return Reason.NO_RELEASE
    if thread and (reason := thread.closed_to_drafts(settings)):
        return reason
    if email.unreadable:
        return Reason.UNREADABLE
    # A first email may ask its question in the subject. Under an attachment or in a reply, that is only a label.
    if not email.new_text.strip() and (thread or email.attachments or not email.subject.strip()):
        return Reason.NO_TEXT
    return None


handler = Step(intake, rescue)
