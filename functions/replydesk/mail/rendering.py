"""Renders the body of an outgoing email as HTML and as plain text.

A draft may use simple Markdown: lists, links, code, tables and `**bold**`. Everything else stays as it was typed,
because `*`, `_`, backslashes and `<` are more often part of a path, a calculation or a masked card number. Text that
staff typed is not read as Markdown at all.

The HTML loads no remote content, and its styles are inline because mail clients drop style sheets.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

from replydesk.mail.syntax import valid_text

_RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}
# The start of a URL that works from an email: "https://example.com" or "mailto:".
_PUBLIC_URL = re.compile(r"https?://[^\s/]|mailto:", re.IGNORECASE)

_MARGIN = "margin:0 0 1em"
_PAGE_STYLE = (
    "font-family:-apple-system,'Segoe UI',Roboto,Arial,sans-serif;font-size:15px;line-height:1.5;max-width:42em"
)
_CODE_STYLE = "font-family:Menlo,Consolas,monospace;font-size:13px;background:#f2f3f5;color:#1f2328;border-radius:4px"
_QUOTE_STYLE = f"{_MARGIN};border-left:2px solid #d0d4d9;padding-left:1em;color:#656d76;white-space:pre-wrap"
_FOOTER_STYLE = "border-top:1px solid #d0d4d9;padding-top:1em;font-size:13px;color:#656d76"

_SCHEME = re.compile(r"https?://", re.IGNORECASE)
# The characters that a URL in running text may have. Chinese, Japanese, Korean and Thai letters are not among them,
# because those languages continue right after a URL with no space.
_URL_CHARACTERS = re.compile(r"(?:(?![<>\"`\\،؛؟۔।])[!-~\u00c0-\u0dff\u10a0-\u10ff\u1e00-\u1fff]){0,8000}")
_OPENING_BRACKETS = {")": "(", "]": "[", "}": "{"}
_TRAILING_PUNCTUATION = ".,;:!?'|([{"
_MAX_EMPHASIS_LENGTH = 500


class Link(NamedTuple):
    title: str
    url: str


class Quote(NamedTuple):
    heading: str
    text: str


@dataclass(frozen=True)
class MailBody:
    """The content of an outgoing email. The `text` and `html` properties render it."""

    body: str
    """Markdown, or plain text if `verbatim` is set. All the other fields are plain text."""
    closing: Sequence[str] = ()
    footer: str = ""
    links: Sequence[Link] = ()
    links_heading: str = ""
    language: str | None = None
    verbatim: bool = False
    quotes: Sequence[Quote] = ()
    """Earlier messages to quote at the bottom of the email."""
    question: str = ""
    answers: Sequence[Link] = ()
    """`question` goes below the footer, with a link for each of its `answers`."""

    @property
    def text(self) -> str:
        links = [f"- {link.title}: {link.url}" if link.title else f"- {link.url}" for link in self.links]
        listed = ["\n".join([self.links_heading, *links])] if links else []
        quoted = ["\n> ".join([quote.heading, *quote.text.splitlines()]) for quote in self.quotes]
        asked = "\n".join([self.question, *(f"{link.title}: {link.url}" for link in self.answers)])
        parts = [self._body()[0], *self.closing, *listed, self.footer, asked, *quoted]
        return "\n\n".join(filter(None, parts)) + "\n"

    @property
    def html(self) -> str:
        body = self._body()[1]
        links = [_anchor(link.url, f"<bdi>{escape(link.title or link.url)}</bdi>") for link in self.links]
        listed = _auto_direction_paragraph("<br>".join([escape(self.links_heading), *links])) if links else ""
        closing = "".join(_auto_direction_paragraph(_linkify(text)) for text in self.closing)
        answers = " · ".join(_anchor(link.url, f"<b>{escape(link.title)}</b>") for link in self.answers)
        asked = answers and _auto_direction_paragraph(f"{escape(self.question)} {answers}")
        small_print = listed + (self.footer and _auto_direction_paragraph(_linkify(self.footer))) + asked
        footer = small_print and f'<div style="{_FOOTER_STYLE}">\n{small_print}</div>\n'
        quoted = "".join(map(_quotation, self.quotes))
        # Mail clients replace the <html> element, so the text direction goes on a <div> that they keep.
        return (
            '<!doctype html>\n<html><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f'</head><body>\n<div lang="{escape(self.language or "")}" dir="{text_direction(self.language)}" '
            f'style="{_PAGE_STYLE};overflow-wrap:anywhere">\n{body}{closing}{footer}{quoted}</div>\n</body></html>\n'
        )

    def _body(self) -> tuple[str, str]:
        """Returns `body` as plain text and as HTML."""
        if not self.verbatim:
            return _render_markdown(self.body)
        text = valid_text(self.body).strip("\n").rstrip()
        return text, _verbatim_html(text)


def text_direction(language: str | None) -> str:
    """Returns the value of HTML's `dir` attribute for a language code."""
    if language is None:
        return "auto"
    return "rtl" if language.lower().partition("-")[0] in _RIGHT_TO_LEFT else "ltr"


