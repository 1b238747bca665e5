"""Patterns for what mail clients, servers and people write, in many languages.

The logic that uses them is elsewhere.
"""

import re


def any_of(table: str) -> str:
    """Joins patterns that are separated by `;` or newlines into one alternation: "a; b" becomes "(?:a|b)"."""
    entries = (entry.strip() for line in table.splitlines() for entry in line.split(";"))
    return f"(?:{'|'.join(filter(None, entries))})"


def has_match(pattern: str, text: str) -> bool:
    """Whether the pattern matches anywhere in the text, ignoring case."""
    return re.search(pattern, text, re.IGNORECASE) is not None
