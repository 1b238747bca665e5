"""The background thread of `replydesk serve`. It polls the queues and the stream, and runs the sweep.

It also watches the knowledge folder. It locks the home only briefly, so that console pages and other commands can run
between steps.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from replydesk.domain.errors import StepError, UserError
from replydesk.runtime import telemetry
from replydesk_ops import disk
from replydesk_ops.cli import output
from replydesk_ops.local.stack import LocalStack
from replydesk_ops.local.watching import Watcher

SWEEP_SECONDS = 60
_WATCH_SECONDS = 0.5
_IDLE_SECONDS = 0.1
_AFTER_ERROR_SECONDS = 5
_STOP_SECONDS = 5
_THREAD_NAME = "worker"

# These functions wait for models, so they run without the home's lock. If another command processes the same message
# meanwhile, only one commit succeeds and the other's work is discarded. The steps that send mail keep the lock.
# Otherwise a second worker could skip their retry delays, and tell staff that a reply may not have been sent while it
# was still being sent.
_RUN_UNLOCKED = ("intake", "retrieve", "draft", "publish")


def is_worker_alive() -> bool:
    """Return whether the worker thread is alive. It can be after a stop, if a step outlasted the wait for it."""
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())


def _describe_error(error: Exception) -> str:
    if disk.is_full(error):
        return str(disk.DiskFull())
    return str(error) if isinstance(error, UserError) else telemetry.describe(error)


class Worker:
    def __init__(self, stack: LocalStack, folder: Path | None, clock: Callable[[], float] = time.monotonic) -> None:
        self.watcher = Watcher(stack, folder, clock)
        self._stack = stack
        self._clock = clock
        self._watch_at = self._sweep_at = self._project_at = clock()

    def work(self) -> bool:
        """Do one piece of the work that is due, and return False if there was none."""
        if self._clock() >= self._watch_at:
            self.watcher.check()
            self._watch_at = self._clock() + _WATCH_SECONDS
        if self._step() or self._project():
            return True
        if self._clock() < self._sweep_at:
            return False
        self._sweep_at = self._clock() + SWEEP_SECONDS
        self._stack.sweep()
        return True

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the worker in a thread during this block.

        On exit, the current step gets a few seconds to finish, and any queued messages wait for the next command.
        """
        stop = threading.Event()
        thread = threading.Thread(target=self._run, args=(stop,), name=_THREAD_NAME, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(1)
            if thread.is_alive():
                output.remark(f"Waiting up to {_STOP_SECONDS} seconds for the current step...")
                thread.join(_STOP_SECONDS)

    def _run(self, stop: threading.Event) -> None:
        last_reported = None
        while not stop.is_set():
            try:
                # Pause even when busy, or this thread would take the lock again before a waiting page request woke up.
                stop.wait(0.005 if self.work() else _IDLE_SECONDS)
                last_reported = None
            except Exception as error:  # noqa: BLE001 - if this thread ended, mail would be accepted and never run
                telemetry.report(error, step="serve")
                if (cause := _describe_error(error)) != last_reported:
                    output.remark(f"Background work failed, and will be tried again: {cause}", "red")
                last_reported = cause
                stop.wait(_AFTER_ERROR_SECONDS)

    def _project(self) -> bool:
        """Project one batch of changes. A failure must not hold up mail, so it only pauses the projector."""
        if self._clock() < self._project_at or not self._stack.stream.is_behind():
            return False
        try:
            self._stack.stream.catch_up(one_batch=True)
        except (StepError, UserError) as error:
            output.remark(f"{_describe_error(error).rstrip('.')}. Trying again in a minute.", "red")
            self._project_at = self._clock() + SWEEP_SECONDS
        return True

    def _step(self) -> bool:
        aws, lambdas = self._stack.aws, self._stack.lambdas
        with aws.lock():
            if not aws.journal.has_messages():
                return False
        # Poll later steps first, so that in a burst the first email is answered before the last one is read.
        for name in reversed(lambdas.functions):
            with nullcontext() if name in _RUN_UNLOCKED else aws.lock():
                if lambdas.poll(name):
                    return True
        with aws.lock():
            return aws.sqs.skip_ahead()
