"""Recognises the words with which authors mark a file, section, note, column, row or sheet as not for customers.

A "mark" is such a phrase, for example "Internal use only". How explicit it must be depends on where it is:

- A spreadsheet is a working file, so a hint such as "draft" or "margin" is enough.

- A table in a page may well be about internal storage or draft invoices, so it takes an explicit phrase.

- Titles and sentences use even those phrases in passing, as in "Confidential mode" or "How to add internal notes", so
there the phrase must stand apart from the other words.
"""

import re
from pathlib import PurePosixPath

from replydesk_admin.ingest import placeholders

Row = list[str]

# The building blocks of a mark. They are matched against the output of `normalize_words`, where "don't" is "don t".
_INTERNAL = r"intern(?:al|e[nrs]?|[oa]s?)?"
_CONFIDENTIAL = r"(?:confidential|confidentiel|confidencial|vertraulich)"
_OURS = rf"(?:{_INTERNAL}|{_CONFIDENTIAL}|private|staff|agents?|admin)"
_STAFF = r"(?:(?:our |the )?(?:support |service )?(?:staff|agents?)|(?:our |the )?support team)"
_OUTSIDERS = r"(?:(?:the|a|any|our) )?(?:customers?|clients?|public|publication|distribution|external \w+)"
_NOTES = r"(?:notes?|comments?|remarks?|guidance|notiz\w*|hinweis\w*)"
_DO_NOT_SHARE = r"(?:do not|don t) (?:share|publish|quote|disclose|distribute)"
# "Do not share this with customers" or "Not for publication".
_WARNING = (
    r"(?:please )?(?:do not|don t|never|not to be) (?:shared?|publish(?:ed)?|quoted?|disclosed?|distributed?|send|sent"
    r"|shown?|forward(?:ed)?|tell|mention(?:ed)?|reveal(?:ed)?)(?: it| (?:this|these)(?: \w+)?)?"
    rf" (?:(?:with |to )?{_OUTSIDERS}(?: this| about this)?|externally|outside (?:of )?(?:the|our) (?:company|team))"
    rf"|not (?:for {_OUTSIDERS}(?: use| eyes| release| distribution)?|customer facing)"
)
# "Internal note" or "Notes for staff".
_NOTE = rf"(?:{_INTERNAL} )?{_OURS}(?: only)? {_NOTES}|{_NOTES} (?:(?:for |to )?{_STAFF}|{_INTERNAL})|nota {_INTERNAL}"
_ONE_MARK = (
    rf"(?:{_NOTE}|{_WARNING}|{_DO_NOT_SHARE}"
    rf"|(?:strictly |highly |company )?(?:(?:private|proprietary) (?:and )?)?{_CONFIDENTIAL}(?: (?:and )?proprietary)?"
    rf"|(?:for |only for |nur |usage |uso |strictly )?{_INTERNAL}"
    r"(?: use| reference| info| information| details| tip)?(?: only)?"
    rf"|(?:for )?(?:{_INTERNAL} )?(?:{_STAFF}|employees?)(?: use| eyes)? only|(?:only )?for {_STAFF}|staff use"
    rf"|(?:staff|agent) instructions|instructions for {_STAFF})"
)
_MARKS = rf"{_ONE_MARK}(?: (?:and )?{_ONE_MARK}){{0,3}}"
# Up to four marks in a row, with an optional lead-in: "Classification: confidential, internal use only".
_MARK = re.compile(
    r"(?:(?:classification|sensitivity|status|visibility|audience|note|warning|important"
    rf"|this (?:section|part) is|(?:the following|everything below)(?: \w+)? (?:is|are)) )?{_MARKS}"
)
# "This page is for internal use only".
_THIS_DOCUMENT = re.compile(
    r"this (?:document|doc|page|article|file|guide|memo|playbook|runbook|handbook)"
    rf"(?: and its contents)? (?:is|are|contains)(?: intended| meant)? {_MARKS}(?: information| material)?(?: and .*)?"
)
# "Internal refund policy" names a document for staff. "Internal transfer policy" is about internal transfers.
_STAFF_DOCUMENT = re.compile(
    rf"(?:{_INTERNAL}|{_CONFIDENTIAL})(?: \w+){{0,3}} (?:{_NOTES}|polic(?:y|ies)|procedures?|process(?:es)?"
    r"|guide(?:line)?s?|(?:play|run|hand)books?|docs?|documents?|documentation|wiki|kb|knowledge base|faqs?|memos?"
    r"|checklists?|instructions|sops?|macros|escalations?|costs?|prices?|price list|pricing|discounts?|limits)(?: .*)?"
    rf"|(?:{_NOTE}) (?:on|for|about|re) .*|(?:{_INTERNAL}|staff) only .*"
)
# A name that ends in a mark, such as "Refunds internal v2". The group is the text before the mark.
_ENDS_IN_MARK = re.compile(rf"(.+?) {_MARKS}(?: docs?| wiki| kb| draft| copy| v?\d+)*")
# Words which show that the mark after them is part of a sentence, as in "How to add internal notes".
_IN_A_SENTENCE = re.compile(
    r"\b(?:is|are|be|stays?|remains?|keep|keeping|kept|make|making|mark|marking|set|add|adding|use|using|create"
    r"|creating|write|writing|view|viewing|edit|editing|delete|deleting|leave|leaving)\b"
    r"|\b(?:and|or|vs|versus|to|as|with|about|of|in|an?|the|your)$"
)
# Everyday terms that only look like a mark, such as "internal server".
_ORDINARY = re.compile(
    r"\b(?:internal (?:server|errors?|links?|linking|transfers?|traffic|storage|complaints?|disputes?)"
    r"|confidential (?:mode|computing))\b"
)
# What sets a mark apart from the rest of a name: the brackets of "Refunds (internal)".
_SEPARATOR = re.compile(r"[()\[\]:;|—]|\s[-–/]+\s|[.!]\s")
# "INTERNAL refund rules", where only the mark is in capitals.
_CAPITALISED_PREFIX = re.compile(r"\A[\W\d]*(?:INTERNAL|CONFIDENTIAL)[ _-](?=.*[a-z])")
# "Draft" or "Private" written as a tag: "[Draft] Refunds" or "Refunds - DRAFT".
_DRAFT_TAG = re.compile(r"[\[(](?i:draft|private)[\])]|\A\W*(?:DRAFT|PRIVATE)(?:\W*\Z|:| [-–—])|[-–—:] DRAFT\Z")
# A column, row or sheet name that is private in any document, such as "Staff notes".
_PLAINLY_PRIVATE = re.compile(
    rf"\b(?:{_OURS} (?:{_NOTES}|costs?|prices?)|(?:{_INTERNAL}|staff) (?:only|use)|{_CONFIDENTIAL}|{_DO_NOT_SHARE}"
    rf"|not for (?:customers?|publication)|notes? (?:for |to )?(?:staff|agents?))\b|\b{_INTERNAL}$"
)
# A name that is private only in a spreadsheet, such as "Margin" or "Old prices".
_HINTS = re.compile(
    rf"\b(?:{_INTERNAL}|drafts?|archived?|hidden|obsolete|margin|markup|comments?|(?:sales|team|support) notes?"
    r"|(?:our|unit|supplier) cost|(?:cost|floor) price)\b|^(?:old|private)$|^old |\bprivate$"
)
# Cell values that mean "not published". Those in `_WITHHELD` count only in a spreadsheet's status column.
_UNPUBLISHED = re.compile(
    rf"(?:{_INTERNAL}|drafts?|archived?|unpublished|not (?:published|approved|live)|confidential|(?:staff|agents?) only"
    r"|obsolete|outdated|superseded|wip|(?:in|needs|pending|under) review|entwurf|archiviert|brouillon|borrador)"
    r"(?: only| use| do not \w+)?"
)
_WITHHELD = re.compile(r"private|hidden|deleted|staff|agents?|inactive|retired|expired|old")
_PUBLISHED = re.compile(r"|published|live|active|approved|public|final|current|ready|done|ok|yes|true|1")
# The names of status columns: one that holds a status, one where "yes" shows the row, and one where "yes" hides it.
_STATUS = re.compile(r"(?:\w+ )?(?:status|state|visibility|audience)|statut|estado")
_SHOWN_IF = re.compile(r"(?:is )?(?:publish(?:ed)?|public|live|active|visible|approved|customer facing)")
_HIDDEN_IF = re.compile(rf"(?:is )?(?:{_INTERNAL}|drafts?|archived?|hidden|private|confidential|staff)(?: only)?")
_YES, _NO = {"yes", "y", "true", "1", "x"}, {"no", "n", "false", "0"}
# A cell with a tag in it: "DRAFT ..." or "... [internal]".
_TAGGED = re.compile(r"\A\W*(?:DRAFT|INTERNAL|ARCHIVED)\b|[\[(](?i:draft|internal(?: only)?|archived)\\?[\])]")


