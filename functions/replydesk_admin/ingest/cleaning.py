"""Cleans a document's blocks so that a reply can quote them.

It removes template tags, reduces links that would not work in an email to their text, and reports both.
"""

import re
import unicodedata
from dataclasses import replace

from replydesk.knowledge.sentences import sentences
from replydesk_admin.ingest import links, omissions, placeholders, template_tags
from replydesk_admin.ingest.blocks import ITEM_MARKER, Block
from replydesk_admin.ingest.reading import ReadProblem, list_examples
from replydesk_admin.ingest.splitting import is_clauses

# Control, zero-width, text-direction and private-use characters.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\u202a-\u202e\ue000-\uf8ff]")
# Characters that are removed even from code: terminal controls, lone surrogates and the delimiters of placeholders.
_UNQUOTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\U0010ff00-\U0010ff05]")
# The number of a step, such as "1. " or "2) ".
_STEP = re.compile(r" *\d+[.)] ")
# The start of a template statement. The group is its name: the "include" of `{% include a.html %}`.
_STATEMENT = re.compile(r"(?:\{%|\{\{[<%#]|\{\{(?= if)|<%)[-/ ]*([\w-]*)")
# A closing tag. The group is its name: the "note" of `{% endnote %}` or `{{< /note >}}`.
_CLOSING_TAG = re.compile(r"(?:\{%-? *end|\{\{[<%] */)([\w-]+)")
# A Jekyll site variable, such as `{{ site.url }}`.
_SITE_TAG = re.compile(r"\{\{-? *site\.[^{}]*\}\}")


class Cleaner:
    """Cleans one document, and records what it removed so that `problems` can report it."""

    def __init__(self, company: str) -> None:
        self._company = company
        self._tags: list[str] = []
        self._links: list[str] = []
        self._left_out: list[str] = []
        self._tags_in_code: list[str] = []

    def blocks(self, blocks: list[Block]) -> list[Block]:
        kept: list[Block] = []
        orphaned = False
        for block in blocks:
            text = self.line(block.text) if block.kind == "heading" else self._clean_lines(block)
            if _lost_a_step(block, text):
                # Drop the whole procedure and its lead-in. A customer who followed only the remaining steps would go
                # wrong, and could not tell why.
                self._left_out.append(placeholders.restore_source(text))
                if kept and kept[-1].kind == "paragraph" and kept[-1].text.endswith(":"):
                    lead_in = kept.pop()
                    earlier = "".join(sentences(lead_in.text)[:-1]).strip()
                    kept += [replace(lead_in, text=earlier)] if earlier else []
            elif orphaned and block.kind in ("list", "table"):
                # The line that introduced this block was dropped. Without it, a list of exclusions could read as a list
                # of offers.
                self._left_out.append(placeholders.restore_source(text))
            elif (quoted := self._restore_code(text)).strip() or block.kind == "heading":
                kept.append(replace(block, text=quoted))
            orphaned = block.kind == "paragraph" and block.text.endswith(":") and not text.endswith(":")
        return kept

    def line(self, text: str) -> str:
        """Cleans a heading or a title. Its links are dropped, because it is shown next to the citation's own link."""
        text = template_tags.repair_sentence(placeholders.LINK.sub("", self._insert_placeholders(text)), self._company)
        return _UNQUOTABLE.sub("", placeholders.restore_source(_normalize_text(text)))

    def problems(self) -> list[ReadProblem]:
        found = omissions.problems_from_notes(omissions.Omission.TAG_IN_CODE.notes(*self._tags_in_code))
        if self._tags:
            lost = f" Left out with them: {list_examples(self._left_out)}." if self._left_out else ""
            message = (
                f"Template tags are kept out of replies: {list_examples(self._tags)}.{lost} Write the real values."
            )
            found.append(ReadProblem("leftover", message, minor=not (lost or self._tag_hid_text)))
        if self._links:
            message = f"Links that would not work in an email keep only their words: {list_examples(self._links)}."
            found.append(ReadProblem("leftover", f"{message} Write full https:// addresses.", minor=True))
        return found

    @property
    def _tag_hid_text(self) -> bool:
        """Whether a removed tag stood for text, as a condition or an include does.

        A pair that only wraps text does not.
        """
        wrappers = {found[1] for found in map(_CLOSING_TAG.match, self._tags) if found}
        statements = (found for found in map(_STATEMENT.match, self._tags) if found)
        return any(found[1].removeprefix("end") not in wrappers for found in statements)

    def _restore_code(self, text: str) -> str:
        """Replaces the placeholders for code with the code itself, indented like the line that holds it."""

        def as_written(mark: re.Match[str]) -> str:
            code, line = placeholders.decode_payload(mark[1]), text[: mark.start()].rpartition("\n")[2]
            self._tags_in_code += _SITE_TAG.findall(code)
            return code.replace("\n", "\n" + " " * (len(line) - len(line.lstrip(" "))))

        return _UNQUOTABLE.sub("", placeholders.CODE.sub(as_written, text))

    def _insert_placeholders(self, text: str, *, prose: bool = True) -> str:
        """Puts placeholders for tags and links, records them for the report, and drops tags that hold no words."""
        text = template_tags.replace_tags(re.sub(r"[^\S\n]", " ", _INVISIBLE.sub("", text)))
        text = placeholders.CODE.sub(_gap_if_address_is_hidden, text)
        text = links.replace_unparsed_links(text) if prose else text
        self._links += links.unusable_targets(text)
        self._tags += (
            placeholders.decode_payload(mark)
            for mark in placeholders.TAG.findall(text) + placeholders.GAP.findall(text)
        )
        return placeholders.TAG.sub("", text)

    def _clean_lines(self, block: Block) -> str:
        lines: list[str] = []
        lost_at: int | None = None
        for line in self._insert_placeholders(block.text, prose=block.kind != "code").split("\n"):
            indent = len(line) - len(line.lstrip(" "))
            if lost_at is not None and indent > lost_at:
                continue  # This line is nested under an item that was dropped.
            marker = found[0] if block.kind == "list" and (found := ITEM_MARKER.match(line)) else line[:indent]
            text = self._clean_sentences(line[len(marker) :], block)
            lost_at = indent if line.strip() and not text else None
            if text:
                lines.append(text if block.kind == "paragraph" else marker + text)
        return "\n".join(lines)

    def _clean_sentences(self, line: str, block: Block) -> str:
        kept = []
        # A table row is kept or dropped whole, however many sentences it has.
        for sentence in [line] if block.kind == "table" else sentences(line):
            whole = template_tags.repair_sentence(sentence, self._company)
            if sentence and not whole:
                self._left_out.append(placeholders.restore_source(sentence))
            kept.append(links.render_links(whole))
        return _normalize_text("".join(kept))


def _lost_a_step(block: Block, cleaned: str) -> bool:
    """Whether a numbered step was dropped because it needed the value of a template tag.

    Numbered clauses, as in terms of service, do not count, because each makes sense without the others.
    """
    if block.kind != "list" or is_clauses(block):
        return False
    steps = [line[step.end() :] for line in block.text.split("\n") if (step := _STEP.match(line))]
    openings = (sentences(template_tags.replace_tags(step))[0] for step in steps if step.strip())
    return bool(cleaned) and not all(template_tags.repair_sentence(opening, "") for opening in openings)


def _gap_if_address_is_hidden(code: re.Match[str]) -> str:
    hidden = template_tags.HIDDEN_ADDRESS.search(placeholders.decode_payload(code[1]))
    return placeholders.gap(hidden[0]) if hidden else code[0]


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))
