"""Finds where a line or paragraph is marked as not for customers, and how much text the mark covers.

The `audience` module decides which words are a mark.
"""

import re

from replydesk_admin.ingest.readers import audience

# Where a label can end. The group `label` matches a colon, a dash or a closing bracket, but not the end of a sentence.
_LABEL_END = re.compile(r"(?P<label>:(?!//)|\s[-–]+\s|—|(?<=\])|：)|[.!](?=\s)|\n|\Z")
# A tag at the start of a line: "[Internal] Refunds ..." or "INTERNAL Refunds ...".
_OPENING_TAG = re.compile(r"[^\w\[(]*[\[(]([^\[\]()]+)[\])]|\W*((?:[A-Z]{2,} +)+)(?=[A-Z][a-z ])")
# An ordinary label that may come before a mark: the "Note" of "Note: internal only".
_ANY_CALL_OUT = re.compile(r"|\d+|q|a|nb|ps|notes?|notice|warning|important|caution|attention|tip|info|reminder")
_BRACKETS = re.compile(r"\s*(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])")
_SENTENCE_END = re.compile(r"(?<=[.!?;])[\"'”)]*\s+|\n")
# Words which show that a mark is about the whole document, such as "this page" or "do not forward".
_OF_THE_WHOLE = re.compile(
    r"\Aconfidential|\bthis (?:page|doc|article|guide)|\bnot (?:to )?(?:be )?(?:share|forward|distribute)",
    re.IGNORECASE,
)
_MAX_LABEL_CHARS = 200


def split_opening_mark(text: str) -> tuple[str, str] | None:
    """If the text opens with a mark, as in "Internal note: ...", returns the mark and the rest. Otherwise None."""
    if (tag := _OPENING_TAG.match(text)) and (
        audience.is_internal_mark(tag[1] or tag[2]) or tag[1] in ("DRAFT", "Draft")
    ):
        return tag[0].strip(), text[tag.end() :]
    start = 0
    for end in _LABEL_END.finditer(text):
        if end.start() > _MAX_LABEL_CHARS:
            break
        label = text[start : end.start()]
        is_short = end["label"] is not None and len(label.split()) <= 8 and not re.search(r"[(\[][^)\]]*\Z", label)
        if audience.is_internal_mark(label) or (is_short and audience.has_internal_mark(label)):
            return label.strip(), text[end.end() :]
        if end[0] == "." or not _ANY_CALL_OUT.fullmatch(audience.normalize_words(label)):
            break
        start = end.end()
    return None


def is_banner(line: str) -> bool:
    """Whether the line only marks other text, as "Internal use only" does, or is a marked title typed as a line."""
    if audience.is_internal_mark(line):
        return True
    if found := split_opening_mark(line):
        label, rest = found
        is_title = rest.strip()[:1].isupper() and len(rest.split()) <= 6 and not re.search(r"[\d.!?:,]", rest)
        return (
            not audience.normalize_words(rest)
            or audience.is_internal_mark(rest)
            or (is_title and not audience.is_note(label))
        )
    return (
        len(line.split()) <= 14
        and not re.search(r"[.!?]\W*\Z|\n", line)
        and audience.has_internal_mark(line, title=True)
    )


def says_document_is_internal(text: str) -> bool:
    """Whether the text has a sentence like "This page is for staff only", which counts wherever it stands."""
    return any(audience.marks_document(part) for x in _SENTENCE_END.split(text) for part in re.split(r":| [-–—] ", x))


def covers_document(text: str) -> bool:
    """Whether text at the top of a document marks all of it as internal. An "Internal note" covers only itself."""
    label, rest = split_opening_mark(text) or ("", "")
    if audience.is_note(label or text):
        return False
    is_sentence = text[text.find(label) + len(label) :].startswith((".", "!"))
    return is_banner(text) or bool(label and (is_sentence or _OF_THE_WHOLE.search(f"{label} {rest}")))


def is_stamp(text: str) -> bool:
    """Whether a page's header or footer has a mark, which may stand among a name, a date and a page number."""
    parts = re.split(r"(?i)\t| {2,}|[•·]|\bpage\b.*", text)
    return any(audience.has_internal_mark(part, title=True) for part in parts) or says_document_is_internal(text)


def strip_internal_notes(text: str) -> str:
    """Returns a paragraph or list item without its internal parts.

    A mark covers all the text that follows it. A mark that opens a remark in brackets covers only that remark.
    """
    if split_opening_mark(text):
        return ""
    for brackets in reversed(list(_BRACKETS.finditer(text))):
        inside, after = brackets[1] or brackets[2] or "", text[brackets.end() :]
        if audience.is_internal_mark(inside):
            # "The drive (internal) holds 1 TB" only describes the drive.
            if (
                brackets[2]
                or " " in audience.normalize_words(inside)
                or inside.isupper()
                or re.match(r"\s*(?:[.!]|\Z)", after)
            ):
                return ""
        elif split_opening_mark(inside):
            text = text[: brackets.start()] + after
    for end in _SENTENCE_END.finditer(text):
        if found := split_opening_mark(text[end.end() :]):
            # A mark with nothing after it, or a warning, refers to the text before it.
            looks_back = not audience.normalize_words(found[1]) or audience.is_warning(found[0])
            return "" if looks_back and not text.rstrip().endswith(":") else text[: end.end()].rstrip()
    return text
