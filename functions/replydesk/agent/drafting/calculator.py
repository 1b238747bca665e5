"""The model's calculator, for exact arithmetic on numbers and dates.

A reply may cite a result, so every input must come from a source, the customer or an earlier result. Each result
records which of its inputs rest on the customer's word, so that arithmetic cannot turn a claim into a company's fact.
"""

import ast
import calendar
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

from replydesk.agent.drafting.checks.calculations import CONVERSION_KEYS, Calculation, write_number
from replydesk.agent.drafting.checks.evidence import quantities_in, source_quantities
from replydesk.agent.drafting.checks.figure_words import parse_unit
from replydesk.agent.drafting.checks.figures import Figure, Key
from replydesk.agent.drafting.sources import Sources
from replydesk.domain.context import CALCULATION, Passage

MAX_EXPRESSION = 300
MAX_SPAN = 10_000

_DATE = r"(\d{4}-\d\d-\d\d)"
_SHIFTED = re.compile(rf"{_DATE}((?: ?[+-] ?\d+ ?(?:business day|day|week|month|year)s?)+)")
_SHIFT = re.compile(r"([+-]) ?(\d+) ?(business day|day|week|month|year)")
_BETWEEN = re.compile(rf"{_DATE} ?- ?{_DATE}")
_NUMBER = re.compile(r"\d+(?:\.\d+)? ?%?")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_UNREADABLE = "write it like 3 * 9.50 - 10% * 40, or 2026-01-04 + 30 days, with no currency or thousands separator"


class CalculationError(Exception):
    """An expression cannot be calculated. The message tells the model why."""


@dataclass(frozen=True)
class _Provenance:
    """Where a value's inputs came from. That of a constant or of today's date is empty."""

    is_sourced: bool = False
    """Whether any input is from a source."""
    claimed: frozenset[str] = frozenset()
    """The figures that only the customer gave and that match an input, as they wrote them."""
    unsourced: frozenset[object] = frozenset()
    """The inputs that no source has."""
    applied: frozenset[object] = frozenset()
    """Those of `unsourced` to which a source's rate, price or period was applied."""

    def joined(self, other: "_Provenance", *, applies: bool) -> "_Provenance":
        applied = self.applied | other.applied
        for one, rate in ((self, other), (other, self)):
            applied |= one.unsourced if applies and rate.is_sourced else frozenset()
        return _Provenance(
            self.is_sourced or other.is_sourced, self.claimed | other.claimed, self.unsourced | other.unsourced, applied
        )


