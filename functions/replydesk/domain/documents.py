"""A company's documents, once read and split. A release stores them as `documents.json`."""

from replydesk.domain.dossier import Passage
from replydesk.domain.record import Frozen, Record


class Document(Frozen):
    path: str
    """As in `billing/refunds.md`. Its first folder is a department, or `shared`."""
    title: str
    url: str | None = None
    passages: tuple[Passage, ...]
    """In reading order."""

    @property
    def folder(self) -> str:
        return self.path.partition("/")[0]


class Library(Record):
    documents: tuple[Document, ...]
