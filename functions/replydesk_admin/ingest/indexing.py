"""Writes the parts of a release: the index of its documents, and the layer of its saved answers.

Each is always written from scratch, but only text that has no vector yet is embedded.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replydesk.agent.models import Models
from replydesk.domain.context import Passage
from replydesk.domain.documents import Library
from replydesk.domain.errors import UserError
from replydesk.domain.settings import Provider, Settings
from replydesk.knowledge.answer_layer import AnswerLayer
from replydesk.knowledge.vectors import CompactVectors
from replydesk.knowledge.words import searchable_text
from replydesk_admin.ingest.checkpoints import Checkpoint
from replydesk_admin.ingest.vectors import CachingEmbedder
from replydesk_admin.progress import Progress

_PROGRESS_LABEL = "Embedding passages"


def write_index(library: Library, folder: Path, embedder: CachingEmbedder, earlier: Path | None = None) -> None:
    """Writes two parts in `folder`: the index, and its vectors again in the form that the draft step reads.

    Vectors are reused from `earlier`, which is a writable copy of an index made with the same embedder settings.
    """
    # Chroma takes seconds to import, and saving an answer does not need it.
    from replydesk.knowledge import index

    if not (passages := library.passages):
        raise UserError("The knowledge folder has no text to index. Add a document to a department's folder.")
    known = index.read_vectors(earlier) if earlier and index.read_manifest(earlier).embedder == embedder.model else {}
    vectors = _reuse_or_embed(passages, known, embedder)
    index.write(folder / "index", passages, vectors, embedder.model)
    CompactVectors.of(vectors).save(folder / "vectors")


def write_answer_layer(
    answers: Library, folder: Path, embedder: CachingEmbedder, earlier: AnswerLayer | None, dimension: int
) -> None:
    """Writes the saved answers' vectors as a part in `folder`, reusing those of an `earlier` layer.

    `dimension` is that of the index's vectors, which these will be compared with.
    """
    known = {}
    if earlier and earlier.vectors.dimension == dimension:
        known = dict(zip(map(searchable_text, earlier.passages), earlier.vectors.rows.astype(np.float32), strict=True))
    vectors = CompactVectors.of(_reuse_or_embed(answers.passages, known, embedder))
    if vectors.dimension != dimension:
        raise UserError(
            f"The index holds vectors of {dimension} numbers, but {embedder.model} now gives {vectors.dimension}. "
            "Name the new model under [embedding], and publish again."
        )
    vectors.save(folder / "answers")


def prepare_models(
    library: Library,
    settings: Settings,
    folder: Path,
    cache: Path,
    models: Models,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
) -> None:
    """Writes the parts that `models` adds to a release, such as keyless mode's classifier, in `folder`."""

    def embed(provider: Provider | None, texts: Sequence[str], label: str) -> NDArray[np.float32]:
        return CachingEmbedder(models.embedder(provider), provider, cache, progress, checkpoint).embed(texts, label)

    models.prepare(library, settings, folder, embed)


def _reuse_or_embed(
    passages: Sequence[Passage], known: Mapping[str, NDArray[np.float32]], embedder: CachingEmbedder
) -> NDArray[np.float32]:
    """Returns a vector for each passage, taken from `known` wherever that has one for its text."""
    texts = list(map(searchable_text, passages))
    if missing := [text for text in texts if text not in known]:
        fresh = embedder.embed(missing, _PROGRESS_LABEL)
        if any(len(vector) != fresh.shape[1] for vector in known.values()):
            # The server now runs a different model under the same name, so the earlier vectors are of no use.
            return embedder.embed(texts, _PROGRESS_LABEL)
        known = {**known, **dict(zip(missing, fresh, strict=True))}
    return np.array([known[text] for text in texts])
