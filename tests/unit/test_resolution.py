"""How a thread's resolution, waits and reason for needing a person follow from what happened in it."""

from datetime import UTC, datetime, timedelta

import pytest

from replydesk.domain.context import Triage
from replydesk.domain.events import AwaitingReview, EmailRouted, Envelope, Finished
from replydesk.domain.resolution import SILENCE, thread_result
from replydesk.domain.run import Run, RunEntry
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Activity, Rating, Ticket, Wait

START = datetime(2027, 3, 1, 9, tzinfo=UTC)
HOUR_MS, REPLY_MS = 3_600_000, 20_000


class Story:
    """Builds a thread's records. Each thing happens an hour after the one before, and the agent takes 20 seconds."""

    def __init__(self):
        self.now, self.runs, self.triage = START - timedelta(hours=1), [], {}
        self.thread, self.ticket = Thread(thread_id="t", updated_at=START), Ticket(thread_id="t")

    def answered(self, reason="answered", reviewer=None, **triage):
        steps = [reviewer, "send"] if reviewer else ["send"]
        self._add("claimed", self._email(Finished, steps, triage, outcome="replied", reason=reason))
        return self

    def handed_over(self, reason="no_answer", **triage):
        steps = ["send", "escalate"] if reason == "partly_answered" else ["escalate"]
        email_id = self._email(Finished, steps, triage, outcome="escalated", reason=reason)
        self._add("handed_over", email_id)
        self.ticket = self.ticket.with_wait(Wait(since=self.now, reason=reason, email_id=email_id))
        return self.taken()

    def in_review(self):
        self._email(AwaitingReview, ["escalate"], {}, secret="s", since=self.now)
        return self

    def being_drafted(self, **triage):
        self._email(EmailRouted, ["intake"], triage)
        return self

    def thanked(self, **triage):
        self._run(Finished, ["intake"], triage, outcome="closed", reason="thanks")
        return self

    def out_of_office(self):
        self._run(Finished, ["intake"], {}, outcome="ignored", reason="auto-reply")
        return self

    def staff_replied(self):
        self._add("staff_emails", self._run(Finished, ["send"], {}, outcome="staff", reason="takeover"))
        self.ticket = self.ticket.answered(self.now)
        return self.taken()

    def all_clear(self):
        self._add("staff_emails", self._run(Finished, ["send"], {}, outcome="staff", reason="all_clear"))
        return self

    def closed(self):
        closing = Activity(verb="close", by="kim", at=self._later())
        self.ticket = self.ticket.with_emails_settled(self.thread.emails).with_activity(closing)
        return self

    def taken(self, owner="kim"):
        self.thread = self.thread.model_copy(update={"owner": owner})
        return self

    def rated(self, helpful):
        rating = Rating(email_id=self.thread.emails[-1], helpful=helpful, at=self._later())
        self.ticket = self.ticket.model_copy(update={"rating": rating})
        if not helpful:
            self.ticket = self.ticket.with_wait(Wait(since=self.now, reason="rated_unhelpful"))
        return self

    def bounced(self):
        self._add("failures", f"bounce:{self.runs[-1].email_id}")
        self.ticket = self.ticket.with_wait(Wait(since=self.now, reason="reply_bounced"))
        return self

    def from_an_old_version(self):
        self.ticket, self.triage = Ticket(thread_id="t"), {}
        return self

    @property
    def result(self):
        return thread_result(self.thread, reversed(self.runs), self.triage, self.ticket)

    def _later(self):
        self.now += timedelta(hours=1)
        return self.now

    def _add(self, field, value):
        self.thread = self.thread.model_copy(update={field: getattr(self.thread, field) | {value}})

    def _email(self, kind, steps, triage, **fields):
        email_id = self._run(kind, steps, triage, **fields)
        self.thread = self.thread.model_copy(update={"emails": (*self.thread.emails, email_id)})
        return email_id

    def _run(self, kind, steps, triage, **fields):
        email_id, at = f"e{len(self.runs)}", self._later()
        known = {"thread_id": "t", "context": "", "release": "r", "customer_key": "c", "department": "support"}
        event = kind(email_id=email_id, received_at=at, **known, **fields)
        entries = [RunEntry(name=name, at=at + timedelta(milliseconds=REPLY_MS)) for name in steps]
        self.runs.append(Run(envelope=Envelope(key=email_id), event=event, entries=entries))
        self.triage[email_id] = Triage(**triage)
        return email_id


def answered(**details):
    return Story().answered(**details)


