"""Reads one fetched web page: its article and its links."""

from contextlib import suppress
from email.message import Message
from functools import partial
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import turbohtml
from bs4.dammit import EncodingDetector

from replydesk.domain.documents import Document
from replydesk_admin.ingest import omissions
from replydesk_admin.ingest.documents import build_document, internal_path_problems
from replydesk_admin.ingest.readers import cloudflare, html
from replydesk_admin.ingest.reading import ParsedDocument, ReadProblem, decode_text

_MAIN = "main, [role=main]"
# Menus are often most of a page, so they are dropped early. One that names tabs or holds styles can affect the article,
# and is kept.
_MENUS = f"nav:not(:is({_MAIN}) *, :has({_MAIN}, [role=tab], [aria-controls], style))"
_TEXT_BLOCKS = "p, pre, li, dd, td, h2, h3, div:not(:has(div, p, pre, li, dd, td, h1, h2, h3))"
_AROUND_ARTICLE = ":is(header, footer, nav, aside, dialog, form):not(article *, section *), " + ", ".join(
    f"div[{name}*={part} i]" for name in ("class", "id") for part in ("footer", "nav", "menu", "sidebar", "cookie")
)


class Article(NamedTuple):
    document: Document | None
    """None if the page has no text for customers."""
    links: tuple[str, ...]
    internal: tuple[str, ...]
    """What was left out as not for customers, in sentences for the sync's report."""


def read(url: str, content_type: str, body: bytes, path: str, company: str) -> Article:
    """Reads a whole page as the document at `path`. Raises ReadProblem if the body is not text."""
    header = Message()
    header["content-type"] = content_type
    charset = header.get_content_charset() or EncodingDetector.find_declared_encoding(body, is_html=True)
    try:
        source = decode_text(body, charset)
    except UnicodeError as error:
        raise ReadProblem("unreadable", "It is not text.") from error
    page = turbohtml.parse(source, allow_declarative_shadow_roots=False).remove("script")
    base = next(iter(_addresses(page, "base[href]", url)), url)
    links = _addresses(page, f"a[href]:not([href*='{cloudflare.PROTECTION_PAGE}'])", base)
    if main := page.select_one(_MAIN) or _mark_article(page):
        # The first heading on the page is often the site's own name.
        title = main.select_one("h1")
        above = takewhile(lambda heading: heading != title, page.select("h1")) if title else ()
        for node in [*above, *page.select(_MENUS)]:
            node.extract()
    return _article(html.read_page(page.html, ParsedDocument("", url=url)), base, path, company)._replace(links=links)


def read_article(url: str, title: str, body: str, path: str, company: str) -> Article:
    """Reads an article's body that comes with no page around it, as from Zendesk's API."""
    return _article(ParsedDocument(html.article_to_markdown(body), title, url), url, path, company)


def _article(parsed: ParsedDocument, base: str, path: str, company: str) -> Article:
    if problems := internal_path_problems(unquote(urlsplit(parsed.url or "").path)):
        document = None
    else:
        document, problems = build_document(parsed, path, company, partial(urljoin, base))
    internal = tuple(f"{parsed.url}: {problem}" for problem in problems if omissions.is_about_internal_text(problem))
    return Article(document if document and document.passages else None, (), internal)


def _addresses(page: turbohtml.Document, selector: str, base: str) -> tuple[str, ...]:
    """Returns the distinct absolute URLs, without fragments, that the matching elements link to."""
    found = []
    for node in page.select(selector):
        with suppress(ValueError):
            found.append(urldefrag(urljoin(base, (node.attr("href") or "").strip())).url)
    return tuple(dict.fromkeys(found))


def _mark_article(page: turbohtml.Document) -> turbohtml.Element | None:
    """Finds the article on a page that has no `main` element, and gives it that role for the HTML reader.

    turbohtml picks the one element with the most prose, which is often just one section of the article. So this takes
    the smallest box around that element that holds all the page's prose, or returns None if no box does.
    """
    if not (densest := page.main_content()):
        return None
    boxes = [box for box in (densest, *densest.ancestors) if isinstance(box, turbohtml.Element)]
    around = {block for box in page.select(_AROUND_ARTICLE) if box not in boxes for block in box.select(_TEXT_BLOCKS)}
    prose = {block for block in page.select(_TEXT_BLOCKS) if block not in around and _is_prose(block)}
    for box in boxes:
        if box.matches("article, section, div") and prose <= {*boxes, *box.select(_TEXT_BLOCKS)}:
            box.attrs["role"] = "main"
            return box
    return None


def _is_prose(block: turbohtml.Element) -> bool:
    """Whether most of a block's words are outside links. A `div` of a few words, such as a logo, does not count."""
    words, linked = len(block.text.split()), sum(len(link.text.split()) for link in block.select("a[href]"))
    return words > 2 * linked and (block.tag != "div" or words > 5)
