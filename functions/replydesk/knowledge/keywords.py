"""The index's BM25 part. It stands alone, since draft searches it and has no room for Chroma."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import bm25s
import numpy as np

from replydesk.domain.dossier import Passage
from replydesk.knowledge.formats import INDEX_FORMAT
from replydesk.knowledge.words import searchable, stems

_FOLDER = "bm25"


class Keywords:
    def __init__(self, scorer: bm25s.BM25) -> None:
        self._scorer = scorer

    @classmethod
    def of(cls, passages: Sequence[Passage]) -> Self:
        scorer = bm25s.BM25(k1=1.2, b=0.6)
        # bm25s cannot index a corpus without a word, so a passage that has none gets one that no query holds.
        scorer.index([stems(searchable(passage)) or ["_"] for passage in passages], show_progress=False)
        return cls(scorer)

    @classmethod
    def load(cls, index: Path) -> Self:
        return cls(bm25s.BM25.load(index / _FOLDER, show_progress=False))

    @staticmethod
    def is_current(index: Path) -> bool:
        """Format 1 had no keywords within Chinese or Japanese."""
        return bool(json.loads((index / "manifest.json").read_bytes())["format"] == INDEX_FORMAT)

    def save(self, index: Path) -> None:
        self._scorer.save(index / _FOLDER, show_progress=False)

    def ranked(self, text: str) -> Iterator[tuple[int, float]]:
        """The row and score of each passage that shares a word with `text`: best first, then in reading order."""
        if words := list(dict.fromkeys(stems(text))):
            scores = self._scorer.get_scores(words)
            matches = np.flatnonzero(scores)
            for row in matches[np.argsort(-scores[matches], kind="stable")].tolist():
                yield row, float(scores[row])
