"""Money and dates as people write them, and records without their empty fields."""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from pydantic import JsonValue

_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}


def format_money(amount: Decimal, currency: str) -> str:
    """Write an amount with the decimals that it is given with, as in `$1,096.00` or `5,000 JPY`."""
    code = currency.upper()
    return f"{'-' if amount < 0 else ''}{_SYMBOLS[code]}{abs(amount):,f}" if code in _SYMBOLS else f"{amount:,f} {code}"


def format_date(moment: datetime, timezone: ZoneInfo) -> str:
    """Write the date in the company's time zone, as in `3 March 2026`."""
    local = moment.astimezone(timezone)
    return f"{local.day} {local:%B %Y}"


def json_number(amount: Decimal) -> float:
    """Return an amount as a proposal's argument: a whole one as `96`, and not as `96.0`."""
    return int(amount) if amount == int(amount) else float(amount)


def non_empty_fields(**fields: JsonValue) -> JsonValue:
    return {key: value for key, value in fields.items() if value}
