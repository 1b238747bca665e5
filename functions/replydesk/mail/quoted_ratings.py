"""Removes our own "Did this help? Yes, No" and its links from an email that quotes them.

They are not the customer's words, and whoever reads a link can rate in the customer's name. They are removed before
quoted history is looked for, because a client that wraps a long link may leave half of it without a `>`.
"""

import re

from replydesk.domain.phrases import Phrases, translations
from replydesk.domain.rating_links import TOKEN_LENGTH
from replydesk.domain.settings import Settings

_MAX_SEARCHED = 300_000
_MAX_PREFIX = 400
_LINK = "\0"
"""Stands for a link while the words around it are looked for. An email's text never has this character."""

# A line break that a mail client put inside a link, with the quote marks of the next line.
_WRAP = r"(?: ?\n[ >]{0,20}+)?+"
# A link scanner wraps our link in one of its own, in which each slash is `%2F` or `_`.
_SLASH = f"(?:[/_]|%{_WRAP}2{_WRAP}[Ff])"
_PATH = re.compile(
    _WRAP.join([*"rate", _SLASH, f"(?:{_WRAP.join('yes')}|{_WRAP.join('no')})", _SLASH])
    + f"(?:{_WRAP}[a-z2-7]){{{TOKEN_LENGTH}}}"
    # The rest of a scanner's link, and the bracket that closes a link.
    + r"(?:(?:&|__;)[!-(*-;=?-\\^-~]*+)?+[>\])]?+"
)
# The start of the link that a path belongs to, on the path's line or the one above.
_START = re.compile(r"[<\[(]?https?://[!-;=?-~]*+(?: ?\n[ >]*+(?!https?://)[!-;=?-~]*+)?\Z")
_SPACE = r"[\s>]"
# What stands between the question and its two answers. Some scanners replace a link with one that we cannot recognise.
_BETWEEN = rf"(?:[\s>:：·*\[\]{_LINK}]|<?https?://[!-~]++){{0,60}}+"


def without_rating_links(text: str, settings: Settings) -> str:
    """Returns the text without the rating links, their labels and their question, in any language or custom wording."""
    searched, rest = _mark_links(text[:_MAX_SEARCHED]), text[_MAX_SEARCHED:]
    compact = re.sub(_SPACE, "", searched)
    wordings = [settings.phrases(language) for language in (*translations(), *settings.wording)]
    for phrases in wordings:
        if re.sub(_SPACE, "", phrases.rating) in compact:
            searched = _without_question(searched, phrases)
    if _LINK in searched:
        labels = "|".join(_wrapped(label) for each in wordings for label in (each.rating_yes, each.rating_no))
        searched = re.sub(f"(?:{labels}):{_SPACE}{{0,20}}+{_LINK}", "", searched)
    cleaned = searched.replace(_LINK, "") + rest
    return text if cleaned == text else cleaned.rstrip()


def without_rating_urls(text: str) -> str:
    """Removes the rating links but not the words around them. It is for an attachment that is a copy of our email."""
    return _mark_links(text).replace(_LINK, "")


def _mark_links(text: str) -> str:
    """Replaces each rating link with `_LINK`."""
    pieces, done = [], 0
    for path in _PATH.finditer(text):
        start = _START.search(text, max(done, path.start() - _MAX_PREFIX), path.start())
        pieces.append(text[done : (start or path).start()])
        done = path.end()
    return _LINK.join([*pieces, text[done:]])


def _without_question(text: str, phrases: Phrases) -> str:
    """Removes the question where both answers follow it. With one answer, it may be the customer's own reply."""
    words = _BETWEEN.join(map(_wrapped, (phrases.rating, phrases.rating_yes, phrases.rating_no)))
    link = rf"{_SPACE}{{0,20}}+{_LINK}|\s?<https?://[!-~]++"
    # The last answer is followed by its link, by both links, or by nothing if the client dropped them.
    ending = rf":{_SPACE}{{0,20}}+https?://[!-~]++|[:*\]]?(?:{link}){{1,4}}|\*? *$"
    return re.sub(f"{words}(?:{ending})", "", text, flags=re.MULTILINE)


def _wrapped(phrase: str) -> str:
    """A pattern for a phrase that a mail client may have wrapped at any point."""
    return f"{_SPACE}{{0,20}}+".join(map(re.escape, re.sub(_SPACE, "", phrase)))
