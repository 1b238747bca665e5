"""Signs that a customer typed inside or below history that has no `>` marks, and did not say so above it.

Nothing shows where such words start and end, so one sign keeps the whole history.
"""

import re
from collections.abc import Sequence

from replydesk.mail.attributions import attribution_ending, copied_headers
from replydesk.mail.rules import quoting

_MOST_LINES = 400
_LONGEST_LINE = 2000
_AFTERTHOUGHT = re.compile(rf"\W*{quoting.AFTERTHOUGHTS}", re.IGNORECASE)
_OWN_MATTER = re.compile(quoting.OWN_MATTERS, re.IGNORECASE)
_ARROW = re.compile(r"(?:^|\? )\s*(?:-{1,2}>|={1,2}>|→|\uf0e0|\uf0e8) ?\w")


def has_interjection(history: Sequence[str], customer_name: str) -> bool:
    """`history` starts with a message that the customer did not write. Older ones may be their own."""
    lines = _latest_message([line[:_LONGEST_LINE] for line in history[:_MOST_LINES]])
    # A review request indents the customer's words, and no reviewer wrote those.
    lines = [line.strip() for line in lines if line.strip() and not line.startswith(("  ", "\xa0"))]
    if not lines or any(quoting.ABOVE_THIS_LINE in line for line in lines):
        return False
    names = _names(customer_name)
    label = re.compile(rf"\[(?:{names}):?\]|<(?:{names})>|^(?:{names}) ?(?::|>) ?\w", re.IGNORECASE)
    return (
        any(label.search(line) or _ARROW.search(line) for line in lines)
        or (len(lines) > 1 and re.fullmatch(rf"\W*(?:{names})\.?", lines[-1], re.IGNORECASE) is not None)
        or any(_AFTERTHOUGHT.match(line) or _OWN_MATTER.search(line) for line in lines[1:][-3:])
    )


def _latest_message(lines: list[str]) -> list[str]:
    for number, line in enumerate(lines):
        if line.startswith(">") or copied_headers(lines, number) or attribution_ending(lines, number):
            return lines[:number]
    return lines


def _names(display_name: str) -> str:
    """A pattern for the ways in which people label their own words: a name, the full name or initials."""
    words = re.findall(r"[^\W\d_]{2,}", display_name)[:4]
    if "," in display_name:
        words.reverse()
    whole = [" ".join(words), "".join(word[0] for word in words)] if len(words) > 1 else []
    return "|".join([*whole, *words[:1]]) or "(?!)"
