"""A team's stored notes, answers, users and actions open whole, and the work that was queued is finished."""

import json
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import pytest

from replydesk.domain import events, tasks
from replydesk_admin.operate import (
    access,
    answers,
    assistance,
    audit,
    citations,
    customer_panel,
    incidents,
    preview_results,
    previews,
    quality,
    ratings,
    reports,
    reruns,
    reviews,
    running_actions,
    saved_cases,
    settings_changes,
    suggestions,
    thread_lists,
    threads,
    topics,
)
from replydesk_admin.operate.actions import list_actions
from replydesk_admin.operate.inbox import InboxSelection, list_inbox
from replydesk_admin.operate.stats import stats
from replydesk_ops.local.stack import open_stack
from tests.formats.test_formats import QUEUE_ARCHIVES, an_hour_later, unpacked
from tests.formats.write_workspace import BEES, HONEY, KIM, LEE, REMOVED, script
from tests.support import fake_actions, outage
from tests.support.harness import Clock, Harness, body, ending, parsed, write_kb
from tests.support.model_servers import OpenAIServer

ARCHIVES = sorted(Path(__file__).parent.glob("format-*-workspace.tar.xz"))
SINCE_FORMAT_5 = [archive for archive in ARCHIVES if archive.name >= "format-5"]
"""These also hold settings, ratings, incidents, previews and the actions that staff ran."""

QUEUED_MAIL = [
    ("approved", "Re: Question"),
    ("written", "Re: Question"),
    ("support", "[Still yours to answer] Question"),
]
QUEUED_MAIL_SINCE_FORMAT_5 = [
    ("clearing", "Re: Request"),
    ("resolved", "Re: Request"),
    ("billing", "[Rated not helpful] Request"),
    ("lee", "[Assigned to you] Request"),
    ("support", "[Weekly] A week"),
]


@contextmanager
def opened(archive, home):
    facts, clock = unpacked(archive, home), an_hour_later()
    with OpenAIServer() as models, open_stack(home, clock) as stack:
        script(models)
        # The stored releases have the URL of the model server that built them, so point them at this test's server.
        moved = "UPDATE objects SET data = CAST(replace(data, ?, ?) AS BLOB) WHERE key LIKE '%.json'"
        stack.aws.journal.execute(moved, facts["model url"], models.url)
        stack.services.tools_file = write_kb(home.parent / "kb", models, fake_actions.RULES) / "tools.py"
        yield Harness(stack, clock, None, models), facts


def calls(services, status=None):
    return sorted(f"{action.arguments['order']} {action.status}" for action in list_actions(services, status))


