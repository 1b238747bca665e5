"""What is stored about a source, such as a website or a Zendesk help centre, between one sync and the next."""

from datetime import datetime, timedelta

from pydantic import Field

from replydesk.domain import ids
from replydesk.domain.documents import Document
from replydesk.domain.record import Frozen, Record
from replydesk.domain.sources import Source

_STALE_AFTER = timedelta(hours=60)
"""By this time two daily syncs have failed, and the third is due."""


class SourceStatus(Record):
    """How the last sync of a source went."""

    FORMAT = 2

    source: Source | None = None
    """The source's settings when it was last fetched."""
    input: str | None = None
    """The name of the release input that holds the articles from the last fetch."""
    articles: int = 0
    fetched_at: datetime | None = None
    """When a complete fetch last went live."""
    error: str | None = None

    def is_stale(self, now: datetime) -> bool:
        """Whether syncs keep failing. A source that no sync has tried yet is not stale."""
        if self.fetched_at:
            return now - self.fetched_at > _STALE_AFTER
        return self.input is not None or self.error is not None


class Page(Frozen):
    """A page as it was last fetched, with what the next sync needs to tell whether it has changed."""

    document: Document | None = None
    """The page's article, or None if the page has no text of its own."""
    digest: str = ""
    validators: dict[str, str] = Field(default_factory=dict)
    """The conditional request headers, which ask the server to send the page only if it has changed."""
    lastmod: str = ""
    seen_at: datetime | None = None
    links: tuple[str, ...] = ()
    internal: tuple[str, ...] = ()
    """Notes on text that was left out as internal. Every sync reports them, even if it does not read the page again."""


class SourcePages(Record):
    """Every page of a source, as the last sync found it."""

    FORMAT = 2

    recipe: str = ""
    """The reader version and the settings that the pages were read with. If they change, every page is read again."""
    pages: dict[str, Page] = Field(default_factory=dict)


class RejectedArticles(Record):
    """The article versions that a rollback undid. A sync skips each of them until the source changes it again."""

    versions: dict[str, str] = Field(default_factory=dict)
    """The `article_version` of each undone article, by its path."""


def article_version(document: Document | None) -> str:
    """A hash of the article's content, or the empty string for an article that the source does not have."""
    return ids.content_hash(document.model_dump_json().encode()) if document else ""
