"""A ticket is staff's side of a thread: why it is in the inbox, whom it is assigned to, and what each person did.

It is stored apart from the thread, so that no internal note can reach a model or a customer.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated, Literal, Self

from replydesk.domain.outcomes import Reason
from replydesk.domain.record import Frozen, Record, stored_as
from replydesk.domain.thread import Thread

Verb = Literal[
    "note", "assign", "close", "reply", "take", "release", "cancel", "tag", "untag", "rule", "snooze", "reopen"
]
ThreadState = Literal["open", "snoozed", "waiting", "closed", "agent"]
"""Where a thread stands for staff. `waiting` is for the customer, and `agent` means that the agent has it."""

WAITS_FOR_CUSTOMER = timedelta(days=14)
"""How long after staff's reply a silent thread counts as waiting for the customer. Then it counts as closed."""


class Activity(Frozen):
    """One thing that a staff member or a rule did in a thread."""

    verb: Verb
    by: str
    at: datetime
    text: str = ""
    """The text of a note, the assignee's name, the id of a reply, a tag, a rule's name, or the time that a snooze
    ends, depending on `verb`.
    """


class Wait(Frozen):
    """One reason why a thread is in the inbox."""

    since: datetime
    reason: Reason | None = None
    """None if a colleague put the thread in the inbox, as by assigning it."""
    email_id: str | None = None
    """The customer's email that needs an answer, if that is the cause."""


class Snooze(Frozen):
    """Keeps a thread out of the inbox. An email from the customer or a new wait ends it early."""

    until: datetime | None = None
    """None if it lasts until the customer writes."""


class Rating(Frozen):
    """The customer's answer to "Did this help?"."""

    email_id: str
    """The email whose reply they rated."""
    helpful: bool
    comment: str = ""
    at: datetime
    changes: int = 0
    """How often the thread's rating has been changed. The count starts again after a day with no change."""


class CaseLabels(Frozen):
    """What staff want of a reply, when its thread is played again as an `eval` case."""

    hand_over: bool = False
    """A person should have had the email."""
    must_say: str = ""


class ReplyCheck(Frozen):
    """A staff member's verdict on one of the agent's replies."""

    email_id: str
    """The email that the reply answered."""
    is_right: bool
    note: str = ""
    sampled: bool = False
    """The reply came up in the random sample. Only such checks count toward the share found right."""
    case: CaseLabels | None = None
    """Set if staff saved the thread, up to this reply, as an `eval` case."""
    by: str
    at: datetime


class Ticket(Record):
    FORMAT = 2

    thread_id: str
    revision: int = 0
    waits: tuple[Wait, ...] = ()
    """Why the thread is in the inbox, oldest first. With none, it is not in the inbox."""
    settled: frozenset[str] = frozenset()
    """The emails that staff have answered or closed. A hand-over that is delivered twice does not reopen one."""
    assignee: str | None = None
    activities: Annotated[tuple[Activity, ...], stored_as("deeds")] = ()
    tags: tuple[str, ...] = ()
    rating: Rating | None = None
    """The customer's latest rating in the thread."""
    reported_ratings: frozenset[str] = frozenset()
    """The emails whose reply was rated unhelpful, and about which staff have been mailed."""
    checks: tuple[ReplyCheck, ...] = ()
    """The latest check of each reply that staff have checked."""
    snooze: Snooze | None = None
    """It stays once its time has passed, since a draft's reminder and time-out count from then."""
    replied_at: datetime | None = None
    """When staff replied, if the thread has been waiting for the customer ever since."""

    @property
    def waiting_since(self) -> datetime | None:
        return self.waits[0].since if self.waits else None

    @property
    def replies(self) -> list[str]:
        return [activity.text for activity in self.activities if activity.verb == "reply"]

    def is_snoozed(self, now: datetime) -> bool:
        return self.snooze is not None and (self.snooze.until is None or now < self.snooze.until)

    def not_before_waking(self, since: datetime) -> datetime:
        """Return `since`, or the end of the snooze if that is later."""
        return max(since, self.snooze.until) if self.snooze and self.snooze.until else since

    def state(self, thread: Thread, now: datetime, *, in_review: bool) -> ThreadState:
        """`in_review` says whether a draft or a proposal for the thread's last email waits for approval."""
        if self.waits or in_review:
            return "snoozed" if self.is_snoozed(now) else "open"
        if self.replied_at and now - self.replied_at < WAITS_FOR_CUSTOMER:
            return "waiting"
        return "closed" if thread.owner or not self.settled.isdisjoint(thread.emails[-1:]) else "agent"

    def messages(self, thread: Thread) -> int:
        """Count the thread's messages.

        The count only grows, so it tells whether anyone has written since staff looked.
        """
        return len(thread.emails) + len(thread.claimed) + len(thread.staff_emails.union(self.replies))

    def with_wait(self, wait: Wait) -> Self:
        """Return the ticket with this wait added, unless its email already waits or is settled. It ends a snooze."""
        known = self.settled | {each.email_id for each in self.waits if each.email_id}
        if wait in self.waits or wait.email_id in known:
            return self
        waits = tuple(sorted((*self.waits, wait), key=lambda each: each.since))
        return self.woken().model_copy(update={"waits": waits})

    def woken(self) -> Self:
        """Return the ticket once it is neither snoozed nor waiting for the customer, as when they have written."""
        return self.model_copy(update={"snooze": None, "replied_at": None})

    def with_emails_settled(self, seen: Iterable[str]) -> Self:
        """Return the ticket once staff have dealt with the emails in `seen`. Any other email goes on waiting."""
        settled = self.settled | set(seen)
        waits = tuple(wait for wait in self.waits if wait.email_id and wait.email_id not in settled)
        return self.woken().model_copy(update={"settled": settled, "waits": waits})

    def answered(self, at: datetime) -> Self:
        """Return the ticket once staff have mailed the customer at this time, which settles every earlier email."""
        earlier = (wait.email_id for wait in self.waits if wait.email_id and wait.since <= at)
        return self.with_emails_settled(earlier).model_copy(update={"replied_at": at})

    def with_activity(self, activity: Activity) -> Self:
        """Return the ticket with this activity recorded."""
        assignee = (activity.text or None) if activity.verb == "assign" else self.assignee
        tags = set(self.tags)
        if activity.verb == "tag":
            tags.add(activity.text)
        elif activity.verb == "untag":
            tags.discard(activity.text)
        changes = {"activities": (*self.activities, activity), "assignee": assignee, "tags": tuple(sorted(tags))}
        return self.model_copy(update=changes)


def same_person(one: str, other: str) -> bool:
    """Whether two names mean one staff member. A user's name is their address, and `kim` may stand for `kim@...`."""
    shorter, longer = sorted((one.casefold(), other.casefold()), key=len)
    return shorter == longer or (bool(shorter) and shorter == longer.partition("@")[0])
