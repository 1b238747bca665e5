"""Defines the simulation's scenarios, and runs them.

A scenario is a script of what people do, with the rates at which faults happen. A schedule is one run of a scenario, in
which a seed decides every ordering and fault. It lasts until all work has finished and the promises are checked.
"""

import os
import random
import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

from replydesk.readmodel import rebuild
from replydesk.store import contexts
from replydesk.threads import policy
from replydesk_admin.operate.actions import list_actions
from replydesk_ops.local.stack import open_stack
from tests.simulation import connectors, rules, stream
from tests.simulation.actions import ORDER_SUFFIXES
from tests.simulation.deletion import RETENTION
from tests.simulation.fast_transport import FastTransport
from tests.simulation.knowledge import Knowledge
from tests.simulation.people import People, script_model
from tests.simulation.promises import broken_promises
from tests.simulation.stream import LOSSY, UNORDERED, Projectors, ReadModels, StreamRates
from tests.simulation.world import FaultRates, World
from tests.support import fake_actions
from tests.support.harness import ANA, BEN, Clock, write_kb
from tests.support.model_servers import OpenAIServer
from tests.support.sites import Site

NO_FAULTS = FaultRates()
RACES_ONLY = FaultRates(duplicate=0.3, stall=0.25, switch=0.5)
HEAVY_FAULTS = FaultRates(fault=0.025, duplicate=0.15, lose_event=0.4, stall=0.1, model_error=0.12, switch=0.3, lag=0.3)
LIGHT_FAULTS = FaultRates(fault=0.008, duplicate=0.15, lose_event=0.2, stall=0.1, model_error=0.03, switch=0.3, lag=0.3)
"""Few enough faults that most proposals get as far as their calls."""
FAILING_SERVICES = replace(LIGHT_FAULTS, duplicate=0.3, service_error=0.4)
_STAFF_REPLIES = ("reply", "reply", "reply_twice", "ask", "release", "pause", "answer_by_hand")
_REVIEW_OBSTACLES = ("ask", "ask", "pause", "take", "answer_by_hand", "reply")
_DECIDE = ("approve", "reject", "review_by_mail")
_FAILURES = ("lose_a_message", "lose_a_message", "refuse_all_mail")
_MEANWHILE = ("ask", "ask", "thank", "send_again", "reply", "answer_by_hand", "sweep")
_ODD_MAIL = (
    "ask",
    "ask",
    "ask",
    "thank",
    "send_out_of_office",
    "forge",
    "write_as_third_party",
    "send_again",
    "ask_the_unanswerable",
)
_STAFF = ("take", "release", "release", "pause", "resume", "publish", "sweep", "answer_by_hand", "cancel")
_REVIEW = ("ask", "review_by_mail", "review_by_mail", "approve", "approve", "publish", "take", "release", "sweep")
_APPROVE = ("approve", "approve", "review_by_mail")
_INTERRUPTIONS = ("ask", "ask", "say_yes", "send_again", "take", "release", "pause", "publish", "sweep", "cancel")
_REQUESTS = ("request_action_for_staff", "request_action_to_confirm", "request_automatic_action", "ask")
_CONSENT = ("approve", "say_yes")
_DURING_AN_OUTAGE = ("report", "report", "report_anew", "ask", "take", "sweep", "resolve", "thank")
_AFTER_AN_OUTAGE = ("report", "resolve", "resolve_differently", "sweep", "retry")
_MATCHING = ("threaten_to_leave", "request_an_action_and_threaten", "complain", "write_as_the_press")
_UNDER_A_RULE = ("ask", "request_automatic_action", "request_action_to_confirm", "approve", "release")
_OF_ANY_SERVICE = ("request_of_stripe", "request_of_shopify", "request_of_the_api")
_AROUND_A_CALL = ("agree", "sweep", "send_again", "ask", "take")
_WHILE_SNOOZED = ("ask", "ask", "thank", "ask_the_unanswerable", "send_out_of_office", "send_again", "sweep", "snooze")