def normalize_words(text: str) -> str:
    """Returns the text as lower-case words separated by spaces, without punctuation or Markdown. Splits camelCase."""
    return " ".join(
        re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", placeholders.restore_source(text)).lower())
    )


def is_private(name: str, *, sheet: bool = False) -> bool:
    """Whether the name of a column, row or sheet marks it as not for customers. With `sheet`, a hint is enough."""
    said = normalize_words(name)
    plainly = _PLAINLY_PRIVATE.search(_ORDINARY.sub("x", said))
    return len(said.split()) <= 8 and bool(plainly or (sheet and _HINTS.search(said)))


def is_internal_mark(text: str) -> bool:
    """Whether the text says that something is not for customers, and nothing else."""
    return len(text) < 400 and not text.rstrip().endswith("?") and bool(_MARK.fullmatch(_own_words(text)))


def is_note(mark: str) -> bool:
    """Whether a mark is one like "Internal note", which covers a single remark and never the whole document."""
    return bool(re.search(rf"\b(?:{_NOTES}|nota|tip)\b", _own_words(mark)))


def is_warning(mark: str) -> bool:
    """Whether a mark is one like "Do not share this with customers", which may come after the text that it covers."""
    return bool(re.fullmatch(_WARNING, _own_words(mark)))


def marks_document(sentence: str) -> bool:
    """Whether a sentence says that the whole document is internal, as "This page is confidential" does."""
    return "this" in sentence.lower() and bool(_THIS_DOCUMENT.fullmatch(_own_words(sentence)))


