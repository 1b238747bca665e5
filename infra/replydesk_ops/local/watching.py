"""Follows a knowledge folder as it is edited. A broken folder is reported once, and the live release stays."""

import time
from collections.abc import Callable
from pathlib import Path

from replydesk.domain.errors import Fault, UserError
from replydesk_admin.library.folder import source_files
from replydesk_ops.cli import output
from replydesk_ops.local.stack import LocalStack

RETRY_SECONDS = 30
"""The cause may lie outside the folder, such as an embedder that is down."""

_Files = list[tuple[Path, int, int]] | None


class Watcher:
    def __init__(self, stack: LocalStack, folder: Path, clock: Callable[[], float] = time.monotonic) -> None:
        """Makes the folder's release live, or raises: nobody wants to start on a folder that is broken."""
        self.problem: str | None = None
        self._stack = stack
        self._folder = folder
        self._clock = clock
        self._seen = self._followed = self._files()
        self._release = stack.follow(folder).manifest.release
        self._retry_at = 0.0

    def look(self) -> None:
        before, self._seen = self._seen, self._files()
        # Not until two looks agree, since an editor or a checkout may be halfway through its writes.
        if self._seen == before and (self._seen != self._followed or (self.problem and self._clock() > self._retry_at)):
            self._followed = self._seen
            self._follow()

    def _follow(self) -> None:
        try:
            manifest = self._stack.follow(self._folder).manifest
        except (UserError, Fault, OSError) as error:
            if str(error) != self.problem:
                output.remark(f"The knowledge folder was not taken up, so the live release stays. {error}", "red")
            self.problem, self._retry_at = str(error), self._clock() + RETRY_SECONDS
            return
        if self.problem or manifest.release != self._release:
            output.remark(f"Following the knowledge folder: release {manifest.release}.")
        self.problem, self._release = None, manifest.release

    def _files(self) -> _Files:
        try:
            found = [(file, file.stat()) for file in source_files(self._folder)]
        except (UserError, OSError):
            return None
        return [(file, status.st_mtime_ns, status.st_size) for file, status in found]
