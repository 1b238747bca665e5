"""The index on disk: passages and their vectors in Chroma, their words in BM25, and a manifest.

A passage is known by its row. Rows are in order of folder, so a department is a range of them.
"""

import heapq
import math
import weakref
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar

import bm25s
import chromadb
import numpy as np
from chromadb.config import Settings
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import VectorStoreQuery
from llama_index.vector_stores.chroma import ChromaVectorStore
from numpy.typing import NDArray

from replydesk.domain.dossier import Passage
from replydesk.domain.record import Record
from replydesk.knowledge.formats import INDEX_FORMAT
from replydesk.knowledge.words import folder_of, searchable, stems

DEPTH = 40
"""How many passages each search by meaning or by keyword puts forward."""

_COLLECTION = "passages"
_BATCH = 2000

Scores = dict[int, float]


class Manifest(Record):
    FORMAT: ClassVar[int] = INDEX_FORMAT

    embedder: str
    dimension: int
    folders: dict[str, tuple[int, int]]
    """Each folder's first row, and the row after its last."""


def write(folder: Path, passages: Sequence[Passage], vectors: NDArray[np.float32], embedder: str) -> None:
    order = sorted(range(len(passages)), key=lambda place: folder_of(passages[place]))
    passages, vectors = [passages[place] for place in order], vectors[order]
    folder.mkdir(parents=True)
    _write_vectors(folder, passages, vectors)
    keywords = bm25s.BM25(k1=1.2, b=0.6)
    # bm25s cannot index a corpus without a word, so a passage that has none gets one that no query holds.
    keywords.index([stems(searchable(passage)) or ["_"] for passage in passages], show_progress=False)
    keywords.save(folder / "bm25", show_progress=False)
    runs = {name: list(rows) for name, rows in groupby(range(len(passages)), lambda row: folder_of(passages[row]))}
    ranges = {name: (rows[0], rows[-1] + 1) for name, rows in runs.items()}
    manifest = Manifest(format=INDEX_FORMAT, embedder=embedder, dimension=vectors.shape[1], folders=ranges)
    (folder / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")


def _write_vectors(folder: Path, passages: Sequence[Passage], vectors: NDArray[np.float32]) -> None:
    with _client(folder) as client:
        # Chroma's own embedder would download a model.
        collection = client.create_collection(
            _COLLECTION, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )
        for start in range(0, len(passages), _BATCH):
            rows = range(len(passages))[start : start + _BATCH]
            ChromaVectorStore(collection).add([_node(row, passages[row], vectors[row]) for row in rows])
    _blank_placeholders(folder)


def _blank_placeholders(folder: Path) -> None:
    """Until it has saved a graph, Chroma fills the graph's files from uninitialised memory, which may hold mail.

    It does so each time that it loads a small collection, and never reads them.
    """
    for name in ("data_level0.bin", "length.bin"):
        for file in folder.glob(f"chroma/*/{name}"):
            if not file.with_name("index_metadata.pickle").exists():
                with file.open("r+b") as placeholder:
                    placeholder.write(bytes(file.stat().st_size))


def _node(row: int, passage: Passage, vector: NDArray[np.float32]) -> TextNode:
    return TextNode(id_=str(row), text=passage.model_dump_json(), embedding=vector.tolist())


def _client(folder: Path) -> Any:
    return chromadb.PersistentClient(folder / "chroma", Settings(anonymized_telemetry=False))


class Index:
    """The folder must be writable: Chroma cannot open it otherwise."""

    def __init__(self, folder: Path) -> None:
        self.manifest = Manifest.model_validate_json((folder / "manifest.json").read_bytes())
        client = _client(folder)
        # Chroma keeps every folder that it has opened in memory until it is told otherwise.
        weakref.finalize(self, client.close)
        self._store = ChromaVectorStore(client.get_collection(_COLLECTION, embedding_function=None))
        self._keywords = bm25s.BM25.load(folder / "bm25", show_progress=False)
        self._loaded: dict[range, NDArray[np.float32]] = {}
        # The first search is what loads the collection.
        self._nearest([1.0] * self.manifest.dimension, 1)
        _blank_placeholders(folder)

    def by_meaning(self, vector: list[float], folders: Collection[str] | None, depth: int) -> Scores:
        """Cosines of the nearest passages, in `folders` or anywhere."""
        if folders is None:
            return self._nearest(vector, depth)
        ranges = self._ranges(folders)
        # Chroma's own filter is slow, and can miss a small folder among large ones. So sift, or else compare with all.
        near = [hit for hit in self._nearest(vector, 3 * depth).items() if any(hit[0] in rows for rows in ranges)]
        if len(near) >= min(depth // 2, sum(map(len, ranges))):
            return dict(near[:depth])
        query = np.array(vector, np.float32) / np.linalg.norm(vector)
        hits = [hit for rows in ranges for hit in zip(rows, (self._vectors(rows) @ query).tolist(), strict=True)]
        return dict(heapq.nlargest(depth, hits, key=lambda hit: hit[1]))

    def by_keyword(self, text: str, folders: Collection[str] | None, depth: int) -> Scores:
        """BM25 scores of the best passages that share a word with `text`."""
        if not (words := list(dict.fromkeys(stems(text)))):
            return {}
        scores = self._keywords.get_scores(words)
        rows = np.flatnonzero(scores > 0)
        if folders is not None:
            inside = np.zeros(len(scores), bool)
            for run in self._ranges(folders):
                inside[run.start : run.stop] = True
            rows = rows[inside[rows]]
        if len(rows) > depth:
            rows = rows[np.argpartition(scores[rows], -depth)[-depth:]]
        return dict(zip(rows.tolist(), scores[rows].tolist(), strict=True))

    def is_in(self, row: int, folders: Collection[str]) -> bool:
        return any(row in rows for rows in self._ranges(folders))

    def passages(self, rows: Iterable[int]) -> dict[int, Passage]:
        ids = [str(row) for row in rows]
        nodes = self._store.get_nodes(ids) if ids else []
        return {int(node.id_): Passage.model_validate_json(node.get_content()) for node in nodes}

    def _ranges(self, folders: Collection[str]) -> list[range]:
        return [range(*self.manifest.folders[name]) for name in folders if name in self.manifest.folders]

    def _vectors(self, rows: range) -> NDArray[np.float32]:
        if rows not in self._loaded:
            vectors = np.zeros((len(rows), self.manifest.dimension), np.float32)
            for start in range(0, len(rows), _BATCH):
                got = self._store.client.get([str(row) for row in rows[start : start + _BATCH]], include=["embeddings"])
                vectors[[int(row) - rows.start for row in got["ids"]]] = got["embeddings"]
            self._loaded[rows] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return self._loaded[rows]

    def _nearest(self, vector: list[float], depth: int) -> Scores:
        found = self._store.query(VectorStoreQuery(query_embedding=vector, similarity_top_k=depth))
        # LlamaIndex reports exp(-distance).
        hits = zip(found.ids or [], found.similarities or [], strict=True)
        return {int(row): 1 + math.log(similarity) for row, similarity in hits}
