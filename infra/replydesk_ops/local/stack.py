"""The whole stack on one computer, with its state in a home folder. It never sends real mail or calls AWS."""

import io
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from replydesk.domain.addresses import untagged
from replydesk.domain.errors import StepError, UserError
from replydesk.domain.message import Verdicts
from replydesk.domain.settings import Settings
from replydesk.mail.aliases import company_addresses_in
from replydesk.mail.reading import read_headers
from replydesk.runtime import notifications, telemetry
from replydesk.runtime.services import Services, utc_now
from replydesk.runtime.wiring import Resources
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.keyless.models import KeylessModels
from replydesk_ops.local import sent_copies
from replydesk_ops.local.aws import LocalAws
from replydesk_ops.local.lambdas import Lambdas
from replydesk_ops.local.server_urls import served_url
from replydesk_ops.local.ses import passing_verdicts
from replydesk_ops.local.stream import Stream
from replydesk_ops.local.template import load_template

if TYPE_CHECKING:
    from replydesk_admin.ingest.building import Builder, BuildResult, InputsChange
    from replydesk_ops.local.live_folder import LiveFolder

_PUBLISHED_FOLDER_NOTE = "release of the knowledge folder"
_TOOLS_FILE_NOTE = "tools file"
"""The journal note with the path of tools.py. That path also tells us which folder was last published."""


@dataclass
class ShiftedClock:
    """A clock for a `LocalStack` that runs at the usual speed, `offset` ahead of the real time."""

    offset: timedelta = timedelta()

    def __call__(self) -> datetime:
        return utc_now() + self.offset


