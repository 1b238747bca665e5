"""Reports what a reader left out of a document or had to guess.

A reader puts a note, as a placeholder, in the Markdown that it returns. That way deeply nested code can report a
problem without passing a list around. The notes are later taken out and turned into problems.
"""

from collections import defaultdict
from enum import Enum

from replydesk_admin.ingest import placeholders
from replydesk_admin.ingest.reading import ReadProblem, list_examples


class Omission(Enum):
    """A reason for a note. Each value is the problem's kind and its message, with `{}` for the examples."""

    PRIVATE = "ignored", "Marked as not for customers, and left out: {}. Remove the mark if they may see it."
    PRIVATE_DOCUMENT = (
        "ignored",
        "Marked as not for customers, so none of it is used: {}. Remove the mark if they may see it.",
    )
    HIDDEN = "ignored", "Hidden, and left out: {}. Show what customers may see."
    UNREAD_COLUMN = "ignored", "These columns are not read: {}. Move what customers may see to the answer."
    DRAFT_ROW = "draft", "Rows that are not marked as published are left out: {}. Change their status when ready."
    UNUSABLE_ROW = "incomplete", "Rows with no answer, or too many cells, are not used: {}. Fix or remove them."
    NO_VALUE = "incomplete", "Cells with an error or an uncalculated formula are left out: {}. Fix them, and save."
    UNREAD = "incomplete", "What these show cannot be read: {}. Write it out if replies need it."
    UNLABELLED = "incomplete", "Tabs whose names cannot be found are left out: {}. Give each a heading."
    NEW_TABLE = "doubtful", "It is unclear whether a new table starts at: {}. Check what was read."
    COMPONENT = (
        "doubtful",
        "Components are read by their names and settings alone: {}. Check what was read.",
    )
    TAG_IN_CODE = "doubtful", "Code is quoted as written, with these template tags: {}. Write the real values."

    def notes(self, *things: object) -> str:
        """Returns a note placeholder for each of `things`, to be put in the Markdown."""
        return "".join(placeholders.note(f"{self.name} {placeholders.restore_source(str(thing))}") for thing in things)

    def is_in(self, notes: str) -> bool:
        """Whether `notes` has a note of this kind."""
        return any(
            placeholders.decode_payload(note).startswith(f"{self.name} ") for note in placeholders.NOTE.findall(notes)
        )


def split_notes(markdown: str) -> tuple[str, str]:
    """Takes out the placeholders that record what a reader left out. Returns the rest of the Markdown, and them."""
    return placeholders.NOTE.sub("", markdown), "".join(mark[0] for mark in placeholders.NOTE.finditer(markdown))


def is_about_internal_text(problem: ReadProblem) -> bool:
    """Whether the problem reports text that was left out because it is marked as not for customers."""
    reasons = (Omission.PRIVATE, Omission.PRIVATE_DOCUMENT)
    return str(problem).startswith(tuple(reason.value[1].partition("{}")[0] for reason in reasons))


def problems_from_notes(notes: str) -> list[ReadProblem]:
    """Turns note placeholders into problems: one for each kind of omission, with examples."""
    found = defaultdict(list)
    for note in placeholders.NOTE.findall(notes):
        name, _, thing = placeholders.decode_payload(note).partition(" ")
        if name in Omission.__members__:
            found[Omission[name].value].append(thing)
    return [ReadProblem(kind, message.format(list_examples(things))) for (kind, message), things in found.items()]
