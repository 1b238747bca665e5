"""Help that staff ask of the model in a thread: a reply from their instruction, a summary, or a translation."""

from typing import Literal

from replydesk.domain import ids
from replydesk.domain.awaited_work import AwaitedWork
from replydesk.domain.context import EmailContext, Passage
from replydesk.domain.thread import Thread

AssistanceKind = Literal["draft", "summary", "translation"]

FOLDER = "assistance/"
INSTRUCTION = "staff:instruction"
"""The `Passage.document` of a staff member's instruction."""


class Assistance(AwaitedWork):
    """A translation is stored with its email, and a draft or a summary with the first email of its thread."""

    kind: AssistanceKind
    thread_id: str
    thread_state: str = ""
    """For a draft or a summary: `state_of` the thread when it was asked for."""
    instruction: str = ""
    language: str = ""
    """For a summary or a translation: the tag of the reader's language."""
    passages: tuple[Passage, ...] = ()
    """For a draft: what the retrieve function found. They are dropped once the draft is written."""

    @property
    def name(self) -> str:
        return assistance_name(self.kind, self.by, self.language)


def assistance_name(kind: AssistanceKind, person: str, language: str) -> str:
    """Each person has their own draft in a thread. All who read one language share a summary or a translation."""
    return f"{FOLDER}{kind}-{ids.hash_parts(person if kind == 'draft' else language.lower())}"


def state_of(thread: Thread) -> str:
    """A hash that changes whenever a message is added to the thread."""
    return ids.hash_parts(*thread.emails, "replied", *sorted(thread.replied), *sorted(thread.staff_emails))


def instruction_in(context: EmailContext) -> Passage | None:
    """The instruction that this draft is written from. A draft for an incoming email has none."""
    return next((each for each in context.passages if each.document == INSTRUCTION), None)
