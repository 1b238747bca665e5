"""Works out whether a thread's customer was helped, and how long they waited. Lists and reports show the result.

A reply counts as the agent's own only if it left with no reviewer. A draft or an action that staff approved or edited
counts as staff's work, so the share that the agent resolved is work that nobody had to do.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal, NamedTuple

from replydesk.domain.context import Triage
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.record import Frozen
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Ticket

SILENCE = timedelta(hours=72)
"""How long a customer must say nothing before their thread is `assumed` or `abandoned`."""

_QUESTIONS = (Reason.ASKED, Reason.CONFIRMING)
_REVIEWS = ("approve", "edit")


class Resolution(StrEnum):
    """How a thread ended for its customer. The values are public."""

    CONFIRMED = "confirmed"
    ASSUMED = "assumed"
    NOT_HELPED = "not_helped"
    BY_STAFF = "by_staff"
    ABANDONED = "abandoned"
    OPEN = "open"


class ThreadResult(Frozen):
    """What the read model stores about how a thread went. None of it depends on the present time."""

    started_at: datetime
    resolution: Resolution
    resolution_from: datetime | None = None
    """If `resolution` rests on the customer's silence, the time until which the thread is still open."""
    topic: str | None = None
    """The key of the first topic that triage gave the thread."""
    rating: bool | None = None
    """Whether the customer's latest rating says that the reply helped."""
    person_reason: Reason | None = None
    """Why the thread first needed a person, if it ever did."""
    waits_for_staff: bool = False
    agent_wait_ms: int | None = None
    """How long the customer waited for the agent's first reply."""
    staff_wait_ms: int | None = None
    """How long they waited for staff's first reply, counted from the oldest email that was still unanswered."""

    def resolution_at(self, now: datetime) -> Resolution:
        return Resolution.OPEN if self.resolution_from and now < self.resolution_from else self.resolution


class _Response(NamedTuple):
    """A reply that reached the customer, or staff closing the thread without one."""

    at: datetime
    by: Literal["agent", "staff", "nobody"]
    covers_until: datetime
    """It responds to what the customer had said by this time."""
    is_partial: bool = False


def thread_result(thread: Thread, runs: Iterable[Run], triage: Mapping[str, Triage], ticket: Ticket) -> ThreadResult:
    """Work out a thread's result. `runs` must include those that never joined the thread, such as thank-yous.

    `triage` is by email id. Only `unhappy` and `topic` are read, and an email may be missing from it.
    """
    history = _ThreadHistory(thread, runs, triage, ticket)
    resolution, resolution_from = history.resolution()
    waits = history.first_waits()
    topics = (triage[run.email_id].topic for run in history.emails if run.email_id in triage)
    return ThreadResult(
        started_at=min((run.event.received_at for run in history.members), default=thread.updated_at),
        resolution=resolution,
        resolution_from=resolution_from,
        topic=next(filter(None, topics), None),
        rating=ticket.rating.helpful if ticket.rating else None,
        person_reason=history.person_reason(),
        waits_for_staff=history.waits_for_staff(),
        agent_wait_ms=waits.get("agent"),
        staff_wait_ms=waits.get("staff"),
    )


