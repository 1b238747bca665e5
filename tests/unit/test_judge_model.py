"""A `[judge]` that is another model than `[model]`: its calls, its key and its cost."""

import json

import pytest

from replydesk.domain.attachments import AttachmentContent, Picture
from replydesk.domain.context import Usage
from replydesk.domain.errors import PermanentError, UserError
from replydesk.domain.settings import Settings
from replydesk.domain.usage import counting_tokens
from replydesk.llm.catalogue import cost
from replydesk.llm.chat import Chat
from replydesk.llm.messages import UserMessage
from replydesk.llm.providers.openai_access import read_api_key
from replydesk_admin.ingest.settings_file import load_settings
from tests.support.drafting import draft, settings_for, turn
from tests.support.files import picture
from tests.support.model_servers import BedrockServer, HttpError, OpenAIServer, Says, reply, verdict

TRIAL = reply("Hello,\n\nThe trial lasts 14 days.", "S2")


@pytest.fixture
def drafter(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-drafter")
    with OpenAIServer(key="sk-drafter") as server:
        server.always("draft", TRIAL)
        yield server


@pytest.mark.parametrize("kind", [OpenAIServer, BedrockServer])
def test_the_judge_gives_the_verdicts_with_its_own_key_and_its_tokens_are_counted_apart(drafter, kind, monkeypatch):
    monkeypatch.setenv("REPLYDESK_JUDGE_API_KEY", "sk-judge")
    with kind(key="sk-judge") as judge, counting_tokens("draft") as spent:
        judge.script("judge", verdict("Not so.", supported=False))
        assert draft(drafter, judge=judge.provider(name="eu.strict")).reason is None
    assert [[each.kind for each in server.requests] for server in (drafter, judge)] == [["draft"] * 2, ["judge"] * 2]
    assert {each.model for each in spent} == {"test-chat", "eu.strict"}


def test_a_judge_on_another_server_is_never_sent_the_drafters_key(drafter):
    with OpenAIServer(key="sk-drafter") as judge, pytest.raises(PermanentError, match="Set REPLYDESK_JUDGE_API_KEY"):
        draft(drafter, judge=judge.provider())


def test_a_judge_on_the_drafters_server_shares_its_key(drafter):
    assert draft(drafter, judge=drafter.provider(name="larger")).reason is None
    assert [each.model for each in drafter.requests] == ["test-chat", "larger"]


def test_on_a_stack_the_judges_key_comes_only_from_its_own_secret(drafter, monkeypatch):
    monkeypatch.setattr("aws_lambda_powertools.utilities.parameters.get_secret", lambda name: f"key in {name}")
    monkeypatch.setenv("REPLYDESK_API_KEY_SECRET", "shared")
    monkeypatch.setenv("REPLYDESK_API_KEY_PARAMETER", "/shared")
    settings = settings_for(drafter, judge={"provider": "openai", "name": "larger"})
    assert read_api_key(settings.judge_model) is None
    monkeypatch.setenv("REPLYDESK_JUDGE_API_KEY_SECRET", "own")
    assert [*map(read_api_key, (settings.model, settings.judge_model))] == ["key in shared", "key in own"]


def test_a_judge_that_takes_no_pictures_is_asked_without_them(drafter):
    shot = AttachmentContent(name="a.png", pictures=(Picture(name="a.png", type="image/png", data=picture()),))
    asked = turn("How long is the trial?").model_copy(update={"attachment_contents": (shot,)})
    drafter.always("judge", lambda request: HttpError(400) if "image_url" in json.dumps(request.body) else None)
    assert draft(drafter, known={"unanswered": (asked,)}, judge=drafter.provider(name="blind")).reason is None
    assert "image_url" in json.dumps(drafter.asked("draft")[0].body)


def test_the_judges_tokens_count_towards_the_drafts_limit(drafter):
    drafter.always("draft", Says("Yes."))
    chat = Chat(drafter.provider())
    with counting_tokens("draft") as spent:
        chat.for_judge(settings_for(drafter, judge=drafter.provider(name="larger"))).ask([UserMessage("Hello")], ())
    assert chat.tokens_used == spent[0].tokens_in + spent[0].tokens_out


def test_each_model_is_costed_at_its_own_price():
    settings = Settings(
        model={"provider": "openai", "name": "small", "price_in": 1},
        judge={"provider": "openai", "name": "large", "price_in": 10},
    )
    assert cost([Usage(step="draft", model=name, tokens_in=10**6) for name in ("small", "large")], settings) == 11


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[judge]\nprovider = "bedrock"', r"Add \[model\]"),
        ('[model]\nprovider = "bedrock"\n[judge]\nprovider = "openai"', r"\[judge\] uses the openai provider"),
    ],
)
def test_an_unusable_judge_is_refused_when_the_settings_are_read(text, words, tmp_path):
    with pytest.raises(UserError, match=words):
        load_settings(tmp_path, text)
