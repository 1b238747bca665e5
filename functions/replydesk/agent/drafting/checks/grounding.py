"""Checks that every figure in a reply is in a source that the reply cites, or came from the customer.

A reply may repeat a customer's figure but not confirm it. Telling the two apart takes understanding, so the judge is
told of each such figure. Code rejects only the plain cases: a link, email address or phone number from the customer,
and a customer's amount or duration that is promised or is presented as the company's own.
"""

import re
from collections.abc import Sequence

from replydesk.agent.drafting.checks.calculations import CONVERSION_KEYS, Calculation
from replydesk.agent.drafting.checks.evidence import figures_by_source, likely_currencies, with_customers_results
from replydesk.agent.drafting.checks.figure_words import DURATIONS
from replydesk.agent.drafting.checks.figures import Figure, Key, find_figures, supported_figures
from replydesk.agent.drafting.checks.markdown import as_rendered, without_code
from replydesk.agent.drafting.overlap import split_statements
from replydesk.agent.drafting.sources import Sources
from replydesk.domain.backports import cached_property
from replydesk.domain.context import CALCULATION, EmailContext, Passage
from replydesk.domain.settings import Settings

_ALWAYS_NEED_A_SOURCE = ("link", "address", "phone number")
_CLAUSE_END = re.compile(r"(?<!\d),|,(?! ?\d)|;|\s[-–—]\s|\b(?:but|so|however|although|because)\b", re.IGNORECASE)
_DENIAL = re.compile(r"(?:\bnot|cannot|n['’]t|unable)\b", re.IGNORECASE)
_PROMISE = re.compile(
    r"['’]ll\b|\b(?:will|going to|entitled|guarantee\w*|owed?|refund\w*"
    r"|reimburs\w+|credit(?:ed)?(?! card)|waive\w*|discount\w*|back|erstatt\w+|rembours\w+|reembols\w+)\b",
    re.IGNORECASE,
)


def check_figures(
    text: str,
    cited: Sequence[Passage],
    sources: Sources,
    customer_keys: set[Key],
    context: EmailContext,
    settings: Settings,
) -> tuple[list[Passage], list[str]]:
    """Return the citations, and a problem for each figure that has no source.

    If a figure comes from a calculation, or from another passage of a cited document, that passage is added to the
    citations. So is the source of a calculation's input. `customer_keys` are the figures that the customer gave.
    """
    documents = {passage.document for passage in cited}
    near = (each for each in sources.given if each.document in documents or each.document.startswith(CALCULATION))
    support = figures_by_source([*cited, *near], sources, customer_keys)
    customer_keys = with_customers_results(customer_keys, list(support))
    company_keys = supported_figures("\n".join((settings.company, *settings.addresses, str(context.today or ""))))
    company_keys |= {("email", context.email.customer)}
    stated = {key for keys in support.values() for key in keys}
    said = [(figure, sentence) for sentence in split_statements(as_rendered(text)) for figure in find_figures(sentence)]
    # The customer's "90 days" next to our "30 days" is a correction, but alone it reads as our policy. So find the
    # kinds of quantity for which the sources have a figure and the reply gives none of them.
    unstated = _measures(stated) - _measures(stated & {key for figure, _ in said for key in figure.readings})
    inputs = _CalculationInputs(said, list(support), sources, customer_keys)
    citations, problems = [*cited, *inputs.customers_results], []
    for figure, sentence in said:
        if figure.kind == "count" or figure.is_in(company_keys):
            continue
        name = repr(figure.text[:100])
        if source := next((each for each, keys in support.items() if figure.is_in(keys)), None):
            citations.append(source)
        elif backing := inputs.sources_for(figure, sentence):
            citations += backing
        elif not figure.is_in(customer_keys) or (
            figure.kind in _ALWAYS_NEED_A_SOURCE and not _is_domain_in_code(figure, text)
        ):
            problems.append(f"The {figure.kind} {name} is in no cited source.")
        elif figure.kind not in ("amount", "duration") or not (asserted := _asserting_clauses(figure, sentence)):
            continue
        elif any(map(_PROMISE.search, asserted)):
            problems.append(f"Only the customer gave {name}: it may be repeated, never promised.")
        elif _measures(figure.readings) & unstated:
            problems.append(
                f"Only the customer gave {name}, which is never promised: give the source's too, or neither."
            )
    return list(dict.fromkeys(citations)), list(dict.fromkeys(problems))


