"""Staff check replies: any that they come across, and a random sample that shows how often the agent is right."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic import Field

from replydesk.domain.backports import batched
from replydesk.domain.context import Passage, Turn
from replydesk.domain.errors import UserError
from replydesk.domain.report import Period
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import ReplyCheck, Ticket
from replydesk.readmodel import quality
from replydesk.runtime.services import Services
from replydesk.threads.transcript import read_transcript
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import find_run
from replydesk_admin.operate.paging import LazyRows
from replydesk_admin.operate.threads import change_ticket
from replydesk_admin.operate.typed_text import clean_typed_text

MAX_NOTE_LENGTH = 1000
_MAX_CHECKS_LISTED = 10_000
_SPARE_CANDIDATES = 10
"""The read model lags, so a few of the replies that it offers may have been checked or erased a moment ago."""
_BATCH = 50


class ReplyToCheck(views.View):
    email_id: str = Field(description="The email that the reply answered. A check names the reply by it.")
    thread_id: str
    subject: views.Subject
    sent_at: views.Time
    earlier: list[views.TranscriptEntry] = Field(description="The thread's messages before the question.")
    question: str
    reply: str
    citations: Sequence[Passage]


class CheckedReply(views.CheckEntry):
    thread_id: str
    subject: views.Subject


class Quality(views.View):
    sampled: int = Field(description="How many replies from the random sample were checked.")
    right: int = Field(description="How many of those were found right.")
    share_right: float | None = Field(description="From 0 to 1. Null until one has been checked.")
    marked_wrong: int = Field(description="Replies marked as wrong outside the sample. They are not in the share.")


class SentReply(NamedTuple):
    """A reply in its thread."""

    run: Run
    thread: Thread
    before: Sequence[Turn]
    reply: Turn


def summarize(services: Services, period: Period) -> Quality:
    """Count the checks that were made in a period."""
    counts = quality.count_checks(services, period)
    right, sampled = counts[True, True], counts[True, True] + counts[True, False]
    share = right / sampled if sampled else None
    return Quality(sampled=sampled, right=right, share_right=share, marked_wrong=counts[False, False])


def sample(services: Services, period: Period, size: int = 1, after: str | None = None) -> list[ReplyToCheck]:
    """Draw the agent's answers from a period at random, leaving out those already checked in the sample.

    With `after`, the id of one that was drawn, the draw goes on from there, so none comes up twice before all have.
    """
    start = after or secrets.token_hex(10)
    candidates = quality.unsampled_replies(services, period, start, size + _SPARE_CANDIDATES)
    drawn: list[ReplyToCheck] = []
    for run in services.runs.get_many(candidates):
        earlier = check_of(services.tickets.get(str(run.thread_id)), run.email_id)
        if not (earlier and earlier.sampled) and (sent := sent_reply(run, services)):
            drawn.append(_reply_to_check(sent, services))
        if len(drawn) == size:
            break
    return drawn


def check(
    services: Services, email_id: str, person: str, *, is_right: bool, note: str = "", sampled: bool = False
) -> CheckedReply:
    """Record a verdict on the reply to this email, in place of any earlier one.

    A reply that was once sampled stays so, and correcting its verdict corrects the share found right.
    """
    sent = find_reply(services, email_id)
    note = note.strip() and clean_typed_text(note, "note", MAX_NOTE_LENGTH)
    if sampled and (sent.reply.author != "agent" or sent.reply.asks or sent.reply.confirming):
        raise UserError("Only the agent's own answers are sampled. Check this reply outside the sample.")

    def checked(old: ReplyCheck | None) -> ReplyCheck:
        same = old if old and old.is_right == is_right else None
        return ReplyCheck(
            email_id=sent.run.email_id,
            is_right=is_right,
            note=note or (same.note if same else ""),
            sampled=sampled or bool(old and old.sampled),
            case=old.case if old else None,
            by=person,
            at=services.now(),
        )

    return change_check(sent, checked, services)


def list_checks(services: Services, period: Period, *, only_wrong: bool = False) -> LazyRows[CheckedReply]:
    """List the checks made in a period, newest first."""
    return LazyRows(
        lambda expected: quality.checked_replies(
            services, period, expected or _MAX_CHECKS_LISTED, only_wrong=only_wrong
        ),
        lambda keys: read_checks(keys, services),
    )


def read_checks(keys: Iterable[tuple[str, str]], services: Services) -> Iterator[CheckedReply]:
    """Read the check for each pair of a thread's id and an email's id, leaving out any that is gone."""
    for batch in batched(keys, _BATCH):
        thread_ids = [thread_id for thread_id, _ in batch]
        threads = {each.thread_id: each for each in services.threads.get_many(thread_ids)}
        tickets = {each.thread_id: each for each in services.tickets.get_many(threads)}
        for thread_id, email_id in batch:
            if thread_id in tickets and (found := check_of(tickets[thread_id], email_id)):
                yield _checked_reply(found, threads[thread_id])


def find_reply(services: Services, email_id: str) -> SentReply:
    run = find_run(services, email_id)
    if (sent := sent_reply(run, services)) is None:
        raise UserError(f"No reply was sent for email {run.email_id}, so there is none to check.")
    return sent


def sent_reply(run: Run, services: Services) -> SentReply | None:
    """Return the reply to a customer's email, or the reply that this email of staff's is. None if there is none."""
    if run.erased or (thread := services.threads.of(run)) is None:
        return None
    turns = read_transcript(thread, services).turns
    ours = (at for at, turn in enumerate(turns) if turn.email_id == run.email_id and turn.author != "customer")
    return next((SentReply(run, thread, turns[:at], turns[at]) for at in ours), None)


def check_of(ticket: Ticket, email_id: str) -> ReplyCheck | None:
    return next((each for each in ticket.checks if each.email_id == email_id), None)


def change_check(sent: SentReply, apply: Callable[[ReplyCheck | None], ReplyCheck], services: Services) -> CheckedReply:
    """Store the result of calling `apply` on a reply's check, or on None if it has none."""
    email_id, stored = sent.run.email_id, list[ReplyCheck]()

    def changed(ticket: Ticket) -> Ticket:
        stored.append(apply(check_of(ticket, email_id)))
        others = (each for each in ticket.checks if each.email_id != email_id)
        return ticket.model_copy(update={"checks": (*others, stored[-1])})

    thread = change_ticket(sent.thread, changed, services)
    return _checked_reply(stored[-1], thread)


def _checked_reply(found: ReplyCheck, thread: Thread) -> CheckedReply:
    return CheckedReply(**dict(views.CheckEntry.of(found)), thread_id=thread.thread_id, subject=thread.subject)


def _reply_to_check(sent: SentReply, services: Services) -> ReplyToCheck:
    draft = services.contexts.of(sent.run).draft
    start = max((at + 1 for at, turn in enumerate(sent.before) if turn.author != "customer"), default=0)
    return ReplyToCheck(
        email_id=sent.run.email_id,
        thread_id=sent.thread.thread_id,
        subject=sent.thread.subject,
        sent_at=sent.reply.at,
        earlier=[views.TranscriptEntry(**dict(turn)) for turn in sent.before[:start]],
        question="\n\n".join(turn.text for turn in sent.before[start:]),
        reply=sent.reply.text,
        citations=draft.citations if draft else (),
    )
