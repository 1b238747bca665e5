"""Runs the read-only tools that the drafting model calls: those for documents, the calculator and the look-ups.

What a tool returns becomes a source that the reply can cite.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from replydesk.agent.drafting.calculator import CalculationError, Calculator
from replydesk.agent.drafting.checks.evidence import customer_texts
from replydesk.agent.drafting.company_tools import CompanyTool
from replydesk.agent.drafting.document_search import DocumentSearch
from replydesk.agent.drafting.document_tools import DocumentTools
from replydesk.agent.drafting.job import DraftJob
from replydesk.agent.drafting.schemas import Calculate, ListDocuments, ReadDocument, SearchDocuments, wrong_arguments
from replydesk.agent.drafting.sources import LEFT_OUT, MAX_LOOK_UP, Sources
from replydesk.agent.prompting import clipped
from replydesk.domain.actions import ActionCall
from replydesk.domain.context import DESCRIPTION_PREFIX, LookUp
from replydesk.domain.deadline import Deadline
from replydesk.llm.messages import ToolCall
from replydesk.mail.cards import mask_cards
from replydesk.tools.functions import Functions
from replydesk.tools.results import (
    CallResult,
    CheckedCall,
    Declined,
    InvalidArguments,
    Raised,
    Returned,
    TimedOut,
    describe_validation_error,
)

TOOL_SECONDS = 15
MAX_CALLS_PER_LOOK_UP = 15
"""Limits the load on the company's systems. The built-in tools are limited only by the draft's time and tokens."""

_REFERENCE = re.compile(r"([#A-Za-z][#A-Za-z_-]{0,20})\d{3,}")
"""Matches an id with a prefix, such as FW-1042. A value that is all digits is not matched: it could be a postcode."""


class OverBudget(Exception):
    """The draft has used too many tokens, or called one tool too often. The message is for staff."""


class Toolbox:
    def __init__(
        self,
        job: DraftJob,
        documents: DocumentSearch,
        functions: Functions,
        company_tools: Sequence[CompanyTool],
        sources: Sources,
        deadline: Deadline,
    ) -> None:
        self._job, self._sources, self._deadline = job, sources, deadline
        self._documents = DocumentTools(documents, sources)
        self._functions = functions
        # A tool with no `customer` parameter could return anybody's data, so it is offered only if it is marked
        # public. A tool that has one is offered only if we trust the sender's address.
        self._company_tools = {
            tool.name: tool
            for tool in company_tools
            if (job.customer if tool.takes_customer else job.settings.is_public_tool(tool.name))
        }
        self._call_counts: Counter[str] = Counter()
        self._look_ups = {look_up.call: look_up for look_up in job.context.look_ups}
        self.reasons_declined: list[str] = []
        """Why the company's functions declined a call. These errors are written for the customer."""
        self.schemas: dict[str, type[BaseModel]] = {}
        if job.limits.allows_tools:
            self.schemas.update(search_documents=SearchDocuments, read_document=ReadDocument, calculate=Calculate)
            self.schemas.update(list_documents=ListDocuments)
            # A company's own look-up that is named `calculate` or `list_documents` takes the place of ours.
            self.schemas.update({name: tool.schema for name, tool in self._company_tools.items()})

    @property
    def look_ups(self) -> tuple[LookUp, ...]:
        """The thread's look-ups so far, oldest first. A repeated look-up appears once, with its latest result."""
        return tuple(self._look_ups.values())

    def run(self, call: ToolCall) -> str:
        """Run one call, and return its result or error as text for the model.

        Raises OverBudget past the call limit, and ServiceFailed if a connector gets no answer.
        """
        if not (schema := self.schemas.get(call.name)):
            offered = [*self.schemas, *(action.name for action in self._job.offered), "submit_reply"]
            return f"Error: there is no such tool. Use {', '.join(offered)} or hand_over."
        self._deadline.left()  # Raises OutOfTime, since one turn may hold many calls.
        usual_budget = MAX_CALLS_PER_LOOK_UP if call.name in self._company_tools else None
        budget = self._job.limits.calls_per_tool or usual_budget
        self._call_counts[call.name] += 1
        if budget and self._call_counts[call.name] > budget:
            raise OverBudget(f"The model called {call.name} more than {budget} times.")
        try:
            arguments = schema.model_validate(call.arguments)
        except ValidationError as error:
            return wrong_arguments(describe_validation_error(error))
        match arguments:
            case SearchDocuments(query=query):
                result = self._documents.search(query)
            case ListDocuments(folder=folder, title_contains=words, page=page):
                result = self._documents.list_titles(folder, words, page)
            case ReadDocument(document=name):
                result = self._documents.read(name)
            case Calculate(expression=expression):
                result = self._calculate(expression)
            case _:
                result = self._look_up(self._company_tools[call.name], call.arguments or {})
        return (
            f"{result}\nThat was your last call to {call.name}." if self._call_counts[call.name] == budget else result
        )

    def check_call(self, name: str, arguments: dict[str, Any]) -> CheckedCall | str:
        """Check a proposed action by reading only. Return what would run, or else an error for the model.

        Raises ServiceFailed if a connector gets no answer.
        """
        call = ActionCall(name=name, arguments=arguments)
        checked = self._functions.check(call, self._job.customer, self._deadline.left(TOOL_SECONDS))
        if isinstance(checked, Declined):
            return f"Error: not proposed. {self._error_for_model(checked)}"
        if checked:
            return checked._replace(summary=mask_cards(checked.summary))
        for key, value in arguments.items():
            if problem := self.ownership_problem(key, value):
                return f"Error: not proposed, since this customer's records do not show that {key}. {problem}"
        return CheckedCall(arguments)

    def ownership_problem(self, name: str, value: object) -> str | None:
        """Return why an action's argument, such as an order id, seems not to belong to this customer, or None.

        Only the company's code knows who owns an order, so its look-ups are called here even if the model did not call
        them. The argument is rejected if every look-up by that argument fails, or if the customer's records hold ids of
        the same pattern but not this one.
        """
        customer_tools = [tool for tool in self._company_tools.values() if tool.takes_customer]
        results = [self._call(tool, {name: value}) for tool in customer_tools if tool.required == [name]]
        if results and len(errors := [each for each in results if isinstance(each, Declined | Raised)]) == len(results):
            return self._error_for_model(errors[0])
        if not (isinstance(value, str) and (reference := _REFERENCE.fullmatch(value))):
            return None
        for tool in customer_tools:
            if not tool.required and not self._mentions(value):
                self._call(tool, {})
        alike = re.compile(rf"{re.escape(reference[1])}\d{{3}}", re.IGNORECASE)
        if not self._mentions(value) and any(alike.search(each.text) for each in self.look_ups):
            return f"They have others like it, but no look-up shows {value}."
        return None

    def _mentions(self, value: str) -> bool:
        """Whether any look-up or source holds this exact id."""
        whole = re.compile(rf"{re.escape(value)}(?!\d)", re.IGNORECASE)
        # An action's description may hold an id as an example.
        given = (each for each in self._sources.given if not each.document.startswith(DESCRIPTION_PREFIX))
        texts = [each.text for each in self.look_ups] + [each.text for each in given]
        return any(map(whole.search, texts))

    def _calculate(self, expression: str) -> str:
        context = self._job.context
        texts, descriptions = customer_texts(context, self._job.earlier), self._job.action_descriptions.values()
        try:
            worked = Calculator(self._sources, texts, context.today, descriptions).calculate(expression)
        except CalculationError as error:
            return f"Error: {error}."
        return self._sources.show_result([worked])

    def _look_up(self, tool: CompanyTool, arguments: dict[str, Any]) -> str:
        match result := self._call(tool, arguments):
            case Returned(arguments=given):
                return self._sources.show_look_up(self.look_ups[-1], given) or LEFT_OUT
            case InvalidArguments(errors=errors):
                return wrong_arguments(errors)
            case Declined() | Raised():
                return f"Error: {self._error_for_model(result)}"
            case TimedOut():
                self._deadline.left()  # Raises OutOfTime if it was the draft's deadline that passed.
                return f"Error: {tool.name} did not answer in time."
        return f"Error: {tool.name} crashed."

    def _call(self, tool: CompanyTool, arguments: dict[str, Any]) -> CallResult:
        """Call one of the company's functions. A successful result is recorded as the last of `look_ups`."""
        result = tool.source.look_up(tool.name, arguments, self._job.customer, self._deadline.left(TOOL_SECONDS))
        if isinstance(result, Returned):
            text = clipped(mask_cards(result.text).strip() or "(nothing)", MAX_LOOK_UP)
            look_up = LookUp(name=tool.name, arguments=arguments, text=text, on=self._job.context.today)
            self._look_ups.pop(look_up.call, None)
            self._look_ups[look_up.call] = look_up
        return result

    def _error_for_model(self, result: Declined | Raised) -> str:
        """Show the model an error's text only if it was meant for the customer. Others may contain a password."""
        if isinstance(result, Declined):
            self.reasons_declined.append(clipped(mask_cards(result.why), 500))
            return self.reasons_declined[-1]
        return "The look-up failed, so nothing is known of the record, not even whether it exists."
