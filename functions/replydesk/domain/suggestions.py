"""A saved answer that is only suggested. No reply can rest on it until a person accepts it."""

from datetime import datetime

from replydesk.domain.record import Frozen, Record


class Lesson(Frozen):
    """What a person's reply says that any customer could be told."""

    question: str
    answer: str


class Suggestion(Record):
    email_id: str
    """Of the run that sent or recorded the person's reply. The suggestion is erased with it."""
    thread_id: str
    lesson: Lesson
    by: str
    """Whose reply it was."""
    at: datetime
