"""An incident's all-clear keeps its promises under faults, and the simulation notices when it does not."""

from contextlib import ExitStack
from importlib import import_module
from itertools import count
from unittest.mock import patch

import pytest

from replydesk.domain import ids
from replydesk.domain.incidents import AffectedCustomer
from replydesk.steps import send
from replydesk.store.threads import Threads
from replydesk.tasks import all_clear
from replydesk.threads import review
from tests.simulation.incidents import SCENARIOS, run_seed


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_all_clear_reaches_everyone_once(simulator, scenario, seed):
    result = run_seed(simulator, scenario, seed)

    assert not result.broken, result.report()


def a_new_id_each_time():
    numbers = count()
    return patch.object(AffectedCustomer, "all_clear_id", property(lambda _: ids.hash_parts(str(next(numbers)))))


def blind_to_stale_drafts(*modules):
    return [patch.object(module, "gives_resolved_incident", return_value=False) for module in modules]


BREAKAGES = {
    "no claim": ("resolved at once", [patch.object(Threads, "claim_staff_reply", return_value=True)], "all-clears"),
    "no derived id": ("resolved at once", [a_new_id_each_time()], "all-clears"),
    "never looks again": (
        "resolved at once",
        [
            patch.object(import_module("replydesk.tasks.sweep"), "follow_up_incidents"),
            patch.object(all_clear, "_LOOKS", 1),
        ],
        "never got the all-clear",
    ),
    "no waiting": (
        "resolved at once",
        [patch.object(all_clear, "_is_on_its_way", return_value=False)],
        "is down after",
    ),
    "stale drafts": ("reviewed outage", blind_to_stale_drafts(send, review), "is down after"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("scenario", "patches", "violation"), BREAKAGES.values(), ids=BREAKAGES)
def test_a_broken_all_clear_is_caught(simulator, scenario, patches, violation):
    with ExitStack() as broken:
        for each in patches:
            broken.enter_context(each)

        assert any(violation in each for seed in range(40) for each in run_seed(simulator, scenario, seed).broken)
