"""The desk is all that a step may touch. Each part is built when it is first used."""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from replydesk.domain.actions import ACTIONS_FILE
from replydesk.domain.caching import cached_property
from replydesk.domain.settings import Department, Settings
from replydesk.models.hosted import Models
from replydesk.runtime import coldstart
from replydesk.runtime.queues import Queues
from replydesk.runtime.wiring import Connect, Resources, connect_from_environment
from replydesk.store.bucket import Bucket
from replydesk.store.directories import Directories
from replydesk.store.dossiers import Dossiers
from replydesk.store.handlings import Handlings
from replydesk.store.known_ids import KnownIds
from replydesk.store.releases import Releases
from replydesk.store.runs import Runs
from replydesk.store.suggestions import Suggestions
from replydesk.store.switches import Switches
from replydesk.store.table import Table
from replydesk.store.threads import Threads

if TYPE_CHECKING:
    from mypy_boto3_sesv2 import SESV2Client


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass
class Desk:
    resources: Resources
    connect: Connect
    cache: Path
    """Where releases are unpacked."""
    tools_file: Path | None = None
    """Where the company's tools are, if it has any."""
    models: Models = field(default_factory=Models)
    now: Callable[[], datetime] = utc_now
    sleep: Callable[[float], None] = time.sleep

    @cached_property
    def table(self) -> Table:
        return Table(self.connect("dynamodb"), self.resources.table)

    @cached_property
    def bucket(self) -> Bucket:
        return Bucket(self.connect("s3"), self.resources.bucket)

    @cached_property
    def releases(self) -> Releases:
        return Releases(self.table, self.bucket, self.cache)

    @cached_property
    def queues(self) -> Queues:
        return Queues(self.connect, self.resources)

    @cached_property
    def ses(self) -> "SESV2Client":
        client: SESV2Client = self.connect("sesv2")
        return client

    @property
    def actions_file(self) -> Path | None:
        """Beside the tools. On AWS, only act's package has it."""
        return self.tools_file and self.tools_file.with_name(ACTIONS_FILE)

    @property
    def runs(self) -> Runs:
        return Runs(self.table)

    @property
    def threads(self) -> Threads:
        return Threads(self.table)

    @property
    def handlings(self) -> Handlings:
        return Handlings(self.table)

    @property
    def directories(self) -> Directories:
        return Directories(self.table, self.bucket)

    @property
    def known_ids(self) -> KnownIds:
        return KnownIds(self.table)

    @property
    def switches(self) -> Switches:
        return Switches(self.table)

    @property
    def suggestions(self) -> Suggestions:
        return Suggestions(self.table)

    @property
    def dossiers(self) -> Dossiers:
        return Dossiers(self.bucket)

    def settings(self, release: str | None) -> Settings:
        """A release's settings. Before the first release, there is only the stack's fallback inbox."""
        if release:
            return self.releases.get(release).settings
        departments = {"support": Department(inbox=self.resources.fallback_inbox)}
        return Settings(address=self.resources.address, default_department="support", departments=departments)

    def live_settings(self) -> Settings:
        return self.settings(self.switches.live_release())


@cache
def deployed_desk() -> Desk:
    """The desk of a Lambda, kept for the life of its sandbox."""
    coldstart.end()
    return Desk(
        Resources.from_variables(os.environ),
        connect_from_environment(),
        cache=Path(tempfile.gettempdir()) / "releases",
        tools_file=Path(os.environ.get("LAMBDA_TASK_ROOT", ".")) / "kb" / "tools.py",
    )
