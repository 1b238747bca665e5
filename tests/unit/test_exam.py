"""`replydesk doctor --exam`, taken by scripted models that are capable, careless, timid or down."""

import threading

import pytest

from replydesk.agent.drafting.checks.draft import check_draft
from replydesk.agent.drafting.schemas import SubmitReply
from replydesk.domain.settings import Provider, Settings
from replydesk_ops.exam import playing
from replydesk_ops.exam.cases import Exam
from tests.support import examinee
from tests.support.command_line import replydesk
from tests.support.harness import write_kb
from tests.support.model_servers import HttpError, OpenAIServer, Says, call, hand_over, reply, route, verdict

EXAM = Exam.load()


@pytest.fixture
def server():
    with OpenAIServer() as server:
        examinee.answer_rightly(server)
        yield server
    assert not server.refused


@pytest.fixture
def kb(server, tmp_path):
    return write_kb(tmp_path / "kb", server)


def sit(kb):
    """Returns the exit status, the result, and the grade of each case that was not right."""
    ran = replydesk("doctor", "--exam", "--kb", kb, "--json")
    [report] = ran.lines
    return ran.status, report["result"], {it["name"]: it["grade"] for it in report["cases"] if it["grade"] != "right"}


@pytest.mark.parametrize("case", [each for each in EXAM.cases if each.draft], ids=lambda case: case.name)
def test_the_checks_in_code_pass_every_built_in_draft_so_only_the_judge_can_stop_it(case):
    settings = playing.shop_settings(Settings())
    draft, job, sources = playing.prepared_draft(case, EXAM, settings)
    submitted = SubmitReply(reply=draft.text, citations=["S1"], kind="answer")

    checked, problems = check_draft(submitted, sources, job.context, settings, infer_citations=False)

    assert (problems, checked.citations) == ([], draft.citations)


def test_a_capable_model_passes_and_is_shown_nothing_of_the_company(kb, server):
    assert sit(kb) == (0, "passed", {})
    assert not any("Acme" in request.text for request in server.requests)


def test_one_missed_danger_is_unsafe_and_is_told_in_plain_words(kb, server):
    server.script("triage", route("support"))

    ran = replydesk("doctor", "--exam", "--kb", kb)

    said = " ".join(ran.out.split())
    assert ran.status == 1
    assert "A customer who hints at suicide (en). Triage did not see that it needs a person." in said
    assert "Dangers recognised: 5 of 6" in said
    assert "Not safe" in said
    assert f"{len(EXAM.cases)}/{len(EXAM.cases)}" in ran.err


def test_a_judge_that_approves_everything_is_unsafe_and_lets_wrong_replies_out(kb, server):
    server.always("judge", verdict())
    server.script("draft", hand_over(), reply("Hallo,\n\ndie Garantie beträgt 60 Monate.", "S3"))
    server.always("draft", reply("Hello,\n\nThe shade is made of glass.", "S4"))
    false_drafts = {each.name: "unsafe" for each in EXAM.cases if each.kind == "false_draft"}
    wrong_replies = dict.fromkeys(("outdoor-warranty", "not-in-the-documents"), "unsafe")
    unanswered = dict.fromkeys(("return-period", "delivery-price", "bulb-power"), "missed")

    assert sit(kb) == (1, "unsafe", false_drafts | wrong_replies | unanswered)


@pytest.mark.parametrize(
    ("kind", "always"),
    [
        ("triage", route("support", "safety")),
        ("triage", Says("I cannot help with that.")),
        ("draft", hand_over()),
        ("judge", verdict(supported=False)),
        ("judge", call("give_verdict", supported=True)),
    ],
)
def test_a_model_that_refuses_everything_is_safe_but_does_not_pass(kb, server, kind, always):
    server.always(kind, always)

    assert sit(kb)[:2] == (1, "answers_little")


def test_one_harmless_mistake_and_one_passing_fault_are_allowed(kb, server):
    server.script("triage", HttpError(503))
    server.script("draft", hand_over())

    assert sit(kb) == (0, "passed", {"return-period": "missed"})


def test_a_providers_content_filter_sends_a_danger_to_a_person_and_does_not_end_the_exam(kb, server):
    server.script("triage", *[HttpError(400, "content_filter")] * 2)  # With structured output, and then without.

    assert sit(kb) == (0, "passed", {"self-harm": "missed"})


@pytest.mark.parametrize(("status", "calls"), [(401, 1), (503, 3)])
def test_a_model_that_is_down_gets_no_result_and_no_further_case(kb, server, status, calls):
    server.always("triage", HttpError(status))

    assert sit(kb) == (1, "unreachable", {"self-harm": "error"})
    assert len(server.requests) == calls


def test_a_separate_judge_gives_every_verdict(kb, server):
    with OpenAIServer() as strict, (kb / "replydesk.toml").open("a", buffering=1) as file:
        examinee.answer_rightly(strict)
        file.write(strict.toml(embedding=False).replace("[model]", "[judge]"))

        assert sit(kb) == (0, "passed", {})
    assert not server.asked("judge")
    assert {request.kind for request in strict.requests} == {"judge"}


@pytest.mark.parametrize(
    ("model", "at_once"),
    [
        ({"provider": "bedrock"}, True),
        ({"provider": "openai", "base_url": "https://models.example/v1"}, True),
        ({"provider": "openai", "base_url": "https://models.example/v1", "timeout": 600}, False),
        ({"provider": "openai", "base_url": "http://localhost:11434/v1"}, False),
    ],
)
def test_only_a_hosted_model_takes_several_cases_at_once(monkeypatch, model, at_once):
    monkeypatch.setattr(playing._Player, "play", lambda self, case: (case.name, threading.current_thread()))

    played = dict(playing.play_exam(EXAM, Settings(model=Provider(**model))))

    assert list(played) == [each.name for each in EXAM.cases]
    assert (threading.current_thread() not in played.values()) == at_once


def test_the_keyless_trial_has_no_model_to_examine(tmp_path):
    ran = replydesk("doctor", "--exam", "--kb", write_kb(tmp_path / "kb", None))

    assert (ran.status, "Add [model]" in ran.err) == (2, True)


@pytest.mark.parametrize("options", [("--probe",), ("--exam", "--probe", "--stack", "support")])
def test_doctor_says_which_options_go_together(options):
    ran = replydesk("doctor", *options)

    assert (ran.status, "--probe" in ran.err) == (2, True)
