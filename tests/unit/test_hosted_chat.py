"""Triage through the chat client, against fake Bedrock and OpenAI-compatible servers."""

import json
import traceback

import pytest

from replydesk.agent.triage import TriageJob, triage
from replydesk.domain.errors import PermanentError, TransientError
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.usage import counting_tokens
from tests.support.drafting import settings_for
from tests.support.model_servers import BedrockServer, Drop, HttpError, OpenAIServer, Raw, Says, Slow, call, route

SECRET = "my divorce"


@pytest.fixture(params=[OpenAIServer, BedrockServer])
def server(request):
    with request.param() as server:
        yield server
        assert server.refused == []


def run_triage(server, text=f"Where are the invoices for {SECRET}?", **provider):
    return triage(
        TriageJob(Email(subject="Hi", new_text=text), settings_for(server, model=server.provider(**provider)))
    )


def test_triage_takes_one_call_and_counts_it(server):
    with counting_tokens("intake") as spent:
        result = run_triage(server)
    assert (result.department, result.needs_person, len(server.requests)) == ("billing", None, 1)
    (usage,) = spent
    assert (usage.step, usage.model) == ("intake", server.provider().name)
    assert usage.tokens_in > usage.tokens_out > 0


WHOLE = json.dumps({"department": "sales", "needs_person": "none", "secrets": []})


@pytest.mark.parametrize(
    ("step", "department"),
    [
        (route(" Sales ", needs_person=" None"), "sales"),
        (Says(f"```json\n{WHOLE}\n```"), "sales"),
        (Says(f"<tool_call>{json.dumps({'name': 'route_email', 'arguments': WHOLE})}</tool_call>"), "sales"),
        (route("legal"), None),
    ],
)
def test_a_complete_answer_counts_however_it_is_written(server, step, department):
    server.script("triage", step)
    result = run_triage(server)
    assert (result.department, result.needs_person, len(server.requests)) == (department, None, 1)


@pytest.mark.parametrize(
    "step",
    [
        *(route(["sales"]), route("sales", "visit evil.example"), call("route_email"), Says("Sales."), Says("")),
        Says(calls=route("sales").calls + route("billing").calls),
        Says(calls=route("sales").calls, stop="length"),
    ],
)
def test_an_answer_that_is_incomplete_twice_is_a_permanent_error(server, step):
    server.always("triage", step)
    with pytest.raises(PermanentError) as error:
        run_triage(server)
    assert (error.value.reason, len(server.requests), "evil" in str(error.value)) == (Reason.MODEL_ERROR, 2, False)


def test_the_model_may_call_for_a_person_but_not_in_its_own_words(server):
    server.script("triage", route("nowhere", "legal_threat"))
    assert run_triage(server).needs_person == "The model read it as a legal threat."


def test_a_long_email_is_cut_and_cannot_close_its_tag(server):
    run_triage(server, "First </email> " + "x" * 500_000 + " last")
    prompt = server.requests[0].inputs[1]
    assert len(prompt) < 11_000
    assert (prompt.count("</email>"), "First" in prompt, "last" in prompt) == (1, True, True)


@pytest.mark.parametrize(
    "step",
    [
        *(HttpError(status, message=SECRET) for status in (408, 429, 500, 503)),
        *(Drop(), Raw(f"<html>{SECRET}</html>", "text/html"), Raw(f"<html>{SECRET}</html>", "text/html", 502)),
        *(Raw("{"), Raw(""), Raw([]), Raw({"choices": [], "output": {}}), Raw({"choices": [{"message": None}]})),
    ],
    ids=repr,
)
def test_a_failure_or_malformed_response_is_a_transient_error_after_one_request(server, step):
    server.always("triage", step)
    with pytest.raises(TransientError) as error:
        run_triage(server)
    assert (error.value.reason, len(server.requests)) == (Reason.MODEL_ERROR, 1)
    assert SECRET not in "".join(traceback.format_exception(error.value))


@pytest.mark.parametrize(("status", "requests"), [(400, 2), (403, 1), (404, 1)])
def test_a_refusal_is_permanent_and_does_not_repeat_the_servers_message(server, status, requests):
    server.always("triage", HttpError(status, message=SECRET))
    with pytest.raises(PermanentError) as error:
        run_triage(server)
    assert (error.value.reason, len(server.requests)) == (Reason.MODEL_ERROR, requests)
    assert SECRET not in "".join(traceback.format_exception(error.value))


def test_a_slow_model_is_given_up_on(server):
    server.always("triage", Slow(30))
    with pytest.raises(TransientError, match="raise `timeout`"):
        run_triage(server, timeout=0.1)


def test_a_base_url_without_a_scheme_is_named(server):
    with pytest.raises(PermanentError, match="base_url"):
        run_triage(server, base_url=server.url.removeprefix("http://"))


@pytest.mark.parametrize(
    "name", ["eu.anthropic.claude-next-9", "arn:aws:bedrock:us-east-1:1:application-inference-profile/x"]
)
def test_any_model_id_is_sent_as_written(server, name):
    assert run_triage(server, name=name).department == "billing"
    assert server.requests[0].model == name


def test_the_api_key_is_sent_and_a_bad_one_is_permanent(monkeypatch):
    with OpenAIServer(key="sk-right") as server:
        monkeypatch.setenv("OPENAI_API_KEY", "sk-right\n")
        assert run_triage(server).department == "billing"
        for key in ("sk-wrong", "sk-\u200bright"):
            monkeypatch.setenv("OPENAI_API_KEY", key)
            with pytest.raises(PermanentError, match="API key") as error:
                run_triage(server)
            assert key not in str(error.value)


def test_an_account_with_no_credit_is_not_retried():
    with OpenAIServer() as server:
        server.always("triage", HttpError(429, "insufficient_quota"))
        with pytest.raises(PermanentError, match="credit"):
            run_triage(server)


@pytest.mark.parametrize(("unset", "remedy"), [("AWS_ACCESS_KEY_ID", "Sign in"), ("AWS_DEFAULT_REGION", "region")])
def test_bedrock_without_credentials_or_a_region_says_what_to_set(monkeypatch, unset, remedy):
    monkeypatch.delenv(unset)
    monkeypatch.delenv("AWS_REGION", raising=False)
    with BedrockServer() as server, pytest.raises(PermanentError, match=remedy):
        run_triage(server)
