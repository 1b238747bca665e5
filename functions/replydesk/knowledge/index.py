"""The index on disk: passages and their vectors in Chroma, their words in BM25, and a manifest.

A passage is known by its row, and a document's rows follow each other in reading order. Its metadata names its folder.
"""

import json
import math
import weakref
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import chromadb
import numpy as np
from chromadb.config import Settings
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import FilterOperator, MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.vector_stores.chroma import ChromaVectorStore
from numpy.typing import NDArray
from pydantic import Field

from replydesk.domain.batches import batched
from replydesk.domain.dossier import Passage
from replydesk.domain.record import Record, Stored
from replydesk.knowledge.formats import INDEX_FORMAT
from replydesk.knowledge.keywords import Keywords
from replydesk.knowledge.words import folder_of

DEPTH = 40
"""How many passages each search by meaning or by keyword puts forward."""

_COLLECTION = "passages"
_BATCH = 2000
_READ = 10_000
_ORDER = "rows.json"
"""The keywords count passages in the library's order. In an amended index, this gives each one's row."""
# Chroma builds a different graph each time. Searched this widely, any of them gives the true nearest passages.
_SEARCH = {"ef_search": 2000}

Scores = dict[int, float]


class Manifest(Record):
    FORMAT: ClassVar[int] = INDEX_FORMAT

    embedder: str
    dimension: int
    outdated: bool = Field(default=False, exclude=True)
    """The files beside it are still of format 1."""

    @classmethod
    def upgrade(cls, stored: Stored, found: int) -> Stored:
        del stored["folders"]
        return stored | {"outdated": True}


def write(folder: Path, passages: Sequence[Passage], vectors: NDArray[np.float32], embedder: str) -> None:
    folder.mkdir(parents=True)
    with _client(folder) as client:
        # Chroma's own embedder would download a model.
        collection = client.create_collection(
            _COLLECTION, configuration={"hnsw": {"space": "cosine", **_SEARCH}}, embedding_function=None
        )
        for rows in batched(range(len(passages)), _BATCH):
            ChromaVectorStore(collection).add([_node(row, passages[row], vectors[row]) for row in rows])
    _blank_placeholders(folder)
    _finish(folder, passages, embedder, vectors.shape[1])


def stored_passages(folder: Path) -> dict[int, Passage]:
    """By row, in order."""
    with _collection(folder) as collection:
        parts = [
            collection.get(include=["documents"], offset=at, limit=_READ) for at in range(0, collection.count(), _READ)
        ]
    texts = {int(row): text for part in parts for row, text in zip(part["ids"], part["documents"], strict=True)}
    return {row: Passage.model_validate_json(texts[row]) for row in sorted(texts)}


def stored_vectors(folder: Path, rows: Iterable[int]) -> dict[int, NDArray[np.float32]]:
    with _collection(folder) as collection:
        parts = [collection.get(list(map(str, some)), include=["embeddings"]) for some in batched(rows, _READ)]
    pairs = (pair for part in parts for pair in zip(part["ids"], part["embeddings"], strict=True))
    return {int(row): vector.astype(np.float32) for row, vector in pairs}


def amend(
    folder: Path, passages: Mapping[int, Passage], added: Mapping[int, NDArray[np.float32]], removed: Iterable[int]
) -> None:
    """Changes an index in place, so that it holds `passages`, which are by row and in the library's order."""
    with _collection(folder) as collection:
        for rows in batched(added, _BATCH):
            ChromaVectorStore(collection).add([_node(row, passages[row], added[row]) for row in rows])
        for rows in batched(removed, _BATCH):
            collection.delete(list(map(str, rows)))
    _blank_placeholders(folder)
    Keywords.of(list(passages.values())).save(folder)
    (folder / _ORDER).write_text(json.dumps(list(passages)), encoding="utf-8")


def manifest_of(folder: Path) -> Manifest:
    return Manifest.model_validate_json((folder / "manifest.json").read_bytes())


@contextmanager
def _collection(folder: Path) -> Iterator[Any]:
    with _client(folder) as client:
        yield client.get_collection(_COLLECTION, embedding_function=None)


def _node(row: int, passage: Passage, vector: NDArray[np.float32]) -> TextNode:
    metadata = {"folder": folder_of(passage)}
    return TextNode(id_=str(row), text=passage.model_dump_json(), metadata=metadata, embedding=vector.tolist())


