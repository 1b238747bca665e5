"""Answers that staff keep themselves. Each becomes a document of every release, whatever else is published."""

from datetime import datetime

from replydesk.domain.record import Frozen, Record


class SavedAnswer(Frozen):
    answer_id: str
    question: str
    answer: str
    url: str | None = None
    by: str
    saved_at: datetime
    version: int = 1

    @property
    def document(self) -> str:
        return f"answers/{self.answer_id}"


class SavedAnswers(Record):
    answers: tuple[SavedAnswer, ...] = ()
    """Oldest first."""
