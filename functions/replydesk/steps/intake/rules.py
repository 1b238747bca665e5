"""What needs a person, decided without a model before anything is drafted."""

from replydesk.message import Email
from replydesk.settings import Settings, is_listed


def needs_person(email: Email, settings: Settings) -> str | None:
    """A sentence for staff that names the rule, or None."""
    if email.customer and is_listed(email.customer, settings.needs_person.senders):
        return "The sender is listed in needs_person.senders."
    text = f"{email.subject}\n{email.new_text}".casefold()
    for phrase in settings.needs_person.phrases:
        if phrase.casefold() in text:
            return f"It has the phrase {phrase!r}, listed in needs_person.phrases."
    return None