class Calculator:
    def __init__(
        self, sources: Sources, customer_texts: Iterable[str], today: date | None, unlisted: Iterable[Passage] = ()
    ) -> None:
        """`unlisted` has sources that the model has read and that are not yet among `sources`."""
        passages = [each for each in (*sources.given, *unlisted) if each.document != CALCULATION]
        self._sourced = [figure for each in passages for figure in source_quantities(each, sources)]
        keys = {key for figure in self._sourced for key in figure.readings | figure.implies}
        self._claimed = [each for text in customer_texts for each in quantities_in(text) if not each.is_in(keys)]
        self._earlier = [(each, _result_as_input(each)) for each in Calculation.among(sources.given)]
        self._today = today

    def calculate(self, expression: str) -> Passage:
        """Return the expression with its result, as in `5 * 17 = 85`, as a source."""
        text = " ".join(expression.lower().replace("×", "*").split())
        if len(text) > MAX_EXPRESSION:
            raise CalculationError(f"it is over {MAX_EXPRESSION} characters")
        try:
            result, origin = self._result(text)
        except (SyntaxError, ValueError) as error:
            raise CalculationError(_UNREADABLE) from error
        except ArithmeticError as error:
            raise CalculationError("it has no result that can be written down") from error
        is_customers = bool(origin.unsourced - origin.applied)
        return Calculation.of(text, result, origin.claimed, is_customers=is_customers).passage

    def _result(self, text: str) -> tuple[str, _Provenance]:
        if match := _BETWEEN.fullmatch(text):
            (end, one), (start, other) = self._date(match[1]), self._date(match[2])
            return f"{(end - start).days} days", one.joined(other, applies=False)
        if match := _SHIFTED.fullmatch(text):
            day, origin = self._date(match[1])
            for sign, count, unit in _SHIFT.findall(match[2]):
                period = self._period(int(count), unit)
                day = _shifted(day, int(sign + count), unit)
                origin = origin.joined(period, applies=period.is_sourced)
            return f"{day} ({day:%A})", origin
        if re.search(_DATE, text):
            raise CalculationError(_UNREADABLE)
        # Quote each number before parsing, so that it stays exact and never becomes a float.
        tree = ast.parse(_NUMBER.sub(r"('\g<0>')", text), mode="eval").body
        if not isinstance(tree, ast.BinOp):
            raise CalculationError("there is nothing to work out")
        value, origin = self._value(tree)
        if origin == _Provenance():
            raise CalculationError("none of its numbers is from a source or the customer")
        if abs(value) in origin.unsourced:  # As in 480 * 30 / 30.
            origin = replace(origin, applied=frozenset())
        return write_number(value, as_percent=_is_percentage(tree)), origin

    def _value(self, node: ast.expr, *, is_factor: bool = False) -> tuple[Fraction, _Provenance]:
        match node:
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                scales = isinstance(op, ast.Mult | ast.Div)
                (first, one), (second, other) = (self._value(each, is_factor=scales) for each in (left, right))
                return _OPERATORS[type(op)](first, second), one.joined(other, applies=scales)
            case ast.UnaryOp(ast.USub(), operand):
                value, origin = self._value(operand)
                return -value, origin
            case ast.Constant(str(written)) if _NUMBER.fullmatch(written):
                return self._number(written.strip(), is_factor=is_factor)
        raise CalculationError(_UNREADABLE)

    def _number(self, written: str, *, is_factor: bool) -> tuple[Fraction, _Provenance]:
        number, is_percent = Decimal(written.strip(" %")), "%" in written
        value = Fraction(number) / (100 if is_percent else 1)
        if value == 1:
            return value, _Provenance()

        def matches(figure: Figure) -> bool:
            measures = {key[0] for key in figure.readings}
            if is_percent:
                is_fraction = ("number", number / 100) in figure.readings
                return is_fraction or (number in figure.numbers and bool(measures & {"percent", "number"}))
            is_hundredths = bool(measures & {"percent", "cents"}) and number * 100 in figure.numbers
            return is_hundredths or number in figure.numbers

        # A constant may only convert. If it could be added, any amount could be made from constants.
        is_constant = is_factor and not is_percent and ("number", number) in CONVERSION_KEYS
        return value, self._origin(written, value, matches, is_constant=is_constant)

    def _period(self, count: int, unit: str) -> _Provenance:
        """Find a number of days, weeks or the like. A source's bare number will do, but not one in another unit."""
        measure, size = parse_unit(unit)
        keys: set[Key] = {(measure, count * size), ("number", count)}

        def matches(figure: Figure) -> bool:
            is_end_of_range = any(key[0] == measure and count * size in key[1:] for key in figure.readings)
            return is_end_of_range or figure.is_in(keys)

        # A monthly or annual plan renews after 1 month or 1 year, and no source need spell that out.
        return self._origin(f"{count} {unit}{'s' * (count != 1)}", (count, unit), matches, is_constant=count == 1)

    def _date(self, written: str) -> tuple[date, _Provenance]:
        day = date.fromisoformat(written)
        if day == self._today:
            return day, _Provenance()
        # People leave out the year of a nearby date, so a source's "4 January" matches within a year of today.
        near = self._today and abs(day - self._today) <= timedelta(days=366)
        keys: set[Key] = {("date", year, day.month, day.day) for year in (day.year, None if near else day.year)}
        return day, self._origin(written, day, lambda figure: figure.is_in(keys))

    def _origin(
        self, written: str, value: object, matches: Callable[[Figure], bool], *, is_constant: bool = False
    ) -> _Provenance:
        """Find where an input came from.

        An expression has no units, so its 5 may be a source's "5 days" or the customer's "$5". It then counts as
        sourced, and the customer's figure is recorded for the judge.
        """
        claimed = frozenset(each.text for each in self._claimed if matches(each))
        if any(map(matches, self._sourced)):
            return _Provenance(is_sourced=True, claimed=claimed)
        earlier = [each for each, figures in self._earlier if any(map(matches, figures))]
        claimed = claimed.union(*(each.claimed for each in earlier))
        if not all(each.is_customers for each in earlier):
            return _Provenance(is_sourced=True, claimed=claimed)
        if claimed:
            return _Provenance(claimed=claimed, unsourced=frozenset([value]))
        if is_constant:
            return _Provenance()
        raise CalculationError(f"{written} is in no source, and the customer did not give it")


def _result_as_input(calculation: Calculation) -> list[Figure]:
    """An earlier result, in full or rounded as a reply may round it."""
    keys = calculation.result_keys({"usd"})
    numbers = {("number", key[1]) for key in keys if key[0] == "usd"}
    if numbers:
        return [Figure("number", calculation.result, frozenset(numbers))]
    return quantities_in(calculation.result)


def _is_percentage(node: ast.expr) -> bool:
    """Whether the result is itself a percentage, as that of `6% + 0.275%` or `6% / 12` is, and `6% * 80` is not."""
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return _is_percentage(left) and _is_percentage(right)
        case ast.BinOp(left, ast.Div(), right):
            return _is_percentage(left) and not _is_percentage(right)
    return isinstance(node, ast.Constant) and "%" in str(node.value)


def _shifted(day: date, count: int, unit: str) -> date:
    if abs(count) > MAX_SPAN:
        raise OverflowError
    if unit in ("day", "week"):
        return day + timedelta(days=count * (7 if unit == "week" else 1))
    if unit in ("month", "year"):
        year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
        return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))
    step = timedelta(days=1 if count > 0 else -1)
    for _ in range(abs(count)):
        day += step
        while day.weekday() >= calendar.SATURDAY:
            day += step
    return day
