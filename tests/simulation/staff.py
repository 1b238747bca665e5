"""Simulates what staff do, and checks what they are promised.

Their answer stops the agent from replying. Their own reply is sent once. A review decision that cannot be carried out
is refused. Releasing a thread leaves no email that nobody is responsible for.
"""

import math
import string
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from replydesk.domain.errors import Conflict
from replydesk.domain.run import RunStatus
from replydesk.runtime.runner import LAST_ATTEMPT
from replydesk.threads import review
from replydesk_admin.operate import replying, threads
from replydesk_ops.local.customer import write_email
from tests.simulation.world import added, members
from tests.support.harness import ADDRESS, ANA, STAFF, parsed
from tests.support.outage import ALL_CLEAR

_STAFF_TEXT = "I have looked into this."


class Answer(NamedTuple):
    email_id: str
    customer: str


@dataclass
class Reply:
    marker: str
    thread_id: str
    customer: str
    began: int
    accepted: float = math.inf
    email_id: str = ""


class StaffMixin:
    """The steps of `People` that staff take."""

    def review_by_mail(self):
        if requests := [sent for sent in self.world.stack.aws.ses.sent() if sent.kind == "review"]:
            word = self.rng.choice(["approve", "approve", "approve", "reject", "hmm"])
            request = self.rng.choice(requests)
            self.approved |= {request.tags["email_id"]} if word == "approve" else set()
            self._mail(write_email(STAFF, str(parsed(request)["Reply-To"]), "Re: review", word), f"staff-{word}")

    def approve(self):
        self._decide("approve")

    def reject(self):
        self._decide("reject")

    def answer_by_hand(self, conversation=None):
        conversation = conversation or self.rng.choice(self.conversations)
        if conversation.ids:
            sender, copy = self.rng.choice([STAFF, ADDRESS]), {"Cc": ADDRESS}
            to, cites = conversation.customer, conversation.ids[:1]
            raw = write_email(sender, to, "Re: Hi", f"I have this, {len(self.answers)}.", cites=cites, headers=copy)
            self.answers.append(Answer(self._mail(raw, "staff-answer"), conversation.customer))
            self.world.record_situation(
                f"staff answer from {'the shared mailbox' if sender == ADDRESS else 'their own'}"
            )

    def answer_then_ask(self):
        """Send a staff answer and then a customer's question.

        Intake reads the two in order, but the rest of the work on the answer is stalled until long after the question.
        """
        world, conversation = self.world, self.conversations[0]
        self.answer_by_hand(conversation)
        if world.run_until(lambda: world.writes_to(f"run#{self.answers[-1].email_id}")):
            for worker in world.workers:
                world.stall(worker)
            world.record_situation("staff's answer is queued before the question")
            self._write("question", conversation=conversation)

    def reply(self, clicks=1):
        """Reply from the console. A request that fails is sent again."""
        self.world.run_until(lambda: self.world.writes_to("thread#"))
        if not (thread := self._a_thread()):
            return
        marker = f"zqs{string.ascii_lowercase[len(self.replies)]}"
        reply = Reply(marker, thread.thread_id, thread.customer, self.world.now)
        seen = threads.thread_with_ticket(thread, self.services).messages

        def send():
            with suppress(Conflict):
                sent = replying.reply(self.services, thread.thread_id, "kim", f"{_STAFF_TEXT} {marker}", seen=seen)
                reply.email_id, reply.accepted = sent.email_id, min(reply.accepted, self.world.now)
                self.world.names[sent.email_id] = marker

        self.replies.append(reply)
        for _ in range(clicks):
            self._operate("reply", send, retry=True)

    def reply_twice(self):
        self.reply(clicks=2)

    def take(self):
        self._on_a_thread("take", lambda thread_id: threads.take(self.services, thread_id, "kim"))

    def release(self):
        self._on_a_thread("release", lambda thread_id: threads.release(self.services, thread_id))

    def cancel(self):
        self._on_a_thread("cancel", lambda thread_id: threads.cancel(self.services, thread_id, "kim"))

    def pause(self):
        self._operate("pause", lambda: self.services.flags.set_paused(True))

    def resume(self):
        self._operate("resume", lambda: self.services.flags.set_paused(False))

    def _decide(self, action):
        if waiting := list(self.services.runs.with_status(RunStatus.REVIEW)):
            run, by = self.rng.choice(waiting), f"kim{len(self.decisions)}"
            self.approved |= {run.email_id} if action == "approve" else set()
            self.decisions[by] = self.world.now

            def decide():
                result = review.apply_decision(run, review.Decision(action=action, by=by), self.services)
                self.world.record_situation(f"{action} in the console: {result}")

            self._operate(action, decide)

    def _mail(self, raw, name):
        email_id = self._deliver(raw, name, None)
        self.staff_mail[email_id] = self.world.now
        return email_id

    def _a_thread(self):
        known = dict.fromkeys(write.pk.removeprefix("thread#") for write in self.world.writes_to("thread#"))
        return self.services.threads.get(self.rng.choice(list(known))) if known else None

    def _on_a_thread(self, name, action):
        if thread := self._a_thread():
            self._operate(name, lambda: action(thread.thread_id))


def is_staff_reply(mail):
    return mail.text.startswith(_STAFF_TEXT) or ALL_CLEAR in mail.text


def violations(world, people, mails, replies, cap):
    yield from _answers_hold(world, people)
    yield from _own_replies_go_once(world, people, mails)
    yield from _decisions_are_true(world, people, replies, cap)
    yield from _releases_leave_nothing(world, people, mails)


