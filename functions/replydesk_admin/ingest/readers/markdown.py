"""Reads Markdown, with the tables, footnotes, call-outs and HTML that help centres add to it."""

import re
from dataclasses import replace
from itertools import pairwise

from markdown_it.token import Token

from replydesk_admin.ingest import omissions, placeholders, template_tags
from replydesk_admin.ingest.blocks import parser
from replydesk_admin.ingest.readers import appearance, audience, components, dialects, front_matter, labels, markup
from replydesk_admin.ingest.reading import ParsedDocument

# A tag with no attribute values, which may be only words in angle brackets: `<your team>`.
_BARE_TAG = re.compile(r"<([A-Za-z][\w-]*)[\w -]*>")
_NEED_NO_CLOSING = {"br", "hr", "wbr", "p", "li", "td", "th", "tr", "dt", "dd", "b", "i", "img", "input"}
_SHORT_LINE = 45


def read(data: bytes, *, mdx: bool = False) -> ParsedDocument:
    front, body = front_matter.split_front_matter(data)
    return replace(front, markdown=simplify_markdown(body, mdx=mdx))


def simplify_markdown(source: str, *, mdx: bool = False) -> str:
    """Returns Markdown without extensions or HTML, and with placeholders for its code and template tags."""
    source = markup.with_code_shielded(dialects.with_code_marked(source))
    source, notes = omissions.split_notes(components.without_jsx(dialects.to_commonmark(source), mdx=mdx))
    source = template_tags.replace_tags(source)
    # A tag on a line of its own would otherwise join the paragraph or table beside it.
    source = re.sub(f"(?m)^{placeholders.TAG.pattern} *$", r"\n\g<0>\n", source)
    tokens = parser().parse(source)
    for token in tokens:
        _keep_as_typed(token, source)
    page = markup.parse(parser().renderer.render(tokens, parser().options, {}))
    appearance.keep_visible_text(page)
    return f"{markup.html_to_markdown(page)}\n\n{notes}"


def _keep_as_typed(token: Token, source: str) -> None:
    """Keeps the lines of a postal address apart, and `<your team>` as words."""
    lines = placeholders.restore_source(token.content).split("\n")
    apart = all(len(line) < _SHORT_LINE for line in lines) and not any(line.lstrip()[:1].islower() for line in lines)
    # A mark such as "INTERNAL" would be lost if its line ran on into another.
    ends = (
        audience.is_internal_mark(x) or (not y[:1].islower() and bool(labels.split_opening_mark(y)))
        for x, y in pairwise(lines)
    )
    for child in token.children or ():
        if child.type in ("softbreak", "hardbreak") and (next(ends, False) or apart):
            child.type = "hardbreak"
        elif child.type == "html_inline" and _only_looks_like_a_tag(child.content, source):
            child.type = "text"


def _only_looks_like_a_tag(text: str, source: str) -> bool:
    tag = _BARE_TAG.fullmatch(text)
    return tag is not None and tag[1].lower() not in _NEED_NO_CLOSING and f"</{tag[1]}" not in source
