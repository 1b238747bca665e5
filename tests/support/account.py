"""A fake AWS account: a moto server, with a stack that its CloudFormation created from the translated template.

moto skips SES resources, runs no Lambda function and has no SQL database, so this module stands in for those three
things and no others.
"""

import io
import json
import pkgutil
import re
import secrets
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from email import message_from_bytes, policy
from functools import cache

import boto3
from botocore.client import BaseClient
from botocore.exceptions import ClientError

from replydesk.runtime import notifications
from replydesk.store.database import DSQL_ADMIN, Database
from replydesk.tasks.database_setup import set_up_database
from replydesk_admin.exam_gate import model_pair, record_exam
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_ops.deploy.stack import open_deployed
from replydesk_ops.local.lambdas import LambdaContext
from replydesk_ops.local.ses import passing_verdicts
from replydesk_ops.local.template import load_template
from tests.support.command_line import replydesk
from tests.support.dsql import ENDPOINT
from tests.support.harness import ADDRESS
from tests.support.permissions import HERE, Need, needs
from tests.support.sam import translated

STACK = "support"
FALLBACK = "fallback@acme.example"

_CLUSTER_ARN = f"arn:aws:dsql:{HERE}:cluster/databasecluster"
_SERVE = """
import logging
from moto.cloudformation import parsing
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

# CloudFormation drops an AWS::NoValue from a list, where moto leaves None.
def without_none(found):
    return [each for each in found if each is not None] if isinstance(found, list) else found

clean_json = parsing.clean_json
parsing.clean_json = lambda *arguments: without_none(clean_json(*arguments))
logging.disable(logging.WARNING)
server = make_server("127.0.0.1", 0, DomainDispatcherApplication(create_backend_app), threaded=False)
print(server.port, flush=True)
server.serve_forever()
"""


