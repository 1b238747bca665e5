"""Recognises headings that an author only typed on a line or made bold, without a heading style.

Headings are not quoted in replies, so a line that might state a fact is never taken for one.
"""

import re

from replydesk_admin.ingest import placeholders
from replydesk_admin.ingest.reading import GUESSED_LEVEL

_NUMBERING = re.compile(r"(?:\d+(?:\.\d+)*[.)]?|Q\d*[:.)]|Question:) +")
_SMALL_WORDS = {"a", "an", "and", "for", "in", "of", "on", "or", "our", "the", "to", "your"}
_ASKING = re.compile(r"\A(?:How|What|When|Where|Who|Why)\b|[?？]\Z")
_STATEMENT = re.compile(r"\b(?:is|are|not|no|never|only|must|cannot|will|free)\b", re.IGNORECASE)


def could_be_heading(line: str) -> bool:
    """Whether a line is a question, or is short and states no fact. For bold lines, this is enough."""
    words = placeholders.restore_source(line)
    if _NUMBERING.match(line):
        words = _NUMBERING.sub("", words, count=1)
    if "\n" in words or not words or words[0].islower():
        return False
    if words.endswith(("?", "？")):
        return len(words.split()) <= 25 and not re.search(r"[.!] ", words)
    return (
        len(words.split()) <= 8 and not re.search(r"[\d:@$€£|。]|[.!,;]\W*\Z", words) and not _STATEMENT.search(words)
    )


def reads_as_heading(line: str) -> bool:
    """A stricter test for lines that are not bold: "All sales final" is short, but is not written like a heading."""
    words = [word for word in line.split() if word.lower() not in _SMALL_WORDS and not _NUMBERING.match(f"{word} ")]
    styled = len(words) <= 2 or not any(word.islower() for word in words) or _ASKING.search(line)
    return bool(styled) and could_be_heading(line)


def guessed_heading(markdown: str) -> str:
    """Returns the text as a Markdown heading, at the level that is reserved for guessed headings."""
    return f"\n\n{'#' * GUESSED_LEVEL} {' '.join(markdown.split())}\n\n"
