"""The index on disk: passages and their vectors in Chroma, their words in BM25, and a manifest.

A passage is known by its row: its place in the library, taken in order of path.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import bm25s
import chromadb
import numpy as np
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import VectorStoreQuery
from llama_index.vector_stores.chroma import ChromaVectorStore

from replydesk.dossier import Passage
from replydesk.knowledge.formats import INDEX_FORMAT
from replydesk.knowledge.words import stems
from replydesk.models.encoder import Floats
from replydesk.record import Record


class Manifest(Record):
    FORMAT: ClassVar[int] = INDEX_FORMAT

    embedder: str
    dimension: int


def searchable(passage: Passage) -> str:
    return " > ".join(dict.fromkeys((passage.title, *passage.headings))) + "\n" + passage.text


def _client(folder: Path):
    return chromadb.PersistentClient(folder / "chroma", chromadb.Settings(anonymized_telemetry=False))


def write(folder: Path, passages: Sequence[Passage], vectors: Floats, embedder: str) -> None:
    folder.mkdir(parents=True)
    with _client(folder) as client:
        store = ChromaVectorStore(client.create_collection("passages", embedding_function=None))
        for start in range(0, len(passages), 1000):
            store.add(
                [
                    TextNode(id_=str(row), text=passages[row].model_dump_json(), embedding=vectors[row].tolist())
                    for row in range(start, min(start + 1000, len(passages)))
                ]
            )
    keywords = bm25s.BM25()
    keywords.index([stems(searchable(passage)) or ["_"] for passage in passages], show_progress=False)
    keywords.save(folder / "bm25", show_progress=False)
    (folder / "manifest.json").write_text(Manifest(embedder=embedder, dimension=vectors.shape[1]).model_dump_json())


class Index:
    def __init__(self, folder: Path) -> None:
        self.manifest = Manifest.model_validate_json((folder / "manifest.json").read_bytes())
        self._store = ChromaVectorStore(_client(folder).get_collection("passages", embedding_function=None))
        self._keywords = bm25s.BM25.load(folder / "bm25", show_progress=False)

    def nearest(self, vector: list[float]) -> list[int]:
        return [
            int(row) for row in self._store.query(VectorStoreQuery(query_embedding=vector, similarity_top_k=40)).ids
        ]

    def matching(self, text: str) -> list[int]:
        scores = self._keywords.get_scores(stems(text) or ["_"])
        return [int(row) for row in np.argsort(-scores)[:40] if scores[row] > 0]

    def passages(self, rows: Sequence[int]) -> dict[int, Passage]:
        return {
            int(node.id_): Passage.model_validate_json(node.get_content())
            for node in self._store.get_nodes([str(row) for row in rows])
        }
