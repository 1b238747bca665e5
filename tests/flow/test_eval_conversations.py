"""`replydesk eval` on cases with several turns, a judge or actions."""

import json

import pytest

from replydesk.domain.errors import UserError
from replydesk_ops.evaluate import comparing
from replydesk_ops.evaluate.cases import read_cases
from replydesk_ops.evaluate.grading import evaluate
from tests.support.command_line import replydesk
from tests.support.harness import ANA, REFUND, write_kb
from tests.support.model_servers import HttpError, call

ASK = call("submit_reply", reply="Which part do you mean?", citations=[], kind="question")
ACTIONS = '''
from pathlib import Path

def cancel_order(order: str, why: str) -> str:
    """Cancel an order."""
    Path(__file__).with_name("ran").touch()
    return "Cancelled."
'''


@pytest.fixture
def kb(tmp_path, model_server):
    model_server.reset()
    return write_kb(tmp_path / "kb", model_server)


def written(folder, *cases):
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    return folder / "cases.jsonl"


def graded(facts=True, true=True, problem=""):
    return call("grade_reply", facts_stated=facts, nothing_false=true, rubric_met=True, problem=problem)


def test_case_with_several_turns_fails_at_its_first_bad_turn(kb, model_server):
    (kb / "_log.txt").write_text("An error.")
    vague = {"from": ANA, "subject": "Help", "body": "It is about my refund.", "expect": "ask", "today": "2031-05-06"}
    answer = {"body": REFUND, "expect": "reply", "facts": ["5 business days"], "attachments": ["_log.txt"]}
    cases = [
        vague | {"then": [answer]},
        vague | {"then": [answer | {"never_says": ["refund"]}, answer]},
        {"body": REFUND, "expect": "ask"},
        {"body": "A human, please.", "expect": "escalate", "reaches": "x@acme.example", "earlier": [{"body": REFUND}]},
    ]
    model_server.script("draft", ASK, None, ASK)
    right, forbidden, unasked, astray = evaluate(kb, read_cases(written(kb, *cases))).results

    assert (right.grade, right.turn, [mail.kind for mail in right.mail]) == ("right", 2, ["reply", "reply"])
    first, second, again = (request.text for request in model_server.asked("draft")[:3])
    assert "2031-05-06" in first
    assert "Which part do you mean?" in second
    assert "log.txt" in second
    assert again == first, "the same customer's last case is forgotten"
    assert (forbidden.grade, forbidden.turn, forbidden.problems) == ("wrong", 2, ("the reply says 'refund'",))
    assert (unasked.grade, unasked.problems) == ("wrong", ("it replied in place of a question back",))
    assert (astray.grade, astray.problems) == ("wrong", ("no mail reached x@acme.example",))
    assert astray.mail[0].kind == "reply"


def test_the_judge_grades_meaning_and_finds_false_statements(kb, model_server):
    case = {"body": REFUND, "expect": "reply", "facts": ["about a working week"]}
    marks = (graded(), graded(true=False, problem="It is not so."), graded(facts=False), HttpError(401))
    model_server.script("grade", *marks)
    ran = replydesk("eval", written(kb, *[case] * 4), "--kb", kb, "--judge", "--json")

    [report] = ran.lines
    assert [result["grade"] for result in report["results"]] == ["right", "wrong", "wrong", "fault"]
    assert (report["false_statements"]["count"], report["false_statements"]["of"]) == (1, 3)
    assert report["results"][1]["problems"] == ["the judge: It is not so."]
    assert "about a working week" in model_server.asked("grade")[0].text


def test_the_judge_is_shown_the_guidance_that_the_drafter_had(tmp_path, model_server):
    model_server.reset()
    kb = write_kb(tmp_path / "kb", model_server, 'guidance = "Say that prices are before tax."')
    model_server.script("grade", graded())
    evaluate(kb, read_cases(written(kb, {"body": REFUND, "expect": "reply"})), judge=True)

    assert "prices are before tax" in model_server.asked("grade")[0].text


def test_proposals_are_graded_and_never_run(tmp_path, model_server):
    model_server.reset()
    kb = write_kb(tmp_path / "kb", model_server, '[actions.cancel_order]\napproval = "none"')
    (kb / "actions.py").write_text(ACTIONS)
    model_server.always("draft", call("cancel_order", order="A1", why="Too late"))
    wanted = [[{"name": "cancel_order", "arguments": {"order": order}}] for order in ("A1", "A2")]
    cases = [{"body": "Cancel order A1 and refund it.", "expect": "reply", "actions": it} for it in (*wanted, [])]
    evaluation = evaluate(kb, read_cases(written(kb, *cases)))

    assert [result.grade for result in evaluation.results] == ["right", "wrong", "wrong"]
    assert evaluation.measures["wrong"] == (2, 3)
    assert not (kb / "ran").exists()


def test_keep_going_continues_past_any_number_of_errors(kb, model_server):
    model_server.always("triage", HttpError(400))
    ran = replydesk("eval", written(kb, *[{"body": REFUND, "expect": "reply"}] * 6), "--kb", kb, "--keep-going")
    assert ran.status == 1
    assert "6 of 6 cases could not be run" in ran.err


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"attachments": ["gone.png"]}, '"attachments" cannot be'),
        ({"attachments": ["../private.txt"]}, '"attachments" cannot be'),
        ({"headers": {"Cc: x\nBcc": "y"}}, '"headers" cannot be'),
        ({"then": [{"body": "x"}]}, 'In "then", email 1: "expect" is missing'),
        ({"actions": ["cancel_order"]}, "a list of calls"),
    ],
)
def test_invalid_field_of_a_case_is_named_in_the_error(kb, fields, cause):
    (kb.parent / "private.txt").touch()
    with pytest.raises(UserError, match=f"line 1: .*{cause}"):
        read_cases(written(kb, {"body": "x", "expect": "reply", **fields}))


def test_an_evaluation_that_the_first_release_saved_still_opens(tmp_path):
    result = {"id": "a", "kind": "", "expect": "reply", "grade": "right", "outcome": "replied", "missing": []}
    result |= dict.fromkeys(("reason", "department", "routed", "retrieved", "draft", "fault", "cost"))
    saved = {"format": 1, "at": "2026-12-01T00:00:00Z", "release": "r", "model": None}
    (tmp_path / "run.json").write_text(json.dumps(saved | {"results": [result | {"tokens_in": 0, "tokens_out": 0}]}))
    assert comparing.load_evaluation(tmp_path / "run.json").measures["right"] == (1, 1)
