"""Simulates staff who snooze a thread while its mail is in flight, and checks that the thread comes back.

It must be in the open inbox once its time has passed, or once there is an email that staff had not seen.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from replydesk.domain.errors import Conflict
from replydesk_admin.operate import inbox, threads, tickets

_SPAN = timedelta(hours=40)
"""Longer than a schedule's retries take, and shorter than a review may wait."""


@dataclass
class Snooze:
    thread_id: str
    seen: tuple
    """The emails that the thread had when staff looked at it."""
    is_timed: bool
    accepted: bool = False
    worker: object = None


class SnoozingMixin:
    """The steps of `People` that snooze a thread."""

    def snooze(self, *, is_timed=False):
        """Snooze from the console, by default until the customer writes. A request that fails is sent again."""
        self.world.run_until(lambda: self.world.writes_to("thread#"))
        if not (thread := self._a_thread()):
            return
        snooze = Snooze(thread.thread_id, thread.emails, is_timed)
        until = self.world.clock.time + _SPAN if is_timed else None
        seen = threads.thread_with_ticket(thread, self.services).messages

        def send():
            with suppress(Conflict):
                tickets.snooze(self.services, thread.thread_id, "kim", until, seen)
                snooze.accepted = True

        self.snoozes.append(snooze)
        snooze.worker = self._operate("snooze", send, retry=True)

    def snooze_for_a_time(self):
        self.snooze(is_timed=True)

    def snooze_as_mail_comes(self):
        """The customer writes just after staff have clicked, and the click's write is slow."""
        self.world.settle()
        self.snooze()
        for snooze in self.snoozes[-1:]:
            snooze.worker.stall_at = "PutItem handling#"
            self.world.run_until(lambda worker=snooze.worker: worker.stalled_until or worker.task.dead)
        self.ask()

    def outlast_snoozes(self):
        """Note what the inbox shows once every timed snooze is over. Then reopen the rest, so that their drafts end."""
        self.world.pass_time(_SPAN)
        for view in ("open", "snoozed"):
            rows = inbox.list_inbox(self.services, inbox.InboxSelection(view=view))
            self.inbox_views |= {row.thread_id: view for row in rows}
        for thread_id in (each for each, view in self.inbox_views.items() if view == "snoozed"):
            self._operate("reopen", lambda thread_id=thread_id: tickets.reopen(self.services, thread_id, "kim"))
        self.world.settle()


def violations(world, people):
    for thread_id in dict.fromkeys(snooze.thread_id for snooze in people.snoozes):
        thread = world.stack.services.threads.get(thread_id)
        if thread is None or any(not write.after for write in world.writes_to(f"thread#{thread_id}")):
            continue
        snoozes = [snooze for snooze in people.snoozes if snooze.thread_id == thread_id]
        if people.inbox_views.get(thread_id) == "snoozed":
            world.record_situation("a thread stays snoozed until the customer writes")
            yield from _nothing_is_hidden(world, people, thread, [each for each in snoozes if not each.is_timed])
        elif thread_id in people.inbox_views:
            world.record_situation("a snoozed thread comes back")
        elif any(each.accepted for each in snoozes) and not (people.decisions or people.staff_mail or people.replies):
            yield "a snoozed thread never came back"


def _nothing_is_hidden(world, people, thread, snoozes):
    if not snoozes:
        yield "a thread is still snoozed after its time"
        return
    for email in people.emails:
        # A thank-you need not join the thread, so it counts only if it came after the snooze.
        is_unseen = email.email_id in thread.emails and not any(email.email_id in each.seen for each in snoozes)
        is_later = email.sender == thread.customer and all(each.worker.ended < email.at for each in snoozes)
        if email.kind in ("question", "yes", "thanks") and (is_unseen or is_later):
            yield f"{world.names[email.email_id]} is hidden in a snoozed thread"
