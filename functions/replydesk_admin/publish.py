"""The publish function: it builds the releases that nobody's laptop does. It neither reads nor sends mail."""

from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from replydesk.domain.chores import AnswersChanged
from replydesk.domain.errors import PermanentFault
from replydesk.runtime import notifications, telemetry
from replydesk.runtime.desk import Desk, deployed_desk
from replydesk.runtime.runner import back_off, each_record
from replydesk_admin.library.building import Builder


def handler(event: dict[str, Any], context: Any, desk: Desk | None = None) -> PartialItemFailureResponse | None:
    at = desk or deployed_desk()
    return each_record(event, context, lambda record: _receive(record, at))


def _receive(record: SQSRecord, desk: Desk) -> None:
    try:
        if not isinstance(notifications.parse(record.body), AnswersChanged):
            raise PermanentFault("The message is not for publish")
        # Before the first release there are no settings to build with. That release will hold the answers.
        if desk.switches.live_release():
            Builder(desk, desk.cache.with_name("embeddings")).renew()
    except Exception as error:
        telemetry.report(error, step="publish")
        desk.queues.delay("publish", record.receipt_handle, back_off(int(record.attributes.approximate_receive_count)))
        raise
