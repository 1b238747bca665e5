"""A page of a live site: its article, and where it links to."""

from contextlib import suppress
from dataclasses import replace
from email.message import Message
from typing import NamedTuple
from urllib.parse import urldefrag, urljoin

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector

from replydesk_admin.library.readers import html, markup
from replydesk_admin.library.reading import Reading, text_of
from replydesk_admin.library.sources.web import Answer


class WebPage(NamedTuple):
    reading: Reading
    base: str
    links: tuple[str, ...]


def read(answer: Answer) -> WebPage:
    header = Message()
    header["content-type"] = answer.headers.get("content-type", "")
    charset = header.get_content_charset() or EncodingDetector.find_declared_encoding(answer.body, is_html=True)
    source = text_of(answer.body, charset)
    page = markup.parse(source)
    base = next(iter(_addresses(page, "base[href]", answer.url)), answer.url)
    links = _addresses(page, "a[href]", base)
    main = page.select_one("main, [role=main]") or _main_text(page, source)
    if main and main.h1:
        # The first on the page is often the site's own name.
        for other in main.h1.find_all_previous("h1"):
            other.extract()
    # Encoding also corrects the charset that the page declares.
    return WebPage(replace(html.read(page.encode("utf-8")), url=answer.url), base, links)


def _addresses(page: BeautifulSoup, selector: str, base: str) -> tuple[str, ...]:
    found = []
    for node in page.select(selector):
        with suppress(ValueError):
            found.append(urldefrag(urljoin(base, str(node["href"]).strip())).url)
    return tuple(dict.fromkeys(found))


def _main_text(page: BeautifulSoup, source: str) -> Tag | None:
    """For a page that does not mark its article: marks the smallest box that holds all that Trafilatura finds.

    Trafilatura only points. Its own output loses the merged cells and labels that the HTML reader keeps.
    """
    import trafilatura

    lines = (trafilatura.extract(source, fast=True, include_comments=False) or "").splitlines()
    whole = _squeezed(page.text)
    found = [line for line in map(_squeezed, lines) if line and line in whole]
    boxes = ((box, _squeezed(box.text)) for box in page.select("article, section, div"))
    holders = [(len(text), box) for box, text in boxes if found and all(line in text for line in found)]
    if not holders:
        return None
    main = min(holders, key=lambda holder: holder[0])[1]
    main.name = "main"
    return main


def _squeezed(text: str) -> str:
    return "".join(text.split())
