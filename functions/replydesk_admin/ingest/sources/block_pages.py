"""Detects block pages: a bot check, sign-in page or error page that a site serves with status 200 instead of an
article.

Their wording can be anything, in any language, so they are recognised by structure. Either URLs that had different
articles now have nearly the same text, or a page has lost all its text to something that is not an article.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from urllib.parse import urlsplit

import turbohtml

from replydesk.domain.documents import Document
from replydesk.domain.source_state import Page

_REQUEST_ID = re.compile(r"(?<![a-z0-9:.-])(?=[a-z:.-]*\d)[a-z0-9:.-]{6,}")
"""Matches what differs between copies of a block page: a request id, a time or an IP address."""
_MIN_SHARED_WORDS = 0.6
"""The share of their words that two pages with the same title must have in common to count as copies."""
# Pages that share a title are compared with only this many of them, since comparing all pairs is quadratic.
_MAX_REFERENCE_PAGES = 5
_NEARLY_ALL = 0.8
_FEW_WORDS = 50
_MAX_BLOCK_PAGE_WORDS = 200
_SIGN_IN = "input[type=password i]"
_NOT_CONTENT = "meta[name=robots i][content*=noindex i], meta[http-equiv=refresh i]"


def is_replaced(old: Document, new: Document | None) -> bool:
    """Whether little of the old text is left. An edit, or a merge with another article, keeps more."""
    before, after = (set(pairwise(["", *_words(_text(each))])) for each in (old, new))
    return 3 * len(before & after) < len(before)


def is_block_page(old: Document, new: Document | None, body: bytes) -> bool:
    """Whether a page whose text was replaced looks like a block page, judged without the other pages.

    This parses the page, so run it in the reader process.
    """
    page = turbohtml.parse(body.decode(errors="replace"))
    asks_to_sign_in, is_not_content = bool(page.select_one(_SIGN_IN)), bool(page.select_one(_NOT_CONTENT))
    shown = len(_words(" ".join(page.remove("head, script, style, noscript, template").strings)))
    if new is None:
        # A page that has text which the reader left out, such as one now marked internal, is not blocked and must go.
        return shown == 0 or (asks_to_sign_in and shown < _FEW_WORDS)
    had, has = len(_words(_text(old))), len(_words(_text(new)))
    is_marked = (asks_to_sign_in or is_not_content) and has < _MAX_BLOCK_PAGE_WORDS
    return new.title != old.title and (is_marked or has < min(_FEW_WORDS, had / 2))


def find_blocked_urls(
    known: Mapping[str, Page], pages: Mapping[str, Page], flagged: Iterable[str], *, force: bool
) -> set[str]:
    """Returns the URLs that served a block page. `flagged` are the URLs that `is_block_page` has already flagged.

    With `force`, a block page counts only if it replaced nearly the whole site.
    """
    old = {url: page.document for url, page in known.items() if page.document}
    now = {url: page.document for url, page in pages.items() if page.document}
    fresh = {url: each for url, each in now.items() if url not in old or is_replaced(old[url], each)}
    # A retired article often redirects to one that we already have.
    kept = {each.path for url, each in now.items() if url not in fresh}
    suspects = {url for url in flagged if url not in now or now[url].path not in kept}
    blocked = set() if force else set(suspects)
    for group in _groups_of_copies({url: each for url, each in fresh.items() if each.path not in kept}):
        is_nearly_all = len(group) >= max(3, _NEARLY_ALL * len(now))
        had_differed = len({_text(old[url]) for url in group if url in old}) > 1
        if is_nearly_all or (not force and (had_differed or group & suspects)):
            blocked |= group
    return blocked


def _groups_of_copies(documents: Mapping[str, Document]) -> Iterator[set[str]]:
    """Yields groups of URLs that have the same text, or the same title and nearly the same text."""
    by_text: dict[str, set[str]] = defaultdict(set)
    by_title: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for url, document in documents.items():
        text = _comparable(_text(document), url)
        by_text[text].add(url)
        by_title[_comparable(document.title, url)][url] = {word for word in text.split() if word.isalpha()}
    yield from by_text.values()
    for words_at in by_title.values():
        for reference in list(words_at.values())[:_MAX_REFERENCE_PAGES]:
            yield {
                url
                for url, words in words_at.items()
                if len(words & reference) >= _MIN_SHARED_WORDS * len(words | reference)
            }


def _comparable(text: str, url: str) -> str:
    """Returns the text without what differs between copies of a block page: ids, and the requested path."""
    return " ".join(_words(_REQUEST_ID.sub(" ", text.replace(urlsplit(url).path or "/", " ").lower())))


def _text(document: Document | None) -> str:
    return " ".join(passage.text for passage in document.passages) if document else ""


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