@dataclass(frozen=True)
class Scenario:
    script: tuple
    """The methods of `People` to call, in order. From a nested tuple, one is chosen at random."""
    fault_rates: FaultRates
    cap: int = 3
    modes: tuple = ("auto",)
    """For each customer, the mode of the department that they write to."""
    gaps: tuple = (0, 5, 15, 30, 60, 200)
    """How many AWS calls may pass between two things that people do."""
    order_suffixes: tuple = ORDER_SUFFIXES
    """The order suffixes to choose from, which decide how a call to the test shop ends."""
    early_checks: float = 0.7
    """The share of schedules that keep the early checks before drafting.

    Those checks only save work, so the claim must keep the promises without them too.
    """
    stream_rates: tuple = (StreamRates(), StreamRates(), UNORDERED, LOSSY)
    """How the table's stream may behave. One is chosen at random."""
    customers: tuple = (ANA, BEN)
    has_connectors: bool = False
    """Whether the actions are those of Stripe, Shopify and an HTTP API, instead of the test shop's."""


def _with_connectors(*script):
    return Scenario(script, FAILING_SERVICES, gaps=(30, 100, 300, 300), has_connectors=True)


# A scenario's name is part of its random seed, so renaming one changes all of its schedules.
SCENARIOS = {
    "long thread": Scenario(("ask",) * 5, HEAVY_FAULTS, gaps=(10, 40, 60, 200)),
    "crowd": Scenario(("ask",) * 3, RACES_ONLY, gaps=(0, 10, 20)),
    "last reply": Scenario(("ask",) * 3, RACES_ONLY, cap=1, gaps=(0, 10, 20, 30)),
    "odd mail": Scenario(("ask", *[_ODD_MAIL] * 4), HEAVY_FAULTS, cap=2, modes=("auto", "auto")),
    "staff": Scenario(
        ("ask", _STAFF, _STAFF, "ask", _STAFF, _STAFF, "ask", _STAFF), HEAVY_FAULTS, cap=2, gaps=(0, 5, 15, 30)
    ),
    "review": Scenario(("ask", *[_REVIEW] * 6), HEAVY_FAULTS, cap=2, modes=("review",), gaps=(0, 10, 50, 200)),
    "suggest": Scenario(("ask", _ODD_MAIL, _STAFF, _ODD_MAIL), HEAVY_FAULTS, cap=2, modes=("suggest", "auto")),
    "second thoughts": Scenario(
        ("ask", ("take", "pause"), "release", "resume", "release"),
        FaultRates(duplicate=0.6, stall=0.5, switch=0.3),
        gaps=(20, 40, 60),
    ),
    "staff approve": Scenario(
        ("request_action_for_staff", _APPROVE, _APPROVE, _INTERRUPTIONS, _APPROVE), LIGHT_FAULTS, gaps=(5, 20, 150, 300)
    ),
    "customer confirms": Scenario(
        ("request_action_to_confirm", "say_yes", _INTERRUPTIONS, "say_yes"), LIGHT_FAULTS, gaps=(30, 60, 500, 500, 500)
    ),
    "nobody approves": Scenario(
        ("request_automatic_action", _INTERRUPTIONS, _INTERRUPTIONS, _REQUESTS),
        LIGHT_FAULTS,
        gaps=(40, 60, 80, 120, 300),
    ),
    "wait, don't": Scenario(
        ("request_automatic_action", ("ask", "take"), "release"),
        RACES_ONLY,
        gaps=(30, 50, 70, 90),
        order_suffixes=("",),
    ),
    "yes, thanks": Scenario(
        ("request_action_to_confirm", "thank_and_agree_at_once"), LIGHT_FAULTS, gaps=(0,), order_suffixes=("",)
    ),
    "asks again": Scenario(
        ("repeat_a_request",) * 2 + (("repeat_a_request", "approve"), _APPROVE, _APPROVE),
        FaultRates(fault=0.008, duplicate=0.3, stall=0.25, switch=0.5, lag=0.5),
        gaps=(0, 0, 10, 40, 200),
    ),
    "staff run it": Scenario(
        ("ask", "check_a_call", *[("confirm_the_call", "confirm_the_call", "ask", "release")] * 3, "confirm_the_call"),
        FaultRates(fault=0.02, duplicate=0.5, stall=0.3, switch=0.5, lag=0.3),
        gaps=(0, 5, 20, 100),
    ),
    "both run it": Scenario(
        ("request_what_staff_will_run", "check_the_requested_call", "confirm_the_call", "approve"),
        RACES_ONLY,
        modes=("auto",),
        gaps=(0, 0, 3),
    ),
    "all say yes": Scenario(
        ("all_request_an_action", "all_say_a_plain_yes"), LIGHT_FAULTS, modes=("auto", "auto"), gaps=(0, 300)
    ),
    "in part": Scenario(
        ("ask_two_things", ("ask", "ask_two_things", "approve", "take"), ("approve", "release"), ("ask", "approve")),
        HEAVY_FAULTS,
        modes=("auto", "review"),
    ),
    "own replies": Scenario(
        ("ask", ("ask", "pause"), "reply", _STAFF_REPLIES, _STAFF_REPLIES), HEAVY_FAULTS, cap=1, gaps=(5, 30, 60, 200)
    ),
    "shared mailbox": Scenario(("ask", "answer_then_ask", ("release", "ask")), LIGHT_FAULTS, gaps=(0, 15, 60, 200)),
    "stale drafts": Scenario(
        ("ask", _REVIEW_OBSTACLES, _DECIDE, _DECIDE, ("resume", "release"), "approve"),
        LIGHT_FAULTS,
        cap=1,
        modes=("review",),
        gaps=(20, 60, 200, 200),
    ),
    "capped draft": Scenario(("ask", "approve", "ask", _DECIDE), LIGHT_FAULTS, 1, ("review",), (200,), early_checks=0),
    "stalled": Scenario(
        ("corrupt_a_run", ("ask", "ask_the_unanswerable"), _FAILURES, *["sweep_later"] * 3),
        LIGHT_FAULTS,
        gaps=(8, 15, 25, 80),
    ),
    "erasure": Scenario(
        ("ask", ("ask", "ask_the_unanswerable", "reply", "forge"), "erase", _MEANWHILE),
        LIGHT_FAULTS,
        modes=("auto", "review"),
        gaps=(0, 5, 15, 30, 60, 100),
        stream_rates=(UNORDERED, LOSSY),
    ),
    "retention": Scenario(
        ("ask", _MEANWHILE, "outlast_retention", _MEANWHILE, "sweep"),
        LIGHT_FAULTS,
        gaps=(0, 5, 15, 30, 60),
        stream_rates=(UNORDERED, LOSSY),
    ),
    "read model": Scenario(
        ("ask", _STAFF, ("ask", "thank", "send_out_of_office"), _STAFF_REPLIES, ("erase", "take", "release")),
        RACES_ONLY,
        gaps=(15, 30, 60, 200),
        stream_rates=(UNORDERED, LOSSY),
    ),
    "sync": Scenario(("ask", "sync", "ask", ("ask", "sync", "publish")), LIGHT_FAULTS, gaps=(0, 5, 15, 40, 100)),
    "outage": Scenario(
        ("open_incident", "all_report", *[_DURING_AN_OUTAGE] * 2, "resolve", *[_AFTER_AN_OUTAGE] * 2),
        HEAVY_FAULTS,
        modes=("auto", "auto"),
        gaps=(0, 10, 40, 200),
    ),
    "resolved at once": Scenario(
        ("open_incident", "all_report", "report_anew", "resolve", "resolve_differently", "sweep"),
        RACES_ONLY,
        modes=("auto", "auto"),
        gaps=(0, 10, 30, 60),
    ),
    "reviewed outage": Scenario(
        ("open_incident", "all_report", ("approve", "report"), "resolve", "approve", "approve"),
        LIGHT_FAULTS,
        modes=("review", "auto"),
        gaps=(0, 20, 100, 300),
    ),
    "erased meanwhile": Scenario(
        ("open_incident", "all_report", "resolve", "erase"), LIGHT_FAULTS, modes=("auto", "auto"), gaps=(5, 15, 30, 200)
    ),
    "all-clear obstructed": Scenario(
        ("open_incident", "all_report", "resolve", ("lose_a_message", "refuse_all_mail"), "sweep_later"),
        LIGHT_FAULTS,
        modes=("auto", "auto"),
        gaps=(5, 15, 30, 200),
    ),
    "erased mid-action": Scenario(
        (_REQUESTS[:3], _CONSENT, "erase", ("approve", "say_yes", "request_automatic_action", "sweep")),
        replace(LIGHT_FAULTS, duplicate=0.4, stall=0.3),
        gaps=(10, 30, 50, 70, 150),
        stream_rates=(UNORDERED, LOSSY),
    ),
    "erased as staff act": Scenario(
        ("ask", "check_a_call", "confirm_the_call", "erase", "confirm_the_call"),
        replace(LIGHT_FAULTS, duplicate=0.4, stall=0.3),
        gaps=(0, 5, 15, 30),
    ),
    "actions expire": Scenario(
        (_REQUESTS[:3], _CONSENT, "outlast_retention", (*_CONSENT, "request_automatic_action"), "sweep"),
        LIGHT_FAULTS,
        gaps=(0, 15, 60, 300),
    ),
    "rules": Scenario(
        (("ask", *_MATCHING), _MATCHING, _UNDER_A_RULE, _CONSENT, _UNDER_A_RULE), LIGHT_FAULTS, gaps=(0, 10, 30, 200)
    ),
    "rules and modes": Scenario(
        (_MATCHING[:1] + _MATCHING[2:], "threaten_to_leave", "ask", ("approve", "release", "erase")),
        HEAVY_FAULTS,
        modes=("suggest", "review", "auto"),
        customers=(ANA, BEN, rules.KEY_ACCOUNT),
    ),
    "rules and staff": Scenario(
        ("threaten_to_leave", "reassign", "untag", "write_as_the_press", ("threaten_to_leave", "erase")),
        RACES_ONLY,
        gaps=(20, 40, 100),
    ),
    "angry, then asks": Scenario(("complain_then_request", ("release", "ask")), RACES_ONLY, gaps=(30, 200)),
    "snoozed": Scenario(
        (("ask", "ask_the_unanswerable"), "snooze", _WHILE_SNOOZED, (*_WHILE_SNOOZED, "erase")),
        HEAVY_FAULTS,
        gaps=(0, 5, 15, 40, 200),
    ),
    "snooze ends": Scenario(
        (("ask", "ask_the_unanswerable"), "snooze_for_a_time", ("sweep", "send_again", "thank")),
        LIGHT_FAULTS,
        modes=("auto", "review"),
        gaps=(20, 200, 200),
    ),
    "snoozed draft": Scenario(
        ("ask", ("snooze", "snooze_as_mail_comes"), _WHILE_SNOOZED),
        replace(HEAVY_FAULTS, fault=0.04, model_error=0),
        modes=("review",),
        gaps=(10, 40, 200),
    ),
    "stripe": _with_connectors("request_of_stripe", "agree", _AROUND_A_CALL),
    "shopify": _with_connectors("request_of_shopify", "agree", _AROUND_A_CALL),
    "http": _with_connectors("request_of_the_api", "agree", _AROUND_A_CALL),
    "record moves": _with_connectors(_OF_ANY_SERVICE, "move_the_record", "agree"),
    "erased at a connector": _with_connectors(_OF_ANY_SERVICE, "agree", "erase"),
}


