"""Sends each event to the queue of its step, and each outcome to the topic that others subscribe to."""

import json
from typing import TYPE_CHECKING

from replydesk.domain.backports import cached_property
from replydesk.domain.events import Event, ParsedEvent
from replydesk.domain.run import Run
from replydesk.domain.tasks import SettingsChanged
from replydesk.runtime.wiring import Connect, Resources

if TYPE_CHECKING:
    from mypy_boto3_sns import SNSClient
    from mypy_boto3_sqs import SQSClient

OUTCOME_VERSION = 1


class Queues:
    def __init__(self, connect: Connect, resources: Resources) -> None:
        self._connect = connect
        self._resources = resources

    @cached_property
    def _sqs(self) -> "SQSClient":
        client: SQSClient = self._connect("sqs")
        return client

    @cached_property
    def _sns(self) -> "SNSClient":
        client: SNSClient = self._connect("sns")
        return client

    def send(self, event: Event, *, delay_seconds: int = 0) -> None:
        assert event.step, f"{type(event).__name__} has no queue"
        # A step loads the full event from the run, so the queue need not hold the customer's words.
        bare = event.model_copy(update={"context": ""}) if isinstance(event, ParsedEvent) else event
        # The JSON is ASCII, since SQS refuses some characters that a department's name may hold.
        body = json.dumps(bare.model_dump(mode="json", exclude_none=True))
        url = self._url("settings" if isinstance(event, SettingsChanged) else event.step)
        self._sqs.send_message(QueueUrl=url, MessageBody=body, DelaySeconds=delay_seconds)

    def publish(self, run: Run) -> None:
        """Queue the run's current event for its step. If the run has an outcome instead, announce it on the topic."""
        if run.event.step:
            self.send(run.event)
        elif run.outcome:
            self._announce(run)

    def delay(self, queue: str, receipt_handle: str, seconds: int) -> None:
        """Make SQS wait this long before it delivers a failed message again."""
        url = self._url(queue)
        self._sqs.change_message_visibility(QueueUrl=url, ReceiptHandle=receipt_handle, VisibilityTimeout=seconds)

    def _url(self, queue: str) -> str:
        if queue == "settings":
            # A command may be run on a stack that was deployed before it had this queue.
            return self._resources.settings_queue or self._resources.queues["publish"]
        return self._resources.queues[queue]

    def _announce(self, run: Run) -> None:
        filters = {"outcome": run.outcome, "reason": run.reason, "department": run.department}
        ids = {"email_id": run.email_id, "thread_id": run.thread_id}
        actions = {"actions": [summary.model_dump() for summary in run.actions]} if run.actions else {}
        self._sns.publish(
            TopicArn=self._resources.outcomes_topic,
            Message=json.dumps(
                {"version": OUTCOME_VERSION, **ids, **filters, **actions, "at": run.moved_at.isoformat()}
            ),
            MessageAttributes={
                name: {"DataType": "String", "StringValue": str(value)} for name, value in filters.items() if value
            },
        )
