"""Lists, accepts and dismisses the saved answers that are suggested from staff's own replies."""

from collections.abc import Iterator
from datetime import datetime

from replydesk.domain.errors import NotFound
from replydesk.domain.record import Frozen
from replydesk.domain.saved_answers import Suggestion
from replydesk.runtime.services import Services
from replydesk_admin.operate.answers import AnswerView, add_answer


class SuggestionView(Frozen):
    suggestion_id: str
    thread_id: str
    question: str
    answer: str
    by: str
    """The staff member whose reply the suggestion was made from."""
    at: datetime


def list_suggestions(services: Services) -> Iterator[SuggestionView]:
    """List the suggestions that wait for a decision, newest first."""
    return map(_view, services.suggestions.waiting())


def accept(
    services: Services, suggestion_id: str, person: str, question: str | None = None, answer: str | None = None
) -> AnswerView:
    """Save a suggestion as an answer by `person`, with the question or the answer reworded if one is given.

    The answer is saved before the suggestion is removed, so the suggestion is not lost if saving fails.
    """
    found = _find(services, suggestion_id)
    saved = add_answer(services, question or found.question, answer or found.answer, person)
    services.suggestions.settle(found.suggestion_id)
    return saved


def dismiss(services: Services, suggestion_id: str) -> SuggestionView:
    found = _find(services, suggestion_id)
    services.suggestions.settle(found.suggestion_id)
    return found


def _find(services: Services, suggestion_id: str) -> SuggestionView:
    if found := services.suggestions.get(suggestion_id.strip().lower()[:64]):
        return _view(found)
    raise NotFound(
        f"No suggestion {suggestion_id!r} is waiting.", hint="`replydesk answers suggestions` shows those that are."
    )


def _view(each: Suggestion) -> SuggestionView:
    return SuggestionView(
        suggestion_id=each.email_id, thread_id=each.thread_id, by=each.by, at=each.at, **dict(each.suggested_answer)
    )
