"""Reads plain text, whose headings, lists and paragraphs show only in how its lines are laid out."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from replydesk_admin.ingest import placeholders, template_tags
from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience, front_matter, headings, labels, tables
from replydesk_admin.ingest.reading import ParsedDocument, escape_markdown

# The start of a list item. The groups are its indent and its number, such as "2.".
_ITEM = re.compile(r"( *)(?:[-*+–] +|[•◦▪●○■·‣\uf0b7\uf0a7] *|(\d{1,2}[.)]) +|(?=[a-z]\) ))(?=\S)")
# A line that starts like "Opening hours: ".
_LABEL = re.compile(r" *[A-Z]\w*(?: \w+)?: ")
# The gap between two columns: three spaces, a tab or " | ".
_COLUMNS = re.compile(r"(?<=\S)(?<![.!?:])(?: {3,}| *\t\s*)(?=\S)| \| ")
# A last word, such as "the", that shows that a sentence continues on the next line.
_MID_SENTENCE = re.compile(r" (?:a|an|and|at|by|for|from|in|is|are|of|on|or|our|than|the|to|with|within|your)\Z")
_RULE = re.compile(r"^[ |+:]*[-=_*~]{3}[-=_*~ |+:]*$", re.MULTILINE)
# Three ways to type a heading: above "====", as "*** Refunds ***", and as "# Refunds".
_UNDERLINED = re.compile(r"^ *(\w.{0,80}(?<![. ])) *\n *([=-])\2{2,} *$", re.MULTILINE)
_FRAMED = re.compile(r"^ *[-=*#~!]+ *(\w.{0,80}?) *[-=*#~!]+ *$", re.MULTILINE)
_HASHED = re.compile(r"^(#{1,6}) +(.+)$", re.MULTILINE)
_CODE = re.compile(r"^```\w*\n(.*?)\n``` *$", re.DOTALL | re.MULTILINE)
# Lines longer than this were not wrapped: each is a paragraph.
_MAX_WRAP_WIDTH = 130


def read(data: bytes) -> ParsedDocument:
    front, text = front_matter.split_front_matter(data)
    text = template_tags.replace_tags(_CODE.sub(lambda found: f"\n{placeholders.code(found[1])}\n", text))
    text = re.sub("[\v\f\x85\u2028\u2029]", "\n", text.replace("\xa0", " "))
    text = _FRAMED.sub(lambda found: f"\n{found[1]}\n" if labels.is_banner(found[1]) else found[0], text)
    # The rule under a table's header must not part it from its rows.
    text = re.sub(r"(?m)^(.*\S(?: {3,}|\t| \| ).*\n)[ |+:]*[-=]{3}[-= |+:]*\n", r"\1", text)
    text = _UNDERLINED.sub(lambda found: f"{'#' if found[2] == '=' else '##'} {found[1]}", text)
    text = re.sub(r"\*\*(\S[^*\n]*)\*\*", r"\1", _RULE.sub("", _HASHED.sub(r"\n\g<0>\n", text)))
    chunks = (chunk.strip("\n") for chunk in re.split(r"\n\s*\n", text))
    return replace(front, markdown="\n\n".join(part for chunk in chunks for part in chunk_to_markdown(chunk)))


def chunk_to_markdown(chunk: str) -> Iterator[str]:
    """Yields the Markdown for each paragraph, list item or table in a chunk of text that has no blank line."""
    if placeholders.CODE.fullmatch(chunk):
        yield f"```\n{chunk}\n```"
        return
    if hashed := _HASHED.fullmatch(chunk):
        yield f"{hashed[1]} {escape_markdown(hashed[2])}"
        return
    lines = _unwrapped([line.rstrip() for line in chunk.split("\n") if line.strip()])
    # An internal note runs to the next blank line, so its lines must stay one paragraph.
    if (note := next((index for index, line in enumerate(lines) if _opens_a_note(line)), None)) is not None:
        lines[note:] = [" ".join(" ".join(lines[note:]).split())]
    indents = [len(item[1]) for item in map(_ITEM.match, lines) if item]
    for is_table, run in groupby(enumerate(lines), key=lambda each: len(lines) > 1 and _is_row(each[1])):
        if is_table:
            yield _table([_COLUMNS.split(escape_markdown(line.strip()).strip("| ")) for _, line in run])
        else:
            yield from _prose(list(run), indents)


def _opens_a_note(line: str) -> bool:
    is_title = labels.is_banner(line) and not (line.endswith(":") and audience.normalize_words(line).endswith("note"))
    return bool(labels.split_opening_mark(line)) and not is_title and not _ITEM.match(line)


def _is_row(line: str) -> bool:
    return bool(_COLUMNS.search(line.strip())) and not _ITEM.match(line)


def _table(rows: list[list[str]]) -> str:
    if len(set(map(len, rows))) == 1:
        return tables.tables_to_markdown(rows)
    # With cells missing, a value's column is unknown, so cut each row where the private column could begin.
    private = next((column for column, name in enumerate(rows[0]) if audience.is_private(name)), None)
    note = "" if private is None else Omission.PRIVATE.notes(f"the columns from {rows[0][private]} on")
    kept = (row[: private and max(0, private - max(0, len(rows[0]) - len(row) - 1))] for row in rows)
    return "\n\n".join([*(tables.table_to_markdown([row]) for row in kept if row), note])


def _prose(lines: list[tuple[int, str]], indents: list[int]) -> Iterator[str]:
    for index, line in lines:
        item, words = _ITEM.match(line), line.strip()
        opens = index == 0 or (words.endswith("?") and not item) or words.isupper()
        if opens and (not item or (item[2] and len(indents) == 1)) and headings.reads_as_heading(words):
            yield headings.guessed_heading(escape_markdown(words))
        elif item:
            indent = "    " if len(item[1]) > min(indents) else ""
            yield f"{indent}{item[2] or '-'} {escape_markdown(line[item.end() :])}"
        else:
            yield escape_markdown(re.sub(r"\A(?:A|Answer): +", "", words))


def _unwrapped(lines: list[str]) -> list[str]:
    width = max(map(len, lines), default=0)
    joined = lines[:1]
    for above, line in pairwise(lines):
        if _continues(above, line, width):
            joined[-1] += f" {line.strip()}"
        else:
            joined.append(line)
    return joined


def _continues(above: str, line: str, width: int) -> bool:
    """Whether a line continues the line above, which ended only because it was wrapped."""
    if audience.is_internal_mark(above) and not above.lstrip()[0].islower():
        return False
    if _ITEM.match(line) or _COLUMNS.search(line) or _COLUMNS.search(_ITEM.sub("", above, count=1)):
        return False
    if line.lstrip()[0].islower() or above.endswith(","):
        return True
    if _LABEL.match(line) or above.endswith("?") or (line.endswith("?") and above.endswith(".")):
        return False
    if _MID_SENTENCE.search(above):
        return True
    full = 40 <= width <= _MAX_WRAP_WIDTH and len(above) + len(line.split()[0]) >= 0.8 * width
    return full or bool(_ITEM.match(above) and line.startswith(" "))
