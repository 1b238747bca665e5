"""Publishes a knowledge folder whenever it is edited, while `replydesk serve` runs.

If the edited folder is invalid, the error is reported once and the live release is kept.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from watchfiles import watch

from replydesk.domain.errors import StepError, UserError
from replydesk_ops.cli import output
from replydesk_ops.local.stack import LocalStack

RETRY_SECONDS = 30
"""A failed publish is retried without an edit, because its cause may be elsewhere, such as an embedder that is down."""


class Watcher:
    def __init__(self, stack: LocalStack, folder: Path | None, clock: Callable[[], float] = time.monotonic) -> None:
        """Publish the folder now, and raise if that fails, so that `serve` does not start with a broken folder.

        If `folder` is None, nothing is watched and the live release is kept.
        """
        self.problem: str | None = None
        self._stack, self._folder, self._clock = stack, folder, clock
        self._changes = _watch(folder) if folder else iter(())
        self._release = stack.publish_folder(folder).manifest.release if folder else None
        self._edited, self._retry_at = False, 0.0

    def watches(self, folder: Path) -> bool:
        return self._folder is not None and self._folder.resolve() == folder.resolve()

    def check(self) -> None:
        """Check for edits, and publish the folder once they have stopped. The worker calls this regularly."""
        if self._folder is None:
            return
        # A deleted folder has no watch, so its reappearance is what counts as a change.
        has_come_back = self._folder.is_dir() and not self._edited
        # Publish only when a check finds no new edits, because an editor or git may be halfway through its writes.
        if next(self._changes, has_come_back):
            self._edited = True
        elif self._edited or (self.problem and self._clock() > self._retry_at):
            # Start a new watch, because the folder itself may have been replaced.
            self._edited, self._changes = False, _watch(self._folder)
            self._publish(self._folder)

    def _publish(self, folder: Path) -> None:
        try:
            manifest = self._stack.publish_folder(folder).manifest
        except (UserError, StepError, OSError) as error:
            if str(error) != self.problem:
                output.remark(f"The knowledge folder was not published, so the live release stays. {error}", "red")
            self.problem, self._retry_at = str(error), self._clock() + RETRY_SECONDS
            return
        if self.problem or manifest.release != self._release:
            output.remark(f"Published the knowledge folder as release {manifest.release}.")
        self.problem, self._release = None, manifest.release


def _watch(folder: Path) -> Iterator[object]:
    """Return an iterator over the changes since its previous item, ignoring hidden files.

    It is empty if the folder does not exist.
    """

    def is_visible(_: object, path: str) -> bool:
        return "/." not in path.removeprefix(str(folder.resolve()))

    timing: dict[str, Any] = {"debounce": 100, "step": 10, "rust_timeout": 20, "yield_on_timeout": True}
    changes = watch(folder.resolve(), watch_filter=is_visible, ignore_permission_denied=True, **timing)
    with suppress(OSError):
        next(changes)  # `watch` is a generator, so it starts watching only at the first `next`.
    return changes if folder.is_dir() else iter(())
