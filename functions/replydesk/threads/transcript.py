"""Reads a thread as its customer saw it. The text holds nothing internal, so it is safe to quote back to them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from replydesk.actions.proposals import current_proposal
from replydesk.domain.context import CALCULATION, EmailContext, LookUp, Passage, Triage, Turn
from replydesk.domain.events import EmailEvent
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.mail.secrets import mask_secrets, masked_turn
from replydesk.runtime.services import Services

MAX_TURN_LENGTH = 50_000
MAX_CITED = 20
MAX_EMAILS = 100
"""The most emails in a transcript. Staff have long owned a longer thread, and already have its earlier emails."""


@dataclass(frozen=True)
class Transcript:
    turns: tuple[Turn, ...] = ()
    runs: Mapping[str, Run] = field(default_factory=dict)
    omitted: int = 0
    """How many earlier emails were left out."""
    look_ups: tuple[LookUp, ...] = ()
    """The look-ups made in the thread, as its latest draft stored them."""
    used_other_threads: bool = False
    """Whether a reply in the thread was written with the customer's other threads in view."""
    secret_hashes: frozenset[str] = frozenset()
    """Hashes of the passwords and codes that triage has named in these emails. They are masked in `turns`."""
    triages: tuple[Triage, ...] = ()
    """The triage of each email, oldest first. Its topic, procedures and some of its rules carry over to later ones."""
    cited: tuple[Passage, ...] = ()
    """The documents' passages and the calculations that the agent's replies cited, newest first."""


def read_transcript(
    thread: Thread,
    services: Services,
    *,
    before: str | None = None,
    last: int = MAX_EMAILS,
    secret_hashes: Iterable[str] = (),
) -> Transcript:
    """Read the thread's `last` emails with their replies. With `before`, stop just before that email.

    `secret_hashes` are masked too. They are for secrets that were named in an email outside this transcript.
    """
    emails = thread.emails[: thread.emails.index(before)] if before else thread.emails
    runs = {run.email_id: run for run in services.runs.get_many([*emails[-last:], *thread.staff_emails])}
    contexts = {email_id: services.contexts.of(runs[email_id]) for email_id in emails if email_id in runs}
    turns = [turn for name, context in contexts.items() for turn in _exchange(runs[name], context, thread, services)]
    look_ups = next((context.look_ups for context in reversed(contexts.values()) if context.look_ups), ())
    answers = (thread.staff_emails - thread.refused) & runs.keys()
    for email_id in sorted(answers, key=lambda name: runs[name].event.received_at):
        answer = _staff_turn(runs[email_id], services.contexts.of(runs[email_id]))
        turns.insert(next((at for at, turn in enumerate(turns) if turn.at > answer.at), len(turns)), answer)
    used_other_threads = any(context.earlier_threads for name, context in contexts.items() if name in thread.replied)
    hashes = frozenset(secret_hashes).union(*(context.triage.secret_hashes for context in contexts.values()))
    masked = tuple(masked_turn(turn, hashes) for turn in turns)
    triages = tuple(context.triage for context in contexts.values())
    cited = _cited_sources(context for name, context in reversed(contexts.items()) if name in thread.replied)
    return Transcript(masked, runs, max(0, len(emails) - last), look_ups, used_other_threads, hashes, triages, cited)


def _cited_sources(answered: Iterable[EmailContext]) -> tuple[Passage, ...]:
    """Look-ups, incidents and procedures are left out, since each draft is given those that hold now. So are the
    results of actions, which would let a reply pass off an earlier refund as a new one.
    """
    drafts = (context.draft for context in answered if context.draft and not context.staff_reply)
    cited = (each for draft in drafts for each in draft.citations if each.is_document or each.document == CALCULATION)
    return tuple(dict.fromkeys(cited))[:MAX_CITED]


def turn_of(event: EmailEvent, context: EmailContext, author: Literal["customer", "staff"] = "customer") -> Turn:
    """Make a turn from an email. Card numbers and IBANs are masked again, since older versions stored them."""
    email = context.email
    text = mask_secrets(email.new_text.strip())
    if len(text) > MAX_TURN_LENGTH:
        text = f"{text[:MAX_TURN_LENGTH]}\n[The rest is in the original.]"
    return Turn(
        email_id=event.email_id,
        author=author,
        at=event.received_at,
        subject=mask_secrets(email.subject),
        text=text,
        attachments=tuple(attachment.name for attachment in email.attachments),
        attachment_contents=email.attachment_contents,
        picture_description=context.triage.picture_description,
        questions=context.triage.questions,
        needs_person=context.triage.needs_person,
        by=email.sender if author == "staff" else None,
        others=tuple(address for address in email.others if address != email.customer),
    )


def _staff_turn(run: Run, context: EmailContext) -> Turn:
    turn = turn_of(run.event, context, "staff")
    if not (staff_reply := context.staff_reply):
        return turn
    unconfirmed = run.reason not in (Reason.TAKEOVER, Reason.ALL_CLEAR)
    facts = {"by": staff_reply.by, "others": staff_reply.cc, "unconfirmed": unconfirmed, "all_clear": run.is_all_clear}
    return turn.model_copy(update=facts)


def _exchange(run: Run, context: EmailContext, thread: Thread, services: Services) -> Iterator[Turn]:
    """The turn of a customer's email, and then that of our reply to it, if one was sent."""
    yield turn_of(run.event, context).model_copy(update={"proposal": current_proposal(run, context, thread, services)})
    if run.email_id in thread.replied and (text := context.reply_text):
        staff_reply = context.staff_reply
        yield Turn(
            email_id=run.email_id,
            author="staff" if staff_reply else "agent",
            at=run.moved_at,
            text=text,
            attachments=tuple(file.name for file in staff_reply.files) if staff_reply else (),
            unconfirmed=not run.replied,
            by=staff_reply.by if staff_reply else None,
            others=staff_reply.cc if staff_reply else (),
            is_reply=True,
            asks=not staff_reply and context.draft is not None and context.draft.kind == "question",
            # The calls are checked too, because the customer may answer before send has recorded the reply.
            confirming=run.reason is Reason.CONFIRMING or any(summary.status == "proposed" for summary in run.actions),
        )
