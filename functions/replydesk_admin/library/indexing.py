"""Builds a release's index."""

from pathlib import Path
from typing import NamedTuple

from replydesk.domain.documents import Library
from replydesk.domain.errors import UserError
from replydesk.domain.settings import Provider, Settings
from replydesk.knowledge import index
from replydesk.knowledge.words import searchable
from replydesk.models.hosted import Models
from replydesk_admin.library.vectors import Vectors
from replydesk_admin.progress import SILENT, Progress


class Indexed(NamedTuple):
    passages: int
    embedded: int
    """The passages that no earlier build had embedded."""


def write_index(
    library: Library, settings: Settings, folder: Path, cache: Path, models: Models, progress: Progress = SILENT
) -> Indexed:
    """Writes the parts of a release in `folder`, closed and ready to copy. `cache` outlives builds."""

    def vectors(provider: Provider | None) -> Vectors:
        return Vectors(models.embedder(provider), provider, cache, progress)

    passages = [passage for document in library.documents for passage in document.passages]
    if not passages:
        raise UserError("The knowledge folder has no text to index. Add a document to a department's folder.")
    ours = vectors(settings.embedding)
    rows = ours.of([searchable(passage) for passage in passages], "Embedding passages")
    index.write(folder / "index", passages, rows, ours.model)
    models.prepare(library, settings, folder, lambda provider, texts, doing: vectors(provider).of(texts, doing))
    return Indexed(len(passages), ours.embedded)
