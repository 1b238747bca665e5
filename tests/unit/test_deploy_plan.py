"""What `replydesk deploy` checks, asks and plans. AWS is a table of answers, so a call that is not in it fails."""

import tomllib
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import dns.exception
import pytest
from botocore.client import BaseClient
from botocore.validate import validate_parameters

from replydesk.domain.errors import UserError
from replydesk.runtime.wiring import client_factory, dummy_session
from replydesk_ops import paths
from replydesk_ops.deploy import model_checks, sam, stack_states
from replydesk_ops.deploy.findings import ok
from replydesk_ops.deploy.first_settings import edit_for_first_release
from replydesk_ops.deploy.stack import StackDescription
from tests.support.account import raising
from tests.support.command_line import replydesk
from tests.support.harness import ADDRESS, write_kb
from tests.support.new_account import ADMIN, ANSWERS, GOOGLE, INBOX, SES, beyond_moto, fake_dns, lambda_limits

ID = "arn:aws:cloudformation:us-east-1:123456789012:stack/support/1"
CONNECT = cache(client_factory(dummy_session()))


@pytest.fixture
def aws(monkeypatch, tmp_path):
    """A new account that answers only reads, a domain at Google, and a keyless knowledge folder in auto mode."""
    world = SimpleNamespace(stacks=[], kb=write_kb(tmp_path / "kb", None))
    world.mx = fake_dns(monkeypatch, {"acme.example": [GOOGLE]})

    def describe_stacks(asked):
        found = [each for each in world.stacks if asked.get("StackName") in (None, each["StackName"], each["StackId"])]
        return {"Stacks": found} if found or not asked else raising("ValidationError", "DescribeStacks")(asked)

    def answer(client, operation, parameters):
        validate_parameters(parameters, client.meta.service_model.operation_model(operation).input_shape)
        return world.answers[operation](parameters)

    world.answers = beyond_moto() | {
        "DescribeStacks": describe_stacks,
        "DescribeActiveReceiptRuleSet": lambda _: {},
        "GetCallerIdentity": lambda _: {"Account": "123456789012"},
    }
    monkeypatch.setattr(BaseClient, "_make_api_call", answer)
    monkeypatch.setattr("replydesk_ops.deploy.stack.connect_from_environment", lambda: CONNECT)
    monkeypatch.setattr(sam, "missing_programs", list)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    for check in ("check_chat_model", "check_judge", "check_embedder"):
        monkeypatch.setattr(model_checks, check, lambda *_: ok("It answers."))
    monkeypatch.setenv("REPLYDESK_KB", str(world.kb))
    return world


