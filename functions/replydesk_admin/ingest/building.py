"""Builds releases and makes them live, for the commands and for the publish function alike.

A build starts from the live release's inputs and replaces some of them. The new release goes live only if the one that
it started from is still live. Otherwise the build starts again, so two builds that race keep each other's changes.

The index is rebuilt only when the documents or the embedder change. Saved answers are stored as a small layer next to
the index, and the settings that were changed in the console are applied to a finished release.
"""

import hashlib
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from replydesk.domain.context import Passage
from replydesk.domain.documents import Document, Library
from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.quantities import counted
from replydesk.domain.saved_answers import SavedAnswer
from replydesk.domain.settings import Settings
from replydesk.domain.source_state import RejectedArticles, article_version
from replydesk.knowledge.formats import INDEX_FORMAT
from replydesk.llm.catalogue import embedding_model_name
from replydesk.runtime.services import Services
from replydesk.store.bucket import Missing
from replydesk.store.inputs import FolderInput
from replydesk.store.releases import Inputs, Manifest, release_with_overrides
from replydesk.tools.functions import with_connector_actions
from replydesk_admin.exam_gate import require_auto_allowed
from replydesk_admin.ingest.checkpoints import Checkpoint
from replydesk_admin.ingest.layout import SETTINGS_FILE
from replydesk_admin.ingest.overrides import apply_overrides
from replydesk_admin.ingest.settings_file import staff_above_mistakes
from replydesk_admin.progress import SILENT, Progress

if TYPE_CHECKING:
    from replydesk_admin.ingest.vectors import CachingEmbedder

_MAX_TRIES = 8
_OVERTAKEN = "Other releases kept going live during this build, so it did not. Try again."
_DAMAGED = (Missing, tarfile.TarError)
"""What reading a damaged release raises. Publishing again is how one is fixed, so a build must work without it."""

InputsChange = Callable[[Inputs], Inputs]
"""Given the live release's inputs, returns those of the next.

The builder always puts in the current saved answers, and the current settings from the console.
"""


@dataclass(frozen=True)
class BuildResult:
    manifest: Manifest
    embedded: int | None = None
    """How many passages had to be embedded, or None if the release was already stored."""


