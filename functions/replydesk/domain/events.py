"""The events that pass an email from step to step, and the states in which its run can rest.

A queued event carries ids and small facts. The text and addresses stay in the table and the bucket.

An email gains facts as it goes: it is parsed (`ParsedEvent`), then given a thread (`ThreadEvent`), and then routed
toward a reply (`RoutedEvent`). Each event extends the stage that it needs, so a step can count on those fields.
"""

from datetime import datetime
from typing import Annotated, ClassVar, Self, TypeVar

from pydantic import Field, computed_field

from replydesk.domain.actions import CallSummary
from replydesk.domain.context import EmailContext, Usage
from replydesk.domain.errors import NewerFormat
from replydesk.domain.message import Verdicts
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.record import Frozen, Record, Stored, stored_as

STEPS = ("intake", "retrieve", "draft", "act", "send", "escalate")

E = TypeVar("E", bound="EmailEvent")

_KINDS: dict[str, type["Event"]] = {}
_EDITED = "A reviewer's own text went instead of the draft. If it answered the rest too, close the thread."


class Event(Record):
    """A message on a queue, or the state of a run."""

    KIND: ClassVar[str]
    """The type that it is stored under: its class's name, unless a renamed class sets the old one. Not inherited."""
    step: ClassVar[str | None] = None
    """The function whose queue takes this event. None for a state in which a run rests."""

    format: int = Field(default=0, alias="version")

    def __init_subclass__(cls) -> None:
        cls.KIND = vars(cls).get("KIND", cls.__name__)
        _KINDS[cls.KIND] = cls

    @computed_field(alias="type")  # type: ignore[prop-decorator]
    @property
    def kind(self) -> str:
        return self.KIND


def read_event(stored: Stored) -> Event:
    """Parse a stored or queued event, upgrading it from an older format if need be."""
    if stored["type"] not in _KINDS:
        raise NewerFormat("An event of an unknown type", int(stored["version"]), 0)
    # An upgrade may change the event's type, so the class is looked up again.
    current = _KINDS[stored["type"]].upgraded(stored)
    return _KINDS[current.pop("type")].model_validate(current)


class EmailEvent(Event):
    """An event about one email. The latest one is the state of that email's run."""

    email_id: str
    received_at: datetime
    usage: tuple[Usage, ...] = ()

    def then(self, kind: type[E], **facts: object) -> E:
        """Make the next event: copy each field that `kind` also has, and then set `facts`."""
        known = {name: value for name, value in self if name in kind.model_fields and name != "format"}
        return kind.model_validate(known | facts)

    def with_fields(self, **facts: object) -> Self:
        """Return a copy of this event with these fields changed."""
        return self.then(type(self), **facts)

    def with_usage(self, usage: tuple[Usage, ...]) -> Self:
        """Return a copy of this event with this token usage added."""
        return self.with_fields(usage=self.usage + usage)


class ParsedEvent(EmailEvent):
    """The base of events about an email that intake has parsed."""

    FORMAT = 2

    context: Annotated[EmailContext | str, stored_as("dossier")]
    """The context itself if it is small, or else the hash that names it in the bucket. It is empty in a queued message,
    since a step loads the event from the run. Read it with `services.contexts.get(event)`.
    """
    release: str | None = None
    """The release that was live when the email came. None if nothing had been published yet."""
    customer_key: str | None = None
    """A hash of the customer's address. None for mail with no usable address."""
    actions: tuple[CallSummary, ...] = ()
    """The name and status of each call in the context's proposal."""

    @property
    def proposes(self) -> bool:
        return any(summary.status == "proposed" for summary in self.actions)

    def finish(self, outcome: Outcome, reason: Reason) -> "Finished":
        return self.then(Finished, outcome=outcome, reason=reason)


class ThreadEvent(ParsedEvent):
    """The base of events about an email whose thread is known."""

    thread_id: str
    department: str | None = None

    def escalate(self, reason: Reason, detail: str = "") -> "EscalationRequested":
        return self.then(EscalationRequested, reason=reason, detail=detail)


class RoutedEvent(ThreadEvent):
    """The base of events about an email that is on its way to a reply."""

    release: str
    customer_key: str
    department: str


class Envelope(Frozen):
    """What SES reported about an email. A sender can forge headers, but not this."""

    key: str
    """The key of the raw mail in the bucket."""
    verdicts: Verdicts = Field(default_factory=Verdicts)
    tags: tuple[str, ...] = ()
    """The `+tag` parts of the recipients' addresses, which may name a thread or a review."""
    mailboxes: tuple[str, ...] = ()
    """Which of our addresses the email was delivered to, without any `+tag`."""


