"""Finds documents and passages for the drafting model, among those that its department may use."""

from collections.abc import Callable, Iterable, Iterator
from heapq import nlargest
from typing import TYPE_CHECKING

from aws_lambda_powertools import Logger

from replydesk.agent.drafting import excerpts
from replydesk.agent.drafting.overlap import terms
from replydesk.domain.backports import cached_property
from replydesk.domain.context import Passage
from replydesk.domain.documents import Document, Library
from replydesk.domain.errors import StepError
from replydesk.domain.settings import SHARED, Settings

if TYPE_CHECKING:
    from replydesk.knowledge.embedder import Vector
    from replydesk.knowledge.library_search import LibrarySearch


class DocumentSearch:
    """The documents that one department may use. They and their index are loaded only on first use."""

    def __init__(
        self, library: Callable[[], Library], index: Callable[[], "LibrarySearch"], settings: Settings, department: str
    ) -> None:
        self._library, self._index, self._department = library, index, department
        self._folders = None if settings.search == "all" else (department, SHARED)
        self._embedder_failed = False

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

    def search(self, query: str, shown: Iterable[Passage] = ()) -> Iterator[Passage]:
        """Yield the passages that match, best first. One that repeats an earlier one or a `shown` one is left out."""
        from replydesk.knowledge.duplicates import is_duplicate

        if not query.strip():
            return
        found = [each for each in shown if each.document in self.documents]
        own_only = self._folders is not None
        for passage in self._index().ranked(query, self._embed(query), self._department, own_only=own_only):
            if not is_duplicate(passage, found, lambda each: self.documents[each.document].passages):
                found.append(passage)
                yield passage

    def _embed(self, query: str) -> "Vector | None":
        """Once the embedder has failed, the rest of the draft searches by keyword, and does not wait for it again."""
        index = self._index()
        try:
            return None if self._embedder_failed else index.embed(query)
        except StepError as error:
            self._embedder_failed = True
            Logger(utc=True).warning("Searching by keyword alone", extra={"cause": str(error)})
            return None

    def with_governing_lines(self, passage: Passage) -> Passage:
        document = self.documents.get(passage.document)
        return excerpts.with_governing_lines(passage, document) if document else passage

    def still_published(self, cited: Passage) -> list[Passage]:
        """What today's documents still hold of a passage that an earlier reply cited."""
        if not (document := self.documents.get(cited.document)):
            return []
        unchanged = [document.passages[row] for row in excerpts.rows_in(cited, document)]
        return [excerpts.with_governing_lines(each, document) for each in excerpts.join_passages(unchanged)]