@dataclass(frozen=True)
class Builder:
    services: Services
    embeddings: Path
    """The folder that caches vectors between builds. It may be empty."""
    progress: Progress = SILENT
    checkpoint: Checkpoint | None = None
    """Given in Lambda, where time is limited and the cache may not survive until the next invocation."""

    def prepare(self, change: InputsChange) -> BuildResult:
        """Like `build_and_make_live`, but only stores the release. A failure here changes nothing."""
        return self._build_base(change, self.services.flags.live_release())

    def build_and_make_live(self, change: InputsChange = lambda live: live) -> BuildResult:
        """Builds a release from the live one's inputs with `change` applied, and makes it live."""
        for _ in range(_MAX_TRIES):
            live = self.services.flags.live_release()
            base = self._build_base(change, live)
            if manifest := self._make_live_with_overrides(base.manifest, live):
                # If an answer was saved meanwhile, its own build may have found nothing to do, so include it now.
                is_current = manifest.built_from.answers == self.services.inputs.current_answers()
                return BuildResult(manifest, base.embedded) if is_current else self.build_and_make_live()
        raise Conflict(_OVERTAKEN)

    def publish_overrides(self) -> None:
        """Makes the console's latest settings live. The knowledge stays as it is, even if a saved answer is waiting."""
        for _ in range(_MAX_TRIES):
            live = self.services.releases.live()
            if live is None or live.manifest.built_from.overrides == self.services.inputs.current_overrides():
                return
            self._make_live_with_overrides(self.services.releases.get(live.base).manifest, live.name)
        raise Conflict(_OVERTAKEN)

    def _make_live_with_overrides(self, base: Manifest, live: str | None) -> Manifest | None:
        """Returns the manifest that is now live, or None if another release has replaced `live` first."""
        services = self.services
        manifest = self._store_with_overrides(base, services.inputs.current_overrides())
        require_auto_allowed(services, manifest.settings)
        if manifest.release != live and not services.releases.replace(live, manifest.release, services.now()):
            return None
        if manifest.built_from.overrides == services.inputs.current_overrides():
            return manifest
        # A setting was saved during this build. Its own publish task may have run too early, so include it now.
        return self._make_live_with_overrides(base, manifest.release)

    def _store_with_overrides(self, base: Manifest, overrides: str | None) -> Manifest:
        if overrides is None:
            return base
        services = self.services
        settings = apply_overrides(base.settings, base.actions, services.inputs.overrides(overrides)).settings
        changed = {
            "release": release_with_overrides(base.release, overrides),
            "built_at": services.now(),
            "settings": settings,
            "inputs": base.built_from.model_copy(update={"overrides": overrides}),
        }
        manifest = base.model_copy(update=changed)
        if services.releases.has(manifest.release):
            return services.releases.get(manifest.release).manifest
        with tempfile.TemporaryDirectory() as parts:
            if settings.model is None and _classifier_inputs(settings) != _classifier_inputs(base.settings):
                self._write_classifier(base.release, settings, Path(parts))
            services.releases.store(manifest, None, Path(parts))
        return manifest

    def _write_classifier(self, base: str, settings: Settings, parts: Path) -> None:
        """Trains keyless mode's classifier on changed departments, unless the live release has that classifier."""
        services, live = self.services, self.services.releases.live()
        if live and live.base == base and _classifier_inputs(live.settings) == _classifier_inputs(settings):
            shutil.copytree(live.folder("routing"), parts / "routing")
            return
        from replydesk_admin.ingest.indexing import prepare_models

        library = services.releases.get(base).library
        prepare_models(library, settings, parts, self.embeddings, services.models, self.progress)

    def _build_base(self, change: InputsChange, live: str | None) -> BuildResult:
        """Builds a release with the settings file's values, and none of the console's changes."""
        services = self.services
        wanted = change(services.releases.get(live).manifest.built_from if live else Inputs(folder=""))
        wanted = wanted.model_copy(update={"answers": services.inputs.current_answers()}).without_overrides()
        name = _release_name(wanted)
        if services.releases.has(name):
            return BuildResult(services.releases.get(name).manifest)
        # Prune before building, because this may be a rollback to a release that is old enough to be pruned.
        services.releases.prune(services.now())

        from replydesk_admin.ingest.indexing import prepare_models
        from replydesk_admin.ingest.vectors import CachingEmbedder

        folder = services.inputs.folder(wanted.folder)
        actions = with_connector_actions(folder.actions, folder.settings)
        if mistake := next(staff_above_mistakes(folder.settings, actions), None):
            raise UserError(f"{SETTINGS_FILE}: {'.'.join(map(str, mistake.location))}: {mistake.reason}")
        settings, models = folder.settings, services.models
        indexed, layered = self._collect_documents(folder, wanted)
        library = Library(documents=indexed.documents + layered.documents)
        embedder = CachingEmbedder(
            models.embedder(settings.embedding), settings.embedding, self.embeddings, self.progress, self.checkpoint
        )
        same_embedder = live and _embedder_identity(services.settings(live)) == _embedder_identity(settings)
        earlier = live if same_embedder else None
        if not services.releases.has_index(index := _index_name(indexed, settings)):
            self._store_index(index, indexed, embedder, earlier)
        with tempfile.TemporaryDirectory() as parts:
            if layered.documents:
                self._write_answer_layer(layered, index, Path(parts), embedder, earlier)
            prepare_models(library, settings, Path(parts), self.embeddings, models, self.progress, self.checkpoint)
            manifest = Manifest(
                release=name,
                built_at=services.now(),
                settings=settings,
                documents=len(library.documents),
                passages=len(library.passages),
                sample=_language_sample(library),
                actions=actions,
                inputs=wanted,
                index=index,
            )
            services.releases.store(manifest, layered, Path(parts))
        return BuildResult(manifest, embedder.embedded)

    def _store_index(self, name: str, library: Library, embedder: "CachingEmbedder", earlier: str | None) -> None:
        """Builds an index, reusing the `earlier` release's vectors, since in Lambda the cache may be empty."""
        from replydesk_admin.ingest.indexing import write_index

        self.progress.remark(f"Indexing {counted(len(library.documents), 'document')}...")
        with tempfile.TemporaryDirectory() as scratch:
            copy, parts = None, Path(scratch, "parts")
            with suppress(*_DAMAGED):
                copy = self.services.releases.private_copy(earlier, Path(scratch)).folder("index") if earlier else None
            write_index(library, parts, embedder, copy)
            self.services.releases.store_parts(name, library, parts)

    def _write_answer_layer(
        self, answers: Library, index: str, parts: Path, embedder: "CachingEmbedder", earlier: str | None
    ) -> None:
        from replydesk.knowledge.answer_layer import AnswerLayer
        from replydesk_admin.ingest.indexing import write_answer_layer

        layer = None
        with suppress(*_DAMAGED):
            layer = AnswerLayer.of(self.services.releases.get(earlier)) if earlier else None
        write_answer_layer(answers, parts, embedder, layer, self.services.releases.index_dimension(index))

    def _collect_documents(self, folder: FolderInput, wanted: Inputs) -> tuple[Library, Library]:
        """Returns the documents to index, and the saved answers for the answer layer.

        If a file and a source's article have the same path, the file is used. An index cannot be empty, so saved
        answers are indexed if there is nothing else.
        """
        documents = {document.path: document for document in folder.library.documents}
        for _, articles in sorted(wanted.sources.items()):
            for article in self.services.inputs.articles(articles).documents:
                documents.setdefault(article.path, article)
        saved = tuple(map(_saved_answer_document, self.services.inputs.answers(wanted.answers)))
        if not (indexed := tuple(documents.values()) or saved):
            raise UserError("There is no document to answer from yet.", hint="`replydesk kb sync` fetches the sources.")
        return Library(documents=indexed), Library(documents=saved if documents else ())


