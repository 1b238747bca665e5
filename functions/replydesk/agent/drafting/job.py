"""The inputs and limits of one draft. The prompt and the code that enforces it both read them, so the two agree."""

from dataclasses import dataclass
from typing import NamedTuple

from replydesk.domain.actions import Action
from replydesk.domain.assistance import instruction_in
from replydesk.domain.context import DESCRIPTION_PREFIX, EarlierThread, EmailContext, Passage
from replydesk.domain.settings import MAX_STACK_DEADLINE, Settings

MAX_TURNS = 30
"""Stops a model that goes round in circles on a server that reports no tokens."""
MIN_DOCUMENT_CHARACTERS = 32_000


class DraftLimits(NamedTuple):
    turns: int
    tokens: int
    """The tokens that all of the turns may read and write together."""
    seconds: float
    calls_per_tool: int | None
    """The company's own limit on the calls to each tool, if it has set one."""

    @property
    def allows_tools(self) -> bool:
        return self.calls_per_tool != 0

    @property
    def document_characters(self) -> int:
        """How many characters of the documents may be shown.

        At four characters to a token, it is about a tenth of `tokens`, because each turn sends it all again.
        """
        return max(MIN_DOCUMENT_CHARACTERS, self.tokens * 2 // 5)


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
        return None if self.context.email.why_unverified else self.context.email.customer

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
        """Whether two replies are left: one to ask for confirmation, one for the result. If not, staff approve."""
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

    @property
    def limits(self) -> DraftLimits:
        configured = self.settings.drafting
        seconds = configured.deadline or MAX_STACK_DEADLINE * self.settings.slowness
        return DraftLimits(configured.max_turns or MAX_TURNS, configured.max_tokens, seconds, configured.calls_per_tool)

    @property
    def action_descriptions(self) -> dict[str, Passage]:
        """Each action's description by its name, as a source for the rules that it states."""
        return {
            each.name: Passage(document=DESCRIPTION_PREFIX + each.name, title=each.name, text=each.description)
            for each in self.actions
        }
