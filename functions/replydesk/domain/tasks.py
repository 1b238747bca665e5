"""The messages that ask for background work. `tasks/registry.py` says who queues each one and what runs it."""

from datetime import date, datetime
from typing import Literal

from replydesk.domain.events import Event

Failure = Literal["bounce", "soft-bounce", "complaint", "reject"]


class Task(Event):
    """A message for work that is not a step of an email's run. `step` names the function that runs it."""

    step = "escalate"


class ReviewOverdue(Task):
    """A waiting draft is due for its reminder or its time-out."""

    email_id: str


class HeldMailDue(Task):
    """These emails were held at a loop limit, and should now go to staff in one mail."""

    email_ids: tuple[str, ...]


class DigestDue(Task):
    """The daily digest for this day should be sent."""

    day: date

    @property
    def counter_name(self) -> str:
        """The name of the counter that records that this day's digest has been dealt with."""
        return f"digest#{self.day}"


class WeeklySummaryDue(Task):
    """The summary of the week that began on this Monday should be sent.

    The sweep writes it, so that the function which mails staff never waits for the database. It holds only figures and
    the names of topics.
    """

    monday: date
    subject: str = ""
    text: str = ""

    @property
    def counter_name(self) -> str:
        """The name of the counter that records that this week's summary has been dealt with.

        The sweep records a week that had no threads, and its role may write only the counters under `swept#`.
        """
        return f"swept#weekly#{self.monday}"


class DeliveryFailed(Task):
    """Mail that we sent about `email_id` did not arrive, or its recipient reported it as spam."""

    email_id: str
    failure: Failure
    to_customer: bool


class StaffNoticeDue(Task):
    """Staff must be told that a command, approval, reply or action of theirs failed, or may have."""

    KIND = "StaffAnswerDue"
    email_id: str
    to: str
    text: str
    reply_to: str | None = None
    """The review's address, if they may answer this mail with another command."""


class ThreadReleased(Task):
    """Staff gave a thread back to the agent, and nobody is known to have answered this email in it."""

    FORMAT = 2
    email_id: str


class AssignmentDue(Task):
    """A colleague must be told that a thread has been assigned to them."""

    thread_id: str
    to: str


class RatedUnhelpful(Task):
    """The customer rated the reply to this email as not helpful, and staff should be mailed."""

    email_id: str


class ExpiryDue(Task):
    """A batch of old mail that the sweep had no time to delete."""

    step = "reconcile"
    thread_ids: tuple[str, ...] = ()
    email_ids: tuple[str, ...] = ()


class IncidentResolved(Task):
    """An incident has been resolved, and some of its customers may not have had the all-clear yet."""

    FORMAT = 2
    step = "reconcile"
    incident_id: str
    retry_refused: bool = False
    """Staff asked for another try where SES refused the all-clear."""


class AllClearDue(Task):
    """A batch of the customers who are owed an incident's all-clear."""

    FORMAT = 2
    step = "reconcile"
    incident_id: str
    customer_keys: tuple[str, ...]
    retry_refused: bool = False
    look: int = 1
    """How many times this batch has been queued."""


class AnswersChanged(Task):
    """A saved answer was added, edited or removed, so a new release must be built."""

    FORMAT = 2
    step = "publish"


class SettingsChanged(Task):
    """A setting was changed in the console, so a release that has it must go live."""

    step = "publish"


class SyncRequested(Task):
    """The sources should be fetched, and a new release built from them."""

    FORMAT = 2
    step = "publish"


class RollbackAsked(Task):
    """Staff asked to go back to an earlier release. `instead_of` is the release that was live when they asked."""

    FORMAT = 2
    step = "publish"
    release: str
    instead_of: str | None = None


class FillDue(Task):
    """The read model is being filled from the table, and the fill should carry on."""

    KIND = "ListingDue"
    FORMAT = 2
    step = "reconcile"


class RerunAsked(Task):
    """Staff asked for this email to be drafted again. The first half of that is the search."""

    FORMAT = 2
    step = "retrieve"
    email_id: str
    asked_at: datetime


class RerunRetrieved(Task):
    """A rerun has its passages, and is ready to be drafted."""

    FORMAT = 2
    step = "draft"
    email_id: str
    asked_at: datetime


class StaffAsked(Task):
    """The base of the tasks whose result a staff member waits for: see `tasks/staff_requests.py`."""

    step = "draft"
    thread_id: str
    email_id: str
    name: str
    asked_at: datetime


class LookUpAsked(StaffAsked):
    """Staff asked what the look-ups know of a thread's customer."""


class CheckAsked(StaffAsked):
    """Staff asked for a call to be checked and put into words, so that they can confirm it."""


class InstructionGiven(Task):
    """Staff told the agent what to reply. The first half of that draft is the search."""

    step = "retrieve"
    email_id: str
    name: str
    asked_at: datetime


class AssistanceDue(Task):
    """The model should write an instructed draft, a summary or a translation. `name` names its stored record."""

    step = "draft"
    email_id: str
    name: str
    asked_at: datetime


class PreviewAsked(Task):
    """One email of a preview should go through intake."""

    step = "intake"
    preview_id: str
    email_id: str


class PreviewRouted(Task):
    """One email of a preview should go through retrieve."""

    step = "retrieve"
    preview_id: str
    email_id: str


class PreviewRetrieved(Task):
    """One email of a preview should go through draft."""

    step = "draft"
    preview_id: str
    email_id: str


class SuggestionDue(Task):
    """Staff wrote this run's reply, which may hold an answer that is worth saving."""

    KIND = "LessonDue"
    FORMAT = 2
    step = "intake"
    email_id: str