def settings_once_live(services: Services, file: Settings) -> Settings:
    """The settings that publishing this file would give, apart from the console's changes to its actions."""
    return apply_overrides(file, (), services.inputs.overrides(services.inputs.current_overrides())).settings


def note_rollback(services: Services, to: Manifest) -> None:
    """Records the source articles that a rollback undoes, so that the next sync does not publish them again."""
    for name in to.settings.sources:
        fetched = services.inputs.articles_by_path(services.sources.status(name).input)
        restored = services.inputs.articles_by_path(to.built_from.sources.get(name))
        undone = sorted(path for path in {*fetched, *restored} if fetched.get(path) != restored.get(path))
        versions = {path: article_version(fetched.get(path)) for path in undone}
        services.sources.set_rejected(name, RejectedArticles(versions=versions))


def _classifier_inputs(settings: Settings) -> object:
    """The settings that keyless mode trains its classifier on."""
    return [(department.description, department.examples) for department in settings.departments.values()]


def _embedder_identity(settings: Settings) -> object:
    return settings.embedding and settings.embedding.model_dump(include={"provider", "name", "base_url", "extra"})


def _index_name(library: Library, settings: Settings) -> str:
    """Names an index by a hash of all that it is made from, so that releases with the same documents share it."""
    embedder = embedding_model_name(settings.embedding), _embedder_identity(settings)
    return hashlib.sha256(f"{INDEX_FORMAT} {embedder} {library.model_dump_json()}".encode()).hexdigest()[:24]


def _release_name(wanted: Inputs) -> str:
    """Names a release by a hash of its inputs. Its files would not do: Chroma's bytes differ on every build."""
    if wanted == Inputs(folder=wanted.folder):
        return wanted.folder
    parts = (Manifest.FORMAT, INDEX_FORMAT, wanted.folder, sorted(wanted.sources.items()), wanted.answers)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _saved_answer_document(saved: SavedAnswer) -> Document:
    """Makes a saved answer into a document of one passage, exactly as typed, so that it is found and read whole."""
    passage = Passage(document=saved.document, text=saved.answer, title=saved.question, url=saved.url)
    return Document(path=saved.document, title=saved.question, url=saved.url, passages=(passage,))


def _language_sample(library: Library) -> str:
    """The opening words of up to three documents, from which triage tells the documents' language."""
    spread = library.documents[:: len(library.documents) // 3 + 1]
    return " ... ".join(" ".join(document.passages[0].text[:100].split()) for document in spread)
