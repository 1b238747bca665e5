"""The models that `operate` returns, and that the CLI, the console and the MCP server show.

Their JSON is a public interface: add fields, but never rename or remove one.
"""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import chain, pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema

from replydesk.domain import actions
from replydesk.domain.context import LookUp, Passage
from replydesk.domain.outcomes import Outcome
from replydesk.domain.resolution import Resolution
from replydesk.domain.thread import ThreadStatus
from replydesk.domain.ticket import CaseLabels, ReplyCheck, ThreadState, Verb
from replydesk.mail.secrets import mask_secrets

Time = Annotated[
    datetime,
    # Pydantic would write UTC as Z, and our JSON has always used +00:00.
    PlainSerializer(datetime.isoformat, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
Subject = Annotated[str, AfterValidator(mask_secrets)]
"""A subject with any secrets masked. It is masked here because it is stored as the customer wrote it."""


class View(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ThreadSummary(View):
    thread_id: str
    customer: str | None
    customer_name: str
    subject: Subject
    department: str | None
    status: ThreadStatus
    owner: str | None = Field(description="Who has the thread, if not the agent.")
    state: ThreadState | None = Field(
        description="`open` for staff, `snoozed`, `waiting` for the customer, `closed`, or with the `agent`."
    )
    reply_count: int
    staff_reply_count: int = Field(description="Staff's own replies. An edited draft is in `reply_count` instead.")
    updated_at: Time
    resolution: Resolution | None = Field(description="Whether the customer was helped.")
    topic: str | None = Field(description="What it is about, by the topic's present name.")
    tags: list[str]
    rating: Literal["helpful", "unhelpful"] | None = Field(description="The customer's latest rating, if any.")


class SearchMatch(View):
    author: Literal["customer", "agent", "staff", "note"] = Field(description="Who wrote it, or `note` for a note.")
    text: str = Field(description="A few words around the match, on one line.")
    highlights: list[tuple[int, int]] = Field(description="Where each match starts and ends in `text`, in characters.")

    @property
    def pieces(self) -> list[tuple[str, bool]]:
        """The text in pieces, each with whether it is a match."""
        edges = [0, *chain.from_iterable(self.highlights), len(self.text)]
        return [(self.text[start:end], at % 2 == 1) for at, (start, end) in enumerate(pairwise(edges))]


class ListedThread(ThreadSummary):
    matches: list[SearchMatch] = Field(description="For a search, where its words are in the thread's text.")


class ActivityEntry(View):
    verb: Verb
    by: str
    at: Time
    text: str = Field(description="A note's words, the assignee, the `email_id` of a reply, or a snooze's end.")


class RatingEntry(View):
    email_id: str = Field(description="The email whose reply was rated.")
    helpful: bool
    comment: str
    at: Time


class CheckEntry(View):
    email_id: str = Field(description="The email whose reply was checked.")
    is_right: bool
    note: str
    sampled: bool = Field(description="It came up in the random sample, and counts toward the share found right.")
    case_labels: CaseLabels | None = Field(description="Null unless it is saved as an `eval` case.")
    by: str
    at: Time

    @classmethod
    def of(cls, check: ReplyCheck) -> "CheckEntry":
        return cls(**dict(check), case_labels=check.case)


class ThreadWithTicket(ThreadSummary):
    assignee: str | None = Field(description="Whose job it is.")
    waiting_since: Time | None = Field(description="Since when it has been in the inbox, if not for a draft.")
    overdue: bool = Field(description="It has waited for staff for longer than its department's target.")
    snoozed_until: Time | None = Field(description="Null unless it is snoozed until a time.")
    waiting_for: list[str] = Field(description="The reasons that put it there.")
    messages: int = Field(description="How many were written. Pass it as `seen` to be refused if more have been.")
    activity: list[ActivityEntry] = Field(description="Staff's notes, and who did what.")
    customer_rating: RatingEntry | None = Field(description="The customer's latest rating, with their comment.")
    checks: list[CheckEntry] = Field(description="Staff's verdicts on its replies.")


class EmailSummary(View):
    email_id: str
    thread_id: str | None
    received_at: Time
    customer: str | None
    subject: Subject
    department: str | None
    outcome: Outcome | None = Field(description="Null while it is on its way.")
    reason: str | None


class ActionRecord(View):
    key: str = Field(description="Names the call for good. It is the `idempotency_key` that the function gets.")
    email_id: str = Field(description="The email that asked for it.")
    thread_id: str
    customer: str | None
    name: str
    arguments: dict[str, Any]
    call: str = Field(description="The name and arguments on one line, safe to show.")
    summary: str = Field(description="The call in plain words. A long one has a line for each detail.")
    status: actions.CallStatus
    result: str | None = Field(description="What it returned, why it refused, or the error.")
    approval: actions.Approval = Field(description="Who had to approve.")
    why_staff: list[str] = Field(description="Why staff had to, beyond the action's own `approval`.")
    approved_by: str | None = Field(description="A person, `customer` or `nobody`. Null until it is approved.")
    approved_at: Time | None
    ran_at: Time | None
    rejected_by: str | None
    rejected_why: str | None = Field(description="The reason that they gave, if any.")


class StepTiming(View):
    step: str = Field(description="A step, or something that a person did.")
    at: Time
    ms: int | None
    attempt: int
    by: str | None
    model: str | None
    tokens_in: int
    tokens_out: int
    cache_read: int = Field(0, description="Of `tokens_in`, those read from the prompt cache.")
    cache_write: int = Field(0, description="Of `tokens_in`, those written to it.")


class EmailDetail(EmailSummary):
    waits_at: str | None = Field(description="The step that has it now.")
    language: str | None = Field(None, description="The tag of the language that it is written in, if triage said.")
    release: str | None
    note: str | None
    draft: str | None = Field(description="The reply's words: a person's, if they wrote their own.")
    written_by: str | None = Field(description="That person.")
    original_draft: str | None = Field(description="The agent's draft, which theirs replaced. `citations` are its.")
    rejected_by: str | None = Field(description="Who rejected its draft or its proposed actions.")
    rejected_why: str | None = Field(description="The reason that they gave, if any.")
    passages: Sequence[Passage]
    citations: Sequence[Passage]
    steps: list[StepTiming]
    concerns: list[str] = Field(
        description="Why it needs a person, why its sender is in doubt, or what was unreadable."
    )
    look_ups: Sequence[LookUp] = Field(description="The company's tools that were called in the thread so far.")
    actions: list[ActionRecord]


class TranscriptEntry(View):
    email_id: str = Field(description="An agent's turn has the id of the email that it answers.")
    author: Literal["customer", "agent", "staff"]
    at: datetime
    subject: Subject
    text: str
    attachments: list[str]
    unconfirmed: bool = Field(description="A reply that SES is not known to have taken.")
    by: str | None = Field(description="Which staff member wrote it.")
    others: list[str] = Field(description="Who else it went to, in To or Cc.")
    is_reply: bool = Field(description="replydesk sent it, in answer to `email_id`.")


class DeliveryFailure(View):
    failure: str
    email_id: str


class ThreadDetail(ThreadWithTicket):
    delivery_failures: list[DeliveryFailure]
    transcript: list[TranscriptEntry]
    emails: list[EmailDetail]


class RelatedItem(View):
    key: str = Field(description="Give it in `shown` when you approve, to say that the approver has read this.")
    thread_id: str
    summary: str
    quote: str = Field(description="The start of the customer's newer email, if this is one.")


class PendingReview(EmailSummary):
    version: str = Field(description="Names exactly this draft or proposal. Pass it with your decision.")
    question: str
    actions: list[ActionRecord] = Field(description="With the reason `action_review`, what approving will run.")
    draft: str = Field(description="Empty for `action_review`, whose `citations` are the look-ups and the rules.")
    citations: Sequence[Passage]
    overtaken: bool = Field(description="The customer has written since.")
    related: list[RelatedItem] = Field(
        description="For an action: the same call in the last 30 days, and the customer's newer mail in other threads."
    )
    changed_sources: list[str] = Field(description="Cited documents that have changed since.")
    blocked: str | None = Field(
        description="Why nothing can be sent now: `overtaken`, `owned`, `capped`, `suppressed` or `paused`."
    )
    warning: str | None = Field(description="The same as a sentence, with the remedy.")


class Reply(EmailSummary):
    reply: str
    written_by: str | None = Field(description="Who rewrote the draft that cited it, if anyone did.")
    citations: Sequence[Passage] = Field(description="Its citations of this document.")


class DocumentSummary(View):
    document: str
    title: str
    folder: str
    passages: int


class Totals(View):
    emails: int = Field(description="How many came in, automatic mail and staff's included.")
    outcomes: dict[str, int] = Field(description="A count for each. An email still on its way is `unfinished`.")
    tokens_in: int = Field(description="Sent to models, as they reported it.")
    tokens_out: int = Field(description="Written by models, as they reported it.")
    cost: float | None = Field(description="Dollars for those tokens. Null if a model's price is not known.")


class Day(Totals):
    day: date


class Stats(Totals):
    reasons: dict[str, int] = Field(description="A count for each.")
    departments: dict[str, int] = Field(description="A count for each.")
    resolutions: dict[str, int] = Field(description="A count for each, of the threads that began in the period.")
    topics: dict[str, int] = Field(description="A count for each, of the threads that began in the period.")
    actions: dict[str, dict[str, int]] = Field(
        description="For each action, its calls by status. One put to a customer counts once they have said yes."
    )
    seconds_to_reply: dict[str, float] | None = Field(
        description="`median` and `p95`, from receipt to the reply, with any wait for review. Null with no replies."
    )
    days: list[Day] = Field(description="`day`, `emails`, `outcomes`, tokens and `cost`, for each UTC day with mail.")
    left_out: list[str] = Field(description="The ids of emails whose stored record is damaged, and may not be counted.")


GapStatus = Literal["untried", "drafting", "unanswered", "answered"]


class GapExample(View):
    email_id: str
    thread_id: str | None
    text: str


class Gap(View):
    question: str
    count: int
    examples: list[GapExample]
    answered_by: str | None = Field(None, description="Once it is `answered`, the document that the answer cited.")
    status: GapStatus = Field("untried", description="It is `answered` once each wording was tried again and answered.")
    to_try: list[str] = Field([], description="The emails to try again next, one for each wording.")


class DeadLetter(View):
    queue: str = Field(description="The name of the function that gave up.")
    message_id: str
    type: str
    email_id: str | None
    thread_id: str | None
    at: Time | None
    # SES's messages hold addresses and subjects, so this is never shown.
    body: str = Field(exclude=True, repr=False)


class KeptEmail(View):
    email_id: str
    thread_id: str | None


class CustomerDataSummary(View):
    customer: str
    threads: int
    emails: int
    mentions: int = Field(description="Mail about them by staff or machines.")
    kept: list[KeptEmail] = Field(description="Mail about them in another customer's thread.")
