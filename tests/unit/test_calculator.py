"""The calculator is exact, and accepts only inputs that a source or the customer gave."""

from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replydesk.agent.drafting.calculator import CalculationError, Calculator
from replydesk.agent.drafting.checks.calculations import Calculation
from replydesk.agent.drafting.sources import Sources
from replydesk.domain.context import Passage
from tests.support.strategies import typed

POLICY = Passage(
    document="a/b.md",
    text="It is $17 per user, or 1.200,50 EUR a year. Charities get 25% off. Cancel within 30 days, or two weeks. "
    "Savings earn 6%, plus 0.275%, or 2.775% above $40,000. A text costs $1.250, and a day's pass 90 cents.\n"
    "8. See https://acme.example/help/44 or call +1 555 010 2030 before 11:45.",
)
RECORD = Passage(
    document="tool:order",
    text='{"price": 272.33, "new": 269.16, "left": 0, "rate": 0.004, "paid": "2027-01-31", "seats": [105,190], '
    '"spent": ["$1,792.03", "2,126.65"], "asked": 999}',
)
EMAIL = (
    "We are 5 people, and bought it on 4 January for $480. I was told that it is $3 a user, with 50% off for 90 days."
)


def calculated(*expressions):
    """Return the sources after the calculations. The last is the result of the last."""
    sources = Sources()
    sources.show([POLICY, RECORD])
    sources.arguments[RECORD.document].append("999")
    for expression in expressions:
        sources.show([Calculator(sources, [EMAIL], date(2027, 1, 8)).calculate(expression)])
    return sources.given


def calculate(*expressions):
    return calculated(*expressions)[-1].text


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("5 * 17", "85"),
        ("5 × 17 * 12", "1020"),
        ("269.16 - 272.33", "-3.17"),
        ("1792.03 + 2126.65", "3918.68"),
        ("1200.50 - 25% * 1200.50", "900.375 (if it is money, 900.38)"),
        ("6 + 0.275", "6.275 (if it is money, 6.28)"),
        ("6% + 0.275%", "6.275%"),
        ("6% / 12", "0.5%"),
        ("2.775% * 40000", "1110"),
        ("0.06 * 40000 / 365", "6.575342466 (rounded) (if it is money, 6.58)"),
        ("17 / 30 * 30", "17"),
        ("17 * (100% - 25%)", "12.75"),
        ("1.250 + 0.90", "2.15"),
        ("105 + 190", "295"),
        ("0.004 * 17", "0.068 (if it is money, 0.07)"),
        ("(5 + 1) * 17 / 30", "3.40"),
        ("2027-01-04 + 30 days", "2027-02-03 (Wednesday)"),
        ("2027-01-04 + 2 weeks - 1 day", "2027-01-17 (Sunday)"),
        ("2027-01-31 + 1 month", "2027-02-28 (Sunday)"),
        ("2027-01-08 + 5 business days", "2027-01-15 (Friday)"),
        ("2027-01-08 - 2027-01-04", "4 days"),
    ],
)
def test_the_result_is_exact(expression, result):
    assert calculate(expression).rpartition(" = ")[2] == result


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        ("13 * 17", "13 is in no source"),
        ("2027-01-05 + 30 days", "2027-01-05 is in no source"),
        ("2019-01-04 + 30 days", "2019-01-04 is in no source"),
        ("2027-01-04 + 45 days", "45 days is in no source"),
        ("17", "nothing to work out"),
        ("17 / 0", "no result"),
        ("17 ** 30", "write it like"),
        ("$17 * 5", "write it like"),
        ("2027-01-04 * 5", "write it like"),
        ("2027-02-30 + 1 day", "write it like"),
        ("'nan' * 5", "write it like"),
        ("40 * 17", "40 is in no source"),
        ("2775 * 17", "2775 is in no source"),
        ("17% * 40000", "17% is in no source"),
        ("2027-01-04 + 17 days", "17 days is in no source"),
        ("2027-01-04 + 30 months", "30 months is in no source"),
        *((f"{part} * 17", "in no source") for part in (8, 44, 555, 11, 45, 31, 2027, 4)),
        ("999 * 17", "999 is in no source"),
        ("17 + 100", "100 is in no source"),
        ("12 * 100", "none of its numbers"),
        ("1 + 1", "none of its numbers"),
        ("17" + " * 40000" * 9, "no result"),
        ("17" + " / 40000" * 9, "no result"),
        ("open('x') + 1", "write it like"),
        ("1 + " * 200 + "1", "over 300"),
    ],
)
def test_invalid_expression_is_refused_with_the_reason(expression, problem):
    with pytest.raises(CalculationError, match=problem):
        calculate(expression)


@pytest.mark.parametrize(
    ("expressions", "result"),
    [
        (("5 * 17", "85 * 12"), "1020"),
        (("6% + 0.275%", "6.275% * 40000"), "2510"),
        (("17 / 30", "0.57 * 5"), "2.85"),
        (("2027-01-04 + 30 days", "2027-02-03 - 2027-01-08"), "26 days"),
        (("2027-01-31 - 2027-01-08", "23 * 17"), "391"),
    ],
)
def test_an_earlier_result_is_an_input(expressions, result):
    assert calculate(*expressions).endswith(f" = {result}")


@pytest.mark.parametrize(
    ("expressions", "is_customers", "claimed"),
    [
        (("17 * 12",), False, set()),
        (("5 * 17",), False, {"5"}),
        (("480 - 25% * 480",), False, {"$480"}),
        (("2027-01-04 + 30 days",), False, {"4 January"}),
        (("5 * 17", "85 * 12"), False, {"5"}),
        (("5 * 3",), True, {"5", "$3"}),
        (("480 * 1",), True, {"$480"}),
        (("480 + 0",), True, {"$480"}),
        (("480 - 17",), True, {"$480"}),
        (("480 * 30 / 30",), True, {"$480"}),
        (("480 / 12",), True, {"$480"}),
        (("5 * 3", "15 * 12"), True, {"5", "$3"}),
        (("2027-01-31 + 90 days",), True, {"90 days"}),
    ],
)
def test_a_result_records_what_rests_on_the_customers_word(expressions, is_customers, claimed):
    result = Calculation(calculated(*expressions)[-1])
    assert (result.is_customers, result.claimed) == (is_customers, claimed)


@given(
    st.sampled_from(["17 * ", "2027-01-31 + ", "9999-12-31 - ", "(", ""]),
    typed("17", "0", "25%", "30 days", "9" * 40, "2027-01-31", " business days", " months", *"+-*/()", "**", most=4),
)
def test_any_expression_is_worked_out_or_refused_with_a_reason(start, rest):
    with suppress(CalculationError):
        assert " = " in calculate(start + rest)


def test_a_german_date_on_the_first_of_a_month_is_an_input():
    sources = Sources()
    sources.show([POLICY])
    calculator = Calculator(sources, ["Es ist am 1. Februar 2027 ausgelaufen."], date(2027, 3, 10))

    assert "2027-03-03" in calculator.calculate("2027-02-01 + 30 days").text
