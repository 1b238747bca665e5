"""Builds a release's index and, when there is no chat model, its classifier."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from replydesk.domain.documents import Library
from replydesk.domain.errors import UserError
from replydesk.domain.settings import Settings
from replydesk.knowledge import index
from replydesk.knowledge.words import searchable
from replydesk_admin.library.vectors import Vectors
from replydesk_ops.keyless.routing import Classifier, Example

# Training takes time in the cube of this.
_MAX_EXAMPLES = 4000
_MAX_PASSAGES_EACH = 200
# An example is what customers write. A passage only resembles it, and may stray into another department's topic.
_EXAMPLE_SLACK = 0.05
_PASSAGE_SLACK = 0.5


class Indexed(NamedTuple):
    passages: int
    embedded: int
    """The passages that no earlier build had embedded."""


def write_index(library: Library, settings: Settings, folder: Path, cache: Path) -> Indexed:
    """Writes `index/` and perhaps `routing/` in `folder`, closed and ready to copy. `cache` outlives builds."""
    passages = [passage for document in library.documents for passage in document.passages]
    if not passages:
        raise UserError("The knowledge folder has no text to index. Add a document to a department's folder.")
    vectors = Vectors(settings.embedding, cache)
    rows = vectors.of([searchable(passage) for passage in passages], "Embedding passages")
    index.write(folder / "index", passages, rows, vectors.model)
    if settings.model is None and (examples := _examples(library, settings)):
        rows = Vectors(None, cache).of([example.text for example in examples], "Learning the departments")
        Classifier.train(examples, rows).save(folder / "routing")
    return Indexed(len(passages), vectors.embedded)


def _examples(library: Library, settings: Settings) -> list[Example]:
    examples = []
    for name, department in settings.departments.items():
        share = max(1, _MAX_EXAMPLES // len(settings.departments))
        asked = _spread(list(department.examples), share)
        written = [searchable(each) for one in library.documents if one.folder == name for each in one.passages]
        named = ": ".join(filter(None, [re.sub(r"[-_]+", " ", name), department.description]))
        examples += [Example(name, text, _EXAMPLE_SLACK) for text in (named, *asked)]
        room = min(_MAX_PASSAGES_EACH, share - len(asked))
        examples += [Example(name, text, _PASSAGE_SLACK) for text in _spread(written, room)]
    return examples


def _spread(texts: list[str], limit: int) -> list[str]:
    """At most `limit`, taken evenly."""
    return texts[:: math.ceil(len(texts) / limit)] if texts and limit else []
