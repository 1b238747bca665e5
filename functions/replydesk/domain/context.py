"""`EmailContext` and its parts: all that the steps know about one email. Each step reads it and adds to it."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from replydesk.domain.actions import ACTION_PREFIX, ActionCall, Proposal
from replydesk.domain.attachments import AttachmentContent
from replydesk.domain.incidents import Incident
from replydesk.domain.message import Attachment, Automated, Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.record import Frozen, Record, stored_as
from replydesk.domain.topics import Topics

TOOL_PREFIX, CALCULATION, INCIDENT_PREFIX, PROCEDURE_PREFIX = "tool:", "calc:", "incident:", "procedure:"
"""The prefixes of `Passage.document` for a source that is not a document."""
DESCRIPTION_PREFIX = "description:"
"""The same for an action's description, which is a source for the rules that it states."""

DraftKind = Literal["answer", "question", "partial", "proposal"]


class Passage(Frozen):
    """Something that a reply may cite: a piece of a document, a look-up's result, an incident or a procedure."""

    document: str
    """The document's path in the knowledge folder, as in `billing/refunds.md`, or `tool:NAME` for a look-up."""
    text: str
    title: str = ""
    headings: tuple[str, ...] = ()
    url: str | None = None
    score: float = 0.0

    @property
    def location(self) -> str:
        """The document and the headings above the passage, as in `billing/refunds.md > Refunds > Timing`."""
        return " > ".join([self.document, *self.headings])

    @property
    def is_document(self) -> bool:
        """Whether it is part of a document or a saved answer. Only their paths have a folder and no prefix."""
        folder, slash, _ = self.document.partition("/")
        return bool(slash) and ":" not in folder

    @property
    def is_call_result(self) -> bool:
        """Whether it is the result of a look-up or of an action."""
        return self.document.startswith((TOOL_PREFIX, ACTION_PREFIX))

    @property
    def is_incident(self) -> bool:
        return self.document.startswith(INCIDENT_PREFIX)

    @property
    def is_procedure(self) -> bool:
        return self.document.startswith(PROCEDURE_PREFIX)


class Draft(Frozen):
    """A reply that the agent has written, and that has not been sent yet."""

    text: str
    """The greeting and the answer. Send adds the signature, the list of sources and the automatic-reply note."""
    citations: tuple[Passage, ...] = ()
    kind: DraftKind = "answer"
    """`answer` covers everything, and `partial` leaves something for a person. `question` asks the customer for a
    detail. `proposal` goes above a list of actions for the customer to confirm.
    """
    left_open: str = ""
    """For a partial answer, the question that is handed to a person."""


class LookUp(Frozen):
    """One call to a function in the company's `tools.py`, with the text that it returned."""

    name: str
    arguments: dict[str, JsonValue]
    text: str
    on: date | None = None

    @property
    def call(self) -> str:
        return str(ActionCall(name=self.name, arguments=dict(sorted(self.arguments.items()))))


class StaffReply(Frozen):
    """A reply that a staff member wrote, either from scratch or in place of a draft."""

    by: str
    name: str = ""
    """The writer's display name, if the reply came by email. It helps to recognise their signature."""
    text: str
    cc: tuple[str, ...] = ()
    files: tuple[Attachment, ...] = ()
    """The files to attach. Their bytes are in the bucket: see `EmailContexts.write_file`."""
    incident_id: str | None = None
    """Set if this is the all-clear of that incident, which goes to many customers and answers none."""


class Usage(Frozen):
    """The tokens that one step used of one model."""

    step: str
    model: str
    tokens_in: int = 0
    tokens_out: int = 0
    cache_read: int = Field(0, exclude_if=lambda count: not count)
    cache_write: int = Field(0, exclude_if=lambda count: not count)
    """`cache_read` and `cache_write` are the parts of `tokens_in` that were read from and written to the prompt cache.
    """


