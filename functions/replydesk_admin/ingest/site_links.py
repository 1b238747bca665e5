"""Works out each document's public URL, so that a reply can link to it and its relative links work in an email."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urljoin, urlsplit

from replydesk.domain.sources import PLACEHOLDER
from replydesk_admin.ingest.reading import ParsedDocument

_MARKDOWN = (".md", ".markdown", ".mdx")
# Files that a site generator turns into pages, whose URLs have no extension.
_RENDERED = (*_MARKDOWN, ".txt")
_PAGES = (*_RENDERED, ".html", ".htm")
_INDEXES = ("index", "_index", "readme")


class SiteLinks:
    """The URLs of a folder's documents on the site that is generated from it. `urls` maps each path to its URL."""

    def __init__(
        self,
        site_url: str | None,
        parsed_files: Mapping[str, ParsedDocument],
        *,
        permalink: str | None = None,
        docusaurus: bool = False,
    ) -> None:
        """`parsed_files` is keyed by each file's path in the folder."""
        self._base = site_url and site_url.rstrip("/") + "/"
        # If the site is served at /docs/ and the files are in docs/, their URLs must not start with /docs/docs/.
        last = urlsplit(self._base or "").path.rstrip("/").rpartition("/")[2]
        self._mount = f"{last}/" if last else ""
        self._permalink = permalink
        self._docusaurus = docusaurus
        self.urls = {path: parsed.url or self._url(path, parsed) for path, parsed in parsed_files.items()}
        self._by_route = {_route(path): url for path, url in self.urls.items()}

    def follow(self, path: str, target: str) -> str | None:
        """Returns the URL for a relative link in the document at `path`, or None if it is unknown."""
        file, _, fragment = target.partition("#")
        named = posixpath.normpath(posixpath.join("/", posixpath.dirname(path), unquote(file))).lstrip("/")
        from_top = unquote(file).lstrip("/").removeprefix(self._mount)
        # Like a site generator, look next to the document first, and then from the site's root.
        for candidate in (named, from_top, self._mount + from_top):
            if url := self._by_route.get(_route(candidate)):
                return f"{url}#{fragment}" if fragment else url
        here = self.urls[path]
        return urljoin(here, target) if self._base and here and not file.lower().endswith(_MARKDOWN) else None

    def _url(self, path: str, parsed: ParsedDocument) -> str | None:
        if not self._base:
            return None
        route, is_index = _route(path), PurePosixPath(path).stem.lower() in _INDEXES
        if self._docusaurus:
            route = re.sub(r"(^|/)\d+[-_.](?=\D)", r"\1", route)
        # The site's permalink pattern does not apply to a page with its own absolute permalink, or to a download such
        # as a PDF.
        if self._permalink and path.lower().endswith(_PAGES) and not parsed.slug.startswith("/"):
            route = _expand_permalink(self._permalink, path, parsed.slug)
        elif slug := parsed.slug or (parsed.page_id if self._docusaurus else ""):
            route = posixpath.join(route if is_index else posixpath.dirname(route), slug).lstrip("/")
        return self._base + quote(unquote("" if f"{route}/" == self._mount else route.removeprefix(self._mount)))


def _expand_permalink(permalink: str, path: str, slug: str) -> str:
    """Expands a permalink pattern such as "/:path/" for one page. The placeholders mean what they do in Jekyll."""
    file = PurePosixPath(path)
    title = slug or re.sub(r"\A\d{4}-\d\d-\d\d-", "", file.stem)
    values = {
        "path": str(file.with_suffix("")),
        "basename": file.stem,
        "name": _slugify(file.stem).lower(),
        "title": re.sub(r"\s+", "-", title),
        "slug": _slugify(title).lower(),
        "output_ext": ".html",
    }
    route = PLACEHOLDER.sub(lambda found: values[found[1]], permalink)
    return re.sub(r"(?:\A|(?<=/))index/?\Z", "", route).lstrip("/")


def _slugify(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).strip("-")


def _route(path: str) -> str:
    """Returns a file's default path on the site: `a/b.md` and `a/b/index.md` both give "a/b"."""
    file = PurePosixPath(path.strip("/") or "index")
    if file.stem.lower() in _INDEXES:
        return posixpath.dirname(str(file))
    return str(file.with_suffix("") if file.suffix.lower() in _RENDERED else file)
