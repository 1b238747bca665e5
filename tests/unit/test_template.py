"""Checks that template.yaml agrees with the code, and tests what moto cannot: IAM policies, encryption and alarms."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from replydesk.domain.events import STEPS
from replydesk.domain.outcomes import Outcome
from replydesk.readmodel.projector import KEY_PREFIXES
from replydesk.runtime import runner, telemetry
from replydesk.store.database_schema import FUNCTIONS_ROLE
from replydesk_ops import graph
from replydesk_ops.local.template import load_template
from tests.support.harness import ADDRESS
from tests.support.permissions import HERE, Need, Policies, denied, logical_name, needs, of_model

ROOT = Path(__file__).parents[2]
TEMPLATE = load_template()
RESOURCES = TEMPLATE.document["Resources"]
ALARMS = TEMPLATE.of_type("AWS::CloudWatch::Alarm")
EVERY_FUNCTION = (*TEMPLATE.functions, "console", "projector", "database_setup")


def who_may(*wanted, among=TEMPLATE.functions, **parameters):
    """Return the functions whose roles allow all the `wanted` permissions, given these template parameters."""
    policies = Policies(TEMPLATE.document, Address=ADDRESS, **parameters)
    return {name for name in among if not denied(wanted, policies.of_function(name))}


def statements(policy):
    return RESOURCES[policy]["Properties"]["PolicyDocument"]["Statement"]


def test_each_step_has_a_function_on_the_queue_to_which_its_events_go():
    assert set(TEMPLATE.functions) == {*STEPS, "reconcile", "publish"}
    for step in STEPS:
        function = TEMPLATE.functions[step]
        assert function.handler == f"replydesk.steps.{step}.handler"
        assert TEMPLATE.variables()[f"REPLYDESK_{step.upper()}_QUEUE"] == TEMPLATE.queues[function.queue].url
        assert {event.step for event in graph.signature(step)[0]} == {step}


def test_every_event_that_a_step_returns_can_reach_one_that_takes_it():
    taken = {(event.__name__, step) for step in STEPS for event in graph.signature(step)[0]}
    queued = [edge for edge in graph.edges() if edge.target]

    assert {(edge.event, edge.target) for edge in queued} == taken
    for source, _, target in queued:
        queue = TEMPLATE.queues[TEMPLATE.functions[target].queue]
        assert source not in STEPS or source in who_may(Need("sqs:SendMessage", queue.arn))
    [action] = TEMPLATE.only("AWS::SES::ReceiptRule")["Rule"]["Actions"]
    assert TEMPLATE.subscribers(action["S3Action"]["TopicArn"]) == [TEMPLATE.functions["intake"].queue]


@pytest.mark.parametrize("function", TEMPLATE.functions.values(), ids=TEMPLATE.functions)
def test_a_queues_timeout_and_redrive_suit_its_function(function):
    queue, properties = TEMPLATE.queues[function.queue], RESOURCES[function.logical_id]["Properties"]

    assert queue.visibility >= 6 * function.timeout
    assert queue.max_receives > runner.LAST_ATTEMPT + 1
    assert function.partial_failures
    assert properties["Events"]["Queue"]["Properties"]["ScalingConfig"]["MaximumConcurrency"]
    assert f"{queue.dead_letters}.QueueName" in str(ALARMS["DeadLettersAlarm"])
    assert f"build-{function.logical_id}" in (ROOT / "infra" / "Makefile").read_text()


def test_only_send_and_escalate_may_mail_and_only_as_the_support_address():
    def mail(sender):
        raw = {"Raw": {"Data": f"From: {sender}\r\n\r\n".encode()}}
        request = {"Content": raw, "Destination": {"ToAddresses": ["a@b.example"]}}
        return needs("ses", "SendEmail", request | {"ConfigurationSetName": "configurationset"})

    assert who_may(*mail(ADDRESS)) == {"send", "escalate"}
    assert who_may(*mail("chief@acme.example")) == set()


def test_only_the_functions_that_use_a_model_may_call_it_or_read_its_key():
    secret = needs("secretsmanager", "GetSecretValue", {"SecretId": "key"})
    parameter = needs("ssm", "GetParameter", {"Name": "/key"})

    assert who_may(*of_model("eu.anthropic.claude-haiku-5-5")) == {"intake", "draft"}
    assert who_may(*of_model("amazon.titan-embed-text-v2:0")) == {"retrieve", "draft", "publish"}
    assert who_may(*of_model("amazon.nova-lite-v1:0")) == who_may(*secret) == who_may(*parameter) == set()
    assert who_may(*secret, ApiKeySecret="key") == {"intake", "retrieve", "draft", "publish"}
    assert who_may(*parameter, ApiKeyParameter="/key") == {"intake", "retrieve", "draft", "publish"}
    assert who_may(*secret, ApiKeySecret="k") == set()


def test_only_draft_may_call_the_judge_or_read_its_key():
    secret = needs("secretsmanager", "GetSecretValue", {"SecretId": "key"})

    assert who_may(*of_model("us.anthropic.claude-opus-5"), JudgeModel="anthropic.claude-opus-5") == {"draft"}
    assert who_may(*secret, JudgeApiKeySecret="key") == {"draft"}


def test_only_publish_may_change_the_live_release_and_few_may_read_raw_mail():
    for action in ("PutItem", "UpdateItem", "DeleteItem"):
        allowed = who_may(*needs("dynamodb", action, {"TableName": "table", "Key": {"pk": {"S": "control"}}}))
        assert allowed == ({"publish"} if action == "UpdateItem" else set())
    assert who_may(Need("s3:PutObject", "arn:aws:s3:::bucket/releases/1/manifest.json")) == {"publish"}
    assert "publish" not in who_may(Need("s3:GetObject", "arn:aws:s3:::bucket/dossiers/1"))
    assert who_may(Need("s3:GetObject", "arn:aws:s3:::bucket/inbound/1")) == {"intake", "escalate", "reconcile"}
    assert who_may(Need("sqs:ReceiveMessage", f"arn:aws:sqs:{HERE}:SendQueue")) == {"send"}


def test_a_step_may_send_only_to_the_queues_of_later_steps():
    def senders(queue):
        return who_may(Need("sqs:SendMessage", f"arn:aws:sqs:{HERE}:{queue}Queue"))

    # Send and escalate queue a suggested answer, and intake queues the second side of a preview.
    assert senders("Intake") == {"reconcile", "send", "escalate", "intake"}
    assert senders("Retrieve").isdisjoint({"draft", "send"})
    assert senders("Send").isdisjoint({"retrieve", "send", "escalate"})
    assert "draft" not in who_may(
        *needs("dynamodb", "DeleteItem", {"TableName": "table", "Key": {"pk": {"S": "thread#1"}}})
    )


def test_the_companys_tools_have_a_role_with_their_policy_alone():
    role = RESOURCES["ToolsRole"]["Properties"]

    assert (role["ManagedPolicyArns"], role.get("Policies")) == ([{"Ref": "ToolsPolicyArn"}], None)
    assert "ToolsPolicyArn" not in str(RESOURCES["DraftRole"])
    assert "REPLYDESK_CODE_ROLE" in RESOURCES["DraftFunction"]["Properties"]["Environment"]["Variables"]


def test_the_projector_gets_the_keys_that_it_needs_and_no_contents():
    source = RESOURCES["ProjectorFunction"]["Properties"]["Events"]["Stream"]["Properties"]

    assert sorted(TEMPLATE.projector.key_prefixes) == sorted(KEY_PREFIXES)
    assert TEMPLATE.only("AWS::DynamoDB::Table")["StreamSpecification"] == {"StreamViewType": "KEYS_ONLY"}
    assert source["MaximumRecordAgeInSeconds"] < 24 * 3600, "or a record would expire without being reported"
    assert source["DestinationConfig"]["OnFailure"]["Destination"] == {"Fn::GetAtt": "ProjectorFailures.Arn"}
    assert "projector" in who_may(
        Need("sqs:SendMessage", TEMPLATE.queues["ProjectorFailures"].arn), among=["projector"]
    )
    assert "ProjectorFailures.QueueName" in str(ALARMS["ReadModelIncompleteAlarm"])


def test_no_step_may_reach_the_database_and_only_the_deploy_may_administer_it():
    cluster, secret = f"arn:aws:dsql:{HERE}:cluster/databasecluster", {"SecretId": "url"}
    users = {"projector", "reconcile", "console"}

    assert who_may(Need("dsql:DbConnect", cluster), among=EVERY_FUNCTION) == users
    assert who_may(Need("dsql:DbConnectAdmin", cluster), among=EVERY_FUNCTION) == {"database_setup"}
    url = needs("secretsmanager", "GetSecretValue", secret)
    assert who_may(*url, among=EVERY_FUNCTION, DatabaseUrlSecret="url") == {*users, "database_setup"}
    for name in map(logical_name, users):
        variables = RESOURCES[f"{name}Function"]["Properties"]["Environment"]["Variables"]
        assert variables["REPLYDESK_DATABASE_ROLE"] == FUNCTIONS_ROLE
        assert f"{name}Role.Arn" in str(RESOURCES["DatabaseSetup"]["Properties"]["IamRoles"])


def test_a_complaint_cannot_suppress_a_staff_inbox():
    assert TEMPLATE.only("AWS::SES::ConfigurationSet")["SuppressionOptions"] == {"SuppressedReasons": ["BOUNCE"]}


def test_storage_is_private_encrypted_and_outlives_the_stack():
    table, bucket = RESOURCES["Table"], RESOURCES["Bucket"]

    policies = {(each["DeletionPolicy"], each["UpdateReplacePolicy"]) for each in (table, bucket)}
    assert policies == {("RetainExceptOnCreate", "Retain")}
    assert table["Properties"]["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    assert list(bucket["Properties"]["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert "VersioningConfiguration" not in bucket["Properties"]
    assert all(queue["SqsManagedSseEnabled"] for queue in TEMPLATE.of_type("AWS::SQS::Queue").values())
    assert all(topic["KmsMasterKeyId"] for topic in TEMPLATE.of_type("AWS::SNS::Topic").values())


def test_ses_sns_and_cloudwatch_can_deliver_through_the_encryption():
    rule = TEMPLATE.only("AWS::SES::ReceiptRule")["Rule"]
    [_, services] = RESOURCES["TopicKey"]["Properties"]["KeyPolicy"]["Statement"]

    assert rule["Enabled"] is rule["ScanEnabled"] is True
    assert "KmsKeyArn" not in rule["Actions"][0]["S3Action"]
    assert set(services["Principal"]["Service"]) == {"ses.amazonaws.com", "cloudwatch.amazonaws.com"}
    for topic in ("InboundTopic", "DeliveryTopic", "AlarmTopic"):
        assert RESOURCES[topic]["Properties"]["KmsMasterKeyId"] == {"Ref": "TopicKey"}
    for topic in RESOURCES["SesTopicPolicy"]["Properties"]["Topics"]:
        [queue] = TEMPLATE.subscribers(topic)
        assert statements(f"{queue}Policy")[0]["Condition"] == {"ArnEquals": {"aws:SourceArn": topic}}


def test_alarms_and_the_dashboard_watch_metrics_that_the_code_writes():
    code = "".join(file.read_text() for file in (ROOT / "functions").rglob("*.py"))
    written = {*re.findall(r'telemetry\.count\("(\w+)"', code), *(outcome.title() for outcome in Outcome)}
    widgets = json.loads(TEMPLATE.only("AWS::CloudWatch::Dashboard")["DashboardBody"]["Fn::Sub"])["widgets"]
    rows = [row for widget in widgets for row in widget["properties"].get("metrics", [])]
    alarmed = {alarm["MetricName"] for alarm in ALARMS.values() if alarm.get("Namespace") == telemetry.NAMESPACE}

    assert (
        {"Stalled", "StaleSources", "Bounced", "Escalated", "ActionUnknown"}
        == alarmed
        <= {row[1] for row in rows if row[0] == telemetry.NAMESPACE}
        <= written
    )
    shown = {arn.rpartition(":alarm:")[2] for arn in widgets[0]["properties"]["alarms"]}
    assert shown == {alarm["AlarmName"]["Fn::Sub"] for alarm in ALARMS.values()}


def test_each_alarm_reaches_someone_and_has_a_runbook():
    headings = re.findall(r"^## (.+)$", (ROOT / "docs" / "runbooks.md").read_text(), re.MULTILINE)
    for alarm in ALARMS.values():
        assert alarm["AlarmActions"] == [{"Ref": "AlarmTopic"}]
        assert alarm["AlarmDescription"].partition("#")[2] in {each.lower().replace(" ", "-") for each in headings}


def test_each_parameter_is_documented():
    manual = (ROOT / "docs" / "reference" / "deploying.md").read_text()
    assert [name for name in TEMPLATE.document["Parameters"] if f"| `{name}`" not in manual] == []


def test_the_stack_states_this_version_and_ships_the_libraries_that_were_tested():
    def pins(group):
        return {line.split()[0] for line in (ROOT / "infra" / "requirements" / f"{group}.txt").read_text().splitlines()}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert TEMPLATE.document["Outputs"]["Version"]["Value"] == project["version"]
    for group in ("base", "chat", "database", "search", "publish", "console"):
        assert not pins(group) - pins("dev"), "Run `make pin`"


@pytest.mark.parametrize("function", ["RetrieveFunction", "PublishFunction"])
def test_a_function_that_opens_the_index_has_disk_for_three_of_the_largest_that_publish_can_build(function):
    largest = RESOURCES["PublishFunction"]["Properties"]["MemorySize"]  # Publish packs the index in memory.

    assert RESOURCES[function]["Properties"]["EphemeralStorage"]["Size"] >= 3 * largest
