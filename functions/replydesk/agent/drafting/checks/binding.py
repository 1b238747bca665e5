"""Checks a reply against the incident, the procedures and the staff member's instruction that govern it."""

import unicodedata
from collections.abc import Iterable, Sequence

from replydesk.agent.drafting.overlap import split_statements
from replydesk.domain.context import DraftKind, EmailContext, Passage

QUOTE_LENGTH = 40
"""A reply quotes a procedure if they share a run of this many letters and digits, which is about nine words."""
MIN_QUOTED_SENTENCE = 15
"""A sentence of an instruction with fewer letters and digits, such as "60 days", is a fact that a reply may repeat."""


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


def quoted_instruction(text: str, instruction: Passage, sources: Iterable[Passage]) -> list[str]:
    """Find a whole sentence of the instruction in a reply. The judge looks for parts of one, and for paraphrases."""
    written, others = _letters(text), [_letters(each.text) for each in sources if each != instruction]
    for sentence in map(_letters, split_statements(instruction.text)):
        if len(sentence) >= MIN_QUOTED_SENTENCE and sentence in written and not any(sentence in it for it in others):
            return ["The reply quotes the private instruction. Say what it means for the customer, in other words."]
    return []


def _runs(text: str) -> set[str]:
    """Every run of `QUOTE_LENGTH` letters and digits."""
    letters = _letters(text)
    return {letters[at : at + QUOTE_LENGTH] for at in range(len(letters) - QUOTE_LENGTH + 1)}


def _letters(text: str) -> str:
    """The letters and digits outside links, whatever the case, spacing and punctuation."""
    words = (word for word in unicodedata.normalize("NFKC", text).casefold().split() if "://" not in word)
    # A Chinese or Japanese character says about as much as three letters.
    return "".join(
        each * (3 if unicodedata.east_asian_width(each) == "W" else 1) for each in "".join(words) if each.isalnum()
    )