@contextmanager
def moto_server():
    """Run moto in another process, because the local stack resets the moto of this one. Yield its URL."""
    with subprocess.Popen([sys.executable, "-c", _SERVE], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield f"http://localhost:{int(server.stdout.readline())}"
        finally:
            server.kill()


def on_stack(*arguments):
    """Run a command against the stack, assert that it succeeds, and return its JSON lines."""
    ran = replydesk(*arguments, "--stack", STACK, "--json")
    assert ran.status == 0, ran.err
    return ran.lines


def refused(*arguments, stack=STACK):
    """Run a command against the stack, assert that it fails with one line of error, and return that line."""
    ran = replydesk(*arguments, "--stack", stack)
    [line] = [line for line in ran.err.splitlines() if not line.startswith("Indexing")]
    assert (ran.status, ran.out) == (2, ""), ran.err
    return line


def raising(code, operation, message="Injected"):
    def answer(parameters):
        raise ClientError(
            {"Error": {"Code": code, "Message": message}, "ResponseMetadata": {"HTTPStatusCode": 400}}, operation
        )

    return answer


def _template_for_moto():
    """moto cannot make a DSQL cluster. It would try to run a function in Docker for a custom resource, and for each
    record of the stream, even once that event source mapping has been deleted.
    """
    text = json.dumps(translated())
    for attribute, value in {"Endpoint": ENDPOINT, "ResourceArn": _CLUSTER_ARN}.items():
        text = text.replace(json.dumps({"Fn::GetAtt": ["DatabaseCluster", attribute]}), json.dumps(value))
    template = json.loads(text)
    template["Resources"] = {
        name: resource
        for name, resource in template["Resources"].items()
        if name != "DatabaseSetup" and "StartingPosition" not in resource.get("Properties", {})
    }
    return template


class Account:
    def __init__(self, url, monkeypatch, database_file):
        self.url = url
        self.client = cache(lambda service: boto3.Session().client(service, endpoint_url=url))
        self.needed = set()
        """The IAM permissions that the operator's calls have needed so far."""
        self.answers = {}
        """Overrides by operation name. Each takes the parameters, and answers instead of moto unless it gives None."""
        self.sent = []
        self.parameters = {}
        self.examined = None
        """A knowledge folder whose models count as having passed the exam as soon as the stack is deployed."""
        self._operating = True
        call = BaseClient._make_api_call
        self._stream_read = 0
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setattr(Database, "on_dsql", lambda *login: self._open_database(database_file, *login))
        monkeypatch.setattr(BaseClient, "_make_api_call", lambda *arguments: self._call(call, *arguments))

    def deploy(self, **parameters):
        given = self.parameters = {"Address": ADDRESS, "FallbackInbox": FALLBACK, **parameters}
        with self.as_aws():
            self._upload_code()
            self.client("cloudformation").create_stack(
                StackName=STACK,
                TemplateBody=json.dumps(_template_for_moto()),
                Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in given.items()],
                Capabilities=["CAPABILITY_IAM"],
            )
            # moto's event source mappings would delete each message without running the handler.
            for mapping in self.client("lambda").list_event_source_mappings()["EventSourceMappings"]:
                self.client("lambda").delete_event_source_mapping(UUID=mapping["UUID"])
            rule_set = given.get("ExistingRuleSet") or STACK
            if rule_set == STACK:
                self.client("ses").create_receipt_rule_set(RuleSetName=STACK)
            rule = {"Name": STACK, "Enabled": True, "ScanEnabled": True, "Recipients": [ADDRESS]}
            self.client("ses").create_receipt_rule(RuleSetName=rule_set, Rule=rule)
            with open_deployed(STACK) as services:
                # Without an endpoint, this makes no roles, which SQLite does not have.
                no_roles = replace(services, resources=replace(services.resources, database_endpoint=""))
                no_roles.database = services.database
                set_up_database(no_roles, [])
        self.settle()
        if self.examined:
            self.pass_exam(self.examined)

    def pass_exam(self, kb):
        with self.as_aws(), open_deployed(STACK) as services:
            record_exam(services, STACK, model_pair(load_settings(kb)), "passed")

    def names(self):
        """Return each resource's physical name by its logical id."""
        with self.as_aws():
            listed = self.client("cloudformation").describe_stack_resources(StackName=STACK)["StackResources"]
        made = (each for each in listed if {"LogicalResourceId", "PhysicalResourceId"} <= each.keys())
        return {each["LogicalResourceId"]: re.split("[/:]", each["PhysicalResourceId"])[-1] for each in made}

    def receive(self, raw, **verdicts):
        """Deliver an email as SES would, process it to the end, and return its id."""
        ses_id = secrets.token_hex(20)
        statuses = {f"{name}Verdict": {"status": status} for name, status in passing_verdicts(**verdicts)}
        receipt = {**statuses, "recipients": [ADDRESS], "action": {"objectKey": f"inbound/{ses_id}"}}
        mail = {"messageId": ses_id, "timestamp": datetime.now(UTC).isoformat()}
        with self.as_aws(), open_deployed(STACK) as services:
            services.bucket.write(f"inbound/{ses_id}", raw)
            body = json.dumps({"notificationType": "Received", "mail": mail, "receipt": receipt})
            self.client("sqs").send_message(QueueUrl=services.resources.queues["intake"], MessageBody=body)
        self.settle()
        return notifications.email_id(ses_id)

    def settle(self):
        with self.as_aws(), open_deployed(STACK) as services:
            while [name for name in services.resources.queues if self._poll(name, services)] or self._project(services):
                pass

    @contextmanager
    def as_aws(self):
        """Within this block, calls count as AWS's or the stack's own, and are not recorded as the operator's."""
        before, self._operating = self._operating, False
        try:
            yield
        finally:
            self._operating = before

    def _poll(self, name, services):
        queues = [services.resources.queues[name], *[services.resources.settings_queue] * (name == "publish")]
        return any(self._poll_queue(name, queue, services) for queue in queues)

    def _poll_queue(self, name, queue, services):
        sqs = self.client("sqs")
        messages = sqs.receive_message(QueueUrl=queue, AttributeNames=["All"]).get("Messages", [])
        for message in messages:
            record = {key[0].lower() + key[1:]: value for key, value in message.items()}
            handler = pkgutil.resolve_name(load_template().functions[name].handler)
            assert handler({"Records": [record]}, LambdaContext(name, time.monotonic() + 60), services) == {
                "batchItemFailures": []
            }
            sqs.delete_message(QueueUrl=queue, ReceiptHandle=message["ReceiptHandle"])
        return bool(messages)

    def _project(self, services):
        """Pass the new records of moto's own stream to the projector, and return whether there were any."""
        streams = self.client("dynamodbstreams")
        stream = {"StreamArn": streams.list_streams(TableName=services.resources.table)["Streams"][0]["StreamArn"]}
        [shard] = streams.describe_stream(**stream)["StreamDescription"]["Shards"]
        start = streams.get_shard_iterator(**stream, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON")
        records = streams.get_records(ShardIterator=start["ShardIterator"])["Records"][self._stream_read :]
        self._stream_read += len(records)
        handler = pkgutil.resolve_name(load_template().projector.handler)
        assert handler({"Records": records}, LambdaContext("projector", 0), services) == {"skipped": []}
        return bool(records)

    def _open_database(self, file, endpoint, role, client):
        assert (endpoint, role) == (ENDPOINT, DSQL_ADMIN)
        if self._operating:
            self.needed.add(Need("dsql:DbConnectAdmin", _CLUSTER_ARN))
        return Database.in_file(file)

    def _call(self, call, client, operation, parameters):
        service = client.meta.service_model.signing_name
        if self._operating and (client.meta.endpoint_url == self.url or service == "bedrock"):
            self.needed.update(needs(service, operation, parameters))
        if operation == "SendEmail":
            self.sent.append(message_from_bytes(parameters["Content"]["Raw"]["Data"], policy=policy.default))
        if operation in self.answers and (answer := self.answers[operation](parameters)) is not None:
            return answer
        # moto has one thread, which a long poll would hold.
        return call(client, operation, {key: value for key, value in parameters.items() if key != "WaitTimeSeconds"})

    def _upload_code(self):
        code = io.BytesIO()
        with zipfile.ZipFile(code, "w") as archive:
            archive.writestr("unused.py", "")
        self.client("s3").create_bucket(Bucket="code")
        self.client("s3").put_object(Bucket="code", Key="function.zip", Body=code.getvalue())
