"""Work that is no step of a run, most of it mail to staff. The state is checked again, so a repeat does little harm."""

from datetime import date, datetime
from typing import Literal

from replydesk.domain.events import Event

Failure = Literal["bounce", "soft-bounce", "complaint", "reject"]


class Chore(Event):
    step = "escalate"


class ReviewOverdue(Chore):
    """A draft is due its reminder or its time-out."""

    email_id: str


class HeldMailDue(Chore):
    email_ids: tuple[str, ...]


class DigestDue(Chore):
    day: date

    @property
    def mark(self) -> str:
        """The counter that says that it has been dealt with."""
        return f"digest#{self.day}"


class DeliveryFailed(Chore):
    """Mail that we sent about `email_id` did not arrive, or drew a complaint."""

    email_id: str
    failure: Failure
    to_customer: bool


class StaffAnswerDue(Chore):
    """A staff member is owed a word on why their mail did nothing."""

    email_id: str
    to: str
    text: str
    reply_to: str | None = None


class ThreadReleased(Chore):
    """The agent has the thread back, and no person is known to have answered this email of it."""

    FORMAT = 2
    email_id: str


class ExpiryDue(Chore):
    """A share of the old mail that a sweep had no time to delete."""

    step = "reconcile"
    thread_ids: tuple[str, ...] = ()
    email_ids: tuple[str, ...] = ()


class AnswersChanged(Chore):
    """The live release may not hold the saved answers as they now are."""

    FORMAT = 2
    step = "publish"


class SyncRequested(Chore):
    FORMAT = 2
    step = "publish"


class RollbackAsked(Chore):
    FORMAT = 2
    step = "publish"
    release: str
    instead_of: str | None = None


class ListingDue(Chore):
    """A sweep had no time to list all the mail in the directory."""

    FORMAT = 2
    step = "reconcile"


class RerunAsked(Chore):
    FORMAT = 2
    step = "retrieve"
    email_id: str
    asked_at: datetime


class RerunRetrieved(Chore):
    FORMAT = 2
    step = "draft"
    email_id: str
    asked_at: datetime


class LessonDue(Chore):
    """A person wrote this run's reply, which may hold an answer worth saving."""

    FORMAT = 2
    step = "intake"
    email_id: str
