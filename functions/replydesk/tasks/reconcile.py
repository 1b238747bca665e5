"""The reconcile function. It takes SES's events about the mail that we sent, and runs the sweep on a schedule."""

import json
from email.utils import parseaddr
from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from replydesk.domain import ids
from replydesk.domain.errors import PermanentError
from replydesk.domain.events import ReplyDrafted, ReplyWritten
from replydesk.domain.run import Run, RunEntry
from replydesk.domain.tasks import DeliveryFailed, Failure, Task
from replydesk.runtime import notifications, telemetry
from replydesk.runtime.runner import advance, each_record
from replydesk.runtime.services import Services, deployed_services
from replydesk.tasks.registry import run_task
from replydesk.tasks.sweep import sweep
from replydesk.threads import customer_mail


def handler(event: dict[str, Any], context: Any, services: Services | None = None) -> PartialItemFailureResponse | None:
    """Lambda calls this with a batch of SQS records, or with the schedule's event, which has none."""
    stack = services or deployed_services()
    if "Records" not in event:
        with telemetry.invocation(context):
            sweep(stack)
        return None
    return each_record(event, context, lambda record: _receive(record, stack))


def record_ses_event(report: dict[str, Any], services: Services) -> None:
    """Record what one of SES's events says about a mail of ours. The events may repeat, come in any order, or never
    come.
    """
    tags = {name: values[0] for name, values in report["mail"].get("tags", {}).items()}
    run = services.runs.get(tags["email_id"]) if "email_id" in tags else None
    if run is None or (about := run.thread_event) is None:
        return
    to_customer = tags["audience"] == "customer"
    if not (tags["kind"] == "reply" and run.replied):
        # The function that sent the mail may have died before it stored SES's id.
        services.known_ids.remember(report["mail"]["messageId"], about, to_customer=to_customer)
    if tags["kind"] == "reply" and isinstance(run.event, ReplyDrafted | ReplyWritten):
        sent = run.event.replied(services.contexts.of(run))
        advance(run, sent, RunEntry(name="reconcile", at=services.now()), services)
    elif report["eventType"] == "Send" and tags["kind"] == "reply" and run.entries[-1].name == "reconcile":
        services.queues.publish(run)  # An earlier attempt may have died just after its commit.
    if failure := _failure(report):
        _report_failure(failure, _recipients(report), run, services, to_customer=to_customer)


def _receive(record: SQSRecord, services: Services) -> None:
    # SES tests a new event destination with one line of plain text.
    if record.body.startswith("Successfully validated"):
        return
    try:
        if "eventType" in (report := json.loads(record.body)):
            record_ses_event(report, services)
        elif isinstance(task := notifications.parse_message(record.body), Task) and task.step == "reconcile":
            run_task(task, services)
        else:
            raise PermanentError("The message is not for reconcile")
    except Exception as error:
        telemetry.report(error, step="reconcile")
        raise


def _failure(report: dict[str, Any]) -> Failure | None:
    match report["eventType"]:
        case "Bounce":
            return "bounce" if report["bounce"]["bounceType"] == "Permanent" else "soft-bounce"
        case "Complaint" if report["complaint"].get("complaintFeedbackType") != "not-spam":
            return "complaint"
        case "Reject":
            return "reject"
    return None


def _recipients(report: dict[str, Any]) -> list[str]:
    named = report.get("bounce", {}).get("bouncedRecipients") or report.get("complaint", {}).get("complainedRecipients")
    return [parseaddr(recipient["emailAddress"])[1] for recipient in named or ()]


def _report_failure(failure: Failure, named: list[str], run: Run, services: Services, *, to_customer: bool) -> None:
    """Queue `DeliveryFailed`, unless the failure is only that of someone whom the customer put in Cc."""
    if to_customer and named and run.customer_key not in {ids.customer_key(address) for address in named}:
        if customer_mail.failed_for_cc(run, named, services) and not services.contexts.of(run).staff_reply:
            return
        to_customer = False
    services.queues.send(DeliveryFailed(email_id=run.email_id, failure=failure, to_customer=to_customer))
