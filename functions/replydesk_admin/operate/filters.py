"""Refuses a misspelt name in a list's filter, such as a department, which would otherwise look like an empty result."""

import difflib

from replydesk.domain.errors import UserError
from replydesk.domain.outcomes import Reason
from replydesk.runtime.services import Services
from replydesk_admin.operate import citations, thread_lists, threads


def require_known_department(services: Services, department: str | None) -> None:
    """A department that was removed from the settings stays known for as long as it has threads."""
    message = threads.unknown_department_message(services, department)
    if message and not next(thread_lists.list_threads(services, thread_lists.Filter(department=department)), None):
        raise UserError(message)


def require_known_topic(services: Services, topic: str | None) -> None:
    if topic and not thread_lists.topic_keys(services, topic):
        names = {name.casefold(): name for name in services.topics.get().all_names}
        near = [each for each in names if topic.casefold() in each] or difflib.get_close_matches(
            topic.casefold(), names
        )
        if near:
            raise UserError(f"No topic {topic!r}. Did you mean {names[near[0]]!r}?")
        raise UserError(f"No topic {topic!r}.", hint="`replydesk stats` shows the topics in use.")


def known_reason(word: str | None) -> thread_lists.ReasonFilter | None:
    """Read a typed reason for a hand-over, or `any`."""
    if not word or word == "any":
        return "any" if word else None
    try:
        return Reason(word)
    except ValueError:
        near = difflib.get_close_matches(word, [str(reason) for reason in Reason], 1, cutoff=0)
        raise UserError(f"No reason {word!r}. Did you mean {near[0]!r}?") from None


def require_known_document(services: Services, document: str) -> None:
    """A document that was removed from the live release stays known if any reply has ever cited it."""
    message = citations.unknown_document_message(services, document)
    if message and not citations.emails_citing(services, document, None, None):
        raise UserError(message)
