"""A thread is one customer's conversation. Its table item is the only place where the order of emails is decided."""

from datetime import datetime
from enum import Enum, auto
from typing import Annotated, Literal

from replydesk.domain import ids
from replydesk.domain.record import Record, stored_as
from replydesk.domain.settings import Settings

MAX_UNANSWERED = 5
"""The most emails that one reply may cover. If more are waiting, a person gets the thread."""
UNDELIVERED = ("bounce", "soft-bounce", "reject")
"""The failures after which a customer has no mail. SES reports a soft bounce only once it has stopped trying."""

ThreadStatus = Literal["open", "answered", "escalated"]


class Claim(Enum):
    """The result of trying to claim a reply or an action. Only the worker that wins the claim may send or act."""

    WON = auto()
    ALREADY_CLAIMED = auto()
    """This same reply or call has already been claimed, by an earlier attempt or another worker."""
    OVERTAKEN = auto()
    """The customer has written again, and the reply to the newer email will cover this one."""
    HUMAN_OWNED = auto()
    CAP_REACHED = auto()


class Thread(Record):
    FORMAT = 3

    thread_id: str
    customer: str | None = None
    customer_name: str | None = None
    subject: str = ""
    department: str | None = None
    updated_at: datetime
    emails: tuple[str, ...] = ()
    """The ids of the customer's emails, in the order that they joined. Thank-yous and duplicates do not join."""
    claimed: frozenset[str] = frozenset()
    """The emails for which a reply was claimed, and so may have been sent. A claim is never released."""
    refused: frozenset[str] = frozenset()
    """The claimed replies that SES refused, which therefore certainly did not leave."""
    handed_over: Annotated[frozenset[str], stored_as("handed")] = frozenset()
    """The emails that were handed over to staff."""
    owner: Annotated[str | None, stored_as("person")] = None
    """The staff member or inbox that owns the thread. None while the agent does."""
    staff_emails: frozenset[str] = frozenset()
    """The ids of staff's own answers. They are kept out of `emails`, where one would overtake a newer question that
    staff have not seen.
    """
    failures: frozenset[str] = frozenset()
    """Our mail that bounced or drew a complaint, each as `failure:email_id`."""
    notice_sent: Annotated[bool, stored_as("noticed")] = False
    """The customer has been sent a hand-over notice."""
    notice_sent_for: Annotated[str | None, stored_as("noticed_for")] = None
    """The email that the latest notice answered. Older versions did not record it."""
    claimed_calls: Annotated[frozenset[str], stored_as("acted")] = frozenset()
    """The keys of the action calls that were claimed, and so may have been made. These are never released either."""
    staff_actions: frozenset[str] = frozenset()
    """The ids of the runs of the actions that staff ran themselves."""
    stopped_calls: frozenset[str] = frozenset()
    """The keys of staff's calls that were stopped before they were claimed, and so can never be made."""
    last_email_when_released: Annotated[str | None, stored_as("interrupted")] = None
    """The thread's last email when staff last gave the thread back. Actions proposed up to then may no longer run."""
    related_emails: Annotated[frozenset[str], stored_as("beside")] = frozenset()
    """Thank-yous, duplicates and staff's commands, which belong here without joining. The sweep adds them.

    Staff's own reply is listed here before anything of it is stored, so that an erasure can find all of it.
    """

    @property
    def replied(self) -> frozenset[str]:
        """The emails whose reply has left, or may have."""
        return self.claimed - self.refused

    @property
    def bounced(self) -> frozenset[str]:
        """Replies that left and did not reach the customer, by their email's id."""
        failures = (failure.split(":") for failure in self.failures)
        return frozenset(email_id for kind, email_id in failures if kind in UNDELIVERED)

    @property
    def reply_count(self) -> int:
        return len(self.replied)

    @property
    def has_heard_from_us(self) -> bool:
        """Whether the customer has had a reply or a notice, and so has something to thank us for."""
        return bool(self.replied) or self.notice_sent

    @property
    def status(self) -> ThreadStatus:
        if self.owner:
            return "escalated"
        return "answered" if not self.emails or self.emails[-1] in self.claimed else "open"

    @property
    def is_verified(self) -> bool:
        """Whether the customer is known to have written it. Unauthenticated mail gets a thread of its own, which is
        filed under the address that it claimed to be from.
        """
        return bool(self.emails) and self.thread_id != ids.isolated_thread_id(self.emails[0])

    def replies_left(self, settings: Settings) -> int:
        """How many more automatic replies the cap allows. A claimed reply counts even if it never left."""
        return settings.max_replies - len(self.claimed)

    def is_with_staff(self, settings: Settings) -> bool:
        """Whether staff own the thread and want no drafts. In `suggest` mode they own every thread, and do."""
        return bool(self.owner) and settings.mode(self.department) != "suggest"

    def owner_address(self, settings: Settings) -> str:
        return settings.staff_address(self.owner, self.department)

    def is_overtaken(self, email_id: str) -> bool:
        """Whether a newer email has joined the thread since this one."""
        return email_id in self.emails[:-1]

    def is_stale(self, email_id: str) -> bool:
        """Whether staff have owned the thread at any time since this email, its last, joined."""
        return bool(self.owner) or self.last_email_when_released == email_id

    def unanswered(self, email_id: str) -> tuple[str, ...]:
        """The emails that a reply to this one must cover: all since the last that was answered or handed over."""
        end = self.emails.index(email_id)
        settled = self.claimed | self.handed_over
        start = next((at + 1 for at in reversed(range(end)) if self.emails[at] in settled), 0)
        return self.emails[start : end + 1]

    def is_owed_notice(self, email_id: str) -> bool:
        """Whether a hand-over notice may go for this email: none has gone yet, or the agent has replied since."""
        if self.notice_sent_for is None:
            return not self.notice_sent
        since_notice = self.emails[self.emails.index(self.notice_sent_for) : self.emails.index(email_id)]
        return not self.replied.isdisjoint(since_notice)

    def why_not_claimed(self, email_id: str) -> Claim:
        """Explain a failed claim from the thread that the failed write returned.

        The order matters. A reply that was already claimed may have left, whatever has happened to the thread since.
        """
        if email_id in self.claimed:
            return Claim.ALREADY_CLAIMED
        if self.is_overtaken(email_id):
            return Claim.OVERTAKEN
        return Claim.HUMAN_OWNED if self.owner or email_id in self.handed_over else Claim.CAP_REACHED
