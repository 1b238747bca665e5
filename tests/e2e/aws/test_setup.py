"""`replydesk setup` turns a new stack into a working mailbox, and `replydesk doctor` reports what is wrong."""

from datetime import timedelta
from unittest.mock import patch

import pytest

from replydesk.readmodel import schema
from replydesk.readmodel.rebuild import begin_fill
from replydesk.store.database import Database
from replydesk_ops.deploy import database_checks, probe
from replydesk_ops.deploy.stack import open_deployed
from replydesk_ops.local.customer import write_email
from tests.support.account import FALLBACK, STACK, on_stack, raising, refused
from tests.support.command_line import replydesk
from tests.support.harness import ADDRESS, ANA, REFUND
from tests.support.model_servers import HttpError, call
from tests.support.new_account import PENDING, PRODUCTION, SES, TOKENS, VERIFIED, fake_dns


@pytest.fixture(autouse=True)
def mx(monkeypatch):
    """Fake DNS: the hosts in each domain's MX record. No test asks a real resolver."""
    return fake_dns(monkeypatch, {"acme.example": [SES]})


@pytest.fixture
def healthy(account, kb, bedrock):
    """A stack that passes `doctor`. moto verifies no domain and has no GetAccount, so those answers are faked."""
    account.deploy()
    on_stack("setup")
    account.answers |= {"GetEmailIdentity": lambda _: VERIFIED, "GetAccount": lambda _: PRODUCTION}
    with account.as_aws():
        [topic] = (
            each["TopicArn"] for each in account.client("sns").list_topics()["Topics"] if "Alarm" in each["TopicArn"]
        )
        account.client("sns").subscribe(TopicArn=topic, Protocol="email", Endpoint=FALLBACK)
    bedrock.always("draft", call("todays_word"))
    return account


def active(account):
    with account.as_aws():
        return account.client("ses").describe_active_receipt_rule_set().get("Metadata", {}).get("Name")


def untouched(account, rule_set=None):
    with account.as_aws():
        identities = account.client("sesv2").list_email_identities()["EmailIdentities"]
    return (active(account), identities, on_stack("kb", "releases")) == (rule_set, [], [])


def another_rule_set(account):
    with account.as_aws():
        account.client("ses").create_receipt_rule_set(RuleSetName="theirs")
        account.client("ses").set_active_receipt_rule_set(RuleSetName="theirs")


def doctor_problems(*options):
    ran = replydesk("doctor", "--stack", STACK, "--json", *options)
    found = {line["check"]: line for line in ran.lines if line["status"] in ("warn", "fail")}
    assert all(line["remedy"] for line in found.values())
    assert ran.status == any(line["status"] == "fail" for line in found.values()), ran.err
    return {check: f"{line['detail']} {line['remedy']}" for check, line in found.items()}


def test_setup_publishes_activates_and_prints_the_records_and_can_be_run_again(account, kb):
    account.deploy(ForwardedTo="help@in.acme.example")
    [done] = on_stack("setup")
    (kb / "billing" / "new.md").write_text("# New\n\nThis is for `kb publish`.")
    account.answers["GetEmailIdentity"] = lambda asked: PENDING if asked["EmailIdentity"] == "acme.example" else None
    again = replydesk("setup", "--stack", STACK)

    assert active(account) == done["rule_set"] == STACK
    assert [line["release"] for line in on_stack("kb", "releases")] == [done["release"]]
    assert [line.split(maxsplit=2) for line in again.out.splitlines()] == [
        *(["CNAME", f"{token}._domainkey.acme.example", f"{token}.dkim.amazonses.com"] for token in TOKENS),
        ["MX", "in.acme.example", f"10 {SES}"],
    ]
    with account.as_aws():
        identities = account.client("sesv2").list_email_identities()["EmailIdentities"]
    assert [each["IdentityName"] for each in identities] == ["acme.example"]


def test_another_rule_set_is_displaced_only_when_asked(account, kb):
    another_rule_set(account)
    account.deploy()

    assert "ExistingRuleSet=theirs" in refused("setup")
    assert untouched(account, "theirs")
    on_stack("setup", "--replace-rule-set", "--no-publish")
    assert active(account) == STACK


def test_a_stack_can_join_the_active_rule_set(account):
    another_rule_set(account)
    account.deploy(ExistingRuleSet="theirs")

    assert on_stack("setup", "--no-publish")[0]["rule_set"] == active(account) == "theirs"


def test_setup_that_cannot_finish_changes_nothing(account, kb, bedrock):
    account.deploy()
    account.answers["DescribeActiveReceiptRuleSet"] = raising("InvalidAction", "DescribeActiveReceiptRuleSet")
    assert "does not receive mail in us-east-1" in refused("setup")
    account.answers = {"CreateEmailIdentity": raising("AccessDeniedException", "CreateEmailIdentity")}
    assert "AWS denied CreateEmailIdentity" in refused("setup")
    (kb / "replydesk.toml").unlink()
    assert "keyless" in refused("setup")
    assert untouched(account)


