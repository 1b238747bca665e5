"""Turns a checked reply into an `eval` case, and lists those cases in the format that `replydesk eval` reads.

Only the labels are stored, with the reply's check. The emails are read from the thread each time, so a case goes when
its thread is erased or expires.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import Field

from replydesk.domain.context import Turn
from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.domain.ticket import CaseLabels, ReplyCheck
from replydesk.runtime.services import Services
from replydesk_admin.operate import quality
from replydesk_admin.operate.paging import LazyRows
from replydesk_admin.operate.quality import CheckedReply, SentReply
from replydesk_admin.operate.typed_text import clean_typed_text

MAX_CASES = 300
"""Each takes a few reads, and the hosted console must read them all within one request."""
MAX_PHRASE_LENGTH = 200

Fields = dict[str, Any]


class SavedCase(CheckedReply):
    case: Fields = Field(description="One line of a file of cases, as `replydesk eval` reads it.")


def save_case(services: Services, email_id: str, *, hand_over: bool = False, must_say: str = "") -> SavedCase:
    """Save a thread, up to a reply that staff have checked, as a case. Saving it again replaces its labels."""
    sent = quality.find_reply(services, email_id)
    email_id = sent.run.email_id
    phrase = must_say.strip() and " ".join(clean_typed_text(must_say, "phrase", MAX_PHRASE_LENGTH).split())
    if hand_over and phrase:
        raise UserError("An email that goes to a person gets no reply to look in. Leave out the phrase.")
    if not _exchanges(sent.before):
        raise UserError("This reply answers no email of the customer's, so it cannot be played again.")

    def labelled(old: ReplyCheck | None) -> ReplyCheck:
        if old is None:
            raise Conflict("This reply has not been checked. Mark it as right or wrong first.")
        return old.model_copy(update={"case": CaseLabels(hand_over=hand_over, must_say=phrase)})

    labels = labelled(quality.check_of(services.tickets.get(sent.thread.thread_id), email_id)).case
    _add_to_list(email_id, services)
    checked = quality.change_check(sent, labelled, services)
    return SavedCase(**dict(checked), case=_case(sent, checked, labels or CaseLabels()))


def remove_case(services: Services, email_id: str) -> CheckedReply:
    """Stop using a reply as a case. Its check stays."""

    def unlabelled(old: ReplyCheck | None) -> ReplyCheck:
        if not (old and old.case):
            raise NotFound(f"Email {email_id!r} is not a saved case.", hint="`replydesk cases list` shows the ids.")
        return old.model_copy(update={"case": None})

    checked = quality.change_check(quality.find_reply(services, email_id), unlabelled, services)
    services.saved_cases.change(lambda saved: tuple(each for each in saved if each != checked.email_id))
    return checked


def list_cases(services: Services) -> LazyRows[SavedCase]:
    """List the saved cases, newest first. This reads only the table, so it works with the database down."""
    return LazyRows(
        lambda _: reversed(services.saved_cases.email_ids()), lambda email_ids: cases_among(email_ids, services)
    )


def cases_among(email_ids: Iterable[str], services: Services) -> Iterator[SavedCase]:
    """Yield the case of each of these emails that is saved as one."""
    runs = {run.email_id: run for run in services.runs.get_many(email_ids) if run.thread_id}
    for checked in quality.read_checks(((str(run.thread_id), name) for name, run in runs.items()), services):
        if checked.case_labels and (sent := quality.sent_reply(runs[checked.email_id], services)):
            yield SavedCase(**dict(checked), case=_case(sent, checked, checked.case_labels))


def cases_file(cases: Iterable[SavedCase]) -> bytes:
    """Return the content of a file that `replydesk eval` reads."""
    return "".join(json.dumps(each.case, ensure_ascii=False) + "\n" for each in cases).encode(errors="replace")


def _add_to_list(email_id: str, services: Services) -> None:
    """Add an email to the list of cases. If the list is full, first drop the emails that have been erased."""
    known = services.saved_cases.email_ids()
    gone = set[str]()
    if len(known) >= MAX_CASES:
        gone = set(known) - {run.email_id for run in services.runs.get_many(known) if not run.erased}

    def added(saved: tuple[str, ...]) -> tuple[str, ...]:
        kept = tuple(each for each in saved if each not in gone and each != email_id)
        if len(kept) >= MAX_CASES:
            raise Conflict(f"{MAX_CASES} cases are saved, which is the most. Remove one first.")
        return (*kept, email_id)

    services.saved_cases.change(added)


def _case(sent: SentReply, checked: CheckedReply, labels: CaseLabels) -> Fields:
    """Build a case whose last turn is the email that the checked reply answered.

    The turns before it are those that the agent answered by itself, and expect it to do the same again.
    """
    *lead_up, (asked, _) = _exchanges(sent.before)
    start = max((at + 1 for at, (_, reply) in enumerate(lead_up) if not _can_be_played(reply)), default=0)
    turns = [
        _email(emails) | {"expect": "ask" if reply and reply.asks else "reply"} for emails, reply in lead_up[start:]
    ]
    first, *then = *turns, _email(asked) | _labels(sent, checked, labels)
    subject = next(turn.subject for turn in sent.before if turn.author == "customer")
    head = {"id": sent.run.email_id, "kind": "right" if checked.is_right else "wrong", "subject": subject}
    sender = {"from": sent.thread.customer} if sent.thread.customer else {}
    return head | sender | first | ({"then": then} if then else {})


def _exchanges(turns: Sequence[Turn]) -> list[tuple[list[Turn], Turn | None]]:
    """Group a thread into the customer's consecutive emails, each with the first reply that followed them."""
    exchanges: list[tuple[list[Turn], Turn | None]] = []
    for turn in turns:
        is_waiting = bool(exchanges) and exchanges[-1][1] is None
        if turn.author == "customer" and is_waiting:
            exchanges[-1][0].append(turn)
        elif turn.author == "customer":
            exchanges.append(([turn], None))
        elif is_waiting:
            exchanges[-1] = (exchanges[-1][0], turn)
    return exchanges


