"""A calculation as a source: how the calculator writes one down, and which figures it then supports."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Self

from replydesk.agent.drafting.checks.figure_words import CURRENCIES, UNITS
from replydesk.agent.drafting.checks.figures import Key, supported_figures
from replydesk.domain.context import CALCULATION, Passage

MAX_DECIMALS = 9
CONVERSION_KEYS = supported_figures("12 months; 52 weeks; 365 days; 366 days; 7 days; 24 hours; 60 minutes; 100; 1000")
"""The constants that convert between units. They need no source."""

_ROUNDED = " (rounded)"
_CLAIMED = "only the customer gave "
_CUSTOMERS = "the result is the customer's own figure, not the company's"
_RESULT = re.compile(r"-?(?P<number>\d+(?:\.\d+)?)(?P<percent>%?)(?: \(.*)?")
_PRECISE = Context(prec=30, rounding=ROUND_HALF_UP)


@dataclass(frozen=True)
class Calculation:
    """The passage's text is `EXPRESSION = RESULT`. Its headings say what rests on the customer's word.

    The drafting model and the judge read both, and both are stored with a reply that cites them.
    """

    passage: Passage

    @classmethod
    def of(cls, expression: str, result: str, claimed: Iterable[str], *, is_customers: bool) -> Self:
        headings = [*([_CUSTOMERS] if is_customers else []), *(_CLAIMED + each for each in sorted(claimed))]
        return cls(Passage(document=CALCULATION, text=f"{expression} = {result}", headings=tuple(headings)))

    @classmethod
    def among(cls, passages: Iterable[Passage]) -> list[Self]:
        return [cls(each) for each in passages if each.document.startswith(CALCULATION)]

    @property
    def expression(self) -> str:
        return self.passage.text.rpartition("=")[0].strip()

    @property
    def result(self) -> str:
        return self.passage.text.rpartition("=")[2].strip()

    @property
    def claimed(self) -> frozenset[str]:
        """The figures that went into it and that only the customer gave."""
        return frozenset(each.removeprefix(_CLAIMED) for each in self.passage.headings if each.startswith(_CLAIMED))

    @property
    def is_customers(self) -> bool:
        """Whether the result only restates the customer's word, so that a reply may repeat it but not promise it."""
        return _CUSTOMERS in self.passage.headings

    @property
    def inputs(self) -> set[Decimal]:
        """The numbers in the expression. A fraction such as 0.01 is also given as a percentage."""
        numbers = set(map(Decimal, re.findall(r"\d+(?:\.\d+)?", re.sub(r"\d{4}-\d\d-\d\d", "", self.expression))))
        return numbers | {number * 100 for number in numbers if number < 1}

    def result_keys(self, currencies: set[str]) -> set[Key]:
        """Return the figures that the result supports. A bare number fits any unit.

        Money may be rounded to the cent. Anything else may be rounded only if it has no exact decimal form.
        """
        if not (match := _RESULT.fullmatch(self.result)):
            return supported_figures(self.result)
        value = Decimal(match["number"])
        roundings = (_rounded(value, places) for places in range(1, MAX_DECIMALS) if _ROUNDED in self.result)
        values = {value, *filter(None, roundings)}
        if match["percent"]:
            return {(measure, each) for measure in ("percent", "number") for each in values}
        units = {(measure, size) for _, measure, size in UNITS if measure not in CURRENCIES} | {("number", 1)}
        money = {(measure, each) for measure in currencies for each in (*values, _rounded(value, 2) or value)}
        return money | {(measure, each * size) for measure, size in units for each in values}


def write_number(value: Fraction, *, as_percent: bool) -> str:
    """Write a result in full, or say that it is rounded. Raises ArithmeticError if it is too large or too small."""
    value *= 100 if as_percent else 1
    number = _rounded(_PRECISE.divide(value.numerator, value.denominator), MAX_DECIMALS)
    if value and not number:
        raise ArithmeticError
    written = f"{number:f}".rstrip("0").rstrip(".") + ("%" if as_percent else "")
    note = _ROUNDED if number != value else ""
    if not as_percent and (cents := _rounded(number, 2)) and cents != number:
        note += f" (if it is money, {cents})"
    return re.sub(r"\.\d$", r"\g<0>0", written) + note


def _rounded(value: Decimal, places: int) -> Decimal:
    return value.quantize(Decimal(10) ** -places, context=_PRECISE)
