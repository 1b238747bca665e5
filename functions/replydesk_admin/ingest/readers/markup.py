"""HTML to Markdown. Web pages, Word files, spreadsheet answers and Markdown itself all pass here, so they read alike.

markdownify does the conversion, and this module handles the cases in which its output would change what a document
says. turbohtml's own Markdown writer does not suit documents: it falls back to raw HTML for some lists, such as one
with an item that starts with a line break, and their text would then be lost.
"""

import re
from itertools import takewhile
from typing import Any

import turbohtml
from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from replydesk_admin.ingest import placeholders
from replydesk_admin.ingest.footnotes import TO_SUPERSCRIPT
from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers.headings import could_be_heading, guessed_heading
from replydesk_admin.ingest.readers.tables import tables_to_markdown
from replydesk_admin.ingest.reading import escape_markdown

FENCE = "`" * 8

HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CODE = re.compile(r"<(pre|code)\b[^>]*>.*?</\1>", re.DOTALL | re.IGNORECASE)
_NOTE = "replydesk-note"
# Elements whose text is left out. Struck-out words are among them, since they are an old price or a withdrawn promise.
_NOT_CONTENT = "head script style template noscript svg iframe object video audio select textarea del s strike"
_BOXES = "main aside header footer address center details figure form fieldset blockquote dd hr"


def parse(html: str) -> BeautifulSoup:
    """Returns the page as a Beautiful Soup tree, which is what markdownify converts.

    turbohtml parses it first, because it closes open tags as a browser does. Beautiful Soup sees only well-formed HTML.
    """
    return BeautifulSoup(turbohtml.parse(html, allow_declarative_shadow_roots=False).html, "html.parser")


def with_code_shielded(html: str) -> str:
    """Writes the punctuation inside code elements as entities, so that none of it is taken for a template tag."""
    return _CODE.sub(lambda code: re.sub(r"[{}%*\[_`]", lambda sign: f"&#{ord(sign[0])};", code[0]), html)


def leave_out(node: Tag, why: Omission, what: str = "") -> None:
    """Empties an element and records why. The omission is reported only if the element is within the article."""
    words = " ".join(node.text.split())
    node.clear()
    node.attrs = {_NOTE: why.notes(what or words) if words else ""}


def html_to_markdown(root: Tag) -> str:
    """Returns the Markdown for `root`, followed by the notes on what was left out of it. Changes the tree."""
    notes = "".join(str(node[_NOTE]) for node in root.select(f"[{_NOTE}]"))
    for node in root.find_all(_NOT_CONTENT.split()):
        node.extract()
    for node in root.find_all(["ul", "ol"]):
        if node.parent and node.parent.name in ("ul", "ol") and (item := node.find_previous_sibling("li")):
            # Some editors put a nested list beside its item instead of inside it.
            item.append(node)
    for numbered in root("ol"):
        _split_where_numbers_jump(numbered)
    layouts = filter(_only_lays_out, root.find_all(["table", "ul", "ol"]))
    parts = [node for each in layouts for node in (each, *each.select(":scope > li, :scope > * > tr > *"))]
    for node in [*root.find_all(_BOXES.split()), *parts]:
        node.name = "div"
    options: dict[str, Any] = {"heading_style": "atx", "strip": ["em", "i"], "wrap": True, "wrap_width": None}
    return f"{_Converter(**options).convert_soup(root)}\n\n{notes}"


def _split_where_numbers_jump(numbered: Tag) -> None:
    """Starts a new list at each item that sets its own number, since markdownify reads only a list's `start`."""
    start = str(numbered.get("start", ""))
    expected, part = int(start) if start.isdecimal() else 1, numbered
    for item in numbered("li", recursive=False):
        if (value := str(item.get("value", ""))).isdecimal() and int(value) != expected:
            expected, before, part = int(value), part, Tag(name="ol", attrs={"start": value})
            before.insert_after(part)
        if part is not numbered:
            part.append(item)
        expected += 1


def _only_lays_out(node: Tag) -> bool:
    """Whether a table or list only arranges the page, and does not hold rows of data or items."""
    if node.name != "table":
        return bool(node.find(HEADING_TAGS))
    return bool(node.select_one("td table, td h1, td h2")) or all(len(_cells(row)) < 2 for row in node("tr"))


def _cells(row: Tag) -> list[Tag]:
    return list(row.find_all(["td", "th"], recursive=False))


