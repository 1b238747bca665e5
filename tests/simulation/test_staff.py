"""Staff's answers and decisions among repeated messages and stalled workers. Each play also checks every promise."""

import random
from unittest import mock

import pytest

from replydesk.conversation.review import Decision, Result, decide
from replydesk.domain.run import Shelf
from replydesk_ops.local.customer import write_email
from tests.simulation import schedules
from tests.simulation.schedules import CROWDED, Theme, open_theatre
from tests.support.office import ADDRESS, ANA, STAFF, parsed

pytestmark = pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])


@pytest.fixture(scope="module")
def theatre():
    with open_theatre() as theatre:
        yield theatre


def endings(theatre, act, mode, seed):
    with mock.patch.object(schedules, "_act", lambda theme, people, world: act(people, world)):
        result = theatre.perform(act.__name__, Theme((), CROWDED, modes=(mode,)), random.Random(seed))
    assert not result.broken, result.report()
    return result.endings


@pytest.mark.parametrize("sender", [STAFF, ADDRESS])
def test_staff_answer_wins_from_the_moment_that_intake_has_read_it(theatre, seed, sender):
    def answer_then_question(people, world):
        people.ask()
        world.settle()
        raw = write_email(sender, ANA, "Re: Hi", "I have this.", cites=people.conversations[0].ids)
        email_id = world.stack.deliver(raw)
        world.names[email_id] = "staff-answer"
        while people.desk.runs.get(email_id) is None:
            assert world.advance() or world.wake()
        late, world.pool = world.pool, []
        late += [worker.message for worker in world.workers]
        world.workers.clear()
        people.ask()
        world.settle()
        world.pool += late
        world.settle()

    assert endings(theatre, answer_then_question, "auto", seed) == {"replied answered": 1, "escalated human_owned": 1}


def test_only_a_draft_that_will_go_is_accepted_and_an_overtaken_one_blocks_nothing(theatre, seed):
    def two_drafts(people, world):
        for _ in range(2):
            people.ask()
            world.settle()
        older, newer = people.desk.runs.on_shelf(Shelf.REVIEW)
        decide(older, Decision(action="reject", by="kim"), people.desk)
        people.pause()
        world.settle()
        assert decide(newer, Decision(action="approve", by="kim"), people.desk) is Result.PAUSED
        people.resume()
        world.settle()
        people.approve()
        world.settle()

    assert endings(theatre, two_drafts, "review", seed) == {"merged overtaken": 1, "replied approved": 1}


def test_release_leaves_no_email_with_nobody(theatre, seed):
    def hand_over_and_release(people, world):
        people.ask_the_unanswerable()
        world.settle()
        people.release()
        world.settle()
        last = world.stack.aws.ses.sent()[-1]
        assert parsed(last)["Subject"].startswith("[Still yours")
        assert people.letters[0].marker in last.text()

    assert endings(theatre, hand_over_and_release, "auto", seed) == {"escalated no_answer": 1}
