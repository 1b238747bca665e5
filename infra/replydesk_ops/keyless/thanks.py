"""Knows a plain thank-you. Every word must be accounted for, since closing a mail that asks something loses it."""

import re
import unicodedata
from collections.abc import Collection

from replydesk.domain.message import Email
from replydesk.mail import subjects
from replydesk.mail.rules import quoting
from replydesk.mail.signatures import is_trimming, only_signs
from replydesk_ops.keyless import gratitude

_LONGEST_TEXT = 1000
_UNEASY = re.compile(r"[?？¿؟]|:-?[(/](?!/)|[❓❔👎😕😞😟😠😡😢😭🙁☹🙄🤔🤬😒]")
# Mail programs put a link's target after its label, as in a signature's "LinkedIn<https://...>".
_LINK_TARGET = re.compile(r"(?:^\w{1,20}|(?<=\w)) ?<(?:https?|mailto|tel):[^\s<>]{1,2000}>", re.MULTILINE)
_DEVICE_LINE = re.compile(quoting.DEVICE_LINE, re.IGNORECASE)
_JOINERS = {"of", "at", "and", "for", "the", "de", "van", "von", "der", "da"}


def is_thank_you(email: Email, earlier_subjects: Collection[str] = ()) -> bool:
    """With `earlier_subjects`, the thread's so far, a question that was added to a "Re:" subject is noticed too."""
    text = _LINK_TARGET.sub("", email.new_text)
    if email.unreadable or len(text) > _LONGEST_TEXT or _UNEASY.search(text):
        return False
    if not all(map(is_trimming, email.attachments)) or _subject_says_more(email.subject, earlier_subjects):
        return False
    own = set(_words(f"{email.customer_name} {email.customer or ''}").split())
    lines = [line.strip() for line in text.splitlines() if _words(line) and not _DEVICE_LINE.fullmatch(line.strip())]
    said = next((count for count, line in enumerate(lines) if not _is_courtesy(line, own)), len(lines))
    signature = "\n".join(lines[said:])
    return any(map(_thanks, lines[:said])) and only_signs(signature, email.customer or "", email.customer_name)


def _subject_says_more(subject: str, earlier: Collection[str]) -> bool:
    topic = subjects.topic(subject)
    if subjects.is_forward(subject):
        return True
    if not topic or topic in map(subjects.topic, earlier):
        return False
    if not earlier and subjects.is_reply(subject):
        return False
    return bool(_UNEASY.search(topic)) or not _is_courtesy(topic[:_LONGEST_TEXT], set())


def _words(text: str) -> str:
    text = re.sub("['’\ufe0f]", "", unicodedata.normalize("NFKC", text).lower().replace("ß", "ss"))
    # Marks are kept, for the scripts that write vowels with them, but Arabic's optional ones are not.
    text = re.sub("[\u064b-\u0652]", "", text)
    return " ".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split())


def _thanks(line: str) -> bool:
    return re.search(rf"(?<![a-z]){gratitude.THANKS}(?![a-z])", _words(line)) is not None


def _is_courtesy(line: str, own: set[str]) -> bool:
    """Whether the line is made of known phrases, with a name after a greeting or thanks, or the writer's own."""
    if _is_phrases(_words(line)):
        return True
    greeted = re.match(rf"({gratitude.GREETINGS}) ([^,!:]{{1,40}})(?:[,!:](.*))?$", line, re.IGNORECASE)
    if greeted and _is_addressee(greeted[2]):
        return not _words(greeted[3] or "") or _is_courtesy(greeted[3].strip(), own)
    words = line.split()
    return any(
        _is_phrases(_words(" ".join(words[:-size]))) and _is_name(" ".join(words[-size:]))
        for size in (1, 2)
        if len(words) > size
        and (own.issuperset(_words(" ".join(words[-size:])).split()) or (size == 1 and _ends_in_thanks(words[:-1])))
    )


def _ends_in_thanks(words: list[str]) -> bool:
    """In the same sentence: "Thanks. Outage" names nobody."""
    is_open = words[-1][-1].isalpha() or words[-1].endswith(",")
    return is_open and re.search(rf"(?:{gratitude.THANKS}|much|lot|again)$", _words(" ".join(words))) is not None


def _is_phrases(words: str) -> bool:
    """Follows every way to read the words as phrases, one position at a time, so nothing backtracks."""
    tables = (gratitude.THANKS, gratitude.COURTESIES, quoting.SIGN_OFFS, gratitude.GREETINGS)
    phrase = re.compile("|".join(tables))
    ends = [match.start() for match in re.finditer(" |$", words)]
    starts = [0]
    for end in ends:
        if any(phrase.fullmatch(words, start, end) for start in starts[-12:]):
            starts.append(end + 1)
    return starts[-1] == len(words) + 1


def _says_more(text: str) -> bool:
    return re.search(rf"\b{gratitude.MORE_TO_SAY}\b", _words(text)) is not None


def _is_addressee(text: str) -> bool:
    return _is_name(re.sub(r"\b(support|team|all|there)\b", "Team", text))


def _is_name(text: str) -> bool:
    words = [word for word in re.findall(r"[^\W_]+", text) if word not in _JOINERS]
    is_titled = all(word.isalpha() and word[0].isupper() and (len(word) < 5 or not word.isupper()) for word in words)
    return 0 < len(words) <= 3 and is_titled and not _says_more(text)
