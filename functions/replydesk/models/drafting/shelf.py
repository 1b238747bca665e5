"""The documents that one thread's model may read and search. It needs no index: draft does not load Chroma."""

import math
from collections import Counter
from collections.abc import Sequence

from replydesk.domain.documents import Document, Library
from replydesk.domain.dossier import Passage
from replydesk.domain.settings import SHARED, Settings
from replydesk.knowledge.words import searchable
from replydesk.models.drafting.overlap import terms

TOP = 4


class Shelf:
    def __init__(self, library: Library, settings: Settings, department: str) -> None:
        everywhere = settings.search == "all"
        self.documents = {
            document.path: document
            for document in library.documents
            if everywhere or document.folder in (department, SHARED)
        }

    def find(self, name: str) -> Document | None:
        """By path, or by a file name or title that only one document has."""
        wanted = name.strip(" /").casefold()
        alike = [
            document
            for path, document in self.documents.items()
            if wanted in (path.casefold(), path.rpartition("/")[2].casefold(), document.title.casefold())
        ]
        return self.documents.get(name) or (alike[0] if len(alike) == 1 else None)

    def search(self, query: str) -> Sequence[Passage]:
        """The passages with most of the query's words, the rarer words counting more."""
        wanted = terms(query)
        passages = [passage for document in self.documents.values() for passage in document.passages]
        found = [wanted & terms(searchable(each)) for each in passages]
        frequency = Counter(term for held in found for term in held)
        scores = [sum(math.log(1 + len(passages) / frequency[term]) for term in held) for held in found]
        best = sorted(range(len(passages)), key=lambda row: (-scores[row], len(passages[row].text)))
        return [passages[row] for row in best[:TOP] if scores[row]]
