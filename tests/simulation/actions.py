"""Simulates customers who ask for actions, and checks promise 7: an action runs once, and only when approved.

The checks compare what replydesk recorded with the test shop's own log of its calls. Each request names a new order,
such as `ordab-shipped`, whose suffix decides how the call ends (see `tests/support/shop.py`).
"""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial

from replydesk_admin.operate.actions import list_actions
from tests.simulation import connectors
from tests.simulation.sent_mail import notes_of, orders_in
from tests.simulation.staff_actions import STAFF_ORDER
from tests.simulation.world import added, members
from tests.support import fake_actions
from tests.support.harness import REFUND
from tests.support.model_servers import call

ORDER_SUFFIXES = ("", "", "", "", "", "-shipped", "-shipped", "-broken", "-flaky", "-forgetful")
REPEATED = "ordagain"
PLAIN_YES = "Yes"
"""An email that says only this has its marker in the subject, so that two customers can send identical text."""
_ABOUT_ACTIONS = re.compile(r'Please \w+ order [\w-]+\.|<source [^>]*"(?:action|tool):.*?</source>', re.DOTALL)


class ActionsMixin:
    """The steps of `People` in which a customer asks for an action or confirms one."""

    def request_action_for_staff(self):
        self._request("cancel")

    def request_action_to_confirm(self):
        self._request("refund")

    def request_automatic_action(self):
        self._request("resend", "resend")

    def say_yes(self):
        self._write("yes", f"Yes. {REFUND}")

    def repeat_a_request(self):
        """Ask for the same action in a new thread, as a customer does who has lost the first email."""
        self._write("question", f"{REFUND} Please resend order {REPEATED}.", new_thread=True)

    def all_request_an_action(self):
        for conversation in self.conversations:
            self._request("refund", conversation=conversation)

    def all_say_a_plain_yes(self):
        for conversation in self.conversations:
            if self.world.run_until(partial(self._replies, conversation)):
                self.world.record_situation("a customer answers with just the words that another did")
                self._write("yes", PLAIN_YES, conversation=conversation)

    def thank_and_agree_at_once(self):
        """Say yes as soon as a reply has been sent, while the worker that sent it has yet to record that."""
        world, before = self.world, len(self._replies(self.conversations[0]))
        if world.run_until(lambda: len(self._replies(self.conversations[0])) > before):
            for worker in world.workers:
                world.stall(worker)
            world.record_situation("a customer agrees the moment that they are asked")
            self._write("yes", "Yes, thanks.")

    def has_approved(self, approval, showing):
        """Whether a call has the approval that it needs, from someone who was sent one of the mails that show it."""
        by_staff = any(mail.kind == "review" and mail.tags["email_id"] in self.approved for mail in showing)
        confirmed = any(mail.kind == "reply" and mail.path in self.said_yes_to for mail in showing)
        return approval == "none" or by_staff or (confirmed and approval == "customer")

    def _request(self, *verbs, conversation=None, also=""):
        number = chr(ord("a") + len(self.emails))
        orders = [f"ord{number}{place}{self.rng.choice(self.order_suffixes)}" for place in "xy"]
        asked = " ".join(f"Please {verb} order {order}." for verb, order in zip(verbs, orders, strict=False))
        self._write("question", f"{REFUND} {asked} {also}".strip(), conversation=conversation)


def with_actions(triage, draft):
    """Wrap the fake model's triage and draft functions, so that it proposes what the newest email asks for.

    The model never mentions an action's result, so the product's code must add it to the reply.
    """

    def read(request):
        text = request.inputs[-1].rpartition("<email")[2].partition("\n")[2]
        if text.startswith("Yes"):
            return fake_actions.triage(request)
        [(tool, form)] = triage(request).calls
        return call(tool, **form | {"questions": [*form["questions"], *_ABOUT_ACTIONS.findall(text)]})

    def write(request):
        proposal = fake_actions.proposed(request) or connectors.proposed(request)
        if proposal and len(request.inputs) == 2:
            return proposal
        said = draft(replace(request, inputs=[_ABOUT_ACTIONS.sub("", text) for text in request.inputs]))
        [(tool, arguments)] = said.calls
        is_proposed = proposal and "Proposed, not done" in request.text and tool == "submit_reply"
        return call(tool, **arguments | {"kind": "proposal"}) if is_proposed else said

    return read, write