def stack(status="CREATE_COMPLETE", name="support", version="0.1.0", **parameters):
    parameters = {"Address": ADDRESS, "FallbackInbox": INBOX, **parameters}
    return {
        "StackName": name,
        "StackId": ID,
        "StackStatus": status,
        "Parameters": [{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()],
        "Outputs": [{"OutputKey": "Version", "OutputValue": version}],
    }


def dry_run(*options):
    return replydesk("deploy", "--dry-run", "--json", *options)


def planned(*options):
    ran = dry_run(*options)
    assert ran.status == 0, ran.out + ran.err
    return ran.lines[-1]


def problems(ran):
    return {
        each["check"]: f"{each['status']} {each['detail']} {each['remedy']}" for each in ran.lines if each.get("remedy")
    }


@pytest.mark.parametrize(
    ("mx", "staff", "forwarded_to"),
    [
        ({"acme.example": [GOOGLE]}, "corp.example", "help@in.acme.example"),
        ({"acme.example": [GOOGLE, SES]}, "corp.example", "help@in.acme.example"),
        ({"acme.example": ["inbound-smtp.eu-west-1.amazonaws.com"]}, "corp.example", "help@in.acme.example"),
        (
            {"acme.example": [GOOGLE], "in.acme.example": ["mx.crm.example"]},
            "corp.example",
            "help@replydesk.acme.example",
        ),
        ({"acme.example": [GOOGLE], "*.acme.example": [GOOGLE]}, "corp.example", "help@in.acme.example"),
        ({}, "acme.example", "help@in.acme.example"),
        ({}, "corp.example", ""),
        ({"acme.example": [""]}, "corp.example", ""),
        ({"acme.example": [SES]}, "acme.example", ""),
    ],
)
def test_forwarding_is_chosen_whenever_the_domain_has_mailboxes(aws, mx, staff, forwarded_to):
    aws.mx.clear()
    aws.mx.update(mx)
    file = aws.kb / "replydesk.toml"
    file.write_text(file.read_text().replace("@acme.example", f"@{staff}"))

    found = planned("--address", ADDRESS, "--inbox", f"team@{staff}", "--admin", f"kim@{staff}")

    assert found["parameters"]["ForwardedTo"] == forwarded_to


@pytest.mark.parametrize("hosts", [[GOOGLE], None])
def test_receiving_at_a_domain_with_mailboxes_is_refused_even_when_asked_for(aws, hosts):
    aws.mx["acme.example"] = hosts
    ran = dry_run(*ANSWERS, "--parameter", "ForwardedTo=")

    assert ran.status == 1
    assert "ForwardedTo=help@in.acme.example" in problems(ran)["mx"]
    assert SES not in ran.out


def test_silence_from_dns_is_not_taken_for_a_domain_without_mail(aws):
    aws.mx["acme.example"] = dns.exception.Timeout()
    ran = dry_run(*ANSWERS)

    assert (ran.status, "DNS gave no answer for acme.example" in ran.err) == (2, True)


def test_parameters_follow_from_the_folder_and_the_region_and_nothing_is_written(aws):
    tables = 'aliases = ["hello@acme.example"]\n[judge]\nprovider = "bedrock"\nname = "eu.amazon.nova-2-lite-v1:0"'
    tables += '\n[model]\nprovider = "bedrock"'
    before = (write_kb(aws.kb, None, tables) / "replydesk.toml").read_bytes()
    aws.answers["DescribeActiveReceiptRuleSet"] = lambda _: {"Metadata": {"Name": "theirs"}}
    expected = {
        "Aliases": "hello@acme.example",
        "ChatModel": "anthropic.claude-haiku-5-5",
        "JudgeModel": "amazon.nova-2-lite-v1:0",
        "Console": "cognito",
        "ExistingRuleSet": "theirs",
        "ModelConcurrency": "8",
    }

    assert expected.items() <= planned(*ANSWERS, "--parameter", "ModelConcurrency=8")["parameters"].items()
    assert (aws.kb / "replydesk.toml").read_bytes() == before


@pytest.mark.parametrize(
    ("operation", "answer", "check", "words"),
    [
        ("DescribeType", raising("TypeNotFoundException", ""), "region", "fail us-east-1 has no Aurora DSQL"),
        ("GetAccountSettings", lambda_limits(10), "lambda_quota", "warn Lambda may run 10 functions at once"),
        ("GetAccountSettings", raising("AccessDeniedException", ""), "lambda_quota", "Use an administrator's role"),
        ("GetFoundationModelAvailability", raising("AccessDenied", ""), "model", "warn anthropic.claude"),
        (
            "GetFoundationModelAvailability",
            lambda _: {"agreementAvailability": {"status": "NOT_AVAILABLE"}},
            "model",
            "use-case form",
        ),
    ],
)
def test_a_check_names_what_the_account_lacks_and_only_a_failure_stops(aws, operation, answer, check, words):
    aws.answers[operation] = answer
    ran = dry_run(*ANSWERS)
    found = problems(ran)

    assert set(found) == {check, "sandbox"}
    assert words in found[check]
    assert ran.status == found[check].startswith("fail")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--address", "help"), "'help' is not an address"),
        (("--inbox", ADDRESS), "would come back in"),
        (("--stack", "my desk"), "cannot name a stack"),
        (("--parameter", "Console"), "has no value"),
        (("--parameter", "Consol=none"), "Did you mean 'Console'?"),
        (("--parameter", "Console=yes"), "Choose from: none, cognito, oidc"),
        (("--parameter", "Console=none"), "no console for --admin"),
        (("--parameter", "Console=oidc"), "needs OidcIssuer and OidcClientId"),
        (("--parameter", "SendConcurrency=1"), "from 2 to 1000"),
        (("--parameter", "ChatModel=global.x"), "without its profile's prefix"),
        (("--parameter", "ChatModel=none"), "may not call"),
    ],
)
def test_a_mistake_in_an_option_is_named_before_anything_is_built(aws, options, words):
    ran = replydesk("deploy", "--yes", "--json", *ANSWERS, *options)

    assert ran.status in (1, 2)
    assert words in ran.out + ran.err


def test_without_a_terminal_it_names_the_option_and_never_waits(aws):
    assert "Give it with --admin" in replydesk("deploy", "--yes", typed=f"{ADMIN}\n").err
    assert "Add --yes" in replydesk("deploy", *ANSWERS, typed="y\n").err


