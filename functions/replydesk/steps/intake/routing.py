"""Chooses a new thread's department: by the chat model if there is one, else by the release's own classifier."""

from replydesk.domain.events import EmailReceived
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.mail.cards import mask_cards
from replydesk.runtime.desk import Desk

_LONGEST_TEXT = 20_000


def classify(event: EmailReceived, email: Email, settings: Settings, desk: Desk) -> tuple[EmailReceived, str | None]:
    """Returns the event with its department, and the model's reason if it thinks that a person is needed."""
    if not event.release:
        return event, None
    text = mask_cards(email.new_text)[:_LONGEST_TEXT]
    email = email.model_copy(update={"subject": mask_cards(email.subject), "text": text, "new_text": text})
    if not (text + email.subject).strip():
        return event.knowing(department=settings.default_department), None
    # Imported here, so that each kind of desk loads only its own models.
    if settings.model:
        from replydesk.models.triage import triage

        answer = triage(email, settings)
        department, usage, flagged = answer.department, answer.usage, answer.needs_person
    else:
        from replydesk_ops.keyless import nearest

        department, usage = nearest.classify(email, settings, desk.releases.get(event.release).folder("routing"))
        flagged = None
    return event.knowing(department=settings.known_department(department)).spending(usage), flagged
