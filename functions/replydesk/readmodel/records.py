"""Reads all that the table and the bucket hold about one thread."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from replydesk.domain.backports import cached_property
from replydesk.domain.context import EmailContext, Turn
from replydesk.domain.errors import NewerFormat
from replydesk.domain.outcomes import Reason
from replydesk.domain.resolution import ThreadResult, thread_result
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Ticket
from replydesk.mail.secrets import mask_secrets, masked_turn
from replydesk.runtime.services import Services
from replydesk.store.bucket import Missing

MAX_TEXT_LENGTH = 2_000_000
"""How many characters of one message can be searched. That is some 600 pages."""
_PIECE_LENGTH = 50_000
"""A long text is masked in pieces, since `masked_turn` looks for secrets only in the start of a text."""

Author = Literal["customer", "agent", "staff", "note"]


class WrittenText(NamedTuple):
    """Something that was written in a thread, with its secrets masked."""

    author: Author
    text: str


@dataclass
class ThreadRecords:
    thread: Thread
    ticket: Ticket
    runs: Mapping[str, Run]
    """By email id, oldest first. They include emails that did not join the thread, such as thank-yous."""
    contexts: Mapping[str, EmailContext]
    """By email id. A context that cannot be read is left out."""

    @cached_property
    def result(self) -> ThreadResult:
        triage = {email_id: context.triage for email_id, context in self.contexts.items()}
        return thread_result(self.thread, self.runs.values(), triage, self.ticket)

    @cached_property
    def secret_hashes(self) -> frozenset[str]:
        """A password that triage named in one email is masked in all of them, and in the notes."""
        return frozenset().union(*(context.triage.secret_hashes for context in self.contexts.values()))

    def masked(self, text: str) -> str:
        if not self.secret_hashes:
            return mask_secrets(text)
        turns = (Turn(email_id="", author="customer", at=self.thread.updated_at, text=it) for it in _pieces(text))
        return mask_secrets("".join(masked_turn(turn, self.secret_hashes).text for turn in turns))

    def texts(self) -> Iterator[WrittenText]:
        """Yield what a search looks through: the customer's mail, the replies that were sent, and staff's notes."""
        notes = (WrittenText("note", each.text) for each in self.ticket.activities if each.verb == "note")
        rating = [WrittenText("customer", self.ticket.rating.comment)] if self.ticket.rating else []
        for author, text in (*self._mail(), *notes, *rating):
            if text:
                yield WrittenText(author, self.masked(text[:MAX_TEXT_LENGTH]))

    def _mail(self) -> Iterator[WrittenText]:
        thread, replied = self.thread, self.thread.replied
        for email_id, context in self.contexts.items():
            email = context.email
            if email_id in thread.emails or self.runs[email_id].reason is Reason.THANKS:
                # What a later email quotes is in the thread already. The first may quote an order confirmation.
                yield WrittenText("customer", email.text if (email_id,) == thread.emails[:1] else email.new_text)
                yield WrittenText("customer", "" if email.subject == thread.subject else email.subject)
                yield WrittenText("customer", " ".join(file.name for file in email.attachments))
            elif email_id in thread.staff_emails and email_id not in thread.refused:
                yield WrittenText("staff", email.new_text)
            if email_id in replied:
                yield WrittenText("staff" if context.staff_reply else "agent", context.reply_text or "")


def read_records(thread: Thread, ticket: Ticket, services: Services, others: Iterable[str] = ()) -> ThreadRecords:
    """Read a thread's runs and their contexts. `others` are emails that may belong to it without being listed in it.

    A damaged run is left out, so that it does not hide the rest of its thread.
    """
    listed = [*thread.emails, *sorted(thread.staff_emails)]
    email_ids = dict.fromkeys([*listed, *sorted({*thread.related_emails, *ticket.replies, *others})])
    found = services.runs.get_many_including_erased(email_ids, lambda *_: None)
    runs = (run for run in found if not run.erased and (run.thread_id == thread.thread_id or run.email_id in listed))
    return records_of(thread, ticket, runs, services)


def records_of(thread: Thread, ticket: Ticket, runs: Iterable[Run], services: Services) -> ThreadRecords:
    """Like `read_records`, for a caller that has the runs already."""
    by_id = {run.email_id: run for run in sorted(runs, key=lambda run: run.event.received_at)}
    contexts = {email_id: context for email_id, run in by_id.items() if (context := read_context(run, services))}
    return ThreadRecords(thread, ticket, by_id, contexts)


def read_context(run: Run, services: Services) -> EmailContext | None:
    """Return a run's context without its bulkiest parts, or None if it is damaged or is being erased."""
    try:
        context = services.contexts.of(run)
    except (Missing, ValueError, NewerFormat):
        return None
    texts = {name: getattr(context.email, name)[:MAX_TEXT_LENGTH] for name in ("text", "new_text")}
    email = context.email.model_copy(update=texts | {"attachment_contents": ()})
    return context.model_copy(update={"email": email, "history": (), "passages": ()})


def _pieces(text: str) -> Iterator[str]:
    """Cut a text into pieces, at a line break or a space where there is one."""
    start = 0
    while (end := start + _PIECE_LENGTH) < len(text):
        end = next((at for gap in "\n " if (at := text.rfind(gap, start, end)) > start), end)
        yield text[start:end]
        start = end
    yield text[start:]
