"""An action runs once and only when approved, despite a crash at any point. Weakening the claim is noticed."""

import random
import re
from unittest import mock

import pytest

from replydesk.runtime.limits import RateLimit
from replydesk.store.threads import ACTION_CONDITIONS
from tests.simulation.schedules import NO_FAULTS, Scenario

pytestmark = pytest.mark.slow

SCRIPTS = {
    "staff": ("request_action_for_staff", "approve"),
    "customer": ("request_action_to_confirm", "say_yes"),
    "none": ("request_automatic_action",),
}


def fault_free(approval, ending=""):
    return Scenario(SCRIPTS[approval], NO_FAULTS, gaps=(1000,), order_suffixes=(ending,))


@pytest.mark.parametrize("approval", SCRIPTS)
@pytest.mark.parametrize(("ending", "status"), [("", "done"), ("-shipped", "refused"), ("-broken", "unknown")])
def test_each_call_result_is_recorded_under_each_kind_of_approval(simulator, approval, ending, status):
    result = simulator.run_schedule("fault-free", fault_free(approval, ending), random.Random(0))

    assert f"{approval} {status}" in result.actions
    assert not result.broken, result.report()


@pytest.mark.parametrize("approval", SCRIPTS)
@pytest.mark.parametrize("fault", ["crash before", "crash after"])
def test_promises_hold_after_a_crash_at_each_aws_call_of_the_act_step(simulator, approval, fault):
    """The company's function runs between two of these calls: the claim, and the write of its result."""
    trace = simulator.run_schedule("fault-free", fault_free(approval), random.Random(0)).trace
    callers = [name for name in re.findall(r"^ *\d+   (\w+)#", trace, re.MULTILINE) if name != "approve"]
    statuses = set()

    for call in (number for number, name in enumerate(callers, 1) if name == "act"):
        result = simulator.run_schedule(
            f"{fault} call {call}", fault_free(approval), random.Random(0), forced={call: fault}
        )
        assert re.search(rf"act#.* <- {fault.upper()}", result.trace)
        assert not result.broken, result.report()
        statuses |= {ending.split()[1] for ending in result.actions}
    # Only the action that the customer confirms takes an idempotency key, so only it can be retried.
    assert ("unknown" in statuses) == (approval != "customer")


@pytest.mark.parametrize(
    ("condition", "violation"),
    [
        ("is last", "after the customer wrote again"),
        ("not claimed", "called twice"),
        ("no person", "after a person had the thread"),
        ("no person since", "after a person had the thread"),
    ],
)
def test_removing_a_condition_of_the_claim_is_caught(simulator, condition, violation):
    with mock.patch.dict(ACTION_CONDITIONS, {condition: f"({ACTION_CONDITIONS[condition]} OR attribute_exists(pk))"}):
        found = (
            each for seed in range(200) for each in simulator.run_seed(seed, "wait, don't", early_checks=False).broken
        )

        assert any(each.startswith("actions") and violation in each for each in found)


@pytest.mark.parametrize("guard", ["approval_warnings", "record_request"])
def test_not_looking_for_repeats_is_caught(simulator, guard):
    """Without `record_request`, a repeat is missed only when its two emails are drafted at the same time."""
    # A newer email would send the call to staff too, and hide the missing guard.
    with (
        mock.patch(f"replydesk.actions.warnings.{guard}", return_value=[]),
        mock.patch("replydesk.actions.warnings._is_newer", return_value=False),
    ):
        found = (each for seed in range(200) for each in simulator.run_seed(seed, "asks again").broken)
        assert any("approvers knew of a repeat" in each for each in found)


def test_counting_a_yes_as_a_repeated_text_is_caught(simulator):
    for_mail = RateLimit.for_mail
    with mock.patch.object(RateLimit, "for_mail", lambda *given, **_: for_mail(*given, any_text=False)):
        found = (each for seed in range(50) for each in simulator.run_seed(seed, "all say yes").broken)
        assert any("held for its text" in each for each in found)
