"""What each provider needs to have replayed from one turn to the next, and how its tokens are counted and priced."""

import base64
import json
import re
from dataclasses import replace
from io import BytesIO
from typing import Annotated

import pytest
from PIL import Image
from pydantic import Field

from replydesk.agent.drafting.job import DraftJob
from replydesk.domain.context import EmailContext, Usage
from replydesk.domain.errors import PermanentError
from replydesk.domain.message import Email
from replydesk.domain.record import Frozen
from replydesk.domain.settings import Provider, Settings
from replydesk.domain.usage import counting_tokens
from replydesk.llm.catalogue import cost
from replydesk.llm.chat import Chat
from replydesk.llm.messages import CaptionedImage, SystemMessage, ToolMessage, ToolSpec, UserMessage
from replydesk.llm.providers import openai_access
from tests.support.model_servers import BedrockServer, HttpError, OpenAIServer, Raw, Says, call
from tests.support.openai_wire import DeepSeekServer, GeminiServer, ResponsesServer


class Look(Frozen):
    """Look something up."""

    what: str


TOOLS = [ToolSpec.from_schema("look", Look)]
HELLO = UserMessage("Hello")
only = lambda *kinds: pytest.mark.parametrize("server", kinds, indirect=True)  # noqa: E731


@pytest.fixture(params=[OpenAIServer, GeminiServer, ResponsesServer, BedrockServer])
def server(request, monkeypatch):
    if request.param is ResponsesServer:
        monkeypatch.setattr(openai_access, "_OPENAI", re.compile("http://127.0.0.1"))
    with request.param() as server:
        yield server
        assert server.refused == []


def two_turns(server, first, opening=HELLO):
    server.script("draft", first, Says("Done."))
    chat = Chat(server.provider())
    answer = chat.ask([opening], TOOLS)
    results = [ToolMessage(c.id, "42") for c in answer.calls]
    return chat.ask([opening, answer, *(results or [HELLO])], TOOLS)


@pytest.mark.parametrize(
    "first", [call("look", what="a"), Says("Hm.", call("look", what="é").calls * 2), Says("Plain words.")]
)
def test_a_second_turn_is_accepted(server, first):
    answer = two_turns(server, first)
    assert (answer.text, answer.finished) == ("Done.", True)


@only(GeminiServer, ResponsesServer)
def test_broken_arguments_are_not_replayed(server):
    assert two_turns(server, Says(calls=(("look", '{"what": '),))).text == "Done."


@only(ResponsesServer)
def test_openai_stores_nothing_and_gets_no_reasoning_that_it_could_not_find(server):
    looks = {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "look", "arguments": "{}"}
    first = Raw({"status": "completed", "output": [{"type": "reasoning", "id": "rs_1", "summary": []}, looks]})
    assert two_turns(server, first).text == "Done."
    assert [request.body["store"] for request in server.requests] == [False, False]


def test_a_cut_off_answer_is_not_finished(server):
    server.script("draft", Says("Half a", stop="length"))
    assert not Chat(server.provider()).ask([HELLO], TOOLS).finished


def test_an_image_is_in_every_turn(server):
    Image.new("RGB", (4, 4)).save(png := BytesIO(), "PNG")
    two_turns(
        server, call("look", what="a"), UserMessage("Hello", (CaptionedImage("See", "image/png", png.getvalue()),))
    )
    sent = base64.b64encode(png.getvalue()).decode()
    assert [sent in json.dumps(request.body) for request in server.requests] == [True, True]


@pytest.mark.parametrize(
    ("url", "own"),
    [
        (None, True),
        ("https://eu.api.openai.com/v1/", True),
        ("https://api.openai.com.proxy.example/v1", False),
        ("https://acme.example/openai/v1", False),
    ],
)
def test_only_openais_own_host_gets_the_responses_api(url, own):
    assert openai_access.is_openai(Provider(provider="openai", base_url=url), "any") is own


@pytest.mark.parametrize(
    ("given", "timeout", "draft_seconds"),
    [
        ({"base_url": "http://localhost:11434/v1"}, 600, 3000),
        ({"base_url": "http://[::1]:8080/v1"}, 600, 3000),
        ({"base_url": "http://127.0.0.1:8080/v1", "timeout": 30}, 30, 150),
        ({"base_url": "http://gpu.example/v1", "timeout": 120}, 120, 600),
        ({"base_url": "https://localhost.example/v1"}, 30, 150),
        ({"timeout": 60}, 60, 150),
    ],
)
@pytest.mark.parametrize("table", ["model", "judge"])
def test_a_local_model_gets_minutes_for_a_call_and_for_a_draft(table, given, timeout, draft_seconds):
    settings = Settings(**{"model": {"provider": "bedrock"}, table: {"provider": "openai", **given}})
    stored = Settings.model_validate_json(settings.model_dump_json())
    job = DraftJob(EmailContext(email=Email()), stored, "billing")
    assert (stored.judge_model.timeout, job.limits.seconds) == (timeout, draft_seconds)


@only(ResponsesServer, BedrockServer)
def test_extra_fields_reach_the_request(server):
    server.script("draft", Says("Done."))
    Chat(server.provider(extra={"reasoning": {"effort": "low"}})).ask([HELLO], TOOLS)
    body = server.requests[0].body
    assert body.get("additionalModelRequestFields", body)["reasoning"] == {"effort": "low"}


@only(BedrockServer)
def test_a_missing_use_case_form_is_named(server):
    server.script("draft", HttpError(404, message="Model use case details have not been submitted for this account."))
    with pytest.raises(PermanentError, match="Anthropic's use-case form"):
        Chat(server.provider()).ask([HELLO], TOOLS)


