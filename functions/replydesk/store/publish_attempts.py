"""Stores the publish function's last attempt at each of its tasks, so that staff can see why a change is not live.

An attempt is stored before its work begins, because a function that times out or crashes cannot store anything later.
"""

from datetime import datetime, timedelta
from typing import Literal

from replydesk.domain.record import Record
from replydesk.store.table import Table

PublishTask = Literal["answers", "settings", "sync", "rollback"]

_MAX_RUNNING_TIME = timedelta(minutes=16)
"""Lambda stops a function after 15 minutes, so an attempt that is still marked as running after this has died."""
_DIED = "The publish function stopped without finishing, as it does when it runs out of time or memory. See its log."


class PublishAttempt(Record):
    started_at: datetime
    release: str | None = None
    """The release that was live when the attempt started."""
    answers: str | None = None
    """The input that held the saved answers when the attempt started."""
    round: int = 1
    """How many invocations in a row have worked on this build."""
    state: Literal["running", "unfinished", "ended"] = "running"
    error: str | None = None
    """Why the attempt failed. While it is still running, this is the previous attempt's error."""

    def problem(self, now: datetime) -> str | None:
        """The error to show to staff, if there is one. This includes a function that died without storing any."""
        return _DIED if self.state == "running" and now - self.started_at > _MAX_RUNNING_TIME else self.error


class PublishAttempts:
    def __init__(self, table: Table) -> None:
        self._table = table

    def last(self, task: PublishTask) -> PublishAttempt | None:
        if (item := self._table.get(f"publish#{task}")) is None:
            return None
        del item["pk"]
        return PublishAttempt.model_validate(item)

    def store(self, task: PublishTask, attempt: PublishAttempt) -> None:
        self._table.put({"pk": f"publish#{task}", **attempt.model_dump(mode="json")})
