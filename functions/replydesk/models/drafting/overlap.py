"""How much of a text's wording comes from a source. It finds candidates; it never shows that a claim is true."""

import re

from replydesk.knowledge.words import stems

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z\d])|(?<=[。！？])|\n\s*\n|\n(?=\s*(?:[-*•|#]|\d{1,2}[.)]\s))")


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def terms(text: str) -> set[str]:
    return set(stems(text))


def borrows(text: str, source: str) -> bool:
    """Whether some sentence of `text` takes most of its words from `source`."""
    known = terms(source)
    return any(len(used & known) >= max(3, 0.6 * len(used)) for used in map(terms, sentences(text)))
