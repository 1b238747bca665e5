"""Lists the pages in a sitemap, or in an index of sitemaps."""

import zlib
from xml.etree import ElementTree

from replydesk_admin.ingest.sources.job import FetchFailed
from replydesk_admin.ingest.sources.web import LIST_MIB, Host, WebResponse

_MAX_SITEMAPS = 200


def list_pages(first: WebResponse, host: Host) -> dict[str, str]:
    """Returns each page's URL with its `lastmod`, or "".

    Any failure raises FetchFailed, because a partial list would make the sync remove the missing pages.
    """
    pages: dict[str, str] = {}
    sitemaps = [first.url]
    for url in sitemaps:
        root = _parse_sitemap(first if url == first.url else host.get(url, max_mib=LIST_MIB))
        entries = {
            _upgrade_to_https(_text(entry, "loc"), url): _text(entry, "lastmod")
            for entry in root
            if _text(entry, "loc")
        }
        if root.tag.endswith("urlset"):
            pages |= entries
        else:
            sitemaps += [each for each in entries if each not in sitemaps]
        if len(sitemaps) > _MAX_SITEMAPS:
            raise FetchFailed(f"{first.url} lists over {_MAX_SITEMAPS} sitemaps. Name the one with your help pages.")
    return pages


def _parse_sitemap(response: WebResponse) -> ElementTree.Element:
    if response.status != 200:
        raise FetchFailed(f"{response.url} answered {response.status}.")
    try:
        is_zipped = response.body.startswith(b"\x1f\x8b")
        body = zlib.decompressobj(31).decompress(response.body, LIST_MIB * 2**20) if is_zipped else response.body
        root = ElementTree.fromstring(body.lstrip())
    except (zlib.error, ElementTree.ParseError, LookupError, ValueError) as error:
        raise FetchFailed(f"{response.url} is not a whole sitemap of under {LIST_MIB} MiB ({error}).") from error
    if not root.tag.endswith(("urlset", "sitemapindex")):
        raise FetchFailed(f"{response.url} is not a sitemap.")
    return root


def _upgrade_to_https(url: str, sitemap: str) -> str:
    """Upgrades a URL to HTTPS if the sitemap came over HTTPS. A site behind a proxy often lists its pages as HTTP."""
    return url.replace("http:", "https:", 1) if sitemap.startswith("https:") and url.startswith("http:") else url


def _text(entry: ElementTree.Element, name: str) -> str:
    return entry.findtext("{*}" + name, "").strip()
