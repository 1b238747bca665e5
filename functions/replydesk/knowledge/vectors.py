"""A compact copy of passages' vectors, which is searched with NumPy alone.

Each number is rounded to one byte, so 50,000 passages of 1,024 numbers take 51 MB. That moves a cosine similarity by
less than 0.01.
"""

from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from replydesk.knowledge.embedder import Vector

_FILE = "vectors.npy"


class CompactVectors:
    """Row i is the vector of passage i. Only its direction is kept, which is all that a cosine needs."""

    def __init__(self, rows: NDArray[np.int8]) -> None:
        self.rows = rows
        self.dimension: int = rows.shape[1]
        self._lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float32))

    @classmethod
    def of(cls, vectors: NDArray[np.float32]) -> Self:
        return cls(np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))).astype(np.int8))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(np.load(folder / _FILE, allow_pickle=False))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        np.save(folder / _FILE, self.rows)

    def followed_by(self, other: Self) -> Self:
        return type(self)(np.concatenate([self.rows, other.rows]))

    def similarities(self, vector: Vector) -> NDArray[np.float32]:
        """The cosine similarity of each row to `vector`."""
        query = np.array(vector, np.float32)
        # Unlike `@`, einsum converts the bytes to floats a few at a time, and so needs no copy four times their size.
        products = np.einsum("ij,j->i", self.rows, query / np.linalg.norm(query))
        cosines: NDArray[np.float32] = products / self._lengths
        return cosines
