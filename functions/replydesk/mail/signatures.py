"""Tells a writer's signature from their words. A line that could be either counts as words."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from replydesk.mail.rules import quoting

_MOST_LINES = 40
_LONGEST_LINE = 300
_LONGEST_LABEL = 120
_DASHES = re.compile(r"--|—|[-_=]{5,}")
_SIGN_OFF = re.compile(
    rf"(?:{quoting.SIGN_OFFS}|(?:many )?thanks|thank you|cheers)(?:[,.!]*|[,.!]? ((?-i:[A-ZÀ-Þ])\w+)( [\w.'-]+)?)", re.I
)
_CONTACT = re.compile(r"\S+@\S+|<?(?:https?://|www\.|tel:)\S+|\S+\.[a-z]{2,}\S*|\b\w{1,9}[.:]? ?[+(]?\d[\d ()./-]{6,}")
_JOINERS = re.compile(r"\b(?:of|at|and|for|the|de[lrs]?|da|di|du|la|van|von|und|s?he|her|him|they|them|\d+\w+)\b")
_NOTICE = re.compile(
    r"(?:this (?:e-?mail|message|communication)|the (?:information|contents?) (?:\w+ )?(?:in|of) this)\b.{0,200}"
    r"(?:confidential|privileged|intended)|confidentiality notice|disclaimer:|if you (?:are not the intended|have rec)"
    r"|please consider the environment|.{0,60} registered (?:office|in)\b",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(rf"\W*(?:{quoting.AFTERTHOUGHTS}|(?:but|wait|not?|don.?t|do not)\b)", re.IGNORECASE)


def split_signature(text: str, names: Collection[str]) -> tuple[str, str]:
    """The words, and the signature below them. `names` are what the writer may be called, such as their address."""
    lines = text.strip().split("\n")
    own = {word for name in names for word in _words(name.partition("@")[0])}
    for start in range(max(0, len(lines) - _MOST_LINES), len(lines)):
        below = [line.strip()[:_LONGEST_LINE] for line in lines[start:]]
        if _opens(below, own) and _is_all_signature(below):
            return "\n".join(lines[:start]).rstrip(), "\n".join(lines[start:])
    return text.strip(), ""


def is_signed(text: str, names: Collection[str]) -> bool:
    """Whether a letter has a closing of its own, whatever follows that. "Thanks!" alone is none."""
    below = [line.strip() for line in text.strip().split("\n")[1:] if line.strip()][-_MOST_LINES:]
    signature = split_signature(text, names)[1]
    if signature and signature != text.strip() and not re.fullmatch(r"(?:many )?thank.{1,5}[.!]", signature, re.I):
        return True
    return any(_opens([line[:_LONGEST_LINE]], ()) and _is_label(after) for line, after in pairwise(below))


def _opens(lines: Sequence[str], own: Collection[str]) -> bool:
    """With dashes, a sign-off, small print, the writer's name, or any name above a way to reach them."""
    line, words = lines[0], _words(lines[0])
    if sign_off := _SIGN_OFF.fullmatch(line):
        return not sign_off[2] or sign_off[1].casefold() in own
    if words and words[0] in own:
        return _is_label(line) or all(word in own for word in words)
    is_card = len(words) in (2, 3) and line.istitle() and _is_label(line) and any(map(_CONTACT.search, lines[1:4]))
    return is_card or bool(_DASHES.fullmatch(line) or _NOTICE.match(" ".join(lines[:3])))


def _is_all_signature(lines: Sequence[str]) -> bool:
    for paragraph in re.split(r"\n{2,}", "\n".join(lines)):
        rows = paragraph.split("\n")
        if any(map(_AFTERTHOUGHT.match, rows)) and not _NOTICE.match(" ".join(rows)):
            return False
        # What a mail program sets below its dashes may hold a motto, after the name.
        for number, row in enumerate(rows[:2] if rows[0] == "--" else rows):
            if _NOTICE.match(" ".join(rows[number : number + 3])):
                break
            if not (row == lines[0] or _is_label(row) or _SIGN_OFF.fullmatch(row)):
                return False
    return True


def _is_label(line: str) -> bool:
    """A name, a title or an address: it has no word that a sentence would have in lower case."""
    rest = _JOINERS.sub("", _CONTACT.sub("", line[: _LONGEST_LABEL + 1]))
    in_lower_case = re.findall(r"(?<![\w'’-])[^\W\d_]+", rest)
    return len(line) <= _LONGEST_LABEL and not re.search("[?!]", rest) and all(w[0].isupper() for w in in_lower_case)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())