def test_in_a_terminal_it_asks_three_questions_and_then_for_a_yes(aws):
    ran = replydesk("deploy", typed=f"\n{INBOX}\n{ADMIN}\nn\n", terminal=True)

    assert f"[{ADDRESS}]" in ran.err
    assert all(words in ran.out for words in (f"Address={ADDRESS}", f"FallbackInbox={INBOX}", f"Make {ADMIN} an admin"))
    assert "Nothing was changed" in ran.err


def test_the_sample_loses_its_placeholders_and_keeps_its_comments():
    sample = paths.bundled("kb")
    edited = edit_for_first_release(sample, ADDRESS, INBOX, ADMIN)
    comments = [line[line.index("#") :] for line in (sample / "replydesk.toml").read_text().splitlines() if "#" in line]

    assert "fernway.example" not in edited.text
    assert {(each.inbox, each.mode) for each in edited.settings.departments.values()} == {(INBOX, "suggest")}
    assert (edited.settings.staff, edited.settings.model.provider) == ((ADMIN,), "bedrock")
    assert [each for each in comments if each not in edited.text] == []


@pytest.mark.parametrize(
    "text",
    [
        None,
        '[departments.BILLING]\ninbox = "pay@acme.example"\nmode = "auto"',
        'departments.billing.inbox = "pay@acme.example"',
        '[departments.billing]\ninbox = "pay@acme.example"\n[departments.sales]',
        '[departments.billing]\ninbox = "pay@acme.example"\n[limits]\n[departments.support]\nmode = "review"',
        '[departments.billing]\r\ninbox\xa0= "pay@acme.example" # caf\xe9\r\n',
    ],
)
def test_settings_are_edited_however_the_file_is_written(tmp_path, text):
    file = write_kb(tmp_path, None) / "replydesk.toml"
    file.write_bytes(text.encode("cp1252")) if text else file.unlink()
    edited = edit_for_first_release(tmp_path, ADDRESS, INBOX, ADMIN)

    assert tomllib.loads(edited.text)["address"] == ADDRESS
    assert {each.mode for each in edited.settings.departments.values()} == {"suggest"}
    assert edited.settings.inbox("billing") == ("pay@acme.example" if text else INBOX)
    file.write_bytes(edited.text.encode())
    assert edit_for_first_release(tmp_path, ADDRESS, INBOX, ADMIN).edits == []


def test_a_file_that_cannot_be_edited_is_refused_with_the_edits_to_make(tmp_path):
    (write_kb(tmp_path, None) / "replydesk.toml").write_text("departments = {billing = {}}")

    with pytest.raises(UserError, match=r'Set these yourself: .* departments\.sales\.mode = "suggest"'):
        edit_for_first_release(tmp_path, ADDRESS, INBOX, ADMIN)


def test_an_early_versions_stack_is_found_and_keeps_everything(aws):
    aws.stacks += [stack(name="desk", ChatModel="amazon.nova-lite-v1:0"), stack(name="shop") | {"Parameters": []}]
    aws.mx["acme.example"] = dns.exception.Timeout()
    found = planned()

    assert (found["stack"], found["parameters"]["ChatModel"]) == ("desk", "amazon.nova-lite-v1:0")
    assert found["parameters"]["Console"] == "none"
    assert not [step for step in found["plan"] if step.startswith(("Edit", "Publish", "Create"))]


@pytest.mark.parametrize(
    ("stacks", "options", "words"),
    [
        ([stack(), stack(name="other")], (), "several replydesk stacks: other, support"),
        ([stack("ROLLBACK_COMPLETE") | {"Parameters": []}], (), "not a replydesk stack"),
        ([stack(version="100.0.0")], (), "Upgrade replydesk first"),
        ([stack()], ("--address", "hello@acme.example"), "give --stack a new name"),
        ([stack(Address="help@other.example")], (), "Name the stack's own folder with --kb"),
        ([stack("DELETE_FAILED")], (), "which was in use"),
    ],
)
def test_it_refuses_to_harm_an_existing_stack(aws, stacks, options, words):
    aws.stacks += stacks
    created = {"PhysicalResourceId": ID, "ResourceStatus": "CREATE_COMPLETE"}
    aws.answers["DescribeStackEvents"] = lambda _: {"StackEvents": [created]}
    ran = replydesk("deploy", "--yes", "--json", *options)

    assert ran.status in (1, 2)
    assert words in ran.out + ran.err


