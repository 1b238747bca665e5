"""The local stack's `Services.models`, which falls back to keyless mode.

If the settings name no chat model or no embedder, a keyless model is used in its place.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from replydesk.agent.models import Embed, Models
from replydesk.domain.context import DraftResult, EarlierThread, EmailContext, Triage, TriageChoices, Turn
from replydesk.domain.documents import Library
from replydesk.domain.message import Email
from replydesk.domain.saved_answers import SuggestedAnswer
from replydesk.domain.settings import Provider, Settings
from replydesk.store.releases import Release
from replydesk.tools.functions import Functions

if TYPE_CHECKING:
    from replydesk.knowledge.embedder import Embedder
    from replydesk.knowledge.search import Searcher


class KeylessModels(Models):
    def triage(
        self,
        email: Email,
        history: Sequence[Turn],
        release: Release,
        staff_threads: Sequence[EarlierThread],
        choices: TriageChoices,
    ) -> Triage:
        if release.settings.model:
            return super().triage(email, history, release, staff_threads, choices)
        return self.triage_without_model(email, history, release)

    def triage_without_model(self, email: Email, history: Sequence[Turn], release: Release) -> Triage:
        if release.settings.model:
            return super().triage_without_model(email, history, release)
        from replydesk_ops.keyless.triage import triage

        return triage(email, history, release)

    def draft(
        self,
        context: EmailContext,
        release: Release,
        department: str,
        functions: Functions,
        earlier: Sequence[EarlierThread] = (),
    ) -> DraftResult:
        if release.settings.model:
            return super().draft(context, release, department, functions, earlier)
        from replydesk_ops.keyless.quoting import quote

        return quote(context, release.settings, release.library)

    def suggested_answer(
        self, asked: EmailContext, draft: str | None, reply: str, settings: Settings
    ) -> SuggestedAnswer | None:
        if settings.model:
            return super().suggested_answer(asked, draft, reply, settings)
        from replydesk_ops.keyless.suggestions import suggested_answer

        return suggested_answer(asked, draft, reply)

    def embedder(self, provider: Provider | None) -> "Embedder":
        if provider:
            return super().embedder(provider)
        from replydesk_ops.keyless.minilm import MiniLM

        return MiniLM()

    def prepare(self, library: Library, settings: Settings, folder: Path, embed: Embed) -> None:
        from replydesk_ops.keyless import minilm, routing

        minilm.fetch_models(settings)
        if settings.model is None:
            routing.train_classifier(library, settings, folder / "routing", embed)

    def _open_index(self, release: Release) -> "Searcher":
        if release.settings.model:
            return super()._open_index(release)
        from replydesk.knowledge.answer_layer import AnswerLayer
        from replydesk_ops.keyless.search import KeylessSearcher

        embedder = self.embedder(release.settings.embedding)
        return KeylessSearcher(release.folder("index"), release.settings, embedder, AnswerLayer.of(release))
