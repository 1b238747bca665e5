"""The publish function: it builds the releases that nobody's laptop does. It neither reads nor sends mail."""

import os
from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from replydesk.domain.chores import AnswersChanged, RollbackAsked, SyncRequested
from replydesk.domain.errors import PermanentFault, UserError
from replydesk.runtime import notifications, telemetry
from replydesk.runtime.desk import Desk, deployed_desk
from replydesk.runtime.runner import back_off, each_record
from replydesk_admin.library.building import Builder
from replydesk_admin.library.syncing import Sync
from replydesk_admin.operate.releases import finish_rollback
from replydesk_admin.operate.sources import list_sources

_FETCH_SECONDS = 600
"""For all sources together. The rest of Lambda's 900 are for the build."""


def handler(event: dict[str, Any], context: Any, desk: Desk | None = None) -> PartialItemFailureResponse | None:
    at, local = desk or deployed_desk(), bool(desk or os.environ.get("REPLYDESK_AWS_ENDPOINT"))
    if "Records" in event:
        return each_record(event, context, lambda record: _receive(record, at, local))
    with telemetry.invocation(context):
        # Before the sync, so that one which dies every day is counted too.
        telemetry.count("StaleSources", sum(source.stale for source in list_sources(at)))
        _renew(at, local, sync=True)
    return None


def _receive(record: SQSRecord, desk: Desk, local: bool) -> None:
    try:
        match notifications.parse(record.body):
            case RollbackAsked() as asked:
                finish_rollback(asked, _builder(desk))
            case AnswersChanged() | SyncRequested() as chore:
                _renew(desk, local, sync=isinstance(chore, SyncRequested))
            case _:
                raise PermanentFault("The message is not for publish")
    except Exception as error:
        telemetry.report(error, step="publish", cause=str(error) if isinstance(error, UserError) else None)
        desk.queues.delay("publish", record.receipt_handle, back_off(int(record.attributes.approximate_receive_count)))
        raise


def _renew(desk: Desk, local: bool, *, sync: bool) -> None:
    # Before the first release there are no settings to build with. That release will hold any saved answers.
    if (live := desk.releases.live()) is None:
        return
    syncing = Sync(desk, live.settings, local=local, seconds=_FETCH_SECONDS / max(1, len(live.settings.sources)))
    for report in syncing.fetch() if sync else ():
        counts = {name: len(getattr(report, name)) for name in ("added", "changed", "removed", "held")}
        log = telemetry.logger().warning if report.error else telemetry.logger().info
        log(report.error or "Synced", extra={"step": "publish", "source": report.source, **counts})
    _builder(desk).renew(syncing.change)
    syncing.finish()


def _builder(desk: Desk) -> Builder:
    return Builder(desk, desk.cache.with_name("embeddings"))