def scenario_of(seed):
    return list(SCENARIOS)[seed % len(SCENARIOS)]


@dataclass(frozen=True)
class Result:
    name: str
    broken: list
    trace: str = ""
    calls: int = 0
    outcomes: Counter = field(default_factory=Counter)
    actions: Counter = field(default_factory=Counter)
    situations: Counter = field(default_factory=Counter)

    def report(self):
        return "\n".join([self.trace, "", f"Schedule {self.name} broke:", *self.broken])


class Simulator:
    """Runs schedules, and holds what they share: the model server and, for each set of settings, a home."""

    def __init__(self, folder, server, site):
        self._folder, self._server, self._site, self._homes = folder, server, site, {}
        self._transport = FastTransport(server)
        self._read_models = ReadModels(folder)

    def run_seed(self, seed, scenario=None, *, early_checks=None, direct=True):
        """Run one seed. Unless a scenario is named, the seed also chooses the scenario."""
        name = scenario or scenario_of(seed)
        rng = random.Random(f"{name} {seed}")
        early_checks = rng.random() < SCENARIOS[name].early_checks if early_checks is None else early_checks
        return self.run_schedule(f"{seed} ({name})", SCENARIOS[name], rng, early_checks=early_checks, direct=direct)

    def prepare(self, scenario):
        self._home(SCENARIOS[scenario])

    def run_schedule(self, name, scenario, rng, *, early_checks=True, forced=None, direct=True):
        prepared, knowledge = self._home(scenario)
        with ExitStack() as exits:
            home = Path(exits.enter_context(tempfile.TemporaryDirectory(dir=self._folder)))
            shutil.copy(prepared / "state.sqlite", home)
            exits.enter_context(mock.patch("botocore.endpoint.time"))  # The SDK's retries need not wait.
            exits.enter_context(mock.patch("replydesk.store.table.time"))
            if scenario.fault_rates is not NO_FAULTS and rng.random() < 0.25:
                # Act as if the emails were long, so that their contexts are stored in the bucket.
                exits.enter_context(mock.patch.object(contexts, "MAX_INLINE_BYTES", rng.choice([0, 1500])))
            if not early_checks:
                exits.enter_context(mock.patch.object(policy, "why_not_reply", _ignoring_the_thread_before_drafting))
            clock = Clock()
            stack = exits.enter_context(open_stack(home, clock))
            stack.temporary = True
            if direct:
                exits.enter_context(self._transport.attached_to(stack))
            stack.services.releases.get = knowledge.releases.__getitem__
            knowledge.say(5)
            fake_actions.call_log(stack.services).unlink(missing_ok=True)
            world = World(stack, clock, rng, scenario.fault_rates, forced or {})
            database, spare = self._read_models.emptied()
            projectors = Projectors(world, database, random.Random(name).choice(scenario.stream_rates), name)
            rebuild.fill(stack.services)
            script_model(self._server, world)
            fakes = exits.enter_context(connectors.open_fake_services(world)) if scenario.has_connectors else None
            people = People(world, scenario, knowledge, fakes)
            _run_script(scenario, people, world)
            calls = world.calls
            _settle(people, world)
            _settle_read_model(people, world, projectors)
            broken = broken_promises(world, people, scenario.cap, self._server.requests)
            broken += (f"the read model: {each}" for each in stream.violations(world, people, projectors, spare))
            runs = stack.services.runs.get_many(email.email_id for email in people.emails)
            outcomes = Counter(f"{run.outcome} {run.reason}" for run in runs)
            calls_ended = Counter(f"{action.approval} {action.status}" for action in list_actions(stack.services))
            return Result(name, broken, world.formatted_trace(), calls, outcomes, calls_ended, world.situations)

    def _home(self, scenario):
        """Return the prepared home for a scenario. Releases are immutable, so all schedules share the open ones."""
        if (key := (scenario.cap, scenario.has_connectors)) not in self._homes:
            folder = self._folder / f"home-{len(self._homes)}"
            self._server.reset()
            with open_stack(folder / "home", Clock()) as stack:
                settings = f"max_replies = {scenario.cap}\nretention_days = {RETENTION.days}\nhandover_notice = true\n"
                settings += f"[limits]\nper_sender_per_day = 4\nper_text_per_day = 1\n{rules.SETTINGS}"
                settings += connectors.settings(self._site.url) if scenario.has_connectors else fake_actions.RULES
                kb = write_kb(folder / "kb", self._server, settings, {"support": "review", "sales": "suggest"})
                if scenario.has_connectors:
                    (kb / "actions.py").unlink()
                self._homes[key] = folder / "home", Knowledge(self._site, kb, stack)
        return self._homes[key]