def _finish(folder: Path, passages: Sequence[Passage], embedder: str, dimension: int) -> None:
    """The keywords, and last the manifest, which marks a whole index."""
    Keywords.of(passages).save(folder)
    manifest = Manifest(embedder=embedder, dimension=dimension)
    (folder / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")


def _blank_placeholders(folder: Path) -> None:
    """Until it has saved a graph, Chroma fills the graph's files from uninitialised memory, which may hold mail.

    It does so each time that it loads a small collection, and never reads them. No setting prevents it: with
    `sync_threshold` at 1, the same memory stays in the unused slots of a graph of under 100 passages.
    """
    for name in ("data_level0.bin", "length.bin"):
        for file in folder.glob(f"chroma/*/{name}"):
            if not file.with_name("index_metadata.pickle").exists():
                with file.open("r+b") as placeholder:
                    placeholder.write(bytes(file.stat().st_size))


def _client(folder: Path) -> Any:
    return chromadb.PersistentClient(folder / "chroma", Settings(anonymized_telemetry=False))


class Index:
    """The folder must be a writable copy: Chroma cannot open it otherwise, and an older format is upgraded in it."""

    def __init__(self, folder: Path) -> None:
        self.manifest = manifest_of(folder)
        client = _client(folder)
        # Chroma keeps every folder that it has opened in memory until it is told otherwise.
        weakref.finalize(self, client.close)
        self._store = ChromaVectorStore(client.get_collection(_COLLECTION, embedding_function=None))
        self._rows_in = cache(partial(_rows_in, self._store.client))
        if self.manifest.outdated:
            self._upgrade(folder)
        self._keywords = Keywords.load(folder)
        self._order = json.loads((folder / _ORDER).read_bytes()) if (folder / _ORDER).exists() else None
        # The first search is what loads the collection.
        self.by_meaning([1.0] * self.manifest.dimension, None, 1)
        _blank_placeholders(folder)

    def by_meaning(self, vector: list[float], folders: Collection[str] | None, depth: int) -> Scores:
        """Cosines of the nearest passages, in `folders` or anywhere."""
        query = VectorStoreQuery(query_embedding=vector, similarity_top_k=depth)
        if folders is not None:
            inside = MetadataFilter(key="folder", operator=FilterOperator.IN, value=list(folders))
            query.filters = MetadataFilters(filters=[inside])
        found = self._store.query(query)
        # Among many passages that are nearly alike, Chroma's graph can leave a small folder out of reach.
        if folders is not None and len(found.ids or []) < min(depth, len(rows := self._rows_in(*folders))):
            return self._exactly(vector, rows, depth)
        # LlamaIndex reports exp(-distance).
        hits = zip(found.ids or [], found.similarities or [], strict=True)
        return {int(row): 1 + math.log(similarity) for row, similarity in hits}

    def by_keyword(self, text: str, folders: Collection[str] | None, depth: int) -> Scores:
        """BM25 scores of the best passages that share a word with `text`."""
        ranked = ((self._order[at] if self._order else at, score) for at, score in self._keywords.ranked(text))
        hits = (hit for hit in ranked if folders is None or self.is_in(hit[0], folders))
        return dict(islice(hits, depth))

    def has(self, folder: str) -> bool:
        return bool(self._rows_in(folder))

    def is_in(self, row: int, folders: Collection[str]) -> bool:
        return row in self._rows_in(*folders)

    def passages(self, rows: Iterable[int]) -> dict[int, Passage]:
        ids = [str(row) for row in rows]
        nodes = self._store.get_nodes(ids) if ids else []
        return {int(node.id_): Passage.model_validate_json(node.get_content()) for node in nodes}

    def _exactly(self, vector: list[float], rows: Iterable[int], depth: int) -> Scores:
        cosines: Scores = {}
        for some in batched(rows, _READ):
            part = self._store.client.get(list(map(str, some)), include=["embeddings"])
            lengths = np.linalg.norm(part["embeddings"], axis=1) * np.linalg.norm(vector)
            cosines |= zip(map(int, part["ids"]), (part["embeddings"] @ vector / lengths).tolist(), strict=True)
        return dict(sorted(cosines.items(), key=lambda hit: -hit[1])[:depth])

    def _upgrade(self, folder: Path) -> None:
        """Format 1 had no metadata, a narrower search, and no keywords within Chinese or Japanese."""
        collection = self._store.client
        collection.modify(configuration={"hnsw": _SEARCH})
        passages: list[Passage] = []
        for rows in batched(range(collection.count()), _BATCH):
            found = self.passages(rows)
            collection.update([str(row) for row in rows], metadatas=[{"folder": folder_of(found[row])} for row in rows])
            passages += [found[row] for row in rows]
        _finish(folder, passages, self.manifest.embedder, self.manifest.dimension)


def _rows_in(collection: Any, *folders: str) -> set[int]:
    return set(map(int, collection.get(where={"folder": {"$in": list(folders)}}, include=[])["ids"]))
