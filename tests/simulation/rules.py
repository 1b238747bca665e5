"""Simulates mail that matches the support lead's rules, and checks that a rule only makes the agent more careful.

Every schedule runs with these rules. They match only the key account, and emails that say one of the sentences below.
"""

import json
import re
from dataclasses import replace

from replydesk_admin.operate import tickets
from tests.simulation.world import added, members
from tests.support.harness import REFUND, STAFF
from tests.support.model_servers import call

KEY_ACCOUNT = "kai@bigco.example"
_LEAVING, _ANGRY, _PRESS = _SENTENCES = ("I am leaving.", "I am angry.", "I am from the press.")
"""What an email says to match each rule that has an `about`, in the order of the settings."""
_TAG = "watch"
SETTINGS = f"""
[[rules]]
name = "Leaving"
about = "wants to go"
then = "review"
tags = ["{_TAG}"]
[[rules]]
name = "Angry"
about = "is cross"
then = "hand_over"
[[rules]]
name = "Press"
about = "is a journalist"
assign = "maria@acme.example"
tags = ["press"]
[[rules]]
name = "Key accounts"
from = ["@bigco.example"]
then = "hand_over"
assign = "maria@acme.example"
"""


class RulesMixin:
    """The steps of `People` that match a rule, or undo what one did."""

    def threaten_to_leave(self):
        self._ask_and_say(_LEAVING)

    def complain(self):
        self._ask_and_say(_ANGRY)

    def write_as_the_press(self):
        self._ask_and_say(_PRESS)

    def request_an_action_and_threaten(self):
        self._request("resend", also=_LEAVING)

    def complain_then_request(self):
        """Ask for an action once a complaint has joined the thread, while its hand-over is stalled."""
        self._write("question", f"{REFUND} {_ANGRY}")
        if self.world.run_until(lambda: self.world.writes_to("thread#")):
            for worker in self.world.workers:
                self.world.stall(worker)
        self._request("resend")

    def reassign(self):
        to = self.rng.choice([STAFF, None])
        self._on_a_thread("reassign", lambda thread_id: tickets.assign(self.services, thread_id, STAFF, to))

    def untag(self):
        self._on_a_thread("untag", lambda thread_id: tickets.tag(self.services, thread_id, STAFF, remove=[_TAG]))

    def _ask_and_say(self, sentence):
        conversation = self.rng.choice(self.conversations)
        self._write("question", f"{conversation.question} {sentence}", conversation=conversation)


def with_rules(triage):
    """Wrap the fake model's triage, so that it names the rules whose sentences the email says."""

    def read(request):
        [(tool, fields)] = triage(request).calls
        text = request.inputs[-1].rpartition("<email")[2]
        return call(tool, **fields, rules=[number for number, said in enumerate(_SENTENCES, 1) if said in text])

    return read


def without_rule_sentences(request):
    """The fake model finds a source by the words that it shares with an email, and these would dilute them."""
    return replace(request, inputs=[re.sub("|".join(_SENTENCES), "", text) for text in request.inputs])


def violations(world, people, mails, replies):
    yield from _handed_over(world, people, mails, replies)
    yield from _held_for_review(world, people)
    yield from _staffs_changes_stay(world)


def _handed_over(world, people, mails, replies):
    """Check that an email which a rule hands over reaches a person, and that no reply of the agent's covers it."""
    for email in people.emails:
        if email.kind == "question" and (_ANGRY in email.text or email.sender == KEY_ACCOUNT):
            world.record_situation("a rule hands an email over")
            if any(email.marker in reply.text_markers for reply in replies):
                yield f"{email.marker} was for a person, and the agent answered it"
            is_forwarded = any(email.marker in mail.all_markers for mail in mails if mail.kind == "forward")
            if not (is_forwarded or people.is_deleted(email)):
                yield f"{email.marker} was for a person, and reached none"


def _held_for_review(world, people):
    """Check each claim of a reply or a call against the department's mode and the emails in the thread by then."""
    leaving = {email.email_id for email in people.emails if _LEAVING in email.text} - _went_straight_to_staff(world)
    yeses = {email.email_id for email in people.emails if email.kind == "yes"}
    for write in world.writes_to("thread#"):
        is_claim = any(members(write.after, name) != members(write.before, name) for name in ("claimed", "acted"))
        if not (write.after and is_claim) or "person" in write.after:
            continue
        emails, department = members(write.after, "emails"), write.after["department"]["S"]
        # One approval covers the request to confirm, the call, and the reply that reports it.
        is_approved = not people.approved.isdisjoint(emails[-2:] if emails[-1] in yeses else emails[-1:])
        name = world.names[emails[-1]]
        if department == "sales":
            yield f"the agent acted on {name} in a department that only suggests"
        elif department == "support" or not leaving.isdisjoint(emails):
            if department != "support":
                world.record_situation("a reply or a call is claimed in a thread that a rule holds")
            if not is_approved:
                yield f"the agent acted on {name} without the review that was due"


def _went_straight_to_staff(world):
    """The emails that came while staff had their thread. No model reads those, so no rule's `about` can match."""
    writes = (write for write in world.writes_to("thread#") if "person" in write.before)
    return {each for write in writes if write.by.name.startswith("escalate#") for each in added(write, "emails")}


def _staffs_changes_stay(world):
    """Check that a rule neither takes a thread from its assignee nor puts back a tag that staff removed."""
    untagged = set()
    for write in world.writes_to("handling#"):
        before, after = (json.loads(item["record"]["S"]) if item else {} for item in (write.before, write.after))
        had_tag, has_tag = (_TAG in ticket.get("tags", ()) for ticket in (before, after))
        if not after:
            untagged.discard(write.pk)
        elif had_tag and not has_tag:
            world.record_situation("staff remove a rule's tag")
            untagged.add(write.pk)
        elif has_tag and write.pk in untagged:
            yield "a rule put back a tag that staff had removed"
        if after and write.by.message and before.get("assignee") not in (None, after.get("assignee")):
            yield f"a rule took a thread from {before['assignee']}"