class _ThreadHistory:
    """A thread's runs, sorted by the part that each played."""

    def __init__(self, thread: Thread, runs: Iterable[Run], triage: Mapping[str, Triage], ticket: Ticket) -> None:
        self._thread, self._ticket = thread, ticket
        self._unhappy = {email_id for email_id, each in triage.items() if each.unhappy}
        by_id = {run.email_id: run for run in runs if not run.erased}
        undelivered = thread.bounced | thread.refused
        from_staff = [by_id[email_id] for email_id in thread.staff_emails if email_id in by_id]
        self.emails = [by_id[email_id] for email_id in thread.emails if email_id in by_id]
        self.members = [*self.emails, *from_staff]
        self._thanks = [run for run in by_id.values() if run.reason is Reason.THANKS]
        self._replied = [run for run in self.emails if run.replied and run.email_id not in undelivered]
        self._answers = [run for run in self._replied if run.reason not in _QUESTIONS and not _was_reviewed(run)]
        self._staff_replies = [
            run for run in from_staff if run.reason is Reason.TAKEOVER and run.email_id not in undelivered
        ]

    def resolution(self) -> tuple[Resolution, datetime | None]:
        """Return the resolution, and the time from which it holds if it rests on silence."""
        verdict = self._latest_verdict()
        if self._answers and (self._needed_person_after(self._answers[0]) or (verdict and not verdict[1])):
            return Resolution.NOT_HELPED, None
        last = self.emails[-1] if self.emails else None
        if self._is_unsettled() or (last and not last.ended and last.email_id not in self._thread.handed_over):
            return Resolution.OPEN, None
        took_part = any(self._needed_person(run) for run in self.emails) or bool(self._staff_replies)
        if last and verdict and verdict[0] >= last.event.received_at and not (took_part or self._thread.owner):
            return Resolution.CONFIRMED, None
        if last and last in self._replied:
            quiet_from = max([_sent_at(last), *(run.event.received_at for run in self._thanks)])
            if last.reason in _QUESTIONS and not self._staff_acted_after(_sent_at(last)):
                return Resolution.ABANDONED, quiet_from + SILENCE
            if last in self._answers and not took_part:
                return Resolution.ASSUMED, quiet_from + SILENCE
        dealt_with = took_part or self._staff_acted_after(last.event.received_at if last else self._thread.updated_at)
        return Resolution.BY_STAFF if dealt_with else Resolution.OPEN, None

    def person_reason(self) -> Reason | None:
        reasons = [(run.event.received_at, reason) for run in self.emails if (reason := self._needed_person(run))]
        reasons += [(wait.since, wait.reason) for wait in self._ticket.waits if wait.reason]
        if (rating := self._ticket.rating) and not rating.helpful:
            reasons.append((rating.at, Reason.RATED_UNHELPFUL))
        reasons += [(run.event.received_at, Reason.TAKEOVER) for run in self._staff_replies]
        return min(reasons, key=lambda each: each[0])[1] if reasons else None

    def waits_for_staff(self) -> bool:
        return bool(self._ticket.waits) or any(run.outcome is Outcome.REVIEW for run in self.emails[-1:])

    def first_waits(self) -> dict[str, int]:
        """Return the milliseconds that the customer waited for the first response from the agent, and from staff."""
        waiting = [run.event.received_at for run in self.emails]
        if (rating := self._ticket.rating) and not rating.helpful:
            waiting.append(rating.at)
        waits: dict[str, int] = {}
        for response in sorted(self._responses()):
            if covered := [since for since in waiting if since <= response.covers_until]:
                waits.setdefault(response.by, max(0, (response.at - min(covered)) // timedelta(milliseconds=1)))
            if not response.is_partial:
                waiting = [since for since in waiting if since > response.covers_until]
        return waits

    def _responses(self) -> Iterator[_Response]:
        for run in self._replied:
            is_partial = run.outcome is not Outcome.REPLIED
            yield _Response(
                _sent_at(run), "staff" if _was_reviewed(run) else "agent", run.event.received_at, is_partial
            )
        for run in self._staff_replies:
            yield _Response(run.event.received_at, "staff", run.event.received_at)
        for activity in self._ticket.activities:
            if activity.verb == "close":
                yield _Response(activity.at, "nobody", activity.at)

    def _latest_verdict(self) -> tuple[datetime, bool] | None:
        """When the customer last said whether the agent's answer helped, and whether it did. They may change their
        mind, so only their last word counts.
        """
        if not self._answers:
            return None
        first = self._answers[0]
        later = [*self._emails_after(first), *self._thanks]
        verdicts = [
            (run.event.received_at, run.email_id not in self._unhappy)
            for run in later
            if (run.email_id in self._unhappy or run.reason is Reason.THANKS)
            and run.event.received_at >= first.event.received_at
        ]
        rating = self._ticket.rating
        if rating and (not rating.helpful or any(run.email_id == rating.email_id for run in self._answers)):
            verdicts.append((rating.at, rating.helpful))
        return max(reversed(verdicts), key=lambda each: each[0], default=None)

    def _needed_person(self, run: Run) -> Reason | None:
        """Why one of the customer's emails went to a person, if it did."""
        if run.email_id in self._thread.handed_over or run.outcome in (Outcome.ESCALATED, Outcome.REVIEW):
            # Mail that is held past a loop limit has no reason until it has been sent to staff.
            reason: Reason = getattr(run.event, "reason", Reason.RATE_LIMIT)
            return reason
        if _was_reviewed(run):
            return Reason.ACTION_REVIEW if run.actions else Reason.REVIEW
        if run.replied and run.outcome is not Outcome.REPLIED:
            return Reason.PARTLY_ANSWERED
        return Reason.REPLY_BOUNCED if run.email_id in self._thread.bounced else None

    def _needed_person_after(self, answer: Run) -> bool:
        return any(self._needed_person(run) for run in (answer, *self._emails_after(answer))) or any(
            run.event.received_at > answer.event.received_at for run in self._staff_replies
        )

    def _is_unsettled(self) -> bool:
        """Whether staff have yet to deal with something that went to them.

        Older versions kept no ticket, so a hand-over also counts as unsettled until staff are seen to act after it.
        """
        to_staff = (self._thread.handed_over | self._thread.bounced) - self._ticket.settled
        return any(wait.reason not in (None, Reason.RATED_UNHELPFUL) for wait in self._ticket.waits) or any(
            run.email_id in to_staff and not self._staff_acted_after(run.event.received_at) for run in self.emails
        )

    def _staff_acted_after(self, moment: datetime) -> bool:
        return any(each.by != "agent" and each.covers_until >= moment for each in self._responses())

    def _emails_after(self, run: Run) -> Sequence[Run]:
        return self.emails[self.emails.index(run) + 1 :]


def _was_reviewed(run: Run) -> bool:
    return any(entry.name in _REVIEWS for entry in run.entries)


def _sent_at(run: Run) -> datetime:
    return next((entry.at for entry in run.entries if entry.name == "send"), run.moved_at)
