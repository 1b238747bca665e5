"""A saved web page: its article, without the menus, banners and hidden notes around it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from replydesk_admin.library import links, templates
from replydesk_admin.library.blocks import Reading
from replydesk_admin.library.decoding import decode
from replydesk_admin.library.readers import front_matter, markup

_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_SAVED_FROM = re.compile(r"<!-- saved from url=\(\d+\)(\S+)")
_CONTROLS = (
    "nav, dialog, [role=navigation], [role=search], [role=dialog], .breadcrumb, .breadcrumbs, .skip-link, "
    ".cookie-banner, #cookie-banner, .cookie-consent, #cookie-consent, .cookie-notice, #cookie-notice"
)
_SURROUNDINGS = (
    "header, footer, aside, [role=banner], [role=contentinfo], "
    "#footer, .footer, #sidebar, .sidebar, #nav, .nav, .navbar, #menu, .menu"
)
_HIDDEN = "[hidden], [style*='display:none'], [style*='display: none']"
_FOLDED = re.compile(r"answer|accordion|collaps|faq|panel|region", re.IGNORECASE)


def read(data: bytes) -> Reading:
    declared = _CHARSET.search(data[:4096])
    front, source = front_matter.separate(decode(data, declared[1].decode() if declared else None))
    tree = markup.parse(templates.marked(source))
    markup.remove(tree.css(_CONTROLS))
    markup.remove([node for node in tree.css(_HIDDEN) if not _is_folded(node)])
    markup.remove([node for node in tree.css("button") if not _is_folded(node) and "?" not in node.text()])
    named = tree.css_first("h1") or tree.css_first("title")
    title = front.title or (named.text() if named else "")
    return Reading(markup.blocks_of(_article(tree)), title, front.url or _address(tree, source), front.flaws)


def _is_folded(node: LexborNode) -> bool:
    """Part of a list of questions whose answers show on a click."""
    attributes = node.attributes
    names = " ".join(attributes.get(name) or "" for name in ("class", "id", "role"))
    return "aria-controls" in attributes or "aria-labelledby" in attributes or bool(_FOLDED.search(names))


def _article(tree: LexborHTMLParser) -> LexborNode | None:
    if (main := tree.css_first("main, [role=main]")) and main.text().strip():
        return main
    inside = {node.mem_id for node in tree.css("article *, section *")}
    around = (node for node in tree.css(_SURROUNDINGS) if node.mem_id not in inside)
    markup.remove([node for node in around if node.tag != "body" and not node.css_first("h1, article")])
    return tree.body


def _address(tree: LexborHTMLParser, source: str) -> str | None:
    stated = [
        *(node.attributes.get("href") for node in tree.css("link[rel=canonical]")),
        *(node.attributes.get("content") for node in tree.css("meta[property='og:url']")),
        *_SAVED_FROM.findall(source),
    ]
    return next(filter(None, map(links.public, stated)), None)
