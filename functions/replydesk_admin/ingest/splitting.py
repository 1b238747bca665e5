"""Splits a document into passages that make sense when quoted alone.

A passage never spans a heading or cuts a sentence. A list or a table stays with the line that introduces it (its
"lead-in"), and is kept whole where possible, because half a list of conditions is a different policy.
"""

import math
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from replydesk.domain.context import Passage
from replydesk.knowledge.sentences import sentences
from replydesk_admin.ingest import footnotes
from replydesk_admin.ingest.blocks import Block

# After any change to how documents are split, raise `folder.READER_VERSION`, or stored passages are reused.
PASSAGE_WORDS = 120
# A list or a table with more words than this is split between items, since an embedding model reads only the start.
MAX_LIST_WORDS = 500
# The same limit for a list whose items are whole paragraphs, such as numbered terms. Those can be split sooner.
MAX_CLAUSE_LIST_WORDS = 200
_CLAUSE_WORDS = 35
_LEAD_IN_WORDS = 40
# A Thai, Japanese or Chinese character.
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


@dataclass
class _Section:
    headings: tuple[Block, ...] = ()
    blocks: list[Block] = field(default_factory=list)


def split_into_passages(blocks: list[Block], *, path: str, title: str, url: str | None) -> tuple[Passage, ...]:
    parts = [
        (section, text)
        for section in _sections(blocks)
        for text in _pack_evenly(_split_section(section.blocks), "\n\n")
    ]
    return tuple(
        Passage(
            document=path,
            text=text,
            title=title,
            headings=tuple(heading.text for heading in section.headings if heading.text),
            url=next((heading.url for heading in reversed(section.headings) if heading.url), url),
        )
        for (section, _), text in zip(parts, footnotes.attach_footnotes([text for _, text in parts]), strict=True)
    )


def word_count(text: str) -> int:
    """Counts words. Chinese, Japanese and Thai have no spaces between words, so two characters count as one word."""
    return len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) // 2


def is_clauses(block: Block) -> bool:
    """Whether the block is a list whose items are as long as paragraphs."""
    return block.kind == "list" and word_count(block.text) / len(_items(block.text)) >= _CLAUSE_WORDS


def _sections(blocks: list[Block]) -> list[_Section]:
    sections = [_Section()]
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        bare = following is None or (following.kind == "heading" and following.level <= block.level)
        if block.kind == "heading" and bare and _is_statement(block.text):
            sections[-1].blocks.append(Block("paragraph", block.text))
        elif block.kind == "heading":
            above = (heading for heading in sections[-1].headings if heading.level < block.level)
            sections.append(_Section((*above, block)))
        else:
            sections[-1].blocks.append(block)
    return sections


def _is_statement(heading: str) -> bool:
    """Whether a heading states a fact, such as "Orders over $50 ship free".

    If no text follows such a heading, it is treated as a paragraph. Otherwise it would be in no passage.
    """
    return word_count(heading) > 3 and not heading.endswith("?") and bool(re.search(r"[.!]\Z|\s\S*\d", heading))


def _split_section(blocks: list[Block]) -> list[str]:
    """Splits a section into the smallest pieces that make sense alone."""
    pieces: list[str] = []
    for before, block in zip([None, *blocks], blocks, strict=False):
        introduced = before is not None and before.kind == "paragraph"
        if block.kind == "paragraph":
            first, *rest = _pack_evenly(sentences(block.text), "")
            if introduced and pieces[-1].endswith((":", "?")):
                first = f"{pieces.pop()}\n\n{first}"
            pieces += [first, *rest]
        else:
            earlier, lead_in = _split_lead_in(pieces.pop(), block) if introduced else ("", "")
            pieces += filter(None, [earlier, *_with_lead_in(block, lead_in)])
    return pieces


def _split_lead_in(paragraph: str, block: Block) -> tuple[str, str]:
    """Splits the paragraph before `block` into the text that can stand alone and the lead-in that stays with it."""
    if word_count(paragraph) <= _LEAD_IN_WORDS or word_count(f"{paragraph} {block.text}") <= PASSAGE_WORDS:
        return "", paragraph
    parts = sentences(paragraph)
    # Keep two sentences if they fit, since "Please include the following:" makes no sense without the one before.
    keep = 2 if word_count("".join(parts[-2:])) <= _LEAD_IN_WORDS else 1
    return "".join(parts[:-keep]).strip(), "".join(parts[-keep:])


def _with_lead_in(block: Block, lead_in: str) -> list[str]:
    """Returns the block after its lead-in. A very long block is split between items, and the lead-in is repeated."""
    items, words = _items(block.text), word_count(block.text)
    if words <= (MAX_CLAUSE_LIST_WORDS if is_clauses(block) else MAX_LIST_WORDS):
        parts = [block.text]
    elif block.kind == "code":
        parts = _pack_evenly(items, "\n")
    else:
        parts = _pack_evenly([part for item in items for part in _item_parts(item)], "\n")
    return [f"{lead_in}\n{part}" if lead_in else part for part in parts]


def _items(text: str) -> list[str]:
    """Splits a list or a table into items. Indented lines stay with the item above them."""
    items: list[str] = []
    for line in text.split("\n"):
        if items and line.startswith(" "):
            items[-1] += f"\n{line}"
        else:
            items.append(line)
    return items


def _item_parts(item: str) -> Iterator[str]:
    first, _, nested = item.partition("\n")
    if not nested:
        yield from _pack_evenly(sentences(item), "")
    elif word_count(item) <= MAX_CLAUSE_LIST_WORDS:
        yield item
    else:
        yield from _split_section([Block("paragraph", first), Block("list", textwrap.dedent(nested))])


def _pack_evenly(parts: list[str], separator: str) -> list[str]:
    """Joins consecutive parts into passages of similar length, so that the last one is not a small leftover."""
    sizes = [word_count(part) for part in parts]
    target_words = sum(sizes) / max(1, math.ceil(sum(sizes) / PASSAGE_WORDS))
    runs: list[list[str]] = []
    words = 0
    for part, size in zip(parts, sizes, strict=True):
        if not runs or words + size > PASSAGE_WORDS or words >= target_words:
            runs.append([])
            words = 0
        runs[-1].append(part)
        words += size
    return [separator.join(run).strip("\n" if separator else None) for run in runs]
