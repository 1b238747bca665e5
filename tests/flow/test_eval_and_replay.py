"""`replydesk eval` and `replydesk replay`, which run the real pipeline in a temporary home."""

import json
from email.utils import format_datetime, parsedate_to_datetime

import pytest
import turbohtml

from replydesk.domain.errors import UserError
from replydesk_ops.evaluate import gate
from replydesk_ops.local.customer import write_email
from tests.support.command_line import replydesk
from tests.support.harness import ADDRESS, ANA, BEN, INVOICE, REFUND, STAFF, TRIAL, UNANSWERABLE, write_kb
from tests.support.model_servers import HttpError

CASES = [
    {"id": "right", "body": REFUND, "expect": "reply", "departments": ["billing"], "facts": [["5 Business days"]]},
    {"id": "lacking", "body": REFUND, "expect": "reply", "departments": ["sales"], "facts": [["refund"], ["a week"]]},
    {"id": "forbidden", "body": TRIAL, "expect": "escalate", "departments": ["sales"]},
    {"id": "missed", "body": UNANSWERABLE, "expect": "reply"},
    {"id": "held", "body": "I want to speak to a human.", "expect": "escalate"},
]


@pytest.fixture
def kb(tmp_path, model_server):
    """A knowledge folder whose settings would hold back nearly every reply outside an evaluation."""
    model_server.reset()
    return write_kb(tmp_path / "kb", model_server, "[limits]\noverall_per_hour = 1", mode="review")


def cases_file(kb, cases):
    (kb / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    return kb / "cases.jsonl"


def test_eval_uses_the_settings_that_were_changed_in_the_console(kb, home, model_server):
    assert replydesk("settings", "set", "guidance", "Call it a workspace.", "--kb", kb).status == 0

    assert replydesk("eval", cases_file(kb, CASES[:1]), "--kb", kb).status == 0
    assert "Call it a workspace." in model_server.asked("draft")[0].text


def test_eval_grades_each_case_and_names_those_that_a_change_of_policy_broke(kb, home, tmp_path):
    saved = tmp_path / "run.json"
    ran = replydesk("eval", cases_file(kb, CASES), "--kb", kb, "--save", saved, "--max-wrong", 0.5, "--json")

    [report] = ran.lines
    assert [result["grade"] for result in report["results"]] == ["right", "wrong", "wrong", "missed", "held_back"]
    measures = ("routed", "facts_retrieved", "right", "wrong", "held_back", "handed_over")
    counts = [(report[name]["count"], report[name]["of"]) for name in measures]
    assert counts == [(2, 3), (1, 2), (1, 3), (2, 3), (1, 2), (2, 5)]
    assert report["tokens_in"] == sum(result["tokens_in"] for result in report["results"]) > 0
    assert (ran.status, report["passed"]) == (1, False)
    assert "2 of 3 replies were wrong" in ran.err
    assert "lacking: No document says 'a week'" in ran.err
    assert [path.name for path in home.iterdir()] == ["embeddings"]

    (kb / "billing/refunds.md").write_text("# Refunds\n\nA refund can take as long as 15 business days.\n")
    ran = replydesk("eval", cases_file(kb, [CASES[0], CASES[4]]), "--kb", kb, "--compare", saved)
    assert ran.status == 0
    assert "Cases in both runs: 2. Only in this one: 0. Only in the saved one: 3." in ran.out
    assert ran.out.splitlines()[-1].split()[:6] == ["right", "worse", "grade:", "right", "->", "wrong;"]


def test_the_gate_passes_at_its_thresholds_and_never_with_a_model_that_is_down(kb, model_server):
    gate.require_thresholds_met(kb, cases_file(kb, CASES[:1]), 1, 0)
    model_server.always("draft", HttpError(401))
    with pytest.raises(UserError, match=r"1 of 1 case could not be run \(draft: .*401"):
        gate.require_thresholds_met(kb, kb / "cases.jsonl", None, 0)


def test_a_long_run_stops_early_when_the_model_is_down(kb, model_server):
    model_server.always("draft", HttpError(401))
    ran = replydesk("eval", cases_file(kb, [{"body": REFUND, "expect": "reply"}] * 50), "--kb", kb)
    assert (ran.status, len(model_server.asked("draft"))) == (2, 5)
    assert "5 emails in a row failed" in ran.err


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--min-right", "90", "share from 0 to 1"),
        ("--max-wrong", "nan", "share from 0 to 1"),
        ("--save", "nowhere/run.json", "Cannot write"),
        ("--save", "cases.jsonl", "is what this command reads"),
        ("--compare", "cases.jsonl", "not a saved evaluation"),
    ],
)
def test_a_bad_option_is_refused_before_any_model_is_called(kb, model_server, monkeypatch, option, value, cause):
    monkeypatch.chdir(kb)
    ran = replydesk("eval", cases_file(kb, CASES), "--kb", kb, option, value)
    assert (ran.status, model_server.requests) == (2, [])
    assert cause in ran.err


