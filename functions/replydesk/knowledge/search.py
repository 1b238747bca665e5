"""Finds the passages for everything that a customer has asked, with a hybrid of vector and keyword search.

Each question has its own ranking, and the questions take turns to pick a passage, so one cannot crowd out another.
"""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
from itertools import cycle, islice
from pathlib import Path

from replydesk.domain.context import Passage, Turn
from replydesk.domain.errors import PermanentError
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.knowledge.answer_layer import AnswerLayer
from replydesk.knowledge.duplicates import is_duplicate
from replydesk.knowledge.embedder import Embedder, Vector
from replydesk.knowledge.index import Index
from replydesk.knowledge.neighbours import join_neighbours, rows_around
from replydesk.knowledge.ranking import DEPTH, Scores, folders_of_department, fuse_searches, top_scores
from replydesk.knowledge.words import SAVED_ANSWERS_FOLDER

_MIN_PASSAGES = 5
_MAX_QUERY_CHARACTERS = 2000

Wordings = tuple[str, ...]
"""The query texts for one question. Each is searched, and their scores are averaged."""


class Searcher:
    """Searches one release's index. The keyless trial overrides how questions are found, embedded and reranked."""

    max_questions = 8
    passages_per_question = 3

    def __init__(self, index: Path, settings: Settings, embedder: Embedder, layer: AnswerLayer | None = None) -> None:
        self._index = Index(index, layer)
        self._own_department_only = settings.search == "department"
        self._embedder = embedder
        # The pool outlives each search, because each of its threads keeps a connection to the embedder open.
        self._pool = ThreadPoolExecutor(self.max_questions)

    def find(
        self,
        unanswered: Sequence[Turn],
        history: Sequence[Turn] = (),
        department: str | None = None,
        top: int | None = None,
    ) -> tuple[Passage, ...]:
        """Returns the `top` best passages and each question's nearest saved answer, best first.

        Scores are relative, so those of different searches cannot be compared.
        """
        questions = self._questions_in(unanswered, history)[-self.max_questions :]
        top = max(_MIN_PASSAGES, self.passages_per_question * len(questions)) if top is None else top
        if not questions or top < 1:
            return ()
        texts = list(dict.fromkeys(text for each in questions for text in each))
        vectors = dict(zip(texts, self._embed_queries(texts), strict=True))
        own_folders = folders_of_department(department) if department else None
        rankings = self._fuse_rankings(questions, vectors, own_folders, top)
        passages = self._choose_round_robin(rankings, top)
        passages |= self._nearest_saved_answers(vectors[wordings[0]] for wordings in questions)
        rankings = self._rerank(questions, rankings, passages)
        best = top_scores({row: max(ranking.get(row, 0) for ranking in rankings) for row in passages}, len(passages))
        return tuple(passages[row].model_copy(update={"score": round(score, 4)}) for row, score in best.items())

    def _questions_in(self, unanswered: Sequence[Turn], history: Sequence[Turn]) -> list[Wordings]:
        """The queries that triage wrote. An email that has none is searched whole, with and without its subject."""
        questions: list[Wordings] = []
        for turn in unanswered:
            whole = (text.strip()[:_MAX_QUERY_CHARACTERS] for text in (turn.text, f"{turn.subject}\n{turn.text}"))
            questions += [(question,) for question in turn.questions] or [tuple(filter(None, whole))]
        return list(filter(None, dict.fromkeys(questions)))

    def _rerank(self, questions: list[Wordings], rankings: list[Scores], passages: dict[int, Passage]) -> list[Scores]:
        """Lets a subclass rescore the chosen passages. A chat model reads them all, so their order matters little."""
        return rankings

    def _fuse_rankings(
        self, questions: list[Wordings], vectors: dict[str, Vector], own_folders: Collection[str] | None, top: int
    ) -> list[Scores]:
        """Ranks passages for each question, by all of its vector and keyword searches."""
        folders, depth = own_folders if self._own_department_only else None, max(DEPTH, top)
        hits = {text: self._search_both_ways(text, vector, folders, depth) for text, vector in vectors.items()}
        return [
            fuse_searches([scores for text in each for scores in hits[text]], depth, own_folders, self._index.is_in)
            for each in questions
        ]

    def _choose_round_robin(self, rankings: list[Scores], top: int) -> dict[int, Passage]:
        """Chooses `top` passages. Each question in turn takes its best remaining one, joined with its neighbours.

        A passage that only repeats a chosen one is passed over.
        """
        chosen: dict[int, Passage] = {}
        taken: set[int] = set()
        # Fetch the likely choices in one call, because a call to Chroma costs more than an extra passage does.
        fetched = rows_around(row for ranking in rankings for row in islice(ranking, top // len(rankings)))
        known = self._index.passages(fetched)

        @cache
        def whole_document(passage: Passage) -> list[Passage]:
            return self._document_at(next(row for row, each in known.items() if each.document == passage.document))

        for ranking in islice(cycle(rankings), top):
            for row in (row for row in ranking if row not in taken):
                known |= self._index.passages(rows_around([row]) - fetched)
                rows, joined = join_neighbours(row, known, ranking, taken)
                taken.update(rows)
                if not is_duplicate(joined, chosen.values(), whole_document):
                    chosen[row] = joined
                    break
        return chosen

    def _document_at(self, row: int, reach: int = 16) -> list[Passage]:
        """All the passages of the document that has this row. It looks further each way until it has both ends."""
        near = self._index.passages(range(max(0, row - reach), row + reach + 1))
        own = {each: passage for each, passage in near.items() if passage.document == near[row].document}
        return self._document_at(row, reach * 4) if own.keys() & {row - reach, row + reach} else list(own.values())

    def _nearest_saved_answers(self, vectors: Iterable[Vector]) -> dict[int, Passage]:
        """The nearest saved answer to each question. Saved answers override articles, so it is always included."""
        if not self._index.has_folder(SAVED_ANSWERS_FOLDER):
            return {}
        nearest = (self._index.by_meaning_exactly(vector, [SAVED_ANSWERS_FOLDER], 1) for vector in vectors)
        return self._index.passages({row for scores in nearest for row in scores})

    def _embed_queries(self, texts: list[str]) -> list[Vector]:
        """Embeds the queries in parallel, because waiting for the embedder takes most of a search's time.

        Each thread gets a copy of the context variables, so that its tokens count towards this step's usage.
        """
        embed = self._embedder.get_query_embedding
        calls = [self._pool.submit(copy_context().run, embed, text) for text in texts]
        wait(calls)
        return [call.result() for call in calls]

    def _search_both_ways(
        self, text: str, vector: Vector, folders: Collection[str] | None, depth: int
    ) -> tuple[Scores, Scores]:
        """The scores from a vector search and from a keyword search."""
        if len(vector) != (built := self._index.manifest).dimension:
            raise PermanentError(
                f"The index holds vectors of {built.dimension} numbers from {built.embedder}, but the embedder now "
                f"gives {len(vector)}. Name the new model under [embedding], and build the index again.",
                Reason.MODEL_ERROR,
            )
        return self._index.by_meaning(vector, folders, depth), self._index.by_keyword(text, folders, depth)
