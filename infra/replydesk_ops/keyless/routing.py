"""Routes an email to a department without a chat model.

The classifier is kernel ridge regression over a text's embedding and its character n-grams. It is trained when a
release is built, and solved in closed form, so the same knowledge folder always gives the same classifier.
"""

import math
import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from replydesk.agent.models import Embed
from replydesk.domain.documents import Library
from replydesk.domain.errors import NewerFormat
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.knowledge.formats import INDEX_FORMAT
from replydesk.knowledge.words import searchable_text
from replydesk_ops.keyless.email_body import body_sentences
from replydesk_ops.keyless.minilm import embed
from replydesk_ops.keyless.questions import gist

Floats = NDArray[np.float32]

_FILE = "classifier.npz"
_BUCKETS = 8192
_KERNEL_SHARPNESS = 2
_NGRAM_WEIGHT = 0.2
# An email fits no department if its cosine similarity to every training example is below this.
_MIN_COSINE = 0.12
# Training time grows with the cube of the number of examples.
_MAX_EXAMPLES = 4000
_MAX_PASSAGES_PER_DEPARTMENT = 200
# A department's examples are real customer wording, so the classifier fits them closely. Passages get more slack,
# because they only resemble customers' mail and may cover another department's topic.
_EXAMPLE_SLACK = 0.05
_PASSAGE_SLACK = 0.5


class TrainingExample(NamedTuple):
    department: str
    text: str
    slack: float
    """The ridge penalty for this example. The higher it is, the less closely the classifier fits the example."""


class Classifier(NamedTuple):
    """A trained classifier. Its field names are also the keys in the stored file, so they must not change."""

    departments: NDArray[np.str_]
    vectors: Floats
    by_vector: Floats
    """The weight of each training example's embedding, for each department."""
    rarity: Floats
    """The inverse document frequency of each n-gram bucket."""
    by_spelling: Floats
    """The weight of each n-gram bucket, for each department."""

    @classmethod
    def train(cls, examples: Sequence[TrainingExample], vectors: Floats) -> Self:
        departments, labels = np.unique([example.department for example in examples], return_inverse=True)
        counts = np.array([_ngram_counts(example.text) for example in examples])
        rarity = (1 + np.log((1 + len(counts)) / (1 + np.count_nonzero(counts, axis=0)))).astype(np.float32)
        ngrams = _normalise(counts * rarity)
        similarity = _kernel(vectors @ vectors.T) + _NGRAM_WEIGHT * (ngrams @ ngrams.T)
        targets = np.eye(len(departments))[labels] - 1 / len(departments)
        weights = np.linalg.solve(similarity + np.diag([each.slack for each in examples]), targets).astype(np.float32)
        return cls(departments, vectors, weights, rarity, _NGRAM_WEIGHT * (ngrams.T @ weights))

    def department(self, text: str, vector: Floats) -> str | None:
        if (cosines := self.vectors @ vector).max() < _MIN_COSINE:
            return None
        scores = _kernel(cosines) @ self.by_vector + _normalise(_ngram_counts(text) * self.rarity) @ self.by_spelling
        return str(self.departments[scores.argmax()])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        np.savez(folder / _FILE, format=INDEX_FORMAT, **self._asdict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / _FILE, allow_pickle=False) as stored:
            if (found := int(stored["format"])) > INDEX_FORMAT:
                raise NewerFormat("The stored classifier", found, INDEX_FORMAT)
            return cls(*(stored[field] for field in cls._fields))


def _kernel(cosines: Floats) -> Floats:
    """Turn cosines into similarities that are zero for unrelated texts.

    Otherwise a department would score higher just for having more examples.
    """
    return np.exp(_KERNEL_SHARPNESS * (cosines - 1)) - np.float32(math.exp(-_KERNEL_SHARPNESS))


def _ngram_counts(text: str) -> Floats:
    """Count the text's character n-grams and word pairs in hashed buckets.

    They catch the product names and typos that the embedding misses.
    """
    words = re.findall(r"\w+", text.casefold())
    runs = [f" {word} "[at : at + size] for word in words for size in (3, 4, 5) for at in range(len(word) + 3 - size)]
    pairs = map("_".join, pairwise(words))
    buckets = np.array([zlib.crc32(part.encode()) % _BUCKETS for part in (*runs, *pairs)], np.int64)
    return np.log1p(np.bincount(buckets, minlength=_BUCKETS)).astype(np.float32)


def _normalise(rows: Floats) -> Floats:
    scaled: Floats = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9)
    return scaled


def train_classifier(library: Library, settings: Settings, folder: Path, embed_all: Embed) -> None:
    """Train the classifier on the departments' names, descriptions, examples and documents, and save it in `folder`."""
    if examples := _training_examples(library, settings):
        rows = embed_all(None, [example.text for example in examples], "Learning the departments")
        Classifier.train(examples, rows).save(folder)


def classify(email: Email, settings: Settings, folder: Path) -> str | None:
    """Return the email's department, or None if the email is empty or resembles no department's mail."""
    if len(settings.departments) < 2:
        return next(iter(settings.departments), None)
    if not (text := gist(email.subject, body_sentences(email.new_text or email.text))):
        return None
    classifier = _load_classifier(folder, folder.stat().st_mtime_ns)
    return classifier.department(text, embed(text))


@lru_cache(maxsize=4)
def _load_classifier(folder: Path, _mtime: int) -> Classifier:
    """Load the classifier. `_mtime` is part of the cache key, so a rewritten folder is loaded again."""
    return Classifier.load(folder)


def _training_examples(library: Library, settings: Settings) -> list[TrainingExample]:
    examples = []
    for name, department in settings.departments.items():
        quota = max(1, _MAX_EXAMPLES // len(settings.departments))
        asked = _sample_evenly(list(department.examples), quota)
        passages = [searchable_text(each) for one in library.documents if one.folder == name for each in one.passages]
        named = ": ".join(filter(None, [re.sub(r"[-_]+", " ", name), department.description]))
        examples += [TrainingExample(name, text, _EXAMPLE_SLACK) for text in (named, *asked)]
        max_passages = min(_MAX_PASSAGES_PER_DEPARTMENT, quota - len(asked))
        examples += [TrainingExample(name, text, _PASSAGE_SLACK) for text in _sample_evenly(passages, max_passages)]
    return examples


def _sample_evenly(texts: list[str], limit: int) -> list[str]:
    """Return at most `limit` of the texts, evenly spaced."""
    return texts[:: math.ceil(len(texts) / limit)] if texts and limit else []
