"""How stable words and numbers read on a page."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape

from replydesk.domain.outcomes import Reason

DONE = {
    "approve": "Approved. The reply is queued to be sent.",
    "edit": "Your version of the reply is queued to be sent.",
    "reject": "Rejected. The customer gets nothing, and the department's inbox gets the thread.",
    "take": "You own this thread. The agent will not reply in it.",
    "release": "The agent has this thread again. Its earlier replies still count toward the cap.",
    "cancel": "Waiting drafts are withdrawn, and what is unanswered goes to the department's inbox.",
}
"""A link names one of these, so no link can make the console say anything else."""

_LABELS = {
    "escalated": "With a person",
    "review": "In review",
    "unfinished": "In progress",
    "ignored": "Automatic mail",
    "staff": "Staff mail",
    "approve": "Approved",
    "edit": "Edited",
    "reject": "Rejected",
    "cancel": "Cancelled",
    "retry": "Sent through",
    "escalate": "To staff",
}
# A direction override can make `fdp.exe` read as `exe.pdf`. Other direction marks are ordinary in Hebrew and Arabic.
_DECEPTIVE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def inert(text: str) -> str:
    return _DECEPTIVE.sub("\N{REPLACEMENT CHARACTER}", text)


def printable(value: object) -> object:
    """Applied to whatever a template prints, before it is escaped."""
    if isinstance(value, str) and not hasattr(value, "__html__"):
        return inert(value)
    return "" if value is None else value


def prose(message: str) -> Markup:
    """One of our messages, with its `commands` set as code. It may quote a customer, so it is escaped first."""
    return Markup(re.sub(r"`(.+?)`", r"<code>\1</code>", str(escape(inert(message)))))


def label(word: str | None) -> str:
    word = word or "unfinished"
    return _LABELS.get(word) or word.replace("_", " ").capitalize()


def meaning(reason: str) -> str:
    return Reason(reason).meaning


def when(moment: str) -> str:
    """The page's script puts it in the reader's own time zone."""
    at = datetime.fromisoformat(moment).astimezone(UTC)
    return f"{at.day} {at:%b, %H:%M} UTC"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    size, unit = next(
        (size, unit) for size, unit in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds >= size
    )
    return f"{seconds / size:.1f}".removesuffix(".0") + f" {unit}"


def dollars(amount: float) -> str:
    """An email costs a fraction of a cent, so a small amount gets up to four places."""
    return f"${amount:.4f}".removesuffix("0").removesuffix("0") if amount < 0.1 else f"${amount:,.2f}"


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


FILTERS: dict[str, Callable[..., Any]] = {
    "prose": prose,
    "label": label,
    "meaning": meaning,
    "when": when,
    "duration": duration,
    "dollars": dollars,
    "counted": counted,
}
