"""An HTML tree as blocks. Markdown and Word files are turned into HTML first, so all three read alike."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from replydesk_admin.library import marks
from replydesk_admin.library.blocks import Block
from replydesk_admin.library.readers import headings
from replydesk_admin.library.readers.tables import table

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = (
    *_HEADINGS,
    *("p", "div", "ul", "ol", "li", "dl", "dt", "dd", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "caption"),
    *("pre", "blockquote", "hr", "main", "article", "section", "aside", "header", "footer", "address", "center"),
    *("details", "summary", "figure", "figcaption", "form", "fieldset"),
)
# Struck-out words are an old price or a withdrawn promise.
_NOT_CONTENT = "script, style, template, noscript, svg, iframe, object, video, audio, select, textarea, del, s, strike"


def parse(html: str) -> LexborHTMLParser:
    tree = LexborHTMLParser(html)
    remove(tree.css(_NOT_CONTENT))
    return tree


def remove(nodes: list[LexborNode]) -> None:
    # Children first: a node is gone once its parent is.
    for node in reversed(nodes):
        node.decompose()


def blocks_of(root: LexborNode | None) -> list[Block]:
    return headings.confirmed([block for block in _blocks(root) if block.text.strip()]) if root else []


def _children(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter(include_text=True) if not tags or child.tag in tags]


def _blocks(parent: LexborNode) -> Iterator[Block]:
    run: list[LexborNode] = []
    for node in _children(parent):
        if node.tag in _BLOCKS or (node.is_element_node and node.css_first(", ".join(_BLOCKS))):
            yield from _paragraphs(run)
            yield from _element(node)
            run = []
        else:
            run.append(node)
    yield from _paragraphs(run)


def _element(node: LexborNode) -> Iterable[Block]:
    match node.tag:
        case tag if tag in _HEADINGS:
            return [Block("heading", _line(node).strip(" #¶"), _HEADINGS.index(tag) + 1)]
        case "summary" | "dt" if _line(node).endswith("?"):
            return [Block("heading", _line(node), headings.GUESSED_LEVEL)]
        case "dt":
            return [Block("paragraph", _line(node).rstrip(":") + ":")]
        case "ul" | "ol":
            return _blocks(node) if node.css_first(", ".join(_HEADINGS)) else _list(node)
        case "table":
            return _table(node)
        case "pre":
            return [Block("code", node.text().strip("\n"))]
        case _:
            return _blocks(node)


def _paragraphs(run: list[LexborNode]) -> Iterator[Block]:
    text = re.sub(r" *\n *", "\n", re.sub(" +", " ", "".join(map(_inline, run)))).strip()
    first = next((node for node in run if _inline(node).strip()), None)
    if first and first.tag in ("b", "strong", "button"):
        bold, rest = _line(first), text.removeprefix(_line(first))
        if (not rest or rest.startswith("\n") or bold.endswith("?")) and headings.could_be_heading(bold):
            yield Block("heading", bold, headings.GUESSED_LEVEL)
            text = rest.strip()
    yield from (Block("paragraph", part) for part in re.split(r"\n{2,}", text) if part)


def _inline(node: LexborNode) -> str:
    if node.is_text_node:
        return re.sub(r"\s+", " ", node.text())
    if node.tag == "br":
        return "\n"
    text = "".join(map(_inline, _children(node)))
    if node.tag == "a" and text.strip() and (target := node.attributes.get("href")):
        return marks.link(text, target)
    if node.tag == "sup" and text.isdigit():
        # Run on, a footnote's number would turn $10 into $101.
        return text.translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f" {text} " if node.tag in _BLOCKS else text


def _line(node: LexborNode) -> str:
    return " ".join(_inline(node).split())


def _list(node: LexborNode) -> list[Block]:
    jumps = "".join(link.text() for link in node.css("a[href^='#']"))
    if "".join(jumps.split()) == "".join(node.text().split()):
        return []  # A table of contents.
    number, lines = _number(node, "start"), []
    for item in filter(lambda child: _inline(child).strip(), _children(node)):
        if item.tag in ("ul", "ol"):
            lines += [f"  {line}" for block in _list(item) for line in block.text.split("\n")]
            continue
        parts = _blocks(item) if item.is_element_node else _paragraphs([item])
        first, *rest = "\n".join(block.text for block in parts).split("\n")
        lines += [f"{f'{number}.' if node.tag == 'ol' else '-'} {first}", *(f"  {line}" for line in rest)]
        number += 1
    return [Block("list", "\n".join(lines))]


def _table(node: LexborNode) -> Iterable[Block]:
    rows = [_children(row, "td", "th") for part in node.iter() for row in _children(part, "tr")]
    rows = [row for row in rows if row]
    if all(len(row) < 2 for row in rows) or node.css_first("td table, td h1, td h2"):
        return _blocks(node)  # It only lays the page out.
    for image in node.css("img[alt]"):
        image.replace_with(image.attributes["alt"] or "")  # A tick or a cross.
    stressed = all(cell.tag == "th" or cell.css_first("b, strong") or not _line(cell) for cell in rows[0])
    captions = [Block("paragraph", _line(caption)) for caption in _children(node, "caption")]
    return [*captions, table(_grid(rows), has_header=(stressed and any(map(_line, rows[0]))) or None)]


def _grid(rows: list[list[LexborNode]]) -> list[list[str]]:
    """A merged cell is repeated wherever it reaches, or later cells would slip under the wrong column."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        left = 0
        for cell in row:
            while left in grid[top]:
                left += 1
            width = 1 if len(row) == 1 else min(_number(cell, "colspan"), 50)
            for covered in grid[top : top + _number(cell, "rowspan")]:
                covered.update(dict.fromkeys(range(left, left + width), _line(cell)))
    return [[cells.get(column, "") for column in range(max(cells) + 1)] for cells in grid]


def _number(node: LexborNode, attribute: str) -> int:
    value = (node.attributes.get(attribute) or "").strip()
    return max(1, int(value)) if value.isdecimal() else 1
