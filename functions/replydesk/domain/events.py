"""The messages between steps. They carry ids and small facts; bodies and addresses stay in S3."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import Field, model_validator

from replydesk.domain.dossier import Usage
from replydesk.domain.errors import NewerFormat
from replydesk.domain.message import Verdicts
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.record import Frozen

VERSION = 1
STEPS = ("intake", "retrieve", "draft", "send", "escalate")

E = TypeVar("E", bound="EmailEvent")


class Event(Frozen):
    step: ClassVar[str | None] = None
    """The step whose queue takes it. None for a state in which a run rests."""

    version: int = VERSION

    @model_validator(mode="before")
    @classmethod
    def _refuse_newer(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(found := data.get("version"), int) and found > VERSION:
            raise NewerFormat("An event", found, VERSION)
        return data


class EmailEvent(Event):
    """Where one email's run stands. Each event hands these facts on to the next."""

    email_id: str
    received_at: datetime
    thread_id: str | None = None
    customer_key: str | None = None
    department: str | None = None
    release: str | None = None
    dossier: str | None = None
    """The content hash of the latest dossier."""
    usage: tuple[Usage, ...] = ()

    def knowing(self, **facts: object) -> Self:
        return self.model_validate(dict(self) | facts)

    def spending(self, usage: tuple[Usage, ...]) -> Self:
        return self.knowing(usage=self.usage + usage)

    def then(self, kind: type[E], **facts: object) -> E:
        return kind.model_validate({name: getattr(self, name) for name in EmailEvent.model_fields} | facts)

    def finish(self, outcome: Outcome, reason: Reason) -> "Finished":
        return self.then(Finished, outcome=outcome, reason=reason)

    def escalate(self, reason: Reason, detail: str = "") -> "EscalationRequested":
        return self.then(EscalationRequested, reason=reason, detail=detail)


class Envelope(Frozen):
    """What SES reported of an email. Unlike its headers, a sender cannot forge this."""

    key: str
    """Where the raw mail is in the bucket."""
    verdicts: Verdicts = Field(default_factory=Verdicts)
    tags: tuple[str, ...] = ()
    """What followed a `+` in the envelope's recipients."""


class EmailReceived(EmailEvent):
    step = "intake"
    type: Literal["EmailReceived"] = "EmailReceived"
    envelope: Envelope
    forced: bool = False
    """An operator has sent it through, after it was set aside."""


class EmailRouted(EmailEvent):
    step = "retrieve"
    type: Literal["EmailRouted"] = "EmailRouted"


class ContextRetrieved(EmailEvent):
    step = "draft"
    type: Literal["ContextRetrieved"] = "ContextRetrieved"


class ReplyDrafted(EmailEvent):
    step = "send"
    type: Literal["ReplyDrafted"] = "ReplyDrafted"
    approved_by: str | None = None

    def replied(self) -> "Finished":
        return self.finish(Outcome.REPLIED, Reason.APPROVED if self.approved_by else Reason.ANSWERED)


class EscalationRequested(EmailEvent):
    step = "escalate"
    type: Literal["EscalationRequested"] = "EscalationRequested"
    reason: Reason
    detail: str = ""
    """For staff. It never quotes a customer; what does belongs in the dossier's note."""


class ReviewRequested(EmailEvent):
    step = "escalate"
    type: Literal["ReviewRequested"] = "ReviewRequested"
    secret: str


class StaffReplied(EmailEvent):
    step = "escalate"
    type: Literal["StaffReplied"] = "StaffReplied"


class AwaitingReview(EmailEvent):
    type: Literal["AwaitingReview"] = "AwaitingReview"
    secret: str
    since: datetime
    reminded: bool = False


class Held(EmailEvent):
    """Past a loop limit, and waiting to reach staff in one mail with others like it."""

    type: Literal["Held"] = "Held"


class Finished(EmailEvent):
    type: Literal["Finished"] = "Finished"
    outcome: Outcome
    reason: Reason


class Erased(EmailEvent):
    """All that is left of a deleted email, so that a late notification cannot start it again."""

    type: Literal["Erased"] = "Erased"


RunEvent = Annotated[
    EmailReceived
    | EmailRouted
    | ContextRetrieved
    | ReplyDrafted
    | EscalationRequested
    | ReviewRequested
    | StaffReplied
    | AwaitingReview
    | Held
    | Finished
    | Erased,
    Field(discriminator="type"),
]
