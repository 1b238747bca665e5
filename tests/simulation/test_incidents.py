"""The simulation notices when an incident's all-clear breaks its promises."""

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
    simulator.prepare(scenario)

    with ExitStack() as broken:
        for each in patches:
            broken.enter_context(each)

        assert any(violation in each for seed in range(40) for each in simulator.run_seed(seed, scenario).broken)
