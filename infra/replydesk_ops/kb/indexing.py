"""Builds a release's index, and its keyless classifier."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from replydesk.knowledge import index
from replydesk.knowledge.documents import Library
from replydesk.models.embedding import make_embedder
from replydesk.models.minilm import embed
from replydesk.settings import Settings


class Indexed(NamedTuple):
    passages: int
    embedded: int


def write_index(library: Library, settings: Settings, folder: Path, cache: Path) -> Indexed:
    passages = [passage for document in library.documents for passage in document.passages]
    embedder = make_embedder(settings.embedding)
    vectors = np.array(embedder.get_text_embedding_batch([index.searchable(each) for each in passages]), np.float32)
    index.write(folder / "index", passages, vectors, embedder.model_name)
    if settings.model is None:
        centres = []
        for name, department in settings.departments.items():
            own = [each.text for each in passages if each.document.startswith(name + "/")][:10]
            centre = sum(embed(text) for text in (f"{name} {department.description}", *department.examples, *own))
            centres.append(centre / np.linalg.norm(centre))
        (folder / "routing").mkdir()
        np.savez(folder / "routing" / "classifier.npz", centres=centres, departments=list(settings.departments))
    return Indexed(len(passages), len(passages))
