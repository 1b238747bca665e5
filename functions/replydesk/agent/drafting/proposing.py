"""Offers the company's actions to the model as tools. Calling one only adds it to a proposal; nothing here runs one."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from replydesk.agent.drafting.job import DraftJob
from replydesk.agent.drafting.schemas import WithdrawProposal, schema_for_function, wrong_arguments
from replydesk.agent.drafting.toolbox import Toolbox
from replydesk.domain.actions import MAX_CALLS, Action, ActionCall
from replydesk.llm.messages import AssistantMessage, ToolCall

_WITHDRAW = "withdraw_proposal"
_NEXT_IF_CUSTOMER_CONFIRMS = (
    'When every call is proposed, call submit_reply with kind "proposal". The customer will be asked to confirm.'
)
_NEXT_OTHERWISE = (
    'When every call is proposed, call submit_reply with kind "proposal" and an empty reply. '
    "You will write to the customer once they have run. If you chose anything for them, say what in `assumed`."
)


class Proposer:
    """Collects and validates the action calls of one draft. `refusals` counts the calls that were invalid."""

    def __init__(self, job: DraftJob, toolbox: Toolbox) -> None:
        self._job, self._toolbox = job, toolbox
        self._actions = {action.name: action for action in job.offered}
        self.calls: tuple[ActionCall, ...] = ()
        self._as_given: list[tuple[str, dict[str, Any] | None]] = []
        """The calls as the model gave them. In `calls`, a connector may have filled in more arguments."""
        self.refusals = 0
        self.schemas: dict[str, type[BaseModel]] = {_WITHDRAW: WithdrawProposal} if self._actions else {}
        for name, action in self._actions.items():
            self.schemas[name] = schema_for_function(f"Action: {action.description}", action.parameters)

    def __str__(self) -> str:
        return "; ".join(map(str, self.calls))

    @property
    def customer_confirms(self) -> bool:
        """Whether the customer, and not staff, approves the proposal. Only then does a reply precede the calls."""
        approvals = {self._job.settings.action(call.name).approval for call in self.calls}
        return "customer" in approvals and "staff" not in approvals and self._job.has_room_to_confirm

    def is_complete(self, response: AssistantMessage) -> bool:
        """Whether the model has finished proposing: it has proposed something, and now says nothing or repeats it."""
        return (
            bool(self.calls)
            and all(map(self._is_proposed, response.calls))
            and bool(response.calls or not response.text)
        )

    def run(self, call: ToolCall) -> str:
        """Add a call to the proposal, or withdraw the proposal. Returns the result or error as text for the model."""
        if call.name not in self._actions:
            self.calls, self._as_given = (), []
            return "Nothing is proposed now."
        if not self._is_proposed(call):
            error = self._validation_error(self._actions[call.name], call)
            checked = error or self._toolbox.check_call(call.name, call.arguments or {})
            if isinstance(checked, str):
                self.refusals += 1
                return checked
            if not self._is_proposed(replace(call, arguments=checked.arguments)):
                self.calls += (ActionCall(name=call.name, arguments=checked.arguments, summary=checked.summary),)
            self._as_given.append((call.name, call.arguments))
        next_step = _NEXT_IF_CUSTOMER_CONFIRMS if self.customer_confirms else _NEXT_OTHERWISE
        return f"Proposed, not done. The proposal is now: {self}\n{next_step}"

    def _is_proposed(self, call: ToolCall) -> bool:
        return (call.name, call.arguments) in [*self._as_given, *((each.name, each.arguments) for each in self.calls)]

    def _validation_error(self, action: Action, call: ToolCall) -> str | None:
        from jsonschema import Draft202012Validator

        errors = Draft202012Validator(action.parameters).iter_errors(call.arguments)
        if found := sorted(f"{'.'.join(map(str, each.path)) or 'arguments'}: {each.message[:200]}" for each in errors):
            return wrong_arguments("; ".join(found[:5]))
        if len(self.calls) == MAX_CALLS:
            return f"Error: a proposal has at most {MAX_CALLS} calls. If more are needed, call hand_over."
        return None
