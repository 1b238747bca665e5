"""What a team stored in its workspace opens whole, and the work that it had queued is done."""

import json
from pathlib import Path

import pytest

from replydesk.domain import chores, events
from replydesk_admin.operate import access, answers, audit, citations, reruns, reviews, suggestions, threads
from replydesk_admin.operate.actions import list_actions
from replydesk_admin.operate.inbox import Whose, list_inbox
from replydesk_admin.operate.stats import stats
from replydesk_ops.local.stack import open_stack
from tests.formats.test_formats import CAUGHT_AT_WORK, an_hour_later, unpacked
from tests.formats.write_workspace import BEES, KIM, script
from tests.support import acting
from tests.support.model_servers import OpenAIServer
from tests.support.office import Office, body, parsed, write_kb

ARCHIVES = sorted(Path(__file__).parent.glob("format-*-workspace.tar.xz"))


def calls(desk, status=None):
    return sorted(f"{action.arguments['order']} {action.status}" for action in list_actions(desk, status))


def customers(rows):
    return sorted(row.customer.partition("@")[0] for row in rows)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_workspace_opens_and_its_work_carries_on(archive, home, tmp_path):
    facts, clock = unpacked(archive, home), an_hour_later()
    with OpenAIServer() as models, open_stack(home, clock) as stack:
        script(models)
        # The releases name the port that their model server had.
        moved = "UPDATE objects SET data = CAST(replace(data, ?, ?) AS BLOB) WHERE key LIKE '%.json'"
        stack.aws.journal.execute(moved, facts["model url"], models.url)
        office, desk, ids = Office(stack, clock, None, models), stack.desk, facts["emails"]
        desk.tools_file = write_kb(tmp_path / "kb", models, acting.RULES) / "tools.py"

        assert access.holder_of_session(desk, facts["session"]) == (KIM, "admin")
        assert access.holder_of_token(desk, facts["token"]) == ("token:crm", "agent")
        assert [entry.did for entry in audit.entries(desk)] == ["users add"]
        assert (calls(desk, "done"), calls(desk)[:3]) == (["A done"], ["A done", "B proposed", "C proposed"])
        assert customers(list_inbox(desk, Whose(KIM))) == ["noted"]
        noted = threads.show_thread(desk, office.thread(ids["noted"]).thread_id)
        assert [deed.text for deed in noted.activity] == ["Asked marketing.", KIM]
        assert len(desk.dossiers.of(desk.runs.get(ids["large"])).email.text) > 30_000
        assert [each.answer for each in suggestions.list_suggestions(desk)] == [BEES]

        before = len(office.sent())
        office.settle()
        assert not any(map(office.dead_letters, stack.lambdas.functions))
        sent = {mail.to[0].partition("@")[0]: mail for mail in office.sent()[before:]}
        assert (len(office.sent()) - before, sorted(sent)) == (3, ["approved", "support", "written"])
        assert "Not this year." in body(sent["written"])
        assert parsed(sent["support"])["Subject"].startswith("[Still yours to answer]")
        assert all("Visa" in reruns.find_rerun(desk, ids[name]).new.draft for name in ("rerun", "redrafted"))
        assert [each.live for each in answers.list_answers(desk)] == [True, True]
        assert "sales/mistake.md" not in [each.document for each in citations.list_documents(desk)]
        assert len(list(suggestions.list_suggestions(desk))) == 3

        reviews.settle(desk, ids["waiting"], "approve", KIM)
        office.ask("Yes, please.", sender="asked@customer.example", cites=[facts["confirmation"]])
        assert sorted(call["order"] for call in acting.calls_made(desk)) == ["B", "C", "D"]
        assert calls(desk) == ["A done", "B done", "C done", "D done"]
        assert customers(threads.list_threads(desk, threads.Filter("open", search="question"))) == ["released"]
        assert stats(desk).actions == {"refund_order": {"done": 2}, "cancel_order": {"done": 2}}


def test_the_newest_homes_hold_a_queued_event_of_every_type(tmp_path):
    queued = set()
    for archive in (CAUGHT_AT_WORK[-1], ARCHIVES[-1]):
        unpacked(archive, tmp_path / archive.name)
        with open_stack(tmp_path / archive.name) as stack:
            queued |= {json.loads(text).get("type") for (text,) in stack.aws.journal.rows("SELECT body FROM messages")}
    kinds = {name for module in (events, chores) for name, kind in vars(module).items() if getattr(kind, "step", None)}
    # SES queues a notification of its own for the one, and the other is only a base.
    assert kinds - queued <= {"EmailReceived", "Chore"}
