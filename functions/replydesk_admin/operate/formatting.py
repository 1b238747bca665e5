"""Parses dates, and formats dollars, in the same way for the CLI and the console."""

import re
from datetime import UTC, datetime, time, timedelta

from replydesk.domain.errors import UserError


def parse_time(text: str, *, end: bool = False) -> datetime:
    """Parse an ISO date or time, which is in UTC unless it has an offset.

    With `end`, a date without a time means the end of that day, so that a range includes the whole day.
    """
    try:
        # In a URL, an offset's unescaped + arrives as a space, so put it back.
        found = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)", r"\1+", text))
    except ValueError:
        raise UserError(f"{text!r} is not a date. Write it like 2026-12-31 or 2026-12-31T09:30.") from None
    if end and len(text) <= len("2026-12-31"):
        found = datetime.combine(found, time.max)
    try:
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except OverflowError:
        raise UserError(f"In UTC, {text!r} is outside the years 1 to 9999. Give a nearer date, or none.") from None


def parse_period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    """Parse the ends of a range of time. Either may be left out."""
    return parse_time(since) if since else None, parse_time(until, end=True) if until else None


def start_of_last_days(days: int, now: datetime) -> datetime:
    """Return the start of a period of this many whole UTC days, of which today is the last."""
    return datetime.combine(now.astimezone(UTC).date() - timedelta(days=days - 1), time.min, UTC)


def format_dollars(amount: float | None) -> str:
    """Format an amount of money. An email costs a fraction of a cent, so a small amount gets up to four decimals."""
    if amount is None:
        return "unknown"
    return f"${amount:.4f}".removesuffix("0").removesuffix("0") if amount < 0.1 else f"${amount:,.2f}"
