"""Fetches the articles of each source. A source that fails keeps the articles it had, and the others carry on."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from replydesk.domain.deadline import Deadline
from replydesk.domain.documents import Document, Library
from replydesk.domain.errors import UserError
from replydesk.domain.quantities import counted
from replydesk.domain.record import Frozen
from replydesk.domain.settings import Settings
from replydesk.domain.source_state import Page, RejectedArticles, SourcePages, article_version
from replydesk.runtime.services import Services
from replydesk.store.releases import Inputs
from replydesk_admin.ingest.folder import READER_VERSION
from replydesk_admin.ingest.sources.job import Fetched, FetchFailed, SyncJob
from replydesk_admin.progress import SILENT, Progress

_MAX_NOTES_SHOWN = 20

Articles = dict[str, Document]


class SyncReport(Frozen):
    """What a sync changed in one source, compared with the live release."""

    source: str
    articles: int
    added: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    held: tuple[str, ...] = ()
    """The articles that were not updated, because a rollback undid this version of them."""
    notes: tuple[str, ...] = ()
    error: str | None = None

    def show_problems(self, progress: Progress) -> None:
        warnings = list(self.notes[:_MAX_NOTES_SHOWN])
        if len(self.notes) > _MAX_NOTES_SHOWN:
            warnings.append(f"`kb sync --json` has {counted(len(self.notes) - _MAX_NOTES_SHOWN, 'more note')}.")
        if self.held:
            warnings.append(
                f"Articles that stay as a rollback left them: {len(self.held)}. `kb sync --force` takes them."
            )
        for warning in warnings:
            progress.remark(f"{self.source}: {warning}", "yellow")
        if self.error:
            progress.remark(f"{self.source} failed: {self.error}", "red")


@dataclass
class Sync:
    """One sync of all sources. Call `fetch`, then pass `change` to a Builder, and then call `finish`."""

    services: Services
    settings: Settings
    local: bool
    kb: Path | None = None
    """The knowledge folder on this machine. Without it, sources of kind `folder` are not fetched."""
    force: bool = False
    seconds: float = 1800
    """The time limit for fetching each source."""
    progress: Progress = SILENT
    _articles: dict[str, Articles] = field(default_factory=dict)
    _inputs: dict[str, str] = field(default_factory=dict)
    """The name of the stored input with each source's fetched articles."""
    _completed: list[str] = field(default_factory=list)
    """The sources whose fetch ran to its end."""

    def fetch(self) -> list[SyncReport]:
        return [self._fetch(name) for name, source in self.settings.sources.items() if source.url or self.kb]

    def has(self, name: str) -> bool:
        """Whether this sync has fetched the source successfully."""
        return name in self._articles

    def fetch_outdated(self) -> None:
        """Fetches only the sources that a publish needs, and raises UserError if one that it cannot do without fails.

        It needs sources that are new or whose settings changed, and `folder` sources, which the publish function cannot
        read. It also tries those that an older reader parsed, which may hold text that is now left out as internal.
        """
        for name, source in self.settings.sources.items():
            if source.path or self.services.sources.status(name).source != source:
                self._fetch(name).show_problems(self.progress)
                if not self.has(name):
                    raise UserError(f"Source {name} could not be fetched, so nothing was published. Fix or remove it.")
            elif self.services.sources.pages(name).recipe.partition(" ")[0] not in ("", str(READER_VERSION)):
                self._fetch(name).show_problems(self.progress)
        self.finish()

    def change(self, live: Inputs) -> Inputs:
        """Pass this to a Builder. It puts the fetched articles into the inputs of the live release."""
        if not self._articles:
            return live
        sources = dict(live.sources)
        # A publish or a rollback may have dropped a source since it was fetched.
        current = self.services.inputs.folder(live.folder).settings.sources
        for name, articles in self._articles.items():
            if current.get(name) == self.settings.sources[name]:
                if held := self._held_by_rollback(name, articles):
                    sources[name] = self._store_articles(
                        _keep_held(articles, self.services.inputs.articles_by_path(sources.get(name)), held)
                    )
                else:
                    sources[name] = self._inputs[name]
        return live.model_copy(update={"sources": sources})

    def finish(self) -> None:
        """Marks the completely fetched sources as fresh. Call this only once their articles are in a release."""
        for name in self._completed:
            status = self.services.sources.status(name)
            self.services.sources.set_status(name, status.model_copy(update={"fetched_at": self.services.now()}))

    def _fetch(self, name: str) -> SyncReport:
        services, source = self.services, self.settings.sources[name]
        status, release = services.sources.status(name), services.releases.live()
        live = services.inputs.articles_by_path(release.manifest.built_from.sources.get(name) if release else None)
        recipe = f"{READER_VERSION} {self.settings.company} {source.model_dump_json()}"
        before = services.sources.pages(name)
        known = (
            before.pages
            if before.recipe == recipe and not self.force
            else _without_change_markers(before, status.source == source)
        )
        deadline = Deadline(self.seconds)
        job = SyncJob(
            name, self.settings, known, services.now(), deadline, self.progress, self.local, self.kb, self.force
        )
        try:
            fetched: Fetched = importlib.import_module(f"{__package__}.sources.{source.kind}").fetch(job)
            articles = _unique_articles(fetched)
            if status.source == source and not self.force:
                _refuse_mass_removal(_still_public(before, fetched), articles)
        except FetchFailed as failure:
            services.sources.set_status(name, status.model_copy(update={"error": str(failure)}))
            return SyncReport(source=name, articles=len(live), error=f"{failure} Nothing of this source was changed.")

        held = [] if self.force else self._held_by_rollback(name, articles)
        services.sources.set_rejected(
            name, RejectedArticles(versions={path: article_version(articles.get(path)) for path in held})
        )
        services.sources.set_pages(name, SourcePages(recipe=recipe, pages=fetched.pages))
        self._inputs[name] = self._store_articles(articles)
        facts = {
            "source": source,
            "input": self._inputs[name],
            "articles": len(articles),
            "error": fetched.partial_failure,
        }
        services.sources.set_status(name, status.model_copy(update=facts))
        self._articles[name] = articles
        self._completed += [] if fetched.stopped else [name]
        after = _keep_held(articles, live, held)
        return SyncReport(
            source=name,
            articles=len(after),
            added=tuple(sorted(after.keys() - live.keys())),
            changed=tuple(path for path in sorted(after.keys() & live.keys()) if after[path] != live[path]),
            removed=tuple(sorted(live.keys() - after.keys())),
            held=tuple(held),
            notes=(*(note for page in fetched.pages.values() for note in page.internal), *fetched.notes),
            error=fetched.partial_failure,
        )

    def _held_by_rollback(self, name: str, articles: Articles) -> list[str]:
        """The paths of the articles that the source still has in the version that a rollback undid."""
        rejected = self.services.sources.rejected(name).versions
        return [path for path, version in rejected.items() if article_version(articles.get(path)) == version]

    def _store_articles(self, articles: Articles) -> str:
        return self.services.inputs.store(Library(documents=tuple(articles[path] for path in sorted(articles))))


