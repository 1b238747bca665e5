"""The look-ups that a model may make for one draft, each on a budget. Whatever they return becomes a source."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel, ValidationError

from replydesk.domain.dossier import Passage
from replydesk.mail.cards import mask_cards
from replydesk.models.calls import Call
from replydesk.models.deadline import Deadline, OutOfTime, TooSlow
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
            return wrong_arguments(error)
        match arguments:
            case SearchDocuments(query=query):
                result = self._show(self._shelf.search(query[:500])) or "Nothing matches."
            case ReadDocument(document=name):
                result = self._read(name)
            case _:
                result = self._ask_company(self._company[call.name], arguments, deadline)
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

    def _ask_company(self, tool: CompanyTool, arguments: BaseModel, deadline: Deadline) -> str:
        try:
            result = deadline.run(partial(tool.call, dict(arguments), self._customer), TOOL_SECONDS)
        except OutOfTime:
            raise
        except TooSlow:
            return f"Error: {tool.name} did not answer in time."
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the company's code may raise anything
            return f"Error: {clipped(_safe(f'{type(error).__name__}: {error}'), 500)}"
        source = Passage(document=TOOL + tool.name, text=_safe(result).strip() or "(nothing)")
        self._sources.arguments[source.document] += [str(value) for _, value in arguments]
        return self._show([source])

    def _show(self, passages: Sequence[Passage]) -> str:
        shown = self._sources.show(passages)
        if len(shown) < len(passages):
            shown.append("The rest is left out for length.")
        return "\n".join(shown)


def wrong_arguments(error: ValidationError) -> str:
    problems = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()[:5])
    return f"Error: the arguments must be a JSON object that fits the tool. {'; '.join(problems)}"


def _safe(text: str) -> str:
    return mask_cards(text.encode(errors="replace").decode())
