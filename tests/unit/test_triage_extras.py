"""What triage asks only of some emails: whether an action fits, and whether they confirm or follow up something."""

import pytest

from replydesk.agent.triage import TriageJob, triage
from replydesk.domain.actions import Action
from replydesk.domain.context import EarlierThread
from replydesk.domain.message import Email
from tests.support.drafting import settings_for, turn
from tests.support.model_servers import OpenAIServer, route

ASKED = (turn("Cancel A1."), turn("Reply yes to confirm.", "agent").model_copy(update={"confirming": True}))
YES = Email(text="Yes, please.", new_text="Yes, please.")


@pytest.fixture
def server():
    with OpenAIServer() as server:
        yield server


def test_actions_are_named_only_when_there_are_some(server):
    triage(TriageJob(YES, settings_for(server)))
    triage(
        TriageJob(
            YES, settings_for(server), actions=[Action(name="cancel_order", description="Cancel it.", parameters={})]
        )
    )
    assert ["- cancel_order: Cancel it." in request.text for request in server.requests] == [False, True]


@pytest.mark.parametrize(
    ("email", "history", "need", "confirms"),
    [
        (YES, ASKED, "none", True),
        (YES, ASKED, "account_action", True),
        (YES, ASKED, "legal_threat", False),
        (YES, (*ASKED, turn("No.")), "none", False),
        (YES, (), "none", False),
        (Email(subject="Yes", text="> Yes"), ASKED, "none", False),
    ],
)
def test_a_yes_counts_only_as_new_words_just_after_the_request(server, email, history, need, confirms):
    server.script("triage", route("billing", need, confirms=True))
    read = triage(TriageJob(email, settings_for(server), history))
    assert (read.confirms, bool(read.needs_person)) == (confirms, need == "legal_threat")


@pytest.mark.parametrize(("number", "thread"), [(1, "held"), ("1", "held"), (0, None), (2, None), ("held", None)])
def test_only_a_thread_that_was_shown_can_be_chased(server, number, thread):
    server.script("triage", route("billing", chases=number))
    staff_threads = [EarlierThread(thread_id="held", is_with_staff=True, turns=(turn("Where is my refund?"),))]
    assert triage(TriageJob(YES, settings_for(server), staff_threads=staff_threads)).follows_up_thread == thread
