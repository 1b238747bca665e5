"""The BM25 keyword part of an index.

The draft step searches keywords too, and its package has no space for Chroma or LlamaIndex, so this imports neither.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import bm25s
import numpy as np
from numpy.typing import NDArray

from replydesk.domain.context import Passage
from replydesk.knowledge.formats import INDEX_FORMAT, MANIFEST_FILE
from replydesk.knowledge.words import searchable_text, stems

_FOLDER = "bm25"
_LENGTH_FILE = "average_length.json"
"""The mean number of keywords in a passage, which bm25s does not keep. Indexes have it since version 0.7.0."""
_K1, _B = 1.2, 0.6


class Keywords:
    FILES = (_FOLDER, MANIFEST_FILE)
    """The only entries of an index's folder that `is_current` and `load` read."""

    def __init__(self, scorer: bm25s.BM25, average_length: float | None, added: Sequence[Passage] = ()) -> None:
        self._scorer, self._average_length = scorer, average_length
        self._added = [Counter(stems(searchable_text(passage))) for passage in added]

    @classmethod
    def of(cls, passages: Sequence[Passage]) -> Self:
        """Builds a keyword index of these passages in memory."""
        # bm25s cannot index a corpus with no words, so a passage that has none gets one that no query contains.
        corpus = [stems(searchable_text(passage)) or ["_"] for passage in passages]
        scorer = bm25s.BM25(k1=_K1, b=_B)
        scorer.index(corpus, create_empty_token=False, show_progress=False)
        return cls(scorer, sum(map(len, corpus)) / len(corpus))

    @classmethod
    def load(cls, index: Path, added: Sequence[Passage] = ()) -> Self:
        """Loads an index's keywords. The `added` passages are searched too, as if they had been indexed last."""
        average_length = json.loads((index / _FOLDER / _LENGTH_FILE).read_bytes()) if added else None
        return cls(bm25s.BM25.load(index / _FOLDER, show_progress=False), average_length, added)

    @staticmethod
    def is_current(index: Path) -> bool:
        """Whether the stored keywords can be used as they are. Format 1 had none for Chinese or Japanese text."""
        return bool(json.loads((index / MANIFEST_FILE).read_bytes())["format"] == INDEX_FORMAT)

    def save(self, index: Path) -> None:
        self._scorer.save(index / _FOLDER, show_progress=False)
        (index / _FOLDER / _LENGTH_FILE).write_text(json.dumps(self._average_length), encoding="utf-8")

    def ranked(self, text: str) -> Iterator[tuple[int, float]]:
        """Yields the position and score of each passage that shares a word with `text`, best first.

        A position counts passages in the order in which they were indexed. Passages that tie stay in that order.
        """
        if words := list(dict.fromkeys(stems(text))):
            scores = np.sum([*map(self._with_added, words)], axis=0) if self._added else self._scorer.get_scores(words)
            matches = np.flatnonzero(scores)
            for position in matches[np.argsort(-scores[matches], kind="stable")].tolist():
                yield position, float(scores[position])

    def _with_added(self, word: str) -> NDArray[np.float64]:
        """One word's scores in the indexed passages and then in the added ones, by the formula that bm25s uses.

        The stored scores are corrected for how rare the word is among all of the passages. The average length stays
        that of the indexed ones, which is the only difference from an index of them all.
        """
        indexed = self._scorer.get_scores([word])
        counts = np.array([each[word] for each in self._added])
        lengths = np.array([each.total() for each in self._added]) / self._average_length
        matches = int(np.count_nonzero(indexed))
        idf = _idf(matches + int(np.count_nonzero(counts)), len(indexed) + len(counts))
        added = counts / (counts + _K1 * (1 - _B + _B * lengths))
        return np.concatenate([indexed * idf / _idf(matches, len(indexed)), added * idf])


def _idf(matches: int, passages: int) -> float:
    """BM25's inverse document frequency, as Lucene and bm25s define it."""
    return math.log(1 + (passages - matches + 0.5) / (matches + 0.5))
