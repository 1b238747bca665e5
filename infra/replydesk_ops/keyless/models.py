"""`Desk.models` on a laptop. Whatever the settings leave out, a chat model or an embedder, the trial stands in for."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from replydesk.domain.documents import Library
from replydesk.domain.dossier import Dossier, Drafted, Earlier, Triage, Turn
from replydesk.domain.message import Email
from replydesk.domain.settings import Provider, Settings
from replydesk.domain.suggestions import Lesson
from replydesk.models.hosted import Embed, Models
from replydesk.store.releases import Release

if TYPE_CHECKING:
    from replydesk.knowledge.embedder import Embedder
    from replydesk.knowledge.search import Searcher


class TrialModels(Models):
    def triage(self, email: Email, history: Sequence[Turn], release: Release, held: Sequence[Earlier] = ()) -> Triage:
        if release.settings.model:
            return super().triage(email, history, release, held)
        return self.glance(email, history, release)

    def glance(self, email: Email, history: Sequence[Turn], release: Release) -> Triage:
        if release.settings.model:
            return super().glance(email, history, release)
        from replydesk_ops.keyless.triage import triage

        return triage(email, history, release)

    def draft(
        self, dossier: Dossier, release: Release, department: str, tools: Path | None, earlier: Sequence[Earlier] = ()
    ) -> Drafted:
        if release.settings.model:
            return super().draft(dossier, release, department, tools, earlier)
        from replydesk_ops.keyless.quoting import quote

        return quote(dossier, release.settings, release.library)

    def lesson(self, asked: Dossier, draft: str | None, reply: str, settings: Settings) -> Lesson | None:
        if settings.model:
            return super().lesson(asked, draft, reply, settings)
        from replydesk_ops.keyless.learning import lesson

        return lesson(asked, draft, reply)

    def embedder(self, provider: Provider | None) -> "Embedder":
        if provider:
            return super().embedder(provider)
        from replydesk_ops.keyless.minilm import MiniLM

        return MiniLM()

    def prepare(self, library: Library, settings: Settings, folder: Path, embed: Embed) -> None:
        from replydesk_ops.keyless import minilm, nearest

        minilm.fetch_models(settings)
        if settings.model is None:
            nearest.learn(library, settings, folder / "routing", embed)

    def _open_index(self, release: Release) -> "Searcher":
        if release.settings.model:
            return super()._open_index(release)
        from replydesk_ops.keyless.search import TrialSearcher

        return TrialSearcher(release.folder("index"), release.settings, self.embedder(release.settings.embedding))
