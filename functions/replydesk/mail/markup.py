"""HTML as Markdown that reads like plain mail: history is marked by `>`, and the words gain no escapes or emphasis.

Mail uses many elements for their looks alone, so each is first renamed to the one that says what it means. A link's
target follows the line that holds the link, so that sentences stay whole.
"""

import re
from itertools import islice

from turbohtml import Document, Element, Markdown, Text, parse

from replydesk.mail.attributions import is_attribution

# Such as the bracket of <ann@example.com>, which a parser would swallow as a tag.
_STRAY_BRACKET = re.compile(r"<(?![!?]|/?[a-z][\w:-]*+(?:[\s/][^<>]*+)?>)", re.IGNORECASE)
# A parser would swallow the whole mail as the text of one of these.
_UNCLOSED = re.compile(r"<(?:style|title|script)\b[^<>]*+(?:(?<=/)>|>[^<]*+(?=</head|<body))", re.IGNORECASE)
# Editors also use a blockquote to indent the writer's own words.
_CITATION = re.compile(r"cite|quote|reply|border-left|border-inline-start", re.IGNORECASE)
_TARGET = re.compile("\0([^\0]*)\0")
_MOST_LINKS = 200
_MOST_QUOTES = 200
_MOST_MERGED = 2000
_BLANK = "\N{NO-BREAK SPACE}"  # Holds a line open where Markdown would drop an empty one.
_BREAK = f"{_BLANK}<br>"

_STRUCK = ':is(s, strike, del, [style*="line-through" i])'
_VERBATIM = ':is(pre, [style*="white-space:pre" i], [style*="white-space: pre" i])'
_TOO_DEEP = " ".join([":is(blockquote, ul, ol, menu, li)"] * 11)  # The library would leave it as HTML.
_LIKE_PLAIN_MAIL = Markdown(
    escaping=Markdown.Escaping("none", asterisks=False, underscores=False),
    images=Markdown.Images("ignore"),
    tables=Markdown.Tables(cell_blocks="text"),
    document=Markdown.Document(block_spacing="single"),  # Mail programs write a div for each line.
    converters={"p": lambda _, text: f"{_BLANK}\n{text}\n{_BLANK}", "hr": lambda _, text: "_" * 32},
)


def html_to_text(source: str) -> str:
    source = _STRAY_BRACKET.sub("&lt;", _UNCLOSED.sub("", source))
    page = parse("<body>" + re.sub(r"(?i)</?br\b[^<>]*+>", _BREAK, source), positions=False)
    page.remove("title, xml")
    _mark_words(page)
    page.strip_tags("a, b, strong, i, em, code, kbd, samp, tt, var, cite, dfn, s, strike, del")
    _shape_tables(page)
    _shape_blocks(page)
    lines = page.to_markdown(_LIKE_PLAIN_MAIL).replace(f"{_BLANK} |", " |").replace(_BLANK, " ").split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(_with_targets, lines))).strip()


def _mark_words(page: Document) -> None:
    for block in _outermost(page, _VERBATIM):
        if "\n" in block.text.strip():
            block.set_inner_html(block.inner_html.replace("  ", _BLANK * 2).replace("\n", _BREAK))
    for block in page.select('[style*="white-space" i]'):  # The library would set it as code.
        block.attrs["style"] = str(block.attr("style")).lower().replace("white-space", "")
    # Piece by piece, so that a struck item or row keeps its place.
    for text in (node for struck in _outermost(page, _STRUCK) for node in struck.descendants):
        if isinstance(text, Text) and (words := text.data.strip()):
            text.data = text.data.replace(words, f"~~{words}~~")
    for link in page.find_all("a", limit=_MOST_LINKS):
        if re.fullmatch(r"https?://\S{1,2000}", target := link.attr("href") or "") and link.text.strip():
            link.append(Text(f"\0{target}\0"))


def _shape_tables(page: Document) -> None:
    """A merged cell is followed by empty ones. A table that only lays out the page becomes lines."""
    for cell in page.select("td[colspan], th[colspan]")[:_MOST_MERGED]:
        width = re.fullmatch(r"[2-9]", cell.attr("colspan") or "")
        del cell.attrs["colspan"]
        cell.insert_adjacent_html("afterend", "<td></td>" * (int(width[0]) - 1 if width else 0))
    for table in page.select("table"):
        table.tag = "table" if _is_grid(table) else "div"
    for outside_a_table in ("div > :is(thead, tbody, tfoot, caption)", "div > tr"):
        _rename(page, outside_a_table, "div")
    for cell in page.select("div > :is(td, th)"):
        cell.tag = "span"
        cell.insert(0, Text(" "))


def _shape_blocks(page: Document) -> None:
    for number, quote in enumerate(page.select("blockquote")):
        if not (_CITATION.search(str(quote.attrs.copy())) or (number < _MOST_QUOTES and _follows_attribution(quote))):
            quote.tag = "p"
    _rename(page, "pre, listing, xmp, plaintext", "p")
    _rename(page, f"center, form, address, :is(li, table) p, p p p, {_TOO_DEEP}", "div")
    for block in _outermost(page, ":is(h1, h2, h3, h4, h5, h6, table, ul, ol)"):
        block.wrap(Element("p"))


def _rename(page: Document, selector: str, tag: str) -> None:
    for element in page.select(selector):
        element.tag = tag


def _outermost(page: Document, selector: str) -> list[Element]:
    return page.select(f"{selector}:not({selector} *)")


def _follows_attribution(quote: Element) -> bool:
    before = [node.data for node in islice(quote.preceding, 40) if isinstance(node, Text)][:12]
    return any(is_attribution(" ".join("".join(before[start::-1]).split())) for start in range(len(before)))


def _is_grid(table: Element) -> bool:
    """Markdown has even rows of one-line cells. The headers above history must stay "From: ..." lines."""
    if table.select_one('table, blockquote, hr, [colspan], [rowspan]:not([rowspan="1"])'):
        return False
    rows = [cells for row in table.select("tr") if (cells := row.select("td, th"))]
    is_even = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    return is_even and not rows[0][0].text.strip().endswith(":") and (len(rows) > 1 or not table.select_one("br"))


def _with_targets(marked: str) -> str:
    if "\0" not in marked:
        return marked.rstrip()
    line = _TARGET.sub("", marked).rstrip()
    targets = dict.fromkeys(_TARGET.findall(marked))
    unseen = [f"<{target}>" for target in targets if target.partition("://")[2].rstrip("/") not in line]
    return " ".join([line, *unseen]) if unseen and not is_attribution(line) else line
