"""The inputs and limits of one draft. The prompt and the code that enforces it both read them, so the two agree."""

from dataclasses import dataclass
from typing import NamedTuple

from replydesk.domain.actions import Action
from replydesk.domain.assistance import instruction_in
from replydesk.domain.context import EarlierThread, EmailContext, Passage
from replydesk.domain.settings import Settings


class DraftLimits(NamedTuple):
    turns: int
    searches: int
    """The most calls to each of the tools that read the documents."""
    look_ups: int
    """The most calls to each other tool."""
    seconds: float


@dataclass(frozen=True)
class DraftJob:
    context: EmailContext
    settings: Settings
    department: str
    actions: tuple[Action, ...] = ()
    """All of the company's actions. `offered` has those that this draft may propose."""
    earlier: tuple[EarlierThread, ...] = ()
    """The customer's other threads that the model may read."""

    @property
    def customer(self) -> str | None:
        """The customer's address, or None if the sender is in doubt, which rules out access to their account."""
        return None if self.context.email.doubt else self.context.email.customer

    @property
    def guidance(self) -> str:
        return self.settings.guidance_for(self.department)

    @property
    def instruction(self) -> Passage | None:
        """What a staff member told the agent to reply, if they did. They read such a draft, and send it as theirs."""
        return instruction_in(self.context)

    @property
    def offered(self) -> tuple[Action, ...]:
        """The actions that the model may propose. There are none once this email has a proposal, or for staff."""
        if self.context.proposal or self.instruction:
            return ()
        return tuple(action for action in self.actions if self.customer or not action.takes_customer)

    @property
    def has_room_to_confirm(self) -> bool:
        """Whether the cap allows a request for a yes and then the result. If not, staff approve for the customer."""
        return self.context.replies_left >= 2

    @property
    def why_not_ask(self) -> str | None:
        """The reason why the reply may not ask the customer a question, worded for the model, or None if it may."""
        if self.instruction:
            return None
        ours = [turn for turn in self.context.history if turn.author != "customer"]
        if self.context.replies_left < 2:
            return "this is the thread's last reply"
        if ours and ours[-1].asks:
            return "your last reply did"
        return "the customer must hear how the actions ended" if self.context.unreported_calls else None

    def limits(self, *, has_tools: bool) -> DraftLimits:
        """Return the configured limits, or the defaults, which are higher if the company has look-ups or actions."""
        configured = self.settings.drafting
        turns, seconds = (14, 150) if has_tools or self.actions else (6, 90)
        searches, look_ups = (3, 15) if configured.calls_per_tool is None else (configured.calls_per_tool,) * 2
        return DraftLimits(configured.max_turns or turns, searches, look_ups, configured.deadline or seconds)