def figures_only_customer_gave(
    text: str, cited: Sequence[Passage], sources: Sources, customer_keys: set[Key]
) -> list[str]:
    """Return the figures in the reply that the customer gave and that no cited source contains."""
    stated = {key for keys in figures_by_source(cited, sources, customer_keys).values() for key in keys}
    customer_keys = with_customers_results(customer_keys, cited)
    found = (each for each in find_figures(as_rendered(text)) if each.kind != "count" and each.is_in(customer_keys))
    return list(dict.fromkeys(each.text for each in found if not each.is_in(stated)))


class _CalculationInputs:
    """Finds support for the inputs of a calculation whose result the reply states, as in "1% of $40,000 is $400"."""

    def __init__(
        self, said: Sequence[tuple[Figure, str]], passages: Sequence[Passage], sources: Sources, customer_keys: set[Key]
    ) -> None:
        self._sources, self._customer_keys = sources, customer_keys
        calculations = Calculation.among(passages)
        self._currencies = likely_currencies(passages, customer_keys) if calculations else set()
        results = {each: each.result_keys(self._currencies) for each in calculations}
        stated = [each for each, keys in results.items() if any(figure.is_in(keys) for figure, _ in said)]
        self.customers_results = [each.passage for each in stated if each.is_customers]
        self._results = {each: results[each] for each in stated if not each.is_customers}

    def sources_for(self, figure: Figure, sentence: str) -> list[Passage]:
        """Return the passages to cite for a figure that is such an input, or else none."""
        for calculation, result in self._results.items():
            if not figure.numbers & calculation.inputs:
                continue
            others = [each for each in find_figures(sentence) if not each.readings & figure.readings]
            shows_calculation = any(each.is_in(result) or each.numbers & calculation.inputs for each in others)
            if shows_calculation and (figure.is_in(CONVERSION_KEYS) or self._is_customers_input(figure, calculation)):
                return [calculation.passage]
            if source := next((each for each, keys in self._support.items() if figure.is_in(keys)), None):
                return [calculation.passage, source]
        return []

    @cached_property
    def _support(self) -> dict[Passage, set[Key]]:
        """The figures of every source that the model saw, cited or not."""
        return figures_by_source(self._sources.given, self._sources, self._customer_keys)

    def _is_customers_input(self, figure: Figure, calculation: Calculation) -> bool:
        """Whether it is an amount or a duration of the customer's. A percentage is a rate, and rates are ours to give.

        A bare "40k" may be written as money if a percentage is taken of it.
        """
        measures = {key[0] for key in figure.readings}
        if figure.kind not in ("amount", "duration") or "percent" in measures:
            return False
        is_base = "%" in calculation.expression and measures <= self._currencies
        return figure.is_in(self._customer_keys) or (
            is_base and any(("number", number) in self._customer_keys for number in figure.numbers)
        )


def _measures(keys: set[Key] | frozenset[Key]) -> set[object]:
    """Return the kinds of quantity among the keys, counting all durations as one kind."""
    return {"seconds" if key[0] in DURATIONS else key[0] for key in keys}


def _asserting_clauses(figure: Figure, sentence: str) -> list[str]:
    """Return the clauses that contain the figure and no negation. Negated clauses are left to the judge."""
    clauses = [each for each in _CLAUSE_END.split(sentence) if figure.is_in(supported_figures(each))]
    return [each for each in clauses or [sentence] if not _DENIAL.search(each)]


def _is_domain_in_code(figure: Figure, text: str) -> bool:
    """Whether the figure is a bare domain that appears only in code. A customer's domain may go into a snippet."""
    return (
        figure.kind == "link"
        and "/" not in figure.text
        and not figure.is_in(supported_figures(as_rendered(without_code(text))))
    )
