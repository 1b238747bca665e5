"""Emulates Lambda's SQS event source mappings: takes batches from each queue and calls the real handlers."""

import pkgutil
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from replydesk.runtime import telemetry
from replydesk.runtime.services import Services
from replydesk_ops import disk
from replydesk_ops.local.aws import LocalAws, calling_as
from replydesk_ops.local.template import ACCOUNT, REGION, Template

Batch = dict[str, Any]


@dataclass
class LambdaContext:
    function_name: str
    deadline: float
    aws_request_id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def get_remaining_time_in_millis(self) -> int:
        return max(0, round(1000 * (self.deadline - time.monotonic())))


class _Killed(BaseException):
    """Stops a handler as a crash would. As a BaseException, it bypasses the handler's retries and hand-overs."""


class Lambdas:
    def __init__(self, template: Template, aws: LocalAws, services: Services) -> None:
        self.functions = template.functions
        self._projector = template.projector
        self._aws = aws
        self.services = services

    def drain(self, after_each: Callable[[], None] = lambda: None) -> None:
        """Run the functions until their queues are empty, earlier steps first.

        Retry delays are skipped, not waited for.
        """
        with self._aws.lock():
            while self._aws.journal.has_messages():
                if any(self.poll(name) for name in self.functions):
                    after_each()
                elif not self._aws.sqs.skip_ahead():
                    return

    def poll(self, name: str) -> bool:
        """Invoke the function with one batch, and return whether its queue had a visible message."""
        batch = self.take(name)
        if batch:
            self.deliver(name, batch)
        return batch is not None

    def take(self, name: str) -> Batch | None:
        """Receive one batch from one of the function's queues, as a Lambda event. Return None if none is visible."""
        function = self.functions[name]
        with self._aws.lock():
            # Read the main queue last. The others are priority queues, whose messages must not wait behind it.
            for queue in reversed(function.queues):
                if messages := self._aws.sqs.receive(queue, function.batch_size):
                    return {"Records": [_record(message, queue) for message in messages]}
        return None

    def deliver(self, name: str, batch: Batch) -> None:
        """Invoke the function and delete the messages that succeeded.

        The rest return after their visibility timeout.
        """
        try:
            result = self.invoke(name, batch) or {}
        except disk.DiskFull:
            self._undo_receive(batch)
            raise
        except Exception as error:  # noqa: BLE001 - Lambda fails the whole batch, whatever was raised
            telemetry.report(error, step=name)
            return
        reported = result.get("batchItemFailures", []) if self.functions[name].partial_failures else []
        failed = {failure["itemIdentifier"] for failure in reported}
        with self._aws.lock():
            for record in batch["Records"]:
                if record["messageId"] not in failed:
                    self._aws.sqs.delete(record["receiptHandle"])

    def invoke(self, name: str, event: dict[str, Any]) -> Any:
        function = self._projector if name == "projector" else self.functions[name]
        context = LambdaContext(function.logical_id, time.monotonic() + function.timeout)
        try:
            with calling_as(name), telemetry.observing(_kill_if_the_disk_is_full):
                return pkgutil.resolve_name(function.handler)(event, context, self.services)
        except _Killed as killed:
            raise disk.DiskFull from killed

    def _undo_receive(self, batch: Batch) -> None:
        """Undo the receive after a full disk, so that it does not count as one of the message's attempts."""
        uncount = "UPDATE messages SET receives = receives - 1 WHERE queue = ? AND body = ? AND receives = ?"
        with self._aws.lock():
            for record in batch["Records"]:
                receives = int(record["attributes"]["ApproximateReceiveCount"])
                self._aws.journal.execute(uncount, record["eventSourceARN"].split(":")[-1], record["body"], receives)
            self._aws.discard_moto_state()


def _kill_if_the_disk_is_full(error: Exception) -> None:
    if disk.is_full(error):
        raise _Killed from error


def _record(message: dict[str, Any], queue: str) -> dict[str, Any]:
    return {
        "messageId": message["MessageId"],
        "receiptHandle": message["ReceiptHandle"],
        "body": message["Body"],
        "attributes": message["Attributes"],
        "messageAttributes": {},
        "md5OfBody": message["MD5OfBody"],
        "eventSource": "aws:sqs",
        "eventSourceARN": f"arn:aws:sqs:{REGION}:{ACCOUNT}:{queue}",
        "awsRegion": REGION,
    }
