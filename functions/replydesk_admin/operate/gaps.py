"""What customers asked that the documents did not answer, grouped by meaning: the list of what to write next.

The vectors are never stored, so nothing here outlives a customer's erasure.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, Shelf
from replydesk.runtime.desk import Desk
from replydesk_admin.operate.views import Example, Gap

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MOST_EMAILS = 2_000
"""Bounds the calls to the embedder. In a longer period, the gaps come from its latest emails."""
ALIKE = 0.55
"""The cosine similarity at which two questions count as one."""

_UNANSWERED = (Reason.NO_ANSWER, Reason.UNGROUNDED)
_EXAMPLES = 5
_LONGEST = 300


def gaps(desk: Desk, since: datetime | None = None, until: datetime | None = None) -> list[Gap]:
    """Most frequent first. `count` is of emails, and `question` is the most typical wording."""
    runs = (run for run in desk.runs.on_shelf(Shelf.DONE, since, until, newest_first=True) if run.reason in _UNANSWERED)
    asked = [question for run in islice(runs, MOST_EMAILS) for question in _questions(run, desk)]
    if not asked:
        return []
    groups = group(_embed([question.text for question in asked], desk))
    return sorted((_gap([asked[place] for place in places]) for places in groups), key=lambda gap: -gap.count)


def group(vectors: "NDArray[np.float32]", alike: float = ALIKE) -> Iterator[list[int]]:
    """The rows of each group, its centre first. Each is near the centre, so topics cannot chain into one."""
    import numpy as np

    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    weights = unit @ unit.T
    weights[weights < alike] = 0
    support = weights.sum(axis=1)
    free = np.ones(len(unit), bool)
    while free.any():
        centre = int(np.where(free, support, -np.inf).argmax())
        near = [int(row) for row in np.flatnonzero(free & (weights[centre] > 0)) if row != centre]
        members = [centre, *sorted(near, key=lambda row: -weights[centre, row])]
        yield members
        free[members] = False
        support -= weights[members].sum(axis=0)


def _questions(run: Run, desk: Desk) -> Iterator[Example]:
    for text in (text for turn in desk.dossiers.of(run).unanswered for text in turn.questions or [turn.text]):
        text = " ".join(text.split())
        shown = text if len(text) <= _LONGEST else f"...{text[-_LONGEST:]}"
        yield Example(email_id=run.email_id, thread_id=run.thread_id, text=shown)


def _embed(texts: Sequence[str], desk: Desk) -> "NDArray[np.float32]":
    import numpy as np

    distinct = list(dict.fromkeys(texts))
    embedder = desk.models.embedder(desk.live_settings().embedding)
    vectors = dict(zip(distinct, embedder.get_text_embedding_batch(distinct), strict=True))
    return np.array([vectors[text] for text in texts], np.float32)


def _gap(asked: Sequence[Example]) -> Gap:
    by_email: dict[str, Example] = {}
    for question in asked:
        by_email.setdefault(question.email_id, question)
    return Gap(question=asked[0].text, count=len(by_email), examples=list(by_email.values())[:_EXAMPLES])
