"""HTML as Markdown that reads like plain mail: history is marked by `>`, and the words gain no escapes or emphasis.

A link's target follows the line that holds the link, so that sentences stay whole.
"""

import re

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from replydesk.mail.attributions import is_attribution

# Such as the bracket of <ann@example.com>, which a parser would swallow as a tag.
_STRAY_BRACKET = re.compile(r"<(?![!?]|/?[a-z][\w:-]*+(?:[\s/][^<>]*+)?>)", re.IGNORECASE)
# Outlook's <![if ...]> and its kin, which markdownify would print.
_DECLARATION = re.compile(r"<(?:!\[(?:end)?if|\?xml)[^<>]*+(?<!--)>", re.IGNORECASE)
# Editors also use a blockquote to indent the writer's own words.
_CITATION = re.compile(r"cite|quote|reply|border-left|border-inline-start", re.IGNORECASE)
_TARGET = re.compile("\0([^\0]*)\0")
_LONGEST_NUMBERED_LIST = 500  # markdownify counts each item's predecessors.


class _Converter(MarkdownConverter):
    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        target = str(el.get("href"))
        return f"{text}\0{target}\0" if text.strip() and re.fullmatch(r"https?://\S{1,2000}", target) else text

    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Mail programs write one for each line."""
        return f" {text} " if "_inline" in parent_tags else f"\n{text.strip()}\n" if text.strip() else text and "\n\n"

    def convert_cell(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f" {text.strip(' ')}"

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """An item inside an unclosed one still starts a line."""
        item = super().convert_li(el, text, parent_tags)  # type: ignore[misc]
        return f"\n{item}" if el.parent and el.parent.name == "li" else str(item)

    def convert_hr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n{'_' * 32}\n"

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text}\n\n"


def html_to_text(source: str) -> str:
    page = BeautifulSoup("<body>" + _STRAY_BRACKET.sub("&lt;", _DECLARATION.sub("", source)), "html.parser")
    for tag in page.find_all():
        tag.name = _role(tag)
        if "line-through" in str(tag.get("style", "")).lower() and tag.name not in ("del", "s"):
            _strike(tag, page)
    converter = _Converter(
        strip=["b", "strong", "i", "em", "code", "img"],
        escape_asterisks=False,
        escape_underscores=False,
        heading_style="atx",
        bullets="-",
        table_infer_header=True,
        wrap=True,
        wrap_width=None,
    )
    lines = converter.convert_soup(page).replace("\xa0", " ").split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(_with_targets, lines))).strip()


def _role(tag: Tag) -> str:
    """The element that says what the tag means, since mail uses many for their looks alone."""
    style = str(tag.get("style", "")).lower().replace(" ", "")
    match tag.name:
        case "title" | "xml":
            return "style"
        case "blockquote":
            return "blockquote" if _CITATION.search(str(tag.attrs)) or _follows_attribution(tag) else "p"
        case "table" if _is_layout(tag):
            return "div"
        case "tr" | "td" | "th" if not tag.find_parent("table"):
            return "div" if tag.name == "tr" else "cell"
        case "ol" if len(tag.contents) > _LONGEST_NUMBERED_LIST:
            return "ul"
        case "center" | "header" | "footer" | "address" | "form":
            return "div"
    if tag.name == "strike" or (tag.name in ("span", "font") and "line-through" in style):
        return "del"
    return "pre" if "white-space:pre" in style and "\n" in tag.text.strip() else tag.name


def _strike(tag: Tag, page: BeautifulSoup) -> None:
    """A paragraph, an item or a row is struck piece by piece, so that it keeps its place."""
    for text in tag.find_all(string=True):
        if text.strip() and not text.find_parent(["del", "s"]):
            text.wrap(page.new_tag("del"))


def _follows_attribution(quote: Tag) -> bool:
    before = [str(text) for text in quote.find_all_previous(string=True, limit=12)]
    return any(is_attribution(" ".join("".join(before[start::-1]).split())) for start in range(len(before)))


def _is_layout(table: Tag) -> bool:
    """A Markdown cell holds one line, and the headers above history must stay "From: ..." lines."""
    cells = table.find_all(["td", "th"], limit=2)
    is_grid = len(cells) == 2 and cells[0].parent is cells[1].parent and not cells[0].text.strip().endswith(":")
    return not is_grid or bool(table.find(["table", "blockquote", "br", "hr"]))


def _with_targets(marked: str) -> str:
    line = _TARGET.sub("", marked).rstrip()
    targets = dict.fromkeys(_TARGET.findall(marked))
    unseen = [f"<{target}>" for target in targets if target.partition("://")[2].rstrip("/") not in line]
    return " ".join([line, *unseen]) if unseen and not is_attribution(line) else line
