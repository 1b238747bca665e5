"""Simulates staff who run an action themselves, and checks promise 7 for it against the test shop's log of calls."""

from contextlib import suppress
from unittest import mock

from botocore.exceptions import BotoCoreError, ClientError

from replydesk.domain import ids
from replydesk.domain.errors import TransientError, UserError
from replydesk.store.bucket import Missing
from replydesk_admin.operate import running_actions
from replydesk_admin.operate.actions import list_actions
from tests.support import fake_actions
from tests.support.harness import REFUND, STAFF

STAFF_ORDER = "ordstaff"
_REQUESTED = f"{STAFF_ORDER}both"


class StaffActionsMixin:
    """The steps of `People` in which a staff member has a call checked, and confirms it, perhaps many times."""

    def check_a_call(self):
        order = f"{STAFF_ORDER}{self.rng.choice(self.order_suffixes)}"
        self._check(self.emails[0], self.rng.choice(["cancel_order", "cancel_order", "refund_order"]), order)

    def request_what_staff_will_run(self):
        self._write("question", REFUND)
        self.world.settle()
        self._write("question", f"{REFUND} Please cancel order {_REQUESTED}.", new_thread=True)
        self.world.settle()

    def check_the_requested_call(self):
        self._check(self.emails[0], "cancel_order", _REQUESTED)

    def confirm_the_call(self):
        def confirm(check):
            # `Missing` is raised if the customer is erased while the result is being read.
            with suppress(UserError, TransientError, Missing, BotoCoreError, ClientError):
                running_actions.run_action(self.services, check.thread_id, STAFF, check.request_id, check.confirmation)

        for check in self.checks[-1:]:
            self.world.record_situation("staff confirm a call of their own")
            self.world.spawn("confirm", lambda check=check: confirm(check), can_fail=True)

    def _check(self, email, name, order):
        world, services = self.world, self.services
        world.settle()
        run = services.runs.get(email.email_id)
        if not (run and services.threads.of(run)):
            return
        request_id = ids.hash_parts(order)

        def ask():
            running_actions.ask_check(services, run.thread_id, STAFF, name, {"order": order})

        world.names[request_id] = "staff's call"
        # A random id would make one seed run in different ways.
        with mock.patch("replydesk_admin.operate.customer_panel.secrets", token_hex=lambda _: request_id):
            world.spawn("check", ask)
            world.settle()
        check = running_actions.find_check(services, run.thread_id, STAFF, request_id)
        self.checks += [check] if check.confirmation else []


def violations(world, people):
    services = world.stack.services
    for check in people.checks:
        order = check.arguments["order"]
        calls = [each for each in fake_actions.calls_made(services) if each["order"] == order]
        run = services.runs.get(check.request_id)
        if order == _REQUESTED:
            yield from _unnoticed_repeat(calls, services)
        elif len(calls) > 1 and (not calls[0]["key"] or any(each != calls[0] for each in calls)):
            yield f"{order} was called twice"
        elif people.is_deleted(people.emails[0]):
            continue
        elif calls and not (run and run.actions[0].status in ("done", "refused", "unknown")):
            yield f"{order} ran, and is not recorded so"
        elif not calls and run and run.actions[0].status in ("done", "refused"):
            yield f"{order} did not run, and is recorded as if it had"
        if run and not any(wait.reason == run.reason for wait in services.tickets.get(run.thread_id).waits):
            yield f"the ending of {order} is not in the inbox"


def _unnoticed_repeat(calls, services):
    """The agent's call and staff's may both run only if one approver was told that the other had been approved."""
    runs = list(services.runs.get_many(each.email_id for each in list_actions(services)))
    was_told = any(services.contexts.of(run).proposal.acknowledged for run in runs if not run.is_staff_action)
    if len(calls) > 1 + was_told:
        yield f"{_REQUESTED} was called by both, and nobody knew"