class Triage(Frozen):
    """What the model, or the keyless classifier, made of an email. A field that it could not fill is left empty."""

    department: str | None = None
    language: str | None = None
    """The language that the customer wrote in, as a tag such as `de` or `pt-BR`."""
    questions: tuple[str, ...] = ()
    """Each thing that the customer asks, as a search query in the language of the documents."""
    only_thanks: bool = False
    automated: Annotated[Automated | None, stored_as("robot")] = None
    """Set if the wording shows that a program wrote the email, although its headers did not."""
    needs_person: str | None = None
    """Why a person must handle the email, if one must. It is a sentence for staff that never quotes the customer."""
    worth_a_draft: bool = False
    """The email needs a person, but can wait for look-ups and a draft that will save them time."""
    follows_up_thread: Annotated[str | None, stored_as("chases")] = None
    """If the email follows up on another thread that staff own, the id of that thread."""
    picture_description: Annotated[str, stored_as("pictured")] = ""
    """A description of what the email's pictures show, with secrets masked."""
    pictures_refused: bool = False
    """The model does not accept pictures, so it triaged the email without them."""
    confirms: bool = False
    """The email is a plain yes to the proposal in our last reply, with no condition, change or further request."""
    secret_hashes: tuple[str, ...] = ()
    """Hashes of the passwords and codes that triage has named in this thread, by which later mail is masked too."""
    unhappy: bool = False
    """The email says that our last answer did not help."""
    topic: str | None = None
    """The key of the thread's topic. `Topics.name` gives what that topic is called now."""
    incident_id: str | None = None
    """The open incident that the email is about, if any."""
    rules: tuple[str, ...] = ()
    """The names of the rules that match this email, and of any that already holds its thread for review."""
    procedures: tuple[str, ...] = ()
    """The names of the procedures that were picked for this email, or for an earlier one in its thread."""

    @property
    def is_urgent(self) -> bool:
        """Whether the email must reach the inbox at once, without waiting for a draft or for one colleague."""
        return bool(self.needs_person) and not self.worth_a_draft


class TriageChoices(Frozen):
    """What triage chooses from, apart from the settings. These change without a release."""

    topics: Topics = Field(default_factory=Topics)
    incidents: tuple[Incident, ...] = ()


class DraftResult(Frozen):
    """What drafting produced. If `reason` is set, a person gets the email, and any draft is only a suggestion."""

    draft: Draft | None = None
    reason: Reason | None = None
    note: str = ""
    """For staff: why the email was handed over."""
    look_ups: tuple[LookUp, ...] = ()
    calls: tuple[ActionCall, ...] = ()
    """The actions that the model proposes. If the customer is asked to confirm them, the draft goes above them."""
    assumed: str = ""
    """What the model chose for the customer in those calls. If the customer is not asked about it, staff must be."""


class Turn(Frozen):
    """One message in a thread's transcript, from the customer, the agent or staff."""

    email_id: str
    """The email's id. A reply to a draft has no id of its own, and takes that of the email that it answers."""
    author: Literal["customer", "agent", "staff"]
    at: datetime
    subject: str = ""
    text: str
    attachments: tuple[str, ...] = ()
    attachment_contents: Annotated[tuple[AttachmentContent, ...], stored_as("enclosures")] = ()
    picture_description: Annotated[str, stored_as("pictured")] = ""
    """Triage's description of the email's pictures."""
    unconfirmed: bool = False
    """This is a reply that was claimed, but SES is not known to have accepted it."""
    questions: tuple[str, ...] = ()
    """The email's questions, as triage worded them."""
    by: str | None = None
    """The staff member who wrote it, if one did."""
    others: tuple[str, ...] = ()
    """Its other recipients, in To or Cc."""
    is_reply: bool = False
    """This is a reply that replydesk sent in answer to `email_id`."""
    needs_person: str | None = None
    """Triage's reason why this email needs a person. If it is set, no automatic reply may cover this turn."""
    asks: bool = False
    """This is the agent asking the customer for a detail."""
    proposal: Proposal | None = None
    """On a customer's turn: the actions that were proposed for that email, with their present status."""
    confirming: bool = False
    """This is the agent asking the customer to confirm a proposal."""
    all_clear: bool = False
    """This is the mail from staff that says an incident is over."""

    @property
    def attached_words(self) -> str:
        """The text of the attachments. The checks treat figures in it as the customer's own, like those in `text`."""
        texts = (*(each.text for each in self.attachment_contents), self.picture_description)
        return "\n\n".join(filter(None, texts))


def is_follow_up(history: Sequence[Turn]) -> bool:
    """Whether the agent or staff have written in the thread."""
    return any(turn.author != "customer" for turn in history)


def without_all_clears(history: Sequence[Turn]) -> list[Turn]:
    """The conversation itself. An incident's all-clear may come at any point, and answers or withdraws nothing."""
    return [turn for turn in history if not turn.all_clear]


def awaits_confirmation(history: Sequence[Turn]) -> bool:
    """Whether the last message is a request to confirm."""
    return any(turn.confirming for turn in without_all_clears(history)[-1:])


def awaits_answer(history: Sequence[Turn]) -> bool:
    """Whether the last message is a question of ours, or a request to confirm."""
    return any(turn.asks or turn.confirming for turn in without_all_clears(history)[-1:])


