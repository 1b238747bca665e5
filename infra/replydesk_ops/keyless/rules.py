"""Applies the patterns in `rulebook/` to decide, without a model, whether an email must be handed over to staff.

An email that only asks whether or how something can be done is a question, and is not handed over. The note for staff
names the rule that matched, and never quotes the customer.
"""

import re
from collections.abc import Iterator
from functools import cache

from replydesk.domain.message import Email
from replydesk.knowledge.sentences import sentences
from replydesk.threads.needs_person import normalise_typing
from replydesk_ops.keyless.rulebook import RULES, grammar
from replydesk_ops.keyless.rulebook.grammar import WordingRule

MAX_CHARACTERS_PER_END = 50_000
"""The rules read only this many characters at each end of a longer text. Its middle is usually a paste or a log."""
_CONTEXT_CHARACTERS = 200
# Mail is often hard-wrapped, so a line break ends a sentence only before a blank line, a capital or a bullet.
_BLOCK = re.compile(r"\n(?=[ \t]{0,8}[\r\n•-])")
_NEW_LINE = re.compile(r"\n(?=[A-Z](?![ ']))")
_REPLY_SUBJECT = re.compile(r"\s*(?:re|aw|sv|antw)\s?:", re.IGNORECASE)


def needs_person(email: Email) -> str | None:
    """Return the note of the first rule that matches the email, or None if no rule does."""
    body = email.new_text or email.text
    # Skip a reply's subject, because it was already checked on the thread's first email.
    subject = "" if _REPLY_SUBJECT.match(email.subject) and email.references else email.subject
    email_sentences = [*_sentences(subject), *_sentences(body)]
    has_question = any(_compiled(grammar.QUESTION).search(sentence) for sentence in email_sentences)
    return next((rule.note for rule in RULES if _applies(rule, email_sentences, has_question)), None)


def _applies(rule: WordingRule, email_sentences: list[str], has_question: bool) -> bool:
    conditional = rule.unless_hypothetical if has_question else rule.unless_hypothetical + rule.unless_question
    return any(
        any(_affirmed_matches(rule.always, sentence))
        or not all(map(_is_hypothetical, _affirmed_matches(conditional, sentence)))
        for sentence in email_sentences
    )


def _affirmed_matches(alternatives: tuple[str, ...], sentence: str) -> Iterator[re.Match[str]]:
    """Yield each match of the patterns in the sentence, except those that are negated."""
    if not alternatives:
        return
    for match in _compiled(rf"(?:(?<!\w)|(?=\W))(?:{'|'.join(alternatives)})(?!\w)").finditer(sentence):
        if not _compiled(grammar.NEGATION).search(_text_before(match)):
            yield match


def _is_hypothetical(match: re.Match[str]) -> bool:
    """Return whether the match is part of a hypothetical, such as "what if..." or "... if I ever cancel"."""
    after = match.string[match.end() : match.end() + _CONTEXT_CHARACTERS]
    return bool(
        _compiled(grammar.HYPOTHETICAL_BEFORE).search(_text_before(match))
        or _compiled(grammar.HYPOTHETICAL_AFTER).search(after)
    )


def _text_before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - _CONTEXT_CHARACTERS) : match.start()]


def _sentences(text: str) -> Iterator[str]:
    if len(text) > 2 * MAX_CHARACTERS_PER_END:
        text = f"{text[:MAX_CHARACTERS_PER_END]}\n\n{text[-MAX_CHARACTERS_PER_END:]}"
    for part in (each for block in _BLOCK.split(text) for each in sentences(block)):
        if not _compiled(grammar.SMALL_PRINT).search(normalise_typing(part)):
            yield from filter(None, map(normalise_typing, _NEW_LINE.split(part)))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile a rule's pattern, expanding ` ~ ` to a gap of up to four words."""
    return re.compile(pattern.replace(" ~ ", r" (?:\S{1,40} ){0,4}?"))