def customers(rows):
    return sorted(row.customer.partition("@")[0] for row in rows)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_workspace_opens_and_its_work_carries_on(archive, home):
    is_recent = archive in SINCE_FORMAT_5
    ran_by_staff = ["E done", "F done", "G done"] if is_recent else []
    with opened(archive, home) as (harness, facts):
        stack, services, ids = harness.stack, harness.services, facts["emails"]

        assert access.authenticate_session(services, facts["session"]) == (KIM, "admin", False)
        assert access.authenticate_token(services, facts["token"]) == ("token:crm", "agent", True)
        assert [entry.did for entry in audit.list_entries(services)] == ["users add"]
        assert calls(services, "done") == ["A done", *ran_by_staff[:2]]
        assert calls(services)[:3] == ["A done", "B proposed", "C proposed"]
        assert customers(list_inbox(services, InboxSelection(KIM))) == ["noted"]
        noted = threads.show_thread(services, harness.thread(ids["noted"]).thread_id)
        assert [activity.text for activity in noted.activity] == ["Asked marketing.", KIM]
        assert len(services.contexts.of(services.runs.get(ids["large"])).email.text) > 30_000
        assert [each.answer for each in suggestions.list_suggestions(services)] == [BEES]

        before = len(harness.sent())
        harness.settle()
        assert not any(map(harness.dead_letters, stack.lambdas.functions))
        sent = [(mail.to[0].partition("@")[0], parsed(mail)["Subject"]) for mail in harness.sent()[before:]]
        assert sorted(sent) == sorted(QUEUED_MAIL + (QUEUED_MAIL_SINCE_FORMAT_5 if is_recent else []))
        assert "Not this year." in body(harness.sent()[before + sent.index(("written", "Re: Question"))])
        assert all("Visa" in reruns.find_rerun(services, ids[name]).new.draft for name in ("rerun", "redrafted"))
        assert [each.live for each in answers.list_answers(services)] == [True, True]
        assert "sales/mistake.md" not in [each.document for each in citations.list_documents(services)]
        assert len(list(suggestions.list_suggestions(services))) == 3

        reviews.submit_review(services, ids["waiting"], "approve", KIM)
        harness.ask("Yes, please.", sender="asked@customer.example", cites=[facts["confirmation"]])
        made = sorted(call["order"] for call in fake_actions.calls_made(services))
        assert made == ["B", "C", "D", *(["G"] if is_recent else [])]
        assert calls(services) == ["A done", "B done", "C done", "D done", *ran_by_staff]
        assert customers(thread_lists.list_threads(services, thread_lists.Filter("open", search="question"))) == [
            "released"
        ]
        resent = {"resend_receipt": {"done": 3}} if is_recent else {}
        assert stats(services).actions == {"refund_order": {"done": 2}, "cancel_order": {"done": 2}} | resent


@pytest.mark.parametrize("archive", SINCE_FORMAT_5, ids=lambda archive: archive.name)
def test_settings_feedback_and_staffs_work_open_whole(archive, home):
    with opened(archive, home) as (harness, facts):
        services, ids = harness.services, facts["emails"]
        period = reports.choose_period(services, days=7)

        history = [(each.number, each.by, each.settings[0].new) for each in services.inputs.settings_changes()]
        assert history == [(3, KIM, "Be brief."), (2, KIM, "Acme support"), (1, KIM, "The Acme team")]
        assert services.live_settings().signature == "Acme support"
        assert services.live_settings().connectors["shop"].calls["get_parcel"].request == "GET /parcels/{parcel}"
        assert services.access.was_removed(REMOVED)
        assert [(each.name, each.threads) for each in topics.list_topics(services, period)] == [("Syncing", 4)]

        rating = services.tickets.get(harness.thread(ids["rated"]).thread_id).rating
        assert (rating.helpful, rating.comment) == (True, "Quick.")
        assert ratings.find_rated_email(services, facts["rating token"]).email_id == ids["rated"]
        [check] = quality.list_checks(services, period)
        assert (check.email_id, check.is_right, check.note, check.sampled) == (ids["rated"], True, "Good.", True)
        assert b"Billing page" in saved_cases.cases_file(saved_cases.list_cases(services))

        [snoozed] = list_inbox(services, InboxSelection(view="snoozed"))
        assert (customers([snoozed]), list(snoozed.tags)) == (["snoozed"], ["vip"])
        assert assistance.find_draft(services, snoozed.thread_id, KIM).text == HONEY
        preview = preview_results.preview_report(services, previews.find_preview(services, facts["preview"]))
        assert (preview.status, preview.differences["outcome"]) == ("done", 1)
        cleared = incidents.show_incident(services, facts["incidents"]["cleared"])
        assert (cleared.status, cleared.all_clear, cleared.progress.sent) == ("resolved", outage.ALL_CLEAR, 1)

        harness.clock.advance(days=1)
        assert "snoozed" in customers(list_inbox(services, InboxSelection()))


