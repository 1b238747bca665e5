"""Cleans up a reply's Markdown. A reply is sent as written, but checked as the customer will see it rendered."""

import html
import re
import unicodedata

from replydesk.agent.drafting.checks.figure_words import MONTH_AFTER_DAY

_CODE = re.compile(r"^ {0,3}```[^`\n]*\n.*?^ {0,3}```$|(?<![`\\])`[^`\n]+`(?!`)", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"(?<!!)\[([^\]\n]{1,200})\]\((?:mailto:|tel:|(?=https?://))([^()\[\]<>\s\"`|*\\]{1,500})\)")
_EMPHASIS = re.compile(r"(\*{1,3}|`|(?<!\w)_{1,3})(?=\S)([^\n]{1,300}?)(?<=\S)\1")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&#?\w{1,30};")
_NOT_A_DATE = rf"(?!\. {MONTH_AFTER_DAY})"
_ITEM = re.compile(rf"^[ \t#]*(?:step )?\d{{1,2}}{_NOT_A_DATE}[.):](?=[ \t])", re.IGNORECASE | re.MULTILINE)
_INLINE_ITEM = re.compile(rf"(?<!\S)\(?(\d{{1,2}}){_NOT_A_DATE}[.)](?= [^\W\d])")


def unquoted(text: str) -> str:
    """Remove quotation marks around the whole reply, which small models sometimes add."""
    text = text.strip()
    return text[1:-1] if text.count('"') == 2 and text[0] == text[-1] == '"' else text


def tidy_reply(text: str) -> str:
    """Normalise whitespace, and remove invisible characters."""
    text = _without_invisible(text.replace("\r\n", "\n") if "\n" in text else text.replace("\\n", "\n"))
    return "\n".join(line.rstrip() for line in text.strip().split("\n"))


def as_rendered(text: str) -> str:
    """Return the text as the customer will read it, for the checks to search.

    Each link's target follows its label. Markup that could split a figure is removed, and so are the numbers of list
    items, which would be mistaken for figures.
    """
    text = _ESCAPE.sub(r"\1", without_emphasis(_LINK.sub(r"\1 (\2)", text)))
    text = _without_invisible(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    return _ITEM.sub("- ", "\n".join(map(_without_inline_items, text.split("\n"))))


def without_emphasis(text: str) -> str:
    return _EMPHASIS.sub(r"\2", _EMPHASIS.sub(r"\2", text))


def without_code(text: str) -> str:
    return _CODE.sub("code", text)


def _without_invisible(text: str) -> str:
    """Remove invisible characters, which could hide a figure from the checks."""
    text = "".join(
        each for each in text if each in "\n\t\u200c\u200d" or unicodedata.category(each) not in ("Cc", "Cf", "Cs")
    )
    # Persian and Indic scripts need zero-width joiners and non-joiners, so those are removed only after ASCII.
    return re.sub(r"(?<=[ -~])[\u200c\u200d]+", "", text)


def _without_inline_items(line: str) -> str:
    """Remove the numbers of a list within one line. They must run 1, 2, 3: the 5 in "up to 5. Then" is a figure."""
    last = 0

    def blank(item: re.Match[str]) -> str:
        nonlocal last
        if int(item[1]) not in (1, last + 1):
            return item[0]
        last = int(item[1])
        return "-"

    return _INLINE_ITEM.sub(blank, line)
