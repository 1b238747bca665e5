"""Tests which releases a deployed stack rejects, and which receipt rules would intercept its mail."""

from dataclasses import replace

import pytest

from replydesk.domain.settings import Settings
from replydesk.runtime.services import Services
from replydesk.runtime.wiring import Resources
from replydesk_ops.deploy.release_checks import release_problems
from replydesk_ops.deploy.rule_sets import intercepts
from replydesk_ops.deploy.stack import Deployment
from replydesk_ops.local.template import load_template

TEMPLATE = load_template()
DEFAULTS = {name: declared.get("Default") for name, declared in TEMPLATE.document["Parameters"].items()}
STACK = Deployment(
    "support", "us-east-1", DEFAULTS, {}, Services(Resources.from_variables(TEMPLATE.variables()), None, None)
)
VALID_SETTINGS = {
    "model": {"provider": "bedrock"},
    "embedding": {"provider": "bedrock"},
    "departments": {"billing": {"inbox": "billing@example.com", "mode": "review"}},
}


def problems_with(changes, **parameters):
    return release_problems(Settings(**VALID_SETTINGS | changes), replace(STACK, parameters=DEFAULTS | parameters))


def bedrock(name):
    return {"provider": "bedrock", "name": name}


def openai(base_url=None):
    return {"provider": "openai", "name": "model", "base_url": base_url}


@pytest.mark.parametrize(
    ("changes", "parameters"),
    [
        ({}, {}),
        ({"aliases": ["sales@example.com"]}, {"Aliases": "shop@example.com,sales@example.com"}),
        ({"model": bedrock("eu.anthropic.claude-haiku-5-5")}, {}),
        ({"model": bedrock("us.anthropic.claude-next")}, {"ChatModel": "anthropic.claude-*"}),
        ({"model": openai(), "embedding": openai()}, {"ApiKeyParameter": "/key", "ChatModel": "none"}),
        ({"model": openai("https://models.example/v1")}, {}),
        ({"model": {"provider": "bedrock", "timeout": 60}, "drafting": {"deadline": 150}}, {}),
        ({"judge": bedrock("eu.anthropic.claude-haiku-5-5")}, {}),
        ({"judge": bedrock("us.anthropic.claude-next")}, {"JudgeModel": "anthropic.claude-next"}),
        ({"judge": openai()}, {"JudgeApiKeySecret": "key"}),
        ({"model": openai(), "judge": openai()}, {"ApiKeySecret": "key"}),
    ],
)
def test_a_release_that_the_stack_can_run_is_accepted(changes, parameters):
    assert problems_with(changes, **parameters) == []


@pytest.mark.parametrize(
    ("changes", "parameters", "words"),
    [
        ({"address": "other@example.com"}, {}, 'address = "help@example.com"'),
        ({"model": None}, {}, "add [model]"),
        ({"embedding": None}, {}, "add [embedding]"),
        ({"model": bedrock("amazon.nova-lite-v1:0")}, {}, "ChatModel"),
        ({"model": bedrock("arn:aws:bedrock:us-east-1:1:application-inference-profile/a")}, {"ChatModel": "*"}, "arn:"),
        ({}, {"EmbeddingModel": "none"}, "EmbeddingModel"),
        ({"embedding": openai()}, {}, "API key"),
        ({"model": openai()}, {"JudgeApiKeySecret": "key"}, "deploy with ApiKeySecret"),
        ({"judge": openai()}, {"ApiKeySecret": "key"}, "deploy with JudgeApiKeySecret"),
        ({"judge": bedrock("us.anthropic.claude-next")}, {}, "JudgeModel is none"),
        ({"model": bedrock("us.anthropic.claude-next")}, {"JudgeModel": "anthropic.claude-next"}, "ChatModel"),
        ({"judge": openai("http://localhost:11434/v1")}, {}, "judge.base_url"),
        *(
            ({table: {"provider": "bedrock", "timeout": 61}}, {}, f"set {table}.timeout to 60 or less")
            for table in ("model", "judge", "embedding")
        ),
        ({"drafting": {"deadline": 151}}, {}, "set drafting.deadline to 150 or less"),
        ({"departments": {"billing": {"inbox": "billing@example.com"}}}, {}, "State a mode"),
        ({"departments": {"billing": {"mode": "auto"}}}, {}, "State an inbox"),
        ({"aliases": ["sales@example.com"]}, {}, "deploy with Aliases=sales@example.com"),
        ({}, {"Aliases": "billing@example.com"}, "would come back in"),
        ({}, {"ForwardedTo": "billing@example.com"}, "would come back in"),
        ({"relays": ["support-team@example.com"]}, {}, "would come back in"),
    ],
)
def test_a_refusal_names_what_to_change(changes, parameters, words):
    [objection] = problems_with(changes, **parameters)
    assert words in objection


@pytest.mark.parametrize(
    "url",
    [
        "http://models.example/v1",
        "https://localhost:11434",
        "https://10.0.0.5",
        "https://[::1]/",
        "https://gpu.local",
        "https://[",
    ],
)
def test_a_private_or_unencrypted_model_url_is_refused(url):
    [objection] = problems_with({"model": openai(url)})
    assert "public https://" in objection


@pytest.mark.parametrize(
    ("recipients", "action", "expected"),
    [
        ([], "StopAction", True),
        (["In.Acme.example"], "BounceAction", True),
        ([".acme.example"], "StopAction", True),
        (["acme.example"], "StopAction", False),
        (["help@in.acme.example"], "S3Action", False),
    ],
)
def test_an_earlier_rule_matters_only_if_it_matches_and_stops(recipients, action, expected):
    rule = {"Enabled": True, "Recipients": recipients, "Actions": [{action: {}}]}
    assert intercepts(rule, "help@in.acme.example") is expected
