"""Checks a reply against the incident and the procedures that govern it."""

import unicodedata
from collections.abc import Iterable, Sequence

from replydesk.domain.context import DraftKind, EmailContext, Passage

QUOTE_LENGTH = 40
"""A reply quotes a procedure if they share a run of this many letters and digits, which is about nine words."""


def incident_problems(kind: DraftKind, cited: Sequence[Passage], context: EmailContext) -> list[str]:
    problems = []
    if context.incident and context.incident not in cited:
        problems.append("The reply must give the incident's message, and cite it.")
    if context.for_staff_after_incident and kind not in ("partial", "proposal"):
        problems.append('A person must get the rest of this email, so the reply must be of kind "partial".')
    return problems


def quoted_procedures(text: str, context: EmailContext, sources: Iterable[Passage]) -> list[str]:
    """Find a procedure's wording in a reply. Wording that another source also has is not the procedure's alone.

    A link is left to the judge, since a procedure may hold one that is meant for customers.
    """
    if not context.procedures:
        return []
    internal = {run for each in context.procedures for run in _runs(each.text)} & _runs(text)
    if internal and internal.difference(*(_runs(each.text) for each in sources if not each.is_procedure)):
        return ["The reply quotes an internal procedure. Say only what the customer needs, in your own words."]
    return []


def _runs(text: str) -> set[str]:
    """Every run of `QUOTE_LENGTH` letters and digits outside links, whatever the case, spacing and punctuation."""
    words = (word for word in unicodedata.normalize("NFKC", text).casefold().split() if "://" not in word)
    # A Chinese or Japanese character says about as much as three letters.
    letters = "".join(
        each * (3 if unicodedata.east_asian_width(each) == "W" else 1) for each in "".join(words) if each.isalnum()
    )
    return {letters[at : at + QUOTE_LENGTH] for at in range(len(letters) - QUOTE_LENGTH + 1)}
