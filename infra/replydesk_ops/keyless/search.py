"""Search for the keyless trial, which has no chat model: rules find the questions, and a cross-encoder reranks."""

from collections.abc import Sequence
from pathlib import Path

from replydesk.domain.context import Passage, Turn
from replydesk.domain.settings import Settings
from replydesk.knowledge.answer_layer import AnswerLayer
from replydesk.knowledge.embedder import Embedder
from replydesk.knowledge.ranking import Scores
from replydesk.knowledge.search import Searcher, Wordings
from replydesk.knowledge.words import searchable_text
from replydesk_ops.keyless import crossencoders
from replydesk_ops.keyless.questions import read_enquiry

# docs/figures.md says how these values were chosen.
_RERANK_WEIGHT = 0.06
_IRRELEVANT_LOGIT = -11.5
_MAX_RERANKED = 5


class KeylessSearcher(Searcher):
    max_questions = 5
    passages_per_question = 1

    def __init__(self, index: Path, settings: Settings, embedder: Embedder, layer: AnswerLayer | None) -> None:
        super().__init__(index, settings, embedder, layer)
        self.reranks = settings.embedding is None

    def _questions_in(self, unanswered: Sequence[Turn], history: Sequence[Turn]) -> list[Wordings]:
        """Returns three wordings of each question: alone, with its context, and the whole email. Any may match best."""
        questions, gist = read_enquiry(unanswered, history)
        # Each wording is a call to the embedder. With three or more questions we drop one, to make six calls at most.
        return [(each.text, each.with_context if len(questions) < 3 else each.text, gist) for each in questions]

    def _embed_queries(self, texts: list[str]) -> list[list[float]]:
        """Embeds one query at a time, because a model on this machine keeps every core busy with a single one."""
        return [self._embedder.get_query_embedding(text) for text in texts]

    def _rerank(self, questions: list[Wordings], rankings: list[Scores], passages: dict[int, Passage]) -> list[Scores]:
        if not self.reranks:
            return rankings
        pairs = zip(questions, rankings, strict=True)
        return [_add_relevance(with_context, ranking, passages) for (_, with_context, _), ranking in pairs]


def _add_relevance(question: str, ranking: Scores, passages: dict[int, Passage]) -> Scores:
    """Adds the cross-encoder's relevance to the chosen passages' scores.

    The cross-encoder only reorders them. Letting it also choose the passages gave no better results.
    """
    rows = [row for row in ranking if row in passages][:_MAX_RERANKED]
    logits = crossencoders.relevance((question, searchable_text(passages[row])) for row in rows)
    raised = {
        row: ranking[row] + _RERANK_WEIGHT * max(0, logit - _IRRELEVANT_LOGIT)
        for row, logit in zip(rows, logits, strict=True)
    }
    return ranking | raised
