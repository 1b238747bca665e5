"""Finds documents and passages for the drafting model, among those that its department may use."""

from collections.abc import Callable, Iterator
from heapq import nlargest
from typing import TYPE_CHECKING

from replydesk.agent.drafting import excerpts
from replydesk.agent.drafting.overlap import terms
from replydesk.domain.backports import cached_property
from replydesk.domain.context import Passage
from replydesk.domain.documents import Document, Library
from replydesk.domain.settings import SHARED, Settings

if TYPE_CHECKING:
    from replydesk.knowledge.keywords import Keywords


class DocumentSearch:
    """The documents that one department may use. They and their keyword index are loaded only on first use."""

    def __init__(
        self, library: Callable[[], Library], keywords: Callable[[], "Keywords"], settings: Settings, department: str
    ) -> None:
        self._library, self._keywords = library, keywords
        self._folders = None if settings.search == "all" else (department, SHARED)

    @cached_property
    def documents(self) -> dict[str, Document]:
        every = self._library().documents
        return {each.path: each for each in every if self._folders is None or each.folder in self._folders}

    def find(self, name: str) -> Document | None:
        """Find a document by its path, or by a file name or title that no other document has."""
        wanted = name.strip(" /").casefold()
        matches = [
            document
            for path, document in self.documents.items()
            if wanted in (path.casefold(), path.rpartition("/")[2].casefold(), document.title.casefold())
        ]
        return self.documents.get(name) or (matches[0] if len(matches) == 1 else None)

    def under(self, folder: str) -> list[Document]:
        """The documents in this folder and in those below it, or all of them if `folder` is empty."""
        prefix = folder and f"{folder.casefold()}/"
        return [each for path, each in self.documents.items() if path.casefold().startswith(prefix)]

    def paths_like(self, name: str, count: int) -> list[str]:
        wanted = terms(name)
        return nlargest(count, self.documents, key=lambda it: len(wanted & terms(f"{it} {self.documents[it].title}")))

    def search(self, query: str) -> Iterator[Passage]:
        """Yield the passages that match, best first."""
        rows = [passage for document in self._library().documents for passage in document.passages]
        found = (rows[row] for row, _ in self._keywords().ranked(query))
        return (each for each in found if each.document in self.documents)

    def with_governing_lines(self, passage: Passage) -> Passage:
        document = self.documents.get(passage.document)
        return excerpts.with_governing_lines(passage, document) if document else passage

    def still_published(self, cited: Passage) -> list[Passage]:
        """What today's documents still hold of a passage that an earlier reply cited."""
        if not (document := self.documents.get(cited.document)):
            return []
        unchanged = [document.passages[row] for row in excerpts.rows_in(cited, document)]
        return [excerpts.with_governing_lines(each, document) for each in excerpts.joined(unchanged)]
