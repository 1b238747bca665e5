"""Formats counts, shares, durations, times and ranges of days, in the same way for mail, pages and commands."""

from datetime import UTC, date, datetime

_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def counted(number: int, one: str, many: str | None = None) -> str:
    """Format a number with its noun, such as `1 email` or `1,200 emails`."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def format_duration(seconds: float) -> str:
    """Format a duration in its largest unit, such as `1.5 h`."""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    size, unit = next((size, unit) for size, unit in _UNITS if seconds >= size)
    return f"{seconds / size:.1f}".removesuffix(".0") + f" {unit}"


def whole_percent(part: int, whole: int) -> int:
    """A share as a whole percentage. A half is rounded up, as a spreadsheet does."""
    return (200 * part + whole) // (2 * whole)


def percent(part: int, whole: int) -> str:
    """Format a share as a whole percentage. It reads 0% or 100% only if it is exactly that."""
    rounded = whole_percent(part, whole)
    if rounded == 0 and part:
        return "<1%"
    return ">99%" if rounded == 100 and part < whole else f"{rounded:,}%"


def format_utc(moment: datetime, *, seconds: bool = False) -> str:
    """Format a time in UTC, such as `2027-03-01 09:30 UTC`."""
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC" if seconds else "%Y-%m-%d %H:%M UTC")


def format_days(first: date, last: date) -> str:
    """Format a range of days, as in `4 Dec 2026 to 2 Jan 2027` or `1 Mar to 7 Mar 2027`."""
    end = f"{last.day} {last:%b %Y}"
    year = "" if first.year == last.year else f" {first.year}"
    return end if first == last else f"{first.day} {first:%b}{year} to {end}"
