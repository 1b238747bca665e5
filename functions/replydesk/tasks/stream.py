"""The projector function. It takes the keys of changed items from the table's stream, and updates the read model."""

from collections.abc import Sequence
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from replydesk.domain.errors import NewerFormat, TransientError
from replydesk.readmodel.projector import project
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services, deployed_services

# A newer format appears during a deploy, if a step gets the new code before the projector does.
_WORTH_RETRYING = (TransientError, NewerFormat, BotoCoreError, ClientError)


def handler(event: dict[str, Any], context: Any, services: Services | None = None) -> dict[str, list[str]]:
    """Lambda calls this with a batch of stream records, and calls it again with the same ones if it raises.

    Nothing later in the stream is projected meanwhile. So an outage raises, and an item that can never be projected
    is skipped, which raises an alarm.
    """
    keys = dict.fromkeys(record["dynamodb"]["Keys"]["pk"]["S"] for record in event["Records"])
    with telemetry.invocation(context):
        return {"skipped": _project_or_skip(list(keys), services or deployed_services())}


def _project_or_skip(keys: Sequence[str], services: Services) -> list[str]:
    """Project the items, and return the keys of those that failed."""
    try:
        project(keys, services)
    except _WORTH_RETRYING as error:
        telemetry.report(error, step="projector")
        raise
    except Exception as error:  # noqa: BLE001 - Lambda would log its message, which may quote a customer
        if len(keys) > 1:
            half = len(keys) // 2
            return _project_or_skip(keys[:half], services) + _project_or_skip(keys[half:], services)
        telemetry.report(error, step="projector", key=keys[0])
        telemetry.count("ProjectionSkipped")
        return list(keys)
    return []
