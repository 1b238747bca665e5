"""The questions of a customer that the documents did not answer, which show what to write next."""

from replydesk.domain.context import EmailContext
from replydesk.domain.outcomes import Reason

UNANSWERED = (Reason.NO_ANSWER, Reason.UNGROUNDED, Reason.PARTLY_ANSWERED)
"""The hand-over reasons which mean that the documents did not answer the customer."""
_MAX_QUESTION_LENGTH = 300


def unanswered_questions(context: EmailContext) -> tuple[str, ...]:
    """Return the questions that went unanswered.

    If the draft answered only some, these are the ones that it left open. Otherwise they are all that were asked.
    """
    left_open = context.draft.left_open.splitlines() if context.draft else []
    asked = left_open or [text for turn in context.unanswered for text in turn.questions or [turn.text]]
    return tuple(_keep_end(text) for text in (" ".join(text.split()) for text in asked) if text)


def _keep_end(text: str) -> str:
    return text if len(text) <= _MAX_QUESTION_LENGTH else f"...{text[-_MAX_QUESTION_LENGTH:]}"