def violations(world, people):
    services, sent = world.stack.services, world.stack.aws.ses.sent()
    made = defaultdict(list)
    for each in fake_actions.calls_made(services):
        made[each["order"]].append(each)
    # `staff_actions.violations` checks the orders that staff act on themselves.
    made = {order: calls for order, calls in made.items() if not order.startswith(STAFF_ORDER)}
    every = list(list_actions(services))
    by_staff = {each.key for each in every if each.email_id in {check.request_id for check in people.checks}}
    # `connectors.violations` checks what the connectors did. A schedule that has them has no test shop.
    actions = [each for each in every if not (people.requests or each.arguments["order"].startswith(STAFF_ORDER))]
    deleted = {order for email in people.emails if people.is_deleted(email) for order in orders_in(email.text)}
    recorded = {action.arguments["order"]: action for action in actions if action.arguments["order"] != REPEATED}
    yield from _uninformed_repeats(made.pop(REPEATED, []), actions, services, sent)
    yield from _answers_taken_for_a_loop(people, services)
    for order, calls in made.items():
        if len(calls) > 1 and (not calls[0]["key"] or any(each != calls[0] for each in calls)):
            yield f"{order} was called twice"
        if not _was_approved(calls[0], people, sent):
            yield f"{order} ran unapproved"
        if order not in deleted and not any(_tells(mail, order, calls[0]["customer"]) for mail in sent):
            yield f"{order} went untold"
    for order in sorted((made.keys() | recorded.keys()) - deleted):
        status = recorded[order].status if order in recorded else None
        if status not in _truthful(order, order in made):
            yield f"{order} is recorded as {status}, which is not what happened"
    yield from _stale_claims(world, people, {action.key: action.email_id for action in every}, by_staff)


def _uninformed_repeats(calls, actions, services, sent):
    """Check that a call is repeated only when its approver was warned about the earlier call."""
    warned = {mail.tags["email_id"] for mail in sent if mail.kind == "review" and "The same call" in mail.text()}
    runs = services.runs.get_many(action.email_id for action in actions)
    warned |= {run.email_id for run in runs if any(entry.name == "shown related" for entry in run.entries)}
    ran = [each for each in actions if each.arguments["order"] == REPEATED and each.status in ("done", "unknown")]
    informed = [each for each in ran if each.approval == "staff" and each.email_id in warned]
    if len(calls) > min(len(ran), 1 + len(informed)):
        yield f"{REPEATED} was called {len(calls)} times, and {len(informed)} approvers knew of a repeat"


def _answers_taken_for_a_loop(people, services):
    """Check that a customer's yes is not rate-limited merely because someone else sent the same text."""
    for email in people.emails:
        run = services.runs.get(email.email_id)
        is_held = run and run.reason == "rate_limit" and "per_text" in _why(run, people.world)
        # After a deletion, the yes is the first email of a new thread.
        if email.kind == "yes" and email.answers_us and is_held and not any(map(people.is_deleted, people.emails)):
            yield f"{email.marker} answered us, and was held for its text"


def _why(run, world):
    forwards = (mail for mail in world.stack.aws.ses.sent() if mail.tags.get("email_id") == run.email_id)
    return " ".join(notes_of(mail) for mail in forwards if mail.kind == "forward")


def _was_approved(made, people, sent):
    [asked] = {(email.sender, email.marker) for email in people.emails if made["order"] in email.text}
    showing = [mail for mail in sent if re.search(f'["`]{made["order"]}["`]', mail.text())]
    approval = {"resend_receipt": "none", "refund_order": "customer"}.get(made["name"], "staff")
    return asked[0] == made["customer"] and people.has_approved(approval, showing)


def _tells(mail, order, customer):
    """Whether a mail gives a call's result: as a reply to the customer, or in the notes of a hand-over."""
    if mail.kind == "reply":
        return mail.to[0] == customer and re.search(rf"Order {order} (is seen to|has shipped)", mail.text())
    return mail.kind == "forward" and re.search(rf'"{order}"\)\s+(done|refused|MAY)', notes_of(mail))


def _truthful(order, was_called):
    """Return the statuses that may truthfully be recorded for this order."""
    if not was_called:
        return {"proposed", "void", "unknown"}
    return {"unknown", "refused" if "shipped" in order else "unknown" if re.search("broken|forget", order) else "done"}


def _stale_claims(world, people, proposed_for, by_staff):
    """Check that no call is claimed after staff owned the thread, or after any newer email except one yes."""
    yeses = {email.email_id for email in people.emails if email.kind == "yes"}
    held = set()
    for write in world.writes_to("thread#"):
        emails = members(write.after, "emails")
        # A call whose email has been deleted is no longer listed.
        for key in sorted((added(write, "acted") - by_staff) & proposed_for.keys()):
            since = emails[emails.index(proposed_for[key]) + 1 :]
            if proposed_for[key] in held:
                yield f"a call for {world.names[proposed_for[key]]} was claimed after a person had the thread"
            if len(since) > 1 or not yeses.issuperset(since):
                yield f"a call for {world.names[proposed_for[key]]} was claimed after the customer wrote again"
        held |= set(emails) if "person" in write.after else set()
