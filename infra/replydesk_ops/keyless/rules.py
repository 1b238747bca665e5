"""What needs a person, decided without a model before anything is drafted.

Asking whether or how something can be done is a question, and passes. The note names the rule and never quotes
the customer.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from replydesk.domain.message import Email
from replydesk.domain.settings import Settings, is_listed
from replydesk_ops.keyless.rulebook import RULES, grammar
from replydesk_ops.keyless.rulebook.grammar import Rule

EACH_END = 50_000
"""The built-in rules read this many characters at each end of a longer text, whose middle is a paste or a log."""
_CONTEXT = 200
_UNSEEN = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff*]")
# A line break ends a sentence only before a blank line, a capital or a bullet: mail is often wrapped.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n(?=[ \t]{0,8}[\r\n•-])")
_NEW_LINE = re.compile(r"\n(?=[A-Z](?![ ']))")
_REPLY_SUBJECT = re.compile(r"\s*(?:re|aw|sv|antw)\s?:", re.IGNORECASE)
_UNSPACED_SCRIPT = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


def needs_person(email: Email, settings: Settings) -> str | None:
    """A sentence for staff that names the rule, or None."""
    if any(is_listed(address, settings.needs_person.senders) for address in (email.customer, email.sender) if address):
        return "The sender is listed in needs_person.senders."
    body = email.new_text or email.text
    if phrase := _listed_phrase(f"{email.subject}\n{body}", settings.needs_person.phrases):
        return f"It has the phrase {phrase!r}, listed in needs_person.phrases."
    # A reply repeats a subject that was judged when it was new.
    subject = "" if _REPLY_SUBJECT.match(email.subject) and email.references else email.subject
    sentences = [*_sentences(subject), *_sentences(body)]
    asks = any(_compiled(grammar.QUESTION).search(sentence) for sentence in sentences)
    return next((rule.note for rule in RULES if _applies(rule, sentences, asks)), None)


def _listed_phrase(text: str, phrases: Iterable[str]) -> str | None:
    """As whole words, so that `sue` is not found in `issue`, but with a plural `s`."""
    letter = rf"[^\W_{_UNSPACED_SCRIPT}]"
    text = _plain(text) if phrases else ""
    for phrase in phrases:
        if wanted := _plain(phrase):
            before, after = (re.match(letter, edge) for edge in (wanted[0], wanted[-1]))
            pattern = f"(?<!{letter})" * bool(before) + re.escape(wanted) + f"s?(?!{letter})" * bool(after)
            if wanted in text and re.search(pattern, text):
                return phrase
    return None


def _applies(rule: Rule, sentences: list[str], asks: bool) -> bool:
    unless_supposed = rule.actual if asks else rule.actual + rule.wishes
    return any(
        any(_stated(rule.plain, sentence)) or not all(map(_supposed, _stated(unless_supposed, sentence)))
        for sentence in sentences
    )


def _stated(alternatives: tuple[str, ...], sentence: str) -> Iterator[re.Match[str]]:
    if not alternatives:
        return
    for match in _compiled(rf"(?:(?<!\w)|(?=\W))(?:{'|'.join(alternatives)})(?!\w)").finditer(sentence):
        if not _compiled(grammar.DENIAL).search(_before(match)):
            yield match


def _supposed(match: re.Match[str]) -> bool:
    after = match.string[match.end() : match.end() + _CONTEXT]
    return bool(_compiled(grammar.SUPPOSITION).search(_before(match)) or _compiled(grammar.CONDITION).search(after))


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - _CONTEXT) : match.start()]


def _sentences(text: str) -> Iterator[str]:
    if len(text) > 2 * EACH_END:
        text = f"{text[:EACH_END]}\n\n{text[-EACH_END:]}"
    for part in _SENTENCE_END.split(text):
        if not _compiled(grammar.SMALL_PRINT).search(_plain(part)):
            yield from filter(None, map(_plain, _NEW_LINE.split(part)))


def _plain(text: str) -> str:
    text = re.sub("[‘’ʼ´`]", "'", _UNSEEN.sub("", text))
    return " ".join(re.sub("[–—]", " - ", unicodedata.normalize("NFKC", text)).casefold().split())


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ~ ", r" (?:\S{1,40} ){0,4}?"))
