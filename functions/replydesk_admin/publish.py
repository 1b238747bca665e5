"""The publish function, which builds releases on AWS for saved answers, settings, rollbacks and syncs.

It neither reads nor sends mail. Changed settings come on a queue of their own, since Lambda limits concurrency for each
queue, and long builds can fill the other one's slots.
"""

import os
from datetime import timedelta
from typing import Any

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord

from replydesk.domain.deadline import Deadline
from replydesk.domain.errors import PermanentError, UserError
from replydesk.domain.tasks import AnswersChanged, RollbackAsked, SettingsChanged, SyncRequested
from replydesk.runtime import notifications, telemetry
from replydesk.runtime.runner import back_off, each_record
from replydesk.runtime.services import Services, deployed_services
from replydesk.store.publish_attempts import PublishAttempt, PublishTask
from replydesk_admin.ingest.building import Builder
from replydesk_admin.ingest.checkpoints import Checkpoint, EmbeddingUnfinished
from replydesk_admin.ingest.syncing import Sync
from replydesk_admin.operate.releases import finish_rollback
from replydesk_admin.operate.sources import list_sources

_FETCH_SECONDS = 600
"""The time for fetching all sources together. The rest of Lambda's 900 seconds is for the build."""
_WRITE_SECONDS = 240
"""Embedding stops this long before the function times out. Writing 50,000 passages to an index takes half of it."""
_MAX_ROUNDS = 12
"""The most invocations for one build. Lambda stops a function that has queued work for itself 16 times or so."""
_MAX_GAP_BETWEEN_ROUNDS = timedelta(hours=3)
"""An attempt that starts later than this after the previous one was not queued by it, and so is round 1 again."""

PublishRequest = AnswersChanged | SettingsChanged | SyncRequested | RollbackAsked
_TASKS: dict[type, PublishTask] = {
    AnswersChanged: "answers",
    SettingsChanged: "settings",
    SyncRequested: "sync",
    RollbackAsked: "rollback",
}


def handler(event: dict[str, Any], context: Any, services: Services | None = None) -> PartialItemFailureResponse | None:
    """Handles a batch from either of its queues, or else the daily schedule's event, which starts a sync."""
    local = bool(services or os.environ.get("REPLYDESK_AWS_ENDPOINT"))
    services = services or deployed_services()
    deadline = Deadline(context.get_remaining_time_in_millis() / 1000 - _WRITE_SECONDS)
    if "Records" in event:
        return each_record(event, context, lambda record: _handle_record(record, services, deadline, local))
    with telemetry.invocation(context):
        # Count stale sources before the sync, so that the metric is sent even if the sync crashes every day.
        telemetry.count("StaleSources", sum(source.stale for source in list_sources(services)))
        _run_attempt(SyncRequested(), services, deadline, local=local, scheduled=True)
    return None


def _handle_record(record: SQSRecord, services: Services, deadline: Deadline, local: bool) -> None:
    try:
        if not isinstance(request := notifications.parse_message(record.body), PublishRequest):
            raise PermanentError("The message is not for publish")
        _run_attempt(request, services, deadline, local=local)
    except Exception as error:
        telemetry.report(error, step="publish", cause=str(error) if isinstance(error, UserError) else None)
        # The message's type does not say which queue it is on: a redriven dead letter is always on the publish queue.
        is_settings_queue = services.resources.settings_queue.endswith(f"/{record.event_source_arn.split(':')[-1]}")
        wait = back_off(int(record.attributes.approximate_receive_count))
        services.queues.delay("settings" if is_settings_queue else "publish", record.receipt_handle, wait)
        raise


def _run_attempt(
    request: PublishRequest, services: Services, deadline: Deadline, *, local: bool, scheduled: bool = False
) -> None:
    """Runs the request and stores how it ended. If there was too much to embed in time, queues the request again."""
    task = _TASKS[type(request)]
    attempt = _start_attempt(task, services, scheduled=scheduled)

    def end(state: str, error: str | None = None) -> None:
        services.publish_attempts.store(task, attempt.model_copy(update={"state": state, "error": error}))

    try:
        _build_release(request, services, Checkpoint(services.vectors, task, deadline), local=local)
    except EmbeddingUnfinished as unfinished:
        telemetry.logger().info(str(unfinished), extra={"step": "publish", "round": attempt.round})
        if attempt.round < _MAX_ROUNDS:
            end("unfinished")
            services.queues.send(request)
        else:
            advice = "Ask for it again to carry on." if task == "rollback" else "The daily sync carries on."
            end("unfinished", f"The build is too long to finish in one go. {unfinished} {advice}")
    except Exception as error:
        end("ended", str(error) if isinstance(error, UserError) else f"{telemetry.describe(error).rstrip('.')}.")
        raise
    else:
        end("ended")


def _start_attempt(task: PublishTask, services: Services, *, scheduled: bool) -> PublishAttempt:
    """Stores a new running attempt. It inherits the previous attempt's round, and its error if nothing has changed."""
    now, before = services.now(), services.publish_attempts.last(task)
    attempt = PublishAttempt(
        started_at=now, release=services.flags.live_release(), answers=services.inputs.current_answers()
    )
    if before and (before.release, before.answers) == (attempt.release, attempt.answers):
        attempt = attempt.model_copy(update={"error": before.problem(now)})
    if before and not scheduled and now - before.started_at < _MAX_GAP_BETWEEN_ROUNDS:
        # Lambda counts a retry after a failure as part of the same chain, so only a success resets the round.
        if before.state == "unfinished":
            attempt = attempt.model_copy(update={"round": before.round + 1})
        elif before.state == "running" or before.error:
            attempt = attempt.model_copy(update={"round": before.round})
    services.publish_attempts.store(task, attempt)
    return attempt


def _build_release(request: PublishRequest, services: Services, checkpoint: Checkpoint, *, local: bool) -> None:
    # Before the first release there are no settings to build with. That release will include what was saved.
    if (live := services.releases.live()) is None:
        return
    builder = Builder(services, services.cache.with_name("embeddings"), checkpoint=checkpoint)
    # This is all that `SettingsChanged` does. The other tasks start with it too, in case that message was never sent.
    builder.publish_overrides()
    match request:
        case AnswersChanged():
            builder.build_and_make_live()
            services.vectors.clear(checkpoint.task)
        case RollbackAsked():
            finish_rollback(request, builder)
            services.vectors.clear(checkpoint.task)
        case SyncRequested():
            seconds = _FETCH_SECONDS / max(1, len(live.settings.sources))
            if _sync_sources(Sync(services, live.settings, local=local, seconds=seconds), builder):
                # The sync runs daily, so it also clears the vectors that any abandoned task left behind.
                services.vectors.clear_all()


def _sync_sources(syncing: Sync, builder: Builder) -> bool:
    """Fetches the sources and publishes them. Returns whether nothing is left waiting to be published.

    Something is left if a source failed now, and has articles from an earlier fetch that are not live yet.
    """
    reports = syncing.fetch()
    for report in reports:
        counts = {name: len(getattr(report, name)) for name in ("added", "changed", "removed", "held")}
        log = telemetry.logger().warning if report.error else telemetry.logger().info
        log(report.error or "Synced", extra={"step": "publish", "source": report.source, **counts})
    built = builder.build_and_make_live(syncing.change).manifest.built_from.sources
    syncing.finish()
    failed = (report.source for report in reports if not syncing.has(report.source))
    return all(builder.services.sources.status(name).input == built.get(name) for name in failed)