class EarlierThread(Frozen):
    """The last few messages of another thread of the same customer.

    It is read when needed and never stored, so deleting that thread leaves no copy behind.
    """

    thread_id: str
    is_with_staff: bool
    """Staff own that thread."""
    turns: tuple[Turn, ...]


class EmailContext(Record):
    """All that the steps know about one email. It is stored with the email's run: see `store/contexts.py`.

    Intake sets `email` and `triage`. Retrieve adds the thread and the passages, and draft adds the draft or proposal.
    """

    FORMAT = 5

    email: Email
    triage: Triage = Triage()
    history: tuple[Turn, ...] = ()
    """The thread's messages before the unanswered emails, oldest first."""
    unanswered: tuple[Turn, ...] = ()
    """The emails that the reply must answer, oldest first. The last is this email."""
    passages: tuple[Passage, ...] = ()
    cited_before: tuple[Passage, ...] = ()
    """What the agent's earlier replies in the thread cited, newest first. A follow-up may cite it again."""
    earlier_threads: tuple[str, ...] = ()
    """The ids of the customer's other threads that the model may read."""
    owner_address: Annotated[str | None, stored_as("holder")] = None
    """If the email follows up on a thread that a staff member owns, the address that gets the hand-over."""
    replies_left: int = 1
    """How many automatic replies the cap still allows, this one included. It cannot go stale, since no earlier email
    can claim a reply once this one has joined the thread.
    """
    today: date | None = None
    """The date in the company's time zone when the draft was written."""
    look_ups: tuple[LookUp, ...] = ()
    """All look-ups made in the thread so far, oldest first."""
    draft: Draft | None = None
    staff_reply: Annotated[StaffReply | None, stored_as("written")] = None
    """The reply that staff wrote to send instead of the draft. The draft is kept as it was, with its citations."""
    note: str = ""
    """For staff: details of why the email was handed over."""
    rejected_why: str = ""
    """For staff: the reason that a reviewer gave for rejecting the draft or the proposal."""
    proposal: Proposal | None = None
    """The actions proposed for this email. Once it is set, a further draft for this email may propose no more."""

    @property
    def reply_text(self) -> str | None:
        words = self.staff_reply or self.draft
        return words.text if words else None

    @property
    def cites_incident(self) -> bool:
        return bool(self.draft and any(each.is_incident for each in self.draft.citations))

    @property
    def incident(self) -> Passage | None:
        """The message of the incident that the email is about."""
        return next((each for each in self.passages if each.is_incident), None)

    @property
    def procedures(self) -> tuple[Passage, ...]:
        return tuple(each for each in self.passages if each.is_procedure)

    @property
    def binding_passages(self) -> tuple[Passage, ...]:
        """The incident and the procedures. They govern a reply whether or not it cites them."""
        return tuple(each for each in self.passages if each.is_incident or each.is_procedure)

    @property
    def for_staff_after_incident(self) -> bool:
        """Whether the customer gets an incident's message as a partial answer, and a person then gets the email."""
        others_need_person = any(turn.needs_person for turn in self.unanswered[:-1])
        return bool(self.incident and self.triage.worth_a_draft and not (others_need_person or self.proposal))

    @property
    def attachment_contents(self) -> tuple[AttachmentContent, ...]:
        """What was read from the attachments of the unanswered emails."""
        return tuple(each for turn in self.unanswered for each in turn.attachment_contents)

    @property
    def for_staff(self) -> str | None:
        """Triage's reason why a person must handle the email, in which case a draft is only for them to start from.

        It is None once there is a proposal, because an action has then been found that does what the customer asked.
        """
        if self.proposal or self.for_staff_after_incident:
            return None
        return next(filter(None, (turn.needs_person for turn in self.unanswered)), None)

    @property
    def unreported_calls(self) -> tuple[ActionCall, ...]:
        """The calls that were done or refused since the last reply. The next reply must tell the customer of each."""
        proposals = [*(turn.proposal for turn in self.unanswered), self.proposal]
        return tuple(call for each in proposals if each for call in each.calls if call.status in ("done", "refused"))

    @property
    def results(self) -> tuple[Passage, ...]:
        """The result of each call in `unreported_calls`, as a passage that a draft can cite."""
        return tuple(
            Passage(
                document=ACTION_PREFIX + call.name,
                headings=(call.status,),
                text=f"{call}: {call.status}\n{call.result}",
            )
            for call in self.unreported_calls
        )