def isolate_left_to_right(text: str, language: str | None) -> str:
    """Wraps text in Unicode isolates if the language is right-to-left, which would reverse the parts of a date."""
    return f"\u2066{text}\u2069" if text_direction(language) == "rtl" else text


def is_public_url(url: str) -> bool:
    return bool(_PUBLIC_URL.match(url))


def _render_markdown(markdown: str) -> tuple[str, str]:
    """Returns Markdown as plain text and as HTML.

    This must not fail for any draft, because the send step has already claimed the reply by the time it is rendered.
    """
    markdown = valid_text(markdown).strip()
    try:
        return markdown_as_text(markdown), _html(SyntaxTreeNode(_parser().parse(markdown)).children)
    except RecursionError:
        return markdown, _paragraph(_linkify(markdown))


@cache
def _parser() -> MarkdownIt:
    rules = ["autolink", "backticks", "blockquote", "emphasis", "fence", "heading", "image", "link", "list", "newline"]
    parser = MarkdownIt("zero").enable([*rules, "strikethrough", "table"])
    parser.inline.ruler.after("text", "bare_link", _bare_link)
    return parser


def _bare_link(state: StateInline, silent: bool) -> bool:
    """A markdown-it rule that consumes a bare URL as text, so that a `*` or `_` in it is not read as emphasis.

    It starts at the colon of "://", which is where markdown-it's own text rule stops.
    """
    if not state.src.startswith("://", state.pos):
        return False
    scheme = re.search(r"(?i)https?$", state.src[max(0, state.pos - len("https")) : state.pos])
    end = _link_end(state.src, state.pos - len(scheme[0]), state.posMax) if scheme else state.pos
    if end <= state.pos:
        return False
    if not silent:
        state.pending += state.src[state.pos : end]
    state.pos = end
    return True


def _html(nodes: Iterable[SyntaxTreeNode], *, in_link: bool = False) -> str:
    return "".join(_element(node, in_link) if node.children else _leaf(node, in_link) for node in nodes)


def _leaf(node: SyntaxTreeNode, in_link: bool) -> str:
    match node.type:
        case "softbreak" | "hardbreak":
            return "<br>\n"
        case "code_inline":
            return f'<code dir="ltr" style="{_CODE_STYLE};padding:1px 4px">{escape(node.content)}</code>'
        case "fence":
            style = f"{_CODE_STYLE};{_MARGIN};padding:10px 12px;white-space:pre-wrap"
            return f'<pre dir="ltr" style="{style}">{escape(node.content)}</pre>\n'
        case "link" | "image":
            return _linkify(_target(node))
        case "list_item" | "th" | "td":
            return _element(node, in_link)
    return escape(node.content) if in_link else _linkify(node.content)


def _element(node: SyntaxTreeNode, in_link: bool) -> str:
    inner = _html(node.children, in_link=in_link or bool(_target(node)))
    match node.type:
        case "paragraph" if not node.hidden:
            return _paragraph(inner)
        case "heading":
            return _paragraph(f"<b>{inner}</b>")
        case "bullet_list" | "ordered_list":
            return f'<{node.tag} style="{_MARGIN if node.level == 0 else "margin:0"}">\n{inner}</{node.tag}>\n'
        case "list_item":
            # Show the number that the draft has, which was checked, instead of letting the browser count.
            return f'<li value="{node.info}">{inner}</li>\n' if node.info else f"<li>{inner}</li>\n"
        case "blockquote":
            # Avoid <blockquote>, which mail clients collapse as quoted history.
            return f'<div style="margin:0 1.5em">{inner}</div>\n'
        case "table":
            return f'<table style="border-collapse:collapse;{_MARGIN}">{inner}</table>\n'
        case "th" | "td":
            return f'<{node.tag} style="border:1px solid #d0d4d9;padding:4px 10px">{inner}</{node.tag}>'
        case "tr" | "s":
            return f"<{node.tag}>{inner}</{node.tag}>"
        case "strong" | "em":
            return f"<b>{inner}</b>" if node.markup == "**" else f"{node.markup}{inner}{node.markup}"
    return _anchor(target, inner) if (target := _target(node)) and not in_link else inner


