"""How authors say that a column, a row or a sheet is not for customers.

A spreadsheet is a working file, so a hint is enough. A page was written to be read, and its tables speak of internal
storage and draft invoices, so there it takes plain words.
"""

import re

from replydesk_admin.library import marks

Row = list[str]

_INTERNAL = r"intern(?:al|e[nrs]?|[oa]s?)?"
_PLAINLY_PRIVATE = re.compile(
    rf"\b(?:(?:{_INTERNAL}|private|staff|agents?|admin) (?:notes?|comments?|remarks?|guidance|costs?|prices?|notiz\w*)"
    rf"|(?:{_INTERNAL}|staff) (?:only|use)|confidential|(?:do not|don t) (?:share|publish|quote|disclose)"
    rf"|not for (?:customers?|publication)|notes? (?:for |to )?(?:staff|agents?))\b|\b{_INTERNAL}$"
)
_HINTS = re.compile(
    rf"\b(?:{_INTERNAL}|drafts?|archived?|hidden|obsolete|margin|markup|comments?|(?:sales|team|support) notes?"
    r"|(?:our|unit|supplier) cost|(?:cost|floor) price)\b|^(?:old|private)$|^old |\bprivate$"
)
_UNPUBLISHED = re.compile(
    rf"(?:{_INTERNAL}|drafts?|archived?|unpublished|not (?:published|approved|live)|confidential|(?:staff|agents?) only"
    r"|obsolete|outdated|superseded|wip|(?:in|needs|pending|under) review|entwurf|archiviert|brouillon|borrador)"
    r"(?: only| use| do not \w+)?"
)
_WITHHELD = re.compile(r"private|hidden|deleted|staff|agents?|inactive|retired|expired|old")
_PUBLISHED = re.compile(r"|published|live|active|approved|public|final|current|ready|done|ok|yes|true|1")
_STATUS = re.compile(r"(?:\w+ )?(?:status|state|visibility|audience)|statut|estado")
_SHOWN_IF = re.compile(r"(?:is )?(?:publish(?:ed)?|public|live|active|visible|approved|customer facing)")
_HIDDEN_IF = re.compile(rf"(?:is )?(?:{_INTERNAL}|drafts?|archived?|hidden|private|confidential|staff)(?: only)?")
_YES, _NO = {"yes", "y", "true", "1", "x"}, {"no", "n", "false", "0"}
_TAGGED = re.compile(r"\A\W*(?:DRAFT|INTERNAL|ARCHIVED)\b|[\[(](?i:draft|internal(?: only)?|archived)\\?[\])]")


def words(text: str) -> str:
    """In lower case, and without punctuation or Markdown."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", marks.as_written(text)).lower()))


def is_private(name: str, *, sheet: bool = False) -> bool:
    name = words(name)
    return len(name.split()) <= 8 and bool(_PLAINLY_PRIVATE.search(name) or (sheet and _HINTS.search(name)))


def is_status(name: str) -> bool:
    return any(pattern.fullmatch(words(name)) for pattern in (_STATUS, _SHOWN_IF, _HIDDEN_IF))


def is_published(status: str) -> bool:
    return bool(_PUBLISHED.fullmatch(words(status)))


def is_withheld(row: Row, header: Row, *, sheet: bool = False) -> bool:
    if row and row[0].count(" ") < 4 and is_private(row[0]) and (sheet or " " in row[0]):
        return True
    for column, text in enumerate(row):
        name, value = words(header[column]) if column < len(header) else "", words(text)
        # A table that opens with the statuses is there to explain them.
        counts = column > 0 or (sheet and len(header) > 2) or not _STATUS.fullmatch(name)
        if counts and (sheet or _STATUS.fullmatch(name)) and _UNPUBLISHED.fullmatch(value):
            return True
        if sheet and counts and (_TAGGED.search(text) or _says_no(name, value)):
            return True
    return False


def _says_no(name: str, value: str) -> bool:
    if _STATUS.fullmatch(name):
        return bool(_WITHHELD.fullmatch(value))
    return bool((_SHOWN_IF.fullmatch(name) and value in _NO) or (_HIDDEN_IF.fullmatch(name) and value in _YES))
