"""Actions are functions that change something, such as a refund. A model can only propose calls to them."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, JsonValue

from replydesk.domain import ids
from replydesk.domain.record import Frozen

ACTIONS_FILE = "actions.py"
ACTION_PREFIX = "action:"
"""The prefix of `Passage.document` for an action's result, as in `action:cancel_order`."""
MAX_CALLS = 8
"""The most calls in one proposal. It is kept small, so that the approver reads them all."""

Approval = Literal["none", "customer", "staff"]
"""Who must approve a call, from the least strict to the strictest."""
CallStatus = Literal["proposed", "done", "refused", "unknown", "void"]
"""`refused` means that the action said no and changed nothing. `unknown` means that it may or may not have taken
effect. `void` means that it was never called, and never will be.
"""


def escape_invisible(text: str) -> str:
    """Escape each character that could hide or reorder the text that a person is asked to approve."""
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def call_key(proposal: str, at: int) -> str:
    """The permanent name of the call at index `at`. It is both the claim on the thread and the idempotency key."""
    return f"{proposal}-{at + 1}"


class Action(Frozen):
    """A function in the company's `actions.py`, described for the steps that never import that file."""

    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON schema of the arguments that a model may give."""
    takes_customer: bool = False
    idempotent: bool = False
    """The function takes `idempotency_key`, so a call whose result is unknown may safely be made again."""
    target: str = ""
    """Where a connector sends the call: its service and request. Empty for the company's Python."""

    @property
    def signature(self) -> str:
        """A hash of the parameters and target. If it changes between a proposal and its call, the arguments might mean
        something else, so the call is not made. The description does not count.
        """
        shape = self.parameters | {"description": ""}
        target = [self.target] if self.target else []
        return ids.hash_parts(json.dumps([shape, self.takes_customer, self.idempotent, *target], sort_keys=True))


class ActionCall(Frozen):
    """One call of an action, with its arguments and, once it has run, its result."""

    name: str
    arguments: dict[str, JsonValue]
    signature: str = ""
    """The action's `signature` when the call was proposed."""
    status: CallStatus = "proposed"
    result: str = ""
    """What the action returned, or why it refused. If the status is `unknown`, the error, which only staff may see."""
    ran_at: datetime | None = None
    summary: str = ""
    """The call in plain words, with names and amounts. Code writes it when the call is proposed, never a model.

    It is plain text that the customer may read. A long one has a heading, and then a line for each detail. Calls
    stored by older releases have none.
    """

    @property
    def ran(self) -> bool:
        """Whether the action was called, or may have been."""
        return self.status in ("done", "refused", "unknown")

    def __str__(self) -> str:
        """The exact call on one line, as in `cancel_order(order="A1")`."""
        given = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.arguments.items())
        return escape_invisible(f"{self.name}({given})")


class CallSummary(Frozen):
    """A call's name and status, for an event. The arguments are customer data, so they stay out of queues."""

    name: str
    status: CallStatus


class Proposal(Frozen):
    """Calls that are approved together and run in order. If one does not end as `done`, the rest are not made."""

    email_id: str
    """The email that asked for the calls. If the customer confirms them, they run as part of the email that says yes.
    """
    calls: tuple[ActionCall, ...]
    approval: Approval = "staff"
    approved_by: str | None = None
    """A staff member's name, `customer`, or `nobody` where no approval is needed."""
    approved_at: datetime | None = None
    why_staff: tuple[str, ...] = ()
    """Sentences for staff on why they must approve it, beyond the actions' own `approval`."""
    acknowledged: tuple[str, ...] = Field((), exclude_if=lambda keys: not keys)
    """The keys of the warnings that its approver went ahead in spite of: see `actions/warnings.py`."""

    @property
    def hash(self) -> str:
        """Identifies the proposal. It covers only what was proposed, so it stays the same after the calls run."""
        calls = [(call.name, call.arguments, call.signature) for call in self.calls]
        return ids.hash_parts(self.email_id, json.dumps(calls, sort_keys=True))

    @property
    def waiting(self) -> list[int]:
        """The indexes of the calls that have not been made or cancelled yet."""
        return [at for at, call in enumerate(self.calls) if call.status == "proposed"]

    @property
    def call_summaries(self) -> tuple[CallSummary, ...]:
        return tuple(CallSummary(name=call.name, status=call.status) for call in self.calls)

    def key(self, at: int) -> str:
        return call_key(self.hash, at)

    def for_staff(self, reasons: Iterable[str]) -> Self:
        """Return a copy that staff must approve, for these reasons."""
        return self.model_copy(update={"approval": "staff", "why_staff": tuple(reasons)})

    def approved(self, by: str, at: datetime, acknowledged: Iterable[str] = ()) -> Self:
        changes = {"approved_by": by, "approved_at": at, "acknowledged": tuple(sorted(acknowledged))}
        return self.model_copy(update=changes)

    def ended(self, at: int, status: CallStatus, result: str = "", ran_at: datetime | None = None) -> Self:
        """Return a copy in which the call at index `at` has this status and result."""
        call = self.calls[at].model_copy(update={"status": status, "result": result, "ran_at": ran_at})
        return self.model_copy(update={"calls": (*self.calls[:at], call, *self.calls[at + 1 :])})

    def closed(self, claimed: Iterable[str] = ()) -> Self:
        """Return the proposal as it stands once no more of its calls can be claimed.

        A waiting call becomes `void`, unless its key is in `claimed`: then it may have run, and becomes `unknown`.
        """
        proposal, keys = self, set(claimed)
        for at in self.waiting:
            proposal = proposal.ended(at, "unknown" if self.key(at) in keys else "void")
        return proposal
