"""Writes and opens a release's search index: vectors in Chroma, keywords in BM25, and a manifest.

Each passage is identified by a row number, which is also its node id in Chroma. A document's passages have consecutive
rows in reading order, so a passage's neighbours are found by row. Each node's metadata names the passage's folder,
which is what a search by department filters on. A layer of saved answers has the rows after Chroma's last.
"""

import json
import math
import os
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import chromadb
import numpy as np
from chromadb.config import Settings
from chromadb.errors import ChromaError
from llama_index.core import MockEmbedding, QueryBundle, VectorStoreIndex
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import FilterOperator, MetadataFilter, MetadataFilters
from llama_index.vector_stores.chroma import ChromaVectorStore
from numpy.typing import NDArray
from pydantic import Field

from replydesk.domain.backports import batched
from replydesk.domain.context import Passage
from replydesk.domain.record import Record, Stored
from replydesk.knowledge.answer_layer import AnswerLayer
from replydesk.knowledge.embedder import Vector
from replydesk.knowledge.formats import INDEX_FORMAT, MANIFEST_FILE
from replydesk.knowledge.keywords import Keywords
from replydesk.knowledge.ranking import Scores, top_scores
from replydesk.knowledge.words import SAVED_ANSWERS_FOLDER, folder_of, searchable_text

_COLLECTION = "passages"
_BATCH = 2000
_BATCH_MEGABYTES = 32
"""An upper bound on the disk space that one batch of passages takes."""
_MAX_FILTERED_ROWS = 2000
"""Chroma evaluates a metadata filter again on every query, at about 10 ms per thousand passages that match it.

When more passages than this match, we run the filter once and give each query the matching ids, which is far quicker.
"""
_ROWS_FILE = "rows.json"
"""Maps a position in the keyword index to a row. Only an index that an older version patched in place has this file."""
# Chroma builds a different HNSW graph each time. With a search this wide, they all find the same nearest passages.
_HNSW_SEARCH = {"ef_search": 800}
_NUDGE = 0.002
"""How far a repeated vector is moved, as a share of its length. With 384 numbers, a cosine changes by about 0.0001."""


class IndexManifest(Record):
    FORMAT: ClassVar[int] = INDEX_FORMAT

    embedder: str
    dimension: int
    outdated: bool = Field(default=False, exclude=True)
    """True if the index's files are still in format 1. `Index` upgrades them when it opens them."""

    @classmethod
    def upgrade(cls, stored: Stored, found: int) -> Stored:
        del stored["folders"]
        return stored | {"outdated": True}


def write(folder: Path, passages: Sequence[Passage], vectors: NDArray[np.float32], embedder: str) -> None:
    """Writes a new index in `folder`. Passage i gets row i and `vectors[i]`; `embedder` names the vectors' model."""
    folder.mkdir(parents=True)
    with _report_full_disk(folder), _chroma_client(folder) as client:
        # Without `embedding_function=None`, Chroma would download a model of its own.
        collection = client.create_collection(
            _COLLECTION, configuration={"hnsw": {"space": "cosine", **_HNSW_SEARCH}}, embedding_function=None
        )
        store = ChromaVectorStore(collection)
        for batch in batched(enumerate(_nudge_repeats(vectors)), _BATCH):
            store.add([_node(row, passages[row], vector) for row, vector in batch])
    _zero_placeholder_files(folder)
    with _report_full_disk(folder):
        _write_keywords_and_manifest(folder, passages, embedder, vectors.shape[1])


def read_manifest(folder: Path) -> IndexManifest:
    return IndexManifest.model_validate_json((folder / MANIFEST_FILE).read_bytes())


def read_vectors(folder: Path) -> dict[str, NDArray[np.float32]]:
    """Every vector in an index, by the text that was embedded, so that the next build can reuse them."""
    vectors: dict[str, NDArray[np.float32]] = {}
    with _report_full_disk(folder), _chroma_client(folder) as client:
        collection = client.get_collection(_COLLECTION, embedding_function=None)
        for ids in batched(sorted(collection.get(include=[])["ids"], key=int), _BATCH):
            found = collection.get(list(ids), include=["documents", "embeddings"])
            for passage, vector in zip(found["documents"], found["embeddings"], strict=True):
                # Only the first row of a repeated text has its vector as it was embedded. See `_nudge_repeats`.
                vectors.setdefault(searchable_text(Passage.model_validate_json(passage)), vector.astype(np.float32))
    return vectors