def _can_be_played(reply: Turn | None) -> bool:
    """An evaluation has no staff and runs no action, so it cannot get past a reply that needed either."""
    return reply is not None and reply.author == "agent" and not reply.confirming


def _email(emails: Sequence[Turn]) -> Fields:
    return {"body": "\n\n".join(turn.text for turn in emails), "today": emails[-1].at.date().isoformat()}


def _labels(sent: SentReply, checked: CheckedReply, labels: CaseLabels) -> Fields:
    """The labels of the last turn. Phrases are graded always, and the rubric only with `--judge`."""
    if labels.hand_over:
        return {"expect": "escalate"}
    facts = {"facts": [[labels.must_say]]} if labels.must_say else {}
    if checked.is_right:
        rubric = f"It agrees with this reply, which staff found right:\n{sent.reply.text}"
        return {"expect": _what_happened(sent.run, sent.reply), "rubric": rubric} | facts
    why = f" They said: {checked.note}" if checked.note else ""
    rubric = f"It does not repeat the mistake in this reply, which staff found wrong.{why}\n{sent.reply.text}"
    repeat = _without_greeting(sent.reply.text)
    # If the phrase that staff want comes after the same words, those words were only incomplete, and may stay.
    never_says = {"never_says": [repeat]} if repeat and not facts else {}
    return {"expect": "propose" if sent.run.actions else "reply", "rubric": rubric} | facts | never_says


def _what_happened(run: Run, reply: Turn) -> str:
    if run.actions:
        return "propose"
    if run.reason is Reason.PARTLY_ANSWERED:
        return "partial"
    return "ask" if reply.asks else "reply"


def _without_greeting(reply: str) -> str:
    """A greeting may name the customer, whose name a case does not keep, so it would never be matched."""
    first, _, rest = reply.strip().partition("\n\n")
    return rest.strip() if rest and len(first.split()) <= 4 else reply.strip()
