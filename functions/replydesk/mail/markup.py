"""HTML to the text that a reader would see, with quoted history marked by `>` as in plain mail.

A link's target follows the line that holds the link, so that sentences stay whole.
It takes one pass whatever the input. `html.parser` is quadratic on unclosed tags in the Pythons we support.
"""

import html
import re

from replydesk.mail.attributions import is_attribution

_TOKEN = re.compile(
    r"""<(?:
        !--(?:-?>|.*?(?:--!?>|\Z))
      | (?P<hidden>style|script|title|xml)(?=[\s>])[^<>]*+(?<!/)>.*?(?:</(?P=hidden)\s*+>|(?=<body)|\Z)
      | (?P<closing>/?)(?P<tag>[a-z][a-z0-9-]*+(?::[a-z][\w-]*+)?)(?=[\s/>])
            (?P<attributes>(?:[^<>=]++|=\s*+"[^"]{0,2000}+"|=\s*+'[^']{0,2000}+'|=)*+)(?P<end>>?)
      | [!?][^<>]*+>
    )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_BLOCKS = re.compile(r"div|tr|li|d[ltd]|[uo]l|table|section|article|header|footer|address|center|form|body|caption")
_PARAGRAPHS = re.compile(r"p|h[1-6]|pre|blockquote")
# Editors also use a blockquote to indent the writer's own words.
_CITATION = re.compile(r"cite|quote|reply|border-left|border-inline-start", re.IGNORECASE)
_KEEPS_LINES = re.compile(r"white-space:\s*pre", re.IGNORECASE)
_LONG_REFERENCE = re.compile(r"&#(?=\d{10})")
_TARGET = re.compile(r"""(?<![\w-])href\s*+=\s*+["']?(https?://[^\s"'<>]{1,2000}+)(?![^\s"'])""", re.IGNORECASE)
_MOST_LINKS = 100
_DEEPEST_QUOTE = 10
_MOST_CHECKS = 200
_LONG_LINE = 50_000
_RULE = "_" * 32


def html_to_text(source: str) -> str:
    page = _Page()
    position = 0
    for token in _TOKEN.finditer(source):
        if token.start() > position:
            page.write(source[position : token.start()])
        position = token.end()
        if token["tag"] and not token["end"]:
            page.write(token[0])
        elif token["tag"] and token["closing"]:
            page.close(token["tag"].lower())
        elif token["tag"]:
            page.open(token["tag"].lower(), token["attributes"])
    page.write(source[position:])
    page.end_line()
    return "\n".join(page.lines)


def _collapsed(text: str) -> str:
    if len(text) < _LONG_LINE:
        return " ".join(text.split())
    # A list of every word in a line of megabytes would take thirty times its size.
    stretches = (" ".join(stretch[0].split()) for stretch in re.finditer(rf"(?s).{{1,{_LONG_LINE}}}\S*", text))
    return " ".join(filter(None, stretches))


def _with_targets(line: str, targets: list[str]) -> str:
    if is_attribution(line):
        return line
    unseen = (each for each in dict.fromkeys(targets) if each.partition("://")[2].rstrip("/") not in line)
    return " ".join([line, *(f"<{target}>" for target in unseen)]).strip()


class _Page:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._pieces: list[str] = []
        self._last = ""
        self._checks = 0
        self._after_blank = True
        self._depths = [0]
        self._verbatim: str | None = None
        self._open_link: str | None = None
        self._targets: list[str] = []
        self._links = 0

    def write(self, source: str) -> None:
        # Python refuses to convert a number of thousands of digits.
        text = html.unescape(_LONG_REFERENCE.sub("&amp;#", source)) if "&" in source else source
        if self._open_link and text.strip():
            self._targets.append(self._open_link)
            self._open_link = None
        if not self._verbatim:
            self._pieces.append(text)
            return
        for line in re.finditer(r"([^\n]*+)(\n?)", text):
            self._pieces.append(line[1])
            if line[2]:
                self.end_line(even_empty=True)

    def open(self, tag: str, attributes: str) -> None:
        self._break(tag)
        if tag == "blockquote":
            is_quote = bool(_CITATION.search(attributes)) or self._follows_attribution()
            self._depths.append(min(self._depths[-1] + is_quote, _DEEPEST_QUOTE))
        elif tag == "hr":
            self.end_line()
            self._pieces.append(_RULE)
            self.end_line()
        elif tag in ("td", "th"):
            self._pieces.append(" ")
        elif tag == "a" and self._links < _MOST_LINKS and (target := _TARGET.search(attributes)):
            self._links += 1
            # Only `&amp;`: a browser leaves the `&copy` of `?a=1&copy=2` alone.
            self._open_link = target[1].replace("&amp;", "&")
        if not self._verbatim and (tag in ("pre", "textarea") or _KEEPS_LINES.search(attributes)):
            self._verbatim = tag

    def close(self, tag: str) -> None:
        self._break(tag)
        if tag == "blockquote" and len(self._depths) > 1:
            self._depths.pop()
        if tag == "a":
            self._open_link = None
        if tag == self._verbatim:
            self._verbatim = None

    def end_line(self, *, even_empty: bool = False) -> None:
        line = _collapsed("".join(self._pieces))
        self._pieces.clear()
        if self._targets:
            line = _with_targets(line, self._targets)
            self._targets.clear()
        if line or (even_empty and not self._after_blank):
            self.lines.append(("> " * self._depths[-1] + line).rstrip())
            self._last, self._after_blank = line or self._last, not line

    def _follows_attribution(self) -> bool:
        self._checks += 1
        return self._checks <= _MOST_CHECKS and is_attribution(self._last)

    def _break(self, tag: str) -> None:
        if tag == "br":
            self.end_line(even_empty=True)
        elif _BLOCKS.fullmatch(tag):
            self.end_line()
        elif _PARAGRAPHS.fullmatch(tag):
            self.end_line()
            self.end_line(even_empty=True)
