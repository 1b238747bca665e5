"""The look-ups that a model may make for one draft, each on a budget. Whatever they return becomes a source."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel, ValidationError

from replydesk.company.answers import Raised, Returned, TimedOut, Unfit, what_is_wrong
from replydesk.domain.deadline import Deadline
from replydesk.domain.dossier import Passage
from replydesk.mail.cards import mask_cards
from replydesk.models.calls import Call
from replydesk.models.drafting.company_tools import CompanyTool
from replydesk.models.drafting.forms import ReadDocument, SearchDocuments
from replydesk.models.drafting.shelf import Shelf
from replydesk.models.drafting.sources import TOOL, Sources
from replydesk.models.prompting import clipped

TOOL_SECONDS = 15
MAX_LISTED = 40


class OverBudget(Exception):
    """The model called one tool too often. The message is the tool's name."""


class Toolbox:
    def __init__(
        self, shelf: Shelf, company: Sequence[CompanyTool], customer: str | None, sources: Sources, budget: int
    ) -> None:
        self._shelf, self._customer, self._sources, self._budget = shelf, customer, sources, budget
        self._company = {tool.name: tool for tool in company if customer or not tool.takes_customer}
        self._used: Counter[str] = Counter()
        self.forms: dict[str, type[BaseModel]] = {}
        if budget:
            self.forms.update(search_documents=SearchDocuments, read_document=ReadDocument)
            self.forms.update({name: tool.form for name, tool in self._company.items()})

    def run(self, call: Call, deadline: Deadline) -> str:
        """What to tell the model, errors included."""
        if call.name not in self.forms:
            return f"Error: there is no such tool. Use {', '.join([*self.forms, 'submit_reply'])} or hand_over."
        self._used[call.name] += 1
        if self._used[call.name] > self._budget:
            raise OverBudget(call.name)
        try:
            arguments = self.forms[call.name].model_validate(call.arguments)
        except ValidationError as error:
            return wrong_arguments(what_is_wrong(error))
        match arguments:
            case SearchDocuments(query=query):
                result = self._show(self._shelf.search(query[:500])) or "Nothing matches."
            case ReadDocument(document=name):
                result = self._read(name)
            case _:
                result = self._ask_company(self._company[call.name], call.arguments, deadline)
        spent = self._used[call.name] == self._budget
        return f"{result}\nThat was your last call to {call.name}." if spent else result

    def _read(self, name: str) -> str:
        by_id = (passage.document for passage in self._sources.named(name))
        document = self._shelf.find(name) or self._shelf.find(next(by_id, name))
        if document is None:
            return (
                f"Error: there is no such document. Some that exist: {', '.join([*self._shelf.documents][:MAX_LISTED])}"
            )
        seen = [passage for passage in self._sources.given if passage.document == document.path]
        # Only what is new, so that a second call reads on from where the first was cut off.
        unseen = [
            each
            for each in document.passages
            if not any(each.headings == shown.headings and each.text in shown.text for shown in seen)
        ]
        return self._show(unseen) or "You have seen all of it."

    def _ask_company(self, tool: CompanyTool, arguments: object, deadline: Deadline) -> str:
        match tool.code.call(tool.name, arguments, {"customer": self._customer}, deadline.left(TOOL_SECONDS)):
            case Returned(text=text, arguments=given):
                source = Passage(document=TOOL + tool.name, text=mask_cards(text).strip() or "(nothing)")
                self._sources.arguments[source.document] += given
                return self._show([source])
            case Unfit(errors=errors):
                return wrong_arguments(errors)
            case Raised(type=kind, message=message):
                return f"Error: {clipped(mask_cards(f'{kind}: {message}'), 500)}"
            case TimedOut():
                deadline.left()
                return f"Error: {tool.name} did not answer in time."
        return f"Error: {tool.name} crashed."

    def _show(self, passages: Sequence[Passage]) -> str:
        shown = self._sources.show(passages)
        if len(shown) < len(passages):
            shown.append("The rest is left out for length.")
        return "\n".join(shown)


def wrong_arguments(errors: str) -> str:
    return f"Error: the arguments must be a JSON object that fits the tool. {errors}"