class Index:
    """An open index. `folder` must be a writable copy: Chroma needs that, and an older format is upgraded in place."""

    def __init__(self, folder: Path, layer: AnswerLayer | None = None) -> None:
        self.manifest, self._layer = read_manifest(folder), layer
        with _report_full_disk(folder):
            self._open(folder)

    def _open(self, folder: Path) -> None:
        client = _chroma_client(folder)
        # Chroma keeps every database that it has opened in memory until its client is closed.
        weakref.finalize(self, client.close)
        collection = client.get_collection(_COLLECTION, embedding_function=None)
        if collection.configuration_json["hnsw"]["ef_search"] != _HNSW_SEARCH["ef_search"]:
            collection.modify(configuration={"hnsw": _HNSW_SEARCH})
        self._store = ChromaVectorStore(collection)
        self._vector_index = VectorStoreIndex.from_vector_store(self._store, **_without_default_models())
        self._in_memory_index = cache(partial(_in_memory_index, collection))
        self._rows_in = cache(partial(_rows_in, collection))
        layered = self._layer.passages if self._layer else []
        self._layered = dict(enumerate(layered, start=collection.count()))
        if self.manifest.outdated:
            self._upgrade_from_format_1(folder)
        self._keywords = Keywords.load(folder, layered)
        rows_file = folder / _ROWS_FILE
        self._keyword_rows: list[int] | None = json.loads(rows_file.read_bytes()) if rows_file.exists() else None
        # Chroma loads the collection, and writes its placeholder files, at the first search.
        self._retriever(None, 1).retrieve(QueryBundle("", embedding=[1.0] * self.manifest.dimension))
        _zero_placeholder_files(folder)

    def by_meaning(self, vector: Vector, folders: Collection[str] | None, depth: int) -> Scores:
        """The cosine similarity of the `depth` passages nearest to `vector`, in `folders` or, if None, anywhere."""
        hits = self._retriever(folders, depth).retrieve(QueryBundle("", embedding=vector))
        if folders is not None and len(hits) < min(depth, len(self._rows_in(*folders))):
            # An index from before version 0.7.0 may have identical vectors, which can hide a whole small folder.
            return self.by_meaning_exactly(vector, folders, depth)
        # ChromaVectorStore scores a node as exp(-distance), and the cosine distance is 1 - similarity.
        scores = {int(hit.node_id): 1 + math.log(hit.get_score(raise_error=True)) for hit in hits}
        return top_scores(scores | self._layer_by_meaning(vector, folders), depth)

    def by_meaning_exactly(self, vector: Vector, folders: Collection[str], depth: int) -> Scores:
        """Like `by_meaning`, but compares `vector` with every passage in `folders`, so it suits only small folders."""
        retriever = self._in_memory_index(*folders).as_retriever(similarity_top_k=depth)
        hits = retriever.retrieve(QueryBundle("", embedding=vector))
        scores = {int(hit.node_id): hit.get_score(raise_error=True) for hit in hits}
        return top_scores(scores | self._layer_by_meaning(vector, folders), depth)

    def by_keyword(self, text: str, folders: Collection[str] | None, depth: int) -> Scores:
        """The BM25 score of the `depth` best passages that share a word with `text`, in `folders` or anywhere."""
        rows = self._keyword_rows
        ranked = ((rows[position] if rows else position, score) for position, score in self._keywords.ranked(text))
        hits = (hit for hit in ranked if folders is None or self.is_in(hit[0], folders))
        return dict(islice(hits, depth))

    def has_folder(self, folder: str) -> bool:
        return bool(self._rows_in(folder) or (self._layered and folder == SAVED_ANSWERS_FOLDER))

    def is_in(self, row: int, folders: Collection[str]) -> bool:
        return SAVED_ANSWERS_FOLDER in folders if row in self._layered else row in self._rows_in(*folders)

    def passages(self, rows: Iterable[int]) -> dict[int, Passage]:
        """The passages at these rows. A row that the index does not have is left out."""
        wanted = set(rows)
        ids = [str(row) for row in wanted - self._layered.keys()]
        nodes = self._store.get_nodes(ids) if ids else []
        stored = {int(node.id_): Passage.model_validate_json(node.get_content()) for node in nodes}
        return stored | {row: self._layered[row] for row in wanted & self._layered.keys()}

    def _layer_by_meaning(self, vector: Vector, folders: Collection[str] | None) -> Scores:
        if self._layer is None or (folders is not None and SAVED_ANSWERS_FOLDER not in folders):
            return {}
        return dict(zip(self._layered, self._layer.vectors.similarities(vector).tolist(), strict=True))

    def _retriever(self, folders: Collection[str] | None, depth: int) -> BaseRetriever:
        if folders is None:
            return self._vector_index.as_retriever(similarity_top_k=depth)
        if len(rows := self._rows_in(*folders)) > _MAX_FILTERED_ROWS:
            ids = list(map(str, rows))
            return self._vector_index.as_retriever(similarity_top_k=depth, vector_store_kwargs={"ids": ids})
        in_folders = MetadataFilter(key="folder", operator=FilterOperator.IN, value=list(folders))
        return self._vector_index.as_retriever(similarity_top_k=depth, filters=MetadataFilters(filters=[in_folders]))

    def _upgrade_from_format_1(self, folder: Path) -> None:
        """Adds what format 1 lacked: the folder metadata, and keywords for Chinese and Japanese text."""
        collection = self._store.client
        passages: list[Passage] = []
        for rows in batched(range(collection.count()), _BATCH):
            found = self.passages(rows)
            collection.update([str(row) for row in rows], metadatas=[{"folder": folder_of(found[row])} for row in rows])
            passages += [found[row] for row in rows]
        _write_keywords_and_manifest(folder, passages, self.manifest.embedder, self.manifest.dimension)