def _without_change_markers(before: SourcePages, same_source: bool) -> dict[str, Page]:
    """Strips what would let a page's fetch be skipped, but keeps its article, to be used if that fetch fails."""
    pages = before.pages if same_source else {}
    return {key: Page(document=page.document, links=page.links, internal=page.internal) for key, page in pages.items()}


def _unique_articles(fetched: Fetched) -> Articles:
    """The fetched articles by path. If a site serves one page at several addresses, only the shortest is kept."""
    documents = sorted(
        filter(None, (page.document for page in fetched.pages.values())), key=lambda x: (len(x.path), x.path)
    )
    originals: dict[object, Document] = {}
    for document in documents:
        originals.setdefault((document.title, *((each.headings, each.text) for each in document.passages)), document)
    if not (originals or any(page.internal for page in fetched.pages.values())):
        raise FetchFailed(
            " ".join(["No article was found.", *fetched.notes[:1], fetched.partial_failure or ""]).strip()
        )
    return {document.path: document for document in originals.values()}


def _still_public(before: SourcePages, fetched: Fetched) -> Articles:
    """The last sync's articles, except those now marked as internal, which must be removed however many they are."""
    marked = {key for key, page in fetched.pages.items() if page.internal and not page.document}
    rest = {key: page for key, page in before.pages.items() if page.document and key not in marked}
    return _unique_articles(Fetched(rest)) if rest else {}


def _refuse_mass_removal(before: Articles, after: Articles) -> None:
    """Fails a fetch that lost over a third of the articles, which usually means a site is down or half deployed."""
    if 3 * (lost := len(before.keys() - after.keys())) > len(before):
        raise FetchFailed(
            f"It would remove {lost} of {counted(len(before), 'article')}, which is over a third. "
            "If they are really gone, an engineer can run `replydesk kb sync --force`."
        )


def _keep_held(fetched: Articles, live: Articles, held: Iterable[str]) -> Articles:
    """The fetched articles, except that those at the `held` paths stay as they are in the live release."""
    choices = fetched | {path: live.get(path) for path in held}
    return {path: document for path, document in choices.items() if document}
