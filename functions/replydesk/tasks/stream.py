"""The projector function. It takes the keys of changed items from the table's stream, and updates the read model."""

from functools import partial
from typing import Any

from replydesk.readmodel.projector import project, skipping_failures
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services, deployed_services


def handler(event: dict[str, Any], context: Any, services: Services | None = None) -> dict[str, list[str]]:
    """Lambda calls this with a batch of stream records, and calls it again with the same ones if it raises.

    Nothing later in the stream is projected meanwhile. So an outage raises, and an item that can never be projected
    is skipped, which raises an alarm.
    """
    keys = dict.fromkeys(record["dynamodb"]["Keys"]["pk"]["S"] for record in event["Records"])
    with telemetry.invocation(context):
        return {"skipped": skipping_failures(list(keys), partial(project, services=services or deployed_services()))}
