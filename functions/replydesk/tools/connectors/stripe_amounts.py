"""Converts between Stripe's amounts, which are whole numbers of a small unit, and those that people write.

Stripe's units are not ISO 4217's: it counts ISK and UGX in hundredths, although neither has a smaller coin.
"""

from decimal import Decimal

from replydesk.domain.errors import Refused
from replydesk.tools.connectors.formatting import format_money

_NO_DECIMALS = {"bif", "clp", "djf", "gnf", "jpy", "kmf", "krw", "mga", "pyg", "rwf", "vnd", "vuv", "xaf", "xof", "xpf"}
_THREE_DECIMALS = {"bhd", "jod", "kwd", "omr", "tnd"}
_WHOLE_ONLY = {"isk", "ugx"}


def _decimals(currency: str) -> int:
    return 0 if currency in _NO_DECIMALS else 3 if currency in _THREE_DECIMALS else 2


def to_major_units(amount: int, currency: str) -> Decimal:
    if currency in _WHOLE_ONLY and amount % 100 == 0:
        return Decimal(amount // 100)
    return Decimal(amount).scaleb(-_decimals(currency))


def format_amount(amount: int, currency: str) -> str:
    return format_money(to_major_units(amount, currency), currency)


def to_minor_units(amount: float, currency: str) -> int:
    """Raises Refused for an amount that Stripe cannot pay exactly. Rounding would pay what nobody approved."""
    step = 100 if currency in _WHOLE_ONLY else 10 if currency in _THREE_DECIMALS else 1
    units = Decimal(str(amount)).scaleb(_decimals(currency))
    if units != int(units) or int(units) % step:
        raise Refused(f"The amount must be a multiple of {format_amount(step, currency)}.")
    return int(units)