@pytest.mark.parametrize("archive", SINCE_FORMAT_5, ids=lambda archive: archive.name)
def test_what_staff_were_waiting_for_is_finished_and_their_settings_and_incidents_carry_on(archive, home):
    with opened(archive, home) as (harness, facts):
        # Work that somebody waits for is soon given up, so this home is opened a minute after it was written.
        harness.clock.time = Clock().time + timedelta(minutes=17)
        services, ids = harness.services, facts["emails"]
        thread_id = harness.thread(ids["unhelped"]).thread_id
        harness.settle()

        assert [assistance.find_draft(services, thread_id, person).text for person in (KIM, LEE)] == [HONEY, HONEY]
        looked_up = customer_panel.find_look_ups(services, thread_id, KIM, facts["look-up"])
        assert (looked_up.finished, looked_up.problem) == (True, None)
        checked = running_actions.find_check(services, thread_id, KIM, facts["check"])
        assert checked.summary == 'Resend receipt: order "H"'
        for try_id in facts["tries"]:
            tried = preview_results.tried_email(
                services, previews.find_tried_email(services, try_id, KIM, is_admin=True)
            )
            assert "Visa" in tried.prediction.reply
        for name in ("ending", "confirmed"):
            [run_id] = harness.thread(ids[name]).staff_actions
            assert harness.ending(run_id) == ("staff", "action_done")

        assert services.live_settings().guidance == "Be brief."
        settings_changes.undo_change(services, 2, KIM)
        harness.settle()
        assert services.live_settings().signature == "The Acme team"

        assert ending(harness.ask(outage.SYNC)) == ("replied", "incident")
        incidents.resolve_incident(services, facts["incidents"]["affected"], KIM, outage.ALL_CLEAR)
        harness.settle()
        cleared = [mail.to[0].partition("@")[0] for mail in harness.sent("reply") if outage.ALL_CLEAR in body(mail)]
        assert sorted(cleared) == ["affected", "ana", "cleared", "clearing", "resolved"]


def test_the_newest_homes_hold_a_queued_event_of_every_type(tmp_path):
    queued = set()
    for archive in (QUEUE_ARCHIVES[-1], ARCHIVES[-1]):
        unpacked(archive, tmp_path / archive.name)
        with open_stack(tmp_path / archive.name) as stack:
            queued |= {json.loads(text).get("type") for (text,) in stack.aws.journal.rows("SELECT body FROM messages")}
    kinds = {kind.KIND for module in (events, tasks) for kind in vars(module).values() if getattr(kind, "step", None)}
    # EmailReceived is queued as SES's own notification, and the other two are only base classes.
    assert kinds - queued <= {"EmailReceived", "Task", "StaffAsked"}


@pytest.mark.parametrize("name", ["format-3b-workspace", "format-3b-queues"])
def test_mail_from_before_the_database_is_searched_and_reported_on_and_its_summaries_are_deleted(name, home):
    with opened(Path(__file__).with_name(f"{name}.tar.xz"), home) as (harness, facts):
        services, journal = harness.services, harness.stack.aws.journal
        summaries = """SELECT key FROM (SELECT key FROM objects UNION SELECT key FROM items)
            WHERE key LIKE '%ledger%' OR key LIKE '%directory%'"""
        harness.stack.sweep()

        found = thread_lists.list_threads(services, thread_lists.Filter(search="beekeeping"))
        assert harness.thread(facts["emails"].get("noted") or facts["emails"]["handed"]).thread_id in {
            thread.thread_id for thread in found
        }
        [(stored,)] = journal.rows("SELECT count(*) FROM items WHERE key LIKE 'thread#%'")
        assert reports.report(services, reports.choose_period(services, days=7)).current.threads == stored
        assert not journal.rows(summaries)


@pytest.mark.parametrize("archive", [each for each in ARCHIVES if each.name >= "format-6"], ids=lambda each: each.name)
def test_a_passed_exam_is_still_recorded(archive, home):
    with opened(archive, home) as (harness, _):
        exams = harness.services.exams.get()

    assert (exams.stack, [each.result for each in exams.results]) == ("support", ["passed"])
