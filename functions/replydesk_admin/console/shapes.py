"""The types of the JSON routes. They describe what `operate` returns, so the fields are those of `--json`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from replydesk.domain.dossier import Passage, Turn
from replydesk.domain.outcomes import Outcome
from replydesk.domain.thread import Status

Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class Shape(BaseModel):
    # A later version may add fields, and a client must expect that.
    model_config = ConfigDict(extra="allow")


class Problem(Shape):
    detail: str = Field(description="The cause and the remedy.")


class Thread(Shape):
    thread_id: str
    customer: str | None
    subject: str
    department: str | None
    status: Status
    owner: str | None = Field(description="Who has the thread, if not the agent.")
    reply_count: int
    updated_at: Time


class Email(Shape):
    email_id: str
    thread_id: str | None
    received_at: Time
    customer: str | None
    subject: str
    department: str | None
    outcome: Outcome | None = Field(description="Null while it is on its way.")
    reason: str | None


class Step(Shape):
    step: str = Field(description="A step, or something that a person did.")
    at: Time
    ms: int | None
    attempt: int
    by: str | None
    model: str | None
    tokens_in: int
    tokens_out: int


class EmailDetail(Email):
    waits_at: str | None = Field(description="The step that has it now.")
    release: str | None
    note: str | None
    draft: str | None
    passages: list[Passage]
    citations: list[Passage]
    steps: list[Step]


class DeliveryFailure(Shape):
    failure: str
    email_id: str


class ThreadDetail(Thread):
    delivery_failures: list[DeliveryFailure]
    transcript: list[Turn]
    emails: list[EmailDetail]


class Review(Email):
    question: str
    draft: str
    citations: list[Passage]
    overtaken: bool = Field(description="The customer has written since.")
    changed_sources: list[str] = Field(description="Cited documents that have changed since.")


class Decision(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: Literal["approve", "edit", "reject"]
    text: str = Field("", description="For `edit` alone: what to send instead of the draft.")


class Reply(Email):
    reply: str
    citations: list[Passage] = Field(description="Its citations of this document.")


class Totals(Shape):
    emails: int
    outcomes: dict[str, int]
    tokens_in: int
    tokens_out: int
    cost: float | None = Field(description="In dollars. Null if a model's price is not known.")


class Day(Totals):
    day: str


class Stats(Totals):
    reasons: dict[str, int]
    departments: dict[str, int]
    seconds_to_reply: dict[str, float] | None = Field(description="`median` and `p95`.")
    days: list[Day]


class Example(Shape):
    email_id: str
    thread_id: str | None
    text: str


class Gap(Shape):
    question: str
    count: int
    examples: list[Example]
