"""The promises hold under faults, and the simulation notices when they do not."""

import random
import re
from unittest import mock

import pytest

from replydesk.store.threads import CLAIM_CONDITIONS
from tests.simulation import soak
from tests.simulation.schedules import NO_FAULTS, SCENARIOS, Result, Scenario
from tests.support.harness import Crash

WHOLE_THREAD = Scenario(("ask",) * 3, NO_FAULTS, cap=2, gaps=(1000,))


@pytest.mark.parametrize(
    "seed",
    # Loading the connectors' libraries and Shopify's schema takes seconds.
    [
        pytest.param(seed, marks=[pytest.mark.slow] * scenario.has_connectors, id=name)
        for seed, (name, scenario) in enumerate(SCENARIOS.items())
    ],
)
def test_promises_hold(simulator, seed):
    result = simulator.run_seed(seed)

    assert not result.broken, result.report()


def test_soak_goes_on_after_a_failure_and_names_every_one(capsys):
    endings = [RuntimeError("a bug"), Result("1", []), Crash(), Result("3 (odd mail)", ["the cap holds: no"])]
    with mock.patch.object(soak, "_simulator", return_value=mock.Mock(**{"run_seed.side_effect": endings})):
        message = soak.report(map(soak.play, range(4)), 4)

    assert message.startswith("Broken in: 0 (long thread), 2 (last reply), 3 (odd mail).")
    assert "RuntimeError: a bug" in capsys.readouterr().out


@pytest.mark.parametrize("seed", [3, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 4, 5, 8))])
def test_seed_plays_the_same_way_through_the_whole_sdk_and_over_sockets(simulator, seed):
    assert simulator.run_seed(seed).trace == simulator.run_seed(seed, direct=False).trace


@pytest.mark.slow
def test_promises_hold_after_a_crash_at_each_write_of_one_thread(simulator):
    """Only writes are tried, because a crash anywhere else leaves the same state as one after the previous write."""
    fault = "crash after"
    fault_free = simulator.run_schedule("fault-free", WHOLE_THREAD, random.Random(0))
    assert fault_free.outcomes == {"replied answered": 2, "escalated reply_cap": 1}
    operations = re.findall(r"^ *\d+   \w+#\d+:? (\w+)", fault_free.trace, re.MULTILINE)[: fault_free.calls]
    writes = [call for call, name in enumerate(operations, 1) if not re.match("Get|BatchGet|Query|GET", name)]
    assert (len(operations), operations.count("SendEmail")) == (fault_free.calls, 4), "with the notice and the forward"

    for call in writes:
        result = simulator.run_schedule(f"{fault} call {call}", WHOLE_THREAD, random.Random(0), forced={call: fault})
        assert fault.upper() in result.trace
        assert not result.broken, result.report()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("condition", "scenario", "promise"),
    [
        ("is last", "crowd", "no reply twice"),
        ("not claimed", "crowd", "no reply twice"),
        ("not handed", "second thoughts", "a person wins"),
        ("no person", "second thoughts", "a person wins"),
        ("cap has room", "last reply", "the cap holds"),
    ],
)
def test_removing_a_condition_of_the_claim_is_caught(simulator, condition, scenario, promise):
    # The condition is made always true instead of being removed, since DynamoDB rejects a value that no clause uses.
    with mock.patch.dict(CLAIM_CONDITIONS, {condition: f"({CLAIM_CONDITIONS[condition]} OR attribute_exists(pk))"}):
        violations = (
            violation
            for seed in range(200)
            for violation in simulator.run_seed(seed, scenario, early_checks=False).broken
        )

        assert any(violation.startswith(promise) for violation in violations)
