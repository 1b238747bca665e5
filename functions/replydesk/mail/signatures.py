"""Tells a writer's signature from their words. A line that could be either counts as words."""

import re
from collections.abc import Collection
from itertools import pairwise

from replydesk.mail.rules import quoting

_MOST_LINES = 40
_LONGEST_LABEL = 120
_DASHES = re.compile(r"--|—|[-_=]{5,}")
_SIGN_OFF = re.compile(
    rf"(?:{quoting.SIGN_OFFS}|(?:many )?thanks|thank you|cheers)(?:[,.!]*|[,.!]? (?-i:[A-ZÀ-Þ])\w+(?: [\w.'-]+)?)", re.I
)
_CONTACT = re.compile(r"\S+@\S+|<?(?:https?://|www\.|tel:)\S+|\S+\.[a-z]{2,}\S*|\b\w{1,9}[.:]? ?[+(]?\d[\d ()./-]{6,}")
_JOINERS = re.compile(r"\b(?:of|at|and|for|the|de[lrs]?|da|di|du|la|van|von|und|s?he|her|him|they|them|\d+\w+)\b")
_NOTICE = re.compile(r"confidential|intended (?:recipient|solely|only)|registered (?:office|in)|before printing", re.I)
_AFTERTHOUGHT = re.compile(rf"\W*(?:{quoting.AFTERTHOUGHTS}|(?:but|wait|not?|don.?t|do not)\b)", re.IGNORECASE)


def split_signature(text: str, names: Collection[str]) -> tuple[str, str]:
    """The words, and the signature below them. `names` are what the writer may be called, such as their address."""
    lines = text.strip().split("\n")
    own = {word for name in names for word in _words(name.partition("@")[0])}
    for start in range(max(0, len(lines) - _MOST_LINES), len(lines)):
        if _opens(lines[start].strip(), own) and _is_all_signature("\n".join(lines[start:])):
            return "\n".join(lines[:start]).rstrip(), "\n".join(lines[start:])
    return text.strip(), ""


def is_signed(text: str, names: Collection[str]) -> bool:
    """Whether a letter has a closing of its own, whatever follows that. "Thanks!" alone is none."""
    below = [line.strip() for line in text.strip().split("\n")[1:] if line.strip()][-_MOST_LINES:]
    signature = split_signature(text, names)[1]
    if signature and signature != text.strip() and not re.fullmatch(r"(?:many )?thank.{1,5}[.!]", signature, re.I):
        return True
    return any(_opens(line, ()) and _is_label(after) for line, after in pairwise(below))


def _opens(line: str, own: Collection[str]) -> bool:
    words = _words(line)
    is_name = bool(words) and words[0] in own and (_is_label(line) or all(word in own for word in words))
    return is_name or bool(_DASHES.fullmatch(line) or _SIGN_OFF.fullmatch(line))


def _is_all_signature(block: str) -> bool:
    for paragraph in re.split(r"\n\s*\n", block):
        lines = [line.strip() for line in paragraph.split("\n") if line.strip()]
        if any(map(_AFTERTHOUGHT.match, lines)) and not _NOTICE.search(lines[0]):
            return False
        # What a mail program sets below its dashes may hold a motto, after the name.
        lines = lines[:2] if lines[:1] == ["--"] else lines
        for number, line in enumerate(lines):
            is_sentence = len(line.split()) > 5 and not _is_label(line)
            if is_sentence and _NOTICE.search(" ".join(lines[number : number + 2])[:250]) and line[:1].isupper():
                break
            is_first = number == 0 and block.startswith(paragraph)
            if not (is_first or _is_label(line) or _opens(line, ())):
                return False
    return True


def _is_label(line: str) -> bool:
    """A name, a title or an address: it has no word that a sentence would have in lower case."""
    rest = _JOINERS.sub("", _CONTACT.sub("", line[: _LONGEST_LABEL + 1]))
    in_lower_case = re.findall(r"(?<![\w'’-])[^\W\d_]+", rest)
    return len(line) <= _LONGEST_LABEL and not re.search("[?!]", rest) and all(w[0].isupper() for w in in_lower_case)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())