class LocalStack:
    """The emulated AWS account, the pipeline's functions, and the services that connect them.

    Each call locks the home while it runs. Hold `aws.lock()` to keep other commands out between calls.
    """

    def __init__(self, home: Path, now: Callable[[], datetime] = utc_now, *, console_url: str = "") -> None:
        """`console_url` is given by the command that serves the console. Any other finds it in the home."""
        self.home = home
        self.template = load_template()
        self.aws = LocalAws(home, self.template, now, waiting=lambda: output.remark("Waiting for another command..."))
        tools = self.aws.journal.note(_TOOLS_FILE_NOTE)
        console_url = console_url or served_url(home, "console")
        self.services = Services(
            Resources.from_variables(self.template.variables() | {"REPLYDESK_CONSOLE_URL": console_url}),
            self.aws.connect,
            cache=home / "releases",
            tools_file=Path(tools) if tools else None,
            models=KeylessModels(),
            now=now,
            sleep=lambda seconds: None,
            open_database=lambda resources, connect: self.stream.database(),
        )
        self.lambdas = Lambdas(self.template, self.aws, self.services)
        self.stream = Stream(self.template, self.aws, self.lambdas, home / "readmodel.sqlite")
        self.temporary = False
        """Whether the home is thrown away afterwards. If so, the read model is not updated when the command ends."""
        # Log to a file. By default Powertools writes to stdout, where logs would mix with the command's output.
        self._log = (home / "functions.log").open("a", encoding="utf-8")
        telemetry.log_handler().setStream(self._log)

    def close(self) -> None:
        if telemetry.log_handler().stream is self._log:
            telemetry.log_handler().setStream(io.StringIO())
        self._log.close()
        self.stream.close()
        self.aws.journal.close()

    def builder(self, embeddings: Path | None = None) -> "Builder":
        from replydesk_admin.ingest.building import Builder

        return Builder(self.services, embeddings or self.home / "embeddings", output)

    def folder_to_publish(self, named: Path | None) -> Path:
        """Return the folder given with --kb, or else the default folder.

        Raise WrongFolder if the default folder is not the one that the live release came from.
        """
        from replydesk_admin.ingest.settings_file import load_settings

        folder = paths.kb_folder(named)
        if named is None and (live := self._live_folder()):
            live.require_default(folder)
            self.require_successor(folder, load_settings(folder))
        return folder

    def folder_to_refresh(self, named: Path | None) -> Path | None:
        """Like `folder_to_publish`, but return None for the wrong folder, so that the caller uses the live release."""
        from replydesk_ops.local.live_folder import WrongFolder

        try:
            return self.folder_to_publish(named)
        except WrongFolder:
            output.remark("Using the live release as it is. Give --kb to publish changes to its folder.")
            return None

    def refresh(self, named: Path | None) -> None:
        """Publish any edits to the --kb folder, or to the default folder if the live release came from it."""
        if folder := self.folder_to_refresh(named):
            self.publish_folder(folder)

    def require_successor(self, kb: Path, settings: Settings) -> None:
        """Raise WrongFolder if the folder `kb` may not replace the live release."""
        if live := self._live_folder():
            live.require_successor(kb, settings)

    def _live_folder(self) -> "LiveFolder | None":
        from replydesk_ops.local.live_folder import LiveFolder

        with self.aws.lock():
            live, tools = self.services.releases.live(), self.aws.journal.note(_TOOLS_FILE_NOTE)
            return LiveFolder(live.settings, Path(tools).parent if tools else None) if live else None

    def publish_folder(
        self,
        kb: Path,
        embeddings: Path | None = None,
        settings: Settings | None = None,
        *,
        force: bool = False,
        replace: bool = False,
        then: "InputsChange | None" = None,
    ) -> "BuildResult":
        """Publish the folder `kb` if it has changed since it was last published, and return the live release.

        A rollback therefore lasts until the folder changes. `force` publishes even an unchanged folder, and also
        fetches its sources, as `kb publish` does. `then` is a further change to include in the same release. `replace`
        allows the sample, or another company's folder, to replace a company's release.
        """
        from replydesk_admin.ingest.building import BuildResult
        from replydesk_admin.ingest.folder_input import store_folder, with_folder
        from replydesk_admin.ingest.settings_file import load_settings
        from replydesk_admin.operate.settings import report_published_settings, require_known_assignees

        with self.aws.lock():
            settings, builder = settings or load_settings(kb), self.builder(embeddings)
            if not replace:
                self.require_successor(kb, settings)
            name = store_folder(kb, self.services, settings, output)
            if force and settings.sources:
                from replydesk_admin.ingest.syncing import Sync

                (syncing := Sync(self.services, settings, local=True, kb=kb, progress=output)).fetch_outdated()
                then = syncing.change
            live = self.services.releases.live()
            if force or live is None or self.aws.journal.note(_PUBLISHED_FOLDER_NOTE) != name:
                require_known_assignees(self.services, settings)
                folder_change = with_folder(name, settings, self.services)
                built = builder.build_and_make_live(
                    lambda before: then(folder_change(before)) if then else folder_change(before)
                )
                self.aws.journal.set_note(_PUBLISHED_FOLDER_NOTE, name)
                report_published_settings(self.services, output)
                for source in sorted(settings.sources.keys() - built.manifest.built_from.sources.keys()):
                    output.remark(f"Source {source} has no articles yet. `replydesk kb sync` fetches them.", "yellow")
            else:
                built = builder.build_and_make_live(then) if then else BuildResult(live.manifest)
            for address in built.manifest.settings.addresses:
                self.aws.ses.verify(address)
            self.services.tools_file = kb / "tools.py"
            if self.aws.journal.note(_TOOLS_FILE_NOTE) != str(self.services.tools_file):
                self.aws.journal.set_note(_TOOLS_FILE_NOTE, str(self.services.tools_file))
        return built

    def deliver(self, raw: bytes, verdicts: Verdicts | None = None, recipient: str | None = None) -> str:
        """Queue an email as SES would, and return its email id. Nothing runs until the queues are drained."""
        with self.aws.lock():
            if recipient is None:
                settings = self.services.live_settings()
                named = read_headers(io.BytesIO(raw), settings).recipients
                ours = [to for to in named if company_addresses_in([to], settings)]
                recipient = max(ours, key=lambda to: to != untagged(to), default=settings.address)
            return notifications.email_id(self.aws.ses.receive(raw, recipient, verdicts or passing_verdicts()))

    def sweep(self) -> None:
        """Run the scheduled sweep, and the work that it queues."""
        with self.aws.lock():
            self.lambdas.invoke("reconcile", {"source": "aws.events", "detail-type": "Scheduled Event"})
            self.lambdas.drain()
            sent_copies.forget_erased(self.aws)
            self.stream.empty_log()

    def forget_erased(self) -> None:
        """Remove the local stack's remaining traces of a customer after an erasure.

        Queued messages can mention the customer too, so the queues are drained first.
        """
        with self.aws.lock():
            self.lambdas.drain()
            sent_copies.forget_erased(self.aws)
            self.stream.scrub()
            self.aws.journal.scrub()
            # Delete the event files that `replydesk local event` wrote, because SES's reports name the recipient.
            shutil.rmtree(self.home / "events", ignore_errors=True)

    def update_read_model(self, *, fill: bool = False) -> None:
        """Project a command's changes. With `fill`, also finish filling the read model. A failure only warns."""
        try:
            if fill or (not self.temporary and self.stream.is_behind()):
                self.stream.catch_up()
        except (StepError, UserError) as error:
            output.remark(f"{str(error).rstrip('.')}. The next command will try to update search again.", "yellow")


@contextmanager
def open_stack(home: Path, now: Callable[[], datetime] = utc_now) -> Iterator[LocalStack]:
    """Open the local stack and keep it locked, so that no other command uses it until the block ends."""
    stack = LocalStack(home, now)
    try:
        with stack.aws.lock():
            yield stack
            stack.update_read_model()
    finally:
        stack.close()
