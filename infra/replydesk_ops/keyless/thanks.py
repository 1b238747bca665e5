"""Knows a plain thank-you. Every word must be accounted for, since closing a mail that asks something loses it."""

import re
import unicodedata
from collections.abc import Collection

from replydesk.domain.message import Attachment, Email
from replydesk.mail import subjects
from replydesk.mail.rules import quoting
from replydesk_ops.keyless import gratitude

_LONGEST_TEXT = 1000
_LONGEST_SIGNATURE = 8
_LARGEST_LOGO = 10_000
_SIGNATURE_FILES = re.compile(r"application/(x-)?(pkcs7|pgp)-signature|application/pgp-keys|text/(x-)?vcard")
_UNEASY = re.compile(r"[?？¿؟]|:-?[(/](?!/)|[❓❔👎😕😞😟😠😡😢😭🙁☹🙄🤔🤬😒]")
_CONTACT = re.compile(
    r"(?:\b(?:tel|phone|mob(?:ile)?|cell|fax|office|[tmpf])\b\W{0,3}\+?|\+)\(?\d[\d ()./-]{6,18}\d"
    r"|\(?\b\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b|\b0\d{2,4} \d{3,4} \d{3,4}\b"
    r"|(?:https?://|www\.)[\w.-]+/?(?![^\s>])|\[(?:image|cid):[^\]]*\]",
    re.IGNORECASE,
)
# Mail programs put a link's target after its label, as in a signature's "LinkedIn<https://...>".
_LINK_TARGET = re.compile(r"(?:^\w{1,20}|(?<=\w)) ?<(?:https?|mailto|tel):[^\s<>]{1,2000}>", re.MULTILINE)
_STREET = re.compile(
    r"^\d{1,5}\w? (?:[A-Z]\w+ ){1,3}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Way|Blvd)\b[\w ,.#-]{0,60}$"
)
_JOINERS = {"of", "at", "and", "for", "the", "de", "van", "von", "der", "da"}


def is_thank_you(email: Email, earlier_subjects: Collection[str] = ()) -> bool:
    """With `earlier_subjects`, the thread's so far, a question that was added to a "Re:" subject is noticed too."""
    text = _LINK_TARGET.sub("", email.new_text)
    if email.unreadable or len(text) > _LONGEST_TEXT or _UNEASY.search(text):
        return False
    if any(map(_matters, email.attachments)) or _subject_says_more(email.subject, earlier_subjects):
        return False
    own = set(_words(f"{email.customer_name} {email.customer or ''}").split())
    lines = [line.strip() for line in text.splitlines() if _words(line) and not _is_device_line(line)]
    said = next((count for count, line in enumerate(lines) if not _is_courtesy(line, own)), len(lines))
    return any(map(_thanks, lines[:said])) and _is_signature(lines[said:], email, own)


def _matters(file: Attachment) -> bool:
    is_logo = file.type.startswith("image/") and re.match(r"(?i)image\d{3}\.|outlook-|.*(logo|icon)", file.name)
    return not (_SIGNATURE_FILES.fullmatch(file.type) or (is_logo and file.size <= _LARGEST_LOGO))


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


def _is_device_line(line: str) -> bool:
    is_device = re.fullmatch(quoting.DEVICE_LINE, line.strip(), re.IGNORECASE)
    return bool(is_device) and not _says_more(line.lower().replace(" my ", " "))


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


def _is_name(text: str, most_words: int = 3) -> bool:
    words = [word for word in re.findall(r"[^\W_]+", text) if word not in _JOINERS]
    is_titled = all(word.isalpha() and word[0].isupper() and (len(word) < 5 or not word.isupper()) for word in words)
    return 0 < len(words) <= most_words and is_titled and not _says_more(text)


def _is_signature(lines: list[str], email: Email, own: set[str]) -> bool:
    """The name that From gives, and ways to reach the customer. A title passes only beside their name or domain."""
    if not lines:
        return True
    is_own_name = own.issuperset(_words(lines[0]).split()) and not _says_more(lines[0])
    if len(lines) > _LONGEST_SIGNATURE or not (is_own_name or _is_title(lines[0], own)):
        return False
    own_address = re.compile(rf"(mailto:)?{re.escape(email.customer or '@')}", re.IGNORECASE)
    details = (_CONTACT.sub(" ", own_address.sub(" ", line)) for line in lines[1:] if not _STREET.match(line))
    return all(not _words(detail) or _is_title(detail, own) for detail in details)


def _is_title(line: str, own: set[str]) -> bool:
    """Such as "Ann Lee | Head of Finance, Globex"."""
    return not own.isdisjoint(_words(line).split()) and _is_name(line, most_words=8)
