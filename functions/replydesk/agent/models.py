"""Everything that the pipeline asks of models. Steps reach it as `Services.models`.

The keyless trial, which has no hosted model, substitutes a subclass. Each method imports its libraries only when it is
called, because each Lambda function's zip holds only the libraries of its own step.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from replydesk.domain.context import DraftResult, EarlierThread, EmailContext, Triage, TriageChoices, Turn
from replydesk.domain.documents import Library
from replydesk.domain.errors import PermanentError
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.saved_answers import SuggestedAnswer
from replydesk.domain.settings import Provider, Settings
from replydesk.store.releases import Release

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

    from replydesk.knowledge.embedder import Embedder
    from replydesk.knowledge.library_search import LibrarySearch
    from replydesk.knowledge.search import Searcher
    from replydesk.tools.functions import Functions

Embed = Callable[[Provider | None, Sequence[str], str], "NDArray[float32]"]
"""Embeds texts while a release is built. It takes the embedding provider, the texts and a progress message."""

_QUERY_SECONDS = 10
"""The longest that a draft waits for the embedder. It then searches by keyword alone."""


class Models:
    def __init__(self) -> None:
        # Two releases are cached, because runs on the old release are still finishing just after a publish.
        self.searcher = lru_cache(maxsize=2)(self._open_index)
        self._library_search = lru_cache(maxsize=2)(self._open_library_search)

    def triage(
        self,
        email: Email,
        history: Sequence[Turn],
        release: Release,
        staff_threads: Sequence[EarlierThread],
        choices: TriageChoices,
    ) -> Triage:
        from replydesk.agent.triage import TriageJob, triage

        sample, actions = release.manifest.sample, release.manifest.actions
        return triage(TriageJob(email, release.settings, history, sample, actions, staff_threads, choices))

    def triage_without_model(self, email: Email, history: Sequence[Turn], release: Release) -> Triage:
        """Triage an email whose outcome code has already decided, without paying for a model call.

        With a hosted model nothing can be found out for free, so the result is empty. The keyless trial overrides this.
        """
        return Triage()

    def draft(
        self,
        context: EmailContext,
        release: Release,
        department: str,
        functions: "Functions",
        earlier: Sequence[EarlierThread] = (),
    ) -> DraftResult:
        from replydesk.agent.drafting.document_search import DocumentSearch
        from replydesk.agent.drafting.job import DraftJob
        from replydesk.agent.drafting.loop import draft_reply

        job = DraftJob(context, release.settings, department, release.manifest.actions, tuple(earlier))
        documents = DocumentSearch(
            lambda: release.library, lambda: self._library_search(release), release.settings, department
        )
        return draft_reply(job, documents, functions)

    def suggested_answer(
        self, asked: EmailContext, draft: str | None, reply: str, settings: Settings
    ) -> SuggestedAnswer | None:
        from replydesk.agent.suggestions import suggested_answer

        return suggested_answer(asked, draft, reply, settings)

    def summarise(self, turns: Sequence[Turn], language: str, settings: Settings) -> str:
        from replydesk.agent.reading_aids import summarise

        return summarise(turns, language, settings)

    def translate(self, turn: Turn, language: str, settings: Settings) -> str:
        from replydesk.agent.reading_aids import translate

        return translate(turn, language, settings)

    def embedder(self, provider: Provider | None) -> "Embedder":
        from replydesk.llm.embedding import make_embedder

        if provider is None:
            raise PermanentError("No embedder is set. Add [embedding] to replydesk.toml.", Reason.MODEL_ERROR)
        return make_embedder(provider)

    def prepare(self, library: Library, settings: Settings, folder: Path, embed: Embed) -> None:
        """Add any files that these models need to the release being built in `folder`. Hosted models need none."""

    def _open_index(self, release: Release) -> "Searcher":
        from replydesk.knowledge.answer_layer import AnswerLayer
        from replydesk.knowledge.search import Searcher

        embedder = self.embedder(release.settings.embedding)
        return Searcher(release.folder("index"), release.settings, embedder, AnswerLayer.of(release))

    def _open_library_search(self, release: Release) -> "LibrarySearch":
        from replydesk.knowledge.library_search import LibrarySearch

        if provider := release.settings.embedding:
            seconds = min(provider.timeout, _QUERY_SECONDS * release.settings.slowness)
            provider = provider.model_copy(update={"timeout": seconds})
        return LibrarySearch.of(release, self.embedder(provider))