@only(BedrockServer)
@pytest.mark.parametrize(
    ("name", "tool_names", "points"),
    [
        ("global.anthropic.claude-haiku-5-5", ["look", "see"], [True, False, False, True]),
        ("eu.anthropic.claude-haiku-4-5-20251001-v1:0", ["look"], [True, False, False, False]),
        ("us.anthropic.claude-3-haiku-20240307-v1:0", ["look", "see"], [False] * 4),
        ("openai.gpt-oss-20b-1:0", ["look", "see"], [False] * 4),
    ],
)
def test_claude_is_asked_to_cache_the_instructions_and_the_drafting_conversation(server, name, tool_names, points):
    server.always("draft", call("look", what="it"))
    chat, tools = Chat(server.provider(name=name)), [ToolSpec.from_schema(each, Look) for each in tool_names]
    opening = [SystemMessage("Be brief."), HELLO]
    answer = chat.ask(opening, tools)
    result = ToolMessage(answer.calls[0].id, "Seen.")
    chat.ask([*opening, answer, result], tools)

    body = server.requests[-1].body
    parts = [body["system"], *(message["content"] for message in body["messages"])]
    assert ["cachePoint" in blocks[-1] for blocks in parts] == points


class Finding(Frozen):
    """Say what you found."""

    found: bool = Field(description="True if it is there.")
    where: Look = Field(Look(what="nothing"), description="Where it is.")
    pages: list[Annotated[int, Field(ge=1)]] = Field([], max_length=3)
    default: str | None = None


FOUND = call("report", found=True)


def find(provider):
    return Chat(provider).ask_structured("report", Finding, "Search.", "Hello")


def forms(server):
    return ["schema" if request.structured else "tool" for request in server.requests]


def test_one_answer_is_asked_for_as_structured_output_in_strict_mode(server):
    server.script("draft", FOUND)
    assert (find(server.provider()), forms(server)) == (Finding(found=True), ["schema"])
    assert server.requests[0].tools["report"]["required"] == ["found", "where", "pages", "default"]


@only(OpenAIServer)
def test_a_compatible_server_is_told_in_the_prompt_what_the_fields_mean(server):
    server.script("draft", FOUND)
    find(server.provider())
    assert "- found: True if it is there." in server.requests[0].inputs[0]


@pytest.mark.parametrize(
    "first",
    [Says("It is there."), call("report"), call("report", found=True, pages=[0]), replace(FOUND, stop="length")],
)
def test_an_unusable_structured_answer_is_followed_by_a_request_for_a_tool_call(server, first):
    server.script("draft", first, call("report", found=False))
    assert (find(server.provider()), forms(server)) == (Finding(found=False), ["schema", "tool"])


@pytest.mark.parametrize(("kind", "name"), [(DeepSeekServer, "any"), (BedrockServer, "us.amazon.nova-2-lite-v1:0")])
def test_a_server_that_refuses_structured_output_is_asked_once_and_still_gets_two_tries(kind, name):
    with kind() as server:
        server.script("draft", Says("Hm."), FOUND, FOUND)
        assert [find(server.provider(name=name)) for _ in range(2)] == [Finding(found=True)] * 2
        assert (len(server.refused), forms(server)) == (1, ["tool"] * 3)


@only(OpenAIServer)
def test_a_server_error_about_the_schema_counts_as_a_refusal(server):
    server.script("draft", HttpError(500, message="JSON schema conversion failed"), FOUND)
    assert (find(server.provider()), forms(server)) == (Finding(found=True), ["schema", "tool"])


def test_a_request_that_is_refused_in_both_forms_does_not_turn_structured_output_off(server):
    server.script("draft", HttpError(400), HttpError(400), FOUND)
    with pytest.raises(PermanentError):
        find(server.provider())
    assert (find(server.provider()), forms(server)) == (Finding(found=True), ["schema", "tool", "schema"])


def test_cached_tokens_are_counted_separately(server):
    cache = {"cached_tokens": 700, "cache_write_tokens": 200}
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 5,
        "prompt_tokens_details": cache,
        "input_tokens": 1000,
        "output_tokens": 5,
        "input_tokens_details": cache,
        "inputTokens": 100,
        "outputTokens": 5,
        "cacheReadInputTokens": 700,
        "cacheWriteInputTokens": 200,
    }
    server.always("draft", lambda request: Raw(server.wire(None).says(request, Says("Done.")) | {"usage": usage}))
    with counting_tokens("draft") as spent:
        for _ in range(2):
            Chat(server.provider()).ask([HELLO], TOOLS)
    assert [(u.tokens_in, u.tokens_out, u.cache_read, u.cache_write) for u in spent] == [(2000, 10, 1400, 400)]


@pytest.mark.parametrize(
    ("provider", "dollars"),
    [
        ({"provider": "bedrock", "name": "eu.anthropic.claude-haiku-4-5-20251001-v1:0"}, 1 + 0.7 + 2.5),
        ({"provider": "openai", "name": "m", "price_in": 2, "price_cache_read": 0.5}, 2 + 3.5 + 4),
        ({"provider": "openai", "name": "m", "price_in": 2}, 20),
    ],
)
def test_cached_tokens_have_their_own_price(provider, dollars):
    used = Usage(step="draft", model=provider["name"], tokens_in=10**7, cache_read=7 * 10**6, cache_write=2 * 10**6)
    assert cost([used], Settings(model=provider)) == pytest.approx(dollars)
