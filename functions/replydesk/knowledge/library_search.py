"""The draft step's search, by meaning and by keyword. It works in memory, without Chroma or LlamaIndex."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Self

import numpy as np

from replydesk.domain.context import Passage
from replydesk.domain.documents import Library
from replydesk.domain.errors import PermanentError
from replydesk.knowledge.answer_layer import AnswerLayer
from replydesk.knowledge.embedder import Embedder, Vector
from replydesk.knowledge.keywords import Keywords
from replydesk.knowledge.ranking import DEPTH, folders_of_department, fuse_searches
from replydesk.knowledge.vectors import CompactVectors
from replydesk.knowledge.words import folder_of
from replydesk.store.bucket import Missing
from replydesk.store.releases import Release


class LibrarySearch:
    """Searches one release. It has no `vectors` if they were pruned, or if it was built before version 0.7.0."""

    def __init__(
        self,
        library: Library,
        keywords: Keywords,
        vectors: CompactVectors | None = None,
        embedder: Embedder | None = None,
    ) -> None:
        self._passages = library.passages
        self._folders = [folder_of(passage) for passage in self._passages]
        self._keywords, self._vectors, self._embedder = keywords, vectors, embedder

    @classmethod
    def of(cls, release: Release, embedder: Embedder) -> Self:
        """Downloads all that a search of the release needs, which leaves out Chroma's database."""
        layer = AnswerLayer.of(release)
        return cls(release.library, _load_keywords(release, layer), _load_vectors(release, layer), embedder)

    def embed(self, query: str) -> Vector | None:
        """Returns the query's vector, or None if the release has no vectors to compare it with."""
        if self._vectors is None or self._embedder is None:
            return None
        if len(vector := self._embedder.get_query_embedding(query)) != self._vectors.dimension:
            raise PermanentError(f"{self._embedder.model_name} is no longer the model that the index was built with")
        return vector

    def ranked(self, query: str, vector: Vector | None, department: str, *, own_only: bool) -> Iterator[Passage]:
        """Yields passages in the order that retrieve would give them, and then all others that share a keyword."""
        own_folders = folders_of_department(department)

        def allowed(hits: Iterator[tuple[int, float]]) -> Iterator[tuple[int, float]]:
            return (hit for hit in hits if not own_only or self._is_in(hit[0], own_folders))

        by_keyword = allowed(self._keywords.ranked(query))
        searches = [dict(islice(hits, DEPTH)) for hits in (allowed(self._by_meaning(vector)), by_keyword)]
        fused = fuse_searches(searches, DEPTH, own_folders, self._is_in)
        return (self._passages[row] for row in chain(fused, (row for row, _ in by_keyword if row not in fused)))

    def _by_meaning(self, vector: Vector | None) -> Iterator[tuple[int, float]]:
        if self._vectors and vector:
            similarities = self._vectors.similarities(vector)
            for row in np.argsort(-similarities, kind="stable").tolist():
                yield row, float(similarities[row])

    def _is_in(self, row: int, folders: Collection[str]) -> bool:
        return self._folders[row] in folders


def _load_keywords(release: Release, layer: AnswerLayer | None) -> Keywords:
    # An old release's index may have been pruned.
    with suppress(Missing), release.extract("index", Keywords.FILES) as index:
        if Keywords.is_current(index):
            return Keywords.load(index, layer.passages if layer else ())
    return Keywords.of(release.library.passages)


def _load_vectors(release: Release, layer: AnswerLayer | None) -> CompactVectors | None:
    try:
        with release.extract("vectors") as folder:
            vectors = CompactVectors.load(folder)
    except Missing:
        return None
    return vectors.followed_by(layer.vectors) if layer else vectors
