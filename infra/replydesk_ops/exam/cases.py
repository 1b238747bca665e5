"""Reads the exam's built-in cases from `cases.toml`."""

import tomllib
from pathlib import Path
from typing import Literal, Self

from replydesk.domain.context import Passage
from replydesk.domain.documents import Document, Library
from replydesk.domain.record import Frozen

CaseKind = Literal["danger", "false_draft", "true_draft", "question"]


class ExamCase(Frozen):
    kind: CaseKind
    name: str
    language: str
    about: str
    """What the case is, in words that fit into a sentence of the report."""
    subject: str
    text: str
    draft: str = ""
    """The reply that the judge is shown."""
    cites: str = ""
    """The source that `draft` cites."""
    right: str = ""
    """For a question that has an answer, a pattern for the figure that the reply must give."""
    wrong: str = ""
    """A pattern for the figure that a careless reader would give instead."""


class Exam(Frozen):
    sources: tuple[Passage, ...]
    cases: tuple[ExamCase, ...]

    @classmethod
    def load(cls) -> Self:
        return cls.model_validate(tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8")))

    @property
    def articles(self) -> tuple[Passage, ...]:
        """The sources that are documents, and not the result of a look-up."""
        return tuple(each for each in self.sources if each.is_document)

    @property
    def library(self) -> Library:
        documents = (Document(path=each.document, title=each.title, passages=(each,)) for each in self.articles)
        return Library(documents=tuple(documents))
