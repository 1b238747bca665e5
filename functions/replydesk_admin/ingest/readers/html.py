"""Reads a web page: its article, without the menus, banners and hidden notes around it."""

import re

from bs4 import Tag
from bs4.dammit import EncodingDetector

from replydesk_admin.ingest import links, template_tags
from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import appearance, audience, front_matter, markup
from replydesk_admin.ingest.reading import ParsedDocument

# The comment in which a browser records where it saved a page from.
_SAVED_FROM = re.compile(r"<!-- saved from url=\(\d+\)(\S+)")
_CONTROLS = (
    "nav, dialog, [role=navigation], [role=search], [role=dialog], .breadcrumb, .breadcrumbs, #breadcrumbs, "
    ".skip-link, .cookie-banner, #cookie-banner, .cookie-consent, #cookie-consent, .cookie-notice, #cookie-notice"
)
_SURROUNDINGS = (
    ":is(header, footer, aside, [role=banner], [role=contentinfo], #footer, .footer, #sidebar, .sidebar, "
    "#nav, .nav, .navbar, #menu, .menu):not(body, article *, section *, :has(h1, article))"
)
# Buttons, except those that open an answer in an FAQ and so hold its question.
_BUTTONS = "button:not(:-soup-contains('?'), [aria-controls], [aria-expanded], [class*=accordion], [class*=collaps])"


def read(data: bytes) -> ParsedDocument:
    front, source = front_matter.split_front_matter(data, EncodingDetector.find_declared_encoding(data, is_html=True))
    return read_page(source, front)


def read_page(source: str, front: ParsedDocument) -> ParsedDocument:
    """Reads a whole page. `front` holds what is already known, such as the title and URL, and takes precedence."""
    page = _parse_as_shown(source)
    stated = [
        *(node.get("href") for node in page.select("link[rel=canonical]")),
        *(node.get("content") for node in page.select("meta[property='og:url']")),
        *_SAVED_FROM.findall(source),
    ]
    for node in page.select(f"{_CONTROLS}, {_BUTTONS}"):
        node.extract()
    named = page.h1 or page.title
    title = front.title or (named.text if named else "")
    url = front.url or next(filter(None, map(links.public_url, stated)), None)
    notes = Omission.PRIVATE_DOCUMENT.notes(*_marks_around(page))
    return ParsedDocument(f"{markup.html_to_markdown(_article(page))}\n\n{notes}", title, url, front.problems)


def article_to_markdown(body: str) -> str:
    """Converts an article's body that comes with no page around it, as from Zendesk's API."""
    return markup.html_to_markdown(_parse_as_shown(body))


def _parse_as_shown(source: str) -> Tag:
    page = markup.parse(template_tags.replace_tags(markup.with_code_shielded(source)))
    appearance.keep_visible_text(page)
    return page


def _marks_around(page: Tag) -> list[str]:
    """Returns any text outside the article that marks the whole page as internal: the `<title>`, or a banner."""
    titles = [node.text for node in page.select("head > title") if audience.has_internal_mark(node.text, title=True)]
    edges = page.select(":is(header, footer, [role=banner], [class*=banner]):not(main *, article *, section *)")
    texts = (text for edge in edges for text in edge.find_all(string=True) if not text.find_parent(["a", "li", "main"]))
    return [
        *titles,
        *(text.text for text in texts if audience.is_internal_mark(text.text) or audience.marks_document(text.text)),
    ]


def _article(page: Tag) -> Tag:
    """Returns the page's `main` element, or else the page without its header, footer and sidebars."""
    if (main := page.select_one("main, [role=main]")) and main.text.strip():
        return main
    for node in page.select(_SURROUNDINGS):
        node.extract()
    return page