class EmailReceived(EmailEvent):
    """SES has stored a new email."""

    FORMAT = 2
    step = "intake"
    forced: ClassVar[bool] = False
    envelope: Envelope

    @classmethod
    def upgrade(cls, stored: Stored, found: int) -> Stored:
        # In format 1, this event with `forced` meant what EmailParsed means now.
        return stored | {"type": "EmailRead", "forced": True} if stored.pop("forced") else stored


class EmailParsed(ParsedEvent):
    """An email that intake has parsed. It is queued only by `emails retry`, for mail that was set aside."""

    KIND = "EmailRead"
    step = "intake"
    envelope: Envelope
    forced: bool = False
    """An operator asked for the email to be handled, so it is not set aside again unless it has a virus."""


class EmailRouted(RoutedEvent):
    """Intake has chosen the department, and the agent should try to answer."""

    step = "retrieve"


class ContextRetrieved(RoutedEvent):
    """The context has its passages, or an action's results, and is ready to be drafted."""

    step = "draft"


class ActionApproved(RoutedEvent):
    """The email's proposal is approved, and at least one of its calls has yet to be made."""

    step = "act"


class StaffActionConfirmed(RoutedEvent):
    """Staff confirmed a call of their own, in the console or with a command. Its run starts with this event."""

    step = "act"


class StaffActionEnded(RoutedEvent):
    """A call that staff ran has ended, or has been stopped, and a person must be told."""

    step = "escalate"
    reason: Reason


class ReplyDrafted(RoutedEvent):
    """A reply is ready to be sent."""

    step = "send"
    approved_by: str | None = None

    def replied(self, context: EmailContext) -> "Finished | EscalationRequested":
        """Return the event that follows once the reply has left, whether send or an event from SES reports that.

        A partial answer tells the customer that a person has the rest, so a hand-over follows it. That holds even if a
        reviewer rewrote the text, because code cannot tell whether the new text answers the rest.
        """
        kind = context.draft.kind if context.draft else "answer"
        if kind == "partial":
            return self.escalate(Reason.PARTLY_ANSWERED, _EDITED if context.staff_reply else "")
        if self.proposes or (kind == "question" and not context.staff_reply):
            return self.finish(Outcome.REPLIED, Reason.CONFIRMING if self.proposes else Reason.ASKED)
        if self.approved_by:
            return self.finish(Outcome.REPLIED, Reason.APPROVED)
        return self.finish(Outcome.REPLIED, Reason.INCIDENT if context.cites_incident else Reason.ANSWERED)


class ReplyWritten(ThreadEvent):
    """Staff wrote a reply in the console or with a command. Its run starts with this event, since no mail came in."""

    FORMAT = 2
    step = "send"

    def replied(self, context: EmailContext) -> "Finished":
        is_all_clear = context.staff_reply and context.staff_reply.incident_id
        return self.finish(Outcome.STAFF, Reason.ALL_CLEAR if is_all_clear else Reason.TAKEOVER)


class EscalationRequested(ThreadEvent):
    """The email must be handed over to a person."""

    step = "escalate"
    reason: Reason
    detail: str = ""
    """A sentence for staff. It goes through a queue, so it never quotes a customer: use `EmailContext.note` for that.
    """


class ReviewRequested(RoutedEvent):
    """A draft or a proposed action needs approval. `secret` goes in the review mail's Reply-To address."""

    step = "escalate"
    secret: str
    reason: Reason = Reason.REVIEW


class StaffReplied(ThreadEvent):
    """A staff member answered the customer from their own mail program, and copied our address."""

    step = "escalate"


class AwaitingReview(RoutedEvent):
    """The review request has been mailed, and the run rests until staff decide or it times out."""

    FORMAT = 3

    secret: str
    reason: Reason = Reason.REVIEW
    since: datetime
    reminded: bool = False
    shown: frozenset[str] = frozenset()
    """The keys of the repeats and newer emails that reviewers have been shown: see `actions/warnings.py`."""


class Held(ThreadEvent):
    """The email is past a loop limit.

    The run rests until the sweep sends it to staff in one mail with others like it.
    """


class Finished(ParsedEvent):
    """The run has ended. Mail that was set aside may have no thread."""

    outcome: Outcome
    reason: Reason
    thread_id: str | None = None
    department: str | None = None


class Erased(EmailEvent):
    """The tombstone of a deleted email. It stops a late notification from starting the email's run again."""

    thread_id: str | None = None
    customer_key: str | None = None
    """This and `thread_id` are kept while the erasure is under way, to find what is still to be deleted."""
