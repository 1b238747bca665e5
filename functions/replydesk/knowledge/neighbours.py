"""Widens a passage that a search found with its neighbours under the same heading.

Short passages are easier to find, but the answer, or an exception to it, is often in the next paragraph.
"""

from collections.abc import Collection, Iterable, Mapping

from replydesk.domain.context import Passage
from replydesk.knowledge.ranking import Scores

_MAX_WORDS = 250
_MAX_CHARACTERS = 2000
"""Limits text in languages that are written without spaces, where counting words does not work."""
_MAX_DISTANCE = 2
"""How many passages on each side may be joined."""


def rows_around(rows: Iterable[int]) -> set[int]:
    """These rows, and every row near enough to be joined to one of them."""
    return {each for row in rows for each in range(max(0, row - _MAX_DISTANCE), row + _MAX_DISTANCE + 1)}


def join_neighbours(
    row: int, known: Mapping[int, Passage], ranking: Scores, taken: Collection[int]
) -> tuple[list[int], Passage]:
    """Joins the passage at `row` with as many neighbours as fit, and returns their rows and the joined passage.

    A neighbour that ranks higher is joined first. Rows in `taken` are already part of another result, and are skipped.
    """
    near = {each: known[each] for each in rows_around([row]) if each in known and each not in taken}
    section = {each: passage.text for each, passage in near.items() if _section(passage) == _section(near[row])}

    def joined(rows: list[int]) -> str:
        return "\n\n".join(section[each] for each in sorted(rows))

    def fits(rows: list[int]) -> bool:
        return len(joined(rows).split()) <= _MAX_WORDS and len(joined(rows)) <= _MAX_CHARACTERS

    rows = [row]
    while sides := [each for each in (max(rows) + 1, min(rows) - 1) if each in section and fits([*rows, each])]:
        rows.append(max(sides, key=lambda each: ranking.get(each, 0)))
    return rows, near[row].model_copy(update={"text": joined(rows)})


def _section(passage: Passage) -> tuple[object, ...]:
    return passage.document, passage.headings, passage.url
