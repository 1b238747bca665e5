"""A company's documents, once they are read and split into passages. A release stores them as `documents.json`."""

import re

from replydesk.domain.context import Passage
from replydesk.domain.record import Frozen, Record
from replydesk.domain.settings import SHARED


def is_saved_answer(path: str) -> bool:
    """Whether this is the path of a saved answer, such as `answers/3f9a`.

    A department may be called `answers` too, but its files have an extension and its synced articles a source's name.
    """
    return re.fullmatch("answers/[0-9a-f]+", path) is not None


class Document(Frozen):
    path: str
    """The path in the knowledge folder, as in `billing/refunds.md`. The first folder is a department, or `shared`."""
    title: str
    url: str | None = None
    passages: tuple[Passage, ...]
    """The passages, in reading order."""

    @property
    def folder(self) -> str:
        return SHARED if is_saved_answer(self.path) else self.path.partition("/")[0]


class Library(Record):
    """All the documents of a release, or of one of its inputs."""

    documents: tuple[Document, ...]

    @property
    def passages(self) -> list[Passage]:
        """Every passage, in the order in which an index numbers them."""
        return [passage for document in self.documents for passage in document.passages]
