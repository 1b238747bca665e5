"""A team's stored notes, answers, users and actions open whole, and the work that was queued is finished."""

import json
from pathlib import Path

import pytest

from replydesk.domain import events, tasks
from replydesk_admin.operate import (
    access,
    answers,
    audit,
    citations,
    reruns,
    reviews,
    suggestions,
    thread_lists,
    threads,
)
from replydesk_admin.operate.actions import list_actions
from replydesk_admin.operate.inbox import InboxSelection, list_inbox
from replydesk_admin.operate.stats import stats
from replydesk_ops.local.stack import open_stack
from tests.formats.test_formats import QUEUE_ARCHIVES, an_hour_later, unpacked
from tests.formats.write_workspace import BEES, KIM, script
from tests.support import fake_actions
from tests.support.harness import Harness, body, parsed, write_kb
from tests.support.model_servers import OpenAIServer

ARCHIVES = sorted(Path(__file__).parent.glob("format-*-workspace.tar.xz"))


def calls(services, status=None):
    return sorted(f"{action.arguments['order']} {action.status}" for action in list_actions(services, status))


def customers(rows):
    return sorted(row.customer.partition("@")[0] for row in rows)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_workspace_opens_and_its_work_carries_on(archive, home, tmp_path):
    facts, clock = unpacked(archive, home), an_hour_later()
    with OpenAIServer() as models, open_stack(home, clock) as stack:
        script(models)
        # The stored releases have the URL of the model server that built them, so point them at this test's server.
        moved = "UPDATE objects SET data = CAST(replace(data, ?, ?) AS BLOB) WHERE key LIKE '%.json'"
        stack.aws.journal.execute(moved, facts["model url"], models.url)
        harness, services, ids = Harness(stack, clock, None, models), stack.services, facts["emails"]
        services.tools_file = write_kb(tmp_path / "kb", models, fake_actions.RULES) / "tools.py"

        assert access.authenticate_session(services, facts["session"]) == (KIM, "admin")
        assert access.authenticate_token(services, facts["token"]) == ("token:crm", "agent")
        assert [entry.did for entry in audit.list_entries(services)] == ["users add"]
        assert (calls(services, "done"), calls(services)[:3]) == (["A done"], ["A done", "B proposed", "C proposed"])
        assert customers(list_inbox(services, InboxSelection(KIM))) == ["noted"]
        noted = threads.show_thread(services, harness.thread(ids["noted"]).thread_id)
        assert [activity.text for activity in noted.activity] == ["Asked marketing.", KIM]
        assert len(services.contexts.of(services.runs.get(ids["large"])).email.text) > 30_000
        assert [each.answer for each in suggestions.list_suggestions(services)] == [BEES]

        before = len(harness.sent())
        harness.settle()
        assert not any(map(harness.dead_letters, stack.lambdas.functions))
        sent = {mail.to[0].partition("@")[0]: mail for mail in harness.sent()[before:]}
        assert (len(harness.sent()) - before, sorted(sent)) == (3, ["approved", "support", "written"])
        assert "Not this year." in body(sent["written"])
        assert parsed(sent["support"])["Subject"].startswith("[Still yours to answer]")
        assert all("Visa" in reruns.find_rerun(services, ids[name]).new.draft for name in ("rerun", "redrafted"))
        assert [each.live for each in answers.list_answers(services)] == [True, True]
        assert "sales/mistake.md" not in [each.document for each in citations.list_documents(services)]
        assert len(list(suggestions.list_suggestions(services))) == 3

        reviews.submit_review(services, ids["waiting"], "approve", KIM)
        harness.ask("Yes, please.", sender="asked@customer.example", cites=[facts["confirmation"]])
        assert sorted(call["order"] for call in fake_actions.calls_made(services)) == ["B", "C", "D"]
        assert calls(services) == ["A done", "B done", "C done", "D done"]
        assert customers(thread_lists.list_threads(services, thread_lists.Filter("open", search="question"))) == [
            "released"
        ]
        assert stats(services).actions == {"refund_order": {"done": 2}, "cancel_order": {"done": 2}}


def test_the_newest_homes_hold_a_queued_event_of_every_type(tmp_path):
    queued = set()
    for archive in (QUEUE_ARCHIVES[-1], ARCHIVES[-1]):
        unpacked(archive, tmp_path / archive.name)
        with open_stack(tmp_path / archive.name) as stack:
            queued |= {json.loads(text).get("type") for (text,) in stack.aws.journal.rows("SELECT body FROM messages")}
    kinds = {
        kind.KIND or name
        for module in (events, tasks)
        for name, kind in vars(module).items()
        if getattr(kind, "step", None)
    }
    # EmailReceived is queued as SES's own notification, and Task is only a base class.
    assert kinds - queued <= {"EmailReceived", "Task"}
