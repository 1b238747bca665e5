"""Where a folder's documents are on the web, so that a reply can link them and their own links work in an email."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urljoin, urlsplit

from replydesk_admin.library.reading import Reading

_RENDERED = (".md", ".markdown", ".mdx", ".txt")
_INDEXES = ("index", "_index", "readme")


class SiteLinks:
    def __init__(self, site_url: str | None, readings: Mapping[str, Reading], *, docusaurus: bool = False) -> None:
        """`readings` are by their paths in the folder."""
        self._base = site_url and site_url.rstrip("/") + "/"
        # A checkout's docs/ folder, served at /docs/, is not at /docs/docs/.
        last = urlsplit(self._base or "").path.rstrip("/").rpartition("/")[2]
        self._mount = f"{last}/" if last else ""
        self._docusaurus = docusaurus
        self.urls = {path: reading.url or self._url(path, reading) for path, reading in readings.items()}
        self._by_route = {_route(path): url for path, url in self.urls.items()}

    def follow(self, path: str, target: str) -> str | None:
        """Where a relative link in a document leads. One to another document goes to that document's own link."""
        file, _, fragment = target.partition("#")
        named = posixpath.normpath(posixpath.join("/", posixpath.dirname(path), unquote(file))).lstrip("/")
        from_top = unquote(file).lstrip("/").removeprefix(self._mount)
        # Site generators look beside the document first, and then from the top.
        for candidate in (named, from_top, self._mount + from_top):
            if url := self._by_route.get(_route(candidate)):
                return f"{url}#{fragment}" if fragment else url
        here = self.urls[path]
        return urljoin(here, target) if self._base and here and not file.lower().endswith(_RENDERED[:3]) else None

    def _url(self, path: str, reading: Reading) -> str | None:
        if not self._base:
            return None
        route, is_index = _route(path), PurePosixPath(path).stem.lower() in _INDEXES
        if self._docusaurus:
            route = re.sub(r"(^|/)\d+[-_.](?=\D)", r"\1", route)
        if slug := reading.slug or (reading.page_id if self._docusaurus else ""):
            route = posixpath.join(route if is_index else posixpath.dirname(route), slug).lstrip("/")
        return self._base + quote(unquote("" if f"{route}/" == self._mount else route.removeprefix(self._mount)))


def _route(path: str) -> str:
    """A file's place on the site, by its name alone."""
    file = PurePosixPath(path.strip("/") or "index")
    if file.stem.lower() in _INDEXES:
        return posixpath.dirname(str(file))
    return str(file.with_suffix("") if file.suffix.lower() in _RENDERED else file)
