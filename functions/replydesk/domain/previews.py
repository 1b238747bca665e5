"""A preview plays emails through intake, retrieve and draft to show what would happen, with nothing sent or changed.

It compares today's settings with a proposed change on real emails, or tries one typed email with today's settings.
"""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field, JsonValue

from replydesk.domain.context import DraftResult, Triage, Usage
from replydesk.domain.outcomes import Reason
from replydesk.domain.record import Frozen, Record
from replydesk.domain.run import Run
from replydesk.domain.settings import Settings
from replydesk.domain.ticket import CaseLabels

TIME_LIMIT = timedelta(minutes=30)
"""After this, what has not finished counts as failed. It leaves time for SQS to deliver a crashed task once more."""
PREVIEW_STEPS = ("intake", "retrieve", "draft")

Side = Literal["old", "new"]
Result = Literal["reply", "review", "confirm", "approve", "run", "hand_over", "no_reply", "failed"]


class PreviewedEdit(Frozen):
    key: str
    value: JsonValue = None
    seen: str
    """The version of the value that it replaces. Saving is refused if a colleague has changed that since."""


class PreviewedEmail(Frozen):
    email_id: str
    case: CaseLabels | None = None
    """Set if the email is a saved case."""
    tallies: dict[str, int] = Field(default_factory=dict)
    """What the counters of its actions' daily limits stood at when it arrived."""


class TypedEmail(Frozen):
    sender: str
    to: str
    subject: str
    text: str
    may_read_records: bool
    """Whether the sender's real threads and records may be read. Anyone can type any address, so only an admin may."""


class Preview(Record):
    """What was asked for. It holds no words of a real email: those are in each email's `PreviewProgress`."""

    FORMAT = 2

    preview_id: str
    by: str
    started_at: datetime
    expires_at: datetime
    release: str
    """Whose documents and actions are used."""
    settings: dict[Side, Settings]
    """A typed email has only `new`, which is then the settings as they are."""
    emails: tuple[PreviewedEmail, ...] = ()
    edits: tuple[PreviewedEdit, ...] = ()
    cases_left_out: int = 0
    typed: TypedEmail | None = None
    form_name: str = ""
    form: dict[str, str] = Field(default_factory=dict)
    """The console's form as it was submitted, so that going back to it loses nothing."""
    stopped: bool = False

    def may_continue(self, now: datetime) -> bool:
        return not self.stopped and now - self.started_at < TIME_LIMIT * self.settings["new"].slowness


class Prediction(Frozen):
    """What would happen to one email under one set of settings."""

    result: Result
    reason: Reason | None = None
    details: tuple[str, ...] = ()
    """Sentences for staff that say more than the reason does."""
    department: str | None = None
    goes_to: str | None = None
    """The inbox or the colleague who would be mailed."""
    rules: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    assignee: str | None = None
    procedures: tuple[str, ...] = ()
    incident: str | None = None
    """The message of the incident that the email is about."""
    actions: tuple[str, ...] = ()
    """Each proposed call, in plain words."""
    reply: str | None = None
    """The mail as the customer would get it, without the rating links. With `hand_over` it is a draft for staff."""
    sources: tuple[str, ...] = ()


class PreviewProgress(Record):
    """How far one email of a preview has come. For a real email it is stored with that email, and erased with it."""

    runs: dict[Side, Run] = Field(default_factory=dict)
    """The run of each side that is between two steps. These runs exist nowhere else."""
    predictions: dict[Side, Prediction] = Field(default_factory=dict)
    triages: dict[str, Triage] = Field(default_factory=dict)
    drafts: dict[str, DraftResult] = Field(default_factory=dict)
    """What the model answered, by a hash of what could affect the answer, so that the other side need not ask again."""
    usage: tuple[Usage, ...] = ()

    def next_work(self, preview: Preview) -> tuple[str, Side] | None:
        """The step and the side that come next. Both sides finish a step before either starts the following one."""
        waiting = [
            (str(self.runs[side].event.step) if side in self.runs else PREVIEW_STEPS[0], side)
            for side in preview.settings
            if side not in self.predictions
        ]
        return min(waiting, key=lambda each: PREVIEW_STEPS.index(each[0]), default=None)


class StartedPreview(Frozen):
    preview_id: str
    at: datetime
    is_typed: bool


class RecentPreviews(Record):
    """The previews of the last hour, from which their limits are counted."""

    started: tuple[StartedPreview, ...] = ()
