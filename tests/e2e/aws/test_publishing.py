"""A release goes live on a stack whole, or not at all."""

import json
import shutil

import pytest

from replydesk_ops.deploy import release_checks
from replydesk_ops.local.customer import write_email
from tests.support.account import FALLBACK, on_stack, raising, refused
from tests.support.harness import ADDRESS, ANA, REFUND, write_kb
from tests.support.model_servers import HttpError, OpenAIServer, hand_over


def live():
    return [line["release"] for line in on_stack("kb", "releases") if line["live"]]


def revise(kb, days):
    (kb / "billing" / "refunds.md").write_text(f"# Refunds\n\nA refund can take as long as {days} business days.\n")


def answer(account):
    account.receive(write_email(ANA, ADDRESS, f"Question {len(account.sent)}", REFUND))
    return account.sent[-1]


def test_mail_is_answered_from_whichever_release_is_live(account, kb):
    account.deploy()
    on_stack("setup", "--no-publish")
    assert answer(account)["To"] == FALLBACK
    assert "no earlier release" in refused("kb", "rollback")

    [first] = on_stack("kb", "publish")
    revise(kb, 9)
    [second] = on_stack("kb", "publish")
    assert second["previous"] == first["release"]
    assert "9 business days" in answer(account).get_body(("plain",)).get_content()
    assert on_stack("kb", "rollback")[0]["release"] == first["release"]
    assert "5 business days" in answer(account).get_body(("plain",)).get_content()
    on_stack("kb", "rollback", second["release"])
    assert live() == [second["release"]]
    assert "No release 'nope'" in refused("kb", "rollback", "nope")


def test_a_publish_that_is_cut_short_leaves_the_old_release_live(account, kb, bedrock):
    account.deploy()
    [first] = on_stack("kb", "publish")
    revise(kb, 9)
    bedrock.always("embed", HttpError(403))
    assert "AccessDenied" in refused("kb", "publish")
    bedrock.reset()
    for operation, part in [("PutObject", "index"), ("PutObject", "manifest"), ("PutItem", ""), ("UpdateItem", "")]:
        denial = raising("AccessDenied", operation)
        account.answers = {
            operation: lambda asked, part=part, denial=denial: denial(asked) if part in str(asked.get("Key")) else None
        }
        assert f"AWS denied {operation}" in refused("kb", "publish")
        assert live() == [first["release"]]
    account.answers.clear()
    assert "no earlier release" in refused("kb", "rollback")
    assert [on_stack("kb", "publish")[0]["release"]] == live() != [first["release"]]


def test_neither_publish_nor_rollback_takes_what_the_stack_cannot_run(account, kb, monkeypatch, home):
    account.deploy()
    [first] = on_stack("kb", "publish")
    revise(kb, 9)
    [second] = on_stack("kb", "publish")
    with monkeypatch.context() as patched:
        patched.setattr(release_checks, "version", lambda name: "9.9")
        assert "this command is 9.9" in refused("kb", "publish")
    (kb / "tools.py").write_text("def look_up(order): ...")
    assert "no docstring" in refused("kb", "publish")

    with account.as_aws():
        stack = account.client("cloudformation").describe_stacks()["Stacks"][0]
        key = f"releases/{first['release']}/documents.json"
        account.client("s3").delete_object(Bucket=account.names()["Bucket"], Key=key)
    assert "incomplete" in refused("kb", "rollback")
    stack["Parameters"].append({"ParameterKey": "ChatModel", "ParameterValue": "amazon.nova-lite-v1:0"})
    account.answers["DescribeStacks"] = lambda _: {"Stacks": [stack]}
    assert "may not call global.anthropic" in refused("kb", "rollback")
    assert "may not call global.anthropic" in refused("kb", "publish")
    assert live() == [second["release"]]


def test_the_gate_stops_a_release_that_answers_badly(account, kb, bedrock, tmp_path):
    account.deploy()
    case = {"id": "1", "body": REFUND, "expect": "reply", "facts": [["5 business days"]]}
    (tmp_path / "cases.jsonl").write_text(json.dumps(case))
    gated = ("kb", "publish", "--eval", tmp_path / "cases.jsonl")

    assert "threshold" in refused(*gated)
    bedrock.always("draft", hand_over())
    assert "0 of 1" in refused(*gated, "--min-right", "1")
    assert live() == []
    bedrock.reset()
    assert [on_stack(*gated, "--min-right", "1")[0]["release"]] == live()


@pytest.mark.parametrize("parameter", ["ApiKeySecret", "ApiKeyParameter"])
def test_publishing_uses_the_stacks_own_api_key(account, tmp_path, parameter):
    name = {"ApiKeySecret": "desk-key", "ApiKeyParameter": "/desk/key"}[parameter]
    account.deploy(**{parameter: name})
    with OpenAIServer(key="sk-stack") as server:
        publish = ("kb", "publish", "--kb", write_kb(tmp_path / "kb", server, mode="review"))
        with account.as_aws():
            account.client("secretsmanager").create_secret(Name="desk-key", SecretString="sk-stack")
            account.client("ssm").put_parameter(Name="/desk/key", Value="sk-stack", Type="SecureString")
        assert on_stack(*publish)[0]["documents"] == 5
        assert server.asked("embed")


def test_a_folder_that_was_not_named_does_not_displace_another_companys(account, kb, bedrock, tmp_path, monkeypatch):
    account.deploy()
    (kb / "docs").mkdir()
    (kb / "docs/hours.md").write_text("We open at nine.")
    with (kb / "replydesk.toml").open("a") as settings:
        settings.write('[sources.docs]\nkind = "folder"\npath = "docs"\n')
    [first] = on_stack("kb", "publish")
    other = shutil.copytree(kb, tmp_path / "elsewhere/kb")
    (other / "docs/hours.md").write_text("We never open.")
    (other / "replydesk.toml").write_text((kb / "replydesk.toml").read_text().replace('"Acme"', '"Globex"'))
    monkeypatch.delenv("REPLYDESK_KB")
    monkeypatch.chdir(other.parent)

    assert "--kb" in refused("kb", "publish")
    assert "Globex" in refused("kb", "sync", "--kb", other)
    on_stack("kb", "sync")
    assert live() == [first["release"]]
    assert on_stack("kb", "publish", "--kb", other)[0]["previous"] == first["release"]
