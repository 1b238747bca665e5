"""Turns a reader's Markdown into a `Document` with passages. The steps are the same for every format and source."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from replydesk.domain.documents import Document
from replydesk_admin.ingest import internal_text, links, omissions, placeholders
from replydesk_admin.ingest.blocks import Block, parse_blocks
from replydesk_admin.ingest.cleaning import Cleaner
from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience
from replydesk_admin.ingest.reading import ParsedDocument, ReadProblem
from replydesk_admin.ingest.splitting import split_into_passages

# A line that gives the document's public address, such as "Source: https://acme.example/refunds".
_SOURCE_LINE = re.compile(r"^(?:url|source|public url|canonical): *(\S+)$\n?", re.IGNORECASE | re.MULTILINE)


def build_document(
    parsed: ParsedDocument, name: str, company: str, follow: links.LinkResolver | None = None, link: str | None = None
) -> tuple[Document, list[ReadProblem]]:
    """Removes internal text, cleans what is left and splits it into passages. Returns the document and its problems.

    `link` is the document's public URL, used unless the document states one. `follow` resolves its relative links.
    """
    markdown, notes = omissions.split_notes(parsed.markdown)
    blocks, cleaner = parse_blocks(markdown), Cleaner(company)
    url, blocks = (parsed.url, blocks) if parsed.url else _stated_url(blocks)
    url = url or link
    if marked := _marked_as_internal(parsed, blocks, notes):
        return Document(path=name, title=title_from_path(name), passages=()), marked
    blocks, internal = internal_text.remove_internal_text(blocks)
    notes += Omission.PRIVATE.notes(*internal)
    blocks = cleaner.blocks(
        [replace(x, text=links.resolve_relative_links(x.text, follow)) for x in blocks] if follow else blocks
    )
    title = cleaner.line(parsed.title) or ("" if parsed.untitled else _opening_heading(blocks)) or title_from_path(name)
    passages = split_into_passages(blocks, path=name, title=title, url=url)
    problems = [problem for problem in parsed.problems if not (link and problem.kind == "leftover")]
    problems += omissions.problems_from_notes(notes) + cleaner.problems()
    if not passages:
        problems.append(ReadProblem("empty", "It has no text to answer from. Write some, or remove the file."))
    elif lost := [sign for sign in ("\ufffd", "â€") if any(sign in passage.text for passage in passages)]:
        problems.append(
            ReadProblem("garbled", f"Some characters were lost and show as {lost[0]}. Retype them, and save as UTF-8.")
        )
    return Document(path=name, title=title, url=url, passages=passages), problems


def title_from_path(name: str) -> str:
    """Makes a title from a file's path: `billing/refund-policy.md` gives "Refund policy"."""
    path = PurePosixPath(name)
    words = re.sub(r"[-_\s]+", " ", path.parent.name if path.stem.lower() in ("index", "readme") else path.stem)
    return words[:1].upper() + words[1:]


def internal_path_problems(path: str) -> list[ReadProblem]:
    """Returns the problems to report if a name in the path is marked as internal, or else an empty list."""
    marked = audience.internal_path_part(path)
    return omissions.problems_from_notes(Omission.PRIVATE_DOCUMENT.notes(f"the name {marked}")) if marked else []


def _marked_as_internal(parsed: ParsedDocument, blocks: list[Block], notes: str) -> list[ReadProblem]:
    """Returns the problems to report if the whole document is marked as internal, or else an empty list."""
    own_notes = (note[0] for note in placeholders.NOTE.finditer(notes) if Omission.PRIVATE_DOCUMENT.is_in(note[0]))
    titled = not parsed.untitled and bool(_opening_heading(blocks))
    in_title = audience.has_internal_mark(parsed.title, title=True)
    mark = parsed.title if in_title else internal_text.find_document_label(blocks, titled=titled)
    return omissions.problems_from_notes(Omission.PRIVATE_DOCUMENT.notes(mark) if mark else "".join(own_notes))


def _opening_heading(blocks: list[Block]) -> str:
    """Returns the first heading if it can be the title: it is of level 1, or it comes first and outranks the others."""
    first, *others = [block for block in blocks if block.kind == "heading"] or [Block("heading", "")]
    over_all = blocks[:1] == [first] and all(first.level < other.level for other in others)
    return first.text if first.level == 1 or over_all else ""


def _stated_url(blocks: list[Block]) -> tuple[str | None, list[Block]]:
    """Finds a "Source: URL" line near the top or at the end, and returns the URL and the blocks without that line.

    This is how a format that has no front matter states its public address.
    """
    for block in (*blocks[:3], *blocks[-1:]):
        stated = _SOURCE_LINE.search(block.text) if block.kind == "paragraph" else None
        if stated and (url := links.public_url(placeholders.restore_source(stated[1]))):
            return url, [replace(x, text=x.text.replace(stated[0], "")) if x is block else x for x in blocks]
    return None, blocks
