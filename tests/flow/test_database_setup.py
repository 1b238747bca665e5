"""A deploy creates the read model's tables and role, starts the fill, and always answers CloudFormation."""

import json
from dataclasses import replace
from unittest.mock import patch

import pytest
from sqlalchemy import select

from replydesk.domain.errors import DatabaseUnavailable
from replydesk.readmodel import progress, schema
from replydesk.store.database_schema import FUNCTIONS_ROLE
from replydesk.tasks import database_setup
from replydesk_ops.local.aws import calling_as
from tests.support.dsql import ENDPOINT
from tests.support.harness import REFUND

pytestmark = pytest.mark.slow
ROLES = ["arn:aws:iam::123456789012:role/support-ProjectorRole-1A"]


@pytest.fixture
def deploy(harness, dsql):
    """Returns a function that calls the handler as CloudFormation does, and returns its answer."""
    resources = replace(harness.services.resources, database_endpoint=ENDPOINT)
    admin = replace(harness.services, resources=resources, open_database=lambda *_: dsql.open())
    harness.services.database = dsql.open(FUNCTIONS_ROLE)

    def call(kind):
        event = {
            "RequestType": kind,
            "ResponseURL": "https://answer.invalid",
            "ResourceProperties": {"IamRoles": ROLES},
        }
        event |= {"StackId": "stack", "RequestId": "request", "LogicalResourceId": "DatabaseSetup"}
        with patch.object(database_setup.urllib3, "request") as request, calling_as("database_setup"):
            database_setup.handler(event, None, admin)
        [sent] = request.call_args_list
        assert sent.args == ("PUT", event["ResponseURL"])
        return json.loads(sent.kwargs["body"])

    return call


def listed(harness):
    return [row.email_id for row in progress.rows(harness.services, select(schema.emails))]


def test_an_upgrade_fills_the_database_and_a_later_deploy_keeps_it_unless_the_schema_changed(
    deploy, harness, dsql, monkeypatch
):
    email_id = harness.queue(harness.mail(REFUND))
    harness.settle()
    created = deploy("Create")
    with pytest.raises(DatabaseUnavailable, match="still being copied"):
        listed(harness)
    harness.settle()
    assert listed(harness) == [email_id]
    assert deploy("Update") == deploy("Delete") == created
    assert listed(harness) == [email_id]
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    deploy("Update")
    assert not harness.services.database.rows(select(schema.emails))
    harness.settle()

    assert listed(harness) == [email_id]
    assert dsql.postgres.run("SELECT * FROM sys.iam_pg_role_mappings") == [(FUNCTIONS_ROLE, *ROLES)]
    assert created == {
        "Status": "SUCCESS",
        "PhysicalResourceId": "read-model",
        "StackId": "stack",
        "RequestId": "request",
        "LogicalResourceId": "DatabaseSetup",
    }


def test_a_database_that_is_down_fails_the_deploy_with_the_cause_and_not_the_stacks_deletion(deploy, dsql):
    with dsql.postgres.stopped():
        created, deleted = deploy("Create"), deploy("Delete")

    assert (created["Status"], deleted["Status"]) == ("FAILED", "SUCCESS")
    assert "the database cannot be reached" in created["Reason"]