@contextmanager
def open_simulator():
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    scratch = tempfile.TemporaryDirectory(prefix="replydesk-simulation-", dir=in_memory)
    with scratch as folder, OpenAIServer() as server, Site() as site:
        yield Simulator(Path(folder), server, site)


def _run_script(scenario, people, world):
    for action in scenario.script:
        getattr(people, world.rng.choice(action) if isinstance(action, tuple) else action)()
        for _ in range(world.rng.choice(scenario.gaps)):
            if not world.advance():
                break
    world.settle()


def _settle(people, world):
    """Stop the faults, redrive the dead letters as an operator would, and sweep until reviews have timed out."""
    world.fault_rates, world.refusing, world.losing = NO_FAULTS, False, None
    world.indexes.catch_up()
    for message in world.dead:
        message.receives = 0
    world.pool += world.dead
    world.settle()
    if people.snoozes:
        people.outlast_snoozes()
    if people.incident_id:
        people.see_the_incident_out()
    # An erasure that was cut short and repeated at once can miss an email that is in no thread, if the indexes lag.
    if any(world.stack.services.runs.being_erased()):
        world.record_situation("the sweep finishes an erasure")
        people.sweep(minutes=15)
        world.settle()
    # A run that the first sweep restarts may then wait for review.
    for _ in range(1 + world.situations["a message is lost"]):
        runs = world.stack.services.runs.get_many(world.names)
        if people.activities["retention"] or any(run.outcome in (None, "review") for run in runs):
            people.sweep(hours=96)
            world.settle()
    people.delete_corrupt_run()


def _settle_read_model(people, world, projectors):
    """Project what is left of the stream. Only if a record was lost does the sweep get a turn to repair the copy."""
    projectors.settle()
    if projectors.lost:
        people.sweep(minutes=15)
        world.settle()
        projectors.settle()


def _ignoring_the_thread_before_drafting(settings, why_not_reply=policy.why_not_reply, **facts):
    """The reply policy without its early look at the owner and the cap, which the claim must not depend on."""
    return why_not_reply(settings, **facts | ({"thread": None} if facts.get("before_drafting") else {}))
