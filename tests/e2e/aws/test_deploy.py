"""`replydesk deploy` from start to finish, against moto.

moto cannot create the template that SAM uploads, so `Account.deploy` stands in for SAM. The last test gives the real
SAM CLI our command lines, with a small template.
"""

import json

import pytest

from replydesk.domain.errors import UserError
from replydesk_ops.deploy import sam
from replydesk_ops.deploy.stack import connect_as_operator, describe_stack
from tests.support.account import STACK, on_stack, raising
from tests.support.command_line import replydesk
from tests.support.harness import write_kb
from tests.support.model_servers import call
from tests.support.new_account import ADMIN, ANSWERS, GOOGLE, PENDING, PRODUCTION, SES, VERIFIED, beyond_moto, fake_dns
from tests.support.sam import sam_variables


def deploy_with_console(account, parameters):
    """moto's CloudFormation cannot create an HTTP API or a user pool, so their outputs are added afterwards."""
    account.deploy(**parameters | {"Console": "none"})
    pool = account.client("cognito-idp").create_user_pool(PoolName="console")["UserPool"]["Id"]
    [stack] = account.client("cloudformation").describe_stacks(StackName=STACK)["Stacks"]
    outputs = {"UserPool": pool, "ConsoleUrl": "https://a1b2c3.execute-api.us-east-1.amazonaws.com"}
    stack["Outputs"] += [{"OutputKey": key, "OutputValue": value} for key, value in outputs.items()]
    stack["Parameters"].append({"ParameterKey": "Console", "ParameterValue": parameters["Console"]})
    account.answers["DescribeStacks"] = lambda _: {"Stacks": [stack]}


@pytest.fixture
def deploys(account, kb, bedrock, monkeypatch):
    """The parameters of each `sam deploy`. The test acts as an administrator, without the OperatorPolicy."""
    given = []

    def sam_deploy(project, stack, region, parameters, tags):
        given.append(parameters)
        if not account.parameters:
            deploy_with_console(account, parameters)

    monkeypatch.setattr(sam, "missing_programs", list)
    monkeypatch.setattr(sam, "sam_build", lambda project, folder: None)
    monkeypatch.setattr(sam, "sam_deploy", sam_deploy)
    account.answers |= beyond_moto()
    bedrock.always("draft", call("todays_word"))
    with account.as_aws():
        yield given


def steps_of(done):
    return [
        " ".join([step["text"], *(" ".join(each.values()) for each in step["records"])]) for step in done["next_steps"]
    ]


def test_a_first_deploy_that_fails_twice_is_finished_by_running_it_again(account, deploys, kb, bedrock, monkeypatch):
    mx = fake_dns(monkeypatch, {"acme.example": [GOOGLE]})
    account.examined = None
    write_kb(kb, bedrock, 'aliases = ["hello@acme.example", "help@shop.example"]')
    for operation in ("CreateEmailIdentity", "SetActiveReceiptRuleSet"):
        account.answers[operation] = raising("AccessDenied", operation)
        failed = replydesk("deploy", "--yes", *(() if deploys else ANSWERS))
        assert (failed.status, f"AWS denied {operation}" in failed.err) == (2, True), failed.err
        del account.answers[operation]
    account.answers["GetEmailIdentity"] = lambda asked: PENDING if asked["EmailIdentity"].count(".") == 1 else None
    account.answers["AdminCreateUser"] = raising("AccessDenied", "AdminCreateUser", "The admin was invited twice")
    done = on_stack("deploy", "--yes", *ANSWERS)[-1]
    [release] = on_stack("kb", "releases")
    expected = [
        "CNAME one._domainkey.acme.example",
        "Request production access",
        "AWS Notifications",
        f"Sign in at {done['console_url']} as {ADMIN}",
        f"name: MX in.acme.example 10 {SES} MX shop.example 10 {SES}",
        "forward help@acme.example to help@in.acme.example, unchanged. In Google's",
        "forward hello@acme.example to help@in.acme.example",
        "--probe",
        "--exam",
    ]

    assert [words in step for words, step in zip(expected, steps_of(done), strict=True)] == [True] * len(expected)
    assert (deploys[0]["Console"], deploys[1:]) == ("cognito", [{}, {}])
    assert (release["release"], set(release["modes"].values())) == (done["release"], {"suggest"})
    assert on_stack("kb", "publish")[0]["release"] == done["release"], "the file has what was published"
    assert [(user["email"], user["role"]) for user in on_stack("users", "list")] == [(ADMIN, "admin")]
    assert account.client("ses").describe_active_receipt_rule_set()["Metadata"]["Name"] == STACK

    mx |= {"in.acme.example": [SES], "shop.example": [SES]}
    account.answers |= {"GetEmailIdentity": lambda _: VERIFIED, "GetAccount": lambda _: PRODUCTION}
    assert len(steps_of(on_stack("deploy", "--yes")[-1])) == 2, "the alarm subscription and the exam"


def test_a_stack_from_plain_sam_is_upgraded_with_nothing_asked_and_nothing_lost(account, deploys, kb, monkeypatch):
    fake_dns(monkeypatch, {"acme.example": [GOOGLE]})
    account.deploy(LogRetentionDays="7")
    on_stack("setup")
    on_stack("settings", "set", "guidance", "Be brief.")
    account.settle()
    (kb / "billing" / "unfinished.md").write_text("# Not ready\n\nThis must not go live.")
    before = on_stack("kb", "releases"), (kb / "replydesk.toml").read_bytes()
    ran = replydesk("deploy", "--yes", "--parameter", "ModelConcurrency=8", "--parameter", "LogRetentionDays=7")

    assert (ran.status, deploys) == (0, [{"ModelConcurrency": "8"}]), ran.err
    assert (on_stack("kb", "releases"), (kb / "replydesk.toml").read_bytes()) == before
    assert "--parameter ForwardedTo=help@in.acme.example" in ran.out
    assert SES not in ran.out


def test_the_real_sam_cli_takes_our_options_and_keeps_what_is_not_given(account, tmp_path, monkeypatch):
    parameters = {"Spaced": 'a "b" c=d,e', "Emptied": "", "Kept": "anthropic.*:0"}
    tags = {"cost centre": "Support & sales", "owner": "kim@acme.example"}
    template = {
        "Parameters": {name: {"Type": "String"} for name in parameters},
        "Resources": {"Queue": {"Type": "AWS::SQS::Queue"}},
    }
    (tmp_path / "template.yaml").write_text(json.dumps(template))
    # moto gives no outputs to a stack that was made from a change set, so SAM could not make its own bucket.
    bucket = {"Resources": {"B": {"Type": "AWS::S3::Bucket"}}, "Outputs": {"SourceBucket": {"Value": {"Ref": "B"}}}}
    account.client("cloudformation").create_stack(
        StackName="aws-sam-cli-managed-default",
        TemplateBody=json.dumps(bucket),
        Tags=[{"Key": "ManagedStackSource", "Value": "AwsSamCli"}],
    )
    for name, value in sam_variables(tmp_path / "sam", SAM_CLI_POLL_DELAY="0.1").items():
        monkeypatch.setenv(name, value)

    sam.sam_deploy(tmp_path, STACK, "us-east-1", parameters | {"Emptied": "full"}, tags)
    sam.sam_deploy(tmp_path, STACK, "us-east-1", {"Emptied": ""}, tags)
    stack = describe_stack(STACK, connect_as_operator())

    assert (stack.status, stack.parameters, stack.tags) == ("UPDATE_COMPLETE", parameters, tags)
    with pytest.raises(UserError, match="`sam build` failed"):
        sam.sam_build(tmp_path / "sam", tmp_path)
