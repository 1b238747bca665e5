"""A run records one email's progress: the event that it waits on or ended with, and the steps that led there."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, SerializeAsAny

from replydesk.domain.actions import CallSummary
from replydesk.domain.events import (
    AwaitingReview,
    EmailEvent,
    Envelope,
    Erased,
    Finished,
    Held,
    ThreadEvent,
    read_event,
)
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.record import Frozen, Record

SET_ASIDE = (Outcome.IGNORED, Outcome.QUARANTINED)
ALL_CLEAR_ENTRY = "all-clear"
"""The name of the first entry in the run of an incident's all-clear."""
STAFF_ACTION_ENTRY = "run action"
"""The name of the first entry in the run of an action that a staff member ran."""


class RunStatus(StrEnum):
    """Where a run stands. The table's index lists runs by this value.

    `OPEN` is on its way through the steps, `REVIEW` waits for approval, `HELD` is past a loop limit, `ASIDE` was set
    aside as spam or automatic mail, and `DONE` ended in any other way.
    """

    OPEN = "open"
    REVIEW = "review"
    HELD = "held"
    ASIDE = "aside"
    DONE = "done"


FINISHED = (RunStatus.DONE, RunStatus.ASIDE)
AT_REST = (*FINISHED, RunStatus.REVIEW)
"""The statuses in which a run may stay for days."""


class RunEntry(Frozen):
    """One line of a run's history: a step that committed, or something that a person did."""

    name: str
    at: datetime
    """When the work ended. For the send step, the reply had left by then."""
    ms: int | None = None
    attempt: int | None = None
    by: str | None = None
    via: str | None = None
    """If a person gave their command by email, the id of that email."""


class Run(Record):
    FORMAT = 3

    revision: int = 0
    """How many commits the run has had. A commit succeeds only if this is unchanged since the run was loaded."""
    envelope: Envelope
    event: Annotated[SerializeAsAny[EmailEvent], BeforeValidator(lambda e: read_event(e) if isinstance(e, dict) else e)]
    entries: tuple[RunEntry, ...] = ()

    @property
    def email_id(self) -> str:
        return self.event.email_id

    @property
    def thread_id(self) -> str | None:
        return getattr(self.event, "thread_id", None)

    @property
    def customer_key(self) -> str | None:
        return getattr(self.event, "customer_key", None)

    @property
    def department(self) -> str | None:
        return getattr(self.event, "department", None)

    @property
    def release(self) -> str | None:
        return getattr(self.event, "release", None)

    @property
    def thread_event(self) -> ThreadEvent | None:
        """The run's event as a `ThreadEvent`, or None if the email has no thread or was erased."""
        return self.event.then(ThreadEvent) if self.thread_id and not self.erased else None

    @property
    def outcome(self) -> Outcome | None:
        if isinstance(self.event, AwaitingReview):
            return Outcome.REVIEW
        return self.event.outcome if isinstance(self.event, Finished) else None

    @property
    def reason(self) -> Reason | None:
        return self.event.reason if isinstance(self.event, AwaitingReview | Finished) else None

    @property
    def ended(self) -> bool:
        return isinstance(self.event, Finished)

    @property
    def actions(self) -> tuple[CallSummary, ...]:
        """The calls proposed for this email. Once the run has ended, a call that never ran shows as `void`, unless the
        customer has been asked to confirm it.
        """
        calls: tuple[CallSummary, ...] = getattr(self.event, "actions", ())
        if not self.ended or self.reason is Reason.CONFIRMING:
            return calls
        return tuple(
            CallSummary(name=summary.name, status="void") if summary.status == "proposed" else summary
            for summary in calls
        )

    @property
    def replied(self) -> bool:
        """Whether the reply is known to have left. A partial answer counts, although its run ends in a hand-over."""
        return self.outcome is Outcome.REPLIED or getattr(self.event, "reason", None) is Reason.PARTLY_ANSWERED

    @property
    def rejected_by(self) -> str | None:
        return next((entry.by for entry in self.entries if entry.name == "reject"), None)

    @property
    def is_all_clear(self) -> bool:
        """Whether this is the mail that says an incident is over. It goes as staff's, but answers no question."""
        return bool(self.entries) and self.entries[0].name == ALL_CLEAR_ENTRY

    @property
    def is_staff_action(self) -> bool:
        """Whether this is the run of an action that a staff member ran, and not of an email."""
        return bool(self.entries) and self.entries[0].name == STAFF_ACTION_ENTRY

    @property
    def erased(self) -> bool:
        return isinstance(self.event, Erased)

    @property
    def status(self) -> RunStatus:
        match self.event:
            case AwaitingReview():
                return RunStatus.REVIEW
            case Held():
                return RunStatus.HELD
            case Finished(outcome=outcome):
                return RunStatus.ASIDE if outcome in SET_ASIDE else RunStatus.DONE
        return RunStatus.OPEN

    @property
    def moved_at(self) -> datetime:
        """When the run last changed."""
        return self.entries[-1].at if self.entries else self.event.received_at

    def moved(self, event: EmailEvent, entry: RunEntry) -> Self:
        """Return the run as it will be once this event is committed."""
        changes = {"revision": self.revision + 1, "event": event, "entries": (*self.entries, entry)}
        return self.model_copy(update=changes)
