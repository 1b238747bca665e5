"""A release's saved answers, which are stored apart from its index so that saving one does not cost a new index.

A search treats them as the index's last rows, and scores them as if they had been indexed with the documents.
"""

from typing import NamedTuple, Self

from replydesk.domain.context import Passage
from replydesk.knowledge.vectors import CompactVectors
from replydesk.store.releases import Release


class AnswerLayer(NamedTuple):
    passages: list[Passage]
    vectors: CompactVectors

    @classmethod
    def of(cls, release: Release) -> Self | None:
        """Downloads the release's layer. It has none if it has no saved answers, or if they are in its index."""
        if not (passages := release.layered_answers.passages):
            return None
        with release.extract("answers") as folder:
            return cls(passages, CompactVectors.load(folder))
