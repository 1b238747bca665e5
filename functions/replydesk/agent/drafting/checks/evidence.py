"""Collects the figures that a reply may use: those that each source supports, and those that the customer gave."""

import re
from collections.abc import Sequence
from decimal import Decimal

from replydesk.agent.drafting.checks.calculations import Calculation
from replydesk.agent.drafting.checks.figure_words import CURRENCIES
from replydesk.agent.drafting.checks.figures import (
    Figure,
    Key,
    find_figures,
    implied_quantities,
    numbers_in,
    supported_by_table,
    supported_figures,
    units_in,
)
from replydesk.agent.drafting.checks.markdown import as_rendered, without_emphasis
from replydesk.agent.drafting.sources import Sources
from replydesk.agent.prompting import MAX_EMAIL, clipped
from replydesk.domain.context import CALCULATION, EarlierThread, EmailContext, Passage

MAX_TURNS = 8

_QUANTITIES = ("number", "count", "amount", "duration", "age", "date")
_THREE_DECIMALS = re.compile(r"(?<![\w.,/-])\d{1,3}\.\d\d0(?![.,]?\d| ?%)")
# A comma or colon between two digits is part of a figure, as in "$1,792.03" or "14:05", and does not end a value.
_JSON_NUMBER = re.compile(r'(?:(?<!\d)[:,]|[:,](?!\d)|\[)\s*"?-?(\d{1,15}(?:\.\d{1,9})?)"?(?=\s*(?:,(?!\d)|[}\]]))')
_LIST_OF_NUMBERS = re.compile(r"\[[\d.,-]+\]")


def figures_by_source(
    passages: Sequence[Passage], sources: Sources, customer_keys: set[Key]
) -> dict[Passage, set[Key]]:
    """Return the figures that each passage supports.

    A tool or a calculation may give an amount with no currency. It is taken to be in a currency that the passages name,
    or else one that the customer named, or else any currency. A result that is the customer's own figure supports
    nothing.
    """
    currencies = likely_currencies(passages, customer_keys)
    return {each: _passage_figures(each, sources, currencies) for each in passages}


def likely_currencies(passages: Sequence[Passage], customer_keys: set[Key]) -> set[str]:
    named = {measure for each in passages for measure, _ in units_in(each.text)} & CURRENCIES
    return named or {str(key[0]) for key in customer_keys} & CURRENCIES or CURRENCIES


def with_customers_results(customer_keys: set[Key], passages: Sequence[Passage]) -> set[Key]:
    """Add the results that were calculated from the customer's word. They are worth no more than that word."""
    currencies = likely_currencies(passages, customer_keys)
    own = (each for each in Calculation.among(passages) if each.is_customers)
    return customer_keys.union(*(each.result_keys(currencies) for each in own))


def quantities_in(text: str) -> list[Figure]:
    """Return the figures that can be calculated with. The numbers of a list's items are not among them."""
    text = as_rendered(text)
    found = [each for each in (*find_figures(text), *implied_quantities(text)) if each.kind in _QUANTITIES]
    # The calculator writes decimals with a point, so it may take `1.250` as it stands.
    return found + [_exact(number) for number in _THREE_DECIMALS.findall(text)]


def source_quantities(passage: Passage, sources: Sources) -> list[Figure]:
    """Like `quantities_in`, for a source. What a tool only echoes back is left out."""
    if not passage.is_call_result:
        return quantities_in("\n\n".join((passage.title, *passage.headings, passage.text)))
    echoed = {("number", number) for number in numbers_in(" ; ".join(sources.arguments[passage.document]))}
    numbers, rest = _split_json_numbers(passage.text)
    found = [*quantities_in(rest), *map(_exact, numbers)]
    return [each for each in found if not echoed & (each.readings | each.implies)]


def _split_json_numbers(result: str) -> tuple[list[str], str]:
    """Return the values in a tool's result that are only a number, and the rest of its text.

    The result is not parsed, since it may be plain text, or JSON that was cut for length.
    """
    spaced = _LIST_OF_NUMBERS.sub(lambda found: found[0].replace(",", ", "), result)
    return _JSON_NUMBER.findall(f"[{spaced}]"), _JSON_NUMBER.sub(" ", spaced)


def _exact(number: str) -> Figure:
    return Figure("number", number, frozenset([("number", Decimal(number))]))


def customer_figures(context: EmailContext, earlier: Sequence[EarlierThread]) -> set[Key]:
    return supported_figures("\n\n".join((context.email.customer_name[:100], *customer_texts(context, earlier))))


def customer_texts(context: EmailContext, earlier: Sequence[EarlierThread]) -> list[str]:
    """Return what the customer wrote or attached, in this thread and in the earlier threads that the model saw."""
    threads = ((*context.history, *context.unanswered), *(thread.turns for thread in earlier))
    turns = (turn for each in threads for turn in [it for it in each if it.author == "customer"][-MAX_TURNS:])
    return [clipped(text, MAX_EMAIL) for turn in turns for text in (turn.subject, turn.text, turn.attached_words)]


def _passage_figures(passage: Passage, sources: Sources, currencies: set[str]) -> set[Key]:
    if passage.document.startswith(CALCULATION):
        calculation = Calculation(passage)
        return set() if calculation.is_customers else calculation.result_keys(currencies)
    text = without_emphasis(passage.text)
    if not passage.is_call_result:
        keys = supported_figures("\n\n".join((passage.title, *passage.headings, text, passage.url or "")))
        return keys | supported_by_table("\n".join(line for line in text.splitlines() if "|" in line))
    # A tool result's title is the model's own call, so it is not evidence. Neither is an argument that the tool only
    # echoes back.
    arguments = " ; ".join(sources.arguments[passage.document])
    echoes = {key for key in supported_figures(arguments) if key[0] not in ("number", "code")}
    return (
        supported_figures(text) | supported_by_table(text) | _prices(text, numbers_in(arguments), currencies)
    ) - echoes


def _prices(result: str, echoed: set[Decimal], currencies: set[str]) -> set[Key]:
    """JSON has no money type, so any number in it may be a price, in the currency that it or a source names."""
    measures = {measure for measure, _ in units_in(result)}
    numbers = set(map(Decimal, _split_json_numbers(result)[0])) - echoed
    if "cents" in measures:
        numbers |= {number / 100 for number in numbers}
    return {(measure, number) for measure in ("number", *(measures & CURRENCIES or currencies)) for number in numbers}