def _span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute, "")).strip()
    return max(1, int(value)) if value.isdecimal() else 1


class _Converter(MarkdownConverter):
    """markdownify calls `convert_<tag>` with each element and the Markdown of its children."""

    def escape(self, text: str, parent_tags: set[str]) -> str:
        return escape_markdown(text)

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        target = " ".join(str(el.get("href", "")).split())
        if target.startswith("#") and text.strip() in (r"\#", "¶", "↑"):
            return ""
        plain = not target or not text.strip() or "\n\n" in text or "_noformat" in parent_tags
        return text if plain else f"[{text}](<{escape_markdown(target)}>)"

    def convert_b(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Bold words become a heading if they open a paragraph, and are either a line of their own or a question."""
        before, after = (
            next((x for x in side if x.text.strip() or str(x) == "<br/>"), None)
            for side in (el.previous_siblings, el.next_siblings)
        )
        opens = before is None and el.parent and el.parent.name in ("p", "div", "section", "article", "body")
        alone = (
            after is None or getattr(after, "name", "") in ("br", "p", "div", "ul", "ol") or text.strip().endswith("?")
        )
        free = not parent_tags & {"_inline", "_noformat", "li"}
        return guessed_heading(text) if opens and alone and free and could_be_heading(el.text.strip()) else text

    convert_strong = convert_button = convert_b

    def convert_summary(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if text.strip().endswith("?") and not el.find(HEADING_TAGS):
            return guessed_heading(text)
        return f"\n\n{text.strip().rstrip(':')}:\n\n" if el.name == "dt" else f"\n\n{text}\n\n"

    convert_dt = convert_summary

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if re.fullmatch(r"[\d,() ]+", el.text):
            return el.text.translate(TO_SUPERSCRIPT)
        return f" \\[{text}\\]" if re.fullmatch("[a-d]", text) else text

    def convert_sub(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")) if text.isdigit() else text

    def convert_code(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text if "pre" in parent_tags or el.a else placeholders.code(placeholders.restore_source(el.text))

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Drops images, except in a table, where one is usually a tick or a cross and its `alt` text is the value."""
        return escape_markdown(str(el.get("alt", ""))) if parent_tags & {"td", "th"} else ""

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        for end in el("br"):
            end.replace_with("\n")
        for line in el.select("div + div"):
            line.insert(0, "" if line.previous_sibling and line.previous_sibling.text.endswith("\n") else "\n")
        code = placeholders.code(placeholders.restore_source(el.text).strip("\n"))
        return code if "_inline" in parent_tags else f"\n\n{FENCE}\n{code}\n{FENCE}\n\n"

    def convert_ul(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Drops a table of contents, which is a list of nothing but links within the page."""
        jumps = "".join(link.text for link in el("a", href=re.compile("^#")))
        is_contents = "".join(jumps.split()) == "".join(el.text.split())
        return "" if is_contents else f"\n\n{text}\n\n"

    convert_ol = convert_ul

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        # Keep the text for `convert_table`, which runs after the table's cells.
        el["markdown"] = text
        return text

    convert_th = convert_caption = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Repeats a merged cell in every position that it covers, or later cells would slip under the wrong column."""
        rows = [cells for row in el("tr") if (cells := _cells(row))]
        grid: list[dict[int, str]] = [{} for _ in rows]
        for top, row in enumerate(rows):
            left = 0
            for cell in row:
                while left in grid[top]:
                    left += 1
                width = 1 if len(row) == 1 else min(_span(cell, "colspan"), 50)
                for covered in grid[top : top + _span(cell, "rowspan")]:
                    covered.update(dict.fromkeys(range(left, left + width), str(cell["markdown"])))
        stressed = [bool(cell.name == "th" or cell.find(["b", "strong"])) for cell in rows[0] if cell.text.strip()]
        headers = len(list(takewhile(lambda row: all(cell.name == "th" for cell in row), rows)))
        # A caption across the table, just under the header, names no column.
        headers -= headers > 1 and len(rows[headers - 1]) == 1
        texts = [[row.get(column, "") for column in range(max(row) + 1)] for row in grid]
        caption = el.caption["markdown"] if el.caption else ""
        return f"\n\n{caption}\n\n{tables_to_markdown(texts, headers=headers or (any(stressed) and all(stressed)))}\n\n"
