"""Edits an HTML tree so that its text is what a browser would show.

Hidden, struck-out and internal text is removed. Tabs, footnotes and icons get labels that survive as plain text.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from bs4 import Tag
from soupsieve import SelectorSyntaxError

from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience, callouts, cloudflare, markup, tabs

_HIDDEN_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)|mso-hide\s*:\s*all"
    r"|(?<![\w-])(?:opacity|font-size)\s*:\s*0(?:px|pt|r?em)?\s*(?:[;!]|\Z)",
    re.IGNORECASE,
)
_STRUCK = re.compile(r"text-decoration[\w-]*\s*:[^;]*line-through", re.IGNORECASE)
_SUPERSCRIPT = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
# Classes that usually hide an element. They are listed because a page is seldom saved with its style sheet.
_HIDING_CLASSES = (
    ":is(.hidden, .hide, .d-none, .is-hidden, .invisible, .internal-only, .internal-note, .staff-only, .agent-only)"
    ":not([class*=':block'], [class*=':flex'], [class*=':inline'], [class*=':table'], [class*=':grid'], "
    "[class*='d-sm-'], [class*='d-md-'], [class*='d-lg-'])"
)
_STRIKING_CLASSES = (
    "del, s, strike, [class*=line-through], [class*=strikethrough], .strike, "
    ".old-price, .price-old, .was-price, .price-was"
)
# A CSS comment, or a rule such as `@media print { ... }`.
_AT_RULE = re.compile(r"/\*.*?\*/|@[^{};]*(?:;|\{(?:[^{}]|\{[^{}]*\})*\})", re.DOTALL)
# Classes, ids and roles of content that a click reveals.
_EXPANDABLE = re.compile(r"answer|accordion|collaps|faq|panel|region", re.IGNORECASE)
_ICONS = {"✗": re.compile(r"\b(?:times|xmark|cross|close)\b"), "✓": re.compile(r"\b(?:check|checkmark|tick)\b")}
# Classes, ids and roles of content that stays hidden, even if it looks expandable.
_PRIVATE = re.compile(r"\b(?:internal|staff|private|draft|archived)\b")


def keep_visible_text(page: Tag) -> None:
    """Applies all of this module's edits to the page, in place."""
    cloudflare.restore_addresses(page)
    tabs.find_panels(page)
    for node in [*_styled_inline(page, _STRUCK), *_styled_by_sheet(page, _STRUCK), *page.select(_STRIKING_CLASSES)]:
        _remove_struck(node)
    for node in [*_styled_inline(page, _SUPERSCRIPT), *_styled_by_sheet(page, _SUPERSCRIPT)]:
        node.name = "sup" if node.name in ("span", "small") else node.name
    for node in filter(_stays_hidden, [*page.select("[hidden]"), *_styled_inline(page, _HIDDEN_STYLE)]):
        node.extract()
    # A script might reveal these elements, so leaving them out is reported.
    for node in filter(_stays_hidden, [*_styled_by_sheet(page, _HIDDEN_STYLE), *page.select(_HIDING_CLASSES)]):
        markup.leave_out(node, Omission.HIDDEN)
    callouts.leave_out_internal(page)
    tabs.label_panels(page)
    _number_footnotes(page)
    _name_icons(page)


def _remove_struck(node: Tag) -> None:
    """Empties a struck-out element.

    If that leaves a table row without its name, the row is removed, or it would be read as part of the row above.
    """
    row = node.find_parent("tr")
    first = row and row.find(["td", "th"])
    node.clear()
    if row and first and not first.text.strip() and any(first is each for each in (node, *node.parents)):
        row.extract()


def _styled_inline(page: Tag, style: re.Pattern[str]) -> list[Tag]:
    return [node for node in page.select("[style]") if style.search(str(node["style"]))]


def _styled_by_sheet(page: Tag, style: re.Pattern[str]) -> Iterator[Tag]:
    """Yields the elements that the page's own CSS gives this style. Rules for print or small screens do not count."""
    for sheet in page("style", media=lambda media: media != "print"):
        for rule in _AT_RULE.sub("", sheet.string or "").split("}"):
            selector, _, declarations = rule.partition("{")
            if style.search(declarations):
                with suppress(SelectorSyntaxError, NotImplementedError):
                    yield from page.select(selector.strip())


def _stays_hidden(node: Tag) -> bool:
    """Whether a hidden element would stay hidden from a visitor.

    A tab or an answer in an FAQ shows on a click, and a hidden body shows once the page has loaded.
    """
    names = " ".join(str(node.get(name, "")) for name in ("class", "id", "role"))
    if _PRIVATE.search(audience.normalize_words(names)):
        return True
    opens = any(map(node.has_attr, ("aria-controls", "aria-labelledby", tabs.LABEL))) or _EXPANDABLE.search(names)
    return not (opens or node.name in ("html", "body", "main") or node.get("hidden") == "until-found")


def _number_footnotes(page: Tag) -> None:
    """Writes a footnote's marker, such as "[1]", both where the note is cited and at the start of the note."""
    for link in page.select("sup > a[href^='#'], a[href^='#']:has(> sup)"):
        note, sign = page.find(id=str(link["href"])[1:]), link.text.strip().strip("[]")
        if isinstance(note, Tag) and sign.isalnum() and link.parent:
            (link.parent if link.parent.name == "sup" else link).replace_with(f" [{sign}]")
            if note.name == "li" and note.parent:
                note.name = note.parent.name = "div"
            elif note.name != "p" or re.match(rf"\W*{sign}\b", note.text):
                continue
            (note.p or note).insert(0, f"[{sign}] ")


def _name_icons(page: Tag) -> None:
    """Gives words to a table cell that holds only an icon, which usually means yes or no. Reports an unknown icon."""
    for cell in page("td"):
        icon = cell.find(["svg", "i", "span", "img"])
        if not icon or icon.get("alt") or cell.text.strip() != (icon.title.text.strip() if icon.title else ""):
            continue
        parts = (cell, *cell(True))
        stated = (str(part.get(name, "")) for part in parts for name in ("aria-label", "title"))
        names = audience.normalize_words(
            " ".join(str(part.get(name, "")) for part in parts for name in ("class", "src"))
        )
        signs = (sign for sign, pattern in _ICONS.items() if pattern.search(names))
        if said := next(filter(str.strip, (cell.text, *stated, *signs)), ""):
            cell.string = said
        elif icon.name in ("svg", "img") or (icon.name == "i" and names):
            cell.string = f"an icon in the row {' '.join(cell.parent.text.split()) if cell.parent else ''}"
            markup.leave_out(cell, Omission.UNREAD)
