"""`Services` is everything that a step, a task or a command may touch: stores, queues, SES, models and the clock."""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from replydesk.agent.models import Models
from replydesk.domain.backports import cached_property
from replydesk.domain.context import TriageChoices
from replydesk.domain.settings import Department, Settings
from replydesk.runtime import coldstart
from replydesk.runtime.queues import Queues
from replydesk.runtime.wiring import Connect, Resources, connect_from_environment, open_deployed_database
from replydesk.store.access import Access
from replydesk.store.audit import Audit
from replydesk.store.bucket import Bucket
from replydesk.store.contexts import EmailContexts
from replydesk.store.counters import Counters, RequestedCalls
from replydesk.store.exams import StoredExams
from replydesk.store.flags import Flags, Suppressions
from replydesk.store.incidents import Incidents
from replydesk.store.inputs import ReleaseInputs
from replydesk.store.known_ids import KnownIds
from replydesk.store.presence import Presence
from replydesk.store.previews import Previews
from replydesk.store.publish_attempts import PublishAttempts
from replydesk.store.rating_key import RatingKey
from replydesk.store.raw_mail import RawMail
from replydesk.store.releases import Releases
from replydesk.store.runs import Runs
from replydesk.store.saved_cases import SavedCases
from replydesk.store.sources import SourceStates
from replydesk.store.suggestions import Suggestions
from replydesk.store.table import Table
from replydesk.store.threads import Threads
from replydesk.store.tickets import Tickets
from replydesk.store.topics import StoredTopics
from replydesk.store.triage_choices import read_triage_choices
from replydesk.store.vectors import StoredVectors
from replydesk.tools.connectors.secrets import ConnectorSecrets, EnvironmentSecrets, StoredSecrets

if TYPE_CHECKING:
    from mypy_boto3_sesv2 import SESV2Client

    from replydesk.store.database import Database
    from replydesk.tools.functions import Functions


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass
class Services:
    """One stack's services. Clients are built on first use, so that a Lambda pays only for those that it needs."""

    resources: Resources
    connect: Connect
    cache: Path
    """The folder in which releases are unpacked."""
    tools_file: Path | None = None
    """The path of the company's `tools.py`, which may not exist."""
    models: Models = field(default_factory=Models)
    now: Callable[[], datetime] = utc_now
    sleep: Callable[[float], None] = time.sleep
    connector_secrets: ConnectorSecrets = field(default_factory=EnvironmentSecrets)
    open_database: Callable[[Resources, Connect], "Database"] = open_deployed_database

    @cached_property
    def table(self) -> Table:
        return Table(self.connect("dynamodb"), self.resources.table)

    @cached_property
    def bucket(self) -> Bucket:
        return Bucket(self.connect("s3"), self.resources.bucket)

    @cached_property
    def database(self) -> "Database":
        """The SQL database that holds the read model. No step may decide anything from it."""
        return self.open_database(self.resources, self.connect)

    @cached_property
    def releases(self) -> Releases:
        return Releases(self.table, self.bucket, self.cache)

    @cached_property
    def rating_key(self) -> RatingKey:
        return RatingKey(self.table)

    @cached_property
    def queues(self) -> Queues:
        return Queues(self.connect, self.resources)

    @cached_property
    def ses(self) -> "SESV2Client":
        client: SESV2Client = self.connect("sesv2")
        return client

    @property
    def runs(self) -> Runs:
        return Runs(self.table)

    @property
    def threads(self) -> Threads:
        return Threads(self.table)

    @property
    def tickets(self) -> Tickets:
        return Tickets(self.table)

    @property
    def known_ids(self) -> KnownIds:
        return KnownIds(self.table)

    @property
    def flags(self) -> Flags:
        return Flags(self.table)

    @property
    def incidents(self) -> Incidents:
        return Incidents(self.table)

    @property
    def topics(self) -> StoredTopics:
        return StoredTopics(self.table)

    @property
    def exams(self) -> StoredExams:
        return StoredExams(self.table)

    @property
    def saved_cases(self) -> SavedCases:
        return SavedCases(self.table)

    @property
    def suggestions(self) -> Suggestions:
        return Suggestions(self.table)

    @property
    def contexts(self) -> EmailContexts:
        return EmailContexts(self.bucket)

    @property
    def previews(self) -> Previews:
        return Previews(self.table, self.bucket)

    @property
    def access(self) -> Access:
        return Access(self.table)

    @property
    def audit(self) -> Audit:
        return Audit(self.table)

    @property
    def presence(self) -> Presence:
        return Presence(self.table)

    @property
    def inputs(self) -> ReleaseInputs:
        return ReleaseInputs(self.table, self.bucket)

    @property
    def sources(self) -> SourceStates:
        return SourceStates(self.table, self.bucket)

    @property
    def publish_attempts(self) -> PublishAttempts:
        return PublishAttempts(self.table)

    @property
    def vectors(self) -> StoredVectors:
        return StoredVectors(self.bucket)

    @property
    def counters(self) -> Counters:
        return Counters(self.table)

    @property
    def requested_calls(self) -> RequestedCalls:
        return RequestedCalls(self.table)

    @property
    def suppressions(self) -> Suppressions:
        return Suppressions(self.table)

    @property
    def raw_mail(self) -> RawMail:
        return RawMail(self.bucket)

    def settings(self, release: str | None) -> Settings:
        """The settings of a release. With no release yet, minimal settings that send all mail to the fallback inbox."""
        if release:
            return self.releases.get(release).settings
        departments = {"support": Department(inbox=self.resources.fallback_inbox)}
        return Settings(address=self.resources.address, default_department="support", departments=departments)

    def triage_choices(self) -> TriageChoices:
        return read_triage_choices(self.table, self.now())

    def functions(self, settings: Settings) -> "Functions":
        """The look-ups and actions of the company's Python files, and of the connectors in these settings."""
        from replydesk.tools.functions import Functions

        return Functions.of(self.tools_file, settings, self.connector_secrets)

    def live_settings(self) -> Settings:
        return self.settings(self.flags.live_release())


@cache
def deployed_services() -> Services:
    """The services of the running Lambda. They are built once, and reused by later invocations."""
    coldstart.end()
    resources, connect = Resources.from_variables(os.environ), connect_from_environment()
    emulated = bool(os.environ.get("REPLYDESK_AWS_ENDPOINT"))
    return Services(
        resources,
        connect,
        connector_secrets=StoredSecrets(connect, resources.table, emulated=emulated),
        cache=Path(tempfile.gettempdir()) / "releases",
        tools_file=Path(os.environ.get("LAMBDA_TASK_ROOT", ".")) / "kb" / "tools.py",
    )
