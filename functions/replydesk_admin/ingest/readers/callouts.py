"""Removes call-outs and other HTML boxes that are marked as not for customers.

This is done on the HTML tree, because the Markdown no longer shows where a box ends.
"""

import re
from itertools import islice, takewhile

from bs4 import Tag
from bs4.element import NavigableString, PageElement

from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience, labels, markup, tabs
from replydesk_admin.ingest.readers.markup import HEADING_TAGS

_BLOCKS = (*HEADING_TAGS, "p", "div", "section", "aside", "blockquote", "details", "summary", "legend", "header")
_BLOCKS_AND_LISTS = (*_BLOCKS, "ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "pre", "br")
_CALL_OUT_CLASS = re.compile(r"\b(?:call ?out|admonition|alert|notice|note|hint|tip|warning|info|panel)\b")
# The words of a class name that only describe its look: the "callout" of `callout-internal`.
_ONLY_STYLE = re.compile(r"\b(?:call ?out|admonition|alert|notice|hint|panel|box|block|section|content|is) ?")
_AUDIENCE_ATTRIBUTES = ("data-audience", "data-visibility", "audience")
_MAX_TITLE_NODES = 20
"""How many text nodes above a box are examined to decide whether the box is at the top of the page."""


def leave_out_internal(page: Tag) -> None:
    for bold in page(["b", "strong"]):
        # A bold label needs no colon to stand apart. Add one, so that the label is still found in plain text.
        following = bold.next_sibling.text.lstrip(" ") if bold.next_sibling else ""
        if following[:1].isupper() and bold.text.rstrip()[-1:].isalpha() and audience.is_internal_mark(bold.text):
            bold.append(":")
    for box in page([*_BLOCKS, "fieldset", "li", "tr", "td", "table", "ul", "ol", "span"]):
        if _is_marked_by_attribute(box):
            markup.leave_out(box, Omission.PRIVATE)
        elif _is_call_out(box):
            _remove_marked_part(box, call_out=True)
        elif box.name in ("details", "fieldset") or box.has_attr(tabs.LABEL):
            _remove_marked_part(box, call_out=False)


def _is_marked_by_attribute(box: Tag) -> bool:
    # A span's classes are ignored, because Sphinx gives the class `internal` to the text of links.
    classes = box.get_attribute_list("class") if box.name != "span" else []
    names = [_ONLY_STYLE.sub("", audience.normalize_words(name or "")) for name in classes]
    return any(map(audience.is_internal_mark, [*names, *(str(box.get(name, "")) for name in _AUDIENCE_ATTRIBUTES)]))


def _is_call_out(box: Tag) -> bool:
    if box.name == "td":
        # Word has no call-outs, so authors draw a table of one cell.
        table = box.find_parent("table")
        return table is not None and len(table(["td", "th"], limit=2)) == 1
    classes = audience.normalize_words(" ".join(filter(None, box.get_attribute_list("class"))))
    is_styled = box.name in ("div", "section") and _CALL_OUT_CLASS.search(classes) and "tab" not in classes.split()
    return bool(
        box.name in ("blockquote", "aside") or box.get("role") == "note" or box.get(tabs.LABEL) == "" or is_styled
    )


def _remove_marked_part(box: Tag, *, call_out: bool) -> None:
    """Removes everything from a mark to the end of the box, or to the end of the section if the mark is a heading.

    In a tab or a collapsed section (`call_out` is false), only a mark on a line of its own counts.
    """
    parts = [node for node in box.children if _text(node).strip()]
    for index, part in enumerate(parts):
        is_block = isinstance(part, Tag) and part.name in _BLOCKS
        if index and not is_block:
            continue
        rest = [part, *part.next_siblings]
        own = _text(part) if is_block else "".join(map(_text, rest))
        first = own.strip().partition("\n")[0]
        if not (labels.is_banner(first) or (call_out and labels.split_opening_mark(own.strip()))):
            continue
        if index and isinstance(part, Tag) and part.name in HEADING_TAGS:
            ends = HEADING_TAGS[: HEADING_TAGS.index(part.name) + 1]
            rest = [part, *takewhile(lambda node: getattr(node, "name", "") not in ends, rest[1:])]  # noqa: B023
        _remove_nodes(box, rest, first)
        return _remove_marked_part(box, call_out=call_out) if part.parent is not box else None
    return None


def _remove_nodes(box: Tag, nodes: list[PageElement], first_line: str) -> None:
    """Removes these nodes from the box, and records the omission under their first line."""
    whole = "".join(map(_text, nodes))
    text = " ".join(whole.split())
    is_all = text == " ".join(_text(box).split())
    if labels.says_document_is_internal(whole) or (is_all and audience.is_internal_mark(text)):
        # The mark is about text outside the box. Leave it to be found when the whole document is checked.
        return
    wrapper = Tag(name="div")
    nodes[0].insert_before(wrapper)
    wrapper.extend(nodes)
    markup.leave_out(wrapper, Omission.PRIVATE, first_line)
    above = (x for x in wrapper.find_all_previous(string=True) if type(x) is NavigableString and x.strip())
    shown = list(islice((x for x in above if not x.find_parent(["head", "nav"])), _MAX_TITLE_NODES))
    if all(x.find_parent(["h1", "header"]) for x in shown):
        # A box at the top of a page may mark the whole page. Leave a banner for the document-wide check to find.
        label = labels.split_opening_mark(whole.strip())
        if label and not audience.is_note(label[0]) and (not shown or labels.covers_document(whole.strip())):
            wrapper.insert_before(banner := Tag(name="p"))
            banner.string = "Internal"


def _text(node: PageElement) -> str:
    """Returns the node's text, with a line break before and after each block element."""
    if not isinstance(node, Tag):
        return node.text.replace("\n", " ")
    text = "".join(map(_text, node.children))
    return f"\n{text}\n" if node.name in _BLOCKS_AND_LISTS else text
