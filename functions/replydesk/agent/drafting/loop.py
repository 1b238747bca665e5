"""The drafting loop: the model calls tools, within limits, until it hands over or `Gate` accepts its reply.

A plain question takes one turn. Research may take many, and is bounded by time and tokens. As those run low, the model
is told to finish, so that its reading is not wasted.
"""

from dataclasses import replace

from replydesk.agent.attachments import captioned_pictures
from replydesk.agent.drafting import prompt
from replydesk.agent.drafting.checks.leaks import leaked_instructions, tool_texts
from replydesk.agent.drafting.company_tools import CompanyTool, load_tools
from replydesk.agent.drafting.document_search import DocumentSearch
from replydesk.agent.drafting.gate import Gate
from replydesk.agent.drafting.job import DraftJob
from replydesk.agent.drafting.proposing import Proposer
from replydesk.agent.drafting.schemas import HandOver, SubmitReply
from replydesk.agent.drafting.sources import Sources
from replydesk.agent.drafting.toolbox import OverBudget, Toolbox
from replydesk.domain.context import DraftResult
from replydesk.domain.deadline import Deadline, OutOfTime
from replydesk.domain.errors import PermanentError, StepError, UserError
from replydesk.domain.outcomes import Reason
from replydesk.llm.chat import Chat
from replydesk.llm.messages import (
    AssistantMessage,
    ChatMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
    ToolSpec,
    UserMessage,
)
from replydesk.tools.code import LoadTimeout
from replydesk.tools.functions import Functions
from replydesk.tools.results import ServiceFailed

# The tools that end a draft, in order of priority. A model that calls both is unsure, so the hand-over wins.
_FINAL_TOOLS = ("hand_over", "submit_reply")
_TURNS_TO_FINISH = 2
_SHARE_OF_TIME_TO_FINISH = 0.4


def draft_reply(job: DraftJob, documents: DocumentSearch, functions: Functions) -> DraftResult:
    """Draft a reply to one email.

    The result holds a checked reply, proposed actions, or the reason for handing the email to staff. If a call to the
    model fails, this raises a `ModelError`.
    """
    deadline = Deadline(job.limits.seconds)
    try:
        company_tools = load_tools(functions, job.limits.seconds)
    except LoadTimeout:
        return DraftResult(reason=Reason.OUT_OF_BUDGET, note="Loading tools.py took all the time that a draft has.")
    except UserError as error:
        raise PermanentError(str(error)) from error
    return _DraftLoop(job, documents, functions, company_tools, deadline).run()


