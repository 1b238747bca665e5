"""Measures how much of a text's wording comes from a source. That suggests a citation, but proves no claim."""

import re

from replydesk.agent.drafting.checks.figure_words import MONTH_AFTER_DAY
from replydesk.knowledge.sentences import sentences
from replydesk.knowledge.words import stems

_ITEM = re.compile(r"\n(?=[ \t]*(?:[-*•|#]|\d{1,2}[.)]\s))")


def split_statements(text: str) -> list[str]:
    """Split text into sentences, list items and table rows.

    Each is checked alone, so that the words of one cannot make another look supported.
    """
    found: list[str] = []
    for item in _ITEM.split(text):
        for place, piece in enumerate(sentences(item)):
            # Rejoin a figure that was split at a full stop, as in "3. 5. 2026", "3. Mai" or "50 kr. a month".
            is_month = place and re.match(MONTH_AFTER_DAY, piece) and re.search(r"\b\d\d?\. $", found[-1][-5:])
            if is_month or (place and not found[-1].isspace() and re.match(r"[a-z\d]", piece)):
                found[-1] += piece
            else:
                found.append(piece)
    return [each.strip() for each in found if each.strip()]


def terms(text: str) -> set[str]:
    return set(stems(text))


def borrows_wording(text: str, source: str) -> bool:
    """Whether some sentence of `text` takes most of its words from `source`."""
    known = terms(source)
    return any(len(used & known) >= max(3, 0.6 * len(used)) for used in map(terms, split_statements(text)))