def test_a_stack_that_cannot_be_opened_gives_a_one_line_error(account, monkeypatch):
    assert "No stack 'absent' in us-east-1" in refused("threads", "list", stack="absent")
    template = '{"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}'
    account.client("cloudformation").create_stack(StackName="other", TemplateBody=template)
    assert "lacks replydesk's outputs" in refused("doctor", stack="other")
    account.answers["DescribeStacks"] = raising("ExpiredToken", "DescribeStacks")
    assert "does not accept your credentials" in refused("pause")
    account.answers.clear()
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "No usable AWS credentials" in refused("setup")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert "No AWS region" in refused("stats")
    monkeypatch.setenv("AWS_PROFILE", "absent")
    assert "(absent) could not be found" in refused("stats")


def test_doctor_names_what_a_new_stack_lacks(account, mx):
    account.deploy(ForwardedTo="help@in.acme.example")
    account.answers["GetAccount"] = lambda _: PRODUCTION | {"ProductionAccessEnabled": False}
    mx.clear()
    found = doctor_problems()

    assert set(found) == {"identity", "mx", "sandbox", "rule_set", "release", "alarms"}
    assert f"MX in.acme.example 10 {SES}" in found["mx"]
    assert FALLBACK in found["release"]


def test_doctor_finds_each_problem_introduced_into_a_healthy_stack(healthy, mx, bedrock):
    assert doctor_problems() == {}
    mx["acme.example"] = ["smtp.google.com"]
    healthy.answers |= {"GetEmailIdentity": lambda _: PENDING, "GetAccount": raising("AccessDenied", "GetAccount")}
    bedrock.always("draft", HttpError(403))
    bedrock.always("embed", HttpError(404))
    on_stack("pause")
    with healthy.as_aws():
        queue = healthy.client("sqs").get_queue_url(QueueName=healthy.names()["DraftDeadLetters"])["QueueUrl"]
        healthy.client("sqs").send_message(QueueUrl=queue, MessageBody="{}")
    rules = [{"Name": "all", "Enabled": True, "Actions": [{"StopAction": {}}]}, {"Name": STACK}]
    healthy.answers["DescribeActiveReceiptRuleSet"] = lambda _: {"Metadata": {"Name": STACK}, "Rules": rules}
    expected = {
        "identity": "has not verified acme.example",
        "dkim": "one._domainkey.acme.example",
        "mx": "goes to smtp.google.com",
        "sandbox": "AWS denied GetAccount",
        "rule_set": "'all' stops the mail first",
        "release": "paused",
        "model": "bedrock:InvokeModel",
        "embedder": "retired",
        "dead_letters": "1 at draft",
    }
    found = doctor_problems()

    assert set(found) == set(expected)
    assert not {check: found[check] for check, words in expected.items() if words not in found[check]}
    assert "goes to smtp.google.com" in replydesk("doctor", "--stack", STACK).out


def test_the_probe_goes_through_the_mailbox_and_is_never_answered(healthy, monkeypatch):
    monkeypatch.setattr(probe, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(probe, "_WAIT_SECONDS", 0.03)
    assert "was not recorded" in doctor_problems("--probe")["probe"]

    def comes_back(**verdicts):
        return lambda mail: {"MessageId": healthy.receive(mail["Content"]["Raw"]["Data"], **verdicts)}

    healthy.answers["SendEmail"] = comes_back()
    assert doctor_problems("--probe") == {}
    healthy.answers["SendEmail"] = comes_back(dkim="FAIL", dmarc="FAIL")
    assert "DKIM FAIL" in doctor_problems("--probe")["probe"]
    assert [mail["To"] for mail in healthy.sent] == [ADDRESS] * 3


def test_doctor_tells_a_database_that_is_behind_from_one_that_is_filling_outdated_or_down(healthy, monkeypatch):
    assert "database" not in doctor_problems()
    monkeypatch.setattr(database_checks, "_USUAL_LAG", timedelta())
    with patch.object(healthy, "_project", return_value=False):
        healthy.receive(write_email(ANA, ADDRESS, "Question", REFUND))
    assert "1 of the latest threads" in doctor_problems()["database"]
    with healthy.as_aws(), open_deployed(STACK) as services:
        begin_fill(services)
    assert "being filled" in doctor_problems()["database"]
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    assert "replydesk deploy" in doctor_problems()["database"]
    monkeypatch.setattr(Database, "on_dsql", lambda *_: Database.at_url(lambda: ""))
    assert "Mail is not affected" in doctor_problems()["database"]