def _chroma_client(folder: Path) -> Any:
    return chromadb.PersistentClient(folder / "chroma", Settings(anonymized_telemetry=False))


def _nudge_repeats(vectors: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    """Yields each vector, moved very slightly if an earlier one is identical, as those of a footer on every page are.

    In Chroma's HNSW graph, dozens of identical vectors link only to each other. A search that starts among them then
    cannot reach some other passages. The seed is fixed, so that two builds rank passages alike.
    """
    random, seen = np.random.default_rng(0), set[int]()
    for vector in vectors:
        if (key := hash(vector.tobytes())) in seen:
            direction = random.standard_normal(len(vector), np.float32)
            yield vector + direction * (_NUDGE * np.linalg.norm(vector) / np.linalg.norm(direction))
        else:
            seen.add(key)
            yield vector


def _node(row: int, passage: Passage, vector: NDArray[np.float32]) -> TextNode:
    metadata = {"folder": folder_of(passage)}
    return TextNode(id_=str(row), text=passage.model_dump_json(), metadata=metadata, embedding=vector.tolist())


def _rows_in(collection: Any, *folders: str) -> set[int]:
    """Asks Chroma for the ids alone. LlamaIndex's `get_nodes` would also load and parse every passage."""
    return set(map(int, collection.get(where={"folder": {"$in": list(folders)}}, include=[])["ids"]))


def _in_memory_index(collection: Any, *folders: str) -> VectorStoreIndex:
    """Copies these folders' vectors into LlamaIndex's in-memory store, which compares a query with each of them."""
    found = collection.get(where={"folder": {"$in": list(folders)}}, include=["embeddings"])
    pairs = zip(found["ids"], found["embeddings"], strict=True)
    # LlamaIndex skips a node that has no text.
    nodes = [TextNode(id_=row, text=row, embedding=vector.tolist()) for row, vector in pairs]
    return VectorStoreIndex(nodes, **_without_default_models())


def _without_default_models() -> dict[str, Any]:
    """Arguments that stop a VectorStoreIndex from loading its defaults, which the Lambda packages do not include.

    The defaults are an OpenAI embedder and a splitter that needs tiktoken. Every node and query of ours already has
    its vector, so the placeholder that replaces them is never called.
    """
    placeholder = MockEmbedding(embed_dim=1)
    return {"embed_model": placeholder, "transformations": [placeholder]}


def _write_keywords_and_manifest(folder: Path, passages: Sequence[Passage], embedder: str, dimension: int) -> None:
    """The manifest is written last, because its presence marks a complete index."""
    Keywords.of(passages).save(folder)
    manifest = IndexManifest(embedder=embedder, dimension=dimension)
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(), encoding="utf-8")


@contextmanager
def _report_full_disk(folder: Path) -> Iterator[None]:
    """Turns a write that failed for lack of space into an OSError that says so, which Chroma and NumPy often do not.

    After any failure we try a write of our own. If the disk is full, that write raises the clearer error.
    """
    try:
        yield
    except (ChromaError, OSError):
        with tempfile.TemporaryFile(dir=folder) as probe:
            # Chroma has rolled back its batch, which freed up to this much space.
            probe.write(os.urandom(_BATCH_MEGABYTES * 2**20))
        raise


def _zero_placeholder_files(folder: Path) -> None:
    """Overwrites the HNSW files that Chroma fills from uninitialised memory, which may hold customers' mail.

    Chroma writes these files each time it loads a collection that is too small to have a saved graph, and never reads
    them. No setting prevents that: with `sync_threshold` at 1, the same memory stays in the unused slots of a graph of
    under 100 passages.
    """
    for name in ("data_level0.bin", "length.bin"):
        for file in folder.glob(f"chroma/*/{name}"):
            if not file.with_name("index_metadata.pickle").exists():
                with file.open("r+b") as placeholder:
                    placeholder.write(bytes(file.stat().st_size))
