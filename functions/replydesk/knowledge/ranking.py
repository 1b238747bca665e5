"""Merges the results of vector searches and keyword searches into one ranking, for retrieve and for draft alike."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from replydesk.domain.settings import SHARED
from replydesk.knowledge.words import SAVED_ANSWERS_FOLDER

DEPTH = 40
"""How many candidate passages each vector search or keyword search returns."""

# These weights multiply a fused score, which runs from 0 to 1. docs/figures.md says how they were chosen.
_OTHER_DEPARTMENT_WEIGHT = 0.85
_SAVED_ANSWER_WEIGHT = 2
"""A saved answer that matches half as well as an article ranks level with that article."""

Scores = dict[int, float]
"""The scores of passages, by row."""


def folders_of_department(department: str) -> tuple[str, ...]:
    """The index's folders that count as a department's own."""
    return department, SHARED, SAVED_ANSWERS_FOLDER


def fuse_searches(
    searches: Sequence[Scores],
    depth: int,
    own_folders: Collection[str] | None,
    is_in: Callable[[int, Collection[str]], bool],
) -> Scores:
    """Ranks passages by their mean normalised score in `searches`, each of which asked for `depth` passages.

    Passages outside `own_folders` are weighted down, and the best saved answer is weighted up. `is_in` says whether a
    row is in one of some folders.
    """
    fused: Scores = defaultdict(float)
    for scores in searches:
        for row, score in _normalise(scores, depth).items():
            fused[row] += score / len(searches)
    for row in fused:
        fused[row] *= 1 if own_folders is None or is_in(row, own_folders) else _OTHER_DEPARTMENT_WEIGHT
    if saved := [row for row in fused if is_in(row, [SAVED_ANSWERS_FOLDER])]:
        fused[max(saved, key=fused.__getitem__)] *= _SAVED_ANSWER_WEIGHT
    return top_scores(fused, len(fused))


def top_scores(scores: Scores, count: int) -> Scores:
    """The `count` best scores, best first. Of two that tie, the earlier row comes first."""
    return dict(sorted(scores.items(), key=lambda hit: (-hit[1], hit[0]))[:count])


def _normalise(scores: Scores, depth: int) -> Scores:
    """Scales scores so that the best is 1 and the cut-off of the list is 0, whatever range the scorer uses."""
    floor = min(scores.values()) if len(scores) == depth else min([0, *scores.values()])
    spread = max(scores.values(), default=0) - floor
    return {row: (score - floor) / spread if spread else 1 for row, score in scores.items()}