def _answers_hold(world, people):
    """Check that the agent claims no reply between a staff answer and the thread's release.

    An answer counts from when intake has read it, or from when the console has accepted it.
    """
    holds = [(f"thread#{reply.thread_id}", reply.began, reply.accepted) for reply in people.replies]
    for email_id, customer in people.answers:
        run = world.stack.services.runs.get(email_id)
        if run is None or run.erased or (run.entries[0].attempt or 0) >= LAST_ATTEMPT:
            continue
        if run.reason != "takeover":
            yield f"staff's answer ended as {run.outcome}, {run.reason}"
        holds.append((customer, people.staff_mail[email_id], world.writes_to(f"run#{email_id}")[0].at))
    ends = [(activity.began, activity.ended) for activity in people.activities["release"]]
    ends += [(write.at, write.at + 1) for write in world.writes_to("thread#") if not write.after]
    for write in world.writes_to("thread#"):
        for whose, began, held in holds if added(write, "claimed") else ():
            is_theirs = whose in (write.pk, write.after["customer"]["S"])
            if is_theirs and held < write.at and not any(start <= write.at and began < end for start, end in ends):
                yield "the agent claimed a reply after staff had answered"


def _own_replies_go_once(world, people, mails):
    """Check that a reply from the console is sent once, to its customer, and does not count toward the cap.

    Only a fault or an erasure may stop it, never the cap or a pause, and then staff must be told.
    """
    claimed = set().union(*(added(write, "claimed") for write in world.writes_to("thread#")))
    is_excused = world.situations["SES refuses all mail"] or any(
        " <- " in line for line in world.trace if " send#" in line
    )
    for reply in people.replies:
        sent = [mail for mail in mails if mail.for_customer and reply.marker in mail.text_markers]
        if len(sent) > 1 or any(mail.to != reply.customer for mail in sent):
            yield f"staff's reply {reply.marker} went to {[mail.to for mail in sent]}"
        if reply.email_id in claimed:
            yield f"staff's reply {reply.marker} counts toward the cap"
        if sent:
            world.record_situation("staff's own reply leaves")
        elif reply.email_id and not world.stack.services.runs.get(reply.email_id).erased:
            world.record_situation("staff's own reply cannot be sent")
            is_erased = reply.customer == ANA and any(it.ended > reply.began for it in people.activities["erase"])
            is_told = any(mail.about == reply.email_id and not mail.for_customer for mail in mails)
            if not ((is_excused or is_erased) and is_told):
                yield f"staff's reply {reply.marker} was accepted and never left"


def _decisions_are_true(world, people, replies, cap):
    """Check that an approval is refused when the draft cannot be sent, and that an overtaken draft ends as merged.

    An obstacle counts only if it lasted from before the reviewer began until their decision was stored.
    """
    began = people.decisions | people.staff_mail
    for run in world.stack.services.runs.get_many(email.email_id for email in people.emails):
        for revision, entry in enumerate(run.entries, 1):
            if entry.name not in ("approve", "reject") or (start := began.get(entry.via or entry.by)) is None:
                continue
            commits = world.writes_to(f"run#{run.email_id}")
            end = next(write.at for write in commits if int(write.after["revision"]["N"]) == revision)
            states = _states(world, f"thread#{run.thread_id}", start, end)
            obstacles = {
                "overtaken": all(run.email_id in members(state, "emails")[:-1] for state in states),
                "taken": all("person" in state for state in states),
                "capped": sum(reply.at < start and reply.about in members(states[0], "claimed") for reply in replies)
                >= cap,
                "paused": all(state.get("paused", {}).get("BOOL") for state in _states(world, "control", start, end)),
            }
            name = world.names[run.email_id]
            if entry.name == "approve":
                yield from (
                    f"the approval of {name} was accepted while {each}" for each in obstacles if obstacles[each]
                )
            elif obstacles["overtaken"]:
                world.record_situation("an overtaken draft is rejected")
                if run.outcome != "merged":
                    yield f"rejecting the overtaken {name} ended as {run.outcome}"


def _releases_leave_nothing(world, people, mails):
    """Check that staff are reminded of the unanswered emails in a thread that they release."""
    answered = {each.customer for each in (*people.answers, *people.replies)}
    for write in world.writes_to("thread#"):
        if write.by in people.activities["release"] and write.after["customer"]["S"] not in answered:
            states = _states(world, write.pk, write.by.began, write.at)
            if all("person" in state and "handed" in state for state in states):
                world.record_situation("a thread is released with an email unanswered")
                handed = members(states[0], "handed")
                # A thank-you has no marker. An email that intake gave up on has no text to quote: its own hand-over
                # carried the original.
                runs = people.services.runs.get_many(handed)
                read = {run.email_id for run in runs if people.services.contexts.of(run).email.text}
                waiting = {it.marker for it in people.emails if it.email_id in read and it.kind != "thanks"}
                reminders = (mail for mail in mails if mail.at > write.by.began and "[Still yours" in mail.subject)
                if not any(waiting <= mail.all_markers for mail in reminders):
                    yield f"a release left {', '.join(sorted(waiting))} with nobody"


def _states(world, pk, start, end):
    """Return every state that an item had between `start` and `end`."""
    writes = world.writes_to(pk)
    first = [{}, *(write.after for write in writes if write.at < start)][-1]
    return [first, *(write.after for write in writes if start <= write.at < end)]
