"""Tests a first deploy to a new account: SES's low rates, an embedder's quota, `doctor`'s model check and `init`."""

from contextlib import nullcontext
from io import BytesIO
from types import SimpleNamespace

import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ClientError
from urllib3 import HTTPResponse

from replydesk.domain.errors import UserError
from replydesk.domain.settings import Settings
from replydesk.llm.embedding import make_embedder
from replydesk.runtime.wiring import client_factory, dummy_session
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.ingest.vectors import CachingEmbedder
from replydesk_admin.progress import SILENT
from replydesk_ops.deploy import model_checks
from tests.support.command_line import replydesk
from tests.support.model_servers import BedrockServer, HttpError, OpenAIServer, Says, call
from tests.support.openai_wire import GeminiServer


@pytest.fixture
def sleeps(monkeypatch):
    monkeypatch.setattr("time.sleep", (slept := []).append)
    return slept


@pytest.mark.parametrize("status", [429, 500])
def test_ses_calls_are_retried_but_sending_never_is(sleeps, status):
    ses, made = client_factory(dummy_session(), "http://127.0.0.1:1")("sesv2"), []

    def refuse(request, event_name, **_):
        made.append(event_name.rpartition(".")[2])
        body = HTTPResponse(BytesIO(b"{}"), preload_content=False)
        return AWSResponse(request.url, status, {"x-amzn-ErrorType": "TooManyRequestsException"}, body)

    ses.meta.events.register("before-send", refuse)
    for ask in (ses.get_account, lambda: ses.send_email(Content={"Raw": {"Data": b"Subject: x"}})):
        with pytest.raises(ClientError):
            ask()
    assert made == ["GetAccount"] * 6 + ["SendEmail"]


def test_a_build_waits_out_a_minute_of_throttling_and_embeds_nothing_twice(sleeps, tmp_path):
    with BedrockServer() as server:
        server.script("embed", None, None)
        server.always("embed", lambda request: HttpError(429) if sum(sleeps) < 61 else None)
        provider = server.provider(embedding=True)
        rows = CachingEmbedder(make_embedder(provider), provider, tmp_path, SILENT).embed(["one", "two", "three"], "")
    assert len(rows) == 3
    assert [request.text for request in server.requests].count("one") == 1


def run_model_check(server):
    services = SimpleNamespace(live_settings=lambda: Settings(model=server.provider()))
    return model_checks.model(SimpleNamespace(services=services, api_key=nullcontext))


@pytest.mark.parametrize("kind", [GeminiServer, BedrockServer])
def test_doctor_tries_a_second_turn_and_shows_what_the_service_said(kind, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    with kind() as server:
        server.script("draft", call("todays_word"), Says("Heliotrope."))
        assert (run_model_check(server).status, len(server.requests)) == ("ok", 2)
        server.script("draft", call("todays_word"), HttpError(400, message="No second turns for sk-secret"))
        with pytest.raises(UserError, match=r"The service said: .*No second turns for \[the key\]"):
            run_model_check(server)


def test_doctor_with_no_stack_checks_the_folder(tmp_path):
    settings = tmp_path / "replydesk.toml"
    settings.write_text("")
    (tmp_path / "support").mkdir()
    keyless = replydesk("doctor", "--kb", tmp_path)
    assert (keyless.status, "nothing to check" in keyless.err) == (0, True)

    with OpenAIServer() as server:
        provider = server.provider()
        model = f'[model]\nprovider = "openai"\nname = "{provider.name}"\nbase_url = "{provider.base_url}"\n'
        settings.write_text(f'{model}[connectors.billing]\nkind = "stripe"\nbase_url = "{provider.base_url}"\n')
        server.always("draft", HttpError(400, message="No such model"))
        ran = replydesk("doctor", "--kb", tmp_path, "--json")
    found = {line["check"]: line for line in ran.lines}
    assert (ran.status, [line["status"] for line in found.values()]) == (1, ["fail", "skip", "skip", "fail"])
    assert "No such model" in str(found["model"])
    assert found["connectors"]["remedy"] == "Set REPLYDESK_SECRET_BILLING."


def test_doctor_asks_the_judge_for_an_answer_and_hides_its_key(monkeypatch):
    monkeypatch.setenv("REPLYDESK_JUDGE_API_KEY", "sk-judge")
    with OpenAIServer(key="sk-judge") as server:
        services = SimpleNamespace(live_settings=lambda: Settings(judge=server.provider()))
        deployment = SimpleNamespace(services=services, api_key=nullcontext)
        server.script("draft", call("give_answer", ready=True), Says("Hm."), Says("Hm."))
        assert [model_checks.judge(deployment).status for _ in range(2)] == ["ok", "fail"]
        server.script("draft", HttpError(403, message="Not for sk-judge"))
        with pytest.raises(UserError, match=r"REPLYDESK_JUDGE_API_KEY.*Not for \[the key\]"):
            model_checks.judge(deployment)


def test_doctor_names_the_flags_that_a_server_needs_for_tools():
    with OpenAIServer() as server:
        server.script("draft", Says("I have no tools."))
        finding = run_model_check(server)
    assert (finding.status, "--enable-auto-tool-choice" in finding.remedy) == ("warn", True)


@pytest.mark.parametrize(
    ("service", "provider", "url"),
    [("ollama", "openai", "http://localhost:11434/v1"), ("openai", "openai", None), ("bedrock", "bedrock", None)],
)
def test_init_writes_the_chosen_providers_model_settings(tmp_path, service, provider, url):
    assert replydesk("init", tmp_path / "kb", "--model", service).status == 0
    settings = load_settings(tmp_path / "kb")
    assert {(each.provider, each.base_url) for each in (settings.model, settings.embedding)} == {(provider, url)}
    assert provider == "bedrock" or (settings.model.name and settings.embedding.name)
    assert (settings.company, len(settings.departments)) == ("Fernway", 3)


@pytest.mark.parametrize("command", [(), ("receive",), ("threads", "list"), ("kb", "search")])
def test_help_shows_no_python_type(command):
    shown = replydesk(*command, "--help").out
    assert "--help" in shown
    assert not [name for name in ("<bool>", "<int", "<str>", "<list") if name in shown]