@pytest.mark.parametrize("status", ["ROLLBACK_COMPLETE", "ROLLBACK_FAILED", "CREATE_FAILED", "DELETE_FAILED"])
def test_a_failed_first_deploy_is_waited_for_and_replaced_with_the_same_answers(aws, status):
    states = iter(["CREATE_IN_PROGRESS", "ROLLBACK_IN_PROGRESS", status])
    aws.answers["DescribeStacks"] = lambda _: {"Stacks": [stack(next(states), LogRetentionDays="7")]}
    made = {"PhysicalResourceId": "a-queue", "ResourceStatus": "CREATE_COMPLETE"}
    aws.answers["DescribeStackEvents"] = lambda _: {"StackEvents": [made]}
    found = planned("--stack", "support", "--admin", ADMIN)

    assert {"FallbackInbox": INBOX, "LogRetentionDays": "7"}.items() <= found["parameters"].items()
    assert [step.split()[0] for step in found["plan"][2:4]] == ["Remove", "Create"]


def cannot_delete(aws, logical_id, kind):
    """Make CloudFormation fail to delete the stack, unless it is told to keep this resource."""
    aws.stacks.append(described := stack("ROLLBACK_FAILED"))
    resource = {"LogicalResourceId": logical_id, "PhysicalResourceId": "support-1a2b", "ResourceType": kind}
    resource |= {"ResourceStatus": "DELETE_FAILED", "ResourceStatusReason": "It is in use"}

    def delete(asked):
        described["StackStatus"] = (
            "DELETE_COMPLETE" if asked.get("RetainResources") == [logical_id] else "DELETE_FAILED"
        )

    aws.answers |= {"DeleteStack": delete, "ListStackResources": lambda _: {"StackResourceSummaries": [resource]}}
    return StackDescription.of(described)


def test_a_failed_stacks_bucket_is_kept_and_never_emptied(aws):
    failed = cannot_delete(aws, "Bucket", "AWS::S3::Bucket")

    assert stack_states.remove_failed_create(failed, CONNECT) == ["support-1a2b"]
    assert stack_states.settled_stack(ID, CONNECT) is None


def test_a_resource_that_would_be_in_the_next_stacks_way_is_named(aws):
    failed = cannot_delete(aws, "RuleSet", "AWS::SES::ReceiptRuleSet")

    with pytest.raises(UserError, match="RuleSet: It is in use"):
        stack_states.remove_failed_create(failed, CONNECT)


def test_a_stuck_rollback_is_retried_after_the_build_and_before_the_deploy(aws, monkeypatch):
    aws.stacks.append(described := stack("UPDATE_ROLLBACK_FAILED"))
    outcomes, ran_sam = iter(["UPDATE_ROLLBACK_FAILED", "UPDATE_ROLLBACK_COMPLETE"]), []
    resource = {"LogicalResourceId": "DatabaseSetup", "ResourceStatus": "UPDATE_FAILED", "ResourceStatusReason": "Down"}
    aws.answers["ContinueUpdateRollback"] = lambda _: described.update(StackStatus=next(outcomes))
    aws.answers["ListStackResources"] = lambda _: {"StackResourceSummaries": [resource]}

    def run(project, command, *options, **variables):
        ran_sam.append(command)
        if command == "deploy":
            raise KeyboardInterrupt

    monkeypatch.setattr(sam, "_run", run)
    monkeypatch.setattr("shutil.copytree", lambda source, target, **_: target.mkdir(parents=True))

    assert "DatabaseSetup: Down" in replydesk("deploy", "--yes").err
    assert "CloudFormation finishes what it has begun" in replydesk("deploy", "--yes").err
    assert ran_sam == ["build", "build", "deploy"]


def test_the_temporary_project_holds_all_that_sam_build_reads_from_a_checkout(monkeypatch):
    def files(root):
        found = (file for folder in ("functions", "infra") for file in (root / folder).rglob("*") if file.is_file())
        names = (file.relative_to(root) for file in (*found, root / "template.yaml"))
        return {name for name in names if not {"__pycache__", "replydesk_ops"} & set(name.parts)}

    given = {}
    monkeypatch.setattr(sam, "_run", lambda *_, **variables: given.update(variables))
    with sam.temporary_project() as project:
        assert files(project) == files(Path(__file__).parents[2])
        sam.sam_build(project, paths.bundled("kb"))
        assert sorted(file.name for file in (project / given["REPLYDESK_KB"]).iterdir()) == ["actions.py", "tools.py"]
    assert not project.exists()
