"""Lists, redrives and discards dead letters, the messages that a function has given up on.

SQS cannot show a message without receiving it, so each message is hidden while its queue is read and is then made
visible again. A redriven message is deleted from the dead-letter queue only after it has been sent to its own queue.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from botocore.exceptions import BotoCoreError, ClientError

from replydesk.domain.errors import UserError, did_you_mean
from replydesk.runtime import notifications
from replydesk.runtime.services import Services
from replydesk_admin.operate.views import DeadLetter

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

_HIDDEN_SECONDS = 60


def list_dead_letters(services: Services, queue: str | None = None) -> list[DeadLetter]:
    return [
        dead_letter for each in _queues(services, queue) for dead_letter in each.read(remove=lambda dead_letter: False)
    ]


def redrive(services: Services, queue: str | None = None) -> Iterator[DeadLetter]:
    """Move dead letters back to their own queues, and yield each one.

    An interruption may leave a message in both queues. That is safe, because the runner tolerates duplicates.
    """
    for each in _queues(services, queue):
        yield from each.read(remove=each.send_back)


def discard(services: Services, unwanted: Callable[[DeadLetter], bool]) -> None:
    for each in _queues(services, None):
        each.read(remove=unwanted)


class _DeadLetterQueue:
    def __init__(self, sqs: "SQSClient", name: str, url: str) -> None:
        self._sqs, self._name, self._source = sqs, name, url
        attributes = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["RedrivePolicy"]).get("Attributes", {})
        if "RedrivePolicy" not in attributes:
            raise UserError(f"The {name} queue has no dead-letter queue. Deploy the stack again to restore it.")
        target = json.loads(attributes["RedrivePolicy"])["deadLetterTargetArn"].rpartition(":")[2]
        self._url = f"{url.rpartition('/')[0]}/{target}"

    def send_back(self, dead_letter: DeadLetter) -> bool:
        self._sqs.send_message(QueueUrl=self._source, MessageBody=dead_letter.body)
        return True

    def read(self, remove: Callable[[DeadLetter], bool]) -> list[DeadLetter]:
        """Return every message once, and delete those for which `remove` returns True."""
        dead_letters: dict[str, DeadLetter] = {}
        hidden: dict[str, str] = {}
        repeats = 0
        try:
            while repeats <= len(dead_letters) and (batch := self._receive()):
                # In a long queue, the first messages become visible again before the last are read, so the queue never
                # looks empty. We stop after more repeats in a row than there are messages.
                repeats = repeats + len(batch) if all(each["MessageId"] in dead_letters for each in batch) else 0
                hidden |= {message["MessageId"]: message["ReceiptHandle"] for message in batch}
                for message in batch:
                    if (name := message["MessageId"]) not in dead_letters:
                        dead_letters[name] = _parse_dead_letter(self._name, name, message["Body"])
                        if remove(dead_letters[name]):
                            self._sqs.delete_message(QueueUrl=self._url, ReceiptHandle=hidden.pop(name))
        finally:
            self._put_back(hidden)
        return list(dead_letters.values())

    def _receive(self) -> list[Any]:
        # Without a wait, SQS asks only some of its servers, and may answer that a queue is empty when it is not.
        answer = self._sqs.receive_message(
            QueueUrl=self._url, MaxNumberOfMessages=10, VisibilityTimeout=_HIDDEN_SECONDS, WaitTimeSeconds=1
        )
        return answer.get("Messages", [])

    def _put_back(self, hidden: dict[str, str]) -> None:
        # Errors are ignored, since a hidden message becomes visible again when its timeout ends.
        with suppress(ClientError, BotoCoreError):
            for receipt in hidden.values():
                self._sqs.change_message_visibility(QueueUrl=self._url, ReceiptHandle=receipt, VisibilityTimeout=0)


def _queues(services: Services, only: str | None) -> list[_DeadLetterQueue]:
    urls = services.resources.queues
    if only is not None and only not in urls:
        raise UserError(f"No queue {only!r}. {did_you_mean(only, urls)}")
    sqs = services.connect("sqs")
    return [_DeadLetterQueue(sqs, name, url) for name, url in urls.items() if only in (None, name)]


def _parse_dead_letter(queue: str, message_id: str, body: str) -> DeadLetter:
    """Describe a message.

    It may be a dead letter because it is malformed, so only values of a known shape are shown.
    """
    try:
        fields = _identifying_fields(json.loads(body))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        fields = {}
    return DeadLetter(
        queue=queue,
        message_id=message_id,
        type=_if_matches(fields.get("type"), "[A-Za-z]{1,40}") or "unreadable",
        email_id=_if_matches(fields.get("email_id"), "[0-9a-f]{20}"),
        thread_id=_if_matches(fields.get("thread_id"), "[0-9a-f]{20}"),
        at=_time(fields.get("received_at")),
        body=body,
    )


def _identifying_fields(message: dict[str, Any]) -> dict[str, Any]:
    """Return the type, ids and time of one of our events, an SES receipt notification or an SES sending event."""
    if "mail" not in message:
        return dict(message.items())
    mail = message["mail"]
    if "notificationType" in message:
        kind, email_id = "EmailReceived", notifications.email_id(mail["messageId"])
    else:
        kind, email_id = message["eventType"], mail.get("tags", {}).get("email_id", [None])[0]
    return {"type": kind, "email_id": email_id, "received_at": mail.get("timestamp")}


def _if_matches(value: object, pattern: str) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(pattern, value) else None


def _time(value: object) -> datetime | None:
    try:
        return datetime.fromisoformat(str(value)).replace(microsecond=0)
    except ValueError:
        return None
