"""The function behind the template's `DatabaseSetup` resource, which CloudFormation calls during a deploy.

It creates the read model's tables and role, and starts filling the tables if they are new.
"""

import json
from collections.abc import Collection
from typing import Any

import urllib3

from replydesk.domain.errors import DatabaseUnavailable
from replydesk.readmodel import schema
from replydesk.readmodel.rebuild import start_rebuild
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services, deployed_services
from replydesk.store.database_schema import DatabaseSchema

_MAX_ATTEMPTS = 8
_RETRY_SECONDS = 15


def handler(event: dict[str, Any], context: Any, services: Services | None = None) -> None:
    """Deleting the resource changes nothing: a cluster goes with its stack, and a company's own database is theirs."""
    answer = {"Status": "SUCCESS"}
    with telemetry.invocation(context):
        try:
            if event["RequestType"] != "Delete":
                _set_up_with_retries(services or deployed_services(), event["ResourceProperties"]["IamRoles"])
        except Exception as error:  # noqa: BLE001 - without an answer, the deploy would hang and never say why
            telemetry.report(error, step="database setup")
            answer = {"Status": "FAILED", "Reason": f"{telemetry.describe(error)}. See docs/runbooks.md#read-model"}
    _answer(event, answer)


def set_up_database(services: Services, iam_roles: Collection[str]) -> None:
    """Bring the tables up to date, and let the IAM roles with these ARNs use them."""
    tables = DatabaseSchema(services.database, schema.metadata, schema.VERSION)

    def grant() -> None:
        if services.resources.database_endpoint:
            tables.grant(iam_roles)

    def grant_and_fill() -> None:
        grant()
        start_rebuild(services)

    if tables.is_current():
        grant()
    else:
        tables.recreate(grant_and_fill)


def _set_up_with_retries(services: Services, iam_roles: Collection[str]) -> None:
    """Retry, because a new IAM policy takes a while to apply, and an idle cluster takes a while to wake."""
    for _ in range(_MAX_ATTEMPTS - 1):
        try:
            return set_up_database(services, iam_roles)
        except DatabaseUnavailable:
            services.sleep(_RETRY_SECONDS)
    return set_up_database(services, iam_roles)


def _answer(event: dict[str, Any], answer: dict[str, str]) -> None:
    request = {name: event[name] for name in ("StackId", "RequestId", "LogicalResourceId")}
    body = json.dumps({**request, "PhysicalResourceId": event.get("PhysicalResourceId", "read-model"), **answer})
    retries = urllib3.Retry(5, backoff_factor=1, status_forcelist=(500, 502, 503, 504))
    # The URL is signed for an empty content type.
    urllib3.request("PUT", event["ResponseURL"], body=body, headers={"Content-Type": ""}, retries=retries, timeout=10)