# Each case has the resolution an hour after its last event, and after 72 more hours of silence.
CASES = {
    "thanks": (answered().thanked(), "confirmed", "confirmed"),
    "rated helpful": (answered().rated(True), "confirmed", "confirmed"),
    "silence": (answered(), "open", "assumed"),
    "an out-of-office note is silence": (answered().out_of_office(), "open", "assumed"),
    "an incident's message": (answered(reason="incident"), "open", "assumed"),
    "thanks for an all-clear": (answered(reason="incident").all_clear().thanked(), "confirmed", "confirmed"),
    "rated unhelpful": (answered().rated(False), "not_helped", "not_helped"),
    "unhappy, and answered again": (answered().answered(unhappy=True), "not_helped", "not_helped"),
    "unhappy, and not yet answered": (answered().being_drafted(unhappy=True), "not_helped", "not_helped"),
    "thanks anyway": (answered().thanked(unhappy=True), "not_helped", "not_helped"),
    "unhappy before any answer": (answered(unhappy=True), "open", "assumed"),
    "unhappy, then thanks": (answered().answered(unhappy=True).thanked(), "confirmed", "confirmed"),
    "thanks, then unhappy": (answered().thanked().answered(unhappy=True), "not_helped", "not_helped"),
    "thanks, then another question": (answered().thanked().answered(), "open", "assumed"),
    "a no changed to a yes": (answered().rated(False).rated(True), "confirmed", "confirmed"),
    "a yes changed to a no": (answered().rated(True).rated(False), "not_helped", "not_helped"),
    "a yes after staff stepped in": (answered().rated(False).staff_replied().rated(True), "not_helped", "not_helped"),
    "a hand-over after an answer": (answered().handed_over(), "not_helped", "not_helped"),
    "a partial answer": (Story().handed_over("partly_answered").staff_replied(), "not_helped", "not_helped"),
    "a hand-over that waits": (Story().handed_over(), "open", "open"),
    "a hand-over that staff answered": (Story().handed_over().staff_replied(), "by_staff", "by_staff"),
    "a hand-over that staff closed": (Story().handed_over().closed(), "by_staff", "by_staff"),
    "writing to staff again": (Story().handed_over().staff_replied().handed_over("human_owned"), "open", "open"),
    "staff, then the agent": (Story().handed_over().closed().taken(None).answered().thanked(), "by_staff", "by_staff"),
    "staff wrote first": (Story().staff_replied(), "by_staff", "by_staff"),
    "a draft in review": (Story().in_review(), "open", "open"),
    "an approved draft": (answered(reason="approved", reviewer="approve").thanked(), "by_staff", "by_staff"),
    "an edited draft": (answered(reason="approved", reviewer="edit"), "by_staff", "by_staff"),
    "a question": (answered(reason="asked"), "open", "abandoned"),
    "thanks for a question": (answered(reason="asked").thanked(), "open", "abandoned"),
    "a question after an answer": (answered().answered("asked"), "open", "abandoned"),
    "a question, then a person": (answered(reason="asked").handed_over().closed(), "by_staff", "by_staff"),
    "a question that staff followed up": (answered(reason="asked").staff_replied(), "by_staff", "by_staff"),
    "a request to confirm": (answered(reason="confirming"), "open", "abandoned"),
    "a confirmed action": (answered(reason="confirming").answered(), "open", "assumed"),
    "a follow-up on its way": (answered().being_drafted(), "open", "open"),
    "a bounce": (answered().bounced(), "open", "open"),
    "a bounce that staff closed": (answered().bounced().closed(), "by_staff", "by_staff"),
    "staff's reply bounced": (Story().handed_over().staff_replied().bounced(), "open", "open"),
    "taken, with nothing written": (answered().taken().rated(True), "open", "assumed"),
    "taken, and answered again": (answered().staff_replied(), "not_helped", "not_helped"),
    "an old answer": (answered().thanked().from_an_old_version(), "confirmed", "confirmed"),
    "an old bounce": (answered().bounced().from_an_old_version(), "open", "open"),
    "an old hand-over": (Story().handed_over().from_an_old_version(), "open", "open"),
    "an old staff reply": (Story().handed_over().staff_replied().from_an_old_version(), "by_staff", "by_staff"),
    "no run is left": (Story(), "open", "open"),
}


@pytest.mark.parametrize(("story", "soon", "after_silence"), CASES.values(), ids=CASES)
def test_resolution(story, soon, after_silence):
    an_hour_on = story.now + timedelta(hours=1)
    assert story.result.resolution_at(an_hour_on) == soon
    assert story.result.resolution_at(an_hour_on + SILENCE) == after_silence


def test_silence_is_counted_from_the_moment_the_last_reply_left():
    story = answered().answered()
    due = story.now + timedelta(milliseconds=REPLY_MS, hours=72)
    assert story.result.resolution_at(due - timedelta(seconds=1)) == "open"
    assert story.result.resolution_at(due) == "assumed"


@pytest.mark.parametrize(
    ("story", "agent", "staff", "reason"),
    [
        (answered().answered(), REPLY_MS, None, None),
        (Story().handed_over(), None, None, "no_answer"),
        (Story().handed_over("rule").handed_over("human_owned").staff_replied(), None, 2 * HOUR_MS, "rule"),
        (answered().handed_over("reply_cap").staff_replied(), REPLY_MS, HOUR_MS, "reply_cap"),
        (Story().handed_over("partly_answered").staff_replied(), REPLY_MS, HOUR_MS, "partly_answered"),
        (answered().rated(False).staff_replied(), REPLY_MS, HOUR_MS, "rated_unhelpful"),
        (Story().handed_over().closed().handed_over("human_owned").staff_replied(), None, HOUR_MS, "no_answer"),
        (answered(reason="approved", reviewer="approve"), None, REPLY_MS, "review"),
        (answered().staff_replied(), REPLY_MS, None, "takeover"),
        (answered().bounced(), None, None, "reply_bounced"),
    ],
)
def test_waits_and_the_first_reason_for_a_person(story, agent, staff, reason):
    result = story.result
    assert (result.agent_wait_ms, result.staff_wait_ms, result.person_reason) == (agent, staff, reason)


def test_a_thread_keeps_its_first_topic_and_the_time_of_its_first_email():
    result = answered().answered(topic="refunds").answered(topic="delivery").result
    assert (result.topic, result.started_at) == ("refunds", START)
