"""Finds the lines with which a mail program introduces history: "On ... wrote:", or a copy of its headers.

A customer's own sentence can look like either, so each needs marks that only a program leaves.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from replydesk.mail.rules import quoting

_LONGEST = 400
_MOST_LINES = 4
_DECORATION = " \t*_-=#\u200e\u200f\u202a\u202b\u202c\ufeff"
_VERB = re.compile(rf"(?<!\w){quoting.WROTE}(?!\w)|{quoting.WROTE_UNSPACED}", re.IGNORECASE)
_VERB_LAST = re.compile(rf"(?:{quoting.WROTE}|{quoting.WROTE_UNSPACED})\.*$", re.IGNORECASE)
_VERB_ALONE = re.compile(rf"(?:\w+ ){{0,2}}{quoting.WROTE}\s?:\s*", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:[<\[(]|&lt;) ?[^\s<>@]{1,80}@[^\s<>@]{1,80}")
_TIME = re.compile(r"\d[:h]\d\d|\b\d\d?\.\d\d\b")
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[/.-]\d\d?[/.-]\d")
_OPENER = re.compile(rf"(?<![^\W\d]){quoting.OPENERS}(?=[ ,]{{0,3}}(?:[^\W\d][\w׳-]{{0,20}}[., ]{{1,3}}){{0,3}}\d)")
_DATE_FIRST = re.compile(r"(?:[^\W\d][\w-]*[., ]+){0,2}\d")
_SENTENCE_END = re.compile(r"[?!。？！]|[^\W\d]{5}\.(?: |$)")
_KINDS = "|".join(f"(?P<{kind}>{labels})" for kind, labels in quoting.FIELDS.items())
_FIELD = re.compile(rf"[\s*]{{0,8}}(?:{_KINDS})[\s*]{{0,3}}[:：]\*?(?P<value>.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Attribution:
    start: int
    """Its first line."""
    own_words: str = ""
    """What the customer wrote on that line, before it."""
    certain: bool = False
    """Sure enough to cut what follows even if that has no `>` marks."""


@dataclass(frozen=True)
class CopiedHeaders:
    end: int
    author: str
    subject: str


def is_attribution(line: str) -> bool:
    return attribution_ending([line], 0) is not None


def attribution_ending(lines: Sequence[str], last: int) -> Attribution | None:
    """The attribution whose last line is `lines[last]`. Programs wrap a long one over several lines."""
    text = lines[last].strip(_DECORATION)
    if len(text) > _LONGEST * 5 or not (text.endswith((":", "：", ">")) or _VERB_LAST.search(text[-16:])):
        return None
    if text.endswith(">") and last + 1 < len(lines) and _VERB_ALONE.fullmatch(lines[last + 1]):
        return None
    for start in range(last, max(last - _MOST_LINES, -1), -1):
        first = lines[start].strip(_DECORATION)
        if not first or len(first) > _LONGEST * 5:
            break
        text = first if start == last else f"{first} {text}"
        if found := _dated(text, len(first), start):
            return found
    return _undated(lines[last], last)


def _dated(text: str, first_length: int, start: int) -> Attribution | None:
    openers = [match.start() for match in _OPENER.finditer(text, max(len(text) - _LONGEST, 0), first_length)]
    opener = next((place for place in reversed(openers[-3:]) if _has_date(text[place:])), None)
    offset = opener or 0
    if len(text) - offset > _LONGEST:
        return None
    own_words, text = text[:offset].strip(_DECORATION), text[offset:]
    verb, address, time = _VERB.search(text), _ADDRESS.search(text), _TIME.search(text)
    if not (verb or address) or not _has_date(text):
        return None
    date_first = _DATE_FIRST.match(text[: first_length - offset])
    lead = min(match.start() for match in (verb, address) if match)
    name_first = lead < first_length and len(text[:lead].split()) <= 6
    # Before the name there is only a date. A full sentence there is the customer's.
    if not (opener is not None or date_first or name_first) or _is_prose(text[:lead]):
        return None
    if not verb and not (text.endswith((">", ">:", "> :", "):", "]:", "：")) or time):
        return None
    has_colon = text.endswith((":", "："))
    if not (has_colon or address or time):
        return None
    is_full = (verb and (address or time)) or (address and (time or (date_first and has_colon)))
    return Attribution(start, own_words, certain=bool(is_full))


def _undated(line: str, start: int) -> Attribution | None:
    """Such as "Ann <ann@example.com> wrote:" or "---- Ann wrote ----"."""
    text, is_banner = line.strip(_DECORATION), line.startswith("---")
    if len(text) > _LONGEST or not (is_banner or text.endswith((":", "："))):
        return None
    address, verb = _ADDRESS.search(text), _VERB.search(text)
    if _is_prose(text) or len(text.split()) > (7 if address else 4):
        return None
    if address and (verb or text.startswith(("Quoting", "Zitat von", "Citando"))):
        return Attribution(start, certain=True)
    return Attribution(start, certain=is_banner) if verb else None


def _has_date(text: str) -> bool:
    return bool(_DATE.search(text) or _TIME.search(text) or (_OPENER.match(text) and _ADDRESS.search(text)))


def _is_prose(text: str) -> bool:
    return bool(_SENTENCE_END.search(text) or re.search(r"\b(?:I|we|you|your|my|our)\b", text))


def copied_headers(lines: Sequence[str], start: int) -> CopiedHeaders | None:
    """The From, Sent, To and Subject lines that Outlook and its kin put above history."""
    fields: dict[str, str] = {}
    end, misses = start, 0
    for number in range(start, min(start + 24, len(lines))):
        if field := _FIELD.match(lines[number][:_LONGEST]):
            kind = next(kind for kind in quoting.FIELDS if field[kind])
            if kind in fields and kind != "to":
                break
            fields[kind] = re.sub("[\u200e\u200f]", "", field["value"]).strip()
            end, misses = number + 1, 0
        elif not fields or (misses := misses + 1) > 3:
            break
    if "from" not in fields or len(fields) < 3:
        return None
    # "From: Paris, To: Rome, Date: Monday 10:15" is a customer's journey.
    sent = fields.get("sent") or (fields.get("date", "") if "@" in fields["from"] else "")
    if "subject" not in fields and not _TIME.search(sent):
        return None
    return CopiedHeaders(end, fields["from"], fields.get("subject", ""))