def markdown_as_text(markdown: str) -> str:
    """Converts Markdown to plain text one line at a time, so that the writer's layout is kept."""
    lines = dict(enumerate(markdown.split("\n")))
    plain: dict[int, str | None] = dict(lines)
    for token in _parser().parse(markdown):
        numbers = range(*token.map) if token.map else range(0)
        if token.type == "inline":
            for number in numbers:
                [line] = SyntaxTreeNode(_parser().parseInline(lines[number])).children
                plain[number] = "".join(_inline_text(line.children))
        elif token.type == "fence":
            for number in (numbers[0], numbers[-1]):
                if token.markup in lines[number]:
                    plain[number] = None
    return "\n".join(line for line in plain.values() if line is not None)


def _inline_text(nodes: Iterable[SyntaxTreeNode]) -> Iterator[str]:
    for node in nodes:
        inner = "".join(_inline_text(node.children))
        if node.type in ("link", "image"):
            target = _target(node).removeprefix("mailto:")
            yield f"{inner} ({target})" if inner and target not in ("", inner) else inner or target
        else:
            mark = "" if node.markup == "**" else node.markup
            yield f"{mark}{inner or node.content}{mark}"


def _target(node: SyntaxTreeNode) -> str:
    """Returns the URL of a link or an image, or "" if it is one, such as a relative path, that fails in an email."""
    url = str(node.attrs.get("href") or node.attrs.get("src") or "")
    return url if is_public_url(url) else ""


def _linkify(text: str) -> str:
    """Escapes plain text as HTML, and turns its URLs into links."""
    marked = (_anchor(piece, escape(piece)) if is_link else escape(piece) for piece, is_link in _split_links(text))
    return "".join(marked).replace("\n", "<br>\n")


def _verbatim_html(text: str) -> str:
    """Renders text with its spaces kept. Lines end in <br> alone, in case a mail client ignores `white-space`."""
    lines = _linkify(text).replace("\n", "")
    return f'<p style="{_MARGIN};white-space:pre-wrap">{lines}</p>\n'


def _quotation(quote: Quote) -> str:
    """Renders a quoted message. Somebody else wrote it, so its URLs are not turned into links."""
    lines = "<br>".join(map(escape, quote.text.splitlines()))
    heading = _auto_direction_paragraph(escape(quote.heading))
    return f'{heading}<blockquote dir="auto" style="{_QUOTE_STYLE}">{lines}</blockquote>\n'


def _anchor(url: str, label: str) -> str:
    return f'<a dir="auto" href="{escape(url)}">{label}</a>'


def _auto_direction_paragraph(inner: str) -> str:
    """Renders a paragraph with its own text direction, since it may be in English below a reply in Hebrew."""
    return f'<p dir="auto" style="{_MARGIN}">{inner}</p>\n'


def _paragraph(inner: str) -> str:
    return f'<p style="{_MARGIN}">{inner}</p>\n'


def _link_end(text: str, start: int, stop: int) -> int:
    """Returns where the URL at `start` ends, leaving out any punctuation, bracket or emphasis that surrounds it."""
    found = _URL_CHARACTERS.match(text, start, stop)
    link = _within_brackets(found[0] if found else "").rstrip(_TRAILING_PUNCTUATION)
    before = text[max(0, start - _MAX_EMPHASIS_LENGTH) : start].rpartition("\n")[2]
    for mark in reversed(_open_emphasis(before)):
        if link.endswith(mark):
            link = link.removesuffix(mark).rstrip(_TRAILING_PUNCTUATION)
    return start + len(link)


def _split_links(text: str) -> Iterator[tuple[str, bool]]:
    """Yields the text in pieces, each with a flag that says whether the piece is a URL."""
    done = 0
    for scheme in _SCHEME.finditer(text):
        if scheme.start() >= done and (end := _link_end(text, scheme.start(), len(text))) > scheme.end():
            yield text[done : scheme.start()], False
            yield text[scheme.start() : end], True
            done = end
    yield text[done:], False


def _within_brackets(link: str) -> str:
    """Cuts the URL at the first closing bracket that it did not open itself, as in "(see https://a.example/b)"."""
    opened: list[str] = []
    for at, character in enumerate(link):
        if character in _OPENING_BRACKETS.values():
            opened.append(character)
        elif character in _OPENING_BRACKETS and (not opened or opened.pop() != _OPENING_BRACKETS[character]):
            return link[:at]
    return link


def _open_emphasis(before: str) -> list[str]:
    """Returns the emphasis marks, such as `**`, that are still open at the end of this text, innermost first."""
    opened: list[str] = []
    for mark in re.finditer(r"\*+|_+|~~", before):
        if mark[0] in opened:
            opened.remove(mark[0])
        elif not (re.match(r"[\w/]", before[: mark.start()][-1:], re.ASCII) or before[mark.end() :][:1].isspace()):
            opened.insert(0, mark[0])
    return opened
