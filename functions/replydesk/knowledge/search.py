"""Finds the passages for everything that a customer has asked, by meaning and by keyword together.

Each question has its own ranking and they take turns, so that one cannot crowd out another.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import cycle, islice
from pathlib import Path

from replydesk.domain.dossier import Passage, Turn, Usage
from replydesk.domain.errors import PermanentFault
from replydesk.domain.outcomes import Reason
from replydesk.domain.record import Frozen
from replydesk.domain.settings import SHARED, Settings
from replydesk.knowledge.index import DEPTH, Index, Scores
from replydesk.knowledge.neighbours import widen
from replydesk.knowledge.words import searchable
from replydesk.models.embedding import make_embedder, tokens_used
from replydesk_ops.keyless import crossencoders
from replydesk_ops.keyless.downloads import RERANKER
from replydesk_ops.keyless.questions import MAX_QUESTIONS, Enquiry, Question, read_enquiry

# Fused scores run from 0 to 1. docs/quality.md says how these were settled.
_OTHER_DEPARTMENT = 0.85
_RERANK_WEIGHT = 0.06
_IRRELEVANT = -11.5
_RERANKED = 5


class Found(Frozen):
    passages: tuple[Passage, ...]
    """Best first. Scores order the passages of one search, and mean nothing between searches."""
    usage: tuple[Usage, ...] = ()


class Searcher:
    def __init__(self, index: Path, settings: Settings) -> None:
        self._index = Index(index)
        self._confined = settings.search == "department"
        self._embedder = make_embedder(settings.embedding)
        self.reranks = settings.embedding is None
        """The deployed function has no local model, and always has a hosted embedder."""

    def find(
        self, unanswered: Sequence[Turn], history: Sequence[Turn] = (), department: str | None = None, top: int = 5
    ) -> Found:
        enquiry = read_enquiry(unanswered, history)
        questions = enquiry.questions[-MAX_QUESTIONS:]
        if not questions or top < 1:
            return Found(passages=())
        tokens = tokens_used(self._embedder)
        rankings = self._rankings(enquiry, (department, SHARED) if department else None, top)
        passages = self._in_turns(rankings, top)
        usage = [
            Usage(step="retrieve", model=self._embedder.model_name, tokens_in=tokens_used(self._embedder) - tokens)
        ]
        if self.reranks:
            rankings = [_reranked(*each, passages) for each in zip(questions, rankings, strict=True)]
            usage.append(Usage(step="retrieve", model=RERANKER.name))
        best = _best({row: max(ranking.get(row, 0) for ranking in rankings) for row in passages}, top)
        scored = (passages[row].model_copy(update={"score": round(score, 4)}) for row, score in best.items())
        return Found(passages=tuple(scored), usage=tuple(usage))

    def _rankings(self, enquiry: Enquiry, own: Collection[str] | None, top: int) -> list[Scores]:
        """A question is searched alone, in its context and as the whole mail, since any of them may hold the clue."""
        questions = enquiry.questions[-MAX_QUESTIONS:]
        # Each wording is a call to the embedder, so many questions get fewer wordings each: six calls at most.
        wordings = [(each.text, each.situated if len(questions) < 3 else each.text, enquiry.gist) for each in questions]
        texts = dict.fromkeys(text for each in wordings for text in each)
        hits = {text: self._hits(text, own if self._confined else None, max(DEPTH, top)) for text in texts}
        rankings = []
        for each in wordings:
            lists = [scores for text in each for scores in hits[text]]
            fused: Scores = defaultdict(float)
            for row, score in (hit for scores in lists for hit in scores.items()):
                fused[row] += score / len(lists)
            for row in fused:
                fused[row] *= 1 if own is None or self._index.is_in(row, own) else _OTHER_DEPARTMENT
            rankings.append(_best(fused, len(fused)))
        return rankings

    def _in_turns(self, rankings: list[Scores], top: int) -> dict[int, Passage]:
        """Each question in turn takes the best passage that is left to it, with that passage's neighbours."""
        chosen: dict[int, Passage] = {}
        taken: set[int] = set()
        for ranking in islice(cycle(rankings), top):
            if (row := next((row for row in ranking if row not in taken), None)) is not None:
                rows, chosen[row] = widen(row, self._index, ranking, taken)
                taken.update(rows)
        return chosen

    def _hits(self, text: str, folders: Collection[str] | None, depth: int) -> tuple[Scores, Scores]:
        vector = self._embedder.get_query_embedding(text)
        if len(vector) != (built := self._index.manifest).dimension:
            raise PermanentFault(
                f"The index holds vectors of {built.dimension} numbers from {built.embedder}, but the embedder now "
                f"gives {len(vector)}. Name the new model under [embedding], and build the index again.",
                Reason.MODEL_ERROR,
            )
        return (
            _scaled(self._index.by_meaning(vector, folders, depth), depth),
            _scaled(self._index.by_keyword(text, folders, depth), depth),
        )


def _scaled(scores: Scores, depth: int) -> Scores:
    """From 0 for a passage that just missed the list to 1 for the best, whatever the embedder's range."""
    floor = min(scores.values()) if len(scores) == depth else min([0, *scores.values()])
    spread = max(scores.values(), default=0) - floor
    return {row: (score - floor) / spread if spread else 1 for row, score in scores.items()}


def _reranked(question: Question, ranking: Scores, passages: dict[int, Passage]) -> Scores:
    """The reranker orders the chosen passages. Letting it choose them too measured no better."""
    rows = [row for row in ranking if row in passages][:_RERANKED]
    logits = crossencoders.relevance((question.situated, searchable(passages[row])) for row in rows)
    raised = {
        row: ranking[row] + _RERANK_WEIGHT * max(0, logit - _IRRELEVANT)
        for row, logit in zip(rows, logits, strict=True)
    }
    return ranking | raised


def _best(scores: Scores, count: int) -> Scores:
    return dict(sorted(scores.items(), key=lambda hit: (-hit[1], hit[0]))[:count])
