"""Triages an email without a chat model: a classifier picks the department, and word lists decide the rest."""

from collections.abc import Sequence
from datetime import UTC, datetime

from replydesk.domain.context import Triage, Turn
from replydesk.domain.message import Email
from replydesk.store.releases import Release
from replydesk_ops.keyless.automatic_mail import automated_by_wording
from replydesk_ops.keyless.questions import MAX_QUESTIONS, read_enquiry, topic_words
from replydesk_ops.keyless.routing import classify
from replydesk_ops.keyless.rules import needs_person
from replydesk_ops.keyless.thanks import is_thank_you


def triage(email: Email, history: Sequence[Turn], release: Release) -> Triage:
    # A thread with earlier emails already has a department.
    department = None if history else classify(email, release.settings, release.folder("routing"))
    return Triage(
        department=department,
        questions=_questions(email, history),
        only_thanks=is_thank_you(email, [turn.subject for turn in history if turn.subject]),
        automated=automated_by_wording(email),
        needs_person=needs_person(email),
    )


def _questions(email: Email, history: Sequence[Turn]) -> tuple[str, ...]:
    turn = Turn(email_id="", author="customer", at=datetime.now(UTC), subject=email.subject, text=email.new_text)
    found = read_enquiry([turn], history).questions[:MAX_QUESTIONS]
    # A question like "Is that possible?" means nothing alone, so it is given its context.
    return tuple(each.text if len(topic_words(each.text)) > 1 else each.with_context for each in found)
