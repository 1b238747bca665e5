"""The drafting model's tools for the company's documents: list them, search them and read them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from replydesk.agent.drafting import excerpts
from replydesk.agent.drafting.document_search import DocumentSearch
from replydesk.agent.drafting.sources import Sources
from replydesk.agent.prompting import tagged
from replydesk.domain.context import Passage
from replydesk.domain.documents import Document

MAX_RESULTS = 6
MAX_QUERY = 500
SHORT_DOCUMENT = 1500
"""A search shows the whole of a document that has no more characters than this, which saves a turn to read it."""
MAX_FOLDER_READ = 24_000
"""In characters, for one call."""
DOCUMENTS_PER_PAGE = 150
MAX_SUGGESTED = 10


class DocumentTools:
    """Each method returns the text that the model is sent. What it shows of a document becomes a source."""

    def __init__(self, documents: DocumentSearch, sources: Sources) -> None:
        self._documents, self._sources = documents, sources

    def list_titles(self, folder: str, title_contains: str, page: int) -> str:
        """List the documents in a folder and below it. If they are too many for a page, list its folders instead."""
        folder, words = folder.strip(" /"), title_contains.casefold().split()
        found = [
            each
            for each in self._documents.under(folder)
            if all(word in f"{each.title} {each.path}".casefold() for word in words)
        ]
        if not found:
            return "No document matches. Call list_documents with no arguments to see what there is."
        lines = _titles(found)
        if len(found) > DOCUMENTS_PER_PAGE and not words:
            below = Counter(name for each in found if (name := _folder_of(each)) != folder)
            lines = [f"{name}/ ({count} documents)" for name, count in below.items()]
            lines += _titles([each for each in found if _folder_of(each) == folder])
        start = (page - 1) * DOCUMENTS_PER_PAGE
        shown = lines[start : start + DOCUMENTS_PER_PAGE]
        if not shown:
            return "There is no such page."
        if more := len(lines) - start - len(shown):
            shown.append(f"{more} more lines are on the next pages.")
        return self._sources.show_listing(tagged("documents", "\n".join(shown)))

    def search(self, query: str) -> str:
        return self._sources.show_result(list(islice(self._new_matches(query[:MAX_QUERY]), MAX_RESULTS))) or (
            "Nothing new matches."
        )

    def read(self, name: str) -> str:
        """Show what the model has not seen of a document or a folder, so that a second call shows the next part."""
        cited_by_id = next((passage.document for passage in self._sources.named(name)), name)
        if document := self._documents.find(name) or self._documents.find(cited_by_id):
            shown = self._sources.show_result(self._unseen(document))
        elif name.strip(" /") and (in_folder := self._documents.under(name.strip(" /"))):
            shown = self._sources.show_result([it for each in in_folder for it in self._unseen(each)], MAX_FOLDER_READ)
        else:
            near = ", ".join(self._documents.paths_like(name, MAX_SUGGESTED))
            return f"Error: there is no such document. Use list_documents to find its path. The nearest are: {near}"
        return shown or "You have seen all of it."

    def _new_matches(self, query: str) -> Iterator[Passage]:
        shown_whole = set()
        for passage in self._documents.search(query, self._sources.given):
            if passage.document in shown_whole or self._sources.has_shown(passage):
                continue
            document = self._documents.documents[passage.document]
            if sum(len(each.text) for each in document.passages) <= SHORT_DOCUMENT:
                shown_whole.add(document.path)
                yield from self._unseen(document)
            else:
                yield excerpts.with_governing_lines(passage, document)

    def _unseen(self, document: Document) -> list[Passage]:
        """The excerpts that hold something new. A little is shown twice, so that a document is read in one piece."""
        return [
            excerpts.with_governing_lines(excerpt, document)
            for excerpt in excerpts.join_passages(document.passages)
            if not all(self._sources.has_shown(document.passages[row]) for row in excerpts.rows_in(excerpt, document))
        ]


def _folder_of(document: Document) -> str:
    return document.path.rpartition("/")[0]


def _titles(documents: Sequence[Document]) -> list[str]:
    """A line for each folder, and below it one for each of its documents."""
    lines = []
    for folder, own in groupby(sorted(documents, key=_folder_of), _folder_of):
        lines.append(f"{folder}/")
        lines += [f"  {each.path.rpartition('/')[2]}: {' '.join(each.title.split())[:120]}" for each in own]
    return lines
