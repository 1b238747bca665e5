"""Builds a release's index. It is always written from scratch, but only text that has no vector yet is embedded."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replydesk.agent.models import Models
from replydesk.domain.documents import Library
from replydesk.domain.errors import UserError
from replydesk.domain.settings import Provider, Settings
from replydesk.knowledge import index
from replydesk.knowledge.vectors import CompactVectors
from replydesk.knowledge.words import searchable_text
from replydesk_admin.ingest.checkpoints import Checkpoint
from replydesk_admin.ingest.vectors import CachingEmbedder
from replydesk_admin.progress import SILENT, Progress

_PROGRESS_LABEL = "Embedding passages"


class IndexCounts(NamedTuple):
    passages: int
    embedded: int
    """How many passages had to be embedded, because no earlier build had a vector for them."""


def write_index(
    library: Library,
    settings: Settings,
    folder: Path,
    cache: Path,
    models: Models,
    progress: Progress = SILENT,
    earlier: Path | None = None,
    checkpoint: Checkpoint | None = None,
) -> IndexCounts:
    """Writes a release's parts in `folder`: the index, its vectors again for draft, and whatever `models` adds.

    Vectors are reused from `earlier`, which is a writable copy of an index made with the same embedder settings, and
    from the `cache` folder. In Lambda the cache may not survive until the next invocation, so there is a `checkpoint`.
    """
    if not (passages := library.passages):
        raise UserError("The knowledge folder has no text to index. Add a document to a department's folder.")
    vectors = CachingEmbedder(models.embedder(settings.embedding), settings.embedding, cache, progress, checkpoint)
    texts = list(map(searchable_text, passages))
    rows = _reuse_or_embed(texts, earlier, vectors)
    index.write(folder / "index", passages, rows, vectors.model)
    CompactVectors.of(rows).save(folder / "vectors")
    prepare_models(library, settings, folder, cache, models, progress, checkpoint)
    return IndexCounts(len(passages), vectors.embedded)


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
        return CachingEmbedder(models.embedder(provider), provider, cache, progress, checkpoint).of(texts, label)

    models.prepare(library, settings, folder, embed)


def _reuse_or_embed(texts: list[str], earlier: Path | None, vectors: CachingEmbedder) -> NDArray[np.float32]:
    """Returns a vector for each text, taken from the `earlier` index wherever that has one."""
    if earlier is None or (manifest := index.read_manifest(earlier)).embedder != vectors.model:
        return vectors.of(texts, _PROGRESS_LABEL)
    known = index.read_vectors(earlier)
    if missing := [text for text in texts if text not in known]:
        fresh = vectors.of(missing, _PROGRESS_LABEL)
        if fresh.shape[1] != manifest.dimension:
            # The server now runs a different model under the same name, so the earlier vectors are of no use.
            return vectors.of(texts, _PROGRESS_LABEL)
        known.update(zip(missing, fresh, strict=True))
    return np.array([known[text] for text in texts])
