"""A call that staff run themselves is made at most once, despite crashes and repeats. Weakening a guard is noticed."""

import random
import re
from unittest import mock

import pytest

from replydesk.store.threads import STAFF_ACTION_CONDITIONS
from tests.simulation.schedules import NO_FAULTS, Scenario

pytestmark = pytest.mark.slow

CONFIRMED_TWICE = Scenario(
    ("ask", "check_a_call", "confirm_the_call", "confirm_the_call"),
    NO_FAULTS,
    modes=("auto",),
    gaps=(1000,),
    order_suffixes=("",),
)


@pytest.mark.parametrize("scenario", ["staff run it", "both run it"])
def test_promises_hold_under_faults_and_races(simulator, scenario):
    results = [simulator.run_seed(seed, scenario) for seed in range(5)]

    assert not [result.report() for result in results if result.broken]
    assert any(result.actions["staff done"] for result in results)


@pytest.mark.parametrize("fault", ["crash before", "crash after"])
def test_promises_hold_after_a_crash_at_each_aws_call_of_confirming_and_acting(simulator, fault):
    trace = simulator.run_schedule("fault-free", CONFIRMED_TWICE, random.Random(0)).trace
    callers = re.findall(r"^ *\d+   (\w+)#", trace, re.MULTILINE)
    endings = set()

    for call in range(callers.index("confirm") + 1, len(callers) + 1):
        result = simulator.run_schedule(f"{fault} call {call}", CONFIRMED_TWICE, random.Random(0), forced={call: fault})
        assert not result.broken, result.report()
        endings |= set(result.actions)
    assert "staff done" in endings


def test_claiming_a_call_twice_is_caught(simulator):
    with mock.patch.dict(STAFF_ACTION_CONDITIONS, {"not claimed": "attribute_exists(pk)"}):
        found = (each for seed in range(200) for each in simulator.run_seed(seed, "staff run it").broken)
        assert any("called twice" in each for each in found)


def test_not_looking_for_a_repeat_before_the_claim_is_caught(simulator):
    with mock.patch("replydesk.actions.warnings.has_unseen_repeat", return_value=False):
        found = (each for seed in range(200) for each in simulator.run_seed(seed, "both run it").broken)
        assert any("nobody knew" in each for each in found)