class _DraftLoop:
    """One conversation with the drafting model."""

    def __init__(
        self,
        job: DraftJob,
        documents: DocumentSearch,
        functions: Functions,
        company_tools: tuple[CompanyTool, ...],
        deadline: Deadline,
    ) -> None:
        sources = Sources(job.limits.document_characters)
        self._job, self._sources = job, sources
        self._company_functions = {each.name for each in company_tools} | {each.name for each in job.actions}
        self._is_instructed = bool(job.instruction)
        self._limits = job.limits
        self._deadline = deadline
        self._chat = Chat(job.settings.model, deadline, captioned_pictures(job.context.attachment_contents))
        self._toolbox = Toolbox(job, documents, functions, company_tools, sources, deadline)
        self._proposer = Proposer(job, self._toolbox)
        self._gate = Gate(job, self._chat.for_judge(job.settings), sources, self._proposer, self._find_leaks)
        self._tools = [ToolSpec.from_schema("submit_reply", SubmitReply), ToolSpec.from_schema("hand_over", HandOver)]
        schemas = self._toolbox.schemas | self._proposer.schemas
        self._tools += [ToolSpec.from_schema(name, schema) for name, schema in schemas.items()]
        shown = sources.show_initial(job.context, documents)
        # An action that has run is no longer a tool, but its description may say what comes next.
        ran = {call.name for call in job.context.unreported_calls}
        shown += sources.show(passage for name, passage in job.action_descriptions.items() if name in ran)
        self._messages: list[ChatMessage] = [
            SystemMessage(prompt.instructions(job)),
            UserMessage(prompt.opening_message(job, shown)),
        ]

    def run(self) -> DraftResult:
        return self._converse().model_copy(update={"look_ups": self._toolbox.look_ups})

    def _converse(self) -> DraftResult:
        try:
            return self._take_turns()
        except OutOfTime:
            return self._gate.give_up(Reason.OUT_OF_BUDGET, f"No checked reply within {self._limits.seconds:g} s.")
        except OverBudget as error:
            return self._gate.give_up(Reason.OUT_OF_BUDGET, str(error))
        except ServiceFailed as error:
            # The model is not told. It might take a failed look-up to mean that the customer has no such record.
            return self._gate.give_up(Reason.LOOK_UP_FAILED, str(error))
        except StepError as error:
            if not self._is_instructed:
                raise
            # Staff are waiting, so they get the draft so far even if the judge or the repair could not be reached.
            return self._gate.give_up(error.reason, f"The model could not finish its work: {error}")

    def _take_turns(self) -> DraftResult:
        for turns_left in reversed(range(self._limits.turns)):
            if (used := self._chat.tokens_used) >= self._limits.tokens:
                raise OverBudget(f"No checked reply within {self._limits.tokens:,} tokens.")
            if result := self._handle_response(self._chat.ask(self._messages, self._tools)):
                return result
            if self._is_nearly_spent(turns_left, self._chat.tokens_used - used):
                self._append_to_last_message(prompt.FINISH_NOW)
        if self._gate.rejection:
            return self._gate.give_up(Reason.UNGROUNDED, "No turn was left for a repair.")
        return self._gate.give_up(Reason.OUT_OF_BUDGET, f"No reply within {self._limits.turns} turns.")

    def _is_nearly_spent(self, turns_left: int, last_turn_tokens: int) -> bool:
        """Whether what is left of the limits is only enough to submit a reply, have it judged and repair it."""
        return (
            turns_left <= _TURNS_TO_FINISH
            or self._chat.tokens_used + (_TURNS_TO_FINISH + 1) * last_turn_tokens >= self._limits.tokens
            or self._deadline.left() < self._limits.seconds * _SHARE_OF_TIME_TO_FINISH
        )

    def _handle_response(self, response: AssistantMessage) -> DraftResult | None:
        """Act on one response. Returns the draft's result, or None after adding to the history for another turn."""
        if response.finished and self._proposer.is_complete(response):
            return self._gate.propose() if self._gate.can_propose_without_reply else self._discard_response("was empty")
        if not response.finished or not (response.calls or response.text):
            return self._discard_response("was empty" if response.finished else "was cut off or filtered")
        self._messages.append(response)
        calls = response.calls or (ToolCall("submit_reply", {"reply": response.text, "citations": []}),)
        outcomes = self._run_calls(calls, plain_text=not response.calls)
        if isinstance(outcomes, DraftResult):
            return outcomes
        for call, outcome in zip(calls, outcomes, strict=True):
            self._messages.append(ToolMessage(call.id, outcome) if call.id else UserMessage(outcome))
        return None

    def _run_calls(self, calls: tuple[ToolCall, ...], *, plain_text: bool) -> DraftResult | list[str]:
        """Run one turn's tool calls. Returns the draft's result, or else the text to send back for each call.

        The model may propose actions in the turn in which it submits or hands over. A look-up in that turn is not run,
        because the model would never read its result.
        """
        final_call = next((call for name in _FINAL_TOOLS for call in calls if call.name == name), None)
        refusals = self._proposer.refusals
        outcomes = []
        for call in calls:
            if call.name in self._proposer.schemas:
                outcomes.append(self._proposer.run(call))
            elif final_call is None:
                outcomes.append(self._toolbox.run(call))
            else:
                outcomes.append("Not run: look nothing up together with submit_reply.")
        if final_call is None:
            return outcomes
        outcome: DraftResult | str
        if final_call.name == "hand_over":
            outcome = self._gate.hand_over(final_call)
        elif self._proposer.refusals > refusals:
            outcome = "Not sent: an action of this turn was not proposed. Fix that, and submit again."
        else:
            outcome = self._gate.submit(final_call, plain_text=plain_text)
        if isinstance(outcome, DraftResult):
            return outcome
        return [outcome if call is final_call else result for call, result in zip(calls, outcomes, strict=True)]

    def _find_leaks(self, reply: str) -> list[str]:
        """Check a reply for our own wording. What the company or the judge wrote is sent among it, and may be said."""
        sayable = [
            self._job.settings.company,
            self._job.guidance,
            self._gate.judges_remark,
            *self._toolbox.reasons_declined,
            *(text for each in self._sources.given for text in (each.title, each.text)),
            *(text for tool in self._tools if tool.name in self._company_functions for text in tool_texts(tool)),
        ]
        return leaked_instructions(reply, self._messages, self._tools, sayable)

    def _discard_response(self, problem: str) -> DraftResult | None:
        """Drop a truncated or empty response and ask again, once. A server may refuse a history that holds one."""
        advice = f"Your output {problem}. Give a short, whole answer."
        outcome = self._gate.retry_once(f"The model's output {problem}.", advice)
        if isinstance(outcome, DraftResult):
            return outcome
        self._append_to_last_message(outcome)
        return None

    def _append_to_last_message(self, text: str) -> None:
        """Tell the model something without a new message, as many chat templates refuse two user turns in a row."""
        self._messages[-1] = replace(self._messages[-1], text=f"{self._messages[-1].text}\n\n{text}")