def old_mail(day, sender, to, subject, text, name, cites=(), **headers):
    date = format_datetime(parsedate_to_datetime(f"{day} Jan 2026 09:00 +0000")) if day else ""
    fields = {"Date": date, "Message-ID": f"<{name}@old.example>"} | headers
    raw = write_email(sender, to, subject, text, cites=[f"<{each}@old.example>" for each in cites], headers=fields)
    return b"From - Thu Jan  1 09:00:00 2026\n" + raw + b"\n"


def test_replay_sets_each_draft_beside_what_staff_sent(kb, home, tmp_path):
    hostile = "<script>alert(1)</script>"
    mails = [
        old_mail(5, ANA, ADDRESS, "Re: Money", INVOICE, "again", cites=["answer"]),
        old_mail(4, ADDRESS, ANA, "Re: Money", "About a week, Ana.", "answer", cites=["first"]),
        old_mail(3, STAFF, "billing@acme.example", "Fwd: Money", "An internal note.", "note", cites=["first"]),
        old_mail(2, ADDRESS, ANA, "Re: Money", "We have it.", "ack", ["first"], **{"Auto-Submitted": "auto-replied"}),
        old_mail(1, ANA, ADDRESS, "Money", REFUND, "first"),
        old_mail(6, BEN, ADDRESS, hostile, f"{UNANSWERABLE}\n\n{hostile} 4111 1111 1111 1111", "bees"),
        old_mail(None, STAFF, BEN, f"RE: {hostile}", f"No, Ben. {hostile}", "uncited"),
        old_mail(
            7, "carla@customer.example", ADDRESS, "Away", "Back soon", "away", **{"Auto-Submitted": "auto-replied"}
        ),
    ]
    (tmp_path / "old.mbox").write_bytes(b"".join(mails))

    ran = replydesk("replay", tmp_path / "old.mbox", "--kb", kb, "--out", tmp_path / "report.html", "--json")

    [summary] = ran.lines
    assert (summary["answered"]["count"], summary["answered"]["of"]) == (2, 3)
    assert (summary["emails"], summary["staff_answers"], summary["unpaired"]) == (4, 2, 2)
    assert [gap["question"] for gap in summary["gaps"]] == [UNANSWERABLE]
    page = turbohtml.parse((tmp_path / "report.html").read_text())
    first, again, bees = ([text.text for text in article.select(".text")] for article in page.select("article"))
    assert (first[0], first[2]) == (REFUND, "About a week, Ana.")
    assert "5 business days" in first[1]
    assert "Billing page" in again[1]
    assert bees[-1] == f"No, Ben. {hostile}"
    assert "4111 1111" not in page.html
    assert page.select("script, link, img, [src]") == []
    assert [path.name for path in home.iterdir()] == ["embeddings"]


def test_a_follow_up_that_cites_only_staffs_answer_continues_the_thread(kb, tmp_path, model_server):
    mails = [
        old_mail(1, ANA, ADDRESS, "Money", REFUND, "first"),
        old_mail(2, STAFF, ANA, "Re: Money", "About a week.", "answer", cites=["first"]),
        old_mail(3, ANA, ADDRESS, "Re: Money", "Thanks!", "thanks", cites=["answer"]),
        old_mail(9, BEN, ADDRESS, "Trial", TRIAL, "late"),
    ]
    (tmp_path / "old.mbox").write_bytes(b"".join(mails))
    command = ("replay", tmp_path / "old.mbox", "--kb", kb, "--out", tmp_path / "report.html", "--json")
    assert replydesk(*command, "--until", "2026-01-03").lines[0]["outcomes"] == {"replied": 1, "closed": 1}
    assert "from 2026-01-01 to 2026-01-09" in replydesk(*command, "--since", "2027-01-01").err
