"""Matches an email against the company's `[needs_person]` lists of senders and phrases."""

import re
import unicodedata
from collections.abc import Iterable

from replydesk.domain.addresses import is_listed
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings

_UNSEEN = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff*]")
# A letter or digit, except in scripts that put no space between words, where a phrase may match mid-run.
_LETTER = "[^\\W_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"


def matching_entry(email: Email, settings: Settings) -> str | None:
    """A sentence for staff that names the entry which the email matches, or None. It never quotes the customer."""
    if any(is_listed(address, settings.needs_person.senders) for address in (email.customer, email.sender) if address):
        return "The sender is listed in needs_person.senders."
    if phrase := _listed_phrase(f"{email.subject}\n{email.new_text or email.text}", settings.needs_person.phrases):
        return f"It has the phrase {phrase!r}, listed in needs_person.phrases."
    return None


def normalise_typing(text: str) -> str:
    """Normalise case, spacing, quotes and dashes, so that two ways of typing a phrase compare equal."""
    text = re.sub("[‘’ʼ´`]", "'", _UNSEEN.sub("", text))
    return " ".join(re.sub("[–—]", " - ", unicodedata.normalize("NFKC", text)).casefold().split())


def _listed_phrase(text: str, phrases: Iterable[str]) -> str | None:
    """Find the first phrase that the text has as whole words. `sue` does not match "issue", but does match "sues"."""
    text = normalise_typing(text) if phrases else ""
    for phrase in phrases:
        if wanted := normalise_typing(phrase):
            before, after = (re.match(_LETTER, edge) for edge in (wanted[0], wanted[-1]))
            pattern = f"(?<!{_LETTER})" * bool(before) + re.escape(wanted) + f"s?(?!{_LETTER})" * bool(after)
            if wanted in text and re.search(pattern, text):
                return phrase
    return None
