"""Finds the passages for what a customer has asked, by meaning and by keyword together."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from replydesk.dossier import Passage, Turn, Usage
from replydesk.knowledge.index import Index
from replydesk.models.embedding import make_embedder, tokens_used
from replydesk.record import Frozen
from replydesk.settings import SHARED, Settings


class Found(Frozen):
    passages: tuple[Passage, ...]
    usage: tuple[Usage, ...]


class Searcher:
    def __init__(self, index: Path, settings: Settings) -> None:
        self._index = Index(index)
        self._settings = settings
        self._embedder = make_embedder(settings.embedding)

    def find(
        self, unanswered: Sequence[Turn], history: Sequence[Turn] = (), department: str | None = None, top: int = 5
    ) -> Found:
        text = "\n".join(turn.text if history else f"{turn.subject}\n{turn.text}" for turn in unanswered)[:4000]
        before = tokens_used(self._embedder)
        scores: dict[int, float] = Counter()
        for rows in (self._index.nearest(self._embedder.get_query_embedding(text)), self._index.matching(text)):
            for rank, row in enumerate(rows):
                scores[row] += 1 / (10 + rank)
        found = [
            passage.model_copy(update={"score": scores[row]})
            for row, passage in self._index.passages(list(scores)).items()
        ]
        if department and self._settings.search == "department":
            found = [passage for passage in found if passage.document.partition("/")[0] in (department, SHARED)]
        usage = Usage(step="retrieve", model=self._embedder.model_name, tokens_in=tokens_used(self._embedder) - before)
        return Found(passages=tuple(sorted(found, key=lambda passage: -passage.score)[:top]), usage=(usage,))