def has_internal_mark(name: str, *, title: bool = False) -> bool:
    """Whether a heading, label or file name contains a mark.

    "Draft" and "Private" count only if `title` is set, and only when written as a tag, as in "[Draft] Refunds".
    """
    name = _without_code(name)
    if (title and _DRAFT_TAG.search(name)) or (
        _CAPITALISED_PREFIX.match(name) and not _ORDINARY.search(normalize_words(name))
    ):
        return True
    return any(is_internal_mark(part) or _names_staff_text(part) for part in _SEPARATOR.split(name))


def internal_path_part(path: str) -> str | None:
    """Returns the name of the first folder or file in the path that is marked as not for customers, or None."""
    *folders, file = PurePosixPath(path).parts or ("",)
    for folder in folders:
        if is_internal_folder(folder):
            return folder
    return file if has_internal_mark(PurePosixPath(file).stem, title=True) or has_internal_mark(file) else None


def is_internal_folder(name: str) -> bool:
    return normalize_words(name) in ("private", "draft", "drafts") or has_internal_mark(name, title=True)


def _names_staff_text(part: str) -> bool:
    """Whether part of a name describes text for staff, as "Refunds internal only" or "Internal refund policy" does."""
    said = _ORDINARY.sub("x", re.sub(r"\A(?:\d+ )+", "", normalize_words(part)))
    if part.rstrip().endswith("?") or len(said.split()) > 14:
        return False
    ending = _ENDS_IN_MARK.fullmatch(said)
    # "Tips for agents" may well be for customers who are agents.
    is_tagged = (
        ending and not _IN_A_SENTENCE.search(ending[1]) and not re.search(r"(?<!notes) for (?:staff|agents?)$", said)
    )
    return bool(is_tagged or _MARK.fullmatch(said) or _STAFF_DOCUMENT.fullmatch(said))


def _without_code(text: str) -> str:
    """Replaces code with a neutral word, since a setting called `internal` is not a mark."""
    return placeholders.CODE.sub("code", placeholders.LINK.sub("", placeholders.TAG.sub("", text)))


def _own_words(text: str) -> str:
    return normalize_words(_without_code(text))


def is_status(name: str) -> bool:
    """Whether a column or field with this name says if something is published."""
    return any(pattern.fullmatch(normalize_words(name)) for pattern in (_STATUS, _SHOWN_IF, _HIDDEN_IF))


def is_published(status: str) -> bool:
    return bool(_PUBLISHED.fullmatch(normalize_words(status)))


def is_withheld(row: Row, header: Row, *, sheet: bool = False) -> bool:
    """Whether a table row is kept from customers, by its name, by a status such as "draft" or by a tag in a cell."""
    if row and row[0].count(" ") < 4 and is_private(row[0]) and (sheet or " " in row[0]):
        return True
    for column, text in enumerate(row):
        name, value = normalize_words(header[column]) if column < len(header) else "", normalize_words(text)
        # If the statuses are in the first column, the table is there to explain them, and its rows are not drafts.
        counts = column > 0 or (sheet and len(header) > 2) or not _STATUS.fullmatch(name)
        if counts and (sheet or _STATUS.fullmatch(name)) and _UNPUBLISHED.fullmatch(value):
            return True
        if sheet and counts and (_TAGGED.search(text) or _says_no(name, value)):
            return True
    return False


def _says_no(name: str, value: str) -> bool:
    """Whether a status column's value means that the row is not published."""
    if _STATUS.fullmatch(name):
        return bool(_WITHHELD.fullmatch(value))
    return bool((_SHOWN_IF.fullmatch(name) and value in _NO) or (_HIDDEN_IF.fullmatch(name) and value in _YES))
